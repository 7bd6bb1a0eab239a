-- The section on going backwards through a recording.

local measure = require("runner.measure")
local report = require("runner.report")

local WRITES, STEPS = 10000000, 101

local function travel(context, options)
    local source = context:source(measure.FOLDER .. "/fixtures/writes.lua")
    local writes = math.ceil(WRITES * options.scale)
    local program = context:launch({ script = source.path, args = { tostring(writes) } })
    local session = measure.attach(context, { port = program.port, record = true })
    session:breakpoint(source.path, context:line("done"))
    local thread = { threadId = session:wait().threadId }

    report.row("One step back, median", { measure.median(STEPS, function()
        return measure.milliseconds(function()
            session:request("stepBack", thread)
            session:event("stopped")
        end)
    end) }, report.MILLISECONDS, { at_most = 1 })

    session:step_back()
    session:watch("account.balance")
    local time = measure.milliseconds(session.reverse_continue, session)
    local label = ("Back to a watched write, over %d others"):format(writes)
    if session.stop.reason == "data breakpoint" then
        report.row(label, { time }, "%.0f ms", { at_most = 1000 })
    else
        report.absent(label, "the history does not reach that far")
    end
end

return {
    history = function(options)
        report.heading("history: time by the wall clock", {})
        if measure.capabilities(measure.MOONSTEP).supportsStepBack then
            measure.within(measure.MOONSTEP, travel, options)
        else
            report.absent("Stepping back", "the server lacks supportsStepBack")
        end
    end,
}
