-- tonumber and tostring.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

results(tonumber(" 10 "), tonumber("0x1p4"), tonumber("1e1")).are(10, 16.0, 10.0)
for _, text in ipairs({ "", " ", "1 2", "1\0", "0x", "1e", "inf", "nan", {} }) do
    results(tonumber(text)).are(nil)
end
results(tonumber("zZ", 36), tonumber(" -101\n", 2), tonumber(("f"):rep(16), 16)).are(1295, -5, -1)
results(tonumber("2", 2), tonumber("-", 10), tonumber("1.0", 10)).are(nil, nil, nil)
raises("base out of range", tonumber, "1", 37)
raises("value expected", tonumber)

results(tostring(nil), tostring(false), tostring(-1)).are("nil", "false", "-1")
assert(tostring(setmetatable({}, { __name = "Point" })):find("^Point: 0x%x+$"))
same(tostring(setmetatable({}, { __tostring = function() return "custom" end })), "custom")
raises("'__tostring' must return a string", tostring, setmetatable({}, { __tostring = next }))
