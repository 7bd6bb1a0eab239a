-- Tables and functions that a reload could take for others.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check

-- In a module, <old|new> marks an edit. The program runs `before`, pauses, and prints `shown`.
local function run(t, module, before, shown)
    local old, new = module:gsub("<(.-)|(.-)>", "%1"), module:gsub("<(.-)|(.-)>", "%2")
    return reloading.run(t, { old, new }, ([[
        local H = {}
        function on(name, handler) H[name] = handler end
        local M = require("subject")
        %s
        collectgarbage()
        pause()
        print(%s)
    ]]):format(before, shown))
end

for name, ending in pairs({
    ["that the file returns"] = "type(Base) return Boss",
    ["with a method of its own"] = "type(Base) function Boss:roar() end on('boss', Boss)",
    ["of a table that went nowhere"] = "on('boss', Boss) function get() return <0|Base> end",
}) do
    test("a copy " .. name .. " is not taken for its base", function(t)
        local output, message = run(t, [[
            local Base = {}
            function Base:hit() return "base" end
            local Boss = {}
            for key, value in pairs(Base) do Boss[key] = value end
            <|function Boss:hit() return "boss " .. Base.hit(self) end>
        ]] .. ending, "", "(H.boss or M):hit()")
        check.contains(message, "needs the local 'Base'")
        check.equal(output, "base\n")
    end)
end

for name, case in pairs({
    ["a variable"] = { "local a = { n = <1|2> } function M.set(t) a = t end", "M.set(other)" },
    ["a field"] = { "M.a = { n = 1<|, m = 2> } function M.set(t) M.a = t end", "M.set(other)" },
    ["a field that loses a key"] = { "M.a = { <n = 1|> } function M.set(t) M.a = t end",
        "M.set(other)" },
    ["a list"] = { "M.a = { <|2> } function M.set(t) M.a = t end", "M.set(other)" },
    ["a field, from outside"] = { "M.a, M.b = { n = <1|2> }, { n = 1 }",
        "other = M.b M.a = other" },
    ["a sorted list"] = { "M.a = { { name = 'x', n = <1|2> }, { name = 'y', n = 1 } }",
        "other = M.a[2] M.a[1], M.a[2] = other, M.a[1]" },
}) do
    test("an edit does not reach another table that was put in " .. name, function(t)
        local output, response = run(t, "local M = {}\n" .. case[1] .. "\nreturn M",
            "local other = { n = 1 } " .. case[2], "other.n, other.m, other[1]")
        check.equal(output, "1\tnil\tnil\n")
        reloading.check_left_out(response, 2, "the program may have replaced")
    end)
end

for name, case in pairs({
    ["whose field was replaced"] = { "M.a = a", "M.a = { n = 9 }" },
    ["whose field has another of the file's"] = { "local b = { n = 1 } M.a, M.b = a, b",
        "M.a = M.b" },
    ["whose data another table has"] = { "on('a', a)", "H.a = nil H.other = { n = 1 }" },
}) do
    test("new code cannot take up a local " .. name, function(t)
        local output, message = run(t, "local M, a = {}, { n = 1 } " .. case[1]
            .. " function M.get() return <0|a.n> end return M", case[2], "M.get()")
        check.contains(message, "needs the local 'a'")
        check.equal(output, "0\n")
    end)
end

for name, line in pairs({
    ["a local"] = "local event = '<save|wipe>' on(event, F)",
    ["a global"] = "EVENT = '<save|wipe>' on(EVENT, F)",
    ["a field"] = "local events = { main = '<save|wipe>' } on(events.main, F)",
    ["a key"] = "local event, all = '<save|wipe>', {} all[event] = F on('save', all.save)",
    ["a record"] = "local function add(r) on(r.name, r.run) end local event = '<save|wipe>' "
        .. "add({ name = event, run = F })",
    ["an alias"] = "local M = { a = {}, b = {} } local it = M.<a|b> it.run = F on('save', M.a.run)",
    ["a local function's call"] = "local handler = F on('<save|wipe>', handler)",
    ["an inner function's call"] =
        "local function menu() local run = F on('<save|wipe>', run) end menu() on('menu', menu)",
    ["a label"] = "function make() local it = {} it.label = '<save|wipe>' it.run = F return it end "
        .. "on('save', make().run)",
    ["a constructor's label"] =
        "function make() return { label = '<save|wipe>', run = F } end on('save', make().run)",
    ["a call"] = "local function make(name) return { name = name } end "
        .. "local it = make('<save|wipe>') it.run = F on(it.name, it.run)",
}) do
    test("a callback keeps its code when " .. name .. " sends the new one elsewhere", function(t)
        local output, response = run(t,
            line:gsub("F", "function() return '<save|wipe>' end"), "", "H.save()")
        check.equal(output, "save\n")
        reloading.check_left_out(response, 1, "keeps its old code")
    end)
end

for name, part in pairs({
    ["an assigned variable"] = "event = NAME on(event, function() return CODE end)",
    ["local functions"] = "do local name = NAME local function f() return CODE end on(name, f) end",
    ["tables"] = "do local it = { name = NAME } it.f = function() return CODE end add(it) end",
}) do
    test("callbacks that are swapped and edited are followed through " .. name, function(t)
        local output = run(t, table.concat({
            "local function add(it) on(it.name, it.f) end return function() local event",
            (part:gsub("NAME", "'<a|b>'"):gsub("CODE", "'<a|b2>'")),
            (part:gsub("NAME", "'<b|a>'"):gsub("CODE", "'<b|a2>'")),
            "end",
        }, "\n"), "M()", "H.a(), H.b()")
        check.equal(output, "a2\tb2\n")
    end)
end

test("a function moves with the constant that is its key", function(t)
    local output = run(t, [[
        local JUMP, State = "<space|w>", { RUN = <2|3> }
        local M = { [JUMP] = function() return "jump" end }
        M[State.RUN] = function() return "run" end
        return M
    ]], "", "M.space, M[2], M.w(), M[3]()")
    check.equal(output, "nil\tnil\tjump\trun\n")
end)

test("records that are swapped and edited do not become each other", function(t)
    local output = run(t, [[
        return { { name = "<sword|bow>", cost = <5|4> }, { name = "<bow|sword>", cost = <3|6> } }
    ]], "local held = M[2]", "held.name, M[1].name, M[1].cost, M[2].cost")
    check.equal(output, "bow\tbow\t4\t6\n")
end)

test("a mixin's new method does not hide an inherited one", function(t)
    local output, response = run(t, [[
        local Fly = { fly = function() end }
        <|function Fly:hurt() return "mixin" end>
        local Dog = setmetatable({}, { __index = { hurt = function() return "inherited" end } })
        local Bird = {}
        for key, value in pairs(Fly) do Dog[key], Bird[key] = value, value end
        function Fly:land() end
        Dog.land, Bird.land = Fly.land, Fly.land
        return { Fly = Fly, Dog = Dog, Bird = Bird }
    ]], "", "M.Dog:hurt(), M.Bird:hurt()")
    check.equal(output, "inherited\tmixin\n")
    reloading.check_left_out(response, 2, "inherits another value")
end)

test("a class that keeps its fields elsewhere can override its base's", function(t)
    local output = run(t, [[
        local function class(super)
            local own = setmetatable({}, { __index = super })
            return setmetatable({ super = super }, { __index = own, __newindex = own })
        end
        local Animal = class()
        Animal.legs, Animal.speed = 4, <1|5>
        local Dog = class(Animal)
        <|Dog.legs, Dog.speed = 3, 1>
        return { Animal = Animal, Dog = Dog }
    ]], "", "M.Animal.legs, M.Animal.speed, M.Dog.legs, M.Dog.speed")
    check.equal(output, "4\t5\t3\t1\n")
end)

test("a renamed local is named only if the program has changed it", function(t)
    local _, response = run(t, [[
        local <n|count>, <step|stride> = 0, 1
        return function() <n|count> = <n|count> + <step|stride> end
    ]], "M()", "")
    check.equal(#response.leftOut, 1)
    check.equal(response.leftOut[1].name, "n")
    reloading.check_left_out(response, 1, "no other variable takes that value")
end)

for statement, is_named in pairs({
    ["for _ = 1, N do\n stop()\n end"] = true,
    ["if N then\n stop()\n end"] = true,
    ["stop(N)"] = true,
    ["repeat\n stop()\n until N"] = false,
    ["stop()\n for _ = 1, N do end"] = false,
}) do
    local title = ("a constant that changes under `%s` is %s"):format(statement:gsub("\n", ""),
        is_named and "named" or "yet to be read")
    test(title, function(t)
        local text = "local N = %d\n" .. statement
        local _, response = reloading.run(t, { text:format(1), text:format(2) },
            "function stop() pause() end require('subject')")
        check.equal(response.changed, { "N" })
        check.equal(#response.leftOut, is_named and 1 or 0)
    end)
end

test("a new branch is named although one with its condition has run before", function(t)
    local _, _, response = reloading.run(t,
        { "if not OFF then A = 1 end", "", "if not OFF then B = 1 end" },
        "require('subject') pause() pause()")
    reloading.check_left_out(response, 1, "it is new or edited")
end)

local function run_factory(t, body)
    return run(t, "local M = {} function M.make(k)\n"
        .. body:gsub("F", "return function() return '<old|new>' end") .. "\nend return M",
        "local made = M.make('b')", "made()")
end

for name, body in pairs({
    ["an edited early return"] = "if k == '<a|b>' then return end F",
    ["a new early return"] = "<|if k then return end> F",
    ["a nested return"] = "if k then do if k == '<a|b>' then return end end end F",
    ["a return in an `else`"] = "if k == '<b|a>' then k = 1 else return end F",
    ["a return in a loop"] = "for _ = 1, <0|1> do return end F",
    ["a break"] = "for _ = 1, 2 do if k == '<a|b>' then break end F end",
    ["an earlier branch"] = "if k == '<a|b>' then k = 1 elseif k then F end",
    ["a middle branch"] = "if not k then k = 1 elseif k == '<a|b>' then k = 2 else F end",
    ["the same case"] = "if k == '<a|b>' then return end if k == 'b' then F end",
}) do
    test("a closure keeps its code and is named if it may be cut off by " .. name, function(t)
        local output, response = run_factory(t, body)
        check.equal(output, "old\n")
        reloading.check_left_out(response, 2, "keeps its old code")
    end)
end

for name, body in pairs({
    ["what an early return gives"] = "if k == 'a' then return <1|2> end F",
    ["a branch that does not return"] = "if k == '<a|b>' then k = 1 end F",
    ["a break of another loop"] = "for _ = 1, 2 do if k == '<a|b>' then break end end F",
    ["another case"] = "<|if k == 'a' then return end> if k == 'b' then F end",
    ["another branch's case"] = "if k == '<a|c>' then return elseif k == 'b' then F end",
}) do
    test("a closure takes its new code after an edit to " .. name, function(t)
        local output, response = run_factory(t, body)
        check.equal(output, "new\n")
        check.equal(response.leftOut, {})
    end)
end

for name, case in pairs({
    ["the file has replaced"] = { "M.setup()", "2\n", { "M.options" } },
    ["another file has replaced"] = { "M.options = { size = { h = 2 } }", "2\n", { "M.options" } },
    ["is intact"] = { "", "3\n", {} },
}) do
    test("an edit to a table accounts for an alias that " .. name, function(t)
        local output, response = run(t, [[
            local M, defaults = {}, { size = { h = <2|3> } }
            M.options = defaults
            function M.setup() M.options = { size = { h = defaults.size.h } } end
            return M]], case[1], "M.options.size.h")
        check.equal(output, case[2])
        reloading.check(response, { changed = { "defaults.size.h" }, leftOut = case[3] })
    end)
end

local SETTINGS = [[
    local M = { limits = { items = <10|20>, weight = 1, <old = 1|new = 1> } }
    Theme = { size = <10|20>, bold = false }
    return M
]]

for name, replace in pairs({
    ["with the same values"] = "M.limits = { items = 10, weight = 1, old = 1 }",
    ["in brackets"] = "local n; n, require('subject')['limits'] = 1, { items = 10, old = 1 }",
    ["with rawset"] = "rawset(M, 'limits', { items = 10, old = 1 })",
    ["by a computed key"] = "M[('LIMITS'):lower()] = { items = 10, old = 1 }",
    ["through a parameter"] = "(function(m) m.limits = { items = 10, old = 1 } end)(M)",
}) do
    test("a table that another file has put in a field " .. name .. " is not edited", function(t)
        local output, response = run(t, SETTINGS, ";" .. replace .. " Theme = { size = 10 }",
            "M.limits.items, M.limits.old, M.limits.new, Theme.size")
        check.equal(output, "10\t1\tnil\t10\n")
        reloading.check(response,
            { leftOut = { "M.limits.items", "M.limits.old", "M.limits.new", "Theme.size" } })
    end)
end

test("a field of that name in another file's own table raises no doubt", function(t)
    local output, response = run(t, SETTINGS, [[
        local own = {}
        own.limits, M.limits.weight, Theme.bold = {}, 2, true
        function own:reset() self.limits = {} end
        M.limits = M.limits or {}
        Theme = Theme or {}
    ]], "M.limits.items, Theme.size")
    check.equal(output, "20\t20\n")
    check.equal(response.leftOut, {})
end)
