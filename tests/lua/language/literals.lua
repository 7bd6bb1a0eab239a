-- String literals, comments and line ends.
local expect = require("expect")
local same, raises, refused = expect.same, expect.raises, expect.refused

same("\65\x42\u{43}\z
      D", "ABCD")
same("\a\b\f\n\r\t\v\\\"\'", string.char(7, 8, 12, 10, 13, 9, 11, 92, 34, 39))
same("\u{7FFFFFFF}", "\xFD\xBF\xBF\xBF\xBF\xBF")
same([==[
a]]b]=]]==], "a]]b]=]")
for _, line_end in ipairs({ "\n", "\r", "\r\n", "\n\r" }) do
    same(load("return [[a" .. line_end .. "b]]")(), "a\nb")
    raises(":3:", load("--[[" .. line_end .. "]]" .. line_end .. "error('here')", "=source"))
end
refused([[return "\256"]], "decimal escape too large")
refused([[return "\q"]], "invalid escape sequence")
refused([[return "open]], "unfinished string")
refused("return 1e", "malformed number near '1e'")
refused("--[[ open", "unfinished long comment")
