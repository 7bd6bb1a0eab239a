-- Integer arithmetic wraps around, and division rounds towards minus infinity.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local largest, smallest = math.maxinteger, math.mininteger
local function divide(left, right)
    return left // right, left % right
end

same(largest + 1, smallest)
same(smallest - 1, largest)
same(largest * 2, -2)
same(-smallest, smallest)
results(divide(7, 2)).are(3, 1)
results(divide(-7, 2)).are(-4, 1)
results(divide(7, -2)).are(-4, -1)
results(divide(smallest, -1)).are(smallest, 0)
raises("attempt to divide by zero", divide, 1, 0)
raises("attempt to perform 'n%", function(zero) return 1 % zero end, 0)
same(6 / 2, 3.0)
same(2 ^ 2, 4.0)
same(0xffffffffffffffff, -1)
same(9223372036854775808, 2.0 ^ 63)
