local readers = {}
for index = 1, 3 do
    local own = { index }
    readers[index] = function()
        own = { own[1] * 2 }
        return function() return own[1] + index end
    end
end
assert(readers[2]()() == 6 and readers[3]()() == 9)

local function deepen(depth, ...)
    local open = { depth }
    if depth == 0 then
        return { ... }
    end
    local result = deepen(depth - 1, function() return open end, ...)
    return result
end
assert(deepen(12)[12]()[1] == 12)

local function grow(depth)
    return depth == 0 and 0 or 1 + grow(depth - 1)
end
assert(grow(60) == 60)
