-- Coroutines: tasks that pass messages down pipelines, under a round-robin scheduler.
local workload = require("tests.bench.workload")

local ready, first, last = {}, 1, 0

local function wake(task)
    last = last + 1
    ready[last] = task
end

local Channel = {}
Channel.__index = Channel

local function block(channel)
    channel.waiting = coroutine.running()
    coroutine.yield()
end

local function release(channel)
    if channel.waiting then
        wake(channel.waiting)
        channel.waiting = false
    end
end

function Channel:send(value)
    while self.value do
        block(self)
    end
    self.value = value
    release(self)
end

function Channel:receive()
    while not self.value do
        block(self)
    end
    local value = self.value
    self.value = false
    release(self)
    return value
end

local MESSAGES, STAGES = 250, 8
local total = 0

local function stage(input, output)
    wake(coroutine.create(function()
        for message = 1, MESSAGES do
            local value = input and input:receive() or message
            if output then
                output:send(value + 1)
            else
                total = total + value
            end
        end
    end))
    return output
end

for _ = 1, workload.size(300) do
    local channel
    for _ = 1, STAGES do
        channel = stage(channel, setmetatable({ value = false, waiting = false }, Channel))
    end
    stage(channel, nil)
end

while first <= last do
    local task = ready[first]
    ready[first], first = nil, first + 1
    assert(coroutine.resume(task))
end
workload.report(total, last)
