-- The statements of the top level: a reload runs none, and names each difference in them.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

local SCRIPT = [[
state = {}
mode = "first"
local function work()
    state.items = { 1 } -- @work
    return 1
end
local result = work()
print(later, state.later, state[1], mode, work())
]]

for _, statement in ipairs({
    "later = true",
    "later = result + 1",
    "later = work()",
    "state.later = #state.items",
    "state['later'] = {}",
    "state[1] = 5",
    "mode = 'second'",
}) do
    for how, change in pairs({
        ["stays"] = { "return 1", "return 2" },
        ["moves down"] = { "return 1", "\n\n\n\nreturn 2" },
        ["moves up"] = { "{ 1 } -- @work\n    return 1\n", "{ 1 } return 2 " },
    }) do
        test(("a statement that is still to come %s: %s"):format(how, statement), function(t)
            local old = SCRIPT .. statement
            local session, program = t:debug(old, "work")
            session:clear(program.path)
            local response = session:reload(program.path, edit(old, table.unpack(change)))
            session:continue()
            check.equal(program:finish(), "nil\tnil\tnil\tfirst\t2\n")
            reloading.check(response, { replaced = { "work" } })
        end)
    end
end

test("a global is added above the running line, or if only functions name it", function(t)
    local old = [[
        local function read()
            return BELOW -- @read
        end
        local below = read()
        print(below, ABOVE)
    ]]
    local session, program = t:debug(old, "read")
    session:clear(program.path)
    local new = edit(old, "local below", "ABOVE = 2\nlocal below") .. "BELOW = 1"
    reloading.check(session:reload(program.path, new), { added = { "ABOVE", "BELOW" } })
    session:continue()
    check.equal(program:finish(), "1\t2\n")
end)

local MODULE = [[
local M = { parts = {} }
%s
function M.get() return M.gone, M.parts.gone end
return M
]]

local GET = "local subject = require('subject') pause() print(subject.get())"

for _, statements in ipairs({
    "M.gone = 1 M.gone = nil",
    "function M.gone() end M['gone'] = nil",
    "M.parts = { gone = 1 } M.parts = {}",
}) do
    test("what the top level itself removed stays away: " .. statements, function(t)
        local module = MODULE:format(statements)
        local output, response = run(t, { module, module }, GET)
        check.equal(output, "nil\tnil\n")
        reloading.check(response, {})
    end)
end

for name, statements in pairs({
    ["M.gone"] = "M.gone = 1 function M.drop(key) M[key] = nil end",
    ["M.parts.gone"] = "M.parts = { gone = 1 } function M.drop(key) M.parts[key] = nil end",
}) do
    test("a key that a function removed stays away: " .. name, function(t)
        local module = MODULE:format(statements)
        local new = edit(module, "function M.get", "function M.extra() end function M.get")
        local output, response = run(t, { module, new }, "require('subject').drop('gone')" .. GET)
        check.equal(output, "nil\tnil\n")
        reloading.check(response, { added = { "M.extra" } })
    end)
end

test("a value that the program has changed is not taken for an edit", function(t)
    local module = [[
        local M = { queue = { 1 }, filled = {} }
        local stack, sizes = { 0 }, {}
        for index = 1, 3 do sizes[index] = index end
        local count, started = #sizes, os.clock()
        local broken = false and 1 + {}
        function M.get()
            stack[#stack + 1] = count
            table.insert(M.queue, started)
            return broken
        end
        return M
    ]]
    local _, response = run(t, { module, module },
        "require('subject').get() require('subject').filled[1] = 1 " .. GET)
    reloading.check(response, {})
end)

test("an unchanged file changes nothing, at whichever step its top level stands", function(t)
    local session, program = t:debug({
        attach = { stopOnEntry = true },
        source = [[
            local Shape = { describe = tostring }
            function Shape.init(name)
                return "init " .. name
            end
            function Shape.describe(name)
                return "describe " .. name
            end
            Shape.area = function(side)
                return side * side
            end
            local function show(name)
                return Shape.init(name), Shape.describe(name)
            end
            print(Shape.area(3), show("square"))
        ]],
    })
    repeat
        local line = session.stop.line
        local body = session:reload(program.path)
        check.equal({ body.replaced, body.added }, { {}, {} }, "at line " .. line)
        session:request("next", { threadId = 1 })
    until not session:wait_or_end()
    check.equal(program:finish(), "9\tinit square\tdescribe square\n")
end)

local STATEMENTS = [[
local M = { limit = 1, names = { "a" }, set = {} }
log("first")
log("second")
for _, name in ipairs(M.names) do
    M.set[name] = true
end
configure(M.limit)
if verbose then
    M.level = 2
end
M.port = open(80)
function M.get() return "old" end
return M
]]

local USE = [[
function log() end
configure, on, open, verbose = log, log, tostring, true
local subject = require("subject")
pause()
pause()
print(subject.get())
]]

for _, case in ipairs({
    { 'log("first")', 'log("third")', 2, "it is new or edited" },
    { 'log("second")', "", 3, "it is no longer in the file" },
    { 'log("first")\nlog("second")', 'log("second")\nlog("first")', 3, "in another order" },
    { "return M", 'on("key", function() end) return M', 13, "it is new or edited" },
    { '{ "a" }', '{ "a", "b" }', 4, "uses something that has changed" },
    { "] = true", "] = 1", 5, "it is new or edited" },
    { "limit = 1", "limit = 2", 7, "uses something that has changed" },
    { "if verbose", "if not verbose", 8, "it is new or edited" },
    { "level = 2", "level = 3", 9, "it is new or edited" },
    { "open(80)", "open(81)", 11, "comes from a call" },
    { "open(80)", "open(80), log()", 11, "it is new or edited" },
    { "open(80)", "81", 11, "cannot be worked out again" },
    { "M.port = open(80)", "", 11, "its value came from a call" },
    { "return M", "M.all = {} for i = 1, 2 do M.all[i] = i end return M", 13, "on line 13" },
    { "return M", "return { get = M.get }", 13, "what the file returned" },
}) do
    local from, to, line, reason = table.unpack(case)
    local change = ("'%s' to '%s'"):format(from, to):gsub("\n", " ")
    test("a difference is named with its line: " .. change, function(t)
        local new = edit(STATEMENTS, from, to, '"old"', '"new"')
        local output, response = run(t, { STATEMENTS, new, new }, USE)
        check.equal(output, "new\n")
        reloading.check_left_out(response, line, reason)
    end)
end

test("what was left out is named again, until the edit is taken back", function(t)
    local new = edit(STATEMENTS, '"first"', '"third"', "80", "81")
    local _, _, again, back = run(t, { STATEMENTS, new, new, STATEMENTS }, USE .. "pause()")
    reloading.check(again, { leftOut = { 'log("third")', "M.port" } })
    reloading.check(back, {})
end)

for need, addition in pairs({
    ["M.extra"] = "M.extra = open(1)",
    ["M.all"] = "M.all = {} for i = 1, 2 do M.all[i] = i end",
    ["M.late()"] = "if verbose then function M.late() end end",
    ["M.made()"] = "for _, name in ipairs({ 'made' }) do M[name] = log end",
    ["emit('wipe')"] = "on('wipe', function() end)",
    ["shared"] = "shared = open(1)",
}) do
    test("nothing changes if new code needs what was left out: " .. need, function(t)
        local added = edit(STATEMENTS, "function M.get", addition .. "\nfunction M.get")
        local needy = edit(added, '"old"', need)
        local output, at_once, _, later = run(t, { STATEMENTS, needy, added, needy },
            edit(USE, "pause()", "pause() pause()"))
        check.equal(output, "old\n")
        check.contains(at_once, "of line 12, which cannot be applied")
        check.contains(later, "of line 12, which cannot be applied")
    end)
end

test("a source in another language is not read as Lua", function(t)
    local session = t:debug({
        source = [[
            local game = (loadstring or load)("return function() return 1 end", "@game.fnl")()
            print(game()) -- @stop
        ]],
        files = { ["game.fnl"] = "(fn [] 1)" },
    }, "stop")
    check.raises("is not Lua", session.reload, session, t:path("game.fnl"))
end)
