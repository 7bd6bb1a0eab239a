-- `attach --pid` to a process that has no debugger code.

local json = require("cjson")
local uv = require("luv")
local harness = require("harness")
local adapter = require("harness.adapter")
local security = require("harness.security")
local terminal = require("harness.terminal")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local STOCK = { skip = { moonstep = "it has the debugger", windows = "it is for Linux" } }
local ONCE = { only = "lua5.4", skip = STOCK.skip }

-- It never blocks, and ends once there is a file named "go".
local BUSY = [[
    local function step(count)
        local doubled = count * 2 -- @step
        return doubled
    end
    coroutine.wrap(function()
        print("ready")
        local count = 0
        repeat count = count + 1 assert(step(count) == count * 2) until io.open("go")
    end)()
    print("done", debug.gethook() or "no hook")
]]

local ECHO = [[
    print("ready")
    for line in io.lines() do
        print(line:upper()) -- @echo
    end
]]

local function start(t, source, wrapper)
    unprepared.require_attaching(t)
    return unprepared.start(t, source, wrapper)
end

local function finish_busy(t, program)
    t:write("go", "")
    check.equal({ program:finish() }, { "ready\ndone\tno hook\n", "" })
end

local function refusal(t, pid, wrapper)
    local command = { table.unpack(wrapper or {}) }
    table.move({ t.cli, "attach", "--pid", pid }, 1, 4, #command + 1, command)
    return select(2, t:spawn(command, { input = "" }):finish(1))
end

local function listed(t, pid)
    for _, process in ipairs(json.decode((t:spawn({ t.cli, "list", "--json" }):finish()))) do
        if process.pid == pid then
            return process
        end
    end
end

local function require_privileges(t)
    local SYS_PTRACE = 1 << 19
    local capabilities = tonumber(t:read("/proc/self/status"):match("CapEff:%s*(%x+)"), 16)
    local probe = { "unshare", "-mn", "mount", "-t", "tmpfs", "none", "/proc/sys/kernel" }
    if capabilities & SYS_PTRACE == 0 or t:spawn(probe):wait().code ~= 0 then
        t:skip("it needs a root who may make namespaces and trace any process")
    end
end

local function maps(t, program)
    return t:read(("/proc/%d/maps"):format(program.pid))
end

local function port_of(t, program)
    return tonumber(listed(t, program.pid).address:match("%d+$"))
end

local function await_stop(t, process)
    unprepared.poll("the stop", function()
        return security.status(t, process, "State") == "T"
    end)
end

-- The environment of a debugger that dies after that many acts on another process.
local function fatal_step(t, step)
    local library = t.build .. "/tests/embedding/fatal_step.so"
    local sanitizer = os.getenv("MOONSTEP_SANITIZER_RUNTIME")
    return {
        LD_PRELOAD = (sanitizer and sanitizer .. " " or "") .. library,
        FATAL_STEP = tostring(step),
    }
end

test("a busy program stops at a breakpoint, and keeps no port after detach", STOCK, function(t)
    local program = start(t, BUSY)
    check.like(listed(t, program.pid), { needsToken = false })
    check.contains(listed(t, program.pid).lua, "Lua")
    check.lacks(maps(t, program), "moonstep")
    for _ = 1, 2 do
        local session = t:attach({ pid = program.pid })
        local port = port_of(t, program)
        session:break_at("step")
        session:stopped_at("step", "breakpoint")
        check.equal(session:evaluate("count > 0"), true)
        session:detach()
        check.equal(listed(t, program.pid).address, nil)
        check.raises("refused", t.attach, t, { port = port })
    end
    finish_busy(t, program)
end)

test("a blocked program listens at once, and joins when it next runs Lua", STOCK, function(t)
    local program = start(t, ECHO)
    unprepared.await_sleep(program.pid)
    local session = t:attach({ pid = program.pid })
    check.equal(session:break_at("echo").message, "It will be set when the program next runs Lua.")
    session:start()
    program:write("first\n")
    session:stopped_at("echo", "breakpoint")
    check.equal(session:evaluate("line"), "first")
    session:detach()
    check.equal({ program:write("second\n"):finish() }, { "ready\nFIRST\nSECOND\n", "" })
end)

test("a pause from before the state has joined stops it", ONCE, function(t)
    local program = start(t, ECHO)
    unprepared.await_sleep(program.pid)
    local debugger = t:spawn({ t.cli, "attach", "--pid", program.pid }, { input = "print 6 * 7\n" })
    debugger.stdout:expect("The pause is pending")
    program:write("on\n")
    terminal.check(t, debugger:finish(), { "Paused", "42", "Detached" })
    program:finish()
end)

test("a hook that fires after the client has left opens no port", ONCE, function(t)
    local program = start(t, ECHO)
    unprepared.await_sleep(program.pid)
    local text = t:spawn({ t.cli, "attach", "--pid", program.pid }, { input = "bt\n" }):finish()
    terminal.check(t, text, { "Read from memory", "main chunk at main.lua:", "Detached" })
    program:write("late\n").stdout:expect("LATE\n")
    check.equal(listed(t, program.pid).address, nil)
    program:finish()
end)

test("the program's own hook stays, and keeps firing", STOCK, function(t)
    local program = start(t, [[
        local ticks = 0
        local function tick() ticks = ticks + 1 end
        if jit then jit.off() end
        debug.sethook(tick, "", 100)
        print("ready")
        repeat until io.open("go")
        local before = ticks
        for _ = 1, 1000 do local _ = {} end
        local hook, mask, count = debug.gethook()
        print(hook == tick, mask, count, ticks > before)
    ]])
    local session = t:attach({ pid = program.pid })
    check.equal(session:start():pause().reason, "pause")
    session:detach()
    t:write("go", "")
    check.equal(program:finish(), "ready\ntrue\t\t100\ttrue\n")
end)

test("a compiled loop is attached to, and shown", { only = "luajit" }, function(t)
    local program = start(t, [[
        local total = 0
        print("ready")
        while true do total = total + 1 end -- @loop
    ]])
    unprepared.poll("compiled code", function()
        return unprepared.stack(t, program.pid).states[1].coroutines[1].frames[1].compiled
    end)
    local text = t:spawn({ t.cli, "attach", "--pid", program.pid }, { input = "bt\n" }):finish()
    terminal.check(t, text, { "main chunk at main.lua:@loop", "Detached" })
end)

test("an editor attaches in the same way, and a token holds", ONCE, function(t)
    local program = start(t, BUSY, { "env", "MOONSTEP_TOKEN=" .. security.TOKEN })
    check.contains(refusal(t, program.pid), "needs its token")
    local session = adapter.start(t, { MOONSTEP_TOKEN = security.TOKEN })
    session:begin("attach", { pid = program.pid }):detach()
    finish_busy(t, program)
end)

test("the states of a host with several threads all join", STOCK, function(t)
    local program = start(t, unprepared.threaded_host(t))
    local session = t:attach({ pid = program.pid }):start()
    unprepared.poll("both lasting states", function()
        return #session:threads() >= 2
    end)
    session:detach()
    check.equal({ program:finish() }, { "running\n0\n", "" })
end)

-- It opens further states, and calls each of them for every line of its input.
local MANY_STATES = [[
    local ffi = require("ffi")
    ffi.cdef([=[
        void *luaL_newstate(void);
        int luaL_loadstring(void *state, const char *text);
        void lua_call(void *state, int argument_count, int result_count);
        void lua_close(void *state);
        int lua_gettop(void *state);
        int lua_sethook(void *state, void *hook, int mask, int count);
    ]=])
    local states = {}
    for index = 1, %d do states[index] = ffi.C.luaL_newstate() end
    %s
    print("ready")
    for _ in io.lines() do
        for _, state in ipairs(states) do
            ffi.C.luaL_loadstring(state, "local _")
            ffi.C.lua_call(state, 0, 0)
        end
        print("called")
    end
    for _, state in ipairs(states) do ffi.C.lua_close(state) end
]]

test("more states than one stop of the process can reach all join", { only = "luajit" }, function(t)
    local program = start(t, MANY_STATES:format(260, ""))
    local session = t:attach({ pid = program.pid }):start()
    program:write("\n").stdout:expect("called\n")
    check.equal(#session:threads(), 261)
    check.lacks(session:console(), "may not be debugged")
    session:detach()
    program:finish()
end)

test("a state that cannot be reached is not left out silently", { only = "luajit" }, function(t)
    local program = start(t, MANY_STATES:format(1, [[
        debug.sethook(function() end, "c")
        ffi.C.lua_sethook(states[1], ffi.cast("void *", ffi.C.lua_gettop), 1, 0)
    ]]))
    local text = t:spawn({ t.cli, "attach", "--pid", program.pid }, { input = "" }):finish()
    check.matches(text, "A Lua state of process %d+ may not be debugged: [^\n]*hooks of two kinds")
    program:finish()
end)

test("a worker that cannot be reached is not left out silently", ONCE, function(t)
    local program = start(t, security.with_process(t, [[
        local child = process.fork()
        if child ~= 0 then print(child) end
        io.read()
    ]]))
    local child = { pid = tonumber(program.first_line) }
    uv.kill(child.pid, "sigstop")
    t:defer(function() uv.kill(child.pid, "sigkill") end)
    await_stop(t, child)
    local text = t:spawn({ t.cli, "attach", "--pid", program.pid }, { input = "" }):finish()
    check.matches(text, "Process " .. child.pid .. " is not debugged: [^\n]*a signal has stopped")
end)

test("the remains of closed states are neither shown nor written to", {
    skip = { moonstep = STOCK.skip.moonstep, windows = STOCK.skip.windows,
        luajit = "it unmaps a closed state" },
}, function(t)
    local module = ("%s/tests/embedding/remains-%s.so"):format(t.build, t.runtime.version)
    local program = start(t, ([[
        local checksum = assert(package.loadlib(%q, "luaopen_remains"))()
        local before = checksum()
        print("ready")
        io.read()
        print(checksum() == before)
    ]]):format(module))
    unprepared.await_sleep(program.pid)
    check.equal(#unprepared.stack(t, program.pid).states, 1)
    t:attach({ pid = program.pid }):detach()
    check.equal({ program:finish() }, { "ready\ntrue\n", "" })
end)

-- The last attach gets through every step, and so ends the series.
for name, case in pairs({
    ["that is busy"] = { source = BUSY, finish = finish_busy },
    ["that is blocked"] = { source = ECHO, finish = function(_, program)
        check.equal({ program:write("on\n"):finish() }, { "ready\nON\n", "" })
    end },
    ["with several threads"] = { finish = function(_, program)
        check.equal({ program:finish() }, { "running\n0\n", "" })
    end },
}) do
    test("a program " .. name .. " survives our death at each step", ONCE, function(t)
        unprepared.require_attaching(t)
        local step = 0
        repeat
            step = step + 1
            os.remove(t:path("go"))
            local program = unprepared.start(t, case.source or unprepared.threaded_host(t))
            local outcome = t:spawn({ t.cli, "attach", "--pid", program.pid },
                { env = fatal_step(t, step), input = "" }):wait()
            case.finish(t, program)
            check.equal(outcome.stderr, "")
        until outcome.stdout:find("Detached")
        check.equal(step > 8, true, "the steps were counted")
    end)
end

-- The program is held while one debugger dies and the next connects.
local function meet_closing_port(t, option)
    local program = start(t, BUSY)
    local command = { t.cli, "attach", "--pid", program.pid, option }
    local first = t:spawn(command)
    first.stdout:expect("Attached")
    local connected = (" 0100007F:%04X 01 "):format(port_of(t, program))
    program:signal("sigstop")
    await_stop(t, program)
    first:signal("sigkill")
    first:wait()
    local second = t:spawn(command, { input = "print 6 * 7\n" })
    unprepared.poll("the connection", function()
        return t:read(("/proc/%d/net/tcp"):format(program.pid)):find(connected, 1, true)
    end)
    program:signal("sigcont")
    terminal.check(t, second:finish(), { "Attached", "42", "Detached" })
    finish_busy(t, program)
end

test("an attach that meets the closing port of a killed one gets another", ONCE, meet_closing_port)

test("so does one that leaves the workers alone", ONCE, function(t)
    meet_closing_port(t, "--no-workers")
end)

test("an attach hears that another debugger is tracing the program", ONCE, function(t)
    local program = start(t, BUSY)
    local environment = fatal_step(t, 1)
    environment.FATAL_STEP_STOPS = "1"
    local first = t:spawn({ t.cli, "attach", "--pid", program.pid }, { env = environment })
    await_stop(t, first)
    check.contains(refusal(t, program.pid), "another debugger is tracing it")
    first:signal("sigkill")
    first:wait()
    finish_busy(t, program)
end)

test("a client that is refused leaves nothing on the program's standard error", ONCE, function(t)
    local program = start(t, BUSY)
    local session = t:attach({ pid = program.pid })
    check.contains(refusal(t, program.pid), "another client is attached")
    session:detach()
    finish_busy(t, program)
end)

test("a process with other mounts, another network and another user is reached", ONCE, function(t)
    require_privileges(t)
    -- It cannot see the build, nor our /tmp, and so has its script as an argument.
    local script = [[
        code=$(cat "$1") && ip link set lo up && mount -t tmpfs none "$BUILD" &&
        mount -t tmpfs none /tmp && cd / &&
        exec setpriv --reuid 1234 --regid 1234 --clear-groups "$0" -e "$code"
    ]]
    local program = start(t, ECHO, {
        "env", "BUILD=" .. t.build, "LSAN_OPTIONS=detect_leaks=0",
        "unshare", "--mount", "--net", "sh", "-c", script,
    })
    local session = t:attach({ pid = program.pid }):start()
    program:write("first\n").stdout:expect("FIRST\n")
    check.equal(#session:threads(), 1)
    session:detach()
    local folder = assert(uv.fs_scandir(("/proc/%d/root/tmp"):format(program.pid)))
    for name in uv.fs_scandir_next, folder do
        check.lacks(name, ".so")
    end
    check.equal({ program:finish() }, { "ready\nFIRST\n", "" })
end)

test("a Lua that is not exported is left alone, and stack reads it", ONCE, function(t)
    unprepared.require_attaching(t)
    local host = t.build .. "/tests/embedding/closed-host"
    if not uv.fs_stat(host) then
        t:skip("there is no static library of Lua 5.4")
    end
    t:write("main.lua", 'io.stdout:setvbuf("line") ' .. ECHO)
    local program = t:spawn({ host, "main.lua" })
    program.stdout:line()
    terminal.check(t, refusal(t, program.pid), { "Lua 5.4", "does not export", "stack --pid" })
    check.equal(listed(t, program.pid), nil)
    check.like(unprepared.stack(t, program.pid).states, { { lua = "Lua 5.4" } })
    program:finish()
end)

test("a program that is stopped, or reaches no safe point, is refused", ONCE, function(t)
    local program = start(t, [[print("ready") string.find(("a"):rep(5000), "a-a-a-a-a-a-b")]])
    unprepared.poll("the match", function()
        local frame = unprepared.stack(t, program.pid).states[1].coroutines[1].frames[1]
        return frame.name == "string.find"
    end)
    check.raises("no safe point", t.attach, t, { pid = program.pid, timeout = 0.1 })
    check.lacks(maps(t, program), "moonstep")
    program:signal("sigstop")
    await_stop(t, program)
    check.contains(refusal(t, program.pid), "a signal has stopped it")
end)

test("a program that seccomp would kill for it is left alone", ONCE, function(t)
    unprepared.require_attaching(t)
    local filtered = t.build .. "/tests/embedding/filtered"
    if t:spawn({ filtered, "reboot", "true" }):wait().code ~= 0 or
        not t:read("/proc/self/status"):find("Seccomp:\t0") then
        t:skip("the tests run under a filter themselves, or can set none")
    end
    local program = start(t, ECHO, { filtered, "socket" })
    check.contains(refusal(t, program.pid), "its seccomp filter")
    check.equal(program:write("on\n"):finish(), "ready\nON\n")

    require_privileges(t)
    program = start(t, ECHO, { filtered, "reboot" })
    t:attach({ pid = program.pid }):detach()
    program:finish()
end)

-- A process with fewer capabilities than its target may not trace it. Yama's setting is a mock.
test("a refusal by the system names its cause", ONCE, function(t)
    require_privileges(t)
    local program = start(t, ECHO)
    for scope, cause in pairs({
        [0] = "capability SYS_PTRACE", "ptrace_scope is 1", "ptrace_scope is 2", "machine restarts",
    }) do
        local script = [[
            mount -t tmpfs none /proc/sys/kernel && mkdir /proc/sys/kernel/yama &&
            echo "$0" >/proc/sys/kernel/yama/ptrace_scope &&
            exec setpriv --bounding-set -sys_ptrace --inh-caps -sys_ptrace "$@"
        ]]
        local wrapper = { "unshare", "--mount", "sh", "-c", script, tostring(scope) }
        check.contains(refusal(t, program.pid, wrapper), cause)
    end
    program:finish()
end)
