-- `and`, `or` and `not` give the same answer as a value and as a condition.
local expect = require("expect")
local same = expect.same

local operands = { "nil", "false", "true", "0", "yes", "no", "(1 < 2)", "not yes" }
local shapes = { "%s and %s or %s", "%s and (%s or %s)", "not (%s or %s) or %s" }
local environment = { yes = "yes", no = false }
local function evaluate(source)
    return assert(load(source, source, "t", environment))()
end

for _, first in ipairs(operands) do
    for _, second in ipairs(operands) do
        for _, third in ipairs(operands) do
            for _, shape in ipairs(shapes) do
                local expression = shape:format(first, second, third)
                local value = evaluate("return " .. expression)
                same(evaluate("if " .. expression .. " then return 1 end"), value and 1 or nil)
                print(expression, value)
            end
        end
    end
end
