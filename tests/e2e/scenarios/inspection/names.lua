-- What the debugger reads from a chunk's text: the names of functions, and the locals in scope.

local harness = require("harness")
local test, check = harness.test, harness.check

test("a function has its own name, beside others on its line", function(t)
    local session = t:debug([[
        local set = { alpha = function() return 1 end, beta = function() -- function gamma()
            return 2 -- @beta
        end }
        local function stop()
            return 3 -- @stop
        end
        local line = { one = function() return (stop()) end, two = function() return (stop()) end }
        pcall(set.beta)
        pcall(line.two)
        xpcall(function() return (stop()) end, function() end)
    ]], "beta", "stop")
    check.equal(session:frame(1).name, "beta")
    session:continue():stopped_at("stop")
    check.equal(session:frame(2).name, t.runtime.stock and "one or two" or "two")
    session:continue():stopped_at("stop")
    check.equal(session:frame(2).name, "anonymous function")
end)

for how, change in pairs({
    ["changed its folder"] = 'assert(require("lfs").chdir("/"))',
    ["lost its file"] = 'assert(os.remove("maker.lua"))',
}) do
    test("an outer local is known for one after the program has " .. how, function(t)
        t:require_debian_modules()
        local session = t:debug({
            source = 'local inner = dofile("maker.lua") ' .. change .. " inner()",
            files = { ["maker.lua"] = "local gone = 1\nreturn function()\nreturn -- @in\nend" },
        }, "in")
        check.raises("'gone' is not captured", session.evaluate, session, "gone")
    end)
end
