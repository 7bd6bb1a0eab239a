-- `#` finds the same border as lua5.4 in tables with holes, however they came about. The output of
-- the two is compared. For a longer run, give the first seed and a count.
local first_seed, seed_count = tonumber(arg[1]) or 1, tonumber(arg[2]) or 3000

local random = math.random
local span, field_count

local function key()
    local rare = { 0, -1, -random(9), 1 << 40, span * 10, random(span) + 0.0 }
    return random(20) == 1 and rare[random(#rare)] or random(span)
end

local function element()
    return random(3) == 1 and "nil" or "true"
end

local function repeated(count, make)
    local items = {}
    for index = 1, count do
        items[index] = make()
    end
    return table.concat(items, ", ")
end

local function field()
    field_count = field_count + 1
    return "field" .. field_count
end

local function constructor(has_fields)
    local items = {}
    local keyed = random(3) == 1 and 0.3 or 0
    for index = 1, random(2) == 1 and random(0, span) or 0 do
        if has_fields and random() < 0.2 then
            items[index] = field() .. " = " .. element()
        else
            items[index] = random() < keyed and ("[%s] = true"):format(key()) or element()
        end
    end
    local list = repeated(random(0, span), element)
    local form = random(12)
    if form == 1 and not has_fields then
        return "{ table.unpack({" .. list .. "}) }"
    elseif form == 2 and has_fields then
        return "table.pack(" .. list .. ")"
    elseif form == 3 then
        items[#items + 1] = "same(" .. list .. ")"
    end
    return "{ " .. table.concat(items, ", ") .. " }"
end

-- KEY is a random key, and FIELD a new name.
local GROWING = {
    "t[KEY] = true", "t[KEY] = true", "t[KEY] = true", "rawset(t, KEY, true)",
    "for i = KEY, KEY do t[i] = true end", "for i = KEY, KEY, -1 do t[i] = true end",
    "for i = 1, KEY, 2 do t[i] = true end", "t[#t + 1] = true", "table.insert(t, true)",
    "see(#t)", "see(#t)", "see(rawlen(t))", "same(t[KEY])", "same(rawget(t, KEY))",
    "for _ in ipairs(t) do end", "see(select('#', table.unpack(t)))",
}
local SHRINKING = {
    "t[KEY] = nil", "t[KEY] = nil", "t[#t] = nil", "table.remove(t)",
    "for i = KEY, KEY do t[i] = nil end", "pcall(table.remove, t, KEY)",
    "pcall(table.insert, t, KEY, true)", "table.move(t, KEY, KEY, KEY)",
}

-- lua5.4 seeds the hashes of strings at random. So its own borders vary from run to run once a
-- table has both names and removed entries, and no program here has both.
local function statement(has_fields)
    local choices = not has_fields and random(3) == 1 and SHRINKING or GROWING
    local text = has_fields and random(4) == 1 and "t.FIELD = true" or choices[random(#choices)]
    local is_range = text:find("^for") or text:find("move%(t, KEY, ")
    return (text:gsub("FIELD", field):gsub("KEY", function()
        return is_range and random(span) or key()
    end))
end

local function same(...)
    return ...
end

for seed = first_seed, first_seed + seed_count - 1 do
    math.randomseed(seed)
    span, field_count = ({ 4, 8, 12, 20, 40, 70 })[random(6)], 0
    local has_fields = random(3) == 1
    local lines = { "local see, same = ...", "return function()" }
    lines[3] = "local t = " .. constructor(has_fields)
    for _ = 1, random(40) do
        lines[#lines + 1] = statement(has_fields)
    end
    lines[#lines + 1] = "see(#t) end"
    local borders = {}
    local function see(border)
        borders[#borders + 1] = border
    end
    assert(load(table.concat(lines, "\n")))(see, same)()
    print(seed, table.concat(borders, " "))
    if seed_count == 1 then
        print(table.concat(lines, "\n"))
    end
end
