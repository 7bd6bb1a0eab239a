-- The compiler: loads one large generated file several times, and runs each function once.
local workload = require("tests.bench.workload")

local TEMPLATE = [[
-- Totals the NAME entries.
module[#module + 1] = function(entries, options)
    local settings = { label = "NAME", limit = NUMBER, ratio = NUMBER.5, flags = { true, false } }
    local total, skipped = 0, {}
    local function weigh(entry)
        return (entry.NAME or 1) * settings.ratio + #settings.label
    end
    for index, entry in ipairs(entries) do
        if options and options.strict and entry.size > settings.limit then
            skipped[#skipped + 1] = ("%s: entry %d is too large"):format(settings.label, index)
        elseif entry.size % 2 == 0 or not entry.hidden then
            total = total + weigh(entry)
        else
            while total > NUMBER do total = total / 2 - 1 end
        end
    end
    return total, table.concat(skipped, "\n")
end
]]

local parts = { "local module = {}\n" }
for index = 1, workload.size(2500) do
    local blanks = { NAME = "field_" .. workload.word(), NUMBER = index }
    parts[index + 1] = TEMPLATE:gsub("%u%u+", blanks)
end
local source = table.concat(parts) .. "return module"

local total, entries = 0, { { size = 2 } }
for _ = 1, 5 do
    for _, action in ipairs(assert(load(source, "=generated"))()) do
        total = total + action(entries)
    end
end
workload.report(#source, total)
