-- Binary packing at every size, byte order and alignment.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

for size = 1, 16 do
    local largest = size < 8 and (1 << size * 8 - 1) - 1 or math.maxinteger
    for _, value in ipairs({ 0, -1, largest, -largest - 1 }) do
        local packed = ("<i" .. size):pack(value)
        same((">i" .. size):pack(value), packed:reverse())
        results(("<i" .. size):unpack(packed)).are(value, size + 1)
    end
    if size < 8 then
        raises("integer overflow", string.pack, "i" .. size, largest + 1)
        raises("unsigned overflow", string.pack, "I" .. size, -1)
    end
end

same((">fd"):pack(1.5, -2), "\x3F\xC0\0\0\xC0\0\0\0\0\0\0\0")
same(("<!4 b i4 b Xh x"):pack(1, 2, 3), "\1\0\0\0\2\0\0\0\3\0\0")
same(("<c3 z s2"):pack("a", "b", "cd"), "a\0\0b\0\2\0cd")
results(("<s1 z c2 f"):unpack("..\1ab\0cd\0\0\xC0\x3F", 3)).are("a", "b", "cd", 1.5, 13)
results(("!bj"):packsize(), ("bj"):packsize()).are(16, 9)

raises("out of limits [1,16]", string.pack, "i17", 0)
raises("not power of 2", string.pack, "!4 i3", 0)
raises("invalid format option 'y'", string.pack, "y")
raises("variable-length format", string.packsize, "z")
raises("format result too large", string.packsize, ("c1000000000"):rep(3))
raises("does not fit in given size", string.pack, "s1", ("x"):rep(256))
raises("data string too short", string.unpack, "s1", "\5abc")
raises("unfinished string", string.unpack, "z", "abc")
raises("9-byte integer does not fit", string.unpack, "<i9", ("\1"):rep(9))
