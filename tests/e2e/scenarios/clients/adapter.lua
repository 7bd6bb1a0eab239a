local uv = require("luv")
local harness = require("harness")
local adapter = require("harness.adapter")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }
local SPIN = "print('spinning')\nwhile true do io.write('') end"

local function is_alive(pid)
    return uv.kill(pid, 0) == 0
end

local function await_output(session, text)
    session:await("the output " .. text, function()
        return adapter.output(session):find(text, 1, true)
    end)
end

test("launches with arguments, a folder and variables, and reports the exit code", function(t)
    t:write("sub folder/here", "found")
    local session, process = adapter.launch(t, [[
        io.write(arg[1], "|", select(2, ...), "|", os.getenv("ADDED"), "|", io.open("here"):read())
        io.stderr:write(tostring(os.getenv("HOME")), "\n") -- @stop
        os.exit(7)
    ]], {
        args = { "-a b", "$é'" },
        cwd = t:path("sub folder"),
        env = { ADDED = "yes", HOME = require("moonstep.client").null },
    })
    check.like(session:event("capabilities").capabilities, { supportsRestartRequest = true })
    session:break_at("stop")
    session:stopped_at("stop", "breakpoint")
    check.equal(adapter.output(session), "-a b|$é'|yes|found", "the output before the stop")
    check.equal(#session:stack() <= 2, true, "no frame of the launcher shows")
    check.equal(adapter.finish(session:continue()), 7)
    check.equal(adapter.output(session, "stderr"), "nil\n")
    session:request("disconnect")
    process:finish()
end)

test("a Lua that cannot load our module takes the user's, or says what to do", function(t)
    if not t.runtime.stock then
        t:skip("the debugger is built in")
    end
    t:write("main.lua", 'print("ran" .. " on")')
    for _, name in ipairs({ "launcher.lua", "moonstep-cli" }) do
        t:write("copy/clients/" .. name, "")
        t:spawn({ "cp", t.build .. "/clients/" .. name, "copy/clients" }):finish()
    end
    uv.fs_chmod(t:path("copy/clients/moonstep-cli"), tonumber("755", 8))
    t:write(("copy/debugserver/moonstep-%s.so"):format(t.runtime.version), "for another system")
    local command = { t:path("copy/clients/moonstep-cli"), "run", "--runtime", t.runtime.program }
    table.insert(command, "main.lua")
    local env = t:lua_environment()
    check.contains(t:spawn(command, { env = env, input = "continue\n" }):finish(), "ran on")

    env.LUA_CPATH = "./?.so"
    local said = table.concat({ t:spawn(command, { env = env, input = "" }):finish(1) })
    check.matches(said, "cannot load the debugger.*linux%-musl.*LUA_CPATH=")
    check.lacks(said, "traceback")
end)

test("declares at first only what the server declares too", ONCE, function(t)
    local session = adapter.launch(t, "")
    check.like(session:event("capabilities").capabilities, session.capabilities)
end)

test("stops on entry in the program, and at an uncaught error where it is raised", function(t)
    local session = adapter.launch(t, [[
        local box = false -- @entry
        local function open(lid) return box[lid] end -- @raise
        open("top")
    ]], { stopOnEntry = true })
    session:stopped_at("entry", "entry")
    session:continue():stopped_at("raise", "exception")
    check.equal(session:locals().lid, "top")
    check.equal(adapter.finish(session:continue()), 1)
    check.matches(adapter.output(session, "stderr"), "attempt to index.*stack traceback")
end)

-- Without addresses, and without the interpreter's folder.
local function comparable(output)
    return (output:gsub("0x%x+", ""):gsub("^/[^:]*/", ""))
end

test("a launched script finds the stack, arguments and errors of a plain run", function(t)
    local launching = t:write("it's \\ odd/-script.lua", [[
        print(pcall(debug.getlocal, 4, 1), debug.traceback("here"), debug.gethook())
        print(arg[-1]:match("[^/]*$"), arg[-2], arg[0], #arg, ...)
        local function fail() error(arg[1] == "table" and {} or arg[1]) end
        fail()
    ]])
    for _, kind in ipairs({ "text", "table" }) do
        local plain = t:spawn({ t.runtime.program, launching.path, kind, "-e" }):wait()
        local session = adapter.launch(t, "", { program = launching.path, args = { kind, "-e" } })
        session:break_on_errors({})
        check.equal(adapter.finish(session), plain.code)
        check.equal(comparable(adapter.output(session)), comparable(plain.stdout))
        check.equal(comparable(adapter.output(session, "stderr")), comparable(plain.stderr))
    end
end)

test("only the program's own sources are listed", function(t)
    local session = adapter.launch(t, "local angle = math.rad(1)\nprint(angle) -- @stop")
    session:break_at("stop")
    session:wait()
    local sources = session:request("loadedSources").sources
    check.equal({ #sources, sources[1].name }, { 1, "main.lua" })
end)

test("an uncaught error ends the program as usual, whatever it did to the library", function(t)
    local session = adapter.launch(t, [[
        local print = print
        local function finalize() print("finalized") end
        kept = newproxy and newproxy(true) or setmetatable({}, { __gc = finalize })
        getmetatable(kept).__gc = finalize
        os.exit, io, tostring = print, nil, function(text) return text end
        error("broken")
    ]])
    session:break_on_errors({})
    check.equal(adapter.finish(session), 1)
    check.equal(adapter.output(session), "finalized\n")
    check.contains(adapter.output(session, "stderr"), "main.lua:6: broken\n")
    for _, body in ipairs(session:events("output")) do
        check.lacks(body.source and body.source.name or "", "launcher")
    end
end)

test("lines typed in the console while the program runs are its input", function(t)
    local session = adapter.launch(t, "for line in io.lines() do print(line:upper()) end"):start()
    session:request("evaluate", { expression = "first", context = "repl" })
    await_output(session, "FIRST\n")
    session:request("evaluate", { expression = "^D", context = "repl" })
    check.equal(adapter.finish(session), 0)
end)

test("the console shows all output once, and print with its line", function(t)
    local session = adapter.launch(t, [[
        for line in io.lines() do
            os.execute("echo child")
            print(line) -- @print
        end
    ]]):start()
    -- A line that the server reports too late is left out, which a loaded machine can cause.
    local expected, shown = "", {}
    for attempt = 1, 20 do
        session:request("evaluate", { expression = "try " .. attempt, context = "repl" })
        expected = expected .. "child\ntry " .. attempt .. "\n"
        shown = session:event("output", function(body)
            return body.output:find("try")
        end)
        if shown.line then
            break
        end
    end
    check.like(shown, { line = t:line("print"), source = { path = t:mark("print").path } })
    session:request("evaluate", { expression = "^D", context = "repl" })
    adapter.finish(session)
    check.equal(adapter.output(session), expected)
end)

test("much output arrives whole, with no character split", ONCE, function(t)
    local session = adapter.launch(t, [[io.write("x", ("é€"):rep(600000), "\255\0")]])
    check.equal(adapter.finish(session), 0)
    check.equal(adapter.output(session) == "x" .. ("é€"):rep(600000) .. "\\255\\000", true)
end)

test("the runtime can be a script that starts the interpreter", { only = "lua5.4" }, function(t)
    local wrapper = t:write("wrapper", '#!/bin/sh\nlua5.4 "$@"\nexit 5\n').path
    uv.fs_chmod(wrapper, tonumber("755", 8))
    local session = adapter.launch(t, "print(1) -- @print", { runtime = wrapper })
    session:break_at("print")
    session:stopped_at("print")
    check.equal(adapter.finish(session:continue()), 5)
end)

test("runs a program without the debugger when asked to", function(t)
    local session = adapter.start(t)
    session:request("initialize", { adapterID = "moonstep" })
    session:request("launch", adapter.configuration(t, "print(1) error('x')", { noDebug = true }))
    check.equal(adapter.finish(session), 1)
    check.equal(adapter.output(session), "1\n")
end)

-- Gives the terminal's process, with the `kind` that was asked for.
local function open_terminal(t, session)
    local terminal
    session:serve("runInTerminal", function(arguments)
        terminal = t:spawn(arguments.args, { cwd = arguments.cwd ~= "" and arguments.cwd or "/" })
        terminal.kind = arguments.kind
    end)
    return terminal
end

local function launch_in_terminal(t, source, more)
    local session, process = adapter.start(t)
    more.console = more.console or "integratedTerminal"
    session:request("initialize", { adapterID = "moonstep", supportsRunInTerminalRequest = true })
    session.pending = session:send("launch", adapter.configuration(t, source, more))
    return session, open_terminal(t, session), process
end

test("runs a program in the editor's terminal", function(t)
    local session, terminal = launch_in_terminal(t, [[
        local name = io.read()
        print(name, os.getenv("SECRET")) -- @greet
        os.exit(3)
    ]], { env = { SECRET = "kept" } })
    check.lacks(table.concat(terminal.command, " "), "kept")
    session:event("initialized")
    session:break_at("greet")
    terminal:write("moon\n")
    session:stopped_at("greet")
    check.equal(adapter.finish(session:continue()), 3)
    check.equal(terminal:finish(3), "moon\tkept\n")
    check.equal(adapter.output(session), "")
end)

test("the exit code in a terminal is told, though the editor was just leaving", ONCE, function(t)
    local session, terminal, process = launch_in_terminal(t, "io.read() os.exit(3)", {})
    local pid = session:event("process").systemProcessId
    session:event("initialized")
    session:start()
    process:signal("sigstop")
    unprepared.poll("the adapter to stop", function()
        return t:read(("/proc/%d/stat"):format(process.pid)):find("%) T ")
    end)
    session:send("disconnect")
    terminal:write("\n")
    unprepared.poll("the program to end", function()
        return not is_alive(pid)
    end)
    process:signal("sigcont")
    check.equal(adapter.finish(session), 3)
    terminal:finish(3)
end)

test("relative paths mean the same in a terminal as in the console", ONCE, function(t)
    t:write("where.lua", "print('top')")
    t:write("sub/where.lua", "print('sub')")
    for folder, more in pairs({ top = {}, sub = { cwd = "sub" } }) do
        more.program = "where.lua"
        local session, terminal = launch_in_terminal(t, "", more)
        session:event("initialized")
        check.equal(adapter.finish(session), 0)
        check.equal(terminal:finish(), folder .. "\n")
    end
end)

test("a program in an external terminal is restarted in a new one", function(t)
    local source = "print('ran') -- @print"
    local session, first = launch_in_terminal(t, source, { console = "externalTerminal" })
    session:event("initialized")
    session:break_at("print")
    session:stopped_at("print")
    session.pending, session.stop = session:send("restart"), nil
    local second = open_terminal(t, session)
    check.equal({ first.kind, second.kind }, { "external", "external" })
    check.equal(first:finish(128 + uv.constants.SIGTERM), "")
    session:event("initialized")
    check.equal(adapter.finish(session), 0)
    check.equal(second:finish(), "ran\n")
end)

test("a program in a terminal is terminated, or says why it cannot start", ONCE, function(t)
    local session, terminal = launch_in_terminal(t, SPIN, {})
    session:event("initialized")
    session:start()
    terminal.stdout:expect("spinning")
    session:request("terminate")
    check.equal(adapter.finish(session), 128 + uv.constants.SIGTERM)

    session = launch_in_terminal(t, "", { runtime = "no-such-lua" })
    check.raises("cannot start no-such-lua", session.result, session, session.pending)
end)

test("a program may decline terminate, and its handler can be debugged", ONCE, function(t)
    local session, process = adapter.launch(t, [[
        local uv = require("luv")
        uv.new_signal():start("sigterm", function()
            print("declined") -- @handler
        end)
        uv.run() -- @run
    ]])
    local pid = session:event("process").systemProcessId
    session:set_breakpoints(t:mark("run").path, { t:line("run"), t:line("handler") })
    session:stopped_at("run")
    for _ = 1, 2 do
        session:request("terminate")
        session:event("continued")
        session:stopped_at("handler")
    end
    check.equal(adapter.output(session), "declined\n")
    check.equal(is_alive(pid), true)
    session:request("disconnect")
    process:finish()
    check.equal(is_alive(pid), false)
end)

test("a runtime may be a link to moonstep, or a script that runs it", ONCE, function(t)
    assert(uv.fs_symlink(t.runtime.program, t:path("link")))
    t:write("wrapper", ('#!/bin/sh\nexec "%s" "$@"\n'):format(t.runtime.program))
    uv.fs_chmod(t:path("wrapper"), tonumber("755", 8))
    for _, runtime in ipairs({ "./link", "./wrapper" }) do
        local source = [[
            local step = 1
            step = 2
            print(#arg, arg[-2]) -- @print
            error("x") -- @raise
        ]]
        local session = adapter.launch(t, source, { runtime = runtime, record = true })
        session:break_at("print")
        session:stopped_at("print")
        session:request("stepBack", { threadId = session:thread() })
        check.equal(session:wait().line, 2)
        session:continue():stopped_at("print")
        session:continue():stopped_at("raise", "exception")
        check.equal(adapter.finish(session:continue()), 1)
        check.equal(adapter.output(session), "0\tnil\n")
    end
end)

test("restart runs the file as it is now, in a new process", function(t)
    local session = adapter.launch(t, "local version = 1\nprint(version) -- @print")
    local first = session:event("process").systemProcessId
    session:break_at("print")
    session:stopped_at("print")
    t:write("main.lua", "local version = 2\nprint(version) -- @print")
    session.pending, session.stop = session:send("restart"), nil
    session:event("initialized")
    session:set_breakpoints(t:mark("print").path, { t:line("print") })
    session:stopped_at("print")
    check.equal(is_alive(first), false)
    check.equal(adapter.finish(session:continue()), 0)
    check.equal(adapter.output(session), "2\n")
end)

for name, leave in pairs({
    ["disconnect"] = function(session)
        session:request("disconnect")
    end,
    ["the end of its input"] = function(session)
        session:close()
    end,
    ["a signal"] = function(_, process)
        process:signal("sigterm")
    end,
}) do
    test("on " .. name .. ", the adapter ends with the program that it launched", ONCE, function(t)
        local session, process = adapter.launch(t, SPIN)
        local pid = session:event("process").systemProcessId
        await_output(session:start(), "spinning")
        leave(session, process)
        process:finish()
        check.equal(is_alive(pid), false)
    end)
end

test("a program does not outlive an adapter that is killed", ONCE, function(t)
    -- The pipe's other end sees the program go, whoever its parent is by then.
    t:spawn({ "mkfifo", "lifeline" }):finish()
    local watcher = t:spawn({ "cat", "lifeline" })
    local source = "local held <close> = io.open('lifeline', 'w')\nprint(held) -- @held"
    local session, process = adapter.launch(t, source .. "\nwhile true do end")
    session:break_at("held")
    session:stopped_at("held")
    process:signal("sigkill")
    watcher:finish()
end)

for _, way in ipairs({ "port", "pid" }) do
    test("attaches by " .. way .. ", and never ends that program", function(t)
        local program = t:launch({ fixture = "counter.lua" })
        local session, process = adapter.start(t)
        session:begin("attach", { [way] = program[way], host = "localhost" })
        session:break_at("count")
        program:write("\n")
        session:stopped_at("count")

        session.pending, session.stop = session:send("restart"), nil
        session:event("initialized")
        check.equal(program.stdout:line(), "1")
        session:start():request("disconnect", { restart = true, terminateDebuggee = true })
        process:finish()
        check.equal(program:write("\n"):finish(), "1\n2\n")
    end)
end

test("cancel reaches the request that the editor means", ONCE, function(t)
    local session = adapter.launch(t, "local _ = 1", { stopOnEntry = true })
    local frame = session:wait().frame
    -- The adapter answers these itself, so its numbers and the server's drift apart.
    session:try("launch")
    session:try("launch")
    local endless = session:send("evaluate", {
        expression = "while true do end",
        frameId = frame.id,
        context = "repl",
    })
    session:request("cancel", { requestId = endless })
    check.like(session:response(endless), { success = false, message = "cancelled" })
end)

test("a launch or attach that cannot work says why", ONCE, function(t)
    local path = t:write("main.lua", "").path
    local closed = t:launch({ source = "", wait = false })
    closed:finish()
    for _, case in ipairs({
        { "launch", {}, "'program'" },
        { "launch", { program = "missing.lua" }, "cannot run missing.lua: No such file" },
        { "launch", { program = t.folder }, "it is a folder" },
        { "launch", { program = path, cwd = "/no/such" }, "cannot run in /no/such" },
        { "launch", { program = path, args = { {} } }, "'args'" },
        { "launch", { program = path, env = { A = {} } }, "'env.A' must be a string" },
        { "launch", { program = path, console = "other" }, "'console' must be" },
        { "launch", { program = path, console = "integratedTerminal" }, "has no terminal" },
        { "launch", { program = path, runtime = "no-such-lua" }, "cannot start no-such-lua" },
        { "launch", { program = path, runtime = "false" }, "ended before it listened" },
        { "attach", {}, "needs a 'port' or a 'pid'" },
        { "attach", { port = closed.port }, "refused" },
        { "threads", {}, "no program is being debugged" },
        { "restart", {}, "nothing has been launched" },
    }) do
        local session, process = adapter.start(t)
        session:request("initialize", { adapterID = "moonstep" })
        check.raises(case[3], session.request, session, case[1], case[2])
        session:request("disconnect")
        process:finish()
    end
end)
