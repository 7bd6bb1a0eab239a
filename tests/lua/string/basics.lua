-- Slices clamp to the string, and any byte is welcome.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local text = "ab\0cd"
results(text:sub(2, -2), text:sub(-100, 1), text:sub(4, 2), text:sub(6)).are("b\0c", "a", "", "")
same(text:sub(math.mininteger, math.maxinteger), text)
results(text:byte(2, 4)).are(98, 0, 99)
results(text:byte(-1), text:byte(6)).are(100)
results(text:upper(), ("ÀB"):lower(), text:reverse(), text:len()).are("AB\0CD", "Àb", "dc\0ba", 5)
same(string.char(("x"):rep(5000):byte(1, -1)), ("x"):rep(5000))
raises("value out of range", string.char, 256)
assert("a\0b" < "a\0c" and "" < "\0" and "Z" < "a")

local copies = {}
for count = 0, 40 do
    same(("abc"):rep(count), table.concat(copies))
    same(("abc"):rep(count, ", "), table.concat(copies, ", "))
    copies[count + 1] = "abc"
end
raises("resulting string too large", string.rep, "ab", 1 << 62)
