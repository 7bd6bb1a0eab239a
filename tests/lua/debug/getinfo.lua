-- debug.getinfo describes functions, and the frames of any coroutine.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local source = "local up\nreturn function(a, b, ...)\nlocal c = up\n\nreturn c\nend"
local subject = load(source, "@file")()
same(debug.getinfo(subject, "SuL"), {
    source = "@file", short_src = "file", what = "Lua", linedefined = 2, lastlinedefined = 6,
    nups = 1, nparams = 2, isvararg = true, activelines = { [3] = true, [5] = true, [6] = true },
})
results(debug.getinfo(print).short_src, debug.getinfo(print).currentline).are("[C]", -1)
same(debug.getinfo(100), nil)
raises("invalid option", debug.getinfo, 1, "X")

local function caller_view()
    local info = debug.getinfo(1, "nt")
    return ("%s %s %s"):format(info.namewhat, info.name, info.istailcall)
end
local object = setmetatable({ member = caller_view }, { __index = caller_view })
same(caller_view(), "local caller_view false")
same(object.member(), "field member false")
same(object:member(), "method member false")
same(object.absent, "metamethod index false")
same((function() return caller_view() end)(), " nil true")

local thread = coroutine.create(load("\ncoroutine.yield()"))
coroutine.resume(thread)
same(debug.getinfo(thread, 0, "f").func, coroutine.yield)
same(debug.getinfo(thread, 1, "lL"), { currentline = 2, activelines = { [2] = true } })
