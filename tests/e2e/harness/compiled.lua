-- Compares LuaJIT's traps with its hooks on real programs, in any host of LuaJIT.

local uv = require("luv")
local check = require("harness").check

local MODULES = "/usr/share/lua/5.1/"
local NAMES = { "luacheck/lexer", "luacheck/parser", "luacheck/decoder", "pl/stringx", "dkjson" }

local compiled = {}

-- A chunk that runs the programs until they are hot. It gives their results and the hits of each
-- line, and then whether the compiler was on and has left any trace.
local WORKLOAD = [[
    package.path = %q .. package.path
    hits = setmetatable({}, { __index = function() return 0 end })
    local shapes = %q
    local text = assert(io.open(shapes)):read("*a")
    local lines, traces = {}, 0
    local function count_trace(action) traces = traces + (action == "stop" and 1 or 0) end
    jit.attach(count_trace, "trace")
    for round = 1, 6 do
        local tree = require("luacheck.parser").parse(require("luacheck.decoder").decode(text))
        local words = require("pl.stringx").split(text)
        local json = require("dkjson")
        local total = 0
        for _ = 1, 10 do total = total + loadfile(shapes)() end
        lines[round] = #tree .. " " .. total .. " " .. #json.decode(json.encode(words))
    end
    for place, count in pairs(hits) do lines[#lines + 1] = place .. " " .. count end
    table.sort(lines)
    return table.concat(lines, "\n") .. ("\ncompiling: %%s %%s\n"):format(jit.status(), traces > 0)
]]

-- The condition calls no Lua function, which would drop the compiled code. A breakpoint that is
-- reached on a loop over `pairs` would hand over to the hooks.
local function choose_breakpoints(t, path, stride)
    local list, line = {}, 0
    for text in t:read(path):gmatch("(.-)\n") do
        line = line + 1
        if line % stride == 0 and not text:find("[^i]pairs") then
            local place = ("%q"):format(path:match("[^/]*$") .. ":" .. line)
            local condition = "not rawset(hits, %s, (rawget(hits, %s) or 0) + 1)"
            list[#list + 1] = { line = line, condition = condition:format(place, place) }
        end
    end
    return list
end

local function missing_from(text, other)
    local lines = {}
    for line in other:gmatch("[^\n]+") do
        lines[#lines + 1] = not ("\n" .. text):find("\n" .. line .. "\n", 1, true) and line or nil
    end
    return table.concat(lines, "; ")
end

local function require_traps(t)
    if uv.os_uname().machine ~= "x86_64" then
        t:skip("traps are for x86-64")
    end
end

-- `start(environment)` must start a host that waits for a client, and give a session and a function
-- that has it run workload.lua. That gives one more, which waits for what the workload returns.
-- Every `stride`th line gets a breakpoint.
function compiled.compare_hits(t, stride, start)
    require_traps(t)
    local paths = { t:fixture("shapes_of_lines.lua").path }
    local search_path = MODULES .. "?.lua;" .. MODULES .. "?/init.lua;"
    t:write("workload.lua", WORKLOAD:format(search_path, paths[1]))
    for _, name in ipairs(NAMES) do
        table.insert(paths, MODULES .. name .. ".lua")
    end
    local outputs = {}
    for index, choice in ipairs({ "on", "off" }) do
        local environment = t:lua_environment()
        environment.MOONSTEP_TRAPS = choice
        local session, run = start(environment)
        for _, path in ipairs(paths) do
            session:set_breakpoints(path, choose_breakpoints(t, path, stride))
        end
        session:start()
        outputs[index] = run()()
    end
    for _, path in ipairs(paths) do
        check.contains(outputs[1], "\n" .. path:match("[^/]*$") .. ":")
    end
    check.equal({ missing_from(outputs[2], outputs[1]), missing_from(outputs[1], outputs[2]) },
        { "compiling: true true", "compiling: false false" })
end

-- It does some work at each of the last depths that fit, before and after breakpoints are set.
local OVERFLOWING = [[
    local deepest
    local function descend(depth, last, work)
        deepest = depth
        if depth == last then return work() end
        return 1 + descend(depth + 1, last, work)
    end
    local function runaway(depth) return 1 + runaway(depth + 1) end
    local function reach()
        return deepest -- @reached
    end
    local function survey()
        local outcomes = {}
        for _, text in ipairs({ "for _ = 1, 200 do end return 0", "return load('') and 0" }) do
            jit.off(descend)
            pcall(descend, 1)
            local limit = deepest
            for last = limit - 16, limit do
                outcomes[#outcomes + 1] = tostring(pcall(descend, 1, last, load(text)))
            end
        end
        for _ = 1, 3 do
            collectgarbage()
            outcomes[#outcomes + 1] = select(2, pcall(runaway, 1)):match("stack overflow")
        end
        return table.concat(outcomes, " ")
    end
    local outcomes = {}
    jit.off() -- Compiled code needs a slot more, so only the interpreter has one exact limit.
    for round = 1, 2 do
        outcomes[round] = survey()
        if round == 1 then jit.on() require("moonstep").breakpoint() end
    end
    pcall(descend, 1)
    local limit = deepest
    for _, distance in ipairs({ 30, 4, 3 }) do
        assert(pcall(descend, 1, limit - distance, reach))
    end
    pcall(descend, 1, limit - 30, load("local late = 1\nreturn late", "@late.lua"))
    for _ = 1, 3 do collectgarbage() end
    return ("%s\n%s\n%s\n"):format(outcomes[1], outcomes[2], jit.status())
]]

-- `start` is as above.
function compiled.overflow_stack(t, start)
    require_traps(t)
    t:write("workload.lua", OVERFLOWING)
    local late = t:write("late.lua", "local late = 1\nreturn late")
    local session, run = start(t:lua_environment())
    session:start()
    local finish = run()
    session:wait()
    session:break_at("reached")
    session:set_breakpoints(late.path, { 2 })
    session:continue():stopped_at("reached")
    check.equal(session:evaluate("deepest > 9000"), true)
    check.equal(session:continue():wait().line, 2)
    local _, count = session:console():gsub("was passed unchecked", "")
    check.equal(count, 1)
    session:continue()
    local without, with, is_compiling = finish():match("(.-)\n(.-)\n(.-)\n")
    check.matches(without, "^true .* false .* stack overflow$")
    check.equal({ with, is_compiling }, { without, "true" })
end

local RUNAWAY = [[
    local outcomes = {}
    local function survey()
        for _, body in ipairs({
            "return 1 + descend(depth + 1)",
            "local a, b, c = depth, depth, depth return a + b + c + descend(depth + 1)",
        }) do
            local text = "local function descend(depth) " .. body .. " end return descend"
            local descend = load(text)()
            for _ = 1, 2 do
                outcomes[#outcomes + 1] = select(2, pcall(descend, 1))
                outcomes[#outcomes + 1] = tostring((xpcall(descend, tostring, 1)))
                outcomes[#outcomes + 1] = select(2, coroutine.resume(coroutine.create(descend), 1))
            end
        end
    end
    require("moonstep").breakpoint()
    survey()
    require("moonstep").breakpoint()
    return (table.concat(outcomes, ", "):gsub("%[string .-%]:%d*:? ", ""))
]]

-- `start` is as above.
function compiled.stop_at_overflows(t, start)
    require_traps(t)
    t:write("workload.lua", RUNAWAY)
    local session, run = start(t:lua_environment())
    session:start()
    local finish = run()
    session:wait()
    session:request("setExceptionBreakpoints", { filters = { "all" } })
    for count = 1, 12 do
        check.contains(session:continue():wait().text, "stack overflow")
        if count == 7 then
            check.equal(session:evaluate("(function() return 3 end)()"), 3) -- It drops the traces.
        end
    end
    check.lacks(session:continue():wait().reason, "exception")
    session:continue()
    check.equal(finish(), ("stack overflow, false, stack overflow"):rep(4, ", "))
end

-- The compiler lets each of these pass, and leaves the error to the interpreter. One of the hot
-- counts has it record the last round. Only `wide` does not fit on the stack at the depth `last`.
local FAILING_WHILE_RECORDED = [[
    local deepest, last
    local function descend(depth, work, values)
        deepest = depth
        if depth == last then return work(values) end
        return 1 + descend(depth + 1, work, values)
    end
    jit.off(descend)
    pcall(descend, 1)
    last = deepest - 12
    local function narrow() end
    local wide = load("local " .. ("unused, "):rep(150) .. "final")
    local messages = {}
    require("moonstep").breakpoint()
    for hot_count = 1, 3 do
        for _, case in ipairs({
            { last, "local _ = round < values[round]", { 1, 2, "text" } },
            { last, "assert(values[round], 'refused')", { true, true, false } },
            { 1, "values[round]()", { narrow, narrow, wide } },
        }) do
            local work = load("local values = ... for round = 1, 3 do " .. case[2] .. " end")
            jit.opt.start("hotloop=" .. hot_count)
            jit.off() -- Switching it on resets the counts.
            jit.on()
            messages[#messages + 1] = select(2, pcall(descend, case[1], work, case[3]))
        end
    end
    require("moonstep").breakpoint()
    return table.concat(messages, "\n")
]]

-- `start` is as above.
function compiled.stop_in_recordings(t, start)
    require_traps(t)
    t:write("workload.lua", FAILING_WHILE_RECORDED)
    local session, run = start(t:lua_environment())
    session:start()
    local finish = run()
    session:wait()
    session:request("setExceptionBreakpoints", { filters = { "all" } })
    local messages = {}
    for _ = 1, 3 do
        for _, expected in ipairs({ "attempt to compare", "refused", "stack overflow" }) do
            local text = session:continue():wait().text
            check.contains(text, expected)
            messages[#messages + 1] = text
        end
    end
    check.equal(session:continue():wait().reason, "breakpoint")
    session:continue()
    check.equal(finish(), table.concat(messages, "\n"))
end

-- `start` is as above. A loop that has made many rounds since the last pause has been compiled.
function compiled.pause_loops(t, start)
    require_traps(t)
    t:write("workload.lua", "require('moonstep').breakpoint()\n"
        .. ("return dofile(%q)"):format(t:fixture("stuck_loops.lua").path))
    local session, run = start(t:lua_environment())
    session:start()
    local finish = run()
    session:wait()
    repeat
        local rounds, compiled_count = 0, 0
        repeat
            session:continue():pause()
            local now = session:evaluate("stuck and not stuck.stop and stuck.rounds or 0")
            compiled_count = compiled_count + (now > rounds + 5000 and 1 or 0)
            rounds = now
        until compiled_count == 2
    until session:evaluate("rawset(stuck, 'stop', true).is_last")
    session:continue()
    check.equal(finish(), "wrong: ")
end

return compiled
