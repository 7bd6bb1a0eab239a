-- Inheritance, metamethods and events: creatures in an arena, frame by frame.
local workload = require("tests.bench.workload")

local function class(parent)
    local methods = setmetatable({}, {
        __index = parent,
        __call = function(self, ...)
            local object = setmetatable({}, self)
            object:init(...)
            return object
        end,
    })
    methods.__index = methods
    return methods
end

local Point = class()
function Point:init(x, y)
    self.x, self.y = x, y
end
function Point.__add(a, b)
    return Point(a.x + b.x, a.y + b.y)
end

local listeners, tally = {}, { bounce = 0, shot = 0, expired = 0 }
local function emit(name, ...)
    for _, listener in ipairs(listeners) do
        listener(name, ...)
    end
end
listeners[1] = function(name, amount)
    tally[name] = tally[name] + (amount or 1)
end

local Entity = class()
function Entity:init(position)
    self.position = position
    self.velocity = Point(workload.random(9) - 5, workload.random(9) - 5)
    self.age = 0
end
function Entity:update()
    self.age = self.age + 1
    self.position = self.position + self.velocity
    if self:is_outside() then
        self.velocity = Point(-self.velocity.x, -self.velocity.y)
        emit("bounce")
    end
end
function Entity:is_outside()
    return math.abs(self.position.x) > 100 or math.abs(self.position.y) > 100
end
function Entity:is_alive()
    return self.age < self.lifetime
end
Entity.lifetime = math.huge

local Arrow = class(Entity)
Arrow.lifetime = 12

local Creature = class(Entity)
Creature.strength = 2

local Archer = class(Creature)
function Archer:update(world)
    Creature.update(self)
    if self.age % 10 == 0 then
        table.insert(world, Arrow(self.position))
        emit("shot", self.strength)
    end
end

local world = {}
for index = 1, workload.size(1500) do
    world[index] = (index % 2 == 0 and Archer or Creature)(Point(index % 90, index % 70))
end
for _ = 1, 180 do
    for index = #world, 1, -1 do
        local entity = world[index]
        entity:update(world)
        if not entity:is_alive() then
            world[index] = world[#world]
            table.remove(world)
            emit("expired")
        end
    end
end
workload.report(tally.bounce, tally.shot, tally.expired, #world)
