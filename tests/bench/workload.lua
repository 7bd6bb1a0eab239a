-- Inputs for the benchmark programs, the same on every Lua. Run a program from the top folder:
--   moonstep tests/bench/tuned/orbits.lua [SCALE]
local workload = {}

local scale = tonumber(arg[1]) or 1

-- A quantity that the work is proportional to, scaled by the program's argument.
function workload.size(usual)
    return math.max(1, math.floor(usual * scale))
end

-- The side of a square whose area is scaled.
function workload.side(usual)
    return math.max(2, math.floor(usual * math.sqrt(scale)))
end

-- Products stay below 2^53, so that a Lua without integers draws the same numbers.
local seed = 20011
function workload.random(limit)
    seed = seed * 16807 % 2147483647
    return seed % limit + 1
end

local random = workload.random
local SYLLABLES = {
    "ka", "lo", "mi", "ren", "tu", "sa", "vor", "en", "di", "ash", "po", "ul", "the", "ing",
}

function workload.word()
    local word = SYLLABLES[random(#SYLLABLES)]
    for _ = 2, random(4) do
        word = word .. SYLLABLES[random(#SYLLABLES)]
    end
    return word
end

function workload.sentence(length)
    local words = {}
    for index = 1, length do
        words[index] = workload.word()
    end
    return table.concat(words, " ")
end

-- A record such as a web service would send.
function workload.order(id)
    local items = {}
    for index = 1, random(5) do
        items[index] = { product = workload.word(), quantity = random(9), price = random(4000) / 4 }
    end
    return {
        id = id,
        paid = id % 3 ~= 0,
        customer = { name = workload.sentence(2), note = 'said "' .. workload.word() .. '"\n' },
        items = items,
    }
end

-- Folds a whole number into a running checksum.
function workload.mix(checksum, number)
    return (checksum * 31 + number) % 1000000007
end

function workload.report(...)
    local fields = { ... }
    for index, field in ipairs(fields) do
        fields[index] = type(field) == "number" and string.format("%.10g", field) or field
    end
    print(table.concat(fields, " "))
end

return workload
