-- Sorting: table.sort on numbers, strings and records, and a merge sort in Lua.
local workload = require("tests.bench.workload")

local function merge_sort(items, spare, low, high)
    if low >= high then
        return
    end
    local middle = math.floor((low + high) / 2)
    merge_sort(items, spare, low, middle)
    merge_sort(items, spare, middle + 1, high)
    for index = low, middle do
        spare[index] = items[index]
    end
    local left, right, target = low, middle + 1, low
    while left <= middle do
        if right <= high and items[right] < spare[left] then
            items[target], right = items[right], right + 1
        else
            items[target], left = spare[left], left + 1
        end
        target = target + 1
    end
end

local count = workload.size(60000)
local numbers, copies, names, records = {}, {}, {}, {}
for index = 1, count do
    numbers[index] = workload.random(1000000)
    copies[index] = numbers[index]
    names[index] = workload.word()
    records[index] = { id = index, score = workload.random(500) }
end

table.sort(numbers)
table.sort(names)
table.sort(records, function(a, b)
    if a.score ~= b.score then
        return a.score > b.score
    end
    return a.id < b.id
end)
merge_sort(copies, {}, 1, count)

local checksum = 0
for index = 1, count do
    assert(numbers[index] == copies[index])
    checksum = workload.mix(checksum, numbers[index] + #names[index] + records[index].id)
end
workload.report(checksum)
