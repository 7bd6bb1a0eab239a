-- The C API with callbacks: a grammar in Debian's lpeg builds syntax trees, and Lua evaluates them.
local workload = require("tests.bench.workload")
local lpeg = require("lpeg")

local P, R, S, V, C, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C, lpeg.Ct
local space = S(" \n") ^ 0

local function chain(operand, operators)
    local rest = lpeg.Cg(C(S(operators)) * space * operand) ^ 0
    return lpeg.Cf(operand * rest, function(left, operator, right)
        return { operator = operator, left, right }
    end)
end

local name = C(R("az") ^ 1) * space
local grammar = P({
    Ct(Ct(name * "=" * space * V("sum") * ";" * space) ^ 0) * -1,
    sum = chain(V("product"), "+-"),
    product = chain(V("atom"), "*"),
    atom = R("09") ^ 1 / tonumber * space + name + "(" * space * V("sum") * ")" * space,
})

local function expression(depth)
    if depth == 0 then
        return workload.random(2) == 1 and workload.word() or tostring(workload.random(999))
    end
    local operator = ({ " + ", " - ", " * " })[workload.random(3)]
    return "(" .. expression(depth - 1) .. operator .. expression(workload.random(depth) - 1) .. ")"
end

local function evaluate(tree, variables)
    if type(tree) ~= "table" then
        return tonumber(tree) or variables[tree] or 1
    end
    local left, right = evaluate(tree[1], variables), evaluate(tree[2], variables)
    if tree.operator == "*" then
        return left * right % 10007
    end
    return (tree.operator == "+" and left + right or left - right) % 10007
end

local statements = {}
for index = 1, workload.size(3000) do
    statements[index] = workload.word() .. " = " .. expression(4) .. ";\n"
end
local source = table.concat(statements)

local variables, checksum = {}, 0
for _ = 1, 8 do
    for _, statement in ipairs(assert(grammar:match(source))) do
        variables[statement[1]] = evaluate(statement[2], variables)
        checksum = workload.mix(checksum, variables[statement[1]])
    end
end
workload.report(checksum)
