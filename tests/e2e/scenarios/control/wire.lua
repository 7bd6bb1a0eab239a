-- What real editors send, and the order in which they need their answers.
local harness = require("harness")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local LINES = [[
    local box = { 1 }
    box[1] = 2 -- @first
    box[1] = 3 -- @second
    print(box[1])
]]

local function names_in_order(session, wanted)
    local names = {}
    for _, message in ipairs(session.messages) do
        local name = message.command or message.event
        names[#names + 1] = wanted:find("%f[%w]" .. name .. "%f[%W]") and name or nil
    end
    return table.concat(names, " ")
end

test("responses come before the events that they cause, and attach comes last", function(t)
    local session = t:debug(LINES, "first")
    session:next()
    local order = "initialize initialized setBreakpoints configurationDone attach "
        .. "stopped next stopped"
    check.equal(names_in_order(session, order), order)
end)

test("attach may follow configurationDone, and stops on entry", function(t)
    local program = t:launch(LINES)
    local session = program:connect()
    session:request("initialize", { adapterID = "test" })
    local launch = session:send("launch", { stopOnEntry = true })
    session:request("configurationDone")
    session:result(launch)
    check.equal(session:event("stopped").reason, "entry")
    check.raises("already attached", session.request, session, "attach", { stopOnEntry = false })
end)

test("a restart never ends the program", function(t)
    local program = t:launch(LINES .. "io.read()")
    local session = program:attach()
    session:break_at("first")
    session:wait()
    session:request("disconnect", { restart = true, terminateDebuggee = true })
    check.equal(#program:attach():threads(), 1)
    check.equal(program:finish(), "3\n")
end)

test("ids are never reused, and a stale one gets an error", function(t)
    local session, _, first = t:debug(LINES, "first")
    local scope = session:scope("Locals").variablesReference
    check.equal(session:next().frame.id > scope, true)
    check.raises("stale", session.request, session, "scopes", { frameId = first.frame.id })
    check.raises("stale", session.request, session, "variables", { variablesReference = scope })
    check.raises("stale", session.request, session, "scopes", { frameId = -1 })
    check.raises("no thread 99", session.request, session, "next", { threadId = 99 })
end)

test("a pause sent right behind continue is not lost", function(t)
    local session = t:debug("if jit then jit.off() end -- @start\nwhile true do end", "start")
    session:events("stopped")
    for _ = 1, 20 do
        session:send("continue", { threadId = 1 })
        session:send("pause", { threadId = 1 })
        check.equal(session:event("stopped").reason, "pause")
    end
end)

test("missing, null, unknown and mistyped arguments", ONCE, function(t)
    local null = require("moonstep.client").null
    local session, program = t:debug(LINES, "first")
    check.equal(#session:request("threads").threads, 1)
    local shown = session:request("evaluate", { expression = "1", frameId = null, novel = {} })
    check.equal(shown.result, "1")
    local source = { path = "file://" .. program.path }
    local set = session:request("setBreakpoints", { source = source, lines = { t:line("second") } })
    check.equal(set.breakpoints[1].verified, true)
    for command, arguments in pairs({
        setBreakpoints = { source = source, breakpoints = { { line = "two" } } },
        setFunctionBreakpoints = { breakpoints = { { name = 1 } } },
        stackTrace = { threadId = 1, levels = -1 },
        next = { threadId = "one" },
        pause = { threadId = 7 },
        nonsense = { any = 1 },
    }) do
        local response = session:response(session:send(command, arguments))
        check.equal({ response.success, type(response.body) }, { false, "table" }, command)
    end
    session:continue():stopped_at("second")
end)

test("lines and columns can count from 0", ONCE, function(t)
    local program = t:launch(LINES)
    local from_zero = { linesStartAt1 = false, columnsStartAt1 = false }
    local session = program:attach({ initialize = from_zero })
    session:breakpoint(program.path, t:line("second") - 1)
    check.like(session:wait().frame, { line = t:line("second") - 1, column = 4 })
    check.equal(session:evaluate("box[1]"), 2)
end)

test("what needs a stop is refused while the program runs", function(t)
    local session = t:launch("io.read()"):attach():start()
    for _, command in ipairs({ "stackTrace", "continue", "next" }) do
        check.raises("running", session.request, session, command, { threadId = 1 })
    end
end)

test("cancel ends a request that runs, and one that waits behind it", function(t)
    local session = t:debug(LINES, "first")
    local endless = { expression = "print('begun') while true do end", context = "repl" }
    local running = session:send("evaluate", endless)
    local waiting = session:send("evaluate", endless)
    session:event("output")
    for _, request in ipairs({ waiting, running }) do
        session:request("cancel", { requestId = request })
        check.like(session:response(request), { success = false, message = "cancelled" })
    end
    check.equal(session:next().line, t:line("second"))
end)

test("a capability is declared only where it works", function(t)
    local session = t:launch(LINES):connect()
    local declared = session:request("initialize", { adapterID = "test" })
    local native = not t.runtime.stock or nil
    for capability, command in pairs({
        supportsDisassembleRequest = "disassemble",
        supportsInstructionBreakpoints = "setInstructionBreakpoints",
        supportsStepInTargetsRequest = "stepInTargets",
    }) do
        check.equal(declared[capability], native, capability)
        if t.runtime.stock then
            check.raises("a stock Lua cannot", session.request, session, command)
        end
    end
    check.equal(declared.supportsSteppingGranularity, native)
    check.equal(#declared.exceptionBreakpointFilters, 4)
end)
