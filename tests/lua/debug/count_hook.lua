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
