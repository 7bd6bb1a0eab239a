-- What the sections share: the runtimes, a scratch folder, clocks and statistics.

local uv = require("luv")
local client = require("moonstep.client")
local Context = require("harness.context")

local measure = {
    FOLDER = Context.root .. "/tests/bench",
    -- Nothing here should take a tenth of this, in seconds.
    PATIENCE = 300,
}

local FEWEST_SAMPLES, ENOUGH_MILLISECONDS = 5, 1000

local function stock(name, version)
    local module = ("%s/debugserver/moonstep-%s.so"):format(Context.build, version)
    return { name = name, program = name, version = version, module = module, stock = true }
end

measure.MOONSTEP = { name = "moonstep", program = Context.build .. "/debugserver/moonstep" }
measure.LUA = stock("lua5.4", "5.4")
measure.LUAJIT = stock("luajit", "5.1")

local function is_on_path(program)
    for folder in os.getenv("PATH"):gmatch("[^:]+") do
        if uv.fs_access(folder .. "/" .. program, "X") then
            return true
        end
    end
    return false
end

-- The stock Luas that the options name, or else all that are installed and have a module.
function measure.stock_luas(options)
    local chosen = {}
    for _, name in ipairs({ "lua5.1", "lua5.2", "lua5.3", "lua5.4", "lua5.5", "luajit" }) do
        local runtime = stock(name, name:match("%d%.%d") or "5.1")
        local is_present = is_on_path(name) and uv.fs_stat(runtime.module)
        if options.luas[name] or (is_present and not next(options.luas)) then
            table.insert(chosen, runtime)
        end
    end
    return chosen
end

-- Gives `action` a context of the harness, and ends its processes afterwards.
function measure.within(runtime, action, ...)
    local context = Context.new(runtime)
    local outcome = table.pack(xpcall(action, debug.traceback, context, ...))
    local evidence = not outcome[1] and context:evidence()
    local faults = context:close()
    if evidence or #faults > 0 then
        table.insert(faults, 1, evidence and outcome[2] .. "\n" .. evidence or "")
        error(table.concat(faults, "\n"), 0)
    end
    return table.unpack(outcome, 2, outcome.n)
end

-- The harness's sessions keep every message and wait in its event loop, which would be timed too.
function measure.attach(context, options)
    options.timeout = measure.PATIENCE
    local session = client.attach(options)
    context:defer(function()
        session:close()
    end)
    return session
end

-- The time by the wall clock that one call takes.
function measure.milliseconds(action, ...)
    local started = uv.hrtime()
    action(...)
    return (uv.hrtime() - started) / 1e6
end

-- Calls `sample` with 1 to `count`, and gives the median of the milliseconds that it returns.
-- A slow operation gets fewer calls.
function measure.median(count, sample)
    local samples, total = {}, 0
    repeat
        samples[#samples + 1] = sample(#samples + 1)
        total = total + samples[#samples]
    until #samples == count or #samples >= FEWEST_SAMPLES and total > ENOUGH_MILLISECONDS
    return measure.middle(samples)
end

function measure.geometric_mean(numbers)
    local sum = 0
    for _, number in ipairs(numbers) do
        sum = sum + math.log(number)
    end
    return math.exp(sum / #numbers)
end

local function least(numbers)
    return math.min(table.unpack(numbers))
end

function measure.middle(numbers)
    table.sort(numbers)
    return numbers[(#numbers + 1) // 2]
end

-- Runs the contenders in turn, several times over, so that a change in the machine's load falls on
-- all of them. `run` gives an output, which must always be the same, and a table of costs. Gives
-- the least of each cost, or what `summarize` makes of them, for each contender.
function measure.side_by_side(repeats, contenders, run, summarize)
    local results, expected = {}, nil
    for _ = 1, repeats do
        for index, contender in ipairs(contenders) do
            local output, costs = run(contender)
            expected = expected or output
            if output ~= expected then
                error(("%s printed\n%s\ninstead of\n%s"):format(contender.name, output, expected))
            end
            results[index] = results[index] or {}
            for name, cost in pairs(costs) do
                results[index][name] = results[index][name] or {}
                table.insert(results[index][name], cost)
            end
        end
    end
    for _, result in ipairs(results) do
        for name, samples in pairs(result) do
            result[name] = (summarize or least)(samples)
        end
    end
    return results
end

return measure
