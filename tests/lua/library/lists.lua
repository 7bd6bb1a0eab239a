-- The table library, on tables and on proxies.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local function proxy(store)
    local function length()
        return #store
    end
    return setmetatable({}, { __index = store, __newindex = store, __len = length })
end

for _, wrap in ipairs({ function(store) return store end, proxy }) do
    local store = { "b" }
    local list = wrap(store)
    table.insert(list, "d")
    table.insert(list, 1, "a")
    table.insert(list, 3, "c")
    same(table.concat(list, ", "), "a, b, c, d")
    results(table.remove(list, 1), table.remove(list), table.remove(list, 3)).are("a", "d", nil)
    results(table.unpack(list, 0, 3)).are(nil, "b", "c", nil)
    table.move(list, 1, 2, 2)
    same(store, { "b", "b", "c" })
    table.move(list, 2, 3, 1)
    same(store, { "b", "c", "c" })
    raises("position out of bounds", table.insert, list, 5, "x")
    raises("position out of bounds", table.remove, list, 5)
end

local largest = math.maxinteger
same(table.concat({ 1, 2.0, "x" }), "12.0x")
same(table.concat({ [largest] = "last" }, ",", largest, largest), "last")
same(table.pack(nil, 2), { [2] = 2, n = 2 })
raises("invalid value (table) at index 2", table.concat, { 1, {} })
raises("wrong number of arguments", table.insert, {}, 1, 2, 3)
raises("too many results to unpack", table.unpack, {}, math.mininteger, largest)
raises("too many elements to move", table.move, {}, 0, largest, 1)
raises("destination wrap around", table.move, {}, 1, 2, largest)
