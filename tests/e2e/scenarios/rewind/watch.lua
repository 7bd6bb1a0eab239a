-- Data breakpoints.

local harness = require("harness")
local test, check = harness.test, harness.check

local native = { only = "moonstep" }

local function expect_change(session, mark, text)
    local stop = session:continue():stopped_at(mark, "data breakpoint")
    check.contains(stop.description, text)
end

local function expect_end(session, breakpoint, text)
    local event = session:event("breakpoint", function(body)
        return body.breakpoint.id == breakpoint.id and not body.breakpoint.verified
    end)
    check.contains(event.breakpoint.message, text)
end

test("a watched field stops every writer, and survives a rehash", native, function(t)
    local session, program = t:debug([[
        local list = { 30, 20 }
        local function other() list[1] = 6 end -- @closure
        list[2] = 21 -- @start
        list[1] = 30
        list[1] = 1 -- @assign
        rawset(list, 1, 2) -- @rawset
        table.insert(list, 1, 3) -- @insert
        for index = 1, 100 do list["key" .. index], list[index + 3] = index, 50 end
        table.move({ 99 }, 1, 1, 1, list) -- @move
        table.sort(list) -- @sort
        other()
        coroutine.wrap(function()
            list[1] = 7 -- @coroutine
        end)()
        table.remove(list, 1) -- @remove
        list[1] = nil -- @clear
        list[1] = 1.0 -- @again
        print("done")
    ]], "start")
    check.equal(session:watch("list[1]").verified, true)
    expect_change(session, "assign", "list[1] changed from 30 to 1")
    expect_change(session, "rawset", "from 1 to 2")
    expect_change(session, "insert", "from 2 to 3")
    expect_change(session, "move", "from 3 to 99")
    expect_change(session, "sort", "from 99 to 2")
    expect_change(session, "closure", "from 2 to 6")
    expect_change(session, "coroutine", "from 6 to 7")
    expect_change(session, "remove", "from 7 to 21")
    expect_change(session, "clear", "from 21 to nil")
    expect_change(session, "again", "from nil to 1.0")
    session:continue()
    check.equal(program:finish(), "done\n")
end)

test("a global is watched before it exists, and while the program runs", native, function(t)
    local program = t:launch([[
        print("ready") io.stdout:flush()
        repeat until go
        total = 5 -- @define
    ]])
    local session = program:attach():start()
    program.stdout:expect("ready")
    session:watch("total")
    session:request("evaluate", { expression = "go = true", context = "repl" })
    check.contains(session:stopped_at("define", "data breakpoint").description, "from nil to 5")
end)

test("a watched upvalue is followed from its frame through its closing", native, function(t)
    local session = t:debug([[
        local function make()
            local count = 0
            local function bump()
                count = count + 1 -- @bump
            end
            bump()
            count = 10 -- @own
            return bump
        end
        local bump = make()
        debug.setupvalue(bump, 1, 20) -- @library
        bump()
    ]], "bump")
    session:clear(t:mark("bump").path)
    session:watch("count")
    expect_change(session, "bump", "count changed from 0 to 1")
    expect_change(session, "own", "from 1 to 10")
    expect_change(session, "library", "from 10 to 20")
    expect_change(session, "bump", "from 20 to 21")
end)

test("a watched local is of one call, and ends with its scope", native, function(t)
    local session, program = t:debug([[
        local function walk(depth)
            do
                local total = depth
                if depth == 1 then
                    walk(2) -- @start
                end
                total = total + setmetatable({}, { __add = function() return 7 end }) -- @method
                local function later() total = 8 end -- @closure
                later()
                debug.setlocal(1, 2, 9) -- @library
                total = "last" -- @last
            end
            local reused = 100
            reused = reused + 1
            return reused
        end
        print(walk(1), walk(0))
    ]], "start")
    session:clear(program.path)
    local watch = session:watch("total")
    expect_change(session, "method", "total changed from 1 to 7")
    expect_change(session, "closure", "from 7 to 8")
    expect_change(session, "library", "from 8 to 9")
    expect_change(session, "last", 'from 9 to "last"')
    session:continue()
    expect_end(session, watch, "scope")
    check.equal(program:finish(), "101\t101\n")
end)

for way, leave in pairs({
    ["a return"] = "return",
    ["an error"] = "error('out')",
    ["a tail call"] = "return again(false)",
}) do
    test("a watched local ends with " .. way, native, function(t)
        local session, program = t:debug(([[
            local function again(first)
                local value = first
                if first then
                    %s -- @start
                end
                value = 1
            end
            pcall(again, true)
            pcall(again, false)
            print("done")
        ]]):format(leave), "start")
        local watch = session:watch("value")
        session:continue()
        expect_end(session, watch, "scope")
        check.equal(program:finish(), "done\n")
    end)
end

test("a watch keeps nothing alive, and ends with its table", native, function(t)
    local session, program = t:debug([[
        local function mortal()
            return setmetatable({}, { __gc = function() io.write("gone ") end })
        end
        local holder = mortal()
        holder.value = mortal()
        holder = nil -- @start
        collectgarbage() collectgarbage()
        print("done")
    ]], "start")
    local watch = session:watch("holder.value")
    session:continue()
    expect_end(session, watch, "collected")
    check.equal(program:finish(), "gone gone done\n")
end)

test("conditions and hit counts choose among the changes", native, function(t)
    local session, program = t:debug([[
        local total, state = 0, { level = 0 }
        for round = 1, 10 do -- @start
            total = round -- @local
            state.level = round -- @field
        end
    ]], "start")
    session:clear(program.path)
    session:watch("total", { condition = "new == 2 and round == 2" })
    session:watch("state.level", { hitCondition = "4" })
    expect_change(session, "local", "from 1 to 2")
    expect_change(session, "field", "from 3 to 4")
    session.watches[1].condition = "new == 6"
    session:request("setDataBreakpoints", { breakpoints = session.watches })
    expect_change(session, "local", "from 5 to 6")
    session:continue()
    program:finish()
end)

test("an editor watches a row, and its own edit is no change", native, function(t)
    local session, program = t:debug([[
        local account = { balance = 1 }
        print(account.balance) -- @start
        account.balance = 3 -- @write
        account.balance = 4
    ]], "start")
    local _, locals = session:variables(session:scope("Locals"))
    local info = session:request("dataBreakpointInfo",
        { variablesReference = locals.account.variablesReference, name = "balance" })
    session:request("setDataBreakpoints", { breakpoints = { { dataId = info.dataId } } })
    session:evaluate("account.balance = 2")
    expect_change(session, "write", "balance changed from 2 to 3")
    session:detach()
    check.equal(program:finish(), "2\n")
end)

test("what cannot be watched says why", native, function(t)
    local session = t:debug("local number = 1\nprint(number) -- @start", "start")
    for _, expression in ipairs({ "number + 1", "number.field", "print()", "" }) do
        check.raises("Only a named variable", session.watch, session, expression)
    end
    local body = session:request("setDataBreakpoints", { breakpoints = { { dataId = "stale" } } })
    check.contains(body.breakpoints[1].message, "not from this session")
    check.raises("only for writes", session.request, session, "setDataBreakpoints",
        { breakpoints = { { dataId = "stale", accessType = "read" } } })
end)

test("a stock Lua refuses each of these features", {
    skip = { moonstep = "it has them" },
}, function(t)
    local session, program = t:debug("local number = 1\nprint(number) -- @start", "start")
    for _, command in ipairs({ "dataBreakpointInfo", "setDataBreakpoints", "stepBack",
        "reverseContinue", "restartFrame", "gotoTargets", "goto", "moonstep/record" }) do
        check.raises("a stock Lua cannot", session.request, session, command, { threadId = 1 })
    end
    for _, capability in ipairs({
        "DataBreakpoints", "StepBack", "RestartFrame", "GotoTargetsRequest",
    }) do
        check.equal(session.capabilities["supports" .. capability], nil, capability)
    end
    session:continue()
    program:finish()
    local waiting = t:launch("")
    check.raises("a stock Lua cannot record", function()
        waiting:attach({ record = true }):start()
    end)
end)
