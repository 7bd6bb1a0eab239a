-- Floats in locals: escape times over the Mandelbrot set, and a Lorenz attractor by Euler's method.
local workload = require("tests.bench.workload")

local function escape_time(real, imaginary)
    local x, y = 0.0, 0.0
    for round = 1, 100 do
        local xx, yy = x * x, y * y
        if xx + yy > 4.0 then
            return round
        end
        x, y = xx - yy + real, 2.0 * x * y + imaginary
    end
    return 0
end

local function attractor(steps)
    local x, y, z, highest = 1.0, 1.0, 1.0, 0.0
    for _ = 1, steps do
        local dx, dy, dz = 10.0 * (y - x), x * (28.0 - z) - y, x * y - 2.5 * z
        x, y, z = x + dx * 0.001, y + dy * 0.001, z + dz * 0.001
        if z > highest then
            highest = z
        end
    end
    return highest
end

local side, checksum = workload.side(480), 0
for row = 1, side do
    for column = 1, side do
        checksum = workload.mix(checksum, escape_time(column * 2.5 / side - 2, row * 2 / side - 1))
    end
end
workload.report(checksum, attractor(workload.size(2500000)))
