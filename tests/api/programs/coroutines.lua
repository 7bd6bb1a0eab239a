local function generate(depth)
    return coroutine.wrap(function()
        coroutine.yield({ depth })
        for item in depth > 0 and generate(depth - 1) or next, {} do
            coroutine.yield({ item[1] + 10 })
        end
    end)
end
local sum = 0
for item in generate(2) do
    sum = sum + item[1]
end
assert(sum == 33)

local abandoned = coroutine.wrap(function(...)
    local kept = { ... }
    coroutine.yield(function() return kept end)
end)(("x"):rep(60):byte(1, -1))

local worker = coroutine.create(function()
    local _, problem = pcall(function() error({ coroutine.yield() }) end)
    return setmetatable({}, { __index = coroutine.yield })[problem]
end)
assert(coroutine.resume(worker))
assert(select(3, coroutine.resume(worker, "in"))[1] == "in")
assert(coroutine.close(worker) and #abandoned() == 60)
assert(select(2, coroutine.resume(worker)) == "cannot resume dead coroutine")
