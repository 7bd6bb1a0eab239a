-- Hashes with integer keys, and a binary heap: shortest paths over rough ground.
local workload = require("tests.bench.workload")

local Heap = {}
Heap.__index = Heap

function Heap:push(entry)
    local index = #self + 1
    while index > 1 do
        local parent = math.floor(index / 2)
        if self[parent].cost <= entry.cost then
            break
        end
        self[index], index = self[parent], parent
    end
    self[index] = entry
end

function Heap:pop()
    local top, moved = self[1], table.remove(self)
    local count, index = #self, 1
    while index * 2 <= count do
        local child = index * 2
        if child < count and self[child + 1].cost < self[child].cost then
            child = child + 1
        end
        if moved.cost <= self[child].cost then
            break
        end
        self[index], index = self[child], child
    end
    if count > 0 then
        self[index] = moved
    end
    return top
end

local ROW = 10007
local STEPS = { 1, -1, ROW, -ROW }
local side, ground = workload.side(220), {}
for row = 1, side do
    for column = 1, side do
        ground[row * ROW + column] = workload.random(9)
    end
end

local function cheapest(start, goal)
    local costs, frontier = { [start] = 0 }, setmetatable({}, Heap)
    frontier:push({ place = start, cost = 0 })
    while true do
        local entry = frontier:pop()
        if entry.place == goal then
            return entry.cost
        end
        for _, step in ipairs(STEPS) do
            local place = entry.place + step
            local cost = ground[place] and entry.cost + ground[place]
            if cost and cost < (costs[place] or math.huge) then
                costs[place] = cost
                frontier:push({ place = place, cost = cost })
            end
        end
    end
end

local corners = { ROW + 1, ROW + side, side * ROW + side, side * ROW + 1 }
for index, corner in ipairs(corners) do
    workload.report(cheapest(corner, corners[(index + 1) % 4 + 1]))
end
