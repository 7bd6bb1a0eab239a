-- The debugger's own system calls do not show in what an evaluation reads.

local harness = require("harness")
local test, check = harness.test, harness.check

local OPTIONS = { only = "luajit", skip = { windows = "it has no such close" } }

test("a condition and an evaluation see the program's errno", OPTIONS, function(t)
    local program = t:launch([[
        local ffi = require("ffi")
        ffi.cdef("int close(int);")
        ffi.C.close(-1)
        local first = ffi.errno() -- @first
        ffi.errno(7)
        print(first, ffi.errno()) -- @second
    ]])
    local session = program:attach()
    session:break_at("first", { condition = "ffi.errno() == 9" })
    session:stopped_at("first")
    check.equal(session:evaluate("ffi.errno()"), 9)
    session:evaluate("io.open('missing')")
    check.equal(session:evaluate("ffi.errno()"), 9)
    session:next()
    session:next()
    session:stopped_at("second")
    check.equal(session:evaluate("ffi.errno()"), 7)
    session:continue()
    check.equal(program:finish(), "9\t7\n")
end)
