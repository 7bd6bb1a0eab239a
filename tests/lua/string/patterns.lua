-- find, match and gmatch.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

results(("a.b"):find(".", 1, true)).are(2, 2)
results(("abc"):find("", 4)).are(4, 3)
results(("abc"):find("", 5)).are(nil)
results((("a"):rep(100) .. "b"):find("aab")).are(99, 101)
results(("key = value"):find("(%w+)%s*=%s*()")).are(1, 6, "key", 7)
results(("  trim me "):match("^%s*(.-)%s*$")).are("trim me")
results(("f(a(b)c)d)"):match("%b()")).are("(a(b)c)")
results(("THE (quick) fox"):match("%f[%l]%a+")).are("quick")
results(("say 'it\"s' now"):match("([\"'])(.-)%1")).are("'", 'it"s')
results(("a]-^\0"):match("[]%-^%z]+")).are("]-^\0")
results(("aaab"):match("^(a*)(a)(a?)b")).are("aa", "a", "")

local words = {}
for word in ("^a ^b,,^c"):gmatch("^(%a*)", 2) do
    words[#words + 1] = word
end
same(words, { "b", "c" })

for pattern, problem in pairs({
    ["a%"] = "malformed pattern (ends with '%')",
    ["[a"] = "malformed pattern (missing ']')",
    ["%b("] = "missing arguments to '%b'",
    ["%fa"] = "missing '[' after '%f' in pattern",
    ["(a"] = "unfinished capture",
    ["a)"] = "invalid pattern capture",
    ["(a%1)"] = "invalid capture index %1",
    [("()"):rep(33)] = "too many captures",
    [("a?"):rep(300)] = "pattern too complex",
}) do
    raises(problem, string.match, ("a"):rep(300), pattern)
end
same(select("#", (""):match(("()"):rep(32))), 32)
same(#("a"):rep(300):match(("a?"):rep(190)), 190)
