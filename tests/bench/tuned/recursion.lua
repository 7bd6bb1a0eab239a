-- Calls: plain, mutual and tail recursion, several results and varargs.
local workload = require("tests.bench.workload")

local function fibonacci(n)
    if n < 2 then
        return n
    end
    return fibonacci(n - 1) + fibonacci(n - 2)
end

local function divisor(a, b)
    if b == 0 then
        return a
    end
    return divisor(b, a % b)
end

local is_odd
local function is_even(n)
    return n == 0 or is_odd(n - 1)
end
function is_odd(n)
    return n ~= 0 and is_even(n - 1)
end

local function extremes(first, ...)
    if select("#", ...) == 0 then
        return first, first
    end
    local low, high = extremes(...)
    return first < low and first or low, first > high and first or high
end

local total = 0
for round = 1, workload.size(1000) do
    total = total + fibonacci(18)
    for number = 1, 150 do
        local low, high = extremes(number, round, 75, number % 7)
        total = total + divisor(high * 7919, low + 104729) + (is_even(number % 32) and 1 or 0)
    end
end
workload.report(total)
