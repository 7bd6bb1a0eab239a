-- A line hook runs on each new line, and on each jump back. The traces must be lua5.4's.
local expect = require("expect")
local same = expect.same

local function trace(source)
    local chunk, lines = assert(load(source, "=traced")), {}
    debug.sethook(function(_, line)
        if debug.getinfo(2, "S").source == "=traced" then
            lines[#lines + 1] = line
        end
    end, "l")
    chunk()
    debug.sethook()
    return table.concat(lines, " ")
end

same(trace("local a = 1\nlocal b = 2\n\nreturn a + b"), "1 2 4")
same(trace("for _ = 1, 3 do end"), "1 1 1")
for _, source in ipairs({
    "if math.pi > 4 then\nprint(1)\nelse\nmath.abs(1)\nend",
    "local n = 0\nwhile n < 2 do\nn = n + 1\nend",
    "local n = 0\nrepeat\nn = n + 1\nuntil n == 2",
    "for _, v in ipairs({ 1, 2 }) do\nlocal _ = v\nend",
    "local function f(...)\nreturn ...\nend\nf(\n1\n)\nf()",
    "local ok = pcall(function()\nerror('x')\nend)\nreturn ok",
    "for i = 1, 3 do\nif i == 2 then\nbreak\nend\nend",
}) do
    print(trace(source))
end
