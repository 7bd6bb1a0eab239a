-- Debian's Markdown converter, in pure Lua, turns articles into HTML.
local workload = require("tests.bench.workload")

-- It is installed for Lua 5.1 alone, so it gets the two functions that later versions lack.
local environment = setmetatable({ setfenv = rawget(_G, "setfenv") or function() end },
    { __index = _G })
environment._G, environment.unpack = environment, table.unpack or rawget(_G, "unpack")
environment.arg = false
assert(loadfile("/usr/share/lua/5.1/markdown.lua", "t", environment))()

local SECTION = [[
## WORDS

WORDS *WORDS* WORDS, **WORDS** and `WORDS`.
WORDS [WORDS](guide.html "WORDS") & WORDS.

* WORDS
* WORDS _WORDS_

> WORDS
> WORDS

    WORDS < WORDS

]]

local length = 0
for _ = 1, workload.size(25) do
    local article = SECTION:rep(12):gsub("WORDS", function()
        return workload.sentence(workload.random(6))
    end)
    length = length + #environment.markdown(article)
end
workload.report(length)
