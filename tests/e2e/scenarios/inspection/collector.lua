-- The debugger's allocations do not drive the program's collector.

local harness = require("harness")
local test, check = harness.test, harness.check

-- It leaves one dead object with a finalizer, and one in a weak table, with no collection due.
local PRELUDE = [[
    local weak, finalized = setmetatable({}, { __mode = "v" }), false
    local big = setmetatable({}, { __tostring = function() return ("x"):rep(1e5) end })
    local function litter()
        local function finalize() finalized = true end
        if newproxy then
            getmetatable(newproxy(true)).__gc = finalize
        else
            setmetatable({}, { __gc = finalize })
        end
        weak[1] = {}
    end
    local function prepare()
        collectgarbage()
        coroutine.wrap(litter)()
    end
    local function report()
        local _ = {}
        print(finalized, weak[1] ~= nil)
    end
    require("moonstep").poll()
]]

local function modes(t)
    local is_modern = t.runtime.version >= "5.4"
    return is_modern and { "incremental", "generational" } or { "restart" }
end

test("looking runs no finalizer and clears no weak entry", function(t)
    for _, mode in ipairs(modes(t)) do
        local session, program = t:debug(PRELUDE .. ([[
            collectgarbage("%s")
            prepare()
            report() -- @stop
            collectgarbage()
            report()
        ]]):format(mode), "stop")
        local frame = session:frame().id
        for _ = 1, 10 do
            session:shown("Locals")
            session:request("completions", { text = "string.", column = 8, frameId = frame })
            for _, context in ipairs({ "hover", "watch", "repl" }) do
                local arguments = { expression = "big", context = context, frameId = frame }
                session:request("evaluate", arguments)
            end
        end
        session:continue()
        check.equal(program:finish(), "false\ttrue\ntrue\tfalse\n", mode)
    end
end)

test("nor do conditions and log messages", function(t)
    local program = t:launch(PRELUDE .. [[
        prepare()
        for index = 1, 100 do
            local _ = index -- @condition
            local _ = index -- @log
        end
        report()
    ]])
    local session = program:attach()
    session:break_at("condition", { condition = "#('x'):rep(1e4 + index) == 0" })
    session:break_at("log", { logMessage = "{#('x'):rep(1e4 + index)}" })
    session:start()
    check.equal(program:finish(), "false\ttrue\n")
end)

test("the collector stays stopped or running as it was set", function(t)
    local session, program = t:debug([[
        local function is_running()
            local weak = setmetatable({ {} }, { __mode = "v" })
            for _ = 1, 1e5 do
                kept = {}
            end
            return weak[1] == nil
        end
        collectgarbage("stop")
        print(is_running()) -- @stopped
        collectgarbage("restart")
        print(is_running()) -- @running
        print(is_running()) -- @changed
    ]], "stopped", "running", "changed")
    for _, code in ipairs({ "{}", "{}", "collectgarbage('stop')" }) do
        session:evaluate(code)
        session:continue()
        session:wait_or_end()
    end
    check.equal(program:finish(), "false\ntrue\nfalse\n")
end)

test("the debugger's garbage is bounded", function(t)
    local program = t:launch([[
        local most, block = 0, ("x"):rep(2 ^ 19)
        for index = 1, 800 do
            most = math.max(most, collectgarbage("count")) -- @condition
        end
        print(most < 200 * 1024, #block > 0)
    ]])
    local session = program:attach()
    session:break_at("condition", { condition = "#(block .. index) == 0" })
    session:start()
    check.equal(program:finish(), "true\ttrue\n")
end)

for name, body in pairs({
    ["many strings"] = "local t = {} for i = 1, 90 do t[i] = tostring({}) .. part end",
    ["one string"] = "local _ = tostring({}) .. block .. block .. block",
}) do
    test("previews that build " .. name .. " stop before they drive the collector", function(t)
        local session, program = t:debug(PRELUDE .. ([[
            local block, part = ("x"):rep(2 ^ 21), ("x"):rep(1e5)
            local costly = setmetatable({}, { __tostring = function() %s return "costly" end })
            local cheap = setmetatable({}, { __tostring = function() return "cheap" end })
            prepare()
            report() -- @first
            report() -- @second
            collectgarbage()
            report() -- @collected
        ]]):format(body), "first", "second", "collected")
        local function hover(expression)
            local arguments = { expression = expression, context = "hover" }
            arguments.frameId = session:frame().id
            return session:request("evaluate", arguments).result
        end
        check.equal(hover("costly"), "costly")
        for _, next_stop in ipairs({ "second", "collected" }) do
            for _ = 1, 12 do
                hover("costly")
            end
            check.equal(hover("costly"), "{}")
            check.equal(hover("#block"), "2097152")
            if name == "many strings" then
                check.equal(hover("cheap"), "cheap")
            end
            session:continue()
            session:stopped_at(next_stop)
        end
        check.equal(hover("costly"), "costly")
        session:continue()
        check.equal(program:finish(), "false\ttrue\nfalse\ttrue\ntrue\tfalse\n")
    end)
end
