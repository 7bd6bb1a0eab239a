-- The sections on what debugging costs a running program, against its plain run on the same Lua.

local measure = require("runner.measure")
local report = require("runner.report")

local KINDS = { "calls", "loop", "methods", "coroutines" }
local RESULT_LINE = "(%a+)\t(%d+)\t(%d+)\t(%S+)"
local IDLE_FUNCTIONS = 1000
local IDLE_FUNCTION = "function()\n    return 1\nend,\n"

local function break_at(context, session, marks, condition)
    local places = {}
    for index, mark in ipairs(marks) do
        places[index] = { line = context:line(mark), condition = condition }
    end
    session:set_breakpoints(context:mark("hot").path, places)
end

local function break_in_idle_functions(context, session, count)
    local lines = {}
    for index = 1, count do
        lines[index] = index * 3
    end
    session:set_breakpoints(context:path("idle.lua"), lines)
end

local function run_to(context, session, mark)
    break_at(context, session, { mark })
    session:wait()
    break_at(context, session, {})
end

-- `drive` arms the debugger. With `proves`, the program must then stop once, after the timed part.
local PLAIN = { name = "Plain", plain = true }
local PLAIN_AGAIN = { name = "Plain again, which shows the noise", plain = true }
local ATTACHED = { name = "Attached, nothing armed", drive = function() end }

local function idle_breakpoints(name, count)
    return { name = name, proves = true, drive = function(context, session)
        break_in_idle_functions(context, session, count)
    end }
end
local COLD_FUNCTION = idle_breakpoints("A breakpoint in a cold function", 1)
local MANY_BREAKPOINTS = idle_breakpoints("1,000 breakpoints that are not hit", IDLE_FUNCTIONS)

local COLD_BRANCH = { name = "A breakpoint on a cold branch of the hot code", proves = true }
function COLD_BRANCH.drive(context, session)
    break_at(context, session, { "cold_calls", "cold_loop", "cold_methods", "cold_coroutines" })
end

-- As on Windows and arm64, where there are no traps.
local function with_hooks(case, name)
    return { name = name, proves = true, drive = case.drive, env = { MOONSTEP_TRAPS = "off" } }
end
local HOOKED_FUNCTION = with_hooks(COLD_FUNCTION, "Without traps: in a cold function")
local HOOKED_BRANCH = with_hooks(COLD_BRANCH, "Without traps: on a cold branch")

local REMOVED = { name = "After the last breakpoint is removed" }
function REMOVED.drive(context, session)
    run_to(context, session, "ready")
end

local ERROR_FILTERS = { name = "Error filters on, no error" }
function ERROR_FILTERS.drive(_, session)
    session:break_on_errors({ "uncaught", "host", "coroutine", "all" })
end

local CRASH_FOLDER = { name = "A crash folder set", env = { MOONSTEP_CRASH_DIR = "crashes" } }

local IDLE_CAPTURE = { name = "A capture that is not reached" }
function IDLE_CAPTURE.drive(context, session)
    -- The line runs after the timed part, and the exit would then wait for a reader.
    local capture = { line = 3, capture = true, condition = "false" }
    session:set_breakpoints(context:path("idle.lua"), { capture })
end

local STEP_OVER = { name = "Stepping over the work" }
function STEP_OVER.drive(context, session)
    break_at(context, session, { "heavy" })
    for index = 1, #KINDS do
        if index > 1 then
            session:continue()
        end
        session:wait()
        assert(session:next().reason == "step")
    end
end

local WATCH = { name = "A data breakpoint that does not fire", proves = true }
function WATCH.drive(context, session)
    run_to(context, session, "ready")
    assert(session:watch("watched.value").verified)
end

local RECORD = { name = "Recording", record = true }
function RECORD.drive(context, session)
    run_to(context, session, "done")
    assert(session:step_back().line < context:line("done"))
    session:detach()
end

local FALSE_CONDITIONS = {
    { name = "on a local", kind = "loop", mark = "hot", text = "index < 0" },
    { name = "on a field", kind = "methods", mark = "hot_method", text = "self.x < 0" },
    { name = "on an upvalue", kind = "methods", mark = "hot_method", text = "Point == nil" },
    { name = "on a global", kind = "methods", mark = "hot_method", text = "missing == 1" },
}
local CALLING_CONDITION = {
    name = "with a call", kind = "methods", mark = "hot_method", text = "math.abs(step) < 0",
}

local function debug_program(context, program, case)
    local session = measure.attach(context, { port = program.port, record = case.record })
    case.drive(context, session)
    if not case.record then
        session:continue()
        assert((session:wait_or_end() ~= nil) == (case.proves or false), "the wrong stops")
    end
    session:close()
end

local function read_costs(program)
    program:wait(measure.PATIENCE)
    local costs = {}
    local results = program:finish():gsub(RESULT_LINE, function(kind, count, result, time)
        costs[kind], costs.count = tonumber(time), tonumber(count)
        return result
    end)
    return results, costs
end

local function run_case(context, case, arguments)
    local program = context:launch({
        script = context:source(measure.FOLDER .. "/fixtures/hot.lua").path,
        files = { ["idle.lua"] = "return {\n" .. IDLE_FUNCTION:rep(IDLE_FUNCTIONS) .. "}\n" },
        args = arguments,
        env = case.env,
        listen = not case.plain,
        wait = case.drive ~= nil,
    })
    if case.drive then
        debug_program(context, program, case)
    end
    return read_costs(program)
end

local function compare(runtime, cases, options, scale, kind)
    return measure.side_by_side(options.repeats or 5, { PLAIN, table.unpack(cases) }, function(case)
        return measure.within(runtime, run_case, case, { tostring(options.scale * scale), kind })
    end, options.summarize)
end

-- Each row is a case and its greatest slow-down, if it has a target.
local function slowdowns(runtime, rows, options)
    local cases = {}
    for index, row in ipairs(rows) do
        cases[index] = row[1]
    end
    local costs = compare(runtime, cases, options, 1)
    for index, row in ipairs(rows) do
        local ratios = {}
        for column, kind in ipairs(KINDS) do
            ratios[column] = costs[index + 1][kind] / costs[1][kind]
        end
        report.row(row[1].name, ratios, report.RATIO, row[2] and { at_most = row[2] })
    end
end

local function false_conditions(runtime, conditions, limit, options)
    for _, condition in ipairs(conditions) do
        local case, kind = { name = "A false condition " .. condition.name }, condition.kind
        function case.drive(context, session)
            break_at(context, session, { condition.mark }, condition.text)
        end
        local plain, debugged = table.unpack(compare(runtime, { case }, options, 0.25, kind))
        local each_hit = (debugged[kind] - plain[kind]) / plain.count * 1e9
        report.row(case.name .. ", each hit", { each_hit }, report.NANOSECONDS, { at_most = limit })
    end
end

local WHILE_RUNNING = {
    PLAIN,
    { name = "Set while it runs: in a cold function", mark = "cold_function" },
    { name = "Set while it runs: on a cold branch", mark = "cold_branch" },
}

local function run_and_break(context, case, arguments)
    local source = context:source(measure.FOLDER .. "/fixtures/running.lua")
    local program = context:launch({
        script = source.path, args = arguments, listen = not case.plain, wait = false,
    })
    program.stderr:expect("running\n")
    local session = case.mark and measure.attach(context, { port = program.port }):start()
    if session then
        session:set_breakpoints(source.path, { context:line(case.mark) })
    end
    context:write("go", "")
    if session then
        assert(session:wait().line == context:line(case.mark))
        session:close()
    end
    return read_costs(program)
end

local function set_while_running(runtime, limit, options)
    local ratios = { {}, {}, {} }
    for column, kind in ipairs({ "calls", "loop" }) do
        local costs = measure.side_by_side(options.repeats, WHILE_RUNNING, function(case)
            return measure.within(runtime, run_and_break, case, { tostring(options.scale), kind })
        end, options.summarize)
        for index, cost in ipairs(costs) do
            ratios[index][column] = cost[kind] / costs[1][kind]
        end
    end
    for index = 2, #WHILE_RUNNING do
        report.row(WHILE_RUNNING[index].name, ratios[index], report.RATIO, { at_most = limit })
    end
end

local sections = {}

function sections.debugger(options)
    report.heading("debugger: processor time on moonstep, against its plain run", KINDS)
    slowdowns(measure.MOONSTEP, {
        { ATTACHED, 1.03 },
        { CRASH_FOLDER, 1.01 },
        { IDLE_CAPTURE, 1.01 },
        { MANY_BREAKPOINTS, 1.03 },
        { COLD_BRANCH, 1.03 },
        { STEP_OVER, 1.03 },
        { WATCH, 1.2 },
        { RECORD, 2 },
    }, options)
    false_conditions(measure.MOONSTEP, FALSE_CONDITIONS, 40, options)
    false_conditions(measure.MOONSTEP, { CALLING_CONDITION }, 60, options)
end

function sections.stock(options)
    for _, runtime in ipairs(measure.stock_luas(options)) do
        report.heading("stock " .. runtime.name .. ": processor time against its plain run", KINDS)
        local brief = { scale = options.scale / 2, repeats = options.repeats or 5 }
        -- Addresses, and on LuaJIT the traces of a recursion, make a process slower or faster by
        -- chance. The best time would be the luckiest one's, so these take the median of many.
        local runs = {
            scale = options.scale / (runtime.name == "luajit" and 1 or 4),
            repeats = 6 * brief.repeats,
            summarize = measure.middle,
        }
        slowdowns(runtime, {
            { PLAIN_AGAIN },
            { ATTACHED, 1.02 },
            { ERROR_FILTERS, 1.01 },
            { CRASH_FOLDER, 1.01 },
            { IDLE_CAPTURE, 1.01 },
            { COLD_FUNCTION, 1.05 },
            { COLD_BRANCH, 1.05 },
            { REMOVED, 1.02 },
        }, runs)
        set_while_running(runtime, 1.05, runs)
        false_conditions(runtime, { table.unpack(FALSE_CONDITIONS, 1, 2) }, 150, brief)
        slowdowns(runtime, { { HOOKED_FUNCTION }, { HOOKED_BRANCH } }, brief)
    end
end

return sections
