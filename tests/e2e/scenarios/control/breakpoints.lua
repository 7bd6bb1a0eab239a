local harness = require("harness")
local test, check = harness.test, harness.check

local NATIVE = { skip = { stock = "a stock Lua does not show its instructions" } }

local LOOP = [[
    local function visit(number)
        return number * 2 -- @visit
    end
    local total = 0
    for number = 1, 6 do
        total = total + visit(number) -- @add
    end
    print(total)
]]

local function console_text(session)
    local texts = {}
    for _, event in ipairs(session:events("output")) do
        texts[#texts + 1] = event.category == "console" and event.output or nil
    end
    return table.concat(texts)
end

test("a line is hit once each time, whatever it calls", function(t)
    local session = t:launch([[
        local function twice(value) return value * 2 end
        local step = coroutine.wrap(function() while true do coroutine.yield("") end end)
        for round = 1, 3 do
            local text = tostring(twice(round)) .. tostring(pcall(error)) .. step() -- @it
        end
    ]]):attach()
    session:break_at("it")
    check.equal(session:values_at_stops("round"), { 1, 2, 3 })
end)

test("a loop on one line is hit in each round", function(t)
    for _, call in ipairs({ "tostring(round)", "io.write()", "lua_function()", "math.abs(1)" }) do
        local session = t:launch(([[
            local function lua_function() end
            round = 0
            repeat round = round + 1 %s until round == 3 -- @loop
        ]]):format(call)):attach()
        session:break_at("loop")
        check.equal(session:values_at_stops("round"), { 0, 1, 2 }, call)
    end
end)

test("a line without code moves to the next that has some", function(t)
    local program = t:launch([[
        local function never_called()
            return 0
        end
        local function choose(flag)
            -- @comment

            if flag then -- @test
                flag = 1
            end -- @end
            print(flag) -- @print
            -- @tail
        end -- @last
        choose(true)
        -- @past
    ]])
    local session = program:attach()
    local set = session:set_breakpoints(program.path, {
        t:line("comment"),
        t:line("end"),
        t:line("tail"),
        t:line("past") + 5,
    })
    for index, mark in ipairs({ "test", "print", "last" }) do
        check.equal(session:stopped_at(mark, "breakpoint").hitBreakpointIds, { set[index].id })
        session:continue()
    end
    program:finish()
    local reported = {}
    for _, event in ipairs(session:events("breakpoint")) do
        reported[event.breakpoint.id] = event.breakpoint
    end
    check.like(reported[set[1].id], { verified = true, line = t:line("test") })
    check.like(reported[set[2].id], { verified = true, line = t:line("print") })
    check.like(reported[set[4].id], { verified = false, reason = "failed" })
    check.contains(reported[set[4].id].message, "no code")
end)

test("lines are found past long functions and every kind of constant", function(t)
    local lines = { "local function long(...)", "local t = { 1.5, -7, 1e100, 123456789012, true }" }
    lines[#lines + 1] = ("t.long = %q"):format(("x"):rep(400))
    for index = 1, 300 do
        lines[#lines + 1] = ("t.field = %d + #t.long"):format(index)
    end
    lines[#lines + 1] = "-- @gap" .. ("\n"):rep(300) .. "return t -- @far\nend\nlong()"
    local session = t:launch(table.concat(lines, "\n")):attach()
    session:break_at("gap")
    session:stopped_at("far", "breakpoint")
end)

test("a module that was loaded earlier is verified at once, and hit", function(t)
    local program = t:launch({
        source = [[
            local module = require("module")
            collectgarbage()
            require("moonstep").breakpoint()
            module.make()()
        ]],
        files = {
            ["module.lua"] = [[
                local module = {}
                function module.make()
                    return function()
                        -- @above
                        return 1 -- @inner
                    end
                end
                return module
            ]],
        },
    })
    local session = program:attach()
    check.like(session:wait(), { reason = "breakpoint", line = 3 })
    check.like(session:break_at("above"), { verified = true, line = t:line("inner") })
    session:continue():stopped_at("inner", "breakpoint")
end)

test("a file that is loaded again keeps its breakpoints, on its new lines", function(t)
    local module = t:write("module.lua", "local x = 1\n\nreturn x -- @first\n")
    local program = t:launch('dofile("module.lua") io.read() dofile("module.lua")')
    local session = program:attach()
    session:breakpoint(module.path, 2)
    session:stopped_at("first")
    t:write("module.lua", "local x = 1\n\n\n\nreturn x + 1 -- @second\n")
    program:write("\n")
    session:continue():stopped_at("second")
end)

test("two breakpoints share a line, and those set again keep their id and count", function(t)
    local program = t:launch(LOOP)
    local session = program:attach()
    local second = { line = t:line("add"), hitCondition = "2" }
    local first = session:set_breakpoints(program.path, { t:line("add"), second })
    check.equal(session:wait().hitBreakpointIds, { first[1].id })
    local again = session:set_breakpoints(program.path, { second, t:line("add") })
    check.equal({ again[1].id, again[2].id }, { first[2].id, first[1].id })
    check.equal(session:continue():wait().hitBreakpointIds, { first[1].id, first[2].id })
    session:set_breakpoints(program.path, { second })
    session:continue()
    check.equal(program:finish(), "42\n")
end)

test("a condition sees locals and upvalues, and a hit condition counts what it passes", function(t)
    local session = t:launch(LOOP):attach()
    session:break_at("add", { condition = "number % 2 == 0 and total > 0", hitCondition = ">= 2" })
    check.equal(session:values_at_stops("number"), { 4, 6 })
end)

test("each form of hit condition", { only = "moonstep" }, function(t)
    for condition, expected in pairs({
        ["3"] = { 3 },
        ["== 3"] = { 3 },
        [">4"] = { 5, 6 },
        ["< 3"] = { 1, 2 },
        ["<=1"] = { 1 },
        [" % 3 "] = { 3, 6 },
    }) do
        local session = t:launch(LOOP):attach()
        session:break_at("visit", { hitCondition = condition })
        check.equal(session:values_at_stops("number"), expected, condition)
    end
    local session = t:launch(LOOP):attach()
    for _, condition in ipairs({ "often", "%0", "-1", "=>2", "2x", "99999999999999999999" }) do
        local refused = session:break_at("visit", { hitCondition = condition })
        check.like(refused, { verified = false, reason = "failed" }, condition)
        check.contains(refused.message, "hit condition")
    end
    check.equal(session:values_at_stops("number"), {})
end)

test("a condition that fails is reported once, and never reaches the program", function(t)
    local program = t:launch(LOOP)
    local session = program:attach()
    session:break_at("add", { condition = "number == 5 or missing.field" })
    session:break_at("visit", { condition = "1 +" })
    check.equal(session:values_at_stops("number"), { 5 })
    check.equal(program:finish(), "42\n")
    local text = console_text(session)
    check.equal(select(2, text:gsub("number == 5 or missing.field", "")), 1)
    check.contains(text, "'1 +' failed")
end)

test("a logpoint writes with its line, and never stops", function(t)
    local session = t:launch(LOOP):attach()
    session:break_at("add", { logMessage = "{number}: {total}", condition = "number > 4" })
    session:start()
    local line = t:line("add")
    local first = session:event("output")
    while not first.line do -- Where there are no traps, the console first says so.
        first = session:event("output")
    end
    check.like(first, { output = "5: 20\n", line = line, category = "console" })
    check.like(session:event("output"), { output = "6: 30\n", line = line })
    check.equal(session:wait_or_end(), nil)
end)

test("a function breakpoint stops once a call, however the function is reached", function(t)
    local program = t:launch({
        source = [[
            local queue = require("queue")
            local function countdown(count)
                while count > 0 do -- @countdown
                    count = count - 1
                end
            end
            local function by_tail_call() return countdown(3) end
            by_tail_call()
            pcall(countdown, 2)
            queue:push("item")
            queue.drop()
        ]],
        files = {
            ["queue.lua"] = [[
                local M = {}
                function M:push(item)
                    self[1] = item -- @push
                end
                M.drop = function()
                    M[1] = nil -- @drop
                end
                return M
            ]],
        },
    })
    local session = program:attach()
    local set = session:break_on_functions({ "countdown", "queue.push", "drop", "own" })
    check.contains(set[4].message, "No Lua function")
    for _, mark in ipairs({ "countdown", "countdown", "push", "drop" }) do
        session:stopped_at(mark, "function breakpoint")
        session:continue()
    end
    check.equal(session:wait_or_end(), nil)
end)

test("a function breakpoint follows a global path, with a condition", function(t)
    local session = t:debug(
        [[
        local function original(number)
            return number -- @body
        end
        api = { alias = original }
        for number = 1, 3 do api.alias(number) end -- @call
    ]],
        "call"
    )
    session:clear(t:mark("call").path)
    local set = session:request("setFunctionBreakpoints", {
        breakpoints = { { name = "api.alias", condition = "number == 2" } },
    })
    check.like(set.breakpoints[1], { verified = true, line = t:line("body") })
    check.equal(session:continue():values_at_stops("number"), { 2 })
end)

test("moonstep.breakpoint() stops in its caller, and does nothing with no client", function(t)
    local source = [[
        local value = 7
        require("moonstep").breakpoint() -- @call
        print(value) -- @print
    ]]
    check.equal(t:launch({ source = source, wait = false }):finish(), "7\n")
    local session = t:launch(source):attach()
    session:stopped_at("call", "breakpoint")
    check.equal(session:evaluate("value"), 7)
    session:next()
    session:stopped_at("print", "step")
end)

test("stripped code can be stepped through, and says why it has no breakpoints", function(t)
    local module = t:write("module.lua", "local pause = ...\npause()\nreturn 1 -- @stripped\n")
    local program = t:launch([[
        local code = string.dump(assert(loadfile("module.lua")), true)
        collectgarbage()
        assert((loadstring or load)(code, "@module.lua"))(require("moonstep").breakpoint)
        print("done")
    ]])
    local session = program:attach()
    session:wait()
    check.equal(#session:stack(), 2)
    local refused = session:breakpoint(module.path, 3)
    if t.runtime.version ~= "5.1" and t.runtime.version ~= "5.2" or t.runtime.name == "luajit" then
        check.equal(refused.verified, false)
        check.contains(refused.message, "debug information")
    end
    session:clear(module.path)
    session:next()
    session:detach()
    check.equal(program:finish(), "done\n")
end)

test("breakpoints hold in coroutines that are older than the server", function(t)
    local program = t:launch({
        listen = false,
        source = [[
            local suspended = coroutine.wrap(function()
                coroutine.yield()
                print("suspended") -- @suspended
            end)
            suspended()
            local unstarted = coroutine.wrap(function()
                print("unstarted") -- @unstarted
            end)
            assert(require("moonstep").listen({ wait = true }))
            suspended()
            unstarted()
        ]],
    })
    program:await_port()
    local session = program:attach()
    session:break_at("suspended")
    session:break_at("unstarted")
    session:stopped_at("suspended")
    session:continue():stopped_at("unstarted")
end)

test("a breakpoint is hit after calls, errors and yields beneath its function", function(t)
    local session = t:launch([[
        local function busy(depth)
            if depth > 0 then return busy(depth - 1) + busy(depth - 1) end
            return 1
        end
        local function work()
            busy(13)
            local stage = 1 -- @after_calls
            pcall(function() busy(2) error("caught") end)
            stage = 2 -- @after_error
            coroutine.yield()
            stage = 3 -- @after_yield
            table.sort({ 3, 2, 1 }, function(a, b) return a < b end)
            stage = 4 -- @after_callback
        end
        local resume = coroutine.wrap(work)
        resume()
        busy(13)
        resume()
    ]]):attach()
    local marks = { "after_calls", "after_error", "after_yield", "after_callback" }
    for _, mark in ipairs(marks) do
        session:break_at(mark)
    end
    for _, mark in ipairs(marks) do
        session:stopped_at(mark, "breakpoint")
        session:continue()
    end
end)

test("a breakpoint in a finalizer", { skip = { stock = "hooks are off there" } }, function(t)
    local session, program = t:debug(
        [[
        setmetatable({ name = "garbage" }, { __gc = function(object)
            print(object.name) -- @finalizer
        end })
        collectgarbage()
    ]],
        "finalizer"
    )
    check.equal(session:evaluate("object.name"), "garbage")
    session:next()
    session:continue()
    check.equal(program:finish(), "garbage\n")
end)

test("breakpointLocations lists the lines that have code", function(t)
    local session, program = t:debug(LOOP, "add")
    local source = { path = program.path }
    local found = session:request("breakpointLocations", { source = source, line = 2, endLine = 4 })
    local lines = {}
    for _, location in ipairs(found.breakpoints) do
        lines[location.line] = true
    end
    check.equal(lines, { [2] = true, [3] = true, [4] = true })
    found = session:request("breakpointLocations", { source = source, line = 100 })
    check.equal(found.breakpoints, {})
end)

test("the lines that have code are those that the debug library names", function(t)
    local path = t.root .. "/clients/script/channel.lua"
    local program = t:launch(([[
        local chunk = assert(loadfile(%q))
        local lines = {}
        for line in pairs(debug.getinfo(chunk, "L").activelines) do lines[#lines + 1] = line end
        io.stdout:setvbuf("line")
        print(table.concat(lines, " "))
        require("moonstep").breakpoint()
    ]]):format(path))
    local session = program:attach()
    session:wait()
    local listed = {}
    local range = { source = { path = path }, line = 1, endLine = 10000 }
    for _, location in ipairs(session:request("breakpointLocations", range).breakpoints) do
        listed[location.line] = true
    end
    for line in program.stdout:line():gmatch("%d+") do
        check.equal(listed[tonumber(line)], true, "line " .. line)
    end
    local number = 0
    for text in io.lines(path) do
        number = number + 1
        if text:find("^%s*%-%-") or text == "" then
            check.equal(listed[number], nil, "line " .. number)
        elseif text:find("^%s*return .*%)$") then
            check.equal(listed[number], true, "line " .. number)
        end
    end
end)

test("an inline breakpoint stops at its own statement", NATIVE, function(t)
    local program = t:launch('local x\nx = "é"; x = 2; x = 3\n')
    local session = program:attach()
    session:breakpoint(program.path, 2, { column = 16 })
    check.like(session:wait().frame, { line = 2, column = 17 })
    check.equal(session:evaluate("x"), 2)
    local found =
        session:request("breakpointLocations", { source = { path = program.path }, line = 2 })
    check.equal(found.breakpoints, {
        { line = 2, column = 1 },
        { line = 2, column = 10 },
        { line = 2, column = 17 },
    })
end)

test("instructions can be listed around a frame, and broken at", NATIVE, function(t)
    local session, program, stop = t:debug(LOOP, "visit")
    local pointer = stop.frame.instructionPointerReference
    local listed = session:request("disassemble", {
        memoryReference = pointer,
        instructionOffset = -200,
        instructionCount = 400,
    }).instructions
    check.equal(#listed, 400)
    check.equal(listed[200].presentationHint, "invalid")
    check.like(listed[201], { address = pointer, line = t:line("visit") })
    check.contains(listed[201].instruction, "MUL")

    session:clear(program.path)
    check.contains(listed[203].instruction, "RETURN")
    local set = session:break_on_instructions({
        { instructionReference = pointer, offset = 2 },
        { instructionReference = listed[400].address },
    })
    check.equal({ set[1].verified, set[2].verified }, { true, false })
    stop = session:continue():wait()
    check.equal(stop.reason, "instruction breakpoint")
    check.equal(stop.frame.instructionPointerReference, listed[203].address)
    check.raises("at most", session.request, session, "disassemble", {
        memoryReference = pointer,
        instructionCount = 1000000,
    })
end)
