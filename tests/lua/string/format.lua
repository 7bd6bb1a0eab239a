-- string.format, and literals that read back exactly.
local expect = require("expect")
local same, raises = expect.same, expect.raises

same(("%5d|%-5d|%05d|%+d|%x|%#X"):format(1, 2, -3, 4, 255, 255), "    1|2    |-0003|+4|ff|0XFF")
same(("%.2f|%.0f|%.0f|%8.3f|%g"):format(2.675, 0.5, 1.5, -0.0, 1e20), "2.67|0|2|  -0.000|1e+20")
same(("%s|%5s|%-5.2s|%c|%%"):format(nil, 1.5, "abc", 65), "nil|  1.5|ab   |A|%")
same(("\0text\0%s."):format("a\0b"), "\0text\0a\0b.")
same(#("%99.99f"):format(-1e308), 410)
same(("%p|%d"):format(1, "3.0"), "(null)|3")

for _, value in ipairs({ "a\"\\\n\r\0001\200", 0.1, -1 / 0, 0 / 0, math.mininteger, false }) do
    same(load(("return %q"):format(value))(), value)
end

raises("number has no integer representation", string.format, "%d", 1.5)
raises("bad argument #2 to 'string.format' (no value)", string.format, "%d")
raises("string contains zeros", string.format, "%5s", "\0")
raises("value has no literal form", string.format, "%q", {})
raises("cannot have modifiers", string.format, "%5q", "")
raises("invalid conversion '%y'", string.format, "%y", 1)
raises("invalid conversion specification: '%100d'", string.format, "%100d", 1)
raises("invalid conversion specification: '%#d'", string.format, "%#d", 1)
raises("invalid format", string.format, "%" .. ("0"):rep(21) .. "d", 1)
same(("%" .. ("0"):rep(20) .. "d"):format(1), "1")
