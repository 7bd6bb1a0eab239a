-- A seed gives the numbers that it gives in lua5.4.
local expect = require("expect")
local same, raises, show = expect.same, expect.raises, expect.show

for _, seed in ipairs({ { 0 }, { 42 }, { -1, 7 } }) do
    print(math.randomseed(table.unpack(seed)))
    for _ = 1, 20 do
        print(show(math.random(), math.random(0), math.random(5), math.random(-1000, 1025)))
        print(math.random(math.mininteger, math.maxinteger), math.random(3, 3))
    end
end

local first, second = math.randomseed()
local drawn = math.random(0)
math.randomseed(first, second)
same(math.random(0), drawn)
raises("interval is empty", math.random, 2, 1)
raises("wrong number of arguments", math.random, 1, 2, 3)
