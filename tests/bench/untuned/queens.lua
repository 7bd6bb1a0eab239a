-- Backtracking inside generators: every way to place eight queens, and every anagram.
local workload = require("tests.bench.workload")

local function placements(side)
    local columns, taken, rising, falling = {}, {}, {}, {}
    local function place(row)
        if row > side then
            return coroutine.yield(columns)
        end
        for column = 1, side do
            local up, down = row + column, row - column + side
            if not (taken[column] or rising[up] or falling[down]) then
                columns[row], taken[column], rising[up], falling[down] = column, true, true, true
                place(row + 1)
                taken[column], rising[up], falling[down] = false, false, false
            end
        end
    end
    return coroutine.wrap(function() place(1) end)
end

local function permutations(items)
    local function arrange(count)
        if count == 1 then
            coroutine.yield(items)
            return
        end
        for index = 1, count do
            items[index], items[count] = items[count], items[index]
            arrange(count - 1)
            items[index], items[count] = items[count], items[index]
        end
    end
    return coroutine.wrap(function() arrange(#items) end)
end

local checksum = 0
for _ = 1, workload.size(150) do
    for columns in placements(8) do
        checksum = workload.mix(checksum, columns[1] * 8 + columns[8])
    end
    for order in permutations({ 1, 2, 3, 4, 5, 6, 7 }) do
        checksum = checksum + order[1] - order[4] + 7
    end
end
workload.report(checksum)
