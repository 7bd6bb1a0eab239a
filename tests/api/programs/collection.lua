local cache = setmetatable({}, { __mode = "v" })
local chain = setmetatable({}, { __mode = "k" })
local root, revived = {}, {}
local function fill()
    local key = root
    for index = 1, 5 do
        chain[key] = {}
        key = chain[key]
        chain[{}] = { key }
        cache[index] = setmetatable({ { index } }, { __gc = function(object)
            revived[#revived + 1] = object[1]
        end })
    end
end
fill()
collectgarbage()
local count = 0
for _ in pairs(chain) do
    count = count + 1
end
assert(count == 5 and chain[root] and next(cache) == nil and #revived == 5)
