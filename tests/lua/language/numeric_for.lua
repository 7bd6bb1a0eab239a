-- A numeric loop counts its turns first, so it never overflows.
local expect = require("expect")
local same, raises = expect.same, expect.raises

local function visit(first, last, step)
    local seen = {}
    for value = first, last, step or 1 do
        seen[#seen + 1] = value
    end
    return seen
end
local largest, smallest = math.maxinteger, math.mininteger

same(visit(1, 3), { 1, 2, 3 })
same(visit(3, 1), {})
same(visit(3, 1, -2), { 3, 1 })
same(visit(1, 2.5), { 1, 2 })
same(visit(1, 2, 0.5), { 1.0, 1.5, 2.0 })
same(visit(largest - 1, math.huge), { largest - 1, largest })
same(visit(smallest + 1, smallest, -1), { smallest + 1, smallest })
same(visit(smallest, largest, largest), { smallest, -1, largest - 1 })
same(visit(1, 0 / 0), {})
raises("'for' step is zero", visit, 1, 2, 0)
raises("'for' limit", visit, 1, {})
