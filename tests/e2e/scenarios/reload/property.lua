-- Edits generated modules at random. After each reload, every part of a module must behave as in a
-- fresh load of the new text with the same state, or else the report must have named its line.
-- MOONSTEP_RANDOM_SEED chooses other modules.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check

local SEED = tonumber(os.getenv("MOONSTEP_RANDOM_SEED")) or 1
local MODULE_COUNT, ROUND_COUNT = 20, 4

-- Each part is one line. In it, ID is its name and REV the number that an edit raises. A reload
-- must apply the edits, additions and removals that its kind lists, and may only name the others.
local KINDS = {
    { "function M.ID() return 'ID REV' end", "edit add" },
    { "function M.ID() return 'ID', UNIT * REV end", "edit add" },
    { "local function ID() return 'ID REV' end M.ID = ID", "edit add" },
    { "local ID = REV function M.ID() return 'ID', ID end", "edit add" },
    { "local ID = 0 function M.ID(step) ID = ID + (step or 0) return 'ID REV', ID end",
        "edit add" },
    { "do local n = REV function M.ID() return 'ID', n end end", "edit add" },
    { "M.ID = REV", "edit add remove" },
    { "M.ID = UNIT * REV", "edit add remove" },
    { "M.ID = M.absent or REV", "edit add remove" },
    { "M.ID = { rREV = true, always = true }", "edit add remove" },
    { "M.ID = { { name = 'a', cost = REV }, LIST { name = 'b' } }", "edit add remove" },
    { "M.ID = { run = function() return 'ID REV' end }", "edit add" },
    { "M.tuned.ID = REV", "add" },
    { "M.ID = compute(REV)", "" },
    { "M.ID = {} for index = 1, REV do M.ID[index] = true end", "" },
    { "on('ID', function() return 'ID REV' end)", "edit" },
    { "on('ID', (function(own) return function() return own, 'REV' end end)('ID'))", "edit" },
    { "if off then function M.ID() return 'off' end else function M.ID() return 'ID REV' end end",
        "edit" },
    { "local ID = 'ID' on(ID, function() return 'ID REV' end)", "edit" },
    { "do local name = 'ID' on(name, function() return 'ID REV' end) end", "edit" },
    { "do local function run() return 'ID REV' end on('ID', run) end", "edit" },
    { "local ID = 'kREV' M.ID = { [ID] = function() return 'ID' end }", "edit add" },
    { "function Base:ID() return 'ID REV' end", "edit add" },
    { "function Hidden:ID() return 'ID REV' end", "edit add" },
    { "Base.of_ID = REV M.ID = Child.of_ID * 2", "edit add", inherits = true },
    { "local ID = { k = REV } function ID:get() return self.k end M.ID = ID:get()", "" },
    { "local ID = { k = REV } function ID:set() M.ID = self.k end ID:set()", "" },
    { "local ID, at_ID = { a = 0, b = REV }, 'b' M.ID = ID[at_ID]", "edit add" },
    { "local ID, at_ID = { b = { n = REV } }, ('B'):lower() M.ID = ID[at_ID].n", "" },
    { "local ID = { [UNIT - UNIT + 1] = REV, n = REV } M.ID = ID[#'n'] + ID[('n')]", "" },
    { "local ID = setmetatable({}, { __add = function() return UNIT * REV end }) "
        .. "M.ID = ID + 1 M.kept.ID = ID", "" },
    { "local ID = setmetatable({}, { __call = function() return UNIT end }) M.ID = ID()", "" },
    { "local ID = setmetatable({}, { __index = function() return UNIT end }) M.ID = ID.n", "" },
    { "function M.kept.ID() return 'REV' end M.ID = string.gsub('a', 'a', M.kept.ID)", "" },
    { "function M.kept.ID() return REV end M.ID = apply(M.kept.ID)", "" },
    { "M.ID = apply(function() return UNIT end)", "" },
    { "M.kept.ID = { function() return REV end } M.ID = M.kept.ID[#'n']()", "" },
    { "M.kept.ID = { a = function() return REV end } "
        .. "for _, run in pairs(M.kept.ID) do M.ID = run() end", "" },
    { "do if not off then goto ID end M.ID = REV ::ID:: end", "", needs_goto = true },
    { "local ID = {} rawset(ID, REV, 'x') function M.ID() return 'ID', ID[REV]:upper() end",
        "", may_refuse = true },
    { "local ID, at_ID = { kREV = { compute(1) } }, 'kREV' "
        .. "function M.ID() return 'ID', ID[at_ID][1] end", "", may_refuse = true },
}

local MAIN = [[
local function describe(value)
    if type(value) == "function" then
        return table.concat({ value() }, " ")
    elseif type(value) ~= "table" then
        return tostring(value)
    end
    local fields = {}
    for key, field in pairs(value) do fields[#fields + 1] = key .. ":" .. describe(field) end
    table.sort(fields)
    return "{" .. table.concat(fields, " ") .. "}"
end

function compute(value) return -value end
function apply(callback) return callback() end

-- Loads a module, and then gives some state to the parts that it had at first.
local function start(chunk, last_id)
    local handlers, members, copy = {}, {}, {}
    function on(name, handler) handlers[name] = handler end
    function hidden() return setmetatable({}, { __index = members, __newindex = members }) end
    local module = chunk()
    for key, value in pairs(module.Base) do copy[key] = value end
    for key, value in pairs(module) do
        if type(value) == "function" and tonumber(key:sub(2)) <= last_id then value(5) end
    end
    for key in pairs(module.tuned) do
        if tonumber(key:sub(2)) <= last_id then module.tuned[key] = "tuned" end
    end
    return { module, module.tuned, handlers, members, copy }
end

local function show(holders)
    for _, holder in ipairs(holders) do
        for key, value in pairs(holder) do
            if key:find("^p%d") then io.write(key, "=", describe(value), ";") end
        end
    end
    print()
end

io.stdout:setvbuf("line")
pause()
for line in io.lines() do
    local name, last_id = line:match("%w+"), tonumber(line:match(" (.*)"))
    local live = start(function() return require(name) end, last_id)
    show(live)
    for _ = 1, ROUND_COUNT do
        collectgarbage()
        pause()
        local file = assert(io.open(name .. ".lua"))
        show(live)
        show(start(assert((loadstring or load)(file:read("*a"), "=fresh")), last_id))
        file:close()
    end
end
]]

local Module = {}
Module.__index = Module

function Module:add()
    self.last_id = self.last_id + 1
    local part = { id = "p" .. self.last_id, revision = 1 }
    repeat
        part.kind = KINDS[math.random(#KINDS)]
    until self.has_goto or not part.kind.needs_goto
    table.insert(self.parts, math.random(#self.parts + 1), part)
    return part
end

-- Gives the text, and the line of each part.
function Module:write()
    local lines = {
        ("local UNIT = %d"):format(self.unit),
        "local Base, Hidden = {}, hidden() function Base:first() end "
            .. "local Child = setmetatable({}, { __index = Base })",
        "local M = { Base = Base, Hidden = Hidden, tuned = {}, kept = {} }" .. ("\n"):rep(self.gap),
    }
    local line_of = {}
    for index, part in ipairs(self.parts) do
        lines[#lines + 1] = part.kind[1]:gsub("ID", part.id):gsub("REV", part.revision)
            :gsub("LIST", ("{ name = 'extra' }, "):rep(part.revision % 2))
        line_of[part.id] = index + 3 + self.gap
    end
    -- No load gets past this line, so what follows it must never show.
    lines[#lines + 1] = ("if not off then return M end M.p0 = %d"):format(self.unit)
    return table.concat(lines, "\n", 1, #lines - (self.has_exit and 0 or 1)) .. "\nreturn M\n",
        line_of
end

-- Gives the part that it changed, if any, and how.
function Module:edit()
    local index, choice = math.random(#self.parts), math.random(10)
    local part = self.parts[index]
    if choice <= 4 then
        part.revision = part.revision + 1
        return part, "edit"
    elseif choice <= 6 then
        return self:add(), "add"
    elseif choice == 7 and #self.parts > 1 then
        return table.remove(self.parts, index), "remove"
    elseif choice == 8 then
        table.insert(self.parts, math.random(#self.parts), table.remove(self.parts, index))
    elseif choice == 9 then
        self.unit = self.unit + 1
    end
    self.gap = math.random(0, 2)
end

function Module:save()
    local saved = { unit = self.unit, gap = self.gap, parts = {} }
    for index, part in ipairs(self.parts) do
        saved.parts[index] = { id = part.id, kind = part.kind, revision = part.revision }
    end
    return saved
end

function Module:restore(saved)
    self.unit, self.gap, self.parts = saved.unit, saved.gap, saved.parts
end

local function read_behaviour(program)
    local behaviour = {}
    for id, value in program.stdout:line():gmatch("(p%d+)=(.-);") do
        behaviour[id] = value
    end
    return behaviour
end

-- `excused` has the parts that a reload may leave out, and `named` those that one has named.
local function compare(live, fresh, module, label)
    for number = 0, module.last_id do
        local id = "p" .. number
        local shown = ("%s, %s"):format(id, label)
        check.equal((live[id] or id):match("p%d+") or id, id, "the code of " .. shown)
        if not (module.excused[id] and module.named[id]) then
            check.equal(live[id], fresh[id], shown)
        end
    end
end

local function play_round(t, session, program, module, name)
    local old, old_lines = module:write()
    local before, may_refuse = module:save(), false
    for _ = 1, math.random(5) do
        local part, how = module:edit()
        may_refuse = may_refuse or (part and part.kind.may_refuse)
        if part and not part.kind[2]:find(how) then
            module.excused[part.id] = true
        end
    end
    local new, new_lines = module:write()
    -- What is inherited may come by way of a metamethod, which a reload does not run.
    local has_metamethod = new:find("__index = function") or new:find("function Hidden")
    for _, part in ipairs(module.parts) do
        module.excused[part.id] = module.excused[part.id]
            or (module.unit ~= before.unit and part.kind[2] == "")
            or (part.kind.inherits and has_metamethod)
    end
    local label = ("seed %d, from\n%s\nto\n%s"):format(SEED, old, new)
    session:stopped_at("pause")
    local response, refusal = session:try("moonstep/reload",
        { source = { path = t:write(name .. ".lua", new).path } })
    if refusal and may_refuse then
        check.contains(refusal, "does not run again", label)
        module:restore(before)
        t:write(name .. ".lua", old)
        response, refusal = { leftOut = {} }, nil
    end
    check.equal(refusal, nil, label)
    for _, item in ipairs(response.leftOut) do
        for id, line in pairs(item.reason:find("no longer") and old_lines or new_lines) do
            module.named[id] = module.named[id] or line == item.line
        end
        label = ("%s\nleft out %s, line %d: %s"):format(label, item.name, item.line, item.reason)
    end
    session:continue()
    compare(read_behaviour(program), read_behaviour(program), module, label)
end

test("a reload gives the behaviour of a fresh load, or names each difference", function(t)
    math.randomseed(SEED)
    local session, program = reloading.start(t, "", (MAIN:gsub("ROUND_COUNT", ROUND_COUNT)))
    session:continue()
    for number = 1, MODULE_COUNT do
        local module = setmetatable(
            { parts = {}, last_id = 0, unit = 10, gap = 0, excused = {}, named = {} }, Module)
        module.has_goto, module.has_exit = t.runtime.name ~= "lua5.1", number % 2 == 0
        for _ = 1, math.random(3, 15) do
            module:add()
        end
        local name = "module" .. number
        t:write(name .. ".lua", (module:write()))
        program:write(("%s %d\n"):format(name, module.last_id))
        read_behaviour(program)
        for _ = 1, ROUND_COUNT do
            play_round(t, session, program, module, name)
        end
    end
    program:close_input()
    program:finish()
end)
