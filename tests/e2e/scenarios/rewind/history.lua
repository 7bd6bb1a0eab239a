-- Stepping back.

local harness = require("harness")
local test, check = harness.test, harness.check

local native = { only = "moonstep" }

local function recorded(t, source, ...)
    return t:debug({ source = source, options = { "--record" } }, ...)
end

local LEDGER = [[
    local account = { balance = 10 } -- @open
    local function fee()
        local amount = 3 -- @amount
        return amount -- @return
    end
    for round = 1, 3 do -- @loop
        print(round) -- @print
        account.balance = account.balance - fee() -- @charge
    end
    local left = account.balance -- @left
    print("left", left) -- @last
]]

test("stepping back goes over calls, and forward repeats no side effect", native, function(t)
    local session, program = recorded(t, LEDGER, "last")
    session:clear(program.path)
    for _, mark in ipairs({ "left", "loop", "charge" }) do
        check.equal(session:step_back().line, t:line(mark))
    end
    check.equal({ session:evaluate("round, account.balance") }, { 3, 4 })
    check.equal(session:step_in().line, t:line("amount"))
    check.equal(#session:stack(), 2)
    check.equal(session:step_back().line, t:line("charge"))
    check.equal(session:step_back().line, t:line("print"))
    for _, mark in ipairs({ "charge", "loop", "left", "last" }) do
        check.equal(session:next().line, t:line(mark))
    end
    check.equal(session:evaluate("left"), 1)
    session:step_back()
    session:continue()
    check.equal(program:finish(), "1\n2\n3\nleft\t1\n")
end)

test("breakpoints and their conditions hold in both directions", native, function(t)
    local session = recorded(t, LEDGER, "last")
    session:break_at("return", { condition = "amount == 3 and account.balance < 10" })
    session:break_at("print", { logMessage = "logged" })
    session:reverse_continue()
    session:stopped_at("return", "breakpoint")
    check.equal(session:evaluate("round", 2), 3)
    session:reverse_continue()
    check.equal(session:evaluate("round", 2), 2)
    local start = session:reverse_continue()
    check.like(start, {
        line = t:line("open"),
        description = "Reached the start of the recorded history.",
    })
    check.equal(session:step_back().line, t:line("open"))
    session:continue():stopped_at("return", "breakpoint")
    session:continue():stopped_at("return", "breakpoint")
    session:continue():stopped_at("last", "breakpoint")
    for _, event in ipairs(session:events("output")) do
        check.lacks(event.output, "logged")
    end
end)

test("one watch and one click find who wrote a value, from an uncaught error", native, function(t)
    local program = t:launch([[
        local settings = { port = 80 } -- @make
        local function parse(text)
            return tonumber(text)
        end
        local function load_file()
            settings.port = parse("eighty") -- @culprit
        end
        coroutine.wrap(load_file)()
        collectgarbage()
        print(settings.port + 1) -- @crash
    ]])
    local session = program:attach({ record = true })
    session:stopped_at("crash", "exception")
    session:watch("settings.port")
    check.contains(session:reverse_continue().description, "settings.port changed from 80 to nil")
    session:stopped_at("culprit", "data breakpoint")
    check.equal(session:evaluate("settings.port"), 80)
    check.equal(session:stack()[1].line, t:line("culprit"))
    session:reverse_continue()
    session:stopped_at("make", "data breakpoint")
    session:unwatch()
    session:continue():stopped_at("crash", "exception")
    check.contains(session:exception().description, "arithmetic")
    session:continue()
    program:finish(1)
end)

test("a local and an upvalue are watched back to where they began", native, function(t)
    local session = recorded(t, [[
        local function make()
            local count = 1 -- @declare
            count = 2 -- @assign
            return function()
                count = count + 1 -- @bump
                return count -- @end
            end
        end
        do local other = 5 other = other + 1 end
        local total = 0 -- @zero
        total = make()() -- @total
        print(total) -- @last
    ]], "last")
    session:watch("total")
    for _, mark in ipairs({ "total", "zero" }) do
        check.like(session:reverse_continue(), { line = t:line(mark), reason = "data breakpoint" })
    end
    check.equal(session:reverse_continue().reason, "entry")
    session:unwatch()
    session:break_at("end")
    session:continue():stopped_at("end")
    session:watch("count")
    for _, mark in ipairs({ "bump", "assign", "declare" }) do
        check.like(session:reverse_continue(), { line = t:line(mark), reason = "data breakpoint" })
    end
    check.equal(session:reverse_continue().reason, "entry")
end)

test("the past can be evaluated, and not written", native, function(t)
    local session, program = recorded(t, LEDGER, "last")
    for _ = 1, 3 do
        session:step_back()
    end
    check.equal(session:evaluate("('%d'):format(account.balance * fee()):match('%d$')"), "2")
    check.contains(session:evaluate("debug.traceback()"), "main chunk")
    for _, code in ipairs({
        "account.balance = 0", "round = 1", "fresh = 1", "table.insert(account, 1)",
    }) do
        check.raises("the past cannot be changed", session.evaluate, session, code)
    end
    check.raises("the past cannot be changed", session.set_variable, session,
        session:scope("Locals"), "round", "9")
    check.raises("in the past", session.restart_frame, session)
    session:close()
    check.equal(program:finish(), "1\n2\n3\nleft\t1\n")
end)

test("a step over a call that holds the present runs on live", native, function(t)
    local session, program = recorded(t, LEDGER, "return")
    session:clear(program.path)
    session:step_back()
    check.equal(session:step_back().line, t:line("charge"))
    check.equal(session:next().line, t:line("loop"))
    check.equal(session:evaluate("account.balance"), 7)
    session:evaluate("account.balance = 100")
    check.equal(session:next().line, t:line("print"))
    session:step_back()
    session:step_back()
    check.equal(session:evaluate("account.balance"), 10)
    session:continue()
    check.equal(program:finish(), "1\n2\n3\nleft\t94\n")
end)

test("recording starts in mid-run, and its oldest part is dropped", native, function(t)
    local session = t:debug([[
        local total = 0
        for index = 1, 200000 do -- @start
            total = total + index
        end
        require("moonstep").breakpoint() -- @last
    ]], "start")
    check.raises("there is no history", session.step_back, session)
    check.raises("from 1 to", session.request, session, "moonstep/record", { recordLimit = 0 })
    session:request("moonstep/record", { recordLimit = 1 })
    session:clear(t:mark("start").path)
    session:continue():stopped_at("last")
    check.equal(session:reverse_continue().reason, "entry")
    while not session:locals(1).index do
        session:next()
    end
    local locals = session:locals(1)
    check.equal(locals.index > 150000, true, "only the end is kept")
    check.equal(locals.total, locals.index * (locals.index - 1) // 2)
end)

for change, arguments in pairs({ ["its end"] = { false }, ["a new limit"] = { true, 2 } }) do
    test("in the past, recording waits for the present to take " .. change, native, function(t)
        local session, program = recorded(t, LEDGER, "last")
        session:step_back()
        session:record(table.unpack(arguments))
        check.equal(session:step_back().line, t:line("loop"))
        session:continue():stopped_at("last")
        if arguments[1] then
            check.like(session:step_back(), { reason = "entry", line = t:line("last") })
        else
            check.raises("there is no history", session.step_back, session)
        end
        session:continue()
        check.equal(program:finish(), "1\n2\n3\nleft\t1\n")
    end)
end

-- What an editor would show: each frame's line, and its variables as text.
local function snapshot(session)
    local lines = {}
    for _, frame in ipairs(session:stack()) do
        lines[#lines + 1] = ("%s:%d"):format(frame.name, frame.line)
        for _, scope in ipairs(frame.source and { "Locals", "Upvalues" } or {}) do
            for _, variable in ipairs((session:variables(session:scope(scope, frame)))) do
                if variable.name ~= "_ENV" and not variable.name:find("^%(") then
                    lines[#lines + 1] = variable.name .. " = " .. variable.value
                end
            end
        end
    end
    return table.concat(lines, "\n")
end

for seed = 1, 2 do
    test("every line is the same going back and forward again, seed " .. seed, native, function(t)
        local source = dofile(t.root .. "/tests/unit/history/program.lua")(seed, 8)
        local session = t:debug({ source = source, attach = { record = true, stopOnEntry = true } })
        session:break_on_errors({})
        local seen = {}
        repeat
            -- A live step also stops as a call returns, which is no line of the history.
            seen[#seen + 1] = snapshot(session)
        until session:step_in().line == t:line("end")
        local back = {}
        while session:step_back({ granularity = "instruction" }).reason == "step" do
            table.insert(back, 1, snapshot(session))
        end
        local matched = 1
        for _, shown in ipairs(seen) do
            matched = matched + (shown == back[matched] and 1 or 0)
        end
        check.equal(back[matched], nil, "a line of the past that was never seen live")
        check.equal(#back > #seen / 2, true, "most stops are lines")
        for index = 2, #back do
            session:step_in()
            check.equal(snapshot(session), back[index])
        end
    end)
end

-- Opens every scope of every frame, and what their variables hold.
local function look_everywhere(session)
    local function expand(holder, depth)
        for _, variable in ipairs((session:variables(holder))) do
            if depth > 0 and variable.variablesReference ~= 0 and variable.name ~= "_ENV" then
                expand(variable, depth - 1)
            end
        end
    end
    for _, frame in ipairs(session:stack()) do
        for _, scope in ipairs(frame.source and { "Locals", "Upvalues", "Coroutines" } or {}) do
            expand(session:scope(scope, frame), 2)
        end
    end
end

test("looking at coroutines in the past leaves their present alone", native, function(t)
    local session, program = recorded(t, [[
        local numbers = coroutine.wrap(function()
            for number = 1, 3 do
                coroutine.yield(number) -- @yield
            end
        end)
        local sum = 0
        for number in numbers do
            sum = sum + number
        end
        print(sum)
    ]], "yield")
    session:continue()
    session:stopped_at("yield", "breakpoint")
    session:clear(program.path)
    repeat
        local stop = session:step_back({ granularity = "instruction" })
        look_everywhere(session)
    until stop.reason ~= "step"
    session:continue()
    check.equal(program:finish(), "6\n")
end)

local DEPARTURES = {
    detaching = function(session)
        session:detach()
    end,
    ["dropping the connection"] = function(session)
        session:close()
    end,
}
local RECORDERS = {
    ["the program"] = { options = { "--record" } },
    ["the client"] = { attach = { record = true } },
}
for departure, leave in pairs(DEPARTURES) do
    for recorder, settings in pairs(RECORDERS) do
        for cause, code in pairs({ ["an error"] = 1, ["a breakpoint"] = 0 }) do
            local name = "%s in the past of %s that %s recorded lets it run on"
            test(name:format(departure, cause, recorder), native, function(t)
                local session, program = t:debug({
                    source = LEDGER .. (code == 1 and "error('overdrawn') -- @fail\n" or ""),
                    options = settings.options,
                    attach = settings.attach,
                }, "last")
                if code == 1 then
                    session:continue()
                    session:stopped_at("fail", "exception")
                end
                session:step_back()
                leave(session)
                check.equal(program:finish(code), "1\n2\n3\nleft\t1\n")
            end)
        end
    end
end
