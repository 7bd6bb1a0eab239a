-- What depends on other parts of the top level: on an early exit, on a value that has changed, or
-- on something that a reload leaves out.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

local GUARDED = [[
M = { speed = 1 }
function M.get() return "own" end
GUARD
M.log = true
function M.late() end
::done::
return M
]]

local SHOW = [[
pcall(require, "subject")
pause()
pause()
print(M.speed, M.god, M.get())
]]

local CHEATS = "M.log = true M.god = true M.speed = 50"

for guard, word in pairs({
    ["if not DEV then return M end"] = "return",
    ["for _ = 1, 2 do if not DEV then return M end end"] = "return",
    ["if not DEV then goto done end"] = "goto",
    ["if not DEV then error('no') end"] = "error",
    ["assert(DEV)"] = "assert",
}) do
    local old = edit(GUARDED, "GUARD", guard, "::done::", word == "goto" and "::done::" or "")
    local options = { skip = { ["lua5.1"] = word == "goto" and "it has no goto" or nil } }
    local new = edit(old, "M.log = true", CHEATS)

    test("nothing is applied beyond an exit that was taken: " .. guard, options, function(t)
        local fallback = edit(new, "function M.late", "function M.get() end function M.late")
        local output, first, second = run(t, { old, fallback, fallback }, SHOW)
        check.equal(output, "1\tnil\town\n")
        reloading.check(first, { leftOut = { "M.god", "M.speed", "M.get" } })
        reloading.check_left_out(second, 4, ("follows the '%s' of line 3"):format(word))
    end)

    test("all is applied beyond an exit that was passed: " .. guard, options, function(t)
        local output, first = run(t, { old, new, edit(new, "50", "60") }, "DEV = true " .. SHOW)
        check.equal(output, "60\ttrue\town\n")
        reloading.check(first, { added = { "M.god" }, changed = { "M.speed" } })
    end)
end

for _, guard in ipairs({ "do return M end", "do return end", "if not DEV then return M end" }) do
    test("nothing is applied beyond a new exit: " .. guard, function(t)
        local old = edit(GUARDED, "GUARD", "", "::done::", "")
        local new = edit(GUARDED, "GUARD", guard, "::done::", "", "M.log = true", CHEATS)
        local output, first, second = run(t, { old, new, new }, SHOW)
        check.equal(output, "1\tnil\town\n")
        reloading.check_left_out(first, 3, "it is new or edited")
        reloading.check_left_out(second, 4, "follows the 'return' of line 3")
    end)
end

test("an edit before an exit is applied, or named if a later line hides it", function(t)
    local old = "M = { speed = 1, god = 1 }\nif not DEV then return M end\nM.god = 5\n"
        .. "function M.get() end return M"
    local new = edit(old, "speed = 1", "speed = 2", "god = 1", "god = 2")
    local output, response = run(t, { old, new, new }, edit(SHOW, "M.get()", "M.get"))
    check.equal(output, "2\t1\tnil\n")
    reloading.check_left_out(response, 1, "depends on the 'return' of line 2")
end)

local USE = "local M = require('subject') pause() print(M.v)"

for _, lines in ipairs({
    "function M:calc() return self.k * 2 end\nM.v = M:calc()",
    "function M:init() self.v = self.k * 2 end\nM:init()",
    "function M:init() self.v = M.k * 2 end\npcall(M.init, M)",
    "function M:a() return self.k end function M:b() return self:a() * 2 end\nM.v = M:b()",
    "function M:get(key) return self[key] * 2 end\nM.v = M:get('k')",
    "function M:calc() return self.k * 2 end local o = setmetatable({}, { __index = M })\n"
        .. "M.v = o:calc()",
    "M.ops = { a = function() return M.k * 2 end }\nM.v = M.ops[next(M.ops)]()",
    "M.ops = { function() return M.k * 2 end }\nfor _, f in ipairs(M.ops) do M.v = f() end",
    "M.ops = { { run = function() return M.k * 2 end } }\n"
        .. "for _, it in ipairs(M.ops) do M.v = it.run() end",
    "local function set() M.v = M.k * 2 end local function call(f) f() end\ncall(set)",
    "local function make() return function() return M.k * 2 end end M.f = make()\nM.v = M.f()",
    "local function set() M.v = M.k * 2 end\ntable.sort({ 1, 2 }, set)",
    "local o = {} setmetatable(o, { __index = function() return M.k * 2 end })\nM.v = o.any",
    "local o = setmetatable({}, { __unm = function() return M.k * 2 end })\nM.v = -o",
    "local o = setmetatable({}, { __call = function() return M.k * 2 end })\nM.v = o()",
    "local o = setmetatable({}, { __index = function() return M.k * 2 end })\nM.v = o.any",
    "local o = setmetatable({}, { __tostring = function() return '' .. M.k * 2 end })\n"
        .. "M.v = tostring(o)",
}) do
    test("a value that a call derived is named: " .. lines:gsub("\n", " "), function(t)
        local old = "local M = { k = 1, other = 1 }\n" .. lines .. "\nreturn M"
        local output, response = run(t, { old, edit(old, "k = 1", "k = 2") }, USE)
        check.equal(output, "2\n")
        reloading.check_left_out(response, 3, "something that has changed")
    end)
end

test("a call is not named for a value that it does not read", function(t)
    local old = "local M = { k = 1, other = 1 } function M:init() self.v = self.k end M:init() "
        .. "return M"
    local _, response = run(t, { old, edit(old, "other = 1", "other = 2") }, USE)
    reloading.check(response, { changed = { "M.other" } })
end)

test("a call that only registers a function is not named for an edit to it", function(t)
    local old = [[
        local M, all = { list = {} }, {}
        local function on(name, handler) all[name:lower()] = handler end
        function M.f() return 1 end
        function M.start() on("b", M.f) end
        on("a", M.f) table.insert(M.list, M.f) rawset(M, "g", M.f) M.start()
        return M
    ]]
    local _, response = run(t, { old, edit(old, "return 1", "return 2") }, USE)
    reloading.check(response, { replaced = { "M.f" } })
end)

for _, read in ipairs({
    "SPEEDS[MODE]", "SPEEDS[tostring(MODE)]", "SPEEDS['ha' .. 'rd']", "keyed.hard", "list[#list]",
}) do
    test("a value follows what it reads by a computed key: " .. read, function(t)
        local text = "local MODE = 'hard' local SPEEDS, keyed, list = { hard = N }, "
            .. "{ [MODE] = N }, { N } return { SPEEDS, keyed, list, v = " .. read .. " }"
        check.equal(run(t, { text:gsub("N", "2"), (text:gsub("N", "3")) }, USE), "3\n")
    end)
end

test("a zero takes its new sign", function(t)
    local output = run(t, { "return { v = 0.0 }", "return { v = -1 / math.huge }" },
        edit(USE, "M.v", "1 / M.v"))
    check.equal(output, "-inf\n")
end)

test("a file that the program runs again has nothing left out", function(t)
    local old = "local WORD = 'one' print(WORD)"
    local output, response = run(t, { old, edit(old, "one", "two", "WORD)", "WORD, 2)") },
        "chunk = loadfile('subject.lua') chunk() pause() chunk()")
    check.equal(output, "one\ntwo\t2\n")
    reloading.check(response, { replaced = { "the top level (for its next run)" } })
end)

local NEEDY = [[
local M = { list = {}, sounds = { a = { 1 } }, steps = { 1 }, sound = "a", step = 1 }
function M.get() return #M.list end
function M.play() return M.sounds[M.sound][1] + M.steps[M.step] end
return M
]]

local function before_return(statement, ...)
    return { "return M\n", statement .. " return M\n", ... }
end

for name, edits in pairs({
    ["an item"] = before_return("table.insert(M.list, 'x')", "#M.list", "M.list[1]:upper()"),
    ["the items of a loop"] =
        before_return("for i = 1, 2 do M.list[i] = 'x' end", "#M.list", "M.list[2]:upper()"),
    ["what a call adds"] = before_return("fill(M.list)", "#M.list", "M.list.first:upper()"),
    ["what a method sets"] =
        before_return("function M:init() self.n = 1 end M:init()", "#M.list", "M.n + 1"),
    ["a key"] = { "a = { 1 }", "a = { 1 }, b = { os.time() }", '"a"', '"b"' },
    ["a position"] = before_return("table.insert(M.steps, 2)", "step = 1", "step = 2"),
    ["a length"] = before_return("table.insert(M.list, 2) M.size = #M.list"),
}) do
    test("nothing changes if a change needs what was left out: " .. name, function(t)
        local output, message = run(t, { NEEDY, edit(NEEDY, table.unpack(edits)) },
            "local M = require('subject') pause() print(M.get(), M.play())")
        check.equal(output, "0\t2\n")
        check.contains(message, "which cannot be applied")
    end)
end

test("a change is applied if it does not need what was left out", function(t)
    local new = edit(NEEDY, "return M\n", "table.insert(M.steps, 2) return M\n", "[1] +", "[1] -")
    local _, response = run(t, { NEEDY, new }, USE)
    reloading.check(response,
        { replaced = { "M.play" }, leftOut = { "table.insert(M.steps, 2)" } })
end)
