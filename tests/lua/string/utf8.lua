-- UTF-8 is strict unless asked to be lax.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

for length, largest in ipairs({ 0x7F, 0x7FF, 0xFFFF, 0x1FFFFF, 0x3FFFFFF, 0x7FFFFFFF }) do
    local text = utf8.char(largest)
    results(#text, utf8.codepoint(text, 1, 1, true)).are(length, largest)
    same(text:match(utf8.charpattern), text)
    same(length == 6 or #utf8.char(largest + 1) == length + 1, true)
end
raises("value out of range", utf8.char, 0x80000000)

local text, found = "aé€😀", {}
for position, code in utf8.codes(text) do
    found[position] = code
end
same(found, { 0x61, 0xE9, [4] = 0x20AC, [7] = 0x1F600 })
results(utf8.len(text), utf8.len(text, 4, -1), utf8.len(text, 11)).are(4, 2, 0)
results(utf8.offset(text, 3), utf8.offset(text, -1), utf8.offset(text, 0, 5)).are(4, 7, 4)
results(utf8.offset(text, 5), utf8.offset(text, 6), utf8.offset(text, -5)).are(11, nil, nil)
raises("continuation byte", utf8.offset, text, 1, 3)

for invalid in ("\x80 \xC0\x80 \xE2\x82 \xED\xA0\x80 \xF4\x90\x80\x80 \xFF"):gmatch("[^ ]+") do
    results(utf8.len("a" .. invalid)).are(nil, 2)
    raises("invalid UTF-8 code", utf8.codepoint, invalid)
end
same(utf8.len("\xED\xA0\x80", 1, -1, true), 1)
