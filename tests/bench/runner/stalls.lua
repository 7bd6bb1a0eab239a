-- The section on requests that could hold a large program for long, on every Lua.

local measure = require("runner.measure")
local report = require("runner.report")

local HEAP_MEGABYTES, KEYS, DEPTH, PAGE = 1024, 1000000, 100000, 100
-- The stacks of Lua 5.1 and LuaJIT overflow at less than twice this.
local SHORT_DEPTH = 10000
local MODULE = "local M = {}\nfunction M.answer()\n    return %d\nend\nreturn M\n"
local milliseconds = measure.milliseconds

local function peak_megabytes(program)
    local status <close> = assert(io.open(("/proc/%d/status"):format(program.pid)))
    return tonumber(status:read("a"):match("VmHWM:%s*(%d+)")) / 1024
end

local function time_large_heap(context, megabytes)
    local source = context:source(measure.FOLDER .. "/fixtures/large_heap.lua")
    local program = context:launch({
        script = source.path, args = { tostring(megabytes), "small.lua" }, listen = false,
        files = { ["small.lua"] = MODULE:format(1) },
    })
    local session = measure.attach(context, { port = program:await_port() }):start()
    session:set_breakpoints(source.path, { context:line("describe") })
    program:write("\n")
    program.stdout:line()
    program:write("end\n")
    local frame = session:wait() and session:frame()
    local peak = peak_megabytes(program)
    context:write("small.lua", MODULE:format(2))
    local reload = milliseconds(session.reload, session, context:path("small.lua"))
    local growth = (peak_megabytes(program) - peak) / megabytes
    local answer = { expression = "package.loaded.small.answer()", frameId = frame.id }
    assert(session:request("evaluate", answer).result == "2")
    local coroutines = milliseconds(session.variables, session, session:scope("Coroutines"))
    program:signal("sigkill"):wait()
    return reload, growth, coroutines
end

local function time_deep_stack(context, keys, depth)
    local source = context:source(measure.FOLDER .. "/fixtures/deep.lua")
    local program = context:launch({
        script = source.path, args = { tostring(keys), tostring(depth) },
    })
    local session = measure.attach(context, { port = program.port })
    session:set_breakpoints(source.path, { context:line("work") })
    session:wait()
    local frame = session:frame().id
    local page = milliseconds(function()
        local hash = session:request("evaluate", { expression = "hash", frameId = frame })
        assert(#session:variables(hash, { filter = "named", start = 0, count = PAGE }) == PAGE)
    end)
    local completion = milliseconds(function()
        local typed = { text = "hash.key1", column = #"hash.key1" + 1, frameId = frame }
        assert(#session:request("completions", typed).targets > 0)
    end)
    local step = milliseconds(function()
        assert(session:next().line == context:line("work") + 1)
    end)
    program:signal("sigkill"):wait()
    return page, completion, step
end

-- The default filter is on, and stops for neither error.
local function time_deep_errors(context, depth)
    local source = context:source(measure.FOLDER .. "/fixtures/deep_error.lua")
    local program = context:launch({ script = source.path, args = { tostring(depth) } })
    measure.attach(context, { port = program.port }):start()
    local under_pcall, in_coroutine = program.stdout:line(), program.stdout:line()
    program:wait()
    return tonumber(under_pcall), tonumber(in_coroutine)
end

local function time_runtime(runtime, scale)
    local function row(label, time, limit)
        report.row(label, { time }, "%.0f ms", { at_most = limit })
    end
    local megabytes, keys = math.ceil(HEAP_MEGABYTES * scale), math.ceil(KEYS * scale) + PAGE
    local depth = math.ceil((runtime.version == "5.1" and SHORT_DEPTH or DEPTH) * scale)
    report.heading(("stalls on %s: one request each, by the wall clock"):format(runtime.name), {})

    local page, completion, step = measure.within(runtime, time_deep_stack, keys, depth)
    row(("The first page of %d keys"):format(keys), page, 100)
    row("A completion among them", completion, 100)
    row(("A step %d frames deep"):format(depth), step, 100)

    local under_pcall, in_coroutine = measure.within(runtime, time_deep_errors, depth)
    row("An error that deep, which pcall catches", under_pcall, 100)
    row("  which ends a coroutine", in_coroutine, 100)

    local reload, growth, coroutines = measure.within(runtime, time_large_heap, megabytes)
    row(("Reloading a small file with a %d MB heap"):format(megabytes), reload,
        runtime.stock and 1500 or 300)
    report.row("  extra memory, against the heap", { growth }, report.RATIO, { at_most = 0.1 })
    row("The Coroutines scope with that heap", coroutines, 300)
end

return {
    stalls = function(options)
        for _, runtime in ipairs({ measure.MOONSTEP, table.unpack(measure.stock_luas(options)) }) do
            time_runtime(runtime, options.scale)
        end
    end,
}
