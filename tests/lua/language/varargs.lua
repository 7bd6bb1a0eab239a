-- Variable arguments keep their nils, and tail calls take no stack.
local expect = require("expect")
local same, results, raises, refused = expect.same, expect.results, expect.raises, expect.refused

local function rest(_, ...)
    return select("#", ...), ...
end

results(rest()).are(0)
results(rest(1, nil, nil)).are(2, nil, nil)
same(rest(table.unpack({}, 1, 5000)), 4999)
results(select(-2, "a", "b", "c")).are("b", "c")
results(select(9, "a")).are()
raises("index out of range", select, -2, "a")
refused("return function() return ... end", "cannot use '...' outside a vararg function")

local function count_down(left, ...)
    if left == 0 then
        return ...
    end
    return count_down(left - 1, ...)
end
results(count_down(1100000, "a", nil)).are("a", nil)
