-- The comparison of borders.lua, for large tables that lose keys. For a longer run, give the first
-- seed and a count.
local first_seed, seed_count = tonumber(arg[1]) or 1, tonumber(arg[2]) or 150

local random = math.random

local function fill(t, span, value)
    local first, density = random(span), ({ 0.1, 0.5, 0.9, 1 })[random(4)]
    for key = first, random(span), ({ 1, 1, -1, 2, -3 })[random(5)] do
        if random() < density then
            t[key] = value
        end
    end
end

local STEPS = {
    function(t, span) fill(t, span, true) end,
    function(t, span) fill(t, span, true) end,
    function(t, span) fill(t, span, nil) end,
    function(t, span)
        for _ = 1, random(span // 4) do
            t[#t + 1] = true
        end
    end,
    function(t, span)
        for _ = 1, random(span) do
            t[random(span)] = nil
            t[random(span * 2)] = true
        end
    end,
    function(t, span) -- A queue.
        local head, length = random(span), random(span // 2)
        for key = head, head + random(span) do
            t[key + length], t[key] = true, nil
        end
    end,
}

for seed = first_seed, first_seed + seed_count - 1 do
    math.randomseed(seed)
    local t, span, borders = {}, ({ 200, 500, 1500, 4000 })[random(4)], {}
    for index = 1, 20 do
        STEPS[random(#STEPS)](t, span)
        borders[index] = #t
    end
    print(seed, table.concat(borders, " "))

    -- The moment at which lua5.4 resizes a table that loses names varies, but not its result.
    local list, size = { name1 = true, name2 = true, name3 = true }, 1 << random(9, 12)
    for key = 1, size do
        list[key] = true
    end
    for key = 2, size - 1 do
        list[key] = (key == size // 2 + 1 or random(4) == 1) or nil
    end
    for index = 1, 500 do
        list["name" .. index] = nil
        list["name" .. index + 3] = true
    end
    print(#list)
end
