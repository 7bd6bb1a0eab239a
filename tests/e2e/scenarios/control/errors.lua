local harness = require("harness")
local test, check = harness.test, harness.check

local NATIVE = { skip = { stock = "a stock Lua shows an error only to a message handler" } }

-- Each stop, until the program ends, as "filter: error".
local function error_stops(session)
    local stops = {}
    while session:wait_or_end() do
        local details = session:exception()
        stops[#stops + 1] = details.exceptionId .. ": " .. details.description:match("[%w ]*$")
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

test("by default, errors that pcall will catch stay quiet", NATIVE, function(t)
    check.equal(error_stops(t:launch(EACH_KIND):attach()), {
        "coroutine: resume",
        "coroutine: wrap under resume",
        "uncaught: wrap",
    })
end)

test("each filter can be chosen alone, and each error stops once", NATIVE, function(t)
    local function stops_with(filters)
        local session = t:launch(EACH_KIND):attach()
        session:break_on_errors(filters)
        return error_stops(session)
    end
    check.equal(stops_with({}), {})
    check.equal(stops_with({ "uncaught" }), { "uncaught: wrap" })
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
    check.contains(set[3].message, "uncaught, coroutine and all")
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
