-- Statements of the top level that are not new: a reload runs none, and tells of those edited.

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
        print(read(), ABOVE)
    ]]
    local session, program = t:debug(old, "read")
    session:clear(program.path)
    local new = edit(old, "print(", "ABOVE = 2\nprint(") .. "BELOW = 1"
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
        reloading.check(response, { added = { "M.extra" }, leftOut = { name } })
    end)
end

local SETTING = [[
local M = {}
local unit = 1024
local setting = %s
M.setting = %s
function M.get() return setting end
return M
]]

for _, edited in ipairs({
    { "10", "20" },
    { "nil", "true" },
    { "10 * unit", "20 * unit" },
    { "math.pi * 2", "math.rad(90)" },
    { "math.floor", "math.ceil" },
    { "0 / 0", "0" },
    { "1", "{}" },
    { "1", "function() end" },
    { "{ 'a', 'b' }", "{ 'a', 'c' }" },
    { "{ 'a', 'b' }", "{ 'a' }" },
    { "{ function() end }", "{ function() end, function() return 1 end }" },
    { "1", "1.0", since = "5.3" },
}) do
    local old, new = table.unpack(edited)
    test(("a value that is kept is reported: %s to %s"):format(old, new), function(t)
        if t.runtime.version < (edited.since or "") then
            t:skip("it has no integers")
        end
        local first = SETTING:format(old, "0")
        local _, same, changed = run(t, { first, first, SETTING:format(new, "unit") },
            "require('subject') pause() pause()")
        reloading.check(same, {})
        reloading.check(changed, { leftOut = { "setting", "M.setting" } })
    end)
end

test("a <const> that the compiler does not fold is kept, and reported", function(t)
    if t.runtime.version < "5.4" then
        t:skip("it has no <const>")
    end
    local old = edit(SETTING:format("'a' .. 'b'", "0"), "setting =", "setting <const> =")
    local output, response = run(t, { old, edit(old, "'b'", "'c'") }, GET)
    check.equal(output, "ab\n")
    reloading.check(response, { leftOut = { "setting" } })
end)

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
