-- Floats follow IEEE 754, and compare exactly with integers.
local expect = require("expect")
local results = expect.results

local function divide(left, right)
    return left // right, left % right
end
local nan = 0 / 0

results(divide(7.5, 2)).are(3.0, 1.5)
results(divide(-7.5, 2)).are(-4.0, 0.5)
results(divide(1, 0.0)).are(math.huge, nan)
results(divide(-1, math.huge)).are(-0.0, math.huge)
assert(nan ~= nan)
results(nan < 1, nan >= 1).are(false, false)
assert(math.maxinteger < 2.0 ^ 63 and math.maxinteger + 0.0 == 2.0 ^ 63)
assert((1 << 53) + 1 > 2.0 ^ 53 and math.mininteger == -2.0 ^ 63)
results(tostring(1e15), tostring(1e100), tostring(-0.0)).are("1e+15", "1e+100", "-0.0")
results(tostring(0.1 + 0.2), tostring(100 / 2), 1.5 .. "").are("0.3", "50.0", "1.5")
results(0x.8p1, 3e-2, .5).are(1.0, 0.03, 0.5)
