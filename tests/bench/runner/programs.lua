-- The sections on the VM alone, against lua5.4.

local uv = require("luv")
local measure = require("runner.measure")
local report = require("runner.report")

local RATIO = report.RATIO
local LUA, MOONSTEP = measure.LUA, measure.MOONSTEP
local INTERPRETED_LUAJIT = { name = "luajit -joff", program = "luajit", option = "-joff" }
local NEEDS_LUA_54 = { checksums = true }

local function list_programs(set, options)
    local programs, folder = {}, measure.FOLDER .. "/" .. set
    for file in uv.fs_scandir_next, (assert(uv.fs_scandir(folder))) do
        local name = file:match("(.*)%.lua$")
        if name and (options.programs[name] or not next(options.programs)) then
            table.insert(programs, { name = name, path = folder .. "/" .. file })
        end
    end
    return programs
end

local function run_metered(context, runtime, path, scale)
    local command = { runtime.program, measure.FOLDER .. "/fixtures/metered.lua", path, scale }
    if runtime.option then
        table.insert(command, 2, runtime.option)
    end
    local process = context:spawn(command, { cwd = context.root })
    process:wait(measure.PATIENCE)
    local output, meter = process:finish()
    local seconds, kilobytes = meter:match("^(%S+) (%d+)\n$")
    return output, { time = tonumber(seconds), memory = tonumber(kilobytes) }
end

local function compare(runtimes, path, scale, repeats)
    return table.unpack(measure.side_by_side(repeats, runtimes, function(runtime)
        return measure.within(runtime, run_metered, runtime, path, tostring(scale))
    end))
end

local function speed(set, options)
    local programs = list_programs(set, options)
    if #programs == 0 then
        return
    end
    report.heading(set .. ": our speed, that of luajit -joff, and our peak memory, against lua5.4",
        { "lua5.4", "moonstep", "luajit", "memory" })
    local repeats = options.repeats or 3
    local ours, theirs, most_memory, compiling = {}, {}, 0, nil
    for _, program in ipairs(programs) do
        local runtimes = { LUA, MOONSTEP }
        runtimes[3] = not NEEDS_LUA_54[program.name] and INTERPRETED_LUAJIT or nil
        local lua, moonstep, luajit = compare(runtimes, program.path, options.scale, repeats)
        local memory, luajit_speed = moonstep.memory / lua.memory, luajit and lua.time / luajit.time
        ours[#ours + 1], theirs[#theirs + 1] = lua.time / moonstep.time, luajit_speed
        most_memory = math.max(most_memory, memory)
        compiling = program.name == "compile" and moonstep.time / lua.time or compiling
        report.row(program.name, { lua.time * 1000, ours[#ours], luajit_speed or false, memory },
            { "%.0f ms", RATIO, RATIO, RATIO })
    end
    local luajit_mean = #theirs > 0 and measure.geometric_mean(theirs)
    report.row("Geometric mean", { false, measure.geometric_mean(ours), luajit_mean }, RATIO,
        { at_least = 2.1, column = 2 })
    report.row("Slowest program", { false, math.min(table.unpack(ours)) }, RATIO,
        { at_least = 1.4 })
    report.row("Most memory", { false, false, false, most_memory }, RATIO, { at_most = 1.2 })
    if compiling then
        report.row("Time to compile a large file", { false, compiling }, RATIO, { at_most = 1.3 })
    end
end

local sections = {}

function sections.tuned(options)
    speed("tuned", options)
end

function sections.untuned(options)
    speed("untuned", options)
end

function sections.startup(options)
    report.heading("startup: an empty script", { "lua5.4", "moonstep", "more" })
    local lua, moonstep = table.unpack(measure.within(LUA, function(context)
        local path, repeats = context:write("empty.lua", "").path, (options.repeats or 3) * 15
        return measure.side_by_side(repeats, { LUA, MOONSTEP }, function(runtime)
            local output, costs = run_metered(context, runtime, path, "1")
            costs.time = measure.milliseconds(function()
                context:spawn({ runtime.program, path }):finish()
            end)
            return output, costs
        end)
    end))
    report.row("From start to exit", { lua.time, moonstep.time, moonstep.time - lua.time },
        report.MILLISECONDS, { at_most = 2, column = 3 })
    report.row("Peak memory", { lua.memory, moonstep.memory, moonstep.memory - lua.memory },
        "%d KB")
end

-- Costs are counted above those of an empty script, since a slow start would flatter the ratio.
-- Below the floor they are noise.
local FLOORS = { time = 0.001, memory = 1024 }
local function growth(cost, empty, small, large)
    local function net(run)
        return math.max(run[cost] - empty[cost], FLOORS[cost])
    end
    return net(large) / net(small)
end

function sections.growth(options)
    report.heading("growth: the cost of ten times the input, on lua5.4 and on moonstep",
        { "time", "ours", "memory", "ours" })
    local runtimes, repeats = { LUA, MOONSTEP }, options.repeats or 1
    local lua_empty, ours_empty = compare(runtimes, "/dev/null", 1, 5)
    local times, memories = {}, {}
    for _, set in ipairs({ "tuned", "untuned" }) do
        for _, program in ipairs(list_programs(set, options)) do
            local lua, ours = compare(runtimes, program.path, options.scale / 4, repeats + 1)
            local lua_10, ours_10 = compare(runtimes, program.path, options.scale * 2.5, repeats)
            local row = {
                growth("time", lua_empty, lua, lua_10),
                growth("time", ours_empty, ours, ours_10),
                growth("memory", lua_empty, lua, lua_10),
                growth("memory", ours_empty, ours, ours_10),
            }
            times[#times + 1], memories[#memories + 1] = row[2] / row[1], row[4] / row[3]
            report.row(program.name, row, "%.1fx")
        end
    end
    local means = { false, measure.geometric_mean(times), false, measure.geometric_mean(memories) }
    report.row("Ours over lua5.4's, geometric mean", means, RATIO, { at_most = 1 })
end

return sections
