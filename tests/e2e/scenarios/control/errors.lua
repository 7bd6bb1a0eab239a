local harness = require("harness")
local test, check = harness.test, harness.check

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
    local function calling(body) -- A coroutine of Lua 5.1 cannot start in C.
        return _VERSION == "Lua 5.1" and not jit and function(...) return body(...) end or body
    end
    pcall(raise, "pcall")
    xpcall(function() raise("xpcall") end, tostring)
    pcall(coroutine.wrap(raise), "wrap under pcall")
    coroutine.resume(coroutine.create(raise), "resume")
    coroutine.resume(coroutine.create(calling(coroutine.wrap(raise))), "wrap under resume")
    coroutine.resume(coroutine.create(calling(pcall)), raise, "pcall under resume")
    coroutine.wrap(calling(coroutine.wrap(raise)))("wrap")
]]

test("an uncaught error stops where it is raised, with its locals", function(t)
    local program = t:launch({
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

test("the catcher of an error is found under many frames and tail calls", function(t)
    local program = t:launch([[
        local function spin(turns, after, ...)
            if turns == 0 then return after(...) end
            return spin(turns - 1, after, ...)
        end
        local function descend(levels, message)
            if levels == 0 then error(message, 0) end
            return 1 + spin(levels == 100 and 70000 or levels % 3, descend, levels - 1, message)
        end
        pcall(descend, 3000, "pcall")
        coroutine.resume(coroutine.create(function() pcall(descend, 3000, "inner") end))
        coroutine.resume(coroutine.create(descend), 3000, "resume")
        descend(3000, "fatal")
    ]])
    local session = program:attach()
    session:break_on_errors({ "uncaught", "coroutine" })
    check.equal(error_stops(session), { "coroutine: resume", "uncaught: fatal" })
    program:finish(1)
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
        source = [[
            local function descend(depth)
                local deepest = descend(depth + 1) -- @descend
                return deepest + depth
            end
            descend(1)
        ]],
    })
    local session = program:attach()
    check.contains(session:wait().text, "stack overflow")
    check.equal(session:stack(20)[20].line, t:line("descend"))
    check.equal(session:evaluate("depth > 1000"), true)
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

test("by default, errors that the program catches do not stop it", function(t)
    for _, has_waited in ipairs({ true, false }) do
        local session = has_waited and t:launch(EACH_KIND):attach()
            or attach_to_running(t, EACH_KIND)
        check.equal(error_stops(session), { "uncaught: wrap" })
        check.equal(logged_errors(session), { "coroutine: resume", "coroutine: wrap under resume" })
    end
end)

test("errors that a running interpreter survives do not stop it", function(t)
    local source, expected = 'load(function() error("reader", 0) end)', {}
    if t.runtime.version >= "5.4" then
        source = source .. [[
            setmetatable({}, { __gc = function() error("finalizer", 0) end })
            collectgarbage()
            local closed = coroutine.create(function()
                local _ <close> = setmetatable({}, { __close = function() error("close", 0) end })
                coroutine.yield()
            end)
            coroutine.resume(closed)
            coroutine.close(closed)
        ]]
        expected = { "host: finalizer", "coroutine: close" }
    end
    local session = attach_to_running(t, source .. ' error("last", 0)')
    check.equal(error_stops(session), { "uncaught: last" })
    check.equal(logged_errors(session), expected)

    local program
    session, program = attach_to_running(t, "print('ready')", { options = { "-i" } })
    program.stdout:expect("ready")
    program:write("error('prompt', 0)\n")
    program:close_input()
    check.equal({ error_stops(session), logged_errors(session) }, { {}, { "host: prompt" } })
    program:finish()
end)

test("an interpreter is known under any name, and through a loader", function(t)
    if not t.runtime.stock then
        t:skip("Moonstep's own program does not have to be recognised")
    end
    local search = { "sh", "-c", 'realpath "$(command -v "$0")"', t.runtime.program }
    local program = t:spawn(search).stdout:line()
    local loader = assert(t:read(program):match("/[%w/_-]*/ld%-[%w_.-]+"))
    t:spawn({ "ln", "-s", program, "renamed" }):finish()
    -- The harness puts the interpreter's usual name after a wrapper.
    local loaded = ("%s --library-path /none '%s'"):format(loader, program)
    for _, start in ipairs({ "./renamed", loaded }) do
        local wrapper = { "sh", "-c", "exec " .. start .. ' "$@"' }
        local session = attach_to_running(t, 'error("last", 0)', { wrapper = wrapper })
        check.equal(error_stops(session), { "uncaught: last" })

        local options = { wrapper = wrapper, options = { "-i" } }
        local prompt
        session, prompt = attach_to_running(t, "print(1)", options)
        prompt.stdout:expect("1\n")
        prompt:write("error('prompt', 0)\n")
        prompt:close_input()
        check.equal({ error_stops(session), logged_errors(session) }, { {}, { "host: prompt" } })
    end
end)

test("the nearest protected call decides, whether it is the host's or pcall", function(t)
    local session = attach_to_running(t, [[
        local function raise(message) error(message, 0) end
        local function in_reader(action) return load(function() action() end) end
        local function in_sort(action) table.sort({ 1, 2 }, function() action() end) end
        pcall(in_reader, function() raise("reader in pcall") end)
        in_reader(function() pcall(raise, "pcall in reader") end)
        pcall(in_sort, function() raise("sort in pcall") end)
        pcall(nil)
        pcall(load, nil)
        in_sort(function() raise("sort") end)
    ]], { filters = { "uncaught", "host" } })
    check.equal(error_stops(session), { "uncaught: sort" })
end)

test("errors that load and coroutine.close return are the program's to handle", function(t)
    local source = 'load(function() error("reader", 0) end)'
    local expected = { "all: reader" }
    if t.runtime.version >= "5.4" then
        source = source .. [[
            local closed = coroutine.create(function()
                local _ <close> = setmetatable({}, { __close = function() error("close", 0) end })
                coroutine.yield()
            end)
            coroutine.resume(closed)
            coroutine.close(closed)
        ]]
        expected[2] = "coroutine: close"
    end
    check.equal(error_stops(t:launch(source):attach()), {})
    local session = t:launch(source):attach()
    session:break_on_errors({ "all", "coroutine", "host" })
    check.equal(error_stops(session), expected)
end)

test("an error stops once through a traceback or a helper, but a new one stops", function(t)
    local session = t:launch([[
        local function work(problem) error(problem, 0) end
        local function rethrow(problem) error(problem, 0) end
        local function finish(_, problem) error(problem, 0) end
        pcall(function()
            local _, problem = xpcall(function() work("traced") end, debug.traceback)
            error(problem)
        end)
        pcall(function() rethrow(select(2, pcall(work, "helper"))) end)
        pcall(function() return finish(pcall(work, "tail")) end)
        pcall(function() pcall(work, "retried") work("retried") end)
        pcall(function() pcall(work, "sibling") pcall(rethrow, "sibling") end)
        pcall(function() pcall(work, "end") rethrow("friend") end)
    ]]):attach()
    session:break_on_errors({ "all" })
    check.equal((table.concat(error_stops(session), " "):gsub("all: ", "")),
        "traced helper tail retried retried sibling sibling end friend")
end)

test("a message handler that fails on its own error stops once", function(t)
    local session = t:launch([[
        xpcall(function() error("first", 0) end, function() error("handler", 0) end)
        error("last", 0)
    ]]):attach()
    session:break_on_errors({ "all" })
    check.equal(error_stops(session), { "all: first", "all: handler", "all: last" })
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

test("each filter can be chosen alone, and each error stops once", function(t)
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

test("an error in a wrapped coroutine stops inside it", function(t)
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
    check.equal({ set[1].verified, set[2].verified }, { true, true })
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

test("the stop comes before the message handler, and shows the error itself", function(t)
    local program = t:launch([[
        local function work(order)
            return order.price * 2 -- @raise
        end
        xpcall(function() work({}) end, function(problem)
            problem = nil
            os.exit(3)
        end)
    ]])
    local session = program:attach()
    session:break_on_errors({ "all" })
    check.contains(session:stopped_at("raise", "exception").text, "field 'price'")
    check.equal(session:evaluate("type(order)"), "table")
    session:continue()
    program:finish(3)
end)

test("an error that is passed on stops once, and one that recurs stops each time", function(t)
    local session = t:launch([[
        local function raise(problem) error(problem, 0) end
        local function pass_on(problem)
            local _, caught = pcall(raise, problem)
            error(caught)
        end
        for _ = 1, 2 do pcall(pass_on, "again") end
        pcall(pass_on, setmetatable({}, { __tostring = function() return "object" end }))
        pcall(function() pcall(raise, "first") error("second") end)
        assert(coroutine.resume(coroutine.create(pass_on), "resumed"))
    ]]):attach()
    session:break_on_errors({ "all", "uncaught" })
    local stops = error_stops(session)
    table.remove(stops, 3) -- The object.
    check.equal(stops, { "all: again", "all: again", "all: first", "all:  second", "all: resumed" })
end)

test("an error in a library or a skipped file stops in the user's nearest frame", function(t)
    local program = t:launch({
        files = {
            ["rocks/share/lua/5.1/rock.lua"] = "return function(use) use() end",
            ["vendor/strict.lua"] = "return function()\n error('refused') end",
        },
        source = [[
            local rock, strict = dofile("rocks/share/lua/5.1/rock.lua"), dofile("vendor/strict.lua")
            local mine = "here"
            rock(strict) -- @call
        ]],
    })
    local session = program:attach({ skipFiles = { "**/vendor/**" } })
    check.contains(session:stopped_at("call", "exception").text, "strict.lua:2: refused")
    check.equal(session:evaluate("mine"), "here")
    check.contains(session:exception().details.stackTrace, "strict.lua:2")
end)

test("an error that a C module catches inside itself is not the host's", function(t)
    t:require_debian_modules()
    local session = t:launch([[
        assert(not require("cjson.safe").decode("{"))
        error("last", 0)
    ]]):attach()
    check.equal(error_stops(session), { "uncaught: last" })
end)

test("every way of raising an error is seen", function(t)
    t:require_debian_modules()
    local program = t:launch([[
        local ways = {
            function() error({}) end,
            function() assert(nil) end,
            function() assert(nil, "text") end,
            function() assert(nil, {}) end,
            function() assert(io.open("missing")) end,
            function() dofile("missing") end,
            function() require("missing") end,
            function() return ("x"):rep() end,
            function() return ("x"):gsub("%", "") end,
            function() return #ways[100] end,
            function() io.lines("missing") end,
            function() require("cjson").decode("{") end,
            function() require("luv").close() end,
            function() local ended = coroutine.wrap(function() end) ended() ended() end,
        }
        for number, way in ipairs(ways) do
            seen = 0
            pcall(way)
            io.write(seen == 1 and "" or number .. " was seen " .. seen .. " times\n")
        end
    ]])
    local session = program:attach()
    local count = "(function() seen = seen + 1 end)()"
    session:break_on_errors({ { filterId = "all", condition = count } })
    check.equal(error_stops(session), {})
    check.equal(program:finish(), "")
end)

test("errors in hot code change nothing, and each of them is seen", function(t)
    local program = t:launch([[
        local function half(number) return number / 2 end
        local total, seen = 0, 0
        function see() seen = seen + 1 end
        for round = 1, 300 do
            local is_fine, result = pcall(half, round % 3 ~= 0 and round or nil)
            for _ = 1, 100 do total = total + (is_fine and result or 1) end
        end
        print(("%d %d"):format(total, seen))
    ]])
    local session = program:attach()
    session:break_on_errors({ { filterId = "all", condition = "see()" } })
    check.equal(error_stops(session), {})
    check.equal(program:finish(), "1510000 100\n")
end)

test("where errors cannot be seen, the console says so once and guard still stops", {
    skip = { moonstep = "our VM always sees them" },
}, function(t)
    local source, env = 'error("last") -- @raise', { MOONSTEP_ERRORS = "off" }
    local session = t:launch({ source = source, env = env, guarded = true }):attach()
    local set = session:request("setExceptionBreakpoints", { filters = { "uncaught", "all" } })
    check.like(set.breakpoints, { { verified = true }, { verified = false } })
    session:stopped_at("raise", "exception")
    check.equal(select(2, session:console():gsub("cannot see errors as they are raised", "")), 1)
end)

test("a library that runs all of the user's code under xpcall counts as the host", function(t)
    local session = t:launch({
        name = t.runtime.stock and "share/lua/runner.lua" or "tools/fennel",
        source = [[
            xpcall(function() error("its own", 0) end, tostring)
            function guarded(action) xpcall(action, tostring) end
            xpcall(loadfile("mine.lua"), tostring)
        ]],
        files = { ["mine.lua"] = 'guarded(function() error("inner", 0) end) error("outer", 0)' },
    }):attach()
    check.equal(error_stops(session), { "uncaught: outer" })
end)
