local long = ("ab"):rep(700, "-")
assert(#(long .. 1 .. long .. 2.5) == 4202 and long:upper():reverse():sub(1, 3) == "BA-")
assert(("%5s|%q|%g|%s"):format("x", "a\n", 0.5, long):sub(1, 17) == '    x|"a\\\n"|0.5|a')
assert(#long:gsub("(a)(b)", "%2%1%0") == 3499)
assert(("one two"):gsub("%a+", function(word) return word:upper() .. #word end) == "ONE3 TWO3")
assert(("$a $b"):gsub("%$(%a)", { a = 1, b = "two" }) == "1 two")
local words = {}
for key, value in ("k1=v1, k2=v2"):gmatch("(%w+)=(%w+)") do
    words[key] = value
end
assert(words.k2 == "v2" and tostring(12) + "0x10" == 28)
assert(select(2, string.unpack("zs2", string.pack("zs2", "zero", long))) == long)
assert(utf8.codepoint(utf8.char(72, 0x20AC), 2) == 0x20AC)
