-- The requests that every session uses.

local harness = require("harness")
local test, check = harness.test, harness.check

local SUMS = [[
local offset = 100
local function add(left, right)
    local sum = left + right -- @add
    return sum + offset -- @return
end
local first = add(1, 2) -- @first
local second = add(first, 3) -- @second
print(first, second) -- @print
]]

test("a program that waits runs nothing until it is configured", function(t)
    local program = t:launch("io.open('ran', 'w'):close()")
    local session = program:attach()
    check.equal(#session:threads(), 1)
    check.equal(io.open(t:path("ran")), nil)
    session:start()
    program:finish()
    check.equal(t:read("ran"), "")
end)

test("a breakpoint stops each time, until it is removed", function(t)
    local session, program = t:debug({ fixture = "counter.lua", input = "\n\n\n" }, "count")
    session:stopped_at("count", "breakpoint")
    session:continue():stopped_at("count", "breakpoint")
    check.equal(session:upvalues().n, 1)
    session:clear(program.path)
    check.equal(session:continue():wait_or_end(), nil)
    check.equal(program:finish(), "1\n2\n3\n")
end)

test("a breakpoint set while the program runs is hit", function(t)
    local program = t:launch({ fixture = "spinning_counter.lua", wait = false })
    program.stdout:expect("1\n2\n")
    local session = program:attach():start()
    session:break_at("spin")
    session:stopped_at("spin", "breakpoint")
end)

test("pause stops a running program, and continue lets it finish", function(t)
    local program = t:launch({ fixture = "spinning_counter.lua", wait = false })
    program.stdout:expect("1\n2\n")
    local session = program:attach()
    check.like(session:pause(), { reason = "pause", path = program.path })
    t:write("go", "")
    session:continue()
    check.equal(program:finish(), "1\n2\n3\n")
end)

test("steps go in, over and out", function(t)
    local session = t:debug(SUMS, "first")
    session:clear(t:mark("first").path)
    session:step_in()
    session:stopped_at("add", "step")
    session:next()
    session:stopped_at("return", "step")
    session:step_out()
    session:stopped_at("first", "step")
    session:next()
    session:stopped_at("second", "step")
    session:next()
    session:stopped_at("print", "step")
end)

test("a stop shows the stack, the scopes and their variables", function(t)
    local session, program = t:debug(SUMS, "return")
    check.like(session:stack(), {
        { name = "add", line = t:line("return"), source = { path = program.path } },
        { line = t:line("first") },
    })
    local scopes = { { name = "Locals" }, { name = "Upvalues" }, { name = "Globals" } }
    check.like(session:scopes(), scopes)
    check.equal(session:shown("Locals"), { left = "1", right = "2", sum = "3" })
    check.equal(session:shown("Upvalues"), { offset = "100" })
    check.equal(session:evaluate("sum * offset"), 300)
    check.equal(session:evaluate("type(add)", 2), "function")
end)

test("the program sees variables that were set", function(t)
    local session, program = t:debug(SUMS, "return")
    check.equal(session:set_variable(session:scope("Locals"), "sum", "2 * 5").value, "10")
    session:set_variable(session:scope("Upvalues"), "offset", "1000")
    session:detach()
    check.equal(program:finish(), "1010\t2013\n")
end)

test("the debug library's functions give what they give inside the program", function(t)
    local session, program = t:debug([[
        local hidden = "upvalue"
        local function probe(argument)
            local seen = hidden
            print(debug.getinfo(1, "S").linedefined, debug.getlocal(1, 1)) -- @probe
            print(debug.getupvalue(probe, 1))
        end
        probe(1.5)
    ]], "probe")
    local info = session:getinfo(1)
    check.like(info, { name = "probe", what = "Lua", currentline = t:line("probe") })
    check.equal(session:getinfo(100), nil)
    check.equal({ session:getlocal(1, 1) }, { "argument", 1.5 })
    check.equal({ session:getupvalue(info.func, 1) }, { "hidden", "upvalue" })
    check.equal(session:setlocal(1, 1, 2.5), "argument")
    check.equal(session:setupvalue(1, 1, "changed"), "hidden")
    check.matches(session:traceback("why"), "^why\nstack traceback:\n.-main.lua:%d+: in .- 'probe'")
    session:detach()
    check.equal(program:finish(), info.linedefined .. "\targument\t2.5\nhidden\tchanged\n")
end)

test("a client can disconnect and attach again", function(t)
    local program = t:launch({ fixture = "counter.lua" })
    for round = 1, 3 do
        local session = program:attach()
        session:break_at("count")
        session:start()
        program:write("\n")
        session:stopped_at("count")
        session:detach()
        check.equal(program.stdout:line(), tostring(round))
    end
    program:write("\n")
    check.equal(program:finish(), "1\n2\n3\n4\n")
end)
