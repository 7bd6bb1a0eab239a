-- Strings byte by byte, and small arrays: suggests words by edit distance.
local workload = require("tests.bench.workload")

local function distance(a, b)
    local previous, current = {}, {}
    for column = 0, #b do
        previous[column] = column
    end
    for row = 1, #a do
        current[0] = row
        local letter = a:sub(row, row)
        for column = 1, #b do
            local change = letter == b:sub(column, column) and 0 or 1
            current[column] = math.min(previous[column] + 1, current[column - 1] + 1,
                previous[column - 1] + change)
        end
        previous, current = current, previous
    end
    return previous[#b]
end

local dictionary = {}
for index = 1, workload.size(1800) do
    dictionary[index] = workload.word()
end

local checksum = 0
for _ = 1, 30 do
    local typed, best, suggestion = workload.word():reverse(), math.huge, nil
    for index, word in ipairs(dictionary) do
        local edits = distance(typed, word)
        if edits < best then
            best, suggestion = edits, index
        end
    end
    checksum = workload.mix(checksum, suggestion + best)
end
workload.report(checksum)
