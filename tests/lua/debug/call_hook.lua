-- Call and return hooks see every function, with the values that it takes and gives.
local expect = require("expect")
local same = expect.same

local function leaf(value)
    return value, math.abs(value)
end
local function forward(value)
    return leaf(-value)
end
local names = { [leaf] = "leaf", [forward] = "forward", [math.abs] = "abs" }

local events = {}
debug.sethook(function(event)
    local info = debug.getinfo(2, "fr")
    if names[info.func] then
        local words = { event, names[info.func] }
        for offset = 0, info.ntransfer - 1 do
            words[#words + 1] = select(2, debug.getlocal(2, info.ftransfer + offset))
        end
        events[#events + 1] = table.concat(words, " ")
    end
end, "cr")
forward(3)
debug.sethook()
same(events, {
    "call forward 3", "tail call leaf -3", "call abs -3", "return abs 3", "return leaf -3 3",
})

-- A function that ends by calling C returns from the line of that call.
local spread = assert(load("return math.max(\n1,\n2\n)"))
local line
debug.sethook(function()
    local info = debug.getinfo(2, "fl")
    line = info.func == spread and info.currentline or line
end, "r")
spread()
debug.sethook()
same(line, 1)
