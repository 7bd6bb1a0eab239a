local client = require("moonstep.client")
local harness = require("harness")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function example(t, name, ...)
    local script = t.root .. "/examples/scripts/" .. name
    return t:launch({ script = script, args = { ... }, listen = false })
end

test("values cross both ways without loss, from a client on this runtime", function(t)
    local program = t:launch("local slot, object = 0, { 10, x = true }\nprint(slot) -- @stop")
    local script = t:launch({
        name = "script.lua",
        listen = false,
        args = { program.port, t:line("stop") },
        source = [[
            local client = require("moonstep.client")
            local session = client.attach((...))
            session:breakpoint("main.lua", tonumber(arg[2]))
            session:wait()
            local kind = math.type or type
            for _, value in ipairs({
                false, 0, -7, 0.1, 3.0, 2 ^ 53, 1e308, 5e-324, -1 / 0, 1 / 0,
                math.mininteger or -2 ^ 63, "", "é\0\255\n",
            }) do
                session:setlocal(1, "slot", value)
                local _, back = session:getlocal(1, "slot")
                assert(back == value, tostring(value))
                assert(type(value) ~= "number" or kind(back) == kind(value), tostring(value))
            end
            session:setlocal(1, "slot", 0 / 0)
            assert(session:evaluate("slot ~= slot"))
            assert(select("#", session:evaluate("nil, nil")) == 2)
            local object = session:evaluate("object")
            session:setlocal(1, "slot", object)
            assert(session:locals().slot == object and session:fields(object)[1] == 10)
            session:setlocal(1, "slot", client.expression("#object + 1"))
            session:detach()
        ]],
    })
    script:finish()
    check.equal(program:finish(), "2\n")
end)

test("a large table is copied whole", ONCE, function(t)
    local session = t:debug([[
        local large = { [false] = "key" }
        for index = 1, 10001 do large[index] = index end
        print(#large) -- @full
    ]], "full")
    local copy = session:fields(session:evaluate("large"))
    check.equal({ #copy, copy[10001], copy[false] }, { 10001, 10001, "key" })
end)

test("a stopped program can be paused, and a breakpoint cleared where it has moved to", function(t)
    local program = t:launch([[
        for round = 1, 2 do
            -- @blank
            print(round) -- @print
        end
    ]])
    local session = program:attach()
    session:breakpoint(program.path, t:line("blank"))
    local stop = session:stopped_at("print")
    check.equal(session:pause(), stop)
    session:clear(program.path, stop.line)
    check.equal(session:continue():wait_or_end(), nil)
    check.equal(program:finish(), "1\n2\n")
end)

test("errors name their cause", ONCE, function(t)
    local program = t:launch({ fixture = "counter.lua" })
    local session = program:attach()
    local cycle = {}
    cycle.next = cycle
    check.raises("timed out after 0.01 s, while waiting for the program to stop", function()
        session:wait(0.01)
    end)
    check.raises("is not stopped", session.stack, session)
    check.raises("expected a path", session.breakpoint, session, nil, 1)
    check.raises("the number of a line", session.breakpoint, session, program.path)
    check.raises("expected a list, not all", session.break_on_errors, session, "all")
    check.raises("expected a list, not main", session.break_on_functions, session, "main")
    check.raises("a table of the program, not 5", session.fields, session, 5)
    check.like(session:break_on_errors({ "uncaught", "typo" }), {
        { verified = true },
        { verified = false },
    })
    check.raises("nonsense: ", session.request, session, "nonsense")
    check.raises("holds itself", session.request, session, "threads", cycle)
    check.raises("zero byte", session.request, session, "evaluate", { expression = "\0" })
    check.raises("no form in JSON", session.request, session, "threads", { f = print })
    check.raises("use client.expression", session.setupvalue, session, "counter", 1, {})
    check.raises("attached", program.attach, program)
    program:finish()
    check.raises("the program ended", session.wait, session)
    check.raises("closed", session.event, session, "stopped")
    session:close()
    check.raises("the session has been closed", session.threads, session)

    check.raises("refused", client.attach, program.port)
    check.raises("give an address, a port or a pid", client.attach, {})
    check.raises("'port' must be a positive integer", client.attach, { port = 1.5 })
    check.raises("cannot reach process", client.attach, { pid = program.pid })
end)

test("a server that never answers is given up on", ONCE, function(t)
    local silent = require("luv").new_tcp()
    t:defer(function()
        silent:close()
    end)
    silent:bind("127.0.0.1", 0)
    silent:listen(1, function() end)
    local target = { port = silent:getsockname().port }
    local session = client.connect(target)
    session.timeout = 0.05
    check.raises("waiting for the response to 'initialize'", session.begin, session, "attach", {})
    session:close()
    target.token, target.timeout = ("0123456789abcdef"):rep(2), 0.05
    check.raises("timed out connecting", client.attach, target)
end)

test("a listener takes the events of its name", ONCE, function(t)
    local session = t:launch("print('one') print('two')"):attach()
    local seen = {}
    session:on("output", function(body)
        seen[#seen + 1] = body.output
    end)
    check.equal(session:wait_or_end(), nil)
    check.equal(table.concat(seen), "one\ntwo\n")
    check.equal(session:events("output"), {})
end)

test("the example that inspects a line", function(t)
    local program = t:launch({ fixture = "counter.lua", input = "\n" })
    local output = example(t, "inspect.lua", program.port, program.path, t:line("count")):finish()
    check.matches(output, "^stopped in .*counter.lua\nstack traceback:")
    check.contains(output, "local\tstep\t1\n")
    check.contains(output, "upvalue\tk\t1\nupvalue\tn\t0\n")
    check.equal(program:finish(), "1\n")
end)

test("the example that tunes a running program", function(t)
    local program = t:launch({ fixture = "spinning_counter.lua", wait = false })
    program.stdout:expect("1\n2\n")
    check.equal(example(t, "tune.lua", program.pid, "counter", "k", "2 * 4"):finish(), "k was 1\n")
    t:write("go", "")
    check.equal(program:finish(), "1\n2\n10\n")
end)

test("the example that reports an uncaught error", function(t)
    local program = t:launch({
        source = "local function divide(by)\nerror('by ' .. by)\nend\ndivide(0)",
    })
    local output = example(t, "post_mortem.lua", program.port):finish()
    check.matches(output, "by 0\n.*divide, line 2\n    by = 0\n")
    program:finish(1)
end)
