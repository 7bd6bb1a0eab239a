-- table.sort orders every kind and shape of list, and survives bad order functions.
local expect = require("expect")
local same, raises = expect.same, expect.raises

math.randomseed(1)
local makers = {
    function() return math.random(0) end,
    function() return math.random(3) end,
    function() return (math.random() - 0.5) * 10.0 ^ math.random(-300, 300) end,
    function(index) return index % 2 == 0 and math.random(-9, 9) or math.random() end,
    function() return tostring(math.random(1000)) end,
    function(index) return index end,
    function(index) return -index end,
}
local function descending(left, right)
    return left > right
end

local function check_sort(make, length, order)
    local list, counts = {}, {}
    for index = 1, length do
        list[index] = make(index)
        counts[list[index]] = (counts[list[index]] or 0) + 1
    end
    table.sort(list, order)
    for index, value in ipairs(list) do
        local before = list[index - 1] or value
        assert(order and before >= value or not order and before <= value)
        counts[value] = counts[value] > 1 and counts[value] - 1 or nil
    end
    same(counts, {})
end
for _, make in ipairs(makers) do
    for _, length in ipairs({ 0, 1, 2, 3, 4, 5, 15, 16, 17, 85, 86, 1000 }) do
        check_sort(make, length)
        check_sort(make, length, descending)
    end
end

local extremes = { math.huge, 0.0, -math.huge, -1e-320 }
table.sort(extremes)
same(extremes, { -math.huge, -1e-320, 0.0, math.huge })
local store = { 3, 1, 2 }
local proxying = { __index = store, __newindex = store, __len = function() return 3 end }
table.sort(setmetatable({}, proxying))
same(store, { 1, 2, 3 })

raises("attempt to compare", table.sort, { 1, "2", 3 })
raises("invalid order function", table.sort, { 1, 2, 3, 4 }, function() return true end)
raises("array too big", table.sort, setmetatable({}, { __len = function() return 1 << 40 end }))
