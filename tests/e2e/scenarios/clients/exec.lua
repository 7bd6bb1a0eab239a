-- `moonstep-cli exec` and the launch setting `command`.

local uv = require("luv")
local harness = require("harness")
local adapter = require("harness.adapter")
local commands = require("harness.commands")
local test, check = harness.test, harness.check

local ONCE = { only = "lua5.4" }
local SUM = [[
    local total = 1 -- @first
    total = total + 1
    print("total " .. total, jit and jit.version or _VERSION, arg[1], arg[-2]) -- @print
    os.exit(3)
]]

test("an interpreter keeps its Lua and its arguments, and stops at its first line", function(t)
    t:write("main.lua", SUM)
    local command = { t.runtime.program, "main.lua", "two words" }
    local plain = t:spawn(command):finish(3)
    local output, errors = commands.exec(t, command, "break @print\ncontinue\nprint total\nc\n", {
        "main chunk at main.lua:@first", "Breakpoint 1, main chunk at main.lua:@print", "\n2\n",
        plain, "The program exited with code 3.",
    }, { code = 3 })
    check.lacks(output, "process")
    check.equal(errors, "")
end)

test("an editor's breakpoint holds on the first line of each Lua of a command", function(t)
    t:write("main.lua", SUM)
    local script = '"$0" main.lua one; "$0" main.lua two'
    local session = commands.launch(t, { "sh", "-c", script }, { args = { t.runtime.program } })
    local breakpoint = session:break_at("first")
    for _, word in ipairs({ "one", "two" }) do
        check.equal(session:stopped_at("first", "breakpoint").hitBreakpointIds, { breakpoint.id })
        check.equal(session:evaluate("arg[1]"), word)
        session:continue()
    end
    check.equal(adapter.finish(session), 3)
    check.matches(adapter.output(session), "^total 2.*one.*total 2.*two")
    check.equal(adapter.output(session, "stderr"), "")
end)

test("one command may run several Luas, and each stop names its process", ONCE, function(t)
    t:write("main.lua", SUM)
    t:write("Makefile", "test:\n\t-lua5.4 main.lua\n\t-luajit main.lua\n")
    commands.exec(t, { "make", "test" }, "break main.lua:@print\nc\nc\nprint jit.os\nc\n", {
        "(lua5.4 main.lua)]\nBreakpoint 1, ", "(luajit main.lua)]\nBreakpoint 1, ", '"Linux"',
        "exited with code 0",
    })
end)

test("a Lua in a library that is loaded privately is found", ONCE, function(t)
    t:write("main.lua", SUM)
    t:write("host.py", [[
import ctypes
lua = ctypes.CDLL("liblua5.4.so.0", ctypes.RTLD_LOCAL)
lua.luaL_newstate.restype = ctypes.c_void_p
state = ctypes.c_void_p(lua.luaL_newstate())
lua.luaL_openlibs(state)
lua.luaL_loadfilex(state, b"main.lua", None)
lua.lua_pcallk(state, 0, 0, 0, None, None)
]])
    commands.exec(t, { "python3", "host.py" }, "n\nprint total\n", { "main.lua:@first", "\n1\n" })
end)

test("the program can require the module, and use a hook of its own", function(t)
    t:write("main.lua", [[
        assert(debug.gethook() == nil)
        require("moonstep").breakpoint() -- @asked
        print("done")
    ]])
    commands.exec(t, { t.runtime.program, "main.lua" }, "c\nc\n", { "main.lua:@asked", "done\n" })
end)

test("a process without Lua is unharmed, and it is said that none was seen", ONCE, function(t)
    local script = [[
        ls /proc/self/fd
        grep -E '^(Threads|SigIgn|SigCgt)' /proc/self/status
        echo problem >&2; exit 7
    ]]
    local command = { "sh", "-c", script }
    local plain = t:spawn(command, { env = commands.environment() }):finish(7)
    local _, errors = commands.exec(t, command, "", { plain, "No Lua was seen" }, { code = 7 })
    check.equal(errors, "problem\n")

    local session = commands.launch(t, "sh -c 'read line; exit 7'"):start()
    session:request("evaluate", { expression = "^D", context = "repl" })
    check.equal(adapter.finish(session), 7)
    check.contains(adapter.output(session, "important"), "No Lua was seen")
end)

test("a Lua that starts after the debugger has gone runs as usual", function(t)
    local saved = commands.exec(t, { "env" }, "", {})
    local environment = commands.environment()
    for _, name in ipairs({ "LD_PRELOAD", "MOONSTEP_INVITATION", "MOONSTEP_MODULES" }) do
        environment[name] = check.matches("\n" .. saved, "\n" .. name .. "=([^\n]+)")
    end
    local code = "print(debug.gethook(), package.loaded.moonstep)"
    local program = t:spawn({ t.runtime.program, "-e", code }, { env = environment })
    check.equal({ program:finish() }, { "nil\tnil\n", "" })
end)

test("it works from a folder whose name the loader cannot take", ONCE, function(t)
    t:write("main.lua", SUM)
    for _, part in ipairs({
        "clients/moonstep-cli", "clients/launcher.lua", "platform/linux/preloaded/preload.so",
        "debugserver/moonstep-5.4.so",
    }) do
        local copy = t:write("my tools: $1/" .. part, "").path
        assert(uv.fs_copyfile(t.build .. "/" .. part, copy))
    end
    t.cli = t:path("my tools: $1/clients/moonstep-cli")
    commands.exec(t, { "lua5.4", "main.lua" }, "", { "main.lua:@first" })
    assert(os.remove(t:path("my tools: $1/debugserver/moonstep-5.4.so")))
    local _, errors = commands.exec(t, { "lua5.4", "main.lua" }, "", { "total 2" }, { code = 3 })
    check.matches(errors, "^moonstep: cannot debug a Lua state of lua5.4 .*moonstep%-5.4.so")
end)

test("mistakes are named", ONCE, function(t)
    check.contains(select(2, commands.exec(t, {}, "", {}, { code = 2 })), "exec needs a command")
    local _, errors = commands.exec(t, { "no-such-host" }, "", {}, { code = 1 })
    check.contains(errors, "cannot start no-such-host: no such file")
    for problem, settings in pairs({
        ["'command' is empty"] = { command = " " },
        ["cannot go with 'runtime'"] = { command = "true", runtime = "luajit" },
        ["there is no such folder"] = { command = "true", cwd = "/no/such" },
    }) do
        local session = adapter.start(t)
        session:request("initialize", { adapterID = "moonstep" })
        check.raises(problem, session.request, session, "launch", settings)
    end
end)

test("quitting ends the command", ONCE, function(t)
    t:write("main.lua", "print('ran')")
    local command = { "sh", "-c", "lua5.4 main.lua; echo ran" }
    check.lacks(commands.exec(t, command, "quit\n", { "main.lua:1" }), "ran\n")
end)

test("the host has a terminal of its own, and Ctrl-C pauses it", ONCE, function(t)
    t:write("main.lua", [[
        local terminal = assert(io.open("/dev/tty"))
        os.execute("stty raw -echo; echo 'raw now'")
        local key = terminal:read(1)
        os.execute("stty sane") -- @read
        print("got " .. key:byte() .. ".")
        repeat until is_done
    ]])
    local screen, enter = commands.exec_on_terminal(t, "lua5.4 main.lua")
    enter(("break %d\r"):format(t:line("read")), "Breakpoint 1 at")
    enter("continue\r", "raw now")
    screen:write("k").stdout:expect("Breakpoint 1, ")
    enter("continue\r", "got 107%.")
    screen:write("\3").stdout:expect("Paused, ")
    enter("set is_done = true\r", "\n")
    enter("continue\r", "exited with code 0")
    screen:finish()
end)

test("a command runs in the editor's terminal by default", ONCE, function(t)
    t:write("main.lua", SUM)
    local session = adapter.start(t)
    session:request("initialize", { adapterID = "moonstep", supportsRunInTerminalRequest = true })
    local settings = { command = "lua5.4 main.lua", env = commands.environment() }
    session.pending = session:send("launch", settings)
    local terminal
    session:serve("runInTerminal", function(arguments)
        terminal = t:spawn(arguments.args)
    end)
    session:break_at("print")
    session:stopped_at("print", "breakpoint")
    session:continue()
    check.equal(adapter.finish(session), 3)
    check.contains(terminal:finish(3), "total 2")
end)

test("of two Luas that start together, one stops and the other waits", ONCE, function(t)
    t:write("main.lua", SUM)
    local command = { "sh", "-c", "lua5.4 main.lua & lua5.4 main.lua; wait" }
    local output = commands.exec(t, command, "break @print\nc\nc\nc\n", { "exited with code 0" })
    check.equal(select(2, output:gsub("\nmain chunk at main.lua:1\n", "")), 1)
    check.equal(select(2, output:gsub("Breakpoint 1, ", "")), 2)
end)

test("Ctrl-C gives the prompt back while no Lua runs", ONCE, function(t)
    local screen, enter = commands.exec_on_terminal(t, "sh -c 'read it; echo got $it; read it'")
    screen:write("it\r").stdout:expect("got it")
    screen:write("\3").stdout:expect("no process is running Lua now")
    enter("quit\r", "\n")
    screen:finish()
end)

test("a host with Lua linked in may open its own libraries, and several states", ONCE, function(t)
    if uv.os_uname().machine ~= "x86_64" then
        t:skip("direct calls are redirected on x86-64 only")
    end
    t:write("main.lua", "local total = 1\nprint(total) -- @print")
    local command = { t.build .. "/tests/embedding/linked-host", "main.lua" }
    commands.exec(t, command, "break @print\nc\nc\nc\n", {
        "main.lua:1", "Breakpoint 1, ", "\n1\n", "Breakpoint 1, ", "\n1\n", "exited with code 0",
    })
end)

test("a restart runs the command again, and a token holds in it", ONCE, function(t)
    t:write("main.lua", SUM)
    t:write("token", (t:spawn({ t.cli, "token" }):finish()))
    local settings = { env = { MOONSTEP_TOKEN_FILE = t:path("token") } }
    local session = commands.launch(t, "lua5.4 main.lua", settings)
    session:break_at("print")
    local first = session:stopped_at("print", "breakpoint")
    check.contains(t:spawn({ t.cli, "list", "--json" }):finish(), '"needsToken":true')
    session.stop, session.pending = nil, session:send("restart")
    session:event("initialized")
    session:set_breakpoints(t:path("main.lua"), { t:line("first") })
    assert(session:stopped_at("first", "breakpoint").processId ~= first.processId)
end)

test("it works on the far side of via", ONCE, function(t)
    t:write("main.lua", SUM)
    local via = "env PATH=" .. t.cli:match("(.*)/") .. ":/usr/bin:/bin"
    commands.exec(t, { "--via", via, "lua5.4", "main.lua" }, "break @print\nc\nc\n",
        { "main.lua:@first", "Breakpoint 1, ", "total 2", "exited with code 3" }, { code = 3 })
end)
