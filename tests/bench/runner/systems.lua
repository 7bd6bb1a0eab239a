-- The section on each system's release. All are emulated here, so the figures are upper bounds.

local uv = require("luv")
local measure = require("runner.measure")
local report = require("runner.report")

local SYSTEMS = {
    { target = "linux-x64", runtime = "moonstep", label = "Linux x86-64, glibc 2.17, under qemu" },
    { target = "linux-arm64", runtime = "moonstep", label = "Linux arm64, under qemu" },
    { target = "alpine-x64", runtime = "lua5.1", label = "musl x86-64, Lua 5.1" },
    { target = "win32-x64", runtime = "moonstep", label = "Windows, under wine" },
}

local function time_system(context, system)
    local scenario = measure.FOLDER .. "/fixtures/timed_requests.lua"
    local run = context:spawn({
        context.root .. "/dev", "portable", system.target, "--runtime", system.runtime, scenario,
    })
    run:wait(measure.PATIENCE)
    local step, page, stack = run:finish():match("# milliseconds: (%S+) (%S+) (%S+)")
    report.row(system.label, { tonumber(step), tonumber(page), tonumber(stack) },
        report.MILLISECONDS)
end

return {
    systems = function()
        report.heading("systems: medians by the wall clock, through TLS",
            { "step", "100 values", "1000 frames" })
        for _, system in ipairs(SYSTEMS) do
            if uv.fs_stat(("%s/../../build/portable/%s"):format(measure.FOLDER, system.target)) then
                measure.within(measure.MOONSTEP, time_system, system)
            else
                print(("No figures for %s: run ./dev dist first"):format(system.target))
            end
        end
    end,
}
