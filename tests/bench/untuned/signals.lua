-- Floats in arrays: a fast Fourier transform, a convolution and a recursive filter.
local workload = require("tests.bench.workload")

local LENGTH = 1024

local function reorder(real, imaginary)
    local mirror = 0
    for index = 1, LENGTH - 1 do
        local bit = LENGTH / 2
        while mirror >= bit do
            mirror, bit = mirror - bit, bit / 2
        end
        mirror = math.floor(mirror + bit)
        if index < mirror then
            real[index + 1], real[mirror + 1] = real[mirror + 1], real[index + 1]
            imaginary[index + 1], imaginary[mirror + 1] =
                imaginary[mirror + 1], imaginary[index + 1]
        end
    end
end

local function transform(real, imaginary)
    reorder(real, imaginary)
    local half = 1
    while half < LENGTH do
        for offset = 1, half do
            local angle = -math.pi * (offset - 1) / half
            local cosine, sine = math.cos(angle), math.sin(angle)
            for low = offset, LENGTH, 2 * half do
                local high = low + half
                local x = real[high] * cosine - imaginary[high] * sine
                local y = real[high] * sine + imaginary[high] * cosine
                real[high], imaginary[high] = real[low] - x, imaginary[low] - y
                real[low], imaginary[low] = real[low] + x, imaginary[low] + y
            end
        end
        half = 2 * half
    end
end

local TAPS = { 0.02, 0.06, 0.12, 0.19, 0.22, 0.19, 0.12, 0.06, 0.02 }

local function smooth(samples, result)
    local level = 0.0
    for index = 1, LENGTH do
        local sum = 0.0
        for tap = 1, #TAPS do
            sum = sum + TAPS[tap] * samples[index + tap - 1]
        end
        level = level * 0.75 + sum * 0.25
        result[index] = level
    end
end

local samples, real, imaginary, energy = {}, {}, {}, 0.0
for _ = 1, workload.size(350) do
    for index = 1, LENGTH + #TAPS do
        samples[index], imaginary[index] = workload.random(2001) / 1000 - 1, 0.0
    end
    smooth(samples, real)
    transform(real, imaginary)
    energy = energy + real[9] * real[9] + imaginary[9] * imaginary[9]
end
print(string.format("%.4f", energy))
