-- Random conversions of random numbers must give what they give in lua5.4.
local expect = require("expect")
local show = expect.show

math.randomseed(tonumber(arg[1]) or 1)
local function pick(...)
    return (select(math.random(select("#", ...)), ...))
end

local function random_float()
    return pick(
        math.random(-4000, 4000) / 2 ^ math.random(0, 12), -- Many of these are ties.
        math.random(-99999, 99999) / 1000,
        (math.random() - 0.5) * 10.0 ^ math.random(-30, 20),
        pick(0.0, -0.0, 1 / 0, -1 / 0, 5e-324, 2 ^ 52 - 0.5, 2 ^ 53)
    )
end

for _ = 1, tonumber(arg[2]) or 20000 do
    local flags = pick("", "", "-", "+", " ", "#", "0") .. pick("", "", "-", "+", "0")
    local size = pick("", math.random(24)) .. pick("", ".", "." .. math.random(0, 21))
    local letter = pick("f", "f", "f", "d", "i", "x", "X", "o", "u", "e", "g", "a", "s")
    local integer = math.random(0) // (1 << math.random(0, 62))
    local conversion = "%" .. flags .. size .. letter
    local value = letter:find("[fega]") and random_float() or integer
    print(show(conversion, value, pcall(string.format, conversion, value)))
    print(("%.14g"):format(value))
end
