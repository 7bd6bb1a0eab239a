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
