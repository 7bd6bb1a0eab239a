-- Keys are normalised, and traversal survives clearing.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local map = { [1.0] = "one", [2 ^ 53] = "large", [0.5] = "half", [-0.0] = "zero" }
results(map[1], map[1 << 53], map[0.5], map[0], map[0 / 0]).are("one", "large", "half", "zero", nil)
same(next({ [3.0] = true }), 3)
raises("index is NaN", rawset, {}, 0 / 0, 1)
raises("index is nil", rawset, {}, nil, 1)
raises("invalid key to 'next'", next, {}, "absent")
same(({ [("long"):rep(50)] = true })[("longlong"):rep(25)], true)

local mixed = {}
for index = 1000, 1, -1 do
    mixed[index], mixed["key" .. index], mixed[index + 0.5] = index, index, index
end
same(#mixed, 1000)
local total = 0
for key, value in pairs(mixed) do
    total, mixed[key] = total + value, nil
    if value % 100 == 0 then
        collectgarbage()
    end
end
results(total, next(mixed)).are(3 * 500500, nil)

-- Traversals by `next` do not disturb each other, whatever keys and places their tables share.
local tables, keys, seen = { {}, { 1, 2, 3 }, {} }, {}, { 0, 0, 0 }
for number, each in ipairs(tables) do
    for index = 1, 20 * number do
        each["key" .. index] = index
    end
end
for _ = 1, 70 do
    for number, each in ipairs(tables) do
        if keys[number] ~= false then
            keys[number] = next(each, keys[number]) or false
            seen[number] = seen[number] + (each[keys[number]] or 0)
        end
    end
end
results(table.unpack(seen)).are(210, 826, 1830)
raises("invalid key to 'next'", next, tables[1], (next({ absent = true })))
