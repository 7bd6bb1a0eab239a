-- Weak entries go with their objects. Strings and numbers are not objects.
local expect = require("expect")
local same = expect.same

local kept = {}
local values = setmetatable({}, { __mode = "v" })
local keys = setmetatable({}, { __mode = "k" })
local function fill()
    values[1], values[2] = kept, {}
    values.text, values.thread = ("x"):rep(50), coroutine.create(print)
    keys[{}], keys[1] = "lost", {}

    -- A value that refers to its own key does not keep it; a chain from a live key stays.
    local selfish = {}
    keys[selfish] = { selfish }
    local link = kept
    for _ = 1, 100 do
        keys[link] = {}
        link = keys[link]
    end
end

fill()
collectgarbage()
same(values, { kept, text = ("x"):rep(50) })
local count = 0
for _ in pairs(keys) do
    count = count + 1
end
same(count, 101)
