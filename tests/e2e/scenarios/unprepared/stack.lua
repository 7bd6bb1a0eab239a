-- `moonstep-cli stack`, and the same picture for a pause that cannot take effect.

local harness = require("harness")
local terminal = require("harness.terminal")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local EVERY = { skip = { windows = "only Linux can read a process" } }
local ONCE = { only = "moonstep", skip = EVERY.skip }

local function frames_of(report)
    local frames = {}
    for _, coroutine in ipairs(report.states[1].coroutines) do
        table.move(coroutine.frames, 1, #coroutine.frames, #frames + 1, frames)
    end
    return frames
end

local function locals_of(frame)
    local values = {}
    for _, variable in ipairs(frame.locals) do
        values[variable.name] = variable.value
    end
    return values
end

local function await_innermost(t, program, name)
    return unprepared.poll(name, function()
        local report = unprepared.stack(t, program.pid, "--locals")
        local frames = frames_of(report)
        local is_there = frames[1] and frames[1].name == name
        return is_there and { frames = frames, state = report.states[1] }
    end)
end

test("stack shows every running coroutine of a program that is blocked in C", EVERY, function(t)
    local program = unprepared.start(t, [[
        local Queue = {}
        Queue.__index = Queue
        function Queue:pop(limit, ...)
            local name, ratio, flag, missing = "a\27\n", 1.5, true, nil
            do local gone = 1 end
            for turn = 7, 8 do
                local long = ("x"):rep(300)
                print(tostring(self)) io.stdin:read() -- @read
                break
            end
        end
        local function work(queue)
            ]] .. ("queue.padding = 1\n\n"):rep(200) .. [[
            queue:pop(-3, 4) -- @work
        end
        local lazy = setmetatable({}, { __index = function(_)
            work(setmetatable({}, Queue)) -- @index
        end })
        function outer()
            local inner = coroutine.wrap(function() return (lazy.field) end) -- @body
            inner() -- @inner
        end
        local idle = coroutine.create(function() coroutine.yield() end)
        coroutine.resume(idle)
        coroutine.resume(coroutine.create(function() pcall(outer) end)) -- @main
        print("done")
    ]])
    unprepared.await_sleep(program.pid)
    local report = unprepared.stack(t, program.pid, "--locals")
    local frames = frames_of(report)
    check.equal({ #report.states, #report.states[1].coroutines }, { 1, 3 })
    check.contains(report.states[1].lua, t.runtime.stock and "Lua" or "Moonstep")
    for index, row in ipairs({
        { "read" }, { "pop", "read" }, { "work", "work" }, { "__index", "index" }, { nil, "body" },
        { "inner" }, { "outer", "inner" }, { "pcall" }, { nil, "main" },
        { "coroutine.resume" }, { "main chunk", "main" },
    }) do
        local frame = frames[index]
        check.equal({ frame.name, frame.line }, { row[1], row[2] and t:line(row[2]) })
        check.like(frame, row[2] and { source = "main.lua", approximate = false } or { kind = "C" })
    end
    local values = locals_of(frames[2])
    values.arg = nil -- Lua 5.1 has it for varargs.
    check.equal(values, {
        self = program.first_line:gsub("0x0+", "0x"), limit = "-3", name = [["a\027\n"]],
        ratio = "1.5", flag = "true", missing = "nil", turn = "7",
        long = '"' .. ("x"):rep(100) .. '"... (300 bytes)',
    })

    local text = t:spawn({ t.cli, "stack", "--locals", "--pid", program.pid }):finish()
    terminal.check(t, text,
        { "#0  read [C]", "#1  pop at main.lua:@read\n", "turn = 7", "main cor" })
    check.lacks(t:spawn({ t.cli, "stack", "--pid", program.pid }):finish(), "turn")
    check.contains(program:write("\n"):finish(), "done")
end)

test("stack shows a long match, and a loop whose line is approximate", EVERY, function(t)
    local program = unprepared.start(t, [[
        local function search(text)
            print("ready")
            local found = text:find("a-a-a-a-a-a-b") -- @find
        end
        search(("a"):rep(5000))
    ]])
    check.like(await_innermost(t, program, "string.find").frames[2],
        { name = "search", line = t:line("find"), approximate = false })
    program:signal("sigkill")

    program = unprepared.start(t, [[
        local function spin(step)
            local total = 0
            while true do total = total + step end -- @loop
        end
        print("ready")
        spin(2) -- @call
    ]])
    local is_compiled = t.runtime.name == "luajit"
    local frames = unprepared.poll("the loop", function()
        local frames = await_innermost(t, program, "spin").frames
        return frames[1].compiled == is_compiled and frames
    end)
    check.like(frames, { { approximate = true }, { line = t:line("call"), approximate = false } })
    if is_compiled then
        check.equal({ frames[1].line, frames[1].locals }, { t:line("loop"), {} })
    else
        check.equal(locals_of(frames[1]).step, "2")
    end
    check.matches(t:spawn({ t.cli, "stack", "--pid", program.pid }):finish(),
        "spin at main.lua:%d+ %(approximate%)")
end)

test("stack never joins two moments of a program that makes calls", EVERY, function(t)
    local program = unprepared.start(t, [[
        if jit then jit.off() end
        local function leaf(count) for _ = 1, count do os.time() end end
        local function left(count) leaf(count) end
        local function right(count) leaf(count) end
        local function fresh() coroutine.wrap(left)(1) end
        print("ready")
        for round = 1, math.huge do
            left(round % 3) -- @left
            right(round % 5) -- @right
            fresh() -- @fresh
        end
    ]])
    for _ = 1, 6 do
        local frames = frames_of(unprepared.stack(t, program.pid))
        local main = frames[#frames].kind == "C" and #frames - 1 or #frames
        check.equal(frames[main].name, "main chunk")
        local callee = frames[main - 1]
        if callee and callee.kind == "Lua" and not frames[main].approximate then
            check.equal(frames[main].line, t:line(callee.name))
        end
    end
end)

test("stack leaves out the oldest frames of a deep recursion, and says so", EVERY, function(t)
    local program = unprepared.start(t, [[
        local function descend(depth)
            if depth == 0 then print("ready") io.read() else descend(depth - 1) end
        end
        descend(3000)
    ]])
    local shown = await_innermost(t, program, "io.read")
    check.equal({ #shown.frames, locals_of(shown.frames[1000]).depth }, { 1000, "998" })
    check.contains(table.concat(shown.state.notes), "Older frames are left out")
end)

test("stack says that LuaJIT's interpreter hides its place", EVERY, function(t)
    if t.runtime.name ~= "luajit" then
        t:skip("only LuaJIT keeps it in registers")
    end
    local program = unprepared.start(t, [[
        jit.off()
        local function spin() print("ready") while true do end end
        spin()
    ]])
    check.contains(table.concat(await_innermost(t, program, "spin").state.notes), "in registers")
end)

test("stack refuses what it cannot read, with the reason", ONCE, function(t)
    unprepared.require_tracing(t)
    local function refusal(code, ...)
        return select(2, t:spawn({ t.cli, "stack", ... }):finish(code))
    end
    local other = t:spawn({ "cat" })
    check.contains(refusal(1, "--pid", other.pid), "has no Lua that Moonstep knows")
    other:finish()
    check.contains(refusal(1, "--pid", other.pid), "no such process")
    check.contains(refusal(2), "stack needs --pid")
end)

test("a pause that cannot take effect shows the stacks", EVERY, function(t)
    local program = t:launch({ wait = false, source = [[
        local function ask()
            print("ready") io.stdout:flush()
            local line = io.read() -- @read
        end
        coroutine.wrap(ask)()
    ]] })
    program.stdout:line()
    unprepared.await_sleep(program.pid)
    if t.runtime.stock then
        local session = program:attach():start()
        session:request("pause", { threadId = session:threads()[1].id })
        check.contains(session:event("output").output, "The pause is pending")
        check.like(frames_of(session:event("output").data.stacks),
            { { name = "io.read" }, { name = "ask", line = t:line("read") } })
        session:detach()
    else
        local text = t:spawn({ t.cli, "attach", program.port }, { input = "backtrace\n" }):finish()
        terminal.check(t, text, { "is pending", "io.read [C]", "ask at ", ":@read\n", "Detached" })
    end
    program:write("\n"):finish()
end)

test("a pause is not called pending by the timer of an earlier one", {
    only = "lua5.4",
}, function(t)
    local uv = require("luv")
    local program = t:launch([[
        while not done do end
        print("ready") io.stdout:flush()
        io.read()
    ]])
    local session = program:attach():start()
    session:pause()
    session:evaluate("rawset(_G, 'done', true)")
    session:continue()
    program.stdout:line()
    unprepared.await_sleep(program.pid)
    local thread = session:threads()[1].id
    session:events("output")
    local asked = uv.hrtime()
    session:request("pause", { threadId = thread })
    repeat until session:event("output").output:find("The pause is pending")
    -- Load can only make the notice later.
    check.equal(uv.hrtime() - asked >= 0.5e9, true)
    session:detach()
    program:write("\n"):finish()
end)
