local harness = require("harness")
local adapter = require("harness.adapter")
local check = harness.check

harness.test("a spec stops at a breakpoint, and passes once its local is mended", function(t)
    t:require_debian_modules()
    t:write("sum_spec.lua", [[
        describe("a sum", function()
            it("adds", function()
                local sum = 1 + 2
                assert.are.equal(4, sum) -- @check
            end)
            it("fails on text", function()
                assert.has_error(function() return 1 + {} end)
            end)
        end)
    ]])
    local busted = { script = "/usr/bin/busted", args = { "sum_spec.lua" } }
    local session, program = t:debug(busted, "check")
    session:stopped_at("check", "breakpoint")
    check.equal(session:evaluate("sum"), 3)
    check.raises("Expected objects to be equal", session.evaluate, session, "assert.equal(4, sum)")
    session:setlocal(1, "sum", 4)
    session:continue()
    check.contains(program:finish(), "2 successes / 0 failures / 0 errors")
end)

harness.test("busted is found on PATH, and a failure is worded", { only = "lua5.4" }, function(t)
    t:write("spec/sum_spec.lua", "it('adds', function() assert.are.equal(4, 1 + 2) end)")
    local session = adapter.launch(t, "", { program = "busted", args = "-v spec" })
    session:request("setExceptionBreakpoints", { filters = { "uncaught" } })
    check.contains(session:wait().text, "Expected objects to be equal")
end)
