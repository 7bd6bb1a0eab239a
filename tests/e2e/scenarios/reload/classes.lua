-- Classes of several designs, with subclasses in other files.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

-- Each defines class(base), whose result is called to make an instance.
local LIBRARIES = {
    ["Penlight"] = "class = require('pl.class')",

    ["a chain of metatables"] = [[
        function class(base)
            local new = { super = base }
            for key, value in pairs(base or {}) do
                if key:find("^__") then new[key] = value end
            end
            new.__index = new
            local function call() return setmetatable({}, new) end
            return setmetatable(new, { __index = base, __call = call })
        end
    ]],

    ["plain copies"] = [[
        function class(base)
            local new = {}
            for key, value in pairs(base or {}) do new[key] = value end
            new.__index = new
            return setmetatable(new, { __call = function() return setmetatable({}, new) end })
        end
    ]],

    ["methods kept in a second table"] = [[
        local records = {}
        local function spread(record, key, value)
            record.members[key] = value
            for _, child in ipairs(record.children) do
                if child.own[key] == nil then spread(child, key, value) end
            end
        end
        function class(base)
            local new, record = {}, { members = {}, own = {}, children = {} }
            records[new] = record
            if base then
                table.insert(records[base].children, record)
                for key, value in pairs(records[base].members) do record.members[key] = value end
            end
            record.members.__index = record.members
            return setmetatable(new, {
                __index = record.members,
                __newindex = function(_, key, value)
                    record.own[key] = value
                    spread(record, key, value)
                end,
                __call = function() return setmetatable({}, record.members) end,
            })
        end
    ]],
}

local COPYING = { ["Penlight"] = true, ["plain copies"] = true }

local PLAYER = [[
local Player = class()
Player.armor = 0
function Player:damage(amount) self.health = self.health - amount + self.armor end
function Player:title() return "player" end
function Player:__len() return 0 end
local Knight = class(Player)
function Knight:shield() return "up" end
return { Player = Player, Knight = Knight }
]]

local MAIN = [[
local subject = require("subject")
local Mage = class(subject.Player)
function Mage:title() return "mage" end
local all = { subject.Player(), subject.Knight(), class(subject.Knight)(), Mage() }
collectgarbage()
pause()
for _, one in ipairs(all) do
    one.health = 10
    one:damage(4)
    io.write(one.health, " ", one:title(), " ", tostring(one):match("^named") or "", ";")
end
]]

local CHANGE = "function Player:change(amount) self.health = self.health + amount end\n"

for name, library in pairs(LIBRARIES) do
    local function reload(t, ...)
        if name == "Penlight" then
            t:require_debian_modules()
        end
        return run(t, { PLAYER, edit(PLAYER, ...) }, library .. "\n" .. MAIN)
    end

    test(name .. ": a new method reaches every subclass", function(t)
        local output, response = reload(t,
            "function Player:damage", CHANGE .. "function Player:damage",
            "self.health = self.health - amount + self.armor", "self:change(-amount)")
        check.equal(output, "6 player ;6 player ;6 player ;6 mage ;")
        reloading.check(response, { replaced = { "Player:damage" }, added = { "Player:change" } })
    end)

    test(name .. ": a new override reaches only its own", function(t)
        local output, response = reload(t,
            "return {", "function Knight:title() return 'knight' end return {")
        check.equal(output, "6 player ;6 knight ;6 knight ;6 mage ;")
        reloading.check(response, { added = { "Knight:title" } })
    end)

    test(name .. ": a constant and an inherited method change", function(t)
        local output, response = reload(t, "armor = 0", "armor = 1", '"player"', '"hero"')
        check.equal(output, "7 hero ;7 hero ;7 hero ;7 mage ;")
        local copies = COPYING[name] and "Player.armor in 2 copies of its class" or nil
        reloading.check(response,
            { replaced = { "Player:title" }, changed = { "Player.armor", copies } })
    end)

    test(name .. ": a subclass keeps an equal value that another file gave it", function(t)
        if name == "Penlight" then
            t:require_debian_modules()
        end
        local output, response = run(t, { PLAYER, edit(PLAYER, "armor = 0", "armor = 1") },
            library .. "\n" .. edit(MAIN, "local all", "Mage.armor = 0 local all"))
        check.contains(output, "7 player ;7 player ;")
        check.contains(output, "6 mage ;")
        reloading.check(response,
            { changed = { "Player.armor" }, leftOut = { COPYING[name] and "Player.armor" } })
    end)

    test(name .. ": what was computed from an inherited value follows, or is named", function(t)
        if name == "Penlight" then
            t:require_debian_modules()
        end
        local old = edit(PLAYER, "return {", "Knight.most = Knight.armor * 2 return {")
        local output, response = run(t, { old, edit(old, "armor = 0", "armor = 1") },
            library .. "\nlocal subject = require('subject') pause() print(subject.Knight.most)")
        if name == "methods kept in a second table" then
            reloading.check_left_out(response, 8, "computed from something that has changed")
        else
            check.equal(output, "2\n")
        end
    end)

    test(name .. ": a new metamethod reaches every subclass", function(t)
        local output = reload(t,
            "local Knight", "function Player:__tostring() return 'named' end local Knight")
        check.equal(select(2, output:gsub("named", "")), 4, output)
    end)

    test(name .. ": a refusal leaves the class as it was", function(t)
        local output, message = reload(t, "armor = 0", "armor = 1 local Rogue = class(Player)",
            "return {", "function Knight:title() return Rogue end return {")
        check.contains(message, "'Rogue', whose value comes from a call")
        check.equal(output, "6 player ;6 player ;6 player ;6 mage ;")
    end)
end

local ORDER = [[
local Base = class()
Base.early = 1
function Base:method() end function Base:__len() end
-- above
local Copy = class(Base)
function Copy:own() end
-- below
return { Base = Base, Copy = Copy }
]]

-- Pairs of what stands above and below the copying line, before the edit and after it.
local ORDER_EDITS = {
    { "", "", "", "Base.x = 1" },
    { "", "", "", "function Base:x() return 1 end" },
    { "", "", "", "function Base:__call() return 1 end" },
    { "", "Base.x = 1", "Base.x = 1", "" },
    { "Base.x = 1", "", "", "Base.x = 2" },
    { "", "function Base:x() return 1 end", "function Base:x() return 2 end", "" },
    { "function Base:x() return 1 end", "", "", "function Base:x() return 1 end" },
    { "Base.x = 1", "Base.x = 2", "Base.x = 3", "Base.x = 2" },
    { "Base.x = 1", "Base.x = 1", "Base.x = 1", "Base.x = 2" },
    { "Base.x = 1", "", "Base.x = 1", "Base.x = 2" },
    { "Base.x = 1", "Base.x = 2", "Base.x = 1", "" },
    { "Base.x = 1", "function Base:late() end", "Base.x = 2", "function Base:late() end" },
}

for _, name in ipairs({ "Penlight", "plain copies", "a chain of metatables" }) do
    test(name .. ": a copy has what its base had at the line that made it", function(t)
        if name == "Penlight" then
            t:require_debian_modules()
        end
        local old, new = {}, {}
        for index, parts in ipairs(ORDER_EDITS) do
            local function version(above, below)
                local text = edit(ORDER, "-- above", above, "-- below", below,
                    "return { Base", "M[" .. index .. "] = { Base")
                return (text:gsub("Base", "Base" .. index):gsub("Copy", "Copy" .. index))
            end
            old[index], new[index] = version(parts[1], parts[2]), version(parts[3], parts[4])
        end
        local function module(parts)
            return "local M = {}\n" .. table.concat(parts) .. "return M"
        end
        local output, response = run(t, { module(old), module(new) }, LIBRARIES[name] .. [[

            local function extend(module)
                local classes = {}
                for index, pair in ipairs(module) do
                    local base, copy = pair["Base" .. index], pair["Copy" .. index]
                    classes[index] = { base, copy, class(base), class(copy) }
                end
                return classes
            end
            local function show(classes)
                for _, family in ipairs(classes) do
                    for _, one in ipairs(family) do
                        local x = one.x or rawget(one, "__call")
                        io.write(tostring(type(x) == "function" and x() or x), " ")
                    end
                    io.write("; ")
                end
                print()
            end
            local reloaded = extend(require("subject"))
            pause()
            show(reloaded)
            show(extend(dofile("subject.lua")))
        ]])
        local reloaded, fresh = output:match("^(.-)\n(.-)\n$")
        check.contains(fresh, name == "a chain of metatables" and "1 1 1 1" or "1 nil 1 nil")
        check.equal(reloaded, fresh)
        check.equal(response.leftOut, {})
    end)
end

test("a new field is named where a statement may have copied its class", function(t)
    local old = edit(ORDER, "local Copy = class(Base)\nfunction Copy:own() end",
        "for index = 1, 2 do made[index] = class(Base) end\n")
    local output, response = run(t, { old, edit(old, "-- below", "Base.x = 1") },
        LIBRARIES["plain copies"] .. "made = {} require('subject') pause() print(made[1].x)")
    check.equal(output, "nil\n")
    reloading.check_left_out(response, 7, "line 5 may copy its class")
end)

test("a first metamethod is named where subclasses may copy those", function(t)
    local old = edit(ORDER, "function Base:__len() end", "")
    local _, response = run(t, { old, edit(old, "-- above", "function Base:__len() end") },
        LIBRARIES["a chain of metatables"] .. "require('subject') pause()")
    reloading.check_left_out(response, 4, "whether subclasses copy metamethods")
end)

test("a class that nothing names is found by the methods that it keeps elsewhere", function(t)
    local old = "local Door = class() function Door:open() return 1 end return Door"
    local new = edit(old, "return 1", "return self:swing() end function Door:swing() return 2")
    check.equal(run(t, { old, new }, LIBRARIES["methods kept in a second table"] .. [[
        local door = dofile("subject.lua")()
        pause()
        print(door:open())
    ]]), "2\n")
end)

test("a table that only borrows a module's functions gains no key", function(t)
    local old = "local M = {} function M.update() end return M"
    check.equal(run(t, { old, edit(old, "return M", "function M.helper() end return M") }, [[
        local handlers = { update = require("subject").update }
        pause()
        print(handlers.helper)
    ]]), "nil\n")
end)

test("a class that rejects a store is left as it was", function(t)
    local old = "local M = sealed() M.a = 1 return M"
    local output, message = run(t, { old, edit(old, "= 1", "= 2 M.b = 3") }, [[
        function sealed()
            local fields = {}
            return setmetatable({}, { __index = fields, __newindex = function(_, key, value)
                fields[assert(key == "a" and key, "sealed")] = value
            end })
        end
        local subject = require("subject")
        pause()
        print(subject.a)
    ]])
    check.contains(message, "rejects the store of line 1")
    check.equal(output, "1\n")
end)
