-- Branches: an interpreter for a small stack machine follows Collatz sequences.
local workload = require("tests.bench.workload")

local SOURCE = [[
    top: load n  push 1  equal  branch done
         load steps  push 1  add  store steps
         load n  push 2  modulo  push 0  equal  branch even
         load n  push 3  multiply  push 1  add  store n  jump top
    even: load n  push 2  divide  store n  jump top
    done: halt
]]
local TAKES_OPERAND = { load = true, store = true, push = true, branch = true, jump = true }

local program, labels, words = {}, {}, SOURCE:gmatch("%S+")
for word in words do
    if word:sub(-1) == ":" then
        labels[word:sub(1, -2)] = #program + 1
    else
        local operand = TAKES_OPERAND[word] and words()
        program[#program + 1] = { name = word, operand = tonumber(operand or "") or operand }
    end
end

local ARITHMETIC = {
    add = function(a, b) return a + b end,
    multiply = function(a, b) return a * b end,
    divide = function(a, b) return math.floor(a / b) end,
    modulo = function(a, b) return a % b end,
    equal = function(a, b) return a == b end,
}

local function run(variables)
    local stack, top, position = {}, 0, 1
    while true do
        local instruction = program[position]
        local name = instruction.name
        position = position + 1
        if name == "push" then
            top = top + 1
            stack[top] = instruction.operand
        elseif name == "load" then
            top = top + 1
            stack[top] = variables[instruction.operand]
        elseif name == "store" then
            variables[instruction.operand], top = stack[top], top - 1
        elseif name == "branch" then
            position, top = stack[top] and labels[instruction.operand] or position, top - 1
        elseif name == "jump" then
            position = labels[instruction.operand]
        elseif name == "halt" then
            return variables.steps
        else
            top = top - 1
            stack[top] = ARITHMETIC[name](stack[top], stack[top + 1])
        end
    end
end

local steps = 0
for index = 1, workload.size(4000) do
    steps = steps + run({ n = 1000 + index % 1000, steps = 0 })
end
workload.report(steps)
