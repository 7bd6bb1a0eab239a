-- Methods and short-lived objects: spheres with shadows and reflections.
local workload = require("tests.bench.workload")

local Vector = {}
Vector.__index = Vector

local function vector(x, y, z)
    return setmetatable({ x = x, y = y, z = z }, Vector)
end

function Vector:plus(other)
    return vector(self.x + other.x, self.y + other.y, self.z + other.z)
end

function Vector:minus(other)
    return vector(self.x - other.x, self.y - other.y, self.z - other.z)
end

function Vector:times(factor)
    return vector(self.x * factor, self.y * factor, self.z * factor)
end

function Vector:dot(other)
    return self.x * other.x + self.y * other.y + self.z * other.z
end

function Vector:unit()
    return self:times(1 / math.sqrt(self:dot(self)))
end

local Sphere = {}
Sphere.__index = Sphere

function Sphere:distance(origin, direction)
    local offset = self.centre:minus(origin)
    local along = offset:dot(direction)
    local inside = self.radius * self.radius - offset:dot(offset) + along * along
    if along > 0 and inside > 0 then
        return along - math.sqrt(inside)
    end
end

local scene = { setmetatable({ centre = vector(0.0, -101.0, 6.0), radius = 100.0 }, Sphere) }
for index = 1, 5 do
    local centre = vector(index * 1.5 - 4.5, 0.0, 5.0 + index % 2)
    scene[index + 1] = setmetatable({ centre = centre, radius = 0.8 }, Sphere)
end
local light = vector(1.0, 2.0, -1.0):unit()

local function nearest(origin, direction)
    local best, hit = math.huge, nil
    for _, sphere in ipairs(scene) do
        local distance = sphere:distance(origin, direction)
        if distance and distance > 1e-6 and distance < best then
            best, hit = distance, sphere
        end
    end
    return hit, best
end

local function trace(origin, direction, bounces)
    local sphere, distance = nearest(origin, direction)
    if not sphere then
        return 0.1
    end
    local point = origin:plus(direction:times(distance))
    local normal = point:minus(sphere.centre):unit()
    local brightness = nearest(point, light) and 0.0 or math.max(0.0, normal:dot(light))
    if bounces > 0 then
        local reflected = direction:minus(normal:times(2 * direction:dot(normal)))
        brightness = brightness * 0.7 + trace(point, reflected, bounces - 1) * 0.3
    end
    return brightness
end

local side, eye, total = workload.side(180), vector(0.0, 0.0, 0.0), 0.0
for row = 1, side do
    for column = 1, side do
        total = total + trace(eye, vector(column / side - 0.5, 0.5 - row / side, 0.6):unit(), 3)
    end
end
print(string.format("%.3f", total))
