-- Random patterns, sound and malformed, must give what they give in lua5.4.
local expect = require("expect")
local show = expect.show

math.randomseed(tonumber(arg[1]) or 1)
local items = {
    "a", "a", "b", "b", " ", "1", ".", ".", "%a", "%A", "%d", "%s", "%S", "%w", "%p", "%.", "\xE9",
    "[ab]", "[^a]", "[%d ]", "[^%S1]", "[a-c]", "[]]", "[a-]", "[%W\xE9]", "*", "*", "+", "+", "-",
    "-", "?", "?", "(", ")", "()", "(.)", "(a*)", "(.-)", "^", "$", "%1", "%2", "%bab", "%baa",
    "%f[a]", "%f[%W]", "[", "]", "%", "\0",
}
local bytes = { "a", "a", "a", "b", "b", " ", "1", ".", "]", "-", "^", "\0", "\xE9" }

local function compose(parts, longest)
    local chosen = {}
    for index = 1, math.random(0, longest) do
        chosen[index] = parts[math.random(#parts)]
    end
    return table.concat(chosen)
end

local function all_matches(subject, pattern, start)
    local found = {}
    for first, second in subject:gmatch(pattern, start) do
        found[#found + 1] = show(first, second)
    end
    return table.concat(found, "; ")
end

for _ = 1, tonumber(arg[2]) or 5000 do
    local subject, pattern, start = compose(bytes, 12), compose(items, 6), math.random(-3, 3)
    print(table.concat({
        show(subject, pattern, start),
        show(pcall(string.find, subject, pattern, start)),
        show(pcall(string.match, subject, pattern)),
        show(pcall(string.gsub, subject, pattern, "<%1>")),
        show(pcall(all_matches, subject, pattern, start)),
    }, " | "))
end

local every_byte = ("."):rep(256):gsub("().", function(place) return string.char(place - 1) end)
for letter in ("acdglpsuwxACDGLPSUWX"):gmatch(".") do
    print(show(every_byte:gsub("%" .. letter, "")))
    print(show(every_byte:gsub("[^_%" .. letter .. "]", "")))
end
