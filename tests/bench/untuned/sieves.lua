-- Sieves: primes in segments, Euler's totient, and sums of divisors.
local workload = require("tests.bench.workload")

local SEGMENT = 5000

local function totients(limit)
    local values, primes = {}, {}
    for number = 1, limit do
        values[number] = number
    end
    for number = 2, limit do
        if values[number] == number then
            primes[#primes + 1] = number
            for multiple = number, limit, number do
                values[multiple] = values[multiple] - math.floor(values[multiple] / number)
            end
        end
    end
    return values, primes
end

-- Each segment is a new list, which is filled and dropped.
local function count_primes_after(base, primes)
    local is_prime, count = {}, 0
    for offset = 1, SEGMENT do
        is_prime[offset] = true
    end
    for _, prime in ipairs(primes) do
        if prime * prime > base + SEGMENT then
            break
        end
        for offset = prime - base % prime, SEGMENT, prime do
            is_prime[offset] = false
        end
    end
    for offset = 1, SEGMENT do
        if is_prime[offset] then
            count = count + 1
        end
    end
    return count
end

local function count_abundant(limit)
    local sums, count = {}, 0
    for number = 1, limit do
        sums[number] = 0
    end
    for divisor = 1, limit do
        if sums[divisor] > divisor then
            count = count + 1
        end
        local multiple = 2 * divisor
        while multiple <= limit do
            sums[multiple] = sums[multiple] + divisor
            multiple = multiple + divisor
        end
    end
    return count
end

local values, primes = totients(SEGMENT + workload.size(200000))
local count = 0
for segment = 1, workload.size(900) do
    count = count + count_primes_after(segment * SEGMENT, primes)
end
workload.report(values[#values], count, count_abundant(workload.size(200000)))
