-- Arrays and numeric loops: a prime sieve, heat diffusion and matrix products.
local workload = require("tests.bench.workload")

local function count_primes(limit)
    local composite, count = {}, 0
    for number = 1, limit do
        composite[number] = false
    end
    for number = 2, limit do
        if not composite[number] then
            count = count + 1
            for multiple = number * number, limit, number do
                composite[multiple] = true
            end
        end
    end
    return count
end

local function matrix(side)
    local rows = {}
    for row = 1, side do
        local cells = {}
        for column = 1, side do
            cells[column] = (row * column % 17) / 16
        end
        rows[row] = cells
    end
    return rows
end

local function diffuse(from, to)
    for row = 2, #from - 1 do
        local above, here, below, result = from[row - 1], from[row], from[row + 1], to[row]
        for column = 2, #here - 1 do
            local around = above[column] + below[column] + here[column - 1] + here[column + 1]
            result[column] = around * 0.25
        end
    end
end

local function multiply(a, b)
    local product, side = {}, #a
    for row = 1, side do
        local cells, left = {}, a[row]
        for column = 1, side do
            local sum = 0.0
            for index = 1, side do
                sum = sum + left[index] * b[index][column]
            end
            cells[column] = sum
        end
        product[row] = cells
    end
    return product
end

local side = workload.side(200)
local plate, spare = matrix(side), matrix(side)
for _ = 1, 100 do
    diffuse(plate, spare)
    plate, spare = spare, plate
end
local corner = 0.0
for _ = 1, workload.size(30) do
    corner = corner + multiply(matrix(60), matrix(60))[60][60]
end
workload.report(count_primes(workload.size(1500000)), plate[2][2], corner)
