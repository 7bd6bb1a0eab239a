local pieces = {
    "local limit <const> = 3 local list = {'a\\tb', [[long]], 1e3, n = {}} ",
    "::again:: list[#list + 1] = function(...) return limit, list, ... end ",
    "if #list < 5 then goto again end return list",
}
local chunk = assert(load(function() return table.remove(pieces, 1) end, "=pieces", "t", {}))
for _, strip in ipairs({ false, true }) do
    assert(assert(load(string.dump(chunk, strip), "=dump", "b"))()[5]() == 3)
end
assert(select(2, load("local a = {1, 2,, 3}")):find("unexpected symbol"))
assert(select(2, load("goto nowhere")):find("no visible label"))
assert(select(2, load(string.dump(chunk):sub(1, 90))):find("truncated"))

package.preload.made = function(name) return { name } end
assert(require("made")[1] == "made" and not pcall(require, "not.there"))
