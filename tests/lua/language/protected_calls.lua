-- Any value can be an error, and a handler runs before the stack unwinds.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local object = {}
assert(select(2, pcall(error, object)) == object)
results(pcall(error)).are(false, nil)
results(pcall(pcall, error, 1)).are(true, false, 1)
results(xpcall(math.max, error, 1, 3, 2)).are(true, 3)
results(pcall(nil)).are(false, "attempt to call a nil value")
raises("bad argument #2 to 'xpcall' (function expected, got no value)", xpcall, print)

results(xpcall(function(witness)
    error(#witness)
end, function(problem)
    return problem .. select(2, debug.getlocal(3, 1))
end, "alive")).are(false, "5alive")
same(xpcall(error, error), false)
