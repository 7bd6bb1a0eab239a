-- `via`, through a real sshd. The editor's folder is another than the program's.

local uv = require("luv")
local harness = require("harness")
local adapter = require("harness.adapter")
local loop = require("harness.loop")
local ssh = require("harness.ssh")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep", skip = { windows = "the far side here is a Linux sshd" } }
local HOSTILE = { "a b", "$(touch made)", "`touch made`", "'\"; touch made #", "*", "", "é\n\\" }
local ECHO = [[
    local joined = table.concat(arg, "|")
    print(joined) -- @print
    os.exit(3)
]]
local WAITER = [[
    local count = 41
    for _ in io.lines() do
        print(count) -- @print
    end
]]

local function begin(t, command, settings, env)
    return adapter.start(t, env):begin(command, settings)
end

local function refusal(t, settings)
    local session = adapter.start(t)
    session:request("initialize", { adapterID = "moonstep" })
    local succeeded, problem = pcall(session.request, session, "launch", settings)
    check.equal(succeeded, false)
    return tostring(problem)
end

for system, workspace in pairs({ Windows = [[c:\Users\Zoë\my app]], macOS = "/Users/zoë/app" }) do
    test("an editor on " .. system .. " launches there, and arguments stay text", ONCE, function(t)
        local program = workspace .. (system == "Windows" and [[\src\]] or "/src/") .. "main.lua"
        t:write("far $app/src/main.lua", ECHO)
        local session = begin(t, "launch", {
            via = ssh(t),
            workspaceFolder = workspace,
            cwd = t:path("far $app"),
            program = program,
            args = HOSTILE,
        })
        session:request("setBreakpoints", {
            source = { path = program },
            breakpoints = { { line = t:line("print") } },
        })
        check.like(session:wait(), { path = program, line = t:line("print") })
        check.equal(adapter.finish(session:continue()), 3)
        check.equal(adapter.output(session), table.concat(HOSTILE, "|") .. "\n")
        check.equal(adapter.output(session, "important"), "The program exited with code 3.\n")
        check.equal(session:console(), "")
    end)
end

test("a file that no mapping covers comes from the far side", ONCE, function(t)
    local via, home = ssh(t)
    t:write(home .. "/main.lua", ECHO)
    local session = begin(t, "launch", { via = via, program = "~/main.lua", stopOnEntry = true })
    session:wait()
    local source = session:frame().source
    check.equal(source.path, nil)
    check.equal(session:request("source", source).content, ECHO)
end)

test("attaches by pid, and to a port with this side's token", ONCE, function(t)
    local via = ssh(t)
    local token = t:spawn({ t.cli, "token" }):finish():match("%S+")
    for _, way in ipairs({ "pid", "port" }) do
        local program = t:launch({ source = WAITER, env = { MOONSTEP_TOKEN = token } })
        local session =
            begin(t, "attach", { via = via, [way] = program[way] }, { MOONSTEP_TOKEN = token })
        session:break_at("print")
        program:write("\n")
        session:stopped_at("print")
        session:evaluate("count = count + 1")
        session:detach()
        check.equal(program:finish(), "42\n")
    end
end)

test("a launched program gets input, restarts, and ends with the editor", ONCE, function(t)
    local session, process = adapter.start(t)
    session:begin("launch", { via = ssh(t), program = t:write("main.lua", WAITER).path }):start()
    local first = session:event("process").systemProcessId
    session:request("evaluate", { expression = "line", context = "repl" })
    check.equal(session:event("output").output, "41\n")
    session:send("restart", {})
    local second = session:event("process").systemProcessId
    check.equal(uv.kill(first, 0), nil, "the first program has ended")
    process:signal("sigkill")
    loop.await("the end of the second program", function()
        local is_read, status = pcall(t.read, t, ("/proc/%d/stat"):format(second))
        return not is_read or status:find("%) Z ")
    end)
end)

test("a link that breaks is no clean end", ONCE, function(t)
    local program = t:write("main.lua", WAITER).path
    local session = begin(t, "launch", { via = ssh(t), program = program }):start()
    local pid = session:event("process").systemProcessId
    local far_adapter = t:read(("/proc/%d/stat"):format(pid)):match("%) %a (%d+)")
    uv.kill(tonumber(far_adapter), "sigkill")
    session:event("terminated")
    check.contains(adapter.output(session, "important"), "connection to the program was lost: ssh")
end)

test("what is wrong on the way is named", ONCE, function(t)
    local via, home = ssh(t, "/nowhere")
    local function problem(command, console)
        return refusal(t, { via = command, program = "absent.lua", console = console })
    end
    check.matches(problem(via), "moonstep%-cli.*not found.*Install Moonstep on the far side")
    check.contains(problem(via:gsub(" far$", " -o PubkeyAuthentication=no far"), nil),
        "Permission denied")
    check.contains(problem("absent-command x"), "cannot start absent-command")
    check.contains(problem(""), "'via' must be a command")
    check.contains(problem("ssh 'far"), "quote that is not closed")
    check.contains(problem({ "sh", "-c", "echo Welcome; cat >/dev/null" }), "print nothing")

    -- Like docker and kubectl, this runs its last words with no shell.
    local direct = { "env", "-C", home, "PATH=" .. t.build .. "/clients" }
    check.contains(problem(direct), "cannot run " .. t.folder .. "/absent.lua")
    check.contains(problem(direct, "integratedTerminal"), "must be internalConsole")
end)

test("the terminal runs a program there, and shows that side's code", ONCE, function(t)
    local via, home = ssh(t)
    t:write("main.lua", "\n'this side has another file of that name'\n")
    t:write(home .. "/main.lua", ECHO:gsub("^", "assert(not io.read()) "), nil)
    local command = { t.cli, "run", "--via", via, "~/main.lua", table.unpack(HOSTILE) }
    local input = ("break main.lua:%d\ncontinue\ncontinue\n"):format(t:line("print"))
    local transcript = t:spawn(command, { input = input }):finish(3)
    terminal.check(t, transcript, {
        "Breakpoint 1, ", "print(joined)", table.concat(HOSTILE, "|"), "exited with code 3",
    })
    check.equal(select(2, transcript:gsub("exited with code", "")), 1)
    check.lacks(transcript, "another file")
end)

test("across a mapping, the terminal shows the program's lines, and warns", ONCE, function(t)
    local via = ssh(t)
    t:write("near/main.lua", "local this_side\nlocal only\n")
    t:write("far/main.lua", "local far_side\nprint(far_side)\n")
    local map = t:path("near") .. "=" .. t:path("far")
    local command = { t.cli, "run", "--via", via, "--map", map, t:path("near/main.lua") }
    local transcript = t:spawn(command, { input = "break near/main.lua:2\ncontinue\n" }):finish()
    terminal.check(t, transcript, { "differs from the copy", "Breakpoint 1, ", "print(far_side)" })
    check.lacks(transcript, "this_side")
end)

-- The program must not see the near folder, as it would on one machine. So it is named through a
-- link that leads each process to its own working directory.
local NEAR = "/proc/self/cwd/near"

-- Only outer.lua differs. Gives the program, and the way to it.
local function launch_with_two_sides(t)
    for _, side in ipairs({ "near", "far" }) do
        t:write(side .. "/main.lua", "local outer = require('outer')\n"
            .. "local function inner()\n    return -- @inner\nend\nouter(inner) -- @call\n")
        t:write(side .. "/outer.lua", ("return function(f)\n    f('%s_side')\nend\n"):format(side))
    end
    return t:launch({ script = "main.lua", cwd = "far" }), ("env 'PATH=%s/clients'"):format(t.build)
end

for mark, case in pairs({ call = "a step leads into", inner = "a caller is in" }) do
    test("an editor is warned of a file that differs, if " .. case .. " it", ONCE, function(t)
        local program, via = launch_with_two_sides(t)
        local pathMappings = { { localRoot = NEAR, remoteRoot = t:path("far") } }
        local session =
            begin(t, "attach", { via = via, port = program.port, pathMappings = pathMappings })
        session:breakpoint(NEAR .. "/main.lua", t:line(mark))
        session:wait()
        if mark == "call" then
            session:step_in()
        else
            session:request("stackTrace", { threadId = session:thread() })
        end
        local warning = session:event("output").output
        check.contains(warning, "Warning: " .. NEAR .. "/outer.lua differs from the copy")
    end)
end

test("the terminal is warned of a file that differs, and has no breakpoint", ONCE, function(t)
    local program, via = launch_with_two_sides(t)
    local map = NEAR .. "=" .. t:path("far")
    local command = { t.cli, "attach", "--via", via, "--map", map, tostring(program.port) }
    local input = ("break %s/main.lua:%d\ncontinue\nstep\n"):format(NEAR, t:line("call"))
    local transcript = t:spawn(command, { input = input }):finish()
    check.contains(transcript, "outer.lua differs from the copy")
    check.contains(transcript, "far_side")
    check.lacks(transcript, "near_side")
    check.lacks(transcript, "main.lua differs")
end)

test("the terminal lists the far side's processes, and refuses other bytes", ONCE, function(t)
    local via = ("env 'PATH=%s/clients'"):format(t.build)
    local program = t:launch(WAITER)
    check.contains(t:spawn({ t.cli, "list", "--via", via }):finish(), program.path)
    local refused = t:spawn({ t.cli, "run", "--via", via, program.path, "caf\xe9" }):wait()
    check.contains(refused.stderr, "must be UTF-8")
    check.contains(t:spawn({ t.cli, "list", "--via", "false" }):wait().stderr, "false ended")
end)

test("the terminal attaches there, and Ctrl-C pauses without ending ssh", ONCE, function(t)
    local via = ssh(t)
    local program = t:launch("local count = 41 print('spinning') while count == 41 do end")
    local debugger = t:spawn({ t.cli, "attach", "--via", via, "--pid", tostring(program.pid) })
    debugger:write("continue\n").stdout:expect("spinning")
    uv.kill(-debugger.pid, "sigint")
    debugger.stdout:expect("Paused")
    check.contains(debugger:write("set count = 42\n"):finish(), "Detached")
    program:finish()

    local _, errors = t:spawn({ t.cli, "run", "--via", via, "absent.lua" }):finish(1)
    check.matches(errors, "^moonstep%-cli: cannot run %S*absent.lua")
end)

-- These commands stand where ssh would. Each is given the words `moonstep-cli adapter`.
local function via_script(t, body)
    return "sh " .. t:write("via.sh", body).path
end

test("Ctrl-C ends the terminal and a command that never answers", ONCE, function(t)
    local via = via_script(t, "echo $$ >pid; head -c 1 >/dev/null; kill -INT $PPID; exec sleep 600")
    local _, errors = t:spawn({ t.cli, "run", "--via", via, "main.lua" }):finish(1)
    check.contains(errors, "interrupted before the far side had answered")
    check.equal(uv.kill(tonumber(t:read("pid")), 0), nil)
end)

test("a far program's streams stay apart, and are not escaped in a pipe", ONCE, function(t)
    t:write("main.lua", 'io.write("out\\r\\n\\27[1m") io.stderr:write("wrong\\n")')
    local command = { t.cli, "run", "--via", via_script(t, 'exec "$CLI" adapter'), "main.lua" }
    local output, errors = t:spawn(command, { input = "c\n", env = { CLI = t.cli } }):finish()
    check.contains(output, "out\r\n\27[1m")
    check.lacks(output:match("out\r.*"), "wrong")
    check.contains(errors, "wrong\n")
end)

test("a connection that is cut is a failure", ONCE, function(t)
    t:write("main.lua", "local first = 1")
    local via = via_script(t, 'exec 3<&0; "$CLI" adapter <&3 & echo $! >pid; wait; true')
    local debugger = t:spawn({ t.cli, "run", "--via", via, "main.lua" }, { env = { CLI = t.cli } })
    debugger.stdout:expect("local first")
    uv.kill(tonumber(t:read("pid")), "sigkill")
    debugger:write("next\nnext\n"):finish(1)
end)
