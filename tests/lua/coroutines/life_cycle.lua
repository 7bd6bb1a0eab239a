-- Values pass both ways, and the status follows.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local thread
thread = coroutine.create(function(...)
    same(coroutine.status(thread), "running")
    same(coroutine.wrap(coroutine.status)(thread), "normal")
    results(coroutine.resume(thread)).are(false, "cannot resume non-suspended coroutine")
    results(coroutine.running()).are(thread, false)
    return "done", coroutine.yield(...)
end)

same(coroutine.status(thread), "suspended")
results(coroutine.resume(thread, 1, nil)).are(true, 1, nil)
same(coroutine.status(thread), "suspended")
results(coroutine.resume(thread, 2, 3)).are(true, "done", 2, 3)
same(coroutine.status(thread), "dead")
results(coroutine.resume(thread)).are(false, "cannot resume dead coroutine")

results(coroutine.isyieldable(), coroutine.wrap(coroutine.isyieldable)()).are(false, true)
raises("attempt to yield from outside a coroutine", coroutine.yield)
same(select("#", coroutine.wrap(coroutine.yield)(table.unpack({}, 1, 10000))), 10000)
