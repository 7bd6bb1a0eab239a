-- Observers: clients that may connect while another is debugging, and can change nothing.

local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function observe(program, options)
    local observer = program:connect(options)
    observer:request("moonstep/observe")
    return observer
end

test("an observer comes and goes, and a stop stays as it is", ONCE, function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    local frame = session:frame()
    local observer = observe(program)
    check.equal(#observer:threads(), 1)
    for _, command in ipairs({
        "initialize", "attach", "configurationDone", "continue", "pause", "evaluate",
        "setBreakpoints", "stackTrace", "moonstep/reload",
    }) do
        check.raises("an observer cannot send", observer.request, observer, command)
    end
    check.raises("another client is attached", program.attach, program)
    check.raises("first request", session.request, session, "moonstep/observe")
    observer:detach()
    observe(program):close()
    assert(#session:request("scopes", { frameId = frame.id }).scopes > 0)
    session:continue()
    session:stopped_at("lap", "breakpoint")
    session:detach()
    security.finish_busy(program)
end)

test("an observer neither releases a waiting program nor keeps its client out", ONCE, function(t)
    local program = t:launch("print('ran') -- @first\n")
    observe(program):detach()
    local observer = observe(program)
    local session = program:attach()
    session:break_at("first")
    session:stopped_at("first")
    session:continue()
    observer:event("terminated")
    check.equal(program:finish(), "ran\n")
    check.equal(#observer.messages, 2)
end)

test("an observer's cancel and departure leave another's request running", ONCE, function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    local sequence = session:send("evaluate", {
        expression = "io.stdout:write('reading\\n'):flush() return io.read()",
        context = "repl",
    })
    program.stdout:expect("reading")
    local observer = observe(program)
    observer:request("cancel", { requestId = sequence })
    observer:detach()
    program:write("an answer\n")
    check.contains(session:result(sequence).result, "an answer")
end)

test("observers need the token, and are limited in number", ONCE, function(t)
    local program = t:launch({ fixture = security.ECHO, env = { MOONSTEP_TOKEN = security.TOKEN } })
    local with_token = { token = security.TOKEN }
    check.raises("the server needs its token", observe, program)
    local observers = {}
    for index = 1, 4 do
        observers[index] = observe(program, with_token)
    end
    check.raises("too many clients are observing", observe, program, with_token)
    observers[2]:detach()
    observe(program, with_token)
    check.equal(#program:attach(with_token):threads(), 1)
end)
