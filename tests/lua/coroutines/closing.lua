-- Closing a coroutine runs its pending variables, and so does an error under wrap.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local log = {}
local function body(problem)
    local _ <close> = setmetatable({}, {
        __close = function(_, pending) log[#log + 1] = pending or "none" end,
    })
    if problem then
        error(problem)
    end
    coroutine.yield()
end

local suspended, failed = coroutine.create(body), coroutine.create(body)
coroutine.resume(suspended)
results(coroutine.resume(failed, 1)).are(false, 1)
same(log, {})
results(coroutine.close(suspended)).are(true)
results(coroutine.close(failed)).are(false, 1)
results(pcall(coroutine.wrap(body), 2)).are(false, 2)
same(log, { "none", 1, 2 })
same(coroutine.status(suspended), "dead")
raises("cannot close a running coroutine", coroutine.close, coroutine.running())

-- A wrapper whose coroutine has failed under coroutine.resume closes it, and raises that error.
local handle
local wrapper = coroutine.wrap(function()
    handle = coroutine.running()
    coroutine.yield()
    error({})
end)
wrapper()
local _, failure = coroutine.resume(handle)
print(select(2, pcall(wrapper, 1, 2)) == failure, pcall(wrapper))
