-- The sections on processes that have no debugger code.

local unprepared = require("harness.unprepared")
local measure = require("runner.measure")
local report = require("runner.report")

local HEAP_MEGABYTES, SAMPLES = 100, 11
local ATTACHES, ATTACHES_PER_HOST = 1000, 10

local function start(context, ...)
    local script = measure.FOLDER .. "/fixtures/unprepared.lua"
    local program = context:spawn({ context.runtime.program, script, ... })
    program.stdout:line()
    return program
end

local function time_stack(context, megabytes)
    local program = start(context, tostring(megabytes))
    return measure.median(SAMPLES, function()
        return measure.milliseconds(function()
            local text = context:spawn({ context.cli, "stack", "--pid", program.pid }):finish()
            assert(text:find("main chunk at "))
        end)
    end)
end

local function attach_and_leave(context, program, environment)
    local command = { context.cli, "attach", "--pid", program.pid }
    return context:spawn(command, { input = "", env = environment }):wait()
end

-- Each sample is a new process, since only the first attach has to load the module.
local function time_attach(context, manner)
    return measure.median(SAMPLES, function()
        local program = start(context, "1", manner)
        local time = measure.milliseconds(function()
            local outcome = attach_and_leave(context, program)
            assert(outcome.stdout:find("Detached"), outcome.stderr)
        end)
        program:signal("sigkill"):wait()
        return time
    end)
end

local KERNELS = { "calls", "loop", "methods", "coroutines" }
local GATE = 'for _ = 1, 2 do print("waiting") io.stdout:flush() io.read() end'

-- The state joins between the two waits, with a breakpoint in the kernels' own file.
local function run_kernels(context, case, scale)
    context:write("idle.lua", "return { function() end }")
    local script = context:source(measure.FOLDER .. "/fixtures/hot.lua").path
    local program = context:spawn({ context.runtime.program, "-e", GATE, script, tostring(scale) })
    program.stdout:line()
    local session = case.attaches and measure.attach(context, { pid = program.pid })
    if session then
        session:breakpoint(script, context:line("hot"))
        session:start()
    end
    program:write("\n").stdout:line()
    if session then
        assert(#session:threads() == 1, "the state has not joined")
        session:detach()
    end
    program:write("\n"):wait(measure.PATIENCE)
    local costs = {}
    local results = program:finish():gsub("(%a+)\t(%d+\t%d+)\t(%S+)", function(kernel, result, time)
        costs[kernel] = tonumber(time)
        return result
    end)
    return results, costs
end

local function slowdowns_after_detach(runtime, options)
    local cases = { { name = "Plain" }, { name = "After a detach", attaches = true } }
    local costs = measure.side_by_side(options.repeats or 5, cases, function(case)
        return measure.within(runtime, run_kernels, case, options.scale)
    end)
    local ratios = {}
    for index, kernel in ipairs(KERNELS) do
        ratios[index] = costs[2][kernel] / costs[1][kernel]
    end
    return ratios
end

-- Before half of the attaches, another is killed at some step.
local function attach_repeatedly(context, count)
    local program = unprepared.start(context, unprepared.threaded_host(context))
    local slowest = 0
    for number = 1, count do
        if math.random(2) == 1 then
            attach_and_leave(context, program, {
                LD_PRELOAD = context.build .. "/tests/embedding/fatal_step.so",
                FATAL_STEP = tostring(math.random(50)),
            })
        end
        slowest = math.max(slowest, measure.milliseconds(function()
            local outcome = attach_and_leave(context, program)
            assert(outcome.stdout:find("Detached"), number .. ": " .. outcome.stderr)
        end))
    end
    local output, errors = program:finish()
    assert(output == "running\n0\n" and errors == "", output .. errors)
    return slowest
end

local sections = {}

function sections.unprepared(options)
    local megabytes = math.ceil(HEAP_MEGABYTES * options.scale)
    report.heading(("unprepared: whole commands by the wall clock; stack with %d MB of objects")
        :format(megabytes), { "stack", "busy", "blocked" })
    for _, runtime in ipairs({ measure.MOONSTEP, table.unpack(measure.stock_luas(options)) }) do
        report.row(runtime.name, { measure.within(runtime, time_stack, megabytes) }, "%.0f ms",
            { at_most = 100 })
        report.row("  attach --pid, and quit", {
            false, measure.within(runtime, time_attach, "busy"),
            (measure.within(runtime, time_attach, "blocked")),
        }, "%.0f ms", { at_most = 200 })
    end
    report.heading("unprepared: processor time after an attach and a detach, against none", KERNELS)
    for _, runtime in ipairs(measure.stock_luas(options)) do
        report.row(runtime.name, slowdowns_after_detach(runtime, options), report.RATIO,
            { at_most = 1.05 })
    end
end

-- A hang, a crash or a changed output ends the run.
function sections.attaches(options)
    local count = math.ceil(ATTACHES * options.scale)
    report.heading(("attaches: the slowest of %d to a busy host with five threads"):format(count),
        { "one host", "new hosts" })
    for _, runtime in ipairs(measure.stock_luas(options)) do
        local slowest = 0
        for _ = 1, math.ceil(count / ATTACHES_PER_HOST) do
            local time = measure.within(runtime, attach_repeatedly, ATTACHES_PER_HOST)
            slowest = math.max(slowest, time)
        end
        report.row(runtime.name, { measure.within(runtime, attach_repeatedly, count), slowest },
            "%.0f ms")
    end
end

return sections
