local Box = {}
local function box(value)
    return setmetatable({ value = value }, Box)
end
function Box.__add(a, b) return box(a.value + b.value) end
function Box.__concat(a, b) return box(tostring(a) .. tostring(b)) end
function Box.__tostring(a) return "<" .. a.value .. ">" end
function Box.__index(_, key) return { key } end
function Box.__newindex(a, key, value) rawset(a, key, { value }) end
function Box.__call(a, ...) return { a, ... } end
function Box.__lt(a, b) return tostring(a) < tostring(b) end
function Box.__len(a) return #tostring(a) end
function Box.__pairs(a) return ipairs({ a.value, {} }) end

local sum = box(1) + box(2)
sum.stored = "x" .. sum .. "y"
assert(tostring(sum.stored[1]) == "<x<<3>y>>" and sum.absent[1] == "absent")
assert(#sum({}, {}) == 3 and box(1) < sum and #sum == 3)
for index, value in pairs(sum) do
    assert(index == 2 or value == 3)
end
