-- Floats and fields: planets under gravity, by the leapfrog method.
local workload = require("tests.bench.workload")

local sqrt = math.sqrt
local bodies = { { x = 0.0, y = 0.0, z = 0.0, vx = 0.0, vy = 0.0, vz = 0.0, mass = 1.0 } }
for index = 1, 7 do
    local radius = 1.6 ^ index
    bodies[#bodies + 1] = {
        x = radius, y = 0.0, z = radius / 50,
        vx = 0.0, vy = sqrt(1 / radius), vz = 0.0,
        mass = index / 40000,
    }
end

local function accelerate(step)
    for first = 1, #bodies do
        local a = bodies[first]
        for second = first + 1, #bodies do
            local b = bodies[second]
            local dx, dy, dz = b.x - a.x, b.y - a.y, b.z - a.z
            local squared = dx * dx + dy * dy + dz * dz
            local pull = step / (squared * sqrt(squared))
            local on_a, on_b = pull * b.mass, pull * a.mass
            a.vx, a.vy, a.vz = a.vx + dx * on_a, a.vy + dy * on_a, a.vz + dz * on_a
            b.vx, b.vy, b.vz = b.vx - dx * on_b, b.vy - dy * on_b, b.vz - dz * on_b
        end
    end
end

local function drift(step)
    for _, body in ipairs(bodies) do
        body.x = body.x + body.vx * step
        body.y = body.y + body.vy * step
        body.z = body.z + body.vz * step
    end
end

for _ = 1, workload.size(60000) do
    accelerate(0.01)
    drift(0.01)
end
print(string.format("%.4f %.4f", bodies[2].x, bodies[#bodies].y))
