-- restartFrame and goto.

local harness = require("harness")
local test, check = harness.test, harness.check

local native = { only = "moonstep" }

test("a restart closes the frame's variables and passes its arguments again", native, function(t)
    local session, program = t:debug([[
        local function guard(name)
            return setmetatable({}, { __close = function() io.write("close ", name, "\n") end })
        end
        local function inner()
            local own <close> = guard("inner")
            return 1 -- @deep
        end
        local function work(name, count, ...)
            local own <close> = guard(name) -- @first
            name, count = name:upper(), nil
            collectgarbage()
            return name, inner() + select("#", ...)
        end
        print(work(("w"):rep(2), { 5 }, "a", nil))
    ]], "deep")
    session:clear(program.path)
    check.like(session:restart_frame(2), { line = t:line("first"), reason = "restart" })
    check.equal({ session:evaluate("name, count[1], select('#', ...), ...") }, { "ww", 5, 2, "a" })
    check.equal(#session:stack(), 2)
    session:continue()
    check.equal(program:finish(), "close inner\nclose ww\nclose inner\nclose ww\nWW\t3\n")
end)

for how, failure in pairs({
    ["an operator"] = "return 1 // divisor",
    error = "assert(divisor ~= 0)",
}) do
    for place, call in pairs({
        ["the main thread"] = "divide()",
        ["a coroutine"] = "coroutine.wrap(divide)()",
    }) do
        test(("a restart cancels an error of %s in %s"):format(how, place), native, function(t)
            local program = t:launch(([[
                local divisor = 0
                local function divide()
                    io.write("try ") -- @first
                    %s -- @fail
                end
                %s
                print("carried on")
            ]]):format(failure, call))
            local session = program:attach()
            session:stopped_at("fail", "exception")
            session:evaluate("divisor = 1")
            check.equal(session:restart_frame().line, t:line("first"))
            session:continue()
            check.equal(program:finish(), "try try carried on\n")
        end)
    end
end

test("a restart works after a step out, under a C function, and in the history", native, function(t)
    local session, program = t:debug({ options = { "--record" }, source = [[
        local function double(number)
            return number * 2 -- @double
        end
        print((("7"):gsub(".", function(digit)
            local number = tonumber(digit) -- @first
            return double(number) + 0 -- @call
        end)))
    ]] }, "double")
    session:clear(program.path)
    check.equal(session:step_out().line, t:line("call"))
    check.equal(session:restart_frame().line, t:line("first"))
    check.equal(session:step_back({ granularity = "instruction" }).line, t:line("double"))
    check.equal(session:evaluate("number", 2), 7)
    session:continue()
    check.equal(program:finish(), "14\n")
end)

test("a restart does not cross a C frame", native, function(t)
    local session, program = t:debug([[
        local function outer()
            table.sort({ 2, 1 }, function(left, right)
                coroutine.wrap(function()
                    io.write("once") -- @inside
                end)()
                return left < right
            end)
        end
        outer()
    ]], "inside")
    session:clear(program.path)
    check.raises("a C function's", session.restart_frame, session, 2)
    check.raises("cross a C frame", session.restart_frame, session, 3)
    check.raises("sort is in the way", session.restart_frame, session, 5)
    session:continue()
    check.contains(program:finish(), "once")
end)

local JUMPS = [[
    local function work()
        local count = 0
        count = count + 1 -- @again
        do
            local guard <close> = setmetatable({}, { __close = function() io.write("closed ") end })
            io.write("inside ") -- @inside
        end
        io.write("skipped ") -- @skipped
        for index = 1, 2 do
            io.write(index, " ") -- @body
        end
        -- @comment
        io.write(count, " ") -- @count
        local late = function()
            return 1 -- @nested
        end
        return late -- @late
    end
    work() -- @outside
]]

test("goto skips and repeats lines, and closes what it leaves", native, function(t)
    local session, program = t:debug(JUMPS, "inside")
    session:clear(program.path)
    check.like(session:jump(t:line("again")), { line = t:line("again"), reason = "goto" })
    session:next()
    check.equal(session:jump(t:line("comment")).line, t:line("count"))
    session:continue()
    check.equal(program:finish(), "closed 2 ")
end)

test("goto does not enter a scope or leave the function", native, function(t)
    local session, program = t:debug(JUMPS, "skipped")
    for mark, reason in pairs({
        inside = "the scope of local 'guard'",
        late = "the scope of local 'late'",
        body = "'for' loop",
        nested = "outside the function",
        outside = "outside the function",
    }) do
        check.raises(reason, session.jump, session, t:line(mark))
    end
    check.raises("not a target", session.request, session, "goto",
        { threadId = 1, targetId = 9999 })
    session:continue()
    check.equal(program:finish(), "inside closed skipped 1 2 1 ")
end)
