-- Strings become numbers in arithmetic, and numbers become strings in concatenation.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

results("10" + 1, "1.5" * 2, " 0x10 " // "3", -"2", "2" ^ "3").are(11, 3.0, 5, -2, 8.0)
results(1 .. 2, 1.0 .. "|" .. -3).are("12", "1.0|-3")
raises("attempt to add a 'string' with a 'number'", function() return "ten" + 1 end)
raises("attempt to mul a 'string' with a 'number'", function() return "1\0" * 1 end)
raises("attempt to compare number with string", function() return 1 < "2" end)
same("x" - setmetatable({}, { __sub = function(left) return left .. "!" end }), "x!")
