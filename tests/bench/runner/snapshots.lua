-- The section on snapshots: the program's pause, and the time to write, open and analyze one.

local uv = require("luv")
local client = require("moonstep.client")
local measure = require("runner.measure")
local report = require("runner.report")

local HEAP_MEGABYTES, PAUSE_COUNT = { 100, 1024 }, 5
local milliseconds = measure.milliseconds

local function processor_milliseconds(program)
    local file <close> = assert(io.open(("/proc/%d/schedstat"):format(program.pid)))
    return file:read("n") / 1e6
end

-- The program is stopped, so all that its thread does meanwhile is the pause. The request's own
-- time adds the way there and back, and any wait for a processor.
local function time_pause(session, program)
    local pauses, requests = {}, {}
    for index = 1, PAUSE_COUNT do
        local before = processor_milliseconds(program)
        requests[index] = milliseconds(session.request, session, "moonstep/snapshot")
        session:request("moonstep/readSnapshot", { cancel = true })
        session:threads()
        pauses[index] = processor_milliseconds(program) - before
    end
    table.sort(pauses)
    table.sort(requests)
    return { pauses[(PAUSE_COUNT + 1) // 2], requests[(PAUSE_COUNT + 1) // 2] }
end

local function time_snapshot(context, megabytes)
    local source = context:source(measure.FOLDER .. "/fixtures/large_heap.lua")
    local program = context:launch({
        script = source.path, args = { tostring(megabytes) }, listen = false,
    })
    local port, path = program:await_port(), context:path("heap.moonstep")
    local session = measure.attach(context, { port = port }):start()
    session:set_breakpoints(source.path, { context:line("describe") })
    program:write("\n")
    program.stdout:line()
    program:write("end\n")
    session:wait()
    local pause = time_pause(session, program)
    local writing = milliseconds(function()
        context:spawn({ context.cli, "snapshot", tostring(port), "-o", path }):finish()
    end)
    program:signal("sigkill"):wait()
    local opened
    local opening = milliseconds(function()
        opened = client.open(path, { timeout = measure.PATIENCE })
    end)
    assert(opened.stop.line == context:line("describe"))
    opened:close()
    local analyzing = milliseconds(function()
        local lines = context:spawn({ context.cli, "heap", path }):finish()
        assert(lines:find("\npages (local of the main chunk", 1, true), lines)
    end)
    return pause, writing, opening, analyzing, uv.fs_stat(path).size / 2 ^ 20
end

local function time_runtime(runtime, megabytes)
    local pause, writing, opening, analyzing, size =
        measure.within(runtime, time_snapshot, megabytes)
    local hundreds = megabytes / 100
    report.heading(("snapshots on %s, of a %d MB heap"):format(runtime.name, megabytes), {})
    report.row("The program's pause", { pause[1] }, "%.1f ms", { at_most = 3 * hundreds })
    report.row("  the whole request, by the wall clock", { pause[2] }, "%.1f ms")
    report.row("Writing", { writing }, "%.0f ms", { at_most = 1000 * hundreds })
    report.row("Opening", { opening }, "%.0f ms", { at_most = 1000 * hundreds })
    report.row("The heap report", { analyzing }, "%.0f ms", { at_most = 1000 * hundreds })
    report.row("The file", { size }, "%.0f MB")
end

return {
    snapshots = function(options)
        for _, runtime in ipairs({ measure.MOONSTEP, table.unpack(measure.stock_luas(options)) }) do
            for _, megabytes in ipairs(HEAP_MEGABYTES) do
                time_runtime(runtime, math.ceil(megabytes * options.scale))
            end
        end
    end,
}
