-- Run-time errors name the variable at fault. Each message must be lua5.4's own.
local expect = require("expect")
local same = expect.same

for source in ([[
return missing.field
local record = {} return record.inner.field
local value; value()
local value; (function() return value + 1 end)()
local object = {} object:method()
return {} .. "text"
local text = "a" return text < 1
return {} < {}
return #5
return -{}
local fraction = 1.5 return fraction | 1
for _ in 5 do end
for _ = "a", 2 do end
return io.stdout + 1
return ("text"):rep({})
local object = { rep = string.rep } object:rep()
setmetatable({}, { __add = 1 }).x = setmetatable({}, { __add = 1 }) + 1
local function fail() error("blamed on the caller", 2) end fail()
error("no position", 0)
assert(false)
]]):gmatch("[^\n]+") do
    local succeeded, message = pcall(assert(load(source, "=source")))
    same(succeeded, false)
    print(message)
end
