-- Tracebacks name each frame, and leave out the middle of a deep stack.
local expect = require("expect")
local same = expect.same

local source = [[
local depth, object = ..., {}
local function descend(left)
    if left > 0 then descend(left - 1) else coroutine.yield() end
end
function object:method() descend(depth) end
local function forward() return object:method() end
pcall(function() forward() end)
]]
for _, depth in ipairs({ 0, 15, 16, 17, 18, 1000 }) do
    local thread = coroutine.create(load(source, "=deep"))
    coroutine.resume(thread, depth)
    print(debug.traceback(thread, "message"))
    print(debug.traceback(thread, nil, 2))
end

local object = {}
assert(debug.traceback(object) == object)
same(debug.traceback("far", 1000), "far\nstack traceback:")
same(debug.traceback(12, -1), "12\nstack traceback:")
