-- The math library keeps integers and floats apart.
local expect = require("expect")
local results, raises, show = expect.results, expect.raises, expect.show

local smallest = math.mininteger
results(math.floor(-2.5), math.ceil(-2.5), math.floor(7), math.floor(1e100)).are(-3, -2, 7, 1e100)
results(math.abs(-2), math.abs(-2.0), math.abs(smallest)).are(2, 2.0, smallest)
results(math.fmod(-7, 2), math.fmod(7, -2.0), math.fmod(smallest, -1)).are(-1, 1.0, 0)
results(math.max(1, 2.5, 2), math.min(1, 1.0), math.max(-1)).are(2.5, 1, -1)
results(math.tointeger(3.0), math.tointeger(3.5), math.tointeger(2 ^ 63)).are(3, nil, nil)
results(math.type(1), math.type(1.0), math.type("1")).are("integer", "float", nil)
results(math.ult(1, -1), math.ult(-1, 1)).are(true, false)
results(math.log(8, 2), math.log(1000, 10), math.log(1), math.sqrt(16)).are(3.0, 3.0, 0.0, 4.0)
raises("bad argument #2 to 'math.fmod' (zero)", math.fmod, 1, 0)
raises("bad argument #1 to 'math.max'", math.max)

for name in ([[acos asin atan cos cosh deg exp frexp ldexp log log10 modf pow rad sin sinh tan
               tanh]]):gmatch("%w+") do
    print(name, show(math[name](0.75, 3)), show(math[name](-math.huge, 2)))
end
