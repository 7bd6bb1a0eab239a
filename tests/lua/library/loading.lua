-- Chunks load from strings, readers, dumps and files as editors save them.
local expect = require("expect")
local same, results, raises, refused = expect.same, expect.results, expect.raises, expect.refused

local pieces = ("return 1 + 2"):gmatch(".")
same(load(pieces)(), 3)
refused(table.pack, "reader function must return a string")

local dumped = string.dump(load("return ... * 2"))
same(load(dumped, "dumped", "b")(21), 42)
results(load(dumped, "dumped", "t")).are(nil, "attempt to load a binary chunk (mode is 't')")
refused(dumped:sub(1, -2), "truncated")
raises("unable to dump given function", string.dump, print)

local mark = "\xEF\xBB\xBF"
local report_line = "return debug.getinfo(1, 'l').currentline"
for prelude, line in pairs({
    [""] = 1,
    [mark] = 1,
    ["#!/usr/bin/lua\n"] = 2,
    [mark .. "#!/usr/bin/lua\r\n\r\n"] = 3,
    ["#" .. ("x"):rep(8189) .. "\n"] = 2,
    ["#" .. ("x"):rep(50000) .. "\n"] = 2,
}) do
    same(dofile(expect.scratch_file("script.lua", prelude .. report_line)), line)
end
same(loadfile(expect.scratch_file("binary", "#!/usr/bin/lua\n" .. dumped))(2), 4)
results(dofile(expect.scratch_file("empty.lua", "#!no newline"))).are()
same(loadfile(expect.scratch_file("free.lua", "return x"), "t", { x = 5 })(), 5)
raises("cannot open", dofile, expect.scratch_path("absent.lua"))
raises("cannot read", dofile, expect.scratch_path(""))
