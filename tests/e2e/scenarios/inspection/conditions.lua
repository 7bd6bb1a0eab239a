local harness = require("harness")
local test, check = harness.test, harness.check

local function console_of(session)
    local parts = {}
    for _, message in ipairs(session.messages) do
        if message.event == "output" and message.body.category ~= "stdout" then
            parts[#parts + 1] = message.body.output
        end
    end
    return table.concat(parts)
end

-- Runs a program to its end with a log message at the mark, and gives what was logged.
local function logged(t, source, options)
    local program = t:launch(source)
    local session = program:attach()
    session:break_at("here", options)
    check.equal(session:wait_or_end(), nil)
    return console_of(session), (program:finish())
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
        check.contains(console_of(session), cause)
        check.equal(program:finish(), "ran\n")
    end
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
