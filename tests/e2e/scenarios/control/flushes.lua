-- LuaJIT crashes if its traces are flushed while a recording still refers to one of them.
local harness = require("harness")
local uv = require("luv")
local check = harness.check

local function test(name, body)
    harness.test(name, { only = "luajit" }, body)
end

-- A trace ends at a C function, and the next one is stitched to it. The handler of jit.attach runs
-- the given statement once, in the middle of such a recording.
local PROGRAM = [[
    io.stdout:setvbuf("line")
    local work, total, is_stitched, has_held = require("work"), 0, false, false
    local function hold(event)
        if event == %q and is_stitched and not has_held then
            has_held = true
            %s
        end
    end
    jit.attach(function(action, _, _, _, _, exit)
        is_stitched = action == "start" and exit == -1
        hold("trace")
    end, "trace")
    jit.attach(function() hold("record") end, "record")
    for _ = 1, 1000 do
        os.time()
        total = total + work.one()
        total = total + 1
    end
    print(total, has_held)
]]

local WORK = [[
    local work = {}
    function work.one() return 1 end
    function work.unused()
        return "old" -- @unused
    end
    function work.also_unused()
        return nil -- @also_unused
    end
    return work
]]

local actions = {
    ["a new breakpoint"] = function(_, session)
        session:break_at("also_unused")
    end,
    ["an evaluation"] = function(_, session)
        check.equal(session:evaluate("(function() return 1 end)()"), 1)
    end,
    ["a step"] = function(_, session)
        session:next()
    end,
    ["a reload"] = function(t, session)
        local path = t:write("work.lua", (WORK:gsub("old", "new"))).path
        session:request("moonstep/reload", { source = { path = path } })
    end,
    ["leaving"] = function(_, session)
        session:detach()
        return true
    end,
}

local function start(t, event, statement, has_breakpoint)
    if has_breakpoint and uv.os_uname().machine ~= "x86_64" then
        t:skip("without traps, a breakpoint turns the compiler off")
    end
    t:write("work.lua", WORK)
    local program = t:launch(PROGRAM:format(event, statement))
    local session = program:attach()
    if has_breakpoint then
        session:break_at("unused")
    end
    session:start()
    return session, program
end

local function finish(session, program, has_left)
    if not has_left then
        session:continue()
    end
    check.contains(program:finish(), "2000\ttrue\n")
end

for name, act in pairs(actions) do
    for setting, has_breakpoint in pairs({ with = true, without = false }) do
        local title = ("%s is safe %%s, %s breakpoints"):format(name, setting)

        test(title:format("at a pause in a recording"), function(t)
            local session, program = start(t, "record", "print('held') io.read()", has_breakpoint)
            check.equal(program.stdout:line(), "held")
            session:request("pause", { threadId = 1 })
            program:write("\n")
            session:wait()
            finish(session, program, act(t, session))
        end)

        for _, event in ipairs({ "trace", "record" }) do
            test(title:format("after a stop from a " .. event .. " event"), function(t)
                local statement = "require('moonstep').breakpoint()"
                local session, program = start(t, event, statement, has_breakpoint)
                session:wait()
                finish(session, program, act(t, session))
            end)
        end
    end
end

-- LuaJIT refuses to flush, or to switch its compiler, inside a finalizer.
local FINALIZING = [[
    local work = require("work")
    local function hot()
        local total = 0
        for _ = 1, 1000 do
            total = total + work.one() -- @hot
        end
        return total
    end
    hot()
    getmetatable(newproxy(true)).__gc = function() %s end
    collectgarbage()
    local total = hot()
    require("moonstep").breakpoint()
    print(total, work.unused(), (jit.status()))
]]

for _, traps in ipairs({ "on", "off" }) do
    local function stop_in_finalizer(t, statement)
        t:write("work.lua", WORK)
        local program = t:launch({
            source = FINALIZING:format(statement or "require('moonstep').breakpoint()"),
            env = { MOONSTEP_TRAPS = traps },
        })
        local session = program:attach()
        return session, program, session:wait()
    end

    test("a breakpoint that is set in a finalizer holds, with traps " .. traps, function(t)
        local session, program = stop_in_finalizer(t)
        session:break_at("hot", { hitCondition = "1000" })
        session:continue():stopped_at("hot")
        check.equal(session:evaluate("total"), 999)
        session:clear(program.path)
        session:continue():wait()
        session:continue()
        check.equal(program:finish(), "1000\told\ttrue\n")
    end)

    test("steps from a finalizer go through compiled code, with traps " .. traps, function(t)
        local session, program = stop_in_finalizer(t)
        for _ = 1, 3 do
            repeat until session:step_in().line == 2
        end
        check.equal(session:evaluate("total", 2), 2)
        session:continue():wait()
        session:continue()
        check.equal(program:finish(), "1000\told\ttrue\n")
    end)

    test("a reload is refused in a finalizer, with traps " .. traps, function(t)
        local session, program = stop_in_finalizer(t)
        local path, text = t:path("work.lua"), WORK:gsub("old", "new"):gsub("return 1", "return 2")
        check.raises("inside a finalizer", session.reload, session, path, text)
        session:continue():wait()
        session:reload(path, text)
        session:continue()
        check.equal(program:finish(), "1000\tnew\ttrue\n")
    end)

    test("an error in a finalizer stops, with traps " .. traps, function(t)
        if uv.os_uname().machine ~= "x86_64" then
            t:skip("errors are seen on x86-64")
        end
        local session, program, stop = stop_in_finalizer(t, "error('in ' .. work.unused(), 0)")
        check.like(stop, { reason = "exception", text = "in old" })
        check.equal(session:evaluate("work.one()"), 1)
        while session:continue():wait_or_end() do
            check.lacks(session.stop.reason, "exception")
        end
        check.contains(program:wait().stderr, "in old")
    end)
end
