-- How long a stop may hold the program.
local harness = require("harness")
local adapter = require("harness.adapter")
local test, check = harness.test, harness.check

local SOURCE = [[
    local total = 1
    total = total + 1
    require("moonstep").breakpoint()
    print(total)
]]

local function await_timeout(session, seconds)
    local said = session:event("output", function(output)
        return output.category == "console" and output.output:find("goes on")
    end)
    check.contains(said.output, ("limit of %s s (stopTimeout)"):format(seconds))
    check.like(session:event("continued"), { threadId = 1, allThreadsContinued = false })
    check.equal(session.stop, nil)
end

-- Sends requests as soon as the program stops, without a round trip that might outlast the stop.
local function send_at_stop(session, command, arguments)
    session:start():event("stopped")
    return session:send(command, arguments)
end

test("each stop ends by itself, and the client is told why", function(t)
    local program = t:launch(SOURCE .. SOURCE)
    local session = program:attach({ stopTimeout = 0.05 }):start()
    await_timeout(session, 0.05)
    await_timeout(session, 0.05)
    check.equal(session:wait_or_end(), nil, "a stop that is over")
    check.equal(program:finish(), "2\n2\n")
end)

test("the limit holds while evaluations run and wait", function(t)
    local program = t:launch(SOURCE .. "io.read()")
    local session = program:attach({ stopTimeout = 1 })
    local endless = { expression = "while true do end", context = "repl" }
    local running = send_at_stop(session, "evaluate", endless)
    local waiting = session:send("evaluate", endless)
    await_timeout(session, 1)
    check.equal({ session:response(running).success, session:response(waiting).success }, {
        false,
        false,
    })
    program:close_input()
    check.equal(program:finish(), "2\n")
end)

test("a program that is left in the past goes on from the present", {
    skip = { stock = "a stock Lua cannot record" },
}, function(t)
    local program = t:launch(SOURCE)
    local session = program:attach({ stopTimeout = 1, record = true })
    send_at_stop(session, "reverseContinue", { threadId = 1 })
    await_timeout(session, 1)
    check.equal(program:finish(), "2\n")
end)

test("the shorter of the program's limit and the client's holds", { only = "moonstep" }, function(t)
    for _, limits in ipairs({ { "0.05" }, { "0.05", 1000 }, { "1000", 0.05 } }) do
        local program = t:launch({ source = SOURCE, options = { "--stop-timeout", limits[1] } })
        await_timeout(program:attach({ stopTimeout = limits[2] }):start(), 0.05)
        check.equal(program:finish(), "2\n")
    end
end)

test("a limit that is no time is refused", { only = "moonstep" }, function(t)
    local program = t:launch(SOURCE)
    local session = program:connect()
    for _, limit in ipairs({ 0, -1, "5", 1e300 }) do
        local _, problem = session:try("attach", { stopTimeout = limit })
        check.contains(problem, "number of seconds")
    end
    for _, limit in ipairs({ "0", "soon", "nan" }) do
        local _, errors = t:spawn({ t.runtime.program, "--stop-timeout", limit }):finish(1)
        check.contains(errors, "number of seconds")
        _, errors = t:spawn({ t.cli, "attach", "--stop-timeout", limit, "1" }):finish(2)
        check.contains(errors, "number of seconds")
    end
end)

test("the terminal says that the program went on", { only = "moonstep" }, function(t)
    local program = t:launch(SOURCE)
    local command = { t.cli, "attach", "--stop-timeout", "0.05", tostring(program.port) }
    local terminal = t:spawn(command)
    terminal:write("continue\n")
    check.equal(program:finish(), "2\n")
    terminal:write("continue\n")
    terminal:close_input()
    check.contains(terminal:finish(), "The program goes on")
end)

test("a long stop says so once, unless the program was launched", { only = "moonstep" }, function(t)
    local launched = adapter.launch(t, SOURCE)
    launched:wait()
    local program = t:launch(SOURCE)
    program:attach({ stopTimeout = 5.2 }):start()
    local _, errors = program:finish()
    local warning = "moonstep: a debugger has held Lua state 1 stopped for over 5 s\n"
    check.equal(errors:match("\n(.*)"), warning)
    launched:continue()
    check.equal(adapter.finish(launched), 0)
    check.equal(adapter.output(launched, "stderr"), "")
end)
