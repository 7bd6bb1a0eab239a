-- Raw functions ignore metatables, and a metatable can protect itself.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local guarded = setmetatable({ 1 }, {
    __index = error, __newindex = error, __len = error, __eq = error, __metatable = "private",
})
results(rawget(guarded, 2), rawlen(guarded), rawequal(guarded, {})).are(nil, 1, false)
assert(rawset(guarded, 2, true) == guarded)
same(getmetatable(guarded), "private")
raises("cannot change a protected metatable", setmetatable, guarded, nil)
same(getmetatable(debug.setmetatable(guarded, nil)), nil)
raises("nil or table expected", setmetatable, {}, 1)
raises("table or string expected", rawlen, 1)

local visited = {}
for index, value in ipairs(setmetatable({}, { __index = { "a", "b" } })) do
    visited[index] = value
end
same(visited, { "a", "b" })
