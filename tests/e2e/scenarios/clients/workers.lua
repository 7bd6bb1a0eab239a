-- One session for a process and its forked workers.

local harness = require("harness")
local adapter = require("harness.adapter")
local commands = require("harness.commands")
local security = require("harness.security")
local terminal = require("harness.terminal")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local ONCE = { only = "lua5.4" }

-- Each line of input forks a worker, which serves at once and ends.
local SERVER = [[
    local function serve(name)
        local answer = { text = "served " .. name } -- @serve
        print(answer.text) -- @answer
    end
    print("ready")
    for name in io.lines() do
        if process.fork() == 0 then
            serve(name)
            os.exit(0)
        end
    end
]]

local function write_server(t)
    return t:write("main.lua", security.with_process(t, SERVER))
end

-- The leak check of a forked child complains of the threads that it lacks.
local function start_server(t)
    local env = { LSAN_OPTIONS = "detect_leaks=0" }
    local server = t:launch({ script = write_server(t).path, wait = false, env = env })
    server.stdout:expect("ready\n")
    return server
end

test("a breakpoint holds in workers that start later, from their first line", function(t)
    local server = start_server(t)
    local session = t:attach({ pid = server.pid })
    local breakpoint = session:break_at("serve")
    session:break_at("answer", { logMessage = "log {name}" })
    session:start()
    server:write("one\n")
    local first = session:stopped_at("serve", "breakpoint")
    server:write("two\n")
    local second = session:wait()
    check.equal({ first.hitBreakpointIds, second.hitBreakpointIds }, {
        { breakpoint.id }, { breakpoint.id },
    })
    assert(first.processId ~= second.processId and first.processId ~= server.pid)
    check.contains(first.processName, t.runtime.name == "moonstep" and "moonstep" or "lua")
    check.equal(#session:threads(), 3)

    -- Both processes have given their frames the same numbers.
    check.equal(session:evaluate("name", first.frame), "one")
    check.equal(session:evaluate("name", second.frame), "two")
    for _, stop in ipairs({ second, first }) do
        local name = session:evaluate("name", stop.frame)
        session:request("continue", { threadId = stop.threadId })
        server.stdout:expect("served " .. name)
        session:event("thread", function(body)
            return body.reason == "exited" and body.threadId == stop.threadId
        end)
        check.raises("that process has ended", session.evaluate, session, "name", stop.frame)
    end
    check.matches(session:console(), "log two\nlog one\n")
    check.equal(#session:threads(), 1)
    server:close_input()
    check.equal(session:event("exited").exitCode, 0)
end)

test("a worker that was there before joins, and a reload reaches it", ONCE, function(t)
    t:write("subject.lua", "return { greet = function() return 'hello' end }")
    local program = t:launch({ wait = false, source = security.with_process(t, [[
        subject = require("subject")
        if process.fork() == 0 then print("ready") end
        while not is_done do tostring(1) end
    ]]) })
    program.stdout:expect("ready\n")
    program:await_port()
    local alone = t:attach({ pid = program.pid, workers = false }):start()
    check.equal(#alone:threads(), 1)
    alone:detach()
    local session = t:attach({ pid = program.pid }):start()
    local report = session:reload(t:path("subject.lua"),
        "return { greet = function() return 'goodbye' end }")
    check.equal({ #report.threadIds, #report.replaced }, { 2, 1 })
    for _, thread in ipairs(session:threads()) do
        check.contains(thread.name, "of process " .. thread.processId)
        check.equal(session:pause(thread.id).processId, thread.processId)
        check.equal(session:evaluate("subject.greet()"), "goodbye")
    end
end)

test("with workers off, one that starts later is left alone", ONCE, function(t)
    local server = start_server(t)
    local session = t:attach({ pid = server.pid, workers = false })
    session:break_at("serve")
    session:start()
    server:write("one\n").stdout:expect("served one")
    check.equal(#session:threads(), 1)
end)

test("the terminal lists all workers, and names the process at each stop", ONCE, function(t)
    local server = start_server(t)
    local debugger = t:spawn({ t.cli, "attach", "--pid", server.pid })
    debugger:write(("break main.lua:%d\n"):format(t:line("serve"))).stdout:expect("Breakpoint 1 at")
    -- The debugger is at its prompt meanwhile.
    server:write("one\n")
    local pid = debugger:write("continue\n").stdout:expect("%[Thread 2 of process (%d+) %(lua")
    terminal.check(t, debugger:write("print name\nthread\n"):finish(), {
        "Breakpoint 1, ", '"one"', "  1  Lua state 1 of process " .. server.pid,
        "* 2  Lua state 1 of process " .. pid, "Detached",
    })
    server.stdout:expect("served one")
end)

local EDITOR = { supportsStartDebuggingRequest = true }

local function launch_for_editor(t)
    write_server(t)
    local session, process = commands.launch(t, { t.runtime.program, "main.lua" }, {
        initialize = EDITOR, type = "moonstep", skipFiles = { "**/vendor/**" },
    })
    session:break_at("serve")
    session:start():event("output", function(body)
        return body.output:find("ready")
    end)
    session:request("evaluate", { expression = "one", context = "repl" })
    return session, process
end

test("an editor gets a session for each worker, which waits for its breakpoints", function(t)
    local parent = launch_for_editor(t)
    local child, configuration = commands.start_child_session(t, parent)
    check.like(configuration, { type = "moonstep", skipFiles = { "**/vendor/**" } })
    check.matches(configuration.name, "main%.lua %(%d+%)$")
    child:break_at("serve")
    child:stopped_at("serve", "breakpoint")
    check.equal(child:evaluate("name"), "one")
    check.lacks(child:console(), "unknown setting")
    child:continue()
    parent:event("output", function(body)
        return body.output:find("served one")
    end)
    check.equal(#parent:threads(), 1)
end)

test("a worker is a thread if the editor refuses it a session", ONCE, function(t)
    local session = launch_for_editor(t)
    session:serve("startDebugging", function()
        return nil, "there is no room"
    end)
    session:stopped_at("serve", "breakpoint")
    check.equal(#session:threads(), 2)
end)

test("a worker that waits for the debugger runs on when that is killed", function(t)
    local server = start_server(t)
    local session, process = adapter.start(t)
    session:begin("attach", { pid = server.pid, initialize = EDITOR }):start()
    server:write("one\n")
    session:serve("startDebugging", function() end)
    check.lacks(server.stdout:text(), "served")
    process:signal("sigkill"):wait()
    server.stdout:expect("served one")
    server:write("two\n").stdout:expect("served two")
end)

test("a worker that is stopped runs on when the debugger is killed", ONCE, function(t)
    local server = start_server(t)
    local debugger = t:spawn({ t.cli, "attach", "--pid", server.pid })
    debugger:write(("break main.lua:%d\ncontinue\n"):format(t:line("serve")))
    debugger.stdout:expect("Breakpoint 1 at")
    server:write("one\n")
    debugger.stdout:expect("Breakpoint 1, ")
    debugger:signal("sigkill"):wait()
    server.stdout:expect("served one")
end)

test("a watch is set in its own process only", { only = "moonstep" }, function(t)
    local server = start_server(t)
    local session = t:attach({ pid = server.pid })
    session:break_at("answer")
    session:start()
    server:write("one\n")
    session:stopped_at("answer")
    check.equal(session:watch("answer.text").verified, true)
    server:write("two\n")
    check.equal(session:wait().line, t:line("answer"))
    check.equal(session:watch("answer.text").verified, true)
end)

test("the terminal goes on when the worker that it has stopped is killed", ONCE, function(t)
    local server = start_server(t)
    local debugger = t:spawn({ t.cli, "attach", "--pid", server.pid })
    debugger:write(("break main.lua:%d\ncontinue\n"):format(t:line("serve")))
    debugger.stdout:expect("Breakpoint 1 at")
    server:write("one\n")
    local pid = debugger.stdout:expect("of process (%d+) .-@answer")
    t:spawn({ "sh", "-c", "kill -KILL " .. pid }):finish()
    server:write("two\n")
    -- It sees what has happened only as it takes a command.
    repeat
        debugger:write("thread\nhelp quit\n")
        local listing = debugger.stdout:expect("(.-)quit")
    until listing:find("%* 3 [^\n]*stopped")
    check.contains(debugger:write("print name\n"):finish(), '"two"')
end)

local function stop_worker_of_unprepared_server(t, wrapper)
    unprepared.require_attaching(t)
    local server = unprepared.start(t, security.with_process(t, SERVER), wrapper)
    local session = t:attach({ pid = server.pid })
    session:break_at("serve")
    session:start()
    server:write("one\n")
    assert(session:stopped_at("serve", "breakpoint").processId ~= server.pid)
    session:detach()
    check.equal(server:finish(), "ready\nserved one\n")
end

test("a server that has no debugger code has its workers covered", function(t)
    stop_worker_of_unprepared_server(t, { "env", "LSAN_OPTIONS=detect_leaks=0" })
end)

test("so has one in another network", ONCE, function(t)
    if t:spawn({ "unshare", "--net", "true" }):wait().code ~= 0 then
        t:skip("a network namespace needs root")
    end
    local script = 'export LSAN_OPTIONS=detect_leaks=0 && ip link set lo up && exec "$@"'
    stop_worker_of_unprepared_server(t, { "unshare", "--net", "sh", "-c", script, "sh" })
end)
