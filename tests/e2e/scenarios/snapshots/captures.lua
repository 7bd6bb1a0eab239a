-- Captures: breakpoints that take a snapshot and carry on.

local harness = require("harness")
local security = require("harness.security")
local snapshots = require("harness.snapshots")
local ssh = require("harness.ssh")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }
local ORDERS = [[
    local function ship(number)
        return number * 2 -- @ship
    end
    for number = 1, 100 do ship(number) end
    print("shipped")
]]

local function capture(t, session, mark, options)
    return session:capture(t:mark(mark).path, t:line(mark), options)
end

test("it fires once where its condition holds, though the program ends at once", function(t)
    local program = t:launch(ORDERS)
    local session = program:attach()
    local id = capture(t, session, "ship", { condition = "number > 41" }).id
    local event = session:save_capture(t:path("a.moonstep"))
    check.like(event, { hitBreakpointIds = { id }, isLast = true })
    check.equal(session:wait_or_end(), nil)
    check.equal(session:events("moonstep/captured"), {})
    check.equal(program:finish(), "shipped\n")
    local saved = snapshots.open(t, "a.moonstep")
    check.equal({ saved.stop.line, (saved:evaluate("number")) }, { t:line("ship"), 42 })
end)

test("one that repeats keeps to its rate", ONCE, function(t)
    local program = t:launch(ORDERS .. "local last = true -- @last")
    local session = program:attach()
    local start = os.time()
    capture(t, session, "ship", { hitCondition = ">= 1" })
    session:break_at("last")
    session:stopped_at("last")
    local count = #session:events("moonstep/captured")
    assert(count >= 1 and count <= 1 + os.time() - start, count)
    session:close()
    program:finish()
end)

test("only four wait to be saved, and a hit that is passed over does not count", ONCE, function(t)
    local program = t:launch("for lap = 1, 2 do\n" .. ("count = lap\n"):rep(5) .. [[
        count = 0 -- @last
    end]])
    local session = program:attach()
    for line = 2, 6 do
        session:capture(program.path, line)
    end
    session:break_at("last")
    session:stopped_at("last")
    check.contains(session:console(), "Captures are passed over")
    for _ = 1, 4 do
        session:save_capture(t:path("a.moonstep"))
    end
    session:continue():stopped_at("last")
    session:save_capture(t:path("a.moonstep"))
    local saved = snapshots.open(t, "a.moonstep")
    check.equal({ saved.stop.line, (saved:evaluate("lap")) }, { 6, 2 })
end)

test("the terminal saves it under a new name, and runs on", ONCE, function(t)
    t:write("capture-1.moonstep", "older")
    local output = terminal.run(t, ORDERS, "capture main.lua:@ship if number == 7\ncontinue\n")
    terminal.check(t, output, { "Capture 1 at main.lua:@ship if", "Saved capture-2.moonstep" })
    check.contains(output, "shipped")
    check.equal(t:read("capture-1.moonstep"), "older")
    check.equal(snapshots.open(t, "capture-2.moonstep"):evaluate("number"), 7)
end)

test("through ssh the terminal waits for it, and the file ends up here",
    { only = "moonstep", skip = { windows = "it needs sshd" } }, function(t)
        local env = { MOONSTEP_TOKEN = security.TOKEN }
        local program = t:launch({ source = ORDERS, env = env })
        t:write("near/other", "")
        local input = ("capture %s:%d if number == 9\n"):format(program.path, t:line("ship"))
        local command = { t.cli, "attach", "--via", ssh(t), tostring(program.port) }
        local output = t:spawn(command, { input = input, env = env, cwd = "near" }):finish()
        check.contains(output, "Saved capture-1.moonstep")
        check.equal(program:finish(), "shipped\n")
        check.equal(snapshots.open(t, "near/capture-1.moonstep"):evaluate("number"), 9)
    end)

test("the terminal refuses one that it could not save",
    { only = "moonstep", skip = { windows = "it needs /proc, which is read-only" } }, function(t)
        local program = t:launch(ORDERS)
        local input = ("capture %s:%d\n"):format(program.path, t:line("ship"))
        local command = { "env", "-C", "/proc", t.cli, "attach", tostring(program.port) }
        local output, errors = t:spawn(command, { input = input }):finish()
        check.contains(errors, "cannot write capture-1.moonstep")
        check.lacks(output, "Capture 1")
    end)
