-- The section on going backwards through a recording.

local measure = require("runner.measure")
local report = require("runner.report")

local WRITES, STEPS = 10000000, 101
local MEGABYTES = 1024 -- The usual limit holds fewer writes than that.

local function travel(context, options)
    local source = context:source(measure.FOLDER .. "/fixtures/writes.lua")
    local writes = math.ceil(WRITES * options.scale)
    local program = context:launch({ script = source.path, args = { tostring(writes) } })
    local session = measure.attach(context,
        { port = program.port, record = true, recordLimit = MEGABYTES })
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
    assert(session.stop.line == context:line("culprit"), "the history does not reach the write")
    report.row(("Back to a watched write, over %d others"):format(writes), { time }, "%.0f ms",
        { at_most = 1000 })
end

return {
    history = function(options)
        report.heading("history: time by the wall clock", {})
        measure.within(measure.MOONSTEP, travel, options)
    end,
}
