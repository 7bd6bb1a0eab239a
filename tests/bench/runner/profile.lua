-- The section on profiles: what they cost, and how near their shares are to a known split.

local cjson = require("cjson")
local measure = require("runner.measure")
local report = require("runner.report")

local SHARE_ROUNDS, COST_ROUNDS = 1000, 100
local PERCENT = 100
local POINTS = "%.1f"

local function read_seconds(output)
    local seconds = {}
    for name, time in output:gmatch("(%S+)\t(%S+)") do
        seconds[name] = tonumber(time)
    end
    return seconds
end

-- The program has no debugger code. Gives its own account of its time, and the profile's summary.
local function run(context, subject, rounds, way)
    local script = context:source(measure.FOLDER .. "/fixtures/split.lua").path
    local command = { context.runtime.program, script, tostring(rounds) }
    if subject.option then
        table.insert(command, 2, subject.option)
    end
    local program = context:spawn(command)
    program.stdout:line()
    local profiler = way and context:spawn({
        context.cli, "profile", "--json", "--seconds", "3600", "--pid", program.pid,
        way == "outside" and "--outside" or nil,
    })
    if profiler then
        profiler.stderr:expect("Sampling")
    end
    program:write("\n"):wait(measure.PATIENCE)
    local summary = profiler and cjson.decode((profiler:finish()))
    return read_seconds(program:finish()), summary, context:line("arithmetic")
end

local function share(rows, field, name, line)
    for _, row in ipairs(rows) do
        if row.name == name and (not line or row.line == line) then
            return row[field]
        end
    end
    return 0
end

-- In points of the whole: the worst error of a phase, the error of the split of brief calls, and
-- their share. The last figure is how much of a loop's time is given to the line of its body.
local function errors_of(subject, options, way)
    local rounds = math.ceil(SHARE_ROUNDS * options.scale)
    local seconds, summary, line = measure.within(subject.runtime, run, subject, rounds, way)
    local functions, worst = summary.functions, 0
    for _, name in ipairs({ "arithmetic", "produce", "string.find", "calling" }) do
        local difference = share(functions, "total", name) - seconds[name] / seconds.all
        worst = math.max(worst, math.abs(difference))
    end
    local seldom, often = share(functions, "self", "seldom"), share(functions, "self", "often")
    local loop = share(functions, "self", "arithmetic")
    return {
        PERCENT * worst,
        not subject.is_compiled and PERCENT * math.abs(seldom - (seldom + often) / 4),
        PERCENT * (seldom + often),
        loop > 0 and PERCENT * share(summary.lines, "self", "arithmetic", line) / loop,
    }
end

local function slowdowns_of(subject, options)
    local rounds = math.ceil(COST_ROUNDS * options.scale)
    local cases = { { name = "Plain" }, { name = "inside" }, { name = "outside" } }
    local costs = measure.side_by_side(options.repeats or 5, cases, function(case)
        local way = case ~= cases[1] and case.name
        return "", { all = measure.within(subject.runtime, run, subject, rounds, way).all }
    end)
    return { costs[2].all / costs[1].all, costs[3].all / costs[1].all }
end

local function list_subjects(options)
    local subjects = { { name = "moonstep", runtime = measure.MOONSTEP } }
    for _, runtime in ipairs(measure.stock_luas(options)) do
        local is_luajit = runtime.name == "luajit"
        table.insert(subjects, { name = runtime.name, runtime = runtime, is_compiled = is_luajit })
        if is_luajit then
            table.insert(subjects, { name = "luajit -joff", runtime = runtime, option = "-joff" })
        end
    end
    return subjects
end

-- Chance alone moves a share of 1,000 samples by up to 3 points.
local function report_shares(subjects, options)
    report.heading("profile: errors against a known split, in points of a percent",
        { "phases", "brief", "in brief", "on line" })
    for _, subject in ipairs(subjects) do
        local inside = errors_of(subject, options, "inside")
        local units = { POINTS, POINTS, "%.0f%%", "%.0f%%" }
        report.row(subject.name, inside, units, { at_most = 5, column = 1 })
        report.row("  with --outside", errors_of(subject, options, "outside"), units)
    end
end

return {
    profile = function(options)
        local subjects = list_subjects(options)
        report_shares(subjects, options)
        report.heading("profile: processor time of all threads, against no debugger code",
            { "--pid", "--outside" })
        for _, subject in ipairs(subjects) do
            report.row(subject.name, slowdowns_of(subject, options), "%.3fx", { at_most = 1.03 })
        end
    end,
}
