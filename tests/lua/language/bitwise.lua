-- Bitwise operators work on 64 bits, and on anything that is exactly an integer.
local expect = require("expect")
local results, raises = expect.results, expect.raises

local function shift(value, count)
    return value << count, value >> count
end

results(0xF0 & 0x3C, 0xF0 | 0x0F, 0xFF ~ 0x0F, ~0).are(0x30, 0xFF, 0xF0, -1)
results(shift(-1, 1)).are(-2, math.maxinteger)
results(shift(4, -1)).are(2, 8)
results(shift(-1, 64)).are(0, 0)
results(shift(-1, math.mininteger)).are(0, 0)
results(shift(2.0, 1.0)).are(4, 1)
raises("has no integer representation", shift, 1.5, 1)
raises("attempt to perform bitwise operation on a table value", shift, {}, 1)
