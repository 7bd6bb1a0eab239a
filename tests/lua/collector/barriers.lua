-- What is stored into an old object in the middle of a cycle survives it.
local expect = require("expect")
local same = expect.same

collectgarbage("incremental", 100, 100, 7)
local holder, captured = {}, nil
local function read_captured()
    return captured
end
local thread = coroutine.wrap(function(value)
    while true do
        value = { coroutine.yield(value[1]) }
    end
end)
thread({})

for round = 1, 2000 do
    holder[1], holder.field, captured = { round }, { round }, { round }
    setmetatable(holder, { round })
    collectgarbage("step")
    local recycled = { -round }
    assert(holder[1][1] == round and holder.field[1] == round and recycled[1] == -round)
    assert(read_captured()[1] == round and getmetatable(holder)[1] == round)
    same(thread({ round }), { round })
end
