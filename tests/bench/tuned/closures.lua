-- Closures and upvalues: formulas compiled to closures, and chains of lazy iterators.
local workload = require("tests.bench.workload")

local OPERATORS = {
    function(a, b) return function(row) return a(row) + b(row) end end,
    function(a, b) return function(row) return a(row) - b(row) end end,
    function(a, b) return function(row) return a(row) * b(row) % 1009 end end,
    function(a, b) return function(row) return a(row) > 500 and b(row) or 1 end end,
}
local COLUMNS = { "width", "height", "weight" }

local function formula(depth)
    if depth > 0 then
        return OPERATORS[workload.random(#OPERATORS)](formula(depth - 1), formula(depth - 1))
    elseif workload.random(3) == 1 then
        local constant = workload.random(1000)
        return function() return constant end
    end
    local column = COLUMNS[workload.random(#COLUMNS)]
    return function(row) return row[column] end
end

local function each(items)
    local index = 0
    return function()
        index = index + 1
        return items[index]
    end
end

local function map(source, transform)
    return function()
        local item = source()
        return item and transform(item)
    end
end

local function filter(source, accept)
    return function()
        for item in source do
            if accept(item) then
                return item
            end
        end
    end
end

local random, rows = workload.random, {}
for index = 1, 25 do
    rows[index] = { width = random(999), height = random(999), weight = random(999) }
end

local total = 0
for round = 1, workload.size(12000) do
    local modulus = round % 5 + 2
    local values = map(each(rows), formula(4))
    for value in filter(values, function(value) return value % modulus ~= 0 end) do
        total = total + value
    end
end
workload.report(total)
