-- LuaJIT's breakpoints, which leave its compiler on. traps.lua has what holds for PUC Lua too.
local harness = require("harness")
local compiled = require("harness.compiled")
local uv = require("luv")
local check = harness.check

local function test(name, body)
    harness.test(name, { only = "luajit" }, function(t)
        if uv.os_uname().machine ~= "x86_64" then
            t:skip("traps are for x86-64")
        end
        body(t)
    end)
end

-- `is_compiled(f)` says whether a numeric loop of `f` has a trace.
local PRELUDE = [[
    io.stdout:setvbuf("line")
    local util = require("jit.util")
    local COMPILED_LOOP = util.funcbc(function() for _ = 1, 2 do end end, 5) % 256 + 2
    local function is_compiled(subject)
        for position = 1, util.funcinfo(subject).bytecodes - 1 do
            if util.funcbc(subject, position) % 256 == COMPILED_LOOP then return true end
        end
        return false
    end
]]
local function with_prelude(source)
    return PRELUDE .. source
end

local function values_at_stops(session, expression)
    local values = {}
    while session:continue():wait_or_end() do
        values[#values + 1] = session:evaluate(expression)
    end
    return values
end

local function starter(t)
    return function(environment)
        local program = t:launch({ source = "io.write(dofile('workload.lua'))", env = environment })
        return program:attach(), function()
            return function()
                local output, errors = program:finish()
                check.lacks(errors, "VM handler failed")
                return output
            end
        end
    end
end

for name, stride in pairs({ ["every line"] = 1, ["one line in seven"] = 7 }) do
    test(name .. " of real programs is hit as often as with hooks", function(t)
        compiled.compare_hits(t, stride, starter(t))
    end)
end

test("breakpoints do not change where a stack overflows, and fire or say why not", function(t)
    compiled.overflow_stack(t, starter(t))
end)

test("an overflow in compiled code keeps its message, and a later step and stop work", function(t)
    local source = [[
        local function descend(depth, last)
            if depth == last then
                return 0 -- @bottom
            end
            return 1 + descend(depth + 1, last)
        end
        for _ = 1, 2 do print(select(2, pcall(descend, 1, 0))) end
        descend(1, 1000)
        descend(1, 1000)
    ]]
    local plain = t:launch({ source = source, listen = false }):finish()
    check.matches(plain, "main.lua:%d+: stack overflow")
    local session, program = t:debug(source, "bottom")
    session:continue():stopped_at("bottom")
    check.equal(session:evaluate("depth"), 1000)
    check.equal(session:step_out().reason, "step")
    session:continue()
    check.equal(program:finish(), plain)
end)

test("each stack overflow in compiled code stops once, with a handler or without", function(t)
    compiled.stop_at_overflows(t, starter(t))
end)

test("an error that compiled code raises by itself stops once", function(t)
    local session, program = t:debug([[
        local decode, texts = require("string.buffer").decode, {}
        for index = 1, 500 do texts[index] = index < 500 and "\0" or "" end
        require("moonstep").breakpoint()
        print((pcall(function()
            for index = 1, 500 do decode(texts[index]) end
        end)))
    ]])
    session:request("setExceptionBreakpoints", { filters = { "all" } })
    check.contains(session:continue():wait().text, "unexpected end of buffer")
    check.equal({ session:frame().line, session:evaluate("#texts") }, { 5, 500 })
    session:continue()
    check.equal(program:finish(), "false\n")
end)

test("an error stops once although the compiler is recording its code", function(t)
    compiled.stop_in_recordings(t, starter(t))
end)

test("a loop that never leaves its trace can be paused, and goes on unharmed", function(t)
    compiled.pause_loops(t, starter(t))
end)

test("a new breakpoint fires in a loop that never leaves its trace", function(t)
    local program = t:launch({ wait = false, source = [[
        local ffi = require("ffi")
        ffi.cdef("long write(int, const char *, size_t);")
        for round = 1, math.huge do
            ffi.C.write(1, "ready\n", 6 * math.max(0, 1 - math.abs(round - 1e4))) -- @round
        end
    ]] })
    program.stdout:expect("ready\n")
    local session = program:attach():start()
    session:break_at("round")
    session:stopped_at("round", "breakpoint")
end)

test("the program can switch the compiler while its stack is deep", function(t)
    local session, program = t:debug([[
        local function runaway() return 1 + runaway() end
        local function hot()
            for index = 1, 1000 do
                if index == 900 then
                    hot = nil -- @cold
                end
            end
        end
        pcall(runaway) -- @start
        jit.on()
        hot()
        jit.off()
        for _ = 1, 3 do collectgarbage() end
        print((jit.status()))
    ]], "start")
    session:break_at("cold")
    session:continue():stopped_at("cold")
    session:continue()
    check.equal(program:finish(), "false\n")
end)

test("a loop with a breakpoint on a cold branch is compiled, and stops with its locals", function(t)
    local session, program = t:debug(with_prelude([[
        local function scaled(number)
            local half, label = number / 2, "n" .. number % 3
            if number % 5000 == 0 then
                number = 0 -- @cold
            end
            return number
        end
        local function hot()
            local total = 0
            for index = 1, 20000 do total = total + scaled(index) end
            return total
        end
        print(hot(), is_compiled(hot), (jit.status())) -- @start
    ]]), "start")
    session:set_breakpoints(program.path, {
        { line = t:line("cold"), logMessage = "{half} {label}" },
    })
    check.equal(session:continue():wait_or_end(), nil)
    check.contains(session:console(), "2500 n2\n5000 n1\n7500 n0\n10000 n2\n")
    check.equal(program:finish(), "199960000\ttrue\ttrue\n")
end)

test("compiled callers keep the locals that they no longer use", function(t)
    local session = t:debug([[
        local box = {}
        local function inner(number)
            if number == 5000 then
                number = 0 -- @cold
            end
            return number
        end
        local function reassigning(number, unused)
            local value = number + 1
            box.value = value
            value = inner(number)
            return value
        end
        local function passing(number, ...)
            local doubled = number * 2
            box.value = doubled
            return 0, reassigning(number, ...)
        end
        local function branching(number)
            local tripled = number * 3
            if number % 2 == 1 then return 0 end
            box.value = passing(number, -number)
        end
        for index = 1, 6000 do
            local halved = index / 2
            box.value = halved
            branching(index)
        end
    ]], "cold")
    check.like(session:shown("Locals", 2), { number = "5000", unused = "-5000", value = "5001" })
    check.like(session:shown("Locals", 3), { number = "5000", doubled = "10000" })
    check.like(session:shown("Locals", 4), { number = "5000", tripled = "15000" })
    check.like(session:shown("Locals", 5), { index = "5000", halved = "2500" })
end)

local DROPPING = [[
    local captured = 7
    local function check(id, number, kept)
        local double = id * 2
        if number == 3000 then
            STOP
        end
        return kept + captured -- @after
    end
    local function hot()
        local total = 0
        for index = 1, 3001 do total = total + check(index, index, -index) end
    end
    local function cold(unused) hot() end
    cold("true value")
]]
local DROPPED = "(optimized away)"

for name, stop in pairs({
    ["an error"] = "local _ = kept + nil",
    ["breakpoint()"] = "require('moonstep').breakpoint()",
}) do
    for _, traps in ipairs({ "on", "off" }) do
        test(("no dropped local has a value at %s, with traps %s"):format(name, traps), function(t)
            local session = t:launch({
                source = DROPPING:gsub("STOP", stop), env = { MOONSTEP_TRAPS = traps },
            }):attach()
            assert(session:wait_or_end())
            -- An evaluation flushes the traces, which must not make the values seem true.
            for _ = 1, 2 do
                check.like(session:shown("Locals", 1),
                    { id = DROPPED, number = DROPPED, double = DROPPED, kept = "-3000" })
                check.raises("'id' is optimized away", session.evaluate, session, "id")
                check.equal(session:evaluate("(function() return kept end)()"), -3000)
            end
            check.equal(session:locals(1), { kept = -3000 })
            check.raises("'id' is optimized away", session.getlocal, session, 1, "id")
            check.like(session:shown("Locals", 4), { captured = "7" })
            if traps == "on" then
                check.like(session:shown("Locals", 3), { unused = '"true value"' })
            end
        end)
    end
end

-- Each statement comes after the trace has run, and before the stop.
for name, statement in pairs({
    ["jit.flush"] = "jit.flush()",
    ["jit.off of a function"] = "jit.off(hot) jit.off(check) collectgarbage()",
    ["LuaJIT itself"] = "jit.opt.start('maxtrace=1') fill()",
}) do
    for _, traps in ipairs(name == "jit.flush" and { "on", "off" } or { "on" }) do
        test(("a flush by %s shows no stale local, with traps %s"):format(name, traps), function(t)
            local session = t:launch({ env = { MOONSTEP_TRAPS = traps }, source = ([[
                local function fill() for _ = 1, 99 do load("for _ = 1, 99 do end")() end end
                local hot
                local function check(id, number, kept)
                    if number == 3000 then
                        %s require("moonstep").breakpoint()
                    end
                    return kept
                end
                function hot()
                    for index = 1, 3000 do check(index, index, -index) end
                end
                hot()
                jit.off();
                (function(unused) require("moonstep").breakpoint() end)("true value")
            ]]):format(statement) }):attach()
            assert(session:wait_or_end())
            check.like(session:shown("Locals", 1), { id = DROPPED, kept = "-3000" })
            session:continue():wait()
            check.like(session:shown("Locals", 1), { unused = '"true value"' })
        end)
    end
end

test("a flush from before the debugger shows no stale local", function(t)
    local stop = "jit.flush() require('moonstep').listen({ wait = true })"
        .. " require('moonstep').breakpoint()"
    local program = t:launch({ source = DROPPING:gsub("STOP", stop), listen = false })
    program:await_port()
    local session = program:attach()
    assert(session:wait_or_end())
    check.like(session:shown("Locals", 1), { id = DROPPED, kept = "-3000" })
end)

for kind, options in pairs({
    condition = { condition = "id == 3001" }, ["log message"] = { logMessage = "id {id}" },
}) do
    test("a breakpoint's " .. kind .. " says that it cannot read a dropped local", function(t)
        local source = DROPPING:gsub("STOP", "require('moonstep').breakpoint()")
        local session = t:launch(source):attach()
        assert(session:wait_or_end())
        session:break_at("after", options)
        local last
        while session:continue():wait_or_end() do
            last = session:evaluate("kept")
        end
        local _, count = session:console():gsub("'id' is optimized away", "")
        check.equal(count, 1)
        check.equal(last == -3001 or session:console():find("id 3001\n") ~= nil, true)
    end)
end

test("an error's condition does not read a dropped local", function(t)
    local session = t:launch((DROPPING:gsub("STOP", "local _ = kept + nil"))):attach()
    session:request("setExceptionBreakpoints", {
        filters = {}, filterOptions = { { filterId = "uncaught", condition = "id == 3000" } },
    })
    session:wait_or_end()
    check.contains(session:console(), "'id' is optimized away")
end)

test("only a call from before the first breakpoint has dropped locals", function(t)
    local source = DROPPING:gsub("STOP", "require('moonstep').breakpoint()")
    local session = t:launch(source):attach()
    assert(session:wait_or_end())
    session:break_at("after")
    session:continue():stopped_at("after")
    check.like(session:shown("Locals", 1), { id = DROPPED, kept = "-3000" })
    session:continue():stopped_at("after")
    check.like(session:shown("Locals", 1), { id = "3001", double = "6002", kept = "-3001" })
end)

test("a recording can fail in a coroutine that has no Lua function left", function(t)
    local session, program = t:debug([[
        local function tail_call(number) return math.floor(number) end
        local function protected(number) return pcall(math.floor, number) end
        local total = 0 -- @start
        for index = 1, 3000 do
            total = total + coroutine.wrap(tail_call)(index)
            total = total + select(2, coroutine.wrap(protected)(1))
        end
        print(total)
    ]], "start")
    session:continue()
    check.equal(program:finish(), "4504500\n")
end)

test("breakpoints can change at any moment of a recording", function(t)
    local program = t:launch([[
        local function add(total, index)
            return total + index -- @add
        end
        repeat
            jit.flush()
            local total = 0
            for index = 1, 200 do total = add(total, index) end
            assert(total == 20100) -- @check
        until io.open("done")
    ]])
    local session = program:attach():start()
    for round = 1, 100 do
        local line = t:line(round % 2 == 0 and "add" or "check")
        session:set_breakpoints(program.path, { { line = line, condition = "total < 0" } })
    end
    t:write("done", "")
    program:finish()
end)

test("a hot breakpoint leaves no mark on the code once it is removed", function(t)
    local session, program = t:debug(with_prelude([[
        local items = { 1, 2, 3, name = 4 }
        local function hot()
            local total = 0
            for index = 1, 60000 do -- @header
                for _, item in pairs(items) do
                    total = total + item + index -- @hot
                end
            end
            return total
        end
        local function simple()
            for index = 1, 300000 do
                items[1] = index -- @simple
            end
        end
        local dump = string.dump(hot) -- @start
        hot() simple()
        print(is_compiled(simple), string.dump(hot) == dump) -- @removal
        hot() simple()
        print(is_compiled(simple), is_compiled(hot), string.dump(hot) == dump)
    ]]), "start")
    session:break_at("removal")
    for _, mark in ipairs({ "header", "hot", "simple" }) do
        session:break_at(mark, { condition = "index < 0" })
    end
    session:continue()
    session:stopped_at("removal")
    session:set_breakpoints(program.path, { t:line("start") })
    check.equal(session:continue():wait_or_end(), nil)
    check.matches(program:finish(), "^false\ttrue\ntrue\t%a+\ttrue\n$")
end)

test("a false condition drops no compiled code, and one that calls Lua can be stopped", function(t)
    local session, program = t:debug(with_prelude([[
        function count(limit) for _ = 1, limit do end end
        local function check_in(round)
            return round -- @checked
        end
        count(1000) -- @start
        for round = 1, 3 do check_in(round) end
        print(is_compiled(count)) -- @next
        check_in(4)
        print("after")
    ]]), "start")
    session:set_breakpoints(program.path, {
        { line = t:line("checked"), condition = "math.abs(round) == 4 and count(1/0)" },
    })
    session:continue()
    check.equal(program.stdout:line(), "true")
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), "ran too long")
    check.contains(program:finish(), "after\n")
end)

test("the program's handlers of jit.attach keep working, and take nothing away", function(t)
    local session, program = t:debug([[
        local attach, seen = jit.attach, {}
        local function early(action) seen["early " .. action] = true end
        local function late(action) seen["late " .. action] = true end
        local function loaded() seen.loaded = true end
        local function hot(stage)
            jit.flush()
            for index = 1, 1000 do
                if index % 500 == 0 then
                    seen.stage = stage -- @cold
                end
            end
        end
        attach(early, "trace")
        hot(0) seen = {} require("moonstep").breakpoint()
        hot(1)
        attach(late, "trace") attach(loaded, "bc")
        hot(2) loadstring("")
        attach(late)
        print(seen["early stop"], seen["late stop"], seen.loaded) seen = {}
        hot(3)
        print(seen["early stop"], seen["late stop"])
        attach(late, "trace") require("moonstep").stop()
        hot(4)
        print(seen["late stop"])
    ]])
    session:break_at("cold", { logMessage = "{stage}" })
    session:continue()
    check.equal(program:finish(), "true\ttrue\ttrue\nnil\tnil\ntrue\n")
    pcall(session.wait_or_end, session)
    check.contains(session:console(), "1\n1\n2\n2\n3\n3\n")
end)

test("a breakpoint on a loop's own line holds after jit.on", function(t)
    local session = t:debug([[
        local function hot()
            for _ = 1, 300 do -- @header
                rounds = rounds + 1
            end
        end
        rounds = 0 -- @start
        jit.on(hot)
        hot()
    ]], "start")
    session:break_at("header", { condition = "rounds % 100 == 0" })
    check.equal(values_at_stops(session, "rounds"), { 0, 100, 200, 300 })
end)

test("a breakpoint on a loop over pairs stops at each round, even of a waiting one", function(t)
    local session, program = t:debug([[
        rounds = 0
        local function walk()
            for _ in pairs({ a = 1, b = 2, c = 3 }) do -- @header
                rounds = rounds + 1
                coroutine.yield()
            end
        end
        local waiting = coroutine.wrap(walk)
        waiting()
        local started = true -- @start
        for _ = 1, 3 do waiting() end
        local halfway = true -- @halfway
        print((jit.status()))
        waiting = coroutine.wrap(walk)
        for _ = 1, 4 do waiting() end
        while not jit.status() do end
    ]], "start")
    session:break_at("header")
    session:break_at("halfway")
    for rounds = 1, 3 do
        session:continue():wait()
        check.equal(session:evaluate("rounds"), rounds)
    end
    session:continue()
    session:stopped_at("halfway")
    session:set_breakpoints(program.path, { t:line("header") })
    check.equal(values_at_stops(session, "rounds"), { 3, 4, 5, 6 })
    check.equal(program:finish(), "true\n")
end)

test("steps and traps take turns, and no line is hit twice or missed", function(t)
    local session, program = t:debug([[
        local function add(total, index)
            return total + index -- @add
        end
        local total = 0
        for index = 1, 3 do
            total = add(total, index) -- @call
            total = total + 0 -- @after
        end
        print(total, (jit.status()))
    ]], "call")
    session:break_at("add")
    session:break_at("after")
    for _ = 1, 3 do
        session:stopped_at("call")
        session:step_in()
        session:stopped_at("add")
        session:continue()
        session:stopped_at("after", "breakpoint")
        session:continue()
    end
    check.equal(program:finish(), "6\ttrue\n")
end)

test("with a large heap, breakpoints bind to the code that a reload has left", function(t)
    local module = t:write("module.lua", "return { get = function()\n    return 1\nend }\n")
    local session, program = t:debug([[
        local ballast = ("x"):rep(8e6)
        local module = require("module")
        collectgarbage("stop")
        require("moonstep").breakpoint()
        print(module.get(), #ballast)
    ]])
    session:reload(module.path, "return { get = function()\n\n    return 2\nend }\n")
    check.like(session:set_breakpoints(module.path, { 2 }), { { verified = true, line = 3 } })
    check.equal(session:continue():wait().line, 3)
    session:continue()
    check.equal(program:finish(), "2\t8000000\n")
end)
