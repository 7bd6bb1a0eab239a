-- The section on processes that have no debugger code.

local measure = require("runner.measure")
local report = require("runner.report")

local HEAP_MEGABYTES, SAMPLES = 100, 11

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

return {
    unprepared = function(options)
        local megabytes = math.ceil(HEAP_MEGABYTES * options.scale)
        local runtimes = { measure.MOONSTEP, table.unpack(measure.stock_luas(options)) }
        report.heading(("unprepared: the whole command by the wall clock, with %d MB of objects")
            :format(megabytes), { "stack" })
        for _, runtime in ipairs(runtimes) do
            report.row(runtime.name, { measure.within(runtime, time_stack, megabytes) }, "%.0f ms",
                { at_most = 100 })
        end
    end,
}
