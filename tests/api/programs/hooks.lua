local function subject(first, ...)
    local joined = first .. select("#", ...)
    return { joined }, ...
end

local names, runner = {}, coroutine.create(subject)
debug.sethook(runner, function(event)
    names[#names + 1] = event .. tostring(debug.getlocal(2, 1)) .. debug.getinfo(2, "SlnL").what
end, "crl")
local _, result, extra = assert(coroutine.resume(runner, "n", {}))
assert(result[1] == "n1" and next(extra) == nil and names[2] == "linefirstLua")
