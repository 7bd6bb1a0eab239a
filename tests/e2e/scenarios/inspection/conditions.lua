local harness = require("harness")
local test, check = harness.test, harness.check

-- Runs a program to its end with a log message at the mark, and gives what was logged.
local function logged(t, source, options)
    local program = t:launch(source)
    local session = program:attach()
    session:break_at("here", options)
    check.equal(session:wait_or_end(), nil)
    return session:console(), (program:finish())
end

test("a condition sees locals, upvalues, outer locals, globals and calls", function(t)
    local text = logged(t, [[
        local captured, outer = 1, 10
        limit = 100
        local function is_even(n) return n % 2 == 0 end
        local function f(i)
            return i + captured -- @here
        end
        for i = 1, 200 do f(i) end
    ]], {
        condition = "is_even(i) and i + captured > limit - outer and i < math.abs(-95)",
        logMessage = "{i}",
    })
    check.equal(text, "90\n92\n94\n")
end)

test("a comparison holds just when it would in the program, whatever its values", function(t)
    local conditions = {
        "a == b", "a ~= b", "a < b", "a <= b", "a > b", "a >= b", "a == nil", "a ~= false",
        "a <= -1", "1 == a", "a == 'x'", "a.x == b", "a.x.y > 0", "a.x ~= nil", "shared < b",
        "shared.x == 1", "captured >= a", "inherited == 1", "a == 1 and b == 2",
        "a == 1 and b or b == 2", "a == 1 == false", "a < 1 + 1", "a == b.x",
        "a > 9007199254740992",
    }
    local lines = { [[
        local always = { __eq = function() return true end, __index = { x = 1 } }
        always.__lt, always.__le = always.__eq, always.__eq
        local values = {
            false, true, -1, 1, 1.0, 2, 0 / 0, 2 ^ 53, 9007199254740993, "x", "y", "1", print,
            { x = 1 }, { x = { y = 1 } }, setmetatable({}, always), setmetatable({}, always),
            io.stdout, jit and require("ffi").new("int", 1), jit and require("ffi").new("void *"),
        }
        setmetatable(_G, { __index = { inherited = 1 } })
        local captured, tests = 1, {}]] }
    local first_line = select(2, lines[1]:gsub("\n", "")) + 2
    local places = {}
    for index, condition in ipairs(conditions) do
        lines[#lines + 1] = ("tests[%d] = function(a, b, case)\nreturn captured and (%s)\nend")
            :format(index, condition)
        places[index] = {
            line = first_line + 3 * index - 2, condition = condition, logMessage = "held {case}",
        }
    end
    local program = t:launch(table.concat(lines, "\n") .. [[

        for number, test in ipairs(tests) do
            for left = 0, 20 do
                shared = values[left]
                for right = 0, 20 do
                    local case = number .. "," .. left .. "," .. right
                    local succeeded, holds = pcall(test, values[left], values[right], case)
                    if succeeded and holds then
                        io.write("held ", case, "\n")
                    end
                end
            end
        end
    ]])
    local session = program:attach({ mirrorOutput = false })
    session:set_breakpoints(program.path, places)
    check.equal(session:wait_or_end(), nil)
    local held = {}
    for line in session:console():gmatch("held [%d,]+\n") do
        held[#held + 1] = line
    end
    check.equal(#held > 1000, true)
    check.equal(table.concat(held), (program:finish()))
end)

test("a condition follows the scopes that share its line", function(t)
    local text = logged(t, [[
        x = "global"
        local calls = { function(a) return a end, function(x) return x end } -- @here
        calls[1]("first")
        calls[2]("second")
        calls[1]("third")
    ]], { logMessage = "{x}" })
    check.matches(text, "global\nsecond\nglobal\n$")
end)

test("later hits find the same variables, in any kind of frame", function(t)
    local text = logged(t, [[
        local calls = { function(x, ...) return x end, function(_, x) return x end } -- @here
        for _, which in ipairs({ 1, 1, 2, 2, 1 }) do
            calls[which]("one", "two", "three")
        end
        for round = 1, 2 do
            coroutine.wrap(calls[round])("four", "five")
        end
    ]], { condition = "x", logMessage = "{x}" })
    check.equal(text, "one\none\ntwo\ntwo\none\nfour\nfive\n")
end)

test("a condition uses the frame's environment", function(t)
    local text = logged(t, [[
        local setfenv = setfenv
        local function f(_ENV)
            return 1 -- @here
        end
        for _, word in ipairs({ "one", "two" }) do
            local sandbox = { word = word }
            if setfenv then setfenv(f, sandbox) end
            f(sandbox)
        end
    ]], { logMessage = "{word}" })
    check.equal(text, "one\ntwo\n")
end)

test("a condition sees varargs", { skip = { ["lua5.1"] = "it hides varargs" } }, function(t)
    local text = logged(t, [[
        local function f(...)
            return 1 -- @here
        end
        f(1) f(1, nil, 3) f()
    ]], { condition = "select('#', ...) == 3", logMessage = "{select(3, ...)}" })
    check.equal(text, "3\n")
end)

test("a log message shows values, braces and errors in place", function(t)
    local text, output = logged(t, [[
        local point = setmetatable({}, { __tostring = function() return "P" end })
        local word = "a\255"
        print("ran") -- @here
    ]], { logMessage = [[{point} {word} { {1, '}'} } {} \{word\} {word + {}} {1 +} {open]] })
    check.matches(text, [[^P a\255 {1, "}"} {} {word} <error: attempt.*> <error: .*> {open]])
    check.equal(output, "ran\n")
end)

test("a condition that fails or never ends is reported, and the program is unharmed", function(t)
    for condition, cause in pairs({
        ["nothing.field"] = "local 'nothing'",
        ["1 end, function() return 1"] = "near 'end'",
        ["spin()"] = "stopped, since",
    }) do
        local program = t:launch([[
            local nothing
            local function spin() while true do end end
            print("ran") -- @here
        ]])
        local session = program:attach()
        session:break_at("here", { condition = condition })
        if session:wait_or_end() then
            session:detach()
        end
        check.contains(session:console(), cause)
        check.equal(program:finish(), "ran\n")
    end
end)

test("no condition or log message outlives its client", function(t)
    for _, options in ipairs({
        { condition = "endless.id == 1" },
        { condition = "endless + 1" },
        { condition = "tostring(endless)" },
        { condition = "coroutine.wrap(spin)()" },
        { logMessage = "{endless.id} {endless.name}" },
    }) do
        local program = t:launch([[
            function spin() io.stderr:write("spinning\n"); while true do end end
            endless = setmetatable({}, { __index = spin, __add = spin, __tostring = spin })
            print("ran") -- @here
        ]])
        local session = program:attach()
        session:break_at("here", options)
        session:start()
        program.stderr:expect("spinning")
        session:close()
        check.equal(program:finish(), "ran\n")
    end
end)

test("a condition that keeps running too long is given up", { only = "moonstep" }, function(t)
    local text, output = logged(t, [[
        local runs = 0
        endless = setmetatable({}, { __index = function() runs = runs + 1; while true do end end })
        for i = 1, 1000 do
            tostring(i) -- @here
        end
        print(runs)
    ]], { condition = "endless.id == 1" })
    check.contains(text, "is no longer evaluated")
    check.equal(output, "3\n")
end)

test("a false condition allocates nothing", function(t)
    local _, output = logged(t, [[
        local limit, box = -1, { size = 1 }
        function never() return false end
        local function f(i)
            return i + limit + box.size -- @here
        end
        collectgarbage("stop")
        for i = 1, 10 do f(i) end
        local before = collectgarbage("count")
        for i = 1, 5000 do f(i) end
        print(collectgarbage("count") - before < 20)
    ]], { condition = "i == limit or box.size > math.huge or type(i) == 'string' or never(i)" })
    check.equal(output, "true\n")
end)
