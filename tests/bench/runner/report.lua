-- Prints tables of figures, and keeps count of the targets that they miss.

local report = {}

local LABEL_WIDTH, CELL_WIDTH = 46, 11
local targets, misses = 0, {}
local section

io.stdout:setvbuf("line")

local function line(label, cells, note)
    local parts = { ("%-" .. LABEL_WIDTH .. "s"):format(label) }
    for index, cell in ipairs(cells) do
        parts[index + 1] = ("%" .. CELL_WIDTH .. "s"):format(cell)
    end
    print((table.concat(parts) .. "  " .. (note or "")):match("^(.-)%s*$"))
end

function report.heading(title, columns)
    section = title:match("[^:]*")
    print("\n" .. title)
    line("", columns)
end

-- A unit is a format, such as one of these.
report.RATIO, report.MILLISECONDS, report.NANOSECONDS = "%.2fx", "%.2f ms", "%.0f ns"

-- A figure of `false` is absent. The target is {at_most=} or {at_least=}, and applies to every
-- figure or else to the one in its `column`. `units` is one unit, or one for each column.
function report.row(label, figures, units, target)
    local cells, missed, note = {}, false, nil
    for column, figure in ipairs(figures) do
        local unit = type(units) == "table" and units[column] or units
        cells[column] = figure and unit:format(figure) or "-"
        if target and figure and (target.column or column) == column then
            local limit = target.at_most or target.at_least
            note = (target.at_most and "at most " or "at least ") .. unit:format(limit)
            missed = missed or (target.at_most and figure > limit)
                or (target.at_least and figure < limit)
        end
    end
    targets = targets + (note and 1 or 0)
    misses[#misses + 1] = missed and section .. ": " .. label or nil
    line(label, cells, missed and note .. "  MISSED" or note)
end

function report.conclude()
    print(("\n%d of %d targets met"):format(targets - #misses, targets))
    for _, miss in ipairs(misses) do
        print("  missed: " .. miss)
    end
end

return report
