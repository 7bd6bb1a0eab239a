-- collectgarbage takes all its options, and memory stays bounded in both modes.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

collectgarbage("incremental")
same(collectgarbage("generational"), "incremental")
same(collectgarbage("incremental", 200, 100, 13), "generational")
results(collectgarbage("setpause", 160), collectgarbage("setpause", 200)).are(200, 160)
results(collectgarbage("setstepmul", 400), collectgarbage("setstepmul", 100)).are(100, 400)
results(collectgarbage("stop"), collectgarbage("isrunning")).are(0, false)
results(collectgarbage("restart"), collectgarbage("isrunning")).are(0, true)
raises("invalid option 'other'", collectgarbage, "other")
repeat
    local has_finished = collectgarbage("step")
until has_finished

for _, mode in ipairs({ "generational", "incremental" }) do
    collectgarbage(mode)
    collectgarbage()
    local baseline, recent = collectgarbage("count"), {}
    for index = 1, 100000 do
        recent[index % 100 + 1] = { index, ("x"):rep(200) .. index }
    end
    assert(collectgarbage("count") < baseline + 5000, "over 30 MB of garbage was kept")
    same(recent[1][2], ("x"):rep(200) .. 100000)
end
