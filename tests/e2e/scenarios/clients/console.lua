-- What an editor's console says of input, of output without the debugger, and of the end.

local uv = require("luv")
local harness = require("harness")
local adapter = require("harness.adapter")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function type_line(session, line)
    return session:request("evaluate", { expression = line, context = "repl" }).result
end

test("without the debugger, a prompt shows before it is answered", function(t)
    local session = adapter.start(t)
    session:request("initialize", { adapterID = "moonstep" })
    session:request("launch", adapter.configuration(t, [[
        io.write("name? ")
        io.write(io.read(), tostring(arg[-2]), tostring(debug.gethook()))
    ]], { noDebug = true }))
    check.equal(session:event("output").output, "name? ")
    type_line(session, "Ada")
    check.equal(adapter.finish(session), 0)
    check.equal(adapter.output(session), "name? Adanilnil")
end)

test("a line says that it became input, and one that starts with = is evaluated", function(t)
    local session = adapter.launch(t, [[
        total = 41
        print("ready")
        repeat local _ = os.clock() until total == 42
        io.write(io.read("*a"))
    ]]):start()
    session:event("output")
    check.contains(type_line(session, "total"), "Sent to the program's input")
    type_line(session, "==sign")
    check.equal(type_line(session, "=total"), "41")
    check.contains(type_line(session, "=absent"), "nil -- only globals are seen")
    type_line(session, "=total = 42")
    type_line(session, "^D")
    check.equal(adapter.finish(session), 0)
    check.equal(adapter.output(session), "ready\ntotal\n=sign\n")
end)

test("an exit code or a signal is told, and a clean or requested end is not", ONCE, function(t)
    local function told(source, finish)
        local session = adapter.launch(t, source):start()
        if finish then
            finish(session, session:event("process").systemProcessId)
        end
        session:event("terminated")
        return adapter.output(session, "important")
    end
    check.equal(told("os.exit(0)"), "")
    check.equal(told("os.exit(3)"), "The program exited with code 3.\n")
    check.contains(told("io.read()", function(_, pid)
        uv.kill(pid, "sigkill")
    end), "SIGKILL")
    check.equal(told("io.read()", function(session)
        session:request("terminate")
    end), "")
end)

test("losing an attached program is told, and its clean end is not", function(t)
    for _, is_killed in ipairs({ true, false }) do
        local program = t:launch("print('ready') io.stdout:flush() io.read()")
        local session = adapter.start(t):begin("attach", { port = program.port }):start()
        program.stdout:expect("ready")
        if is_killed then
            program:signal("sigkill")
        else
            program:close_input()
        end
        session:event("terminated")
        local told = adapter.output(session, "important")
        check.equal(told:find("connection to the program was lost") ~= nil, is_killed, told)
    end
end)
