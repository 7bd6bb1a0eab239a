-- gsub with each kind of replacement.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

results(("hello world"):gsub("o", "0")).are("hell0 w0rld", 2)
results(("hello world"):gsub("(%w+) (%w+)", "%2 %1 %0 %%")).are("world hello hello world %", 1)
results(("abc"):gsub("", "-")).are("-a-b-c-", 4)
results(("a b"):gsub("%w*", "<%1>")).are("<a> <b>", 2)
results(("aaa"):gsub("^a", 1)).are("1aa", 1)
results(("aaa"):gsub("()a", "%1", 2)).are("12a", 2)
results(("aaa"):gsub("a", "b", 0)).are("aaa", 0)
results(("$a $b $c"):gsub("%$(%w)", { a = 1.5, b = false })).are("1.5 $b $c", 3)
raises("invalid capture index %2", string.gsub, "a", "(a)", "%2")
raises("invalid use of '%' in replacement string", string.gsub, "a", "a", "%")
raises("invalid replacement value (a table)", string.gsub, "a", "a", { a = {} })

-- The pattern outlives collections and other uses of itself, and the result outgrows its buffer.
local function expand(word)
    collectgarbage()
    return #word > 1 and word:sub(2):gsub("%a+", expand) .. "!" or word:rep(600)
end
same(("abc de"):gsub("%a+", expand), ("c"):rep(600) .. "!! " .. ("e"):rep(600) .. "!")
