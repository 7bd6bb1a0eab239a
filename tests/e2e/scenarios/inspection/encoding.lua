local harness = require("harness")
local adapter = require("harness.adapter")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check

test("strings are shown, typed and printed in the program's encoding", function(t)
    local session, program = t:debug({ attach = { encoding = "gbk" }, source = [[
        local word = "\214\208\206\196"
        local map, broken, long = { [word] = word }, word .. "\255\n\214", "x" .. word:rep(100)
        print(word) -- @stop
        print(#word) -- @condition
        error(word, 0)
    ]] }, "stop")
    local _, locals = session:variables(session:scope("Locals"))
    check.like(session:shown("Locals"), {
        word = '"中文"', map = '{["中文"] = "中文"}', broken = [["中文\255\n\214"]],
        long = '"x' .. ("中文"):rep(63) .. '中"… (401 bytes)',
    })
    local path = session:variables(locals.map)[1].evaluateName
    check.equal({ path, session:evaluate(path) }, { 'map["中文"]', "\214\208\206\196" })
    check.raises("a character that gbk lacks", session.evaluate, session, "'😀'")
    check.raises("中文", session.evaluate, session, "error(word)")
    session:break_at("condition", { condition = "word == '中文'" })
    session:continue():stopped_at("condition", "breakpoint")
    check.equal(adapter.output(session), "中文\n")
    session:set_variable(session:scope("Locals"), "word", '"文"')
    session:detach()
    check.equal(program:finish(1), "\214\208\206\196\n2\n")
end)

test("a second byte that looks like a backslash is none", { only = "moonstep" }, function(t)
    local session = adapter.launch(t, [[
        local word = "\149\92"
        io.write(word, "\n")
        io.write(word, "\149") -- @stop
    ]], { encoding = "CP932" })
    session:break_at("stop")
    session:stopped_at("stop", "breakpoint")
    check.equal(session:shown("Locals").word, '"表"')
    check.equal(session:evaluate("word == '表' and word == [[表]]"), true)
    adapter.finish(session:continue())
    check.equal(adapter.output(session), "表\n表\\149")
end)

test("an encoding that cannot work is refused", { only = "moonstep" }, function(t)
    local program = t:launch("")
    for _, name in ipairs({ "GKB", "UTF-16", "GBK//IGNORE", ("x"):rep(99) }) do
        check.raises("unknown or does not extend ASCII", adapter.launch, t, "", { encoding = name })
    end
    check.raises("'GKB' is unknown", function()
        program:attach({ encoding = "GKB" }):start()
    end)
end)

for _, case in ipairs({
    { "a legacy file", "\214\208\206\196", "GBK", "4\t2\n" },
    { "a file in UTF-8", "中文", "GBK", "6\t2\n" },
    { "a file of unknown encoding", "\214\208\206\196", nil, "4\t1\n", "set 'encoding'" },
    { "a file that cannot hold it", "\214\208", "GBK", "2\t1\n", "encoding lacks", "😀" },
}) do
    test("a reload's text leaves the bytes of strings in " .. case[1], function(t)
        local text = "local word = '%s' return function() return #word, %d end"
        local session, program, path = reloading.start(t,
            text:format(case[2], 1), "local f = require('subject') pause() print(f())",
            { encoding = case[3] })
        local _, refusal = session:try("moonstep/reload",
            { source = { path = path }, text = text:format(case[6] or "中文", 2) })
        check.contains(refusal or "done", case[5] or "done")
        session:continue()
        check.equal(program:finish(), case[4])
    end)
end
