-- A short run of instructions means the same whatever the types that pass from one to the next.
local expect = require("expect")

local STEPS = {
    "%s + y", "y - %s", "%s * y", "%s / y", "%s %% 7", "%s // 2", "%s * 0.5", "%s + 1", "%s & 6",
    "-%s", "#%s", "%s.field", "list[%s]", "%s[1]", "same(%s)", "%s:method()", "not %s",
    "(%s or y)", "(%s < y)", "(%s == y)", "(%s > 1)",
}
local STARTS = { "x", "box.x", "box[1]", "shared" }

local function answer()
    return 2
end
local operators = { __index = { method = answer } }
for name in ("add sub mul div mod idiv band unm lt"):gmatch("%a+") do
    operators["__" .. name] = answer
end
local record = { 1.5, field = 3, method = answer }
local VALUES = { 2, 0, 2.5, 2.0, "3", false, record, setmetatable({}, operators) }

local function describe(succeeded, value)
    if not succeeded or type(value) == "table" then
        return succeeded and "table" or "error"
    end
    return value ~= value and "nan" or tostring(value)
end

local FUNCTION = [[
local shared
local function same(value) return value end
return function(x, y)
    local box, list = { x, x = x }, { 2.5, 1 }
    shared = x
    local result = %s
    return result
end]]

for _, start in ipairs(STARTS) do
    for _, first in ipairs(STEPS) do
        local checksum = 0
        for _, second in ipairs(STEPS) do
            local expression = second:format("(" .. first:format(start) .. ")")
            local action = assert(load(FUNCTION:format(expression)))()
            for _, x in ipairs(VALUES) do
                for _, y in ipairs({ 2, 0.5, "3" }) do
                    for _, byte in utf8.codes(describe(pcall(action, x, y))) do
                        checksum = checksum * 31 + byte
                    end
                end
            end
        end
        print(first:format(start), checksum)
    end
end

-- One call meets many functions, and one read of an upvalue meets many variables, open and closed.
local function counter(count)
    return function() count = count + 1 return count end
end
local function deepen(depth)
    local own = depth
    local function read() return own end
    return depth == 0 and 0 or read() + deepen(depth - 1) + read()
end
local actions = { counter(0), answer, math.abs, counter(10), function(...) return 4, ... end }
local total = 0
for round = 1, 10 do
    total = total + actions[round % #actions + 1](-1)
end
expect.same(total, 40)
expect.same(deepen(300), 300 * 301)
