-- Breakpoints and steps go by statements, however many lines those span.

local harness = require("harness")
local test, check = harness.test, harness.check

local NATIVE = { only = "moonstep" }
local WITH_GOTO = { skip = { ["lua5.1"] = "it has no goto" } }

local HELPERS = [[
    local function id(...) return ... end
    local function fail_on(bad, i) if i == bad then error("expected") end return i end
    local chain = {}
    function chain:add() return self end
    local x
]]

-- Each is run for i = 1, 2 and 3, and has a breakpoint on its first line.
local STATEMENTS = {
    call = "id(\n i,\n i + 1\n)",
    nested_calls = "id(id(\n i\n), id(\n i\n))",
    assigned_call = "x = id(\n i,\n i + 1\n)",
    declaration = "local y = id(\n i\n)",
    constructor = "x = {\n a = id(i),\n b = { i,\n i },\n}",
    constructor_argument = "id({\n i,\n id(i),\n})",
    method_chain = "chain:add(i)\n :add(\n i)\n :add(i)",
    operators = "x = id(i) +\n id(i) *\n id(i)",
    concatenation = "x = id(i) ..\n id(i) ..\n id(i)",
    short_circuit = "x = i ~= 2 and id(\n i + 1\n)",
    skipped_call = "x = i > 5 and id(\n i + 1\n)",
    condition = "if id(\n i + 1\n) == 3 or\n id(i) == 1 then\n x = i\n end",
    short_condition = "if i == 2 and id(\n i + 1\n) then\n x = i\n end",
    closure = "id(function()\n return i\n end)",
    called_closure = "pcall(function()\n x = i\n end, id(\n i))",
    long_string = "id([[\n]],\n i + 1)",
}

local LOOPS = {
    ["for"] = "for i = 1, 3 do\n%s\nend",
    ["while"] = "local i = 0\nwhile i < 3 do\ni = i + 1\n%s\nend",
    ["repeat"] = "local i = 0\nrepeat\ni = i + 1\n%s\nuntil i == 3",
    calls = "local function run(i)\n%s\nend\nrun(1) run(2) run(3)",
}

local function marked(statement, name)
    return (statement:gsub("\n", " -- @" .. name .. "\n", 1))
end

-- Gives what a logpoint on each of the lines has written, by the end of the program.
local function log_lines(t, options, lines, message)
    local program = t:launch(options)
    local session = program:attach()
    local logged, breakpoints = {}, {}
    for name, line in pairs(lines) do
        logged[name] = ""
        local number = type(line) == "string" and t:line(line) or line
        table.insert(breakpoints, { line = number, logMessage = name .. "=" .. (message or "{i}") })
    end
    session:set_breakpoints(options.path or program.path, breakpoints)
    session:start()
    check.equal(session:wait_or_end(), nil)
    program:finish()
    for name, value in session:console():gmatch("([%w_]+)=(%S+)\n") do
        logged[name] = logged[name] .. value
    end
    return logged
end

local function every_statement(loop)
    local source, lines, expected = HELPERS, {}, {}
    for name, statement in pairs(STATEMENTS) do
        local before = source .. "do\n" .. loop:match("^(.*)%%s")
        lines[name], expected[name] = select(2, before:gsub("\n", "")) + 1, "123"
        source = source .. "do\n" .. loop:format(statement) .. "\nend\n"
    end
    return source, lines, expected
end

for name, loop in pairs(LOOPS) do
    test("a logpoint fires once for each execution, under " .. name, function(t)
        local source, lines, expected = every_statement(loop)
        check.equal(log_lines(t, { source = source }, lines), expected)
    end)
end

test("a file with a byte order mark and CRLF has the same statements", function(t)
    local source, lines, expected = every_statement(LOOPS["for"])
    source = (t.runtime.name == "lua5.1" and "" or "\u{FEFF}") .. source:gsub("\n", "\r\n")
    check.equal(log_lines(t, { source = source }, lines), expected)
end)

test("errors, recursion, coroutines and bare loops do not confuse executions", function(t)
    local source = HELPERS .. [[
        local function raise(i)
            id( -- @raise
                fail_on(2, i)
            )
        end
        for i = 1, 3 do pcall(raise, i) end
        local function recurse(i)
            return id( -- @recurse
                i < 3 and recurse(i + 1)
            )
        end
        recurse(1)
        local function suspend(i)
            id( -- @suspend
                coroutine.yield()
            )
        end
        local workers = {}
        for i = 1, 3 do workers[i] = coroutine.wrap(suspend) workers[i](i) end
        for i = 1, 3 do workers[i]() end
        local i = 1
        local function advance() i = i + 1 return fail_on(4, i) end
        pcall(function()
            while true do
                id( -- @bare
                    advance()
                )
            end
        end)
    ]]
    local lines = { raise = "raise", recurse = "recurse", suspend = "suspend", bare = "bare" }
    check.equal(log_lines(t, { source = source }, lines),
        { raise = "123", recurse = "123", suspend = "123", bare = "123" })
end)

test("a statement that goto repeats fires each time", WITH_GOTO, function(t)
    local source = HELPERS .. [[
        local i = 1
        ::again::
        x = i == 2 and id( -- @again
            i + 1
        )
        i = i + 1
        if i <= 3 then goto again end
    ]]
    check.equal(log_lines(t, { source = source }, { again = "again" }), { again = "123" })
end)

test("a loop's header fires for each iteration, and for the test that ends it", function(t)
    local source = HELPERS .. [[
        local i = 0
        for _ = 1, id( -- @numeric
            1 + i + 1
        ) do
            i = i + 1
        end
        i = 0
        for _ in ipairs({ -- @generic
            "a", "b",
        }) do
            i = i + 1
        end
        i = 0
        while id( -- @condition
            i + 0
        ) < 2 do
            i = i + 1
        end
        i = 0
        repeat
            i = i + 1
        until id( -- @last
            i + 0
        ) == 2
    ]]
    local lines = {
        numeric = "numeric", generic = "generic", condition = "condition", last = "last",
    }
    check.equal(log_lines(t, { source = source }, lines),
        { numeric = "012", generic = "012", condition = "012", last = "12" })
end)

test("a hit count counts executions", function(t)
    local program = t:launch(HELPERS .. LOOPS["for"]:format(marked(STATEMENTS.call, "call")))
    local session = program:attach()
    session:break_at("call", { hitCondition = "3" })
    session:start():stopped_at("call")
    check.equal(session:evaluate("i"), 3)
    check.equal(session:continue():wait_or_end(), nil)
end)

test("a step over passes each kind of statement whole", function(t)
    local source, order = HELPERS .. "local i = 3 -- @start\n", {}
    for name, statement in pairs(STATEMENTS) do
        if not name:find("condition") and name ~= "long_string" then
            table.insert(order, name)
            source = source .. marked(statement, name) .. "\n"
        end
    end
    local session = t:debug(source .. "print(i) -- @last\n", "start")
    table.insert(order, "last")
    for _, name in ipairs(order) do
        check.equal(session:next().line, t:line(name), name)
    end
end)

local STEPS = [[
local function id(...)
    return ... -- @callee
end
local sum = 0
for i = 1, 1000 do sum = sum + i end -- @loop
for i = 1, 2 do -- @header
    sum = id( -- @call
        sum + i -- @argument
    )
end
print(sum) -- @print
]]

local function step_through(t, session)
    check.equal(session:next().line, t:line("header"))
    check.equal(session:evaluate("sum"), 500500)
    for _, mark in ipairs({ "call", "header", "call", "header", "print" }) do
        check.equal(session:next().line, t:line(mark), mark)
    end
end

test("a step over passes a one-line loop and its breakpoint, but not a longer loop", function(t)
    step_through(t, (t:debug(STEPS, "loop")))
end)

test("a step in still reaches inside", function(t)
    local session = t:debug(STEPS, "loop")
    session:clear(t:mark("loop").path)
    check.equal(session:step_in().line, t:line("loop"))
    session:break_at("call")
    session:continue():stopped_at("call")
    check.equal(session:step_in().line, t:line("argument"))
    check.equal(session:step_in().line, t:line("call"))
    check.equal(session:step_in().line, t:line("callee"))
end)

test("a breakpoint on a later line of the statement ends a step over", function(t)
    local session = t:debug(STEPS, "call", "argument")
    session:next()
    session:stopped_at("argument", "breakpoint")
    check.equal(session:next().line, t:line("header"))
end)

test("an inline breakpoint ends a step over a one-line loop", NATIVE, function(t)
    local session, program = t:debug(STEPS, "loop")
    session:set_breakpoints(program.path, { { line = t:line("loop"), column = 20 } })
    check.like(session:next(), { line = t:line("loop"), reason = "breakpoint" })
end)

-- Options that run the text as bytecode, under the name of a file that does not exist.
local function without_text(t, source)
    local hidden = t:write("store/hidden.bin", source)
    t:write("host.lua", [[
        local text = io.open(arg[1]):read("*a")
        local compile = loadstring or load
        assert(compile(string.dump(assert(compile(text, "@" .. arg[2])))))()
    ]])
    local path = t:path("editor/steps.lua")
    return { script = "host.lua", args = { hidden.path, path }, path = path }
end

test("code without text has statements too", function(t)
    local options = without_text(t, (STEPS:gsub("(%-%- @argument\n)    %)", ") %1")))
    local lines = { call = t:line("call"), header = t:line("header") }
    check.equal(log_lines(t, options, lines, "x"), { call = "xx", header = "xxx" })
    local session = t:launch(options):attach()
    session:breakpoint(options.path, t:line("loop"))
    session:start():wait()
    step_through(t, session)
end)

test("without text, a logpoint on any line fires as it does with text", function(t)
    local source, lines = HELPERS, {}
    for _, name in ipairs({ "for", "calls" }) do
        source = source .. every_statement(LOOPS[name])
    end
    -- A line without code moves down, so only the lines that have some are compared.
    local program = t:launch({ source = source .. "return -- @last", name = "known.lua" })
    local session = program:attach()
    session:break_at("last")
    session:start():wait()
    local range = { source = { path = program.path }, line = 6, endLine = t:line("last") - 1 }
    for _, place in ipairs(session:request("breakpointLocations", range).breakpoints) do
        lines["line" .. place.line] = place.line
    end
    local expected = log_lines(t, { source = source }, lines, "x")
    check.equal(log_lines(t, without_text(t, source), lines, "x"), expected)
end)

test("without text, a step over passes each kind of statement whole", function(t)
    local statements = {
        "local t = {\n id(i),\n { a = i },\n}", "chain.a, chain.b = id(i),\n id(i)",
        "local v = id(nil) or\n id(i)", "v = id(nil) or\n id(i)", "x = id(i) <\n id(i)",
        "x = i > 2 and\n id(i) or\n id(i)", "chain.f = id(i, function()\n return i, v\n end)",
        "if id(nil) or\n id(nil) then\n x = 1 end", "while i < 9 do i = i + 1 end",
        "for _ in ipairs(t) do x = 1 end", "repeat i = i - 1 until i == 3", "t.a = i", "t.b = i",
        "x = v", "id(i)", "local u = v + i",
    }
    for name, statement in pairs(STATEMENTS) do
        if not name:find("condition") and name ~= "long_string" then
            table.insert(statements, statement)
        end
    end
    local source, lines = HELPERS .. "local i = 3\n", {}
    for index, statement in ipairs(statements) do
        lines[index] = select(2, source:gsub("\n", "")) + 1
        source = source .. statement .. "\n"
    end
    local options = without_text(t, source .. "return")
    local session = t:launch(options):attach()
    session:breakpoint(options.path, lines[1] - 1)
    session:start():wait()
    for index, line in ipairs(lines) do
        check.equal(session:next().line, line, statements[index])
    end
end)

test("without text, a breakpoint on an `end` that is never reached stops at a `return`", function(t)
    local source = HELPERS .. [[
        local function returning(i)
            for _ in pairs(chain) do x = i end
            if i == 1 then
                return id(
                    i
                )
            else
                return function() return i end
            end
        end -- @returning
        local function short(i)
            return i
        end -- @short
        local function falling(i)
            if i == 1 then return end
            for _ in pairs(chain) do x = i end
        end -- @falling
        for i = 1, 2 do returning(i) short(i) falling(i) end
    ]]
    local lines = { returning = "returning", short = "short", falling = "falling" }
    check.equal(log_lines(t, without_text(t, source), lines),
        { returning = "12", short = "12", falling = "2" })
end)

local LINE_LOOPS = [[
    local function f() end
    local function run(n)
        local list = { 1, 2, 3 }
        for i = n + 1, 3 do list[i] = nil end
        for i = 1, n do f(i) end -- @numeric
        for i in ipairs(list) do f(i) end -- @generic
        for i in pairs(list) do f(i) end -- @table
        for _ = 1, 2 do for i in ipairs(list) do f(i) end end -- @nested
        for i = 1, n do f(i) end for i = 1, n do f(i) end -- @pair
        local i = 1
        repeat i = i + 1 until i > n -- @until
        i = 1
        while i <= n do i = i + 1 end -- @while
    end
    run(3) run(0) run(1)
]]

local function line_loops(names, value)
    local result = {}
    for name in names:gmatch("%a+") do
        result[name] = value or name
    end
    return result
end

test("a one-line loop fires for each iteration, and once if it has none", function(t)
    local names = "numeric generic table until while"
    local expected = line_loops(names, "33301")
    expected.nested = "3333330011"
    check.equal(log_lines(t, { source = LINE_LOOPS }, line_loops(names .. " nested"), "{n}"),
        expected)
    names = "numeric generic table until"
    check.equal(log_lines(t, without_text(t, LINE_LOOPS), line_loops(names), "{n}"),
        line_loops(names, "33301"))
end)

test("what names the variable of a one-line loop sees each of its values", function(t)
    local machine = require("luv").os_uname().machine
    if t.runtime.stock and (machine ~= "x86_64" or require("harness.foreign").is_windows) then
        t:skip("the first iteration needs traps, which are for x86-64 Linux")
    end
    local names = "numeric generic table"
    local expected = line_loops(names, "1231")
    expected.nested, expected["until"], expected["while"] = "12312311", "12311", "12311"
    check.equal(log_lines(t, { source = LINE_LOOPS }, line_loops(names .. " nested until while")),
        expected)
    check.equal(log_lines(t, without_text(t, LINE_LOOPS), line_loops(names)),
        line_loops(names, "1231"))
    check.equal(log_lines(t, { source = LINE_LOOPS }, { pair = "pair" }, "{n}").pair, "333333011")
end)

test("without traps, a loop's variable is never taken for another, and a miss is told", function(t)
    local program = t:launch({ env = { MOONSTEP_TRAPS = "off" }, source = [[
        local i, sum = 2, 0
        for _ = 1, 2 do
            for i = 1, 3 do sum = sum + i end -- @loop
        end
    ]] })
    local session = program:attach()
    session:break_at("loop", { condition = "i == 2" })
    session:start()
    check.equal(session:values_at_stops("sum"), { 1, 7 })
    local is_missed = t.runtime.stock and (t.runtime.version >= "5.4" or t.runtime.name == "luajit")
    check.equal(select(2, session:console():gsub("misses the first iteration", "")),
        is_missed and 1 or 0)
end)

test("a body that starts on the last line of a header adds no hit, on any Lua", function(t)
    local source = HELPERS .. [[
        for _ = 1, 2 do
            for i = 1, -- @first
                3 do id(i) end -- @numeric
            for i = 1,
                0 do id(i) end -- @empty
            for i in ipairs({ 1,
                2, 3 }) do id(i) end -- @generic
            for i = 1,
                3 do id(i) -- @longer
                id(i)
            end
            for i = 1, 3 do id(i) -- @header
                id(i)
            end
        end
    ]]
    local expected = { first = 1, numeric = 3, empty = 1, generic = 3, longer = 3, header = 3 }
    local lines = {}
    for name, count in pairs(expected) do
        lines[name], expected[name] = name, ("x"):rep(2 * count)
    end
    check.equal(log_lines(t, { source = source }, lines, "x"), expected)
    check.equal(log_lines(t, { source = source }, { generic = "generic" }).generic, "123123")
end)

-- A loop of two iterations, the hits on each line that has its own, and the lines of a step over.
local HEADERS = {
    { "for i = 1,\n2 do\nx = i\nend", { 3, 1, 2 }, "13131" },
    { "for i = 1, 2\ndo x = i end", { 1, 2 }, "1" },
    { "for i = 1,\n2 do x = i\nx = i end", { 3, 2, 2 }, "13131" },
    { "for\ni = 1, 2 do\nx = i\nend", { 1, 1, 2 }, "23131" },
    { "for _, i in ipairs(\nlist\n) do\nx = i\nend", { 3, 1, 1, 2 }, "14141" },
    { "for _, i in ipairs(\nlist) do x = i end", { 1, 2 }, "1" },
    { "for i in pairs(list)\ndo x = i end", { 1, 2 }, "1" },
    { "for i in pairs(list) do\nx = i end", { 3, 2 }, "12121" },
    { "for i in pairs(list) do x = i\nx = i end", { 2, 2 }, "12121" },
}

test("a `for` fires and steps alike on every Lua, however its lines are broken", function(t)
    local source, lines, expected, path = "local x, list = 0, { 1, 2 }\n", {}, {}, {}
    for index, header in ipairs(HEADERS) do
        local before = select(2, source:gsub("\n", ""))
        for line, count in pairs(header[2]) do
            local name = ("loop%d_%d"):format(index, line)
            lines[name], expected[name] = before + line, ("x"):rep(count)
        end
        for line in header[3]:gmatch(".") do
            path[#path + 1] = before + tonumber(line)
        end
        source = source .. header[1] .. "\nx = 0\n"
        path[#path + 1] = select(2, source:gsub("\n", ""))
    end
    check.equal(log_lines(t, { source = source }, lines, "x"), expected)
    local program = t:launch(source)
    local session = program:attach()
    session:breakpoint(program.path, 1)
    session:start():wait()
    local stepped = {}
    for index = 1, #path do
        stepped[index] = session:next().line
    end
    check.equal(stepped, path)
end)

test("a hit count on a one-line loop counts iterations", function(t)
    local program = t:launch(LINE_LOOPS)
    local session = program:attach()
    local marks = { "numeric", "generic", "while" }
    for _, mark in ipairs(marks) do
        session:break_at(mark, { hitCondition = "2" })
    end
    session:start()
    for _, mark in ipairs(marks) do
        session:stopped_at(mark)
        check.equal(session:evaluate("i"), 2, mark)
        session:continue()
    end
    check.equal(session:wait_or_end(), nil)
end)

test("a `while` whose test has effects runs that only once, and fires for each", function(t)
    local source = [[
        local i = 0
        local function advance() i = i + 1 return i < 3 end
        while advance() do io.write("") end -- @loop
        assert(i == 3)
    ]]
    check.equal(log_lines(t, { source = source }, { loop = "loop" }), { loop = "012" })
end)

test("steps and breakpoints in the history go by statements", NATIVE, function(t)
    local session, program = t:debug({ source = STEPS, options = { "--record" } }, "print")
    session:clear(program.path)
    for _, mark in ipairs({ "header", "call", "header", "call", "header", "loop" }) do
        check.equal(session:step_back().line, t:line(mark), mark)
    end
    check.equal(session:evaluate("sum"), 0)
    step_through(t, session)
    session:break_at("call")
    for i = 2, 1, -1 do
        check.equal(session:reverse_continue().line, t:line("call"))
        check.equal(session:evaluate("i"), i)
    end
end)

test("a step back leaves a one-line `while` loop", NATIVE, function(t)
    local source = "local n = 0 -- @before\nwhile n < 9 do n = n + 1 end -- @loop\nn = 0 -- @after"
    local session = t:debug({ source = source, options = { "--record" } }, "after")
    check.equal(session:step_back().line, t:line("loop"))
    check.equal(session:step_back().line, t:line("before"))
end)

test("a breakpoint on `end` stops in that function, with its locals", function(t)
    local source = [[
        local function plain(first, ...)
            local second = first + 1
            if first > 5 then local hidden = first * 2 end
        end -- @plain
        local function returning(first)
            local second = first + 1
            if first == 3 then
                return second -- @one
            else
                return first -- @other
            end
        end -- @returning
        plain(1)
        pcall(function(first)
            local second = first + 1
            for _ = 1, 2 do first = first + 0 end
        end, 2) -- @argument
        returning(3)
        returning(4)
        plain(5)
    ]]
    local session = t:debug(source, "plain", "returning", "argument")
    for first, mark in ipairs({ "plain", "argument", "one", "other" }) do
        session:stopped_at(mark, "breakpoint")
        local locals = session:shown("Locals")
        check.equal({ locals.first, locals.second, locals.hidden },
            { tostring(first), tostring(first + 1) }, mark)
        if mark == "other" then
            session:clear(t:mark("plain").path)
            session:break_at("plain", { condition = "second == 6" })
        end
        session:continue()
    end
    session:stopped_at("plain", "breakpoint")
end)

test("a `return` that shares the line of `end` stops only for itself", function(t)
    local source = [[
        local function choose(i)
            if i == 1 then return "one"
            else return "other" end end -- @other
        for i = 1, 3 do choose(i) end
    ]]
    check.equal(log_lines(t, { source = source }, { other = "other" }), { other = "23" })
end)

test("an inline breakpoint is set far into a minified line", NATIVE, function(t)
    local statement = "n = n + 1 "
    local program = t:launch("n = 0\n" .. statement:rep(8000))
    local session = program:attach()
    local column = #statement * 7000 + 1
    session:set_breakpoints(program.path, { { line = 2, column = column } })
    session:start():wait()
    check.equal(session:evaluate("n"), 7000)
    check.equal(session:frame(1).column, column)
end)

test("a breakpoint on a statement without code stays in its block", function(t)
    local statements = { "break", "x = x" }
    if t.runtime.name ~= "lua5.1" then
        table.insert(statements, "goto done")
    end
    if t.runtime.version >= "5.4" then
        table.insert(statements, "local unused <const> = 1")
    end
    local source, lines = "local x\n", {}
    for index, statement in ipairs(statements) do
        source = source .. ("for i = 1, 3 do\nif i == 9 then\n%s\nend\nx = i\n%s end\n")
            :format(statement, statement:find("goto") and "::done::" or "")
        lines[index] = 6 * index - 2
    end
    local program = t:launch(source .. "require('moonstep').breakpoint()\nprint(x)")
    local session = program:attach()
    session:set_breakpoints(program.path, lines)
    check.equal(session:start():wait().line > 6 * #lines + 1, true)
    for index, status in ipairs(session:set_breakpoints(program.path, lines)) do
        check.equal(status.line, lines[index])
        if not status.verified then
            check.contains(status.message, "no code of its own")
        end
    end
end)

test("a body that starts on the line of its `for` and goes on fires once an iteration", function(t)
    local logged = log_lines(t, { source = HELPERS .. [[
        for i = 1, 3 do id( -- @numeric
            i) end
        for i in ipairs({ 1, 2, 3 }) do id( -- @generic
            i) end
        for i = 1, 3 do x = i == 2 and id( -- @short
            i) end
    ]] }, { numeric = "numeric", generic = "generic", short = "short" }, "x")
    check.equal(logged, { numeric = "xxx", generic = "xxx", short = "xxx" })
end)

test("a breakpoint on a `break` that runs either fires or says why not", function(t)
    local source, lines = "local x\n", {}
    for index, body in ipairs({
        "if i == 1 then\nbreak\nend",
        "if i == 1 or i == 9 then\nbreak\nend",
        "if not (i == 9 and x) then\nbreak\nend",
        "if i == 9 then\nx = i\nelse\nbreak\nend",
        "if i == 9 then x = i end\nbreak",
        "while i == 9 do x = i end\nbreak",
        "if i == 1 or i == 9 then\nx = i\nbreak\nend",
    }) do
        source = source .. "for i = 1, 3 do\n" .. body .. "\nend\n"
        lines[index] = select(2, source:match("^.*break"):gsub("\n", "")) + 1
    end
    local program = t:launch(source .. "require('moonstep').breakpoint()\nprint(x)")
    local session = program:attach()
    session:set_breakpoints(program.path, lines)
    local has_stopped = {}
    local stop = session:start():wait()
    while stop.line <= lines[#lines] do
        has_stopped[stop.line] = true
        stop = session:continue():wait()
    end
    for index, status in ipairs(session:set_breakpoints(program.path, lines)) do
        check.equal(status.verified, has_stopped[lines[index]] or false, "line " .. lines[index])
    end
    -- Lua 5.2 and 5.3 give a `break` the line of the statement before it.
    check.equal(has_stopped[lines[#lines]] or false, not t.runtime.name:find("5%.[23]"))
end)
