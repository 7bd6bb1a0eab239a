local client = require("moonstep.client")
local harness = require("harness")
local test, check = harness.test, harness.check

local PROGRAM = [[
    local k, n = 1, 2
    function counter(step, ...)
        local sum = n + k * step
        local info, trace = debug.getinfo(1), debug.traceback("note"); n = sum -- @same
        return sum, info, trace -- @stop
    end
    task = coroutine.create(function(word) coroutine.yield() end)
    coroutine.resume(task, "waiting")
    print((counter(1, "extra")))
]]

test("getinfo and traceback give what the debug library gives", function(t)
    local session = t:debug(PROGRAM, "stop")
    local expected = session:fields(session:evaluate("info"))
    local info = session:getinfo(1)
    check.equal(info.func.address, expected.func.address)
    expected.currentline, expected.func, info.func = t:line("stop"), nil, nil
    if t.runtime.name == "luajit" then
        expected.nparams, expected.isvararg = nil, nil
    end
    check.equal(info, expected)
    check.equal(session:getinfo(2, "S").what, "main")
    check.equal(session:getinfo(100), nil)
    check.equal(session:getinfo("counter", "L").activelines[t:line("stop")], true)
    check.equal(session:getinfo("print", "SL").what, "C")
    check.raises("invalid option", session.getinfo, session, 1, ">")
    check.raises("expected a function, got number", session.getinfo, session, "sum")

    local trace = session:evaluate("trace"):gsub(":" .. t:line("same"), ":" .. t:line("stop"))
    check.equal(session:traceback("note"), trace)
    check.matches(session:traceback(), "^stack traceback:")
end)

test("locals and upvalues are read and set by index or name", function(t)
    local session, program = t:debug(PROGRAM, "stop")
    check.equal({ session:getlocal(1, 1) }, { "step", 1 })
    check.equal({ session:getlocal(session:frame(2), "n") }, { "n", 3 })
    check.equal({ session:getlocal(1, 100) }, {})
    check.equal(session:setlocal(1, 100, 0), nil)
    check.raises("level out of range", session.getlocal, session, 100, 1)
    if t.runtime.name ~= "lua5.1" then
        check.equal(select(2, session:getlocal(1, -1)), "extra")
    end
    local task = { coroutine = session:evaluate("task"), level = 1 }
    check.equal({ session:getlocal(task, 1) }, { "word", "waiting" })

    check.equal({ session:getupvalue(1, 1) }, { "n", 3 })
    check.equal(session:setupvalue(session:evaluate("counter"), "k", 50), "k")
    check.equal({ session:getupvalue("counter", 2) }, { "k", 50 })
    check.equal(session:setupvalue(1, 100, 0), nil)
    check.equal(session:setlocal(1, "sum", client.expression("k + step")), "sum")
    session:continue()
    check.equal(program:finish(), "51\n")
end)

test("values cross the wire without loss", function(t)
    local session = t:debug(PROGRAM, "stop")
    local values = { false, true, 0.1, -1 / 0, 5e-324, 1 << 53, "", "中", "\0\255", "a\0b" }
    if t.runtime.version >= "5.3" then
        table.move({ math.mininteger, math.maxinteger, 3.0 }, 1, 3, #values + 1, values)
    else
        check.raises("cannot hold", session.setlocal, session, 1, "sum", math.maxinteger)
    end
    for _, value in ipairs(values) do
        session:setlocal(1, "sum", value)
        local _, back = session:getlocal(1, "sum")
        check.equal({ back, math.type(back) }, { value, math.type(value) })
    end
    session:setlocal(1, "sum", session:evaluate("task"))
    check.equal(session:evaluate("sum == task"), true)
    session:setlocal(1, "sum", nil)
    check.equal(session:evaluate("sum == nil"), true)

    for cause, value in pairs({
        ["64-bit integer"] = { type = "integer", value = "99999999999999999999" },
        ["not a number"] = { type = "float", value = "1,5" },
        ["base64"] = { type = "string", base64 = "?" },
        ["needs a reference"] = { type = "table" },
        ["stale"] = { reference = 999999 },
        ["value"] = { type = "boolean" },
    }) do
        local arguments = { level = 1, name = "sum", value = value }
        check.raises(cause, session.request, session, "moonstep/setlocal", arguments)
    end
end)

test("the upvalues of a named function need no stop", function(t)
    local program = t:launch([[
        if jit then jit.off() end
        local running = true
        function is_running() return running end
        io.stderr:write("ready\n")
        while is_running() do os.time() end
        print("ended")
    ]])
    local session = program:attach():start()
    program.stderr:expect("ready")
    check.equal({ session:getupvalue("is_running", 1) }, { "running", true })
    check.raises("stopped", session.getinfo, session, 1)
    session:setupvalue("is_running", "running", false)
    check.equal(program:finish(), "ended\n")
end)

test("stripped code has no lines, and its upvalues have numbers", function(t)
    if t.runtime.version < "5.3" and t.runtime.name ~= "luajit" then
        t:skip("string.dump cannot strip")
    end
    local session = t:debug([[
        local up
        stripped = load(string.dump(function(...) return up end, true))
        print() -- @stop
    ]], "stop")
    check.equal(next(session:getinfo("stripped", "L").activelines or {}), nil)
    check.equal(session:variables(session:evaluate("stripped"))[1].name, "(upvalue 1)")
end)
