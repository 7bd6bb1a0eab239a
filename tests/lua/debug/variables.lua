-- Locals, varargs and upvalues can be read and written.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local function body(first, ...)
    local second = first + 1
    coroutine.yield()
    return first, second, ...
end
local thread = coroutine.create(body)
coroutine.resume(thread, 1, "extra")
results(debug.getlocal(thread, 1, 2)).are("second", 2)
results(debug.getlocal(thread, 1, -1)).are("(vararg)", "extra")
results(debug.getlocal(thread, 1, -2)).are(nil)
same(debug.setlocal(thread, 1, 1, "changed"), "first")
same(debug.setlocal(thread, 1, -1, "too"), "(vararg)")
same(debug.setlocal(thread, 1, 99, "nowhere"), nil)
results(coroutine.resume(thread)).are(true, "changed", 2, "too")
results(debug.getlocal(body, 1), debug.getlocal(body, 2)).are("first", nil)
raises("level out of range", debug.getlocal, 99, 1)

local function holder(value)
    return function() return value end
end
local one, other = holder(1), holder(2)
results(debug.getupvalue(one, 1)).are("value", 1)
results(debug.getupvalue(one, 2)).are()
assert(debug.upvalueid(one, 1) ~= debug.upvalueid(other, 1))
debug.upvaluejoin(one, 1, other, 1)
same(debug.setupvalue(other, 1, "shared"), "value")
results(one(), debug.upvalueid(one, 1)).are("shared", debug.upvalueid(other, 1))
raises("invalid upvalue index", debug.upvaluejoin, one, 2, other, 1)
