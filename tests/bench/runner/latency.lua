-- The section on how long each request takes, through each interface.

local uv = require("luv")
local interfaces = require("runner.interfaces")
local measure = require("runner.measure")
local report = require("runner.report")

local SAMPLES, PAGE = 51, 100
local MODULE = "return function()\n    return 1\nend\n"
local milliseconds = measure.milliseconds

local function repeated(operation, ...)
    local arguments = table.pack(...)
    return measure.median(SAMPLES, function()
        return milliseconds(operation, table.unpack(arguments))
    end)
end

local function pause(operations)
    return measure.median(SAMPLES, function()
        operations.continue()
        uv.sleep(3) -- The loop must be under way.
        return milliseconds(operations.pause)
    end)
end

local function paging(expression)
    return function(operations, size)
        if not operations.page then
            return false
        end
        operations.evaluate(expression)
        operations.page(0)
        return measure.median(SAMPLES, function(sample)
            return milliseconds(operations.page, sample * 7919 % (size.items // PAGE) * PAGE)
        end)
    end
end

local function first_page(operations)
    return operations.page ~= nil and milliseconds(function()
        operations.evaluate("hash")
        operations.page(0)
    end)
end

local function breakpoint(operations, size, context)
    return measure.median(SAMPLES, function(sample)
        local path = context:path(("modules/%d.lua"):format(sample * 97 % size.files + 1))
        return milliseconds(operations.breakpoint, path, 2)
    end)
end

local function plain(name, ...)
    local arguments = table.pack(...)
    return function(operations)
        return repeated(operations[name], table.unpack(arguments))
    end
end

-- Those after the stack use the frame that it found.
local FEATURES = {
    { name = "next", sample = plain("next"), label = "From next to the stop" },
    { name = "pause", sample = pause, label = "Pausing a busy loop" },
    { name = "stack", sample = plain("stack"), label = "The top 20 frames" },
    { name = "first_page", sample = first_page, label = "A hash's first page of 100, once" },
    { name = "array", sample = paging("array"), label = "A later page of an array" },
    { name = "hash", sample = paging("hash"), label = "A later page of a hash" },
    { name = "locals", sample = plain("locals"), label = "The frame's locals" },
    { name = "sum", sample = plain("evaluate", "turns + 1"), label = "Evaluating a sum" },
    { name = "text", sample = plain("evaluate", "text"), label = "Evaluating the string" },
    { name = "breakpoint", sample = breakpoint, label = "Setting a breakpoint" },
}

local function time_interface(context, interface, size)
    local token = interface.needs_token
        and context:spawn({ context.cli, "token" }):finish():match("%S+")
    local program = context:launch({
        script = context:source(measure.FOLDER .. "/fixtures/spinning.lua").path,
        args = { tostring(size.items), tostring(size.files), tostring(size.depth) },
        env = { MOONSTEP_TOKEN = token },
    })
    local operations, times = interface.open(context, program, context:mark("spin"), token), {}
    for index, feature in ipairs(FEATURES) do
        times[index] = operations ~= nil and feature.sample(operations, size, context)
    end
    program:signal("sigkill"):wait()
    return times
end

-- The targets are for a direct connection.
local function time_interfaces(context, size, targets)
    local names, columns = {}, {}
    for index = 1, size.files do
        context:write(("modules/%d.lua"):format(index), MODULE)
    end
    for index, interface in ipairs(interfaces) do
        names[index], columns[index] = interface.name, time_interface(context, interface, size)
    end
    report.heading(("latency on %s, %d items, %d files, %d frames: medians by the wall clock")
        :format(context.runtime.name, size.items, size.files, size.depth), names)
    for row, feature in ipairs(FEATURES) do
        local times, limit = {}, targets[feature.name]
        for index, column in ipairs(columns) do
            times[index] = column[row]
        end
        report.row(feature.label, times, report.MILLISECONDS,
            limit and { at_most = limit, column = 1 })
    end
end

return {
    latency = function(options)
        local function scaled(usual, least)
            return math.max(least, math.floor(usual * options.scale))
        end
        local small = { items = 200, files = SAMPLES, depth = 20 }
        local large = {
            items = scaled(1000000, small.items),
            files = scaled(5000, small.files),
            depth = scaled(100000, small.depth),
        }
        measure.within(measure.MOONSTEP, time_interfaces, small, { next = 0.3, pause = 1 })
        measure.within(measure.MOONSTEP, time_interfaces, large,
            { stack = 2, array = 1, hash = 1, breakpoint = 2 })
        measure.within(measure.LUA, time_interfaces, small, { next = 0.5 })
    end,
}
