-- A count hook can stop an endless loop, and each coroutine has a hook of its own.
local expect = require("expect")
local results, raises = expect.results, expect.raises

local function stop()
    error("out of time")
end
local thread = coroutine.create(function()
    while true do end -- luacheck: ignore 542
end)
debug.sethook(thread, stop, "r", 1000)
results(debug.gethook(thread)).are(stop, "r", 1000)
results(debug.gethook()).are(nil)
raises("out of time", function() assert(coroutine.resume(thread)) end)

local calls = 0
debug.sethook(function() calls = calls + 1 end, "", 100)
for _ = 1, 10000 do end -- luacheck: ignore 542
debug.sethook()
assert(calls >= 90 and calls <= 110, calls)

-- An operator that numbers cannot satisfy counts as two instructions.
local function instructions(operate, ...)
    local count = 0
    debug.sethook(function()
        count = count + (debug.getinfo(2, "f").func == operate and 1 or 0)
    end, "", 1)
    pcall(operate, ...)
    debug.sethook()
    return count
end
local function add(left, right) return left + right end
local function mask(value) return value & 1 end
local object = setmetatable({}, { __add = rawequal })
results(instructions(add, 1, 2.5), instructions(mask, 3.0)).are(2, 2)
results(instructions(add, object, 1), instructions(add, 1, "2")).are(3, 3)
results(instructions(add, 1, nil), instructions(mask, 0.5)).are(2, 2)
