-- Closures share a variable while it lives, and each turn of a loop makes a new one.
local expect = require("expect")
local same, results = expect.same, expect.results

local function pair()
    local shared = 0
    return function() shared = shared + 1 end, function() return shared end
end
local increment, read = pair()
increment()
increment()
results(read(), select(2, pair())()).are(2, 0)

local made = {}
for index = 1, 2 do
    made[index] = function() return index end
end
repeat
    local length = #made
    made[length + 1] = function() return length end
until length == 3
results(made[1](), made[2](), made[3](), made[4]()).are(1, 2, 2, 3)

-- An open variable follows the stack when that moves.
local total = 0
local function descend(depth)
    total = total + 1
    return depth == 0 and 0 or descend(depth - 1) + 1
end
results(descend(10000), total).are(10000, 10001)

local escaped
pcall(function()
    local value = "kept"
    escaped = function() return value end
    error("unwind")
end)
same(escaped(), "kept")
