local mixed = { 1, 2, { 3 }, name = "n", [2.5] = {}, [{}] = true, table.unpack({ 4, 5, 6 }) }
for key = 7, 40 do
    mixed[key] = key % 8 == 0 and {} or key
end
for key = 1, 10 do
    mixed["field" .. key] = key
end
for key = 3, 38 do
    mixed[key] = nil
end
for key = -1, -20, -1 do
    mixed[key] = key
end
local count = 0
for _ in pairs(mixed) do
    count = count + 1
end
assert(count == 37)

local list = table.pack("d", "b", "a")
table.insert(list, 2, "c")
table.sort(list, function(a, b) return a .. "!" < b .. "!" end)
assert(table.concat(table.move(list, 1, 3, 2, { table.remove(list, 1) }), ",", 1, 4) == "a,b,c,d")
