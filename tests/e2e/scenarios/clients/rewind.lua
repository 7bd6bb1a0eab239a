-- Watching, stepping back and fixing a program, through the terminal and the script client.

local harness = require("harness")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local NATIVE = { only = "moonstep" }

local LEDGER = [[
local account = { balance = 10 }
local function charge(fee)
    account.balance = account.balance - fee -- @charge
    return fee -- @charged
end
charge(3) -- @begin
charge(20)
local left = account.balance -- @left
print("left " .. left) -- @print
]]

test("the terminal watches a field", NATIVE, function(t)
    local output = terminal.run(t, LEDGER, [[
        tbreak @begin
        continue
        watch account.balance if account.balance < 0
        continue
        print fee
        delete 2
        continue
    ]])
    terminal.check(t, output, { "Watch 2 on account.balance if", "7", "-13", "\n20\n", "left -13" })
end)

test("the terminal says when a watch ends with its local", NATIVE, function(t)
    local output = terminal.run(t, LEDGER, "tbreak @charged\ncontinue\nwatch fee\ncontinue\n")
    terminal.check(t, output, { "Watch 2 on fee", "[Breakpoint 2: It has ended with the scope" })
end)

test("the terminal finds who wrote a value, backwards", NATIVE, function(t)
    local output = terminal.run(t, LEDGER, [[
        record
        tbreak @print
        continue
        back
        watch account.balance
        reverse-continue
        print fee
        delete
        continue
    ]])
    terminal.check(t, output, { "main.lua:@left\n", "charge at main.lua:", "\n20\n", "left -13" })
    check.contains(output, "in the past")
    check.equal(select(2, output:gsub("changed from", "")), 1, "each change is told once")
end)

test("the terminal restarts a frame, and jumps", NATIVE, function(t)
    local output = terminal.run(t, LEDGER, [[
        tbreak @charged
        continue
        restart-frame
        jump @charged
        continue
    ]])
    terminal.check(t, output, { "main.lua:@charge\n", "main.lua:@charged\n", "left -13" })
end)

test("a script watches, steps back, restarts a frame and jumps", NATIVE, function(t)
    local session, program = t:debug(LEDGER, "begin")
    session:record()
    check.like(session:watch("account.balance"), { verified = true })
    check.like(session:continue():wait(), { reason = "data breakpoint", name = "charge" })
    session:unwatch()
    session:break_at("print")
    session:continue():stopped_at("print")
    check.equal(session:step_back().line, t:line("left"))
    check.equal(session:reverse_continue().line, t:line("begin"))
    check.equal(session:evaluate("account.balance"), 10)
    session:detach()
    check.equal(program:finish(), "left -13\n")

    session, program = t:debug(LEDGER, "charged")
    session:clear(program.path)
    check.equal(session:restart_frame().line, t:line("charge"))
    check.equal(session:jump(t:line("charged")).line, t:line("charged"))
    session:detach()
    check.equal(program:finish(), "left -13\n")
end)

test("a stock Lua refuses these with a reason", { only = "lua5.4" }, function(t)
    local commands = "watch print\nrecord\nback\nrc\nrestart-frame\njump 6\ncontinue\n"
    local output, errors = terminal.run(t, LEDGER, commands)
    check.equal(select(2, errors:gsub("a stock Lua cannot", "")), 6, errors)
    check.contains(output, "left -13")
end)

test("run passes on its options for history and for skipping files", NATIVE, function(t)
    t:write("helper.lua", "return function()\nreturn 1\nend")
    t:write("main.lua", "local help = require('helper')\nlocal one = help()\nprint(one)")
    local options = { "--record", "--record-limit", "8", "--skip", "**/helper.lua", "main.lua" }
    local input = "next\nstep\nback\n"
    local output = t:spawn({ t.cli, "run", table.unpack(options) }, { input = input }):finish()
    terminal.check(t, output, { "main.lua:2\n", "main.lua:3\n", "main.lua:2\n" })
    check.lacks(output, "helper.lua:")
end)

local GREETER = [[
local count, greeter = 0, {}
function greeter.greet()
    count = count + 1
    return "hello " .. count
end
return greeter
]]

local GREETS = [[
local greeter = require("greeter")
print(greeter.greet())
print(greeter.greet()) -- @again
]]

test("the terminal reloads a file, and says why it cannot", function(t)
    t:write("greeter.lua", GREETER)
    local program = t:launch(GREETS)
    local debugger = t:spawn({ t.cli, "attach", program.port })
    debugger:write(("break main.lua:%d\ncontinue\n"):format(t:line("again")))
    debugger.stdout:expect("Breakpoint 1, ")
    t:write("greeter.lua", GREETER .. "end")
    debugger:write("reload greeter.lua\n").stderr:expect("near 'end'")
    t:write("greeter.lua", (GREETER:gsub("hello", "goodbye")))
    check.contains(debugger:write("reload greeter.lua\n"):finish(), "Reloaded greeter.lua.")
    check.equal(program:finish(), "hello 1\ngoodbye 2\n")
end)

test("a script reloads a file from text", function(t)
    t:write("greeter.lua", GREETER)
    local session, program = t:debug(GREETS, "again")
    session:reload(t:path("greeter.lua"), (GREETER:gsub("hello", "goodbye")))
    session:detach()
    check.equal(program:finish(), "hello 1\ngoodbye 2\n")
end)
