local harness = require("harness")
local test, check = harness.test, harness.check

local NATIVE = { skip = { stock = "a stock Lua does not show its instructions" } }

-- Stops at the first mark and removes its breakpoint. Each later pair is a step, and its mark.
-- "!" marks the return of a C function. LuaJIT reports none, so that step goes on to the next mark.
local function walk(t, source, first, ...)
    local session, program = t:debug(source, first)
    session:clear(t:mark(first).path)
    local steps = { ... }
    for index = 1, #steps, 2 do
        local mark, after_c = steps[index + 1]:match("^(%w+)(!?)$")
        if after_c == "" or t.runtime.name ~= "luajit" then
            local label = ("step %d, to %s"):format((index + 1) // 2, mark)
            local stop = session[steps[index]](session)
            check.like(stop, { reason = "step", line = t:line(mark) }, label)
        else
            steps[index + 2] = steps[index]
        end
    end
    return session, program
end

local function frame_lines(session)
    local lines = {}
    for _, frame in ipairs(session:stack()) do
        lines[#lines + 1] = frame.line > 0 and frame.line or nil
    end
    return lines
end

test("a step over a recursive call stays in its own frame", function(t)
    local source = [[
        local function sum(count)
            if count == 0 then return 0 end
            local rest = sum(count - 1) -- @recurse
            return count + rest -- @return
        end
        local total = sum(4) -- @call
        print(total) -- @print
    ]]
    local session = walk(t, source, "recurse", "next", "return")
    check.equal({ session:evaluate("count, rest") }, { 4, 6 })
    check.equal(session:next().line, t:line("call"))
    check.equal(session:next().line, t:line("print"))
end)

local TAIL_CALLS = [[
    local function last(value)
        return value + 1 -- @last
    end
    local function middle(value)
        return last(value) -- @middle
    end
    local function text(value)
        return tostring(value) -- @text
    end
    local first = middle(1) -- @call
    local second = text(first) -- @convert
    print(second) -- @print
]]

test("a step over a tail call ends in the caller", function(t)
    walk(t, TAIL_CALLS, "middle", "next", "call", "next", "convert")
    walk(t, TAIL_CALLS, "text", "next", "convert!", "next", "print")
end)

test("a step over a call that ends in a tail call reaches the next line", function(t)
    walk(t, TAIL_CALLS, "call", "next", "convert", "next", "print")
end)

test("steps go into and out of a tail call, whose lost frame is marked", function(t)
    local session = walk(t, TAIL_CALLS, "call", "step_in", "middle", "step_in", "last")
    local stack = session:stack()
    if t.runtime.name ~= "luajit" then
        check.contains(stack[1].name, "last")
        check.contains(stack[1].name .. stack[2].name, "(tail call)")
    end
    check.equal(session:step_out().line, t:line("call"))
end)

test("a step that raises ends where the error is caught", function(t)
    local source = [[
        local function fail()
            error("expected") -- @raise
        end
        local function between()
            fail()
            print("never")
        end
        local ok = pcall(between) -- @catch
        print(ok) -- @print
    ]]
    for _, step in ipairs({ "next", "step_in", "step_out" }) do
        walk(t, source, "raise", step, "catch!", "next", "print")
    end
    walk(t, source, "catch", "next", "print")
end)

test("metamethods and callbacks are stepped over, or into", function(t)
    local source = [[
        local object = setmetatable({}, { __index = function(_, key)
            return key -- @index
        end })
        local function less(left, right)
            return left < right -- @less
        end
        local name = object.name -- @read
        table.sort({ 3, 2, 1 }, less) -- @sort
        print(name) -- @print
    ]]
    walk(t, source, "read", "next", "sort", "next", "print")
    walk(t, source, "read", "step_in", "index", "step_out", "read", "next", "sort")
    walk(t, source, "sort", "step_in", "less", "next", "less", "step_out", "sort!", "next", "print")
end)

local COROUTINES = [[
    local function body()
        local stage = 1 -- @body
        coroutine.yield(stage) -- @yield
        stage = 2 -- @resumed
        return stage -- @return
    end
    local worker = coroutine.create(body) -- @create
    coroutine.resume(worker) -- @first
    local between = true -- @between
    coroutine.resume(worker) -- @second
    for _ in coroutine.wrap(function() coroutine.yield(1) end) do end -- @iterate
    print("done") -- @print
]]

test("a step over resume stays in the same frame", function(t)
    walk(t, COROUTINES, "first", "next", "between", "next", "second", "next", "iterate")
end)

test("a step into resume enters the coroutine, and one into yield leaves it", function(t)
    local steps = { "next", "first", "step_in", "body", "next", "yield", "step_in", "between" }
    local session = walk(t, COROUTINES, "create", table.unpack(steps))
    session:next()
    check.equal(session:step_in().line, t:line("resumed"))
end)

test("a step over yield waits for the coroutine, and its end leads to the resumer", function(t)
    walk(t, COROUTINES, "yield", "next", "resumed")
    walk(t, COROUTINES, "return", "next", "second!", "next", "iterate")
    walk(t, COROUTINES, "body", "step_out", "second!", "next", "iterate")
end)

test("a step that ends its coroutine with an error leads to the resumer", function(t)
    local source = [[
        local function fail()
            error("expected") -- @raise
        end
        pcall(coroutine.wrap(fail)) -- @wrap
        print("done") -- @print
    ]]
    walk(t, source, "raise", "next", "wrap!", "next", "print")
end)

test("the stack goes on through the resumers, whose locals can be read", function(t)
    local session = t:debug(
        [[
        local idle = {}
        for index = 1, 2000 do
            idle[index] = coroutine.create(function() coroutine.yield() end)
            coroutine.resume(idle[index])
        end
        local inner = coroutine.wrap(function()
            local where = "inner"
            print(where) -- @inner
        end)
        local outer = coroutine.create(function()
            local where = "outer"
            inner() -- @outer
        end)
        local where = "main"
        coroutine.resume(outer) -- @main
    ]],
        "inner"
    )
    check.equal(frame_lines(session), { t:line("inner"), t:line("outer"), t:line("main") })
    local places = {}
    for _, frame in ipairs(session:stack()) do
        places[#places + 1] = frame.line > 0 and session:evaluate("where", frame) or nil
    end
    check.equal(places, { "inner", "outer", "main" })
    check.equal(#session:threads(), 1)
end)

test("a deep stack is paged, and a frame keeps its id for the stop", function(t)
    local session = t:debug(
        [[
        local function descend(depth)
            if depth == 0 then
                return 0 -- @bottom
            end
            return 1 + descend(depth - 1)
        end
        descend(150)
    ]],
        "bottom"
    )
    local thread = session.stop.threadId
    local function page(first, levels)
        local arguments = { threadId = thread, startFrame = first, levels = levels }
        return session:request("stackTrace", arguments)
    end
    local all, part = page(0, 0), page(100, 20)
    check.equal({ all.totalFrames, #all.stackFrames, #part.stackFrames }, { 152, 152, 20 })
    check.equal(part.stackFrames[1], all.stackFrames[101])
    check.equal(session:evaluate("depth", part.stackFrames[1]), 100)
    check.equal(page(500, 20).stackFrames, {})
end)

test("one response holds at most 10,000 frames", { only = "moonstep" }, function(t)
    local session = t:debug(
        [[
        local function descend(depth)
            if depth == 0 then
                return 0 -- @bottom
            end
            return 1 + descend(depth - 1)
        end
        descend(100000)
    ]],
        "bottom"
    )
    local last = session:request("stackTrace", { threadId = 1, startFrame = 100000 })
    check.equal({ last.totalFrames, last.stackFrames[2].name }, { 100002, "main chunk" })
    check.equal(#session:stack(), 10000)
end)

test("a breakpoint ends a step, for good", function(t)
    local session, program = t:debug(TAIL_CALLS, "call")
    session:break_at("last")
    check.like(session:next(), { reason = "breakpoint", line = t:line("last") })
    session:continue()
    check.equal(program:finish(), "2\n")
end)

test("no step ends in a skipped file, or past the program's end", function(t)
    local program = t:launch({
        guarded = true,
        source = [[
            local each = require("vendor.each")
            local function visit(item)
                return item -- @visit
            end
            each({ 1, 2 }, visit) -- @each
            return nil -- @end
        ]],
        files = {
            ["vendor/each.lua"] = [[
                return function(items, visit)
                    for _, item in ipairs(items) do
                        visit(item)
                    end
                end
            ]],
        },
    })
    local session = program:attach({ skipFiles = { "**/vendor/**" } })
    session:break_at("each")
    session:wait()
    for _, step in ipairs({
        { "step_in", "visit" },
        { "next", "visit" },
        { "step_out", "each" },
        { "next", "end" },
    }) do
        check.like(session[step[1]](session), { path = program.path, line = t:line(step[2]) })
    end
    session:request("stepIn", { threadId = session.stop.threadId })
    program:finish()
end)

test("a step out shows what was returned", function(t)
    if t.runtime.version < "5.4" then
        t:skip("this Lua does not show a hook the results")
    end
    local session = walk(t, TAIL_CALLS, "middle", "step_out", "call")
    local returned = {}
    for _, variable in ipairs(session:variables(session:scope("Locals"))) do
        returned[#returned + 1] = variable.name:find("return") and variable.value or nil
    end
    check.equal(returned, { "2" })
end)

test("a step by instruction moves by one, over or into a call", NATIVE, function(t)
    local session = walk(t, TAIL_CALLS, "call")
    local function position()
        return tonumber(session.stop.frame.instructionPointerReference)
    end
    local start = position()
    for count = 1, 3 do
        session:next({ granularity = "instruction" })
        check.equal(position(), start + count)
    end
    check.equal(session.stop.line, t:line("convert"))
    for _ = 1, 3 do
        session:step_in({ granularity = "instruction" })
    end
    check.equal(session.stop.line, t:line("text"))
end)

test("a step can go into a chosen call of its line", NATIVE, function(t)
    local session = walk(
        t,
        [[
        local function inner(value)
            return value + 1
        end
        local function outer(value)
            return value * 2 -- @outer
        end
        print(outer(inner(1))) -- @line
    ]],
        "line"
    )
    local function targets()
        local labels = {}
        local found = session:request("stepInTargets", { frameId = session.stop.frame.id }).targets
        for index, target in ipairs(found) do
            labels[index] = target.label
        end
        return labels, found
    end
    local labels, found = targets()
    check.equal(labels, { "inner", "outer", "print" })
    check.raises("not a step-in target", session.step_in, session, { targetId = 9999 })
    check.equal(session:step_in({ targetId = found[2].id }).line, t:line("outer"))
    check.equal(session:evaluate("value"), 2)
    session:step_out()
    check.equal((targets()), { "print" })
end)
