-- A generic loop calls any callable value, and closes its fourth value however it ends.
local expect = require("expect")
local same, raises = expect.same, expect.raises

local log = {}
local function counter(limit)
    local closer = setmetatable({}, { __close = function() log[#log + 1] = "closed" end })
    return function(last, count)
        return count < last and count + 1 or nil
    end, limit, 0, closer
end

for count in counter(2) do
    log[#log + 1] = count
end
for count in counter(5) do
    if count == 2 then
        break
    end
end
raises("stop", function()
    for _ in counter(5) do
        error("stop")
    end
end)
same(log, { 1, 2, "closed", "closed", "closed" })

local seen = {}
for value in setmetatable({}, { __call = function(_, _, last) return not last or nil end }) do
    seen[#seen + 1] = value
end
same(seen, { true })
