local harness = require("harness")
local test, check = harness.test, harness.check

local NATIVE = { skip = { stock = "a stock Lua shows an error only to a message handler" } }

-- Each stop, until the program ends, as "filter: error".
local function error_stops(session)
    local stops = {}
    while session:wait_or_end() do
        local details = session:exception()
        stops[#stops + 1] = details.exceptionId .. ": " .. details.description:match("[%w_ ]*$")
        session:continue()
    end
    return stops
end

local EACH_KIND = [[
    local function raise(message) error(message, 0) end
    pcall(raise, "pcall")
    xpcall(raise, tostring, "xpcall")
    pcall(coroutine.wrap(raise), "wrap under pcall")
    coroutine.resume(coroutine.create(raise), "resume")
    coroutine.resume(coroutine.create(coroutine.wrap(raise)), "wrap under resume")
    coroutine.resume(coroutine.create(pcall), raise, "pcall under resume")
    coroutine.wrap(coroutine.wrap(raise))("wrap")
]]

test("an uncaught error stops where it is raised, with its locals", function(t)
    local program = t:launch({
        guarded = true,
        source = [[
            pcall(require, "missing")
            local function load_module(name)
                local module = require(name) -- @require
                return module
            end
            load_module("missing") -- @call
        ]],
    })
    local session = program:attach()
    check.contains(session:stopped_at("require", "exception").text, "module 'missing' not found")
    check.equal(session:evaluate("name"), "missing")
    check.equal(#session:stack(), 2)
    local details = session:exception()
    check.like(details, { exceptionId = "uncaught", breakMode = "unhandled" })
    check.contains(details.details.stackTrace, "main.lua:" .. t:line("call"))
    session:continue()
    check.contains(select(2, program:finish(1)), "module 'missing' not found")
end)

test("on_error stops under xpcall, and an error object keeps its identity", function(t)
    local program = t:launch([[
        local thrown = setmetatable({}, { __tostring = function() return "custom" end })
        local _, caught = xpcall(function()
            error(thrown) -- @raise
        end, require("moonstep").on_error)
        print(caught == thrown)
    ]])
    local session = program:attach()
    session:stopped_at("raise", "exception")
    check.contains(session:exception().description, "custom")
    session:continue()
    check.equal(program:finish(), "true\n")
end)

test("a stack overflow can be looked at", function(t)
    local program = t:launch({
        guarded = true,
        source = [[
            local function descend(depth)
                return 1 + descend(depth + 1) -- @descend
            end
            descend(1)
        ]],
    })
    local session = program:attach()
    check.contains(session:wait().text, "stack overflow")
    check.equal(session:stack(20)[20].line, t:line("descend"))
    session:continue()
    check.contains(select(2, program:finish(1)), "stack overflow")
end)

-- The console's lines about errors that did not stop, as "filter: error".
local function logged_errors(session)
    local lines = {}
    for _, output in ipairs(session:events("output")) do
        local filter, message = output.output:match("the filter '(%w+)' is off: (.*)\n")
        lines[#lines + 1] = filter and filter .. ": " .. message
    end
    return lines
end

-- Attaches to a program that is already running, and then lets it go on to `source`.
local function attach_to_running(t, source, options)
    options = options or {}
    options.source, options.wait = 'io.read() require("moonstep").poll() ' .. source, false
    local program = t:launch(options)
    local session = program:attach()
    if options.filters then
        session:break_on_errors(options.filters)
    end
    session:start()
    program:write("\n")
    return session, program
end

test("by default, errors that the program catches do not stop it", NATIVE, function(t)
    for _, has_waited in ipairs({ true, false }) do
        local session = has_waited and t:launch(EACH_KIND):attach()
            or attach_to_running(t, EACH_KIND)
        check.equal(error_stops(session), { "uncaught: wrap" })
        check.equal(logged_errors(session), { "coroutine: resume", "coroutine: wrap under resume" })
    end
end)

test("errors that a running interpreter survives do not stop it", NATIVE, function(t)
    local session, program = attach_to_running(t, [[
        setmetatable({}, { __gc = function() error("finalizer", 0) end })
        collectgarbage()
        load(function() error("reader", 0) end)
        local closed = coroutine.create(function()
            local _ <close> = setmetatable({}, { __close = function() error("close", 0) end })
            coroutine.yield()
        end)
        coroutine.resume(closed)
        coroutine.close(closed)
    ]], { options = { "-i" } })
    program:write("error('prompt', 0)\n")
    program:close_input()
    check.equal(error_stops(session), {})
    check.equal(
        logged_errors(session),
        { "host: finalizer", "host: reader", "host: close", "host: prompt" }
    )
    program:finish()
end)

local HANDLED = [[
    local moonstep = require("moonstep")
    xpcall(function() error("on_error", 0) end, moonstep.on_error)
    xpcall(function() error("guard", 0) end, moonstep.guard(tostring))
]]

test("in a running program, on_error and guard stop only under the filter host", function(t)
    local session = attach_to_running(t, HANDLED)
    check.equal(error_stops(session), {})
    check.equal(logged_errors(session), { "host: on_error", "host: guard" })

    session = attach_to_running(t, HANDLED, { filters = { "uncaught", "host" } })
    check.equal(error_stops(session), { "host: on_error", "host: guard" })
    check.equal(logged_errors(session), {})

    session = attach_to_running(t, HANDLED, { filters = {} })
    check.equal({ error_stops(session), logged_errors(session) }, { {}, {} })
end)

test("a program that waited for one client is a running service to the next", function(t)
    local program = t:launch('io.read() require("moonstep").poll() ' .. HANDLED)
    program:attach():detach()
    local session = program:attach():start()
    program:write("\n")
    check.equal(error_stops(session), {})
    check.equal(#logged_errors(session), 2)
end)

test("a flood of errors is cut short in the console, and all of it is counted", function(t)
    local session, program = attach_to_running(t, [[
        local function flood()
            for _ = 1, 1000 do
                xpcall(function() error("again") end, require("moonstep").on_error) -- @raise
            end
        end
        flood()
        io.read()
        flood()
    ]])
    local shown, total, periods = 0, 0, 1
    local function count_up_to(wanted)
        while total < wanted do
            local output = session:event("output")
            local left_out = tonumber(output.output:match("^(%d+) more error"))
            if left_out then
                total, periods = total + left_out, periods + 1
            else
                check.like(output, { line = t:line("raise"), source = { path = program.path } })
                total, shown = total + 1, shown + 1
            end
        end
        check.equal(total, wanted)
    end
    count_up_to(1000)
    program:write("\n")
    count_up_to(2000)
    check.equal(shown <= 5 * periods, true, ("%d lines in %d periods"):format(shown, periods))
    program:finish()
end)

test("the adapter offers the server's filters, with the same defaults", {
    only = "moonstep",
}, function(t)
    local function filters_of(session)
        local filters = {}
        for index, filter in ipairs(session.capabilities.exceptionBreakpointFilters) do
            filters[index] = { filter.filter, filter.label, filter.default or false }
        end
        return filters
    end
    local through_adapter = require("harness.adapter").launch(t, "")
    check.equal(filters_of(through_adapter), filters_of(t:launch(""):attach()))
end)

test("each filter can be chosen alone, and each error stops once", NATIVE, function(t)
    local function stops_with(filters)
        local session = t:launch(EACH_KIND):attach()
        session:break_on_errors(filters)
        return error_stops(session)
    end
    check.equal(stops_with({}), {})
    check.equal(stops_with({ "uncaught" }), { "uncaught: wrap" })
    check.equal(stops_with({ "host" }), {})
    check.equal(stops_with({ "coroutine" }), {
        "coroutine: resume",
        "coroutine: wrap under resume",
    })
    check.equal(stops_with({ "all", "uncaught" }), {
        "all: pcall",
        "all: xpcall",
        "all: wrap under pcall",
        "all: resume",
        "all: wrap under resume",
        "all: pcall under resume",
        "uncaught: wrap",
    })
    check.equal(
        stops_with({ { filterId = "all", condition = "error == 'xpcall' or message == 'wrap'" } }),
        { "all: xpcall", "all: wrap" }
    )
end)

test("an error in a wrapped coroutine stops inside it", NATIVE, function(t)
    local session = t:launch([[
        coroutine.wrap(function(settings)
            local key = "depth"
            return settings[key] -- @index
        end)(nil)
    ]]):attach()
    session:stopped_at("index", "exception")
    check.equal(session:evaluate("key"), "depth")
end)

test("errors of the debugger's own evaluations never stop", function(t)
    local session, program = t:debug('print("done") -- @print', "print")
    session:break_on_errors({ "all" })
    check.raises("mine", session.evaluate, session, "error('mine')")
    check.raises("not stopped at an error", session.exception, session)
    session:continue()
    check.equal(program:finish(), "done\n")
end)

test("a filter that cannot work is refused with the reason", function(t)
    local set = t:launch(""):attach():request("setExceptionBreakpoints", {
        filters = { "uncaught", "all", "sometimes" },
    }).breakpoints
    check.equal({ set[1].verified, set[2].verified }, { true, not t.runtime.stock })
    check.contains(set[3].message, "uncaught, host, coroutine and all")
end)

test("a guarded handler stops at the error, and then has the last word", function(t)
    local program = t:launch([[
        local handler = require("moonstep").guard(function(problem) return problem.code end)
        print(xpcall(function()
            error({ code = 7 }) -- @raise
        end, handler))
    ]])
    local session = program:attach()
    session:stopped_at("raise", "exception")
    session:continue()
    check.equal(program:finish(), "false\t7\n")
end)
