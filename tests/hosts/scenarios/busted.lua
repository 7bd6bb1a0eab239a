local harness = require("harness")
local adapter = require("harness.adapter")
local commands = require("harness.commands")
local hosts = require("harness.hosts")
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

harness.test("a failed assertion or an error stops once, in the spec", function(t)
    t:require_debian_modules()
    t:write("order_spec.lua", [[
        describe("an order", function()
            it("expects an error", function() assert.has_error(function() error("fine") end) end)
            it("is left for later", function() pending("later") end)
            it("adds up", function()
                local total = 3
                assert.are.equal(4, total) -- @assertion
            end)
            it("has a price", function()
                local order
                return order.price -- @error
            end)
        end)
    ]])
    for _, filter in ipairs({ "uncaught", "all" }) do
        local program = t:launch({ script = "/usr/bin/busted", args = { "order_spec.lua" } })
        local session = program:attach()
        if filter == "all" then
            session:break_on_errors({ "all" })
            check.contains(session:wait().text, "fine")
            session:continue()
        end
        check.contains(session:stopped_at("assertion", "exception").text, "Expected objects")
        check.equal(session:evaluate("total"), 3)
        session:continue():stopped_at("error", "exception")
        session:continue()
        check.contains(program:finish(1), "1 success / 1 failure / 1 error / 1 pending")
    end
end)

harness.test("a breakpoint, a step, a reload and an error", function(t)
    t:require_debian_modules()
    t:write("subject.lua", hosts.SUBJECT)
    t:write("subject_spec.lua", [[
        local subject = require("subject")
        for _ = 1, 3 do
            it("greets", function()
                local name = io.read()
                io.write(subject.greet(name), "\n")
                io.flush()
            end)
        end
    ]])
    local program = t:launch({ script = "/usr/bin/busted", args = { "subject_spec.lua" } })
    local function greet(name)
        return program:write(name .. "\n").stdout
    end
    local api = "require('luassert').is_string(name) == name"
    hosts.exercise(t, program:attach(), { greet = greet, api = api, filter = "uncaught" })
    check.contains(program:finish(1), "2 successes / 0 failures / 1 error")
end)

harness.test("a failed assertion in tail position stops", function(t)
    t:require_debian_modules()
    t:write("tail_spec.lua", "it('adds', function() return assert.equal(1, 2) end)")
    local program = t:launch({ script = "/usr/bin/busted", args = { "tail_spec.lua" } })
    local session = program:attach()
    check.contains(session:wait().text, "Expected objects to be equal")
    session:continue()
    program:finish(1)
end)

harness.test("exec runs busted as it is installed", { only = "lua5.4" }, function(t)
    t:write("spec/sum_spec.lua", "it('adds', function()\nassert.are.equal(3, 1 + 2)\nend)")
    commands.exec(t, { "busted" }, "break spec/sum_spec.lua:2\ncontinue\ncontinue\n",
        { "Breakpoint 1, ", "sum_spec.lua:2", "1 success" })
end)
