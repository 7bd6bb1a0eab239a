local harness = require("harness")
local test, check = harness.test, harness.check

-- Expands everything under `parent`, as a curious user might, and gives the number of variables.
local function expand(session, parent, depth)
    local count = 0
    for _, child in ipairs(session:variables(parent)) do
        count = count + 1
        if depth > 1 and child.variablesReference ~= 0 then
            count = count + expand(session, child, depth - 1)
        end
    end
    return count
end

test("every kind of frame can be browsed and evaluated in", function(t)
    local session, program, stop = t:debug([[
        local failed = coroutine.create(function(cause) error(cause) end)
        coroutine.resume(failed, {})
        local function leaf(...)
            local _ENV = nil
            return 1 -- @stop
        end
        local function tail(...) return leaf(...) end
        local object = setmetatable({}, { __index = function() return (tail(1, 2)) end })
        local function replace() return object.field end
        local function run() return select(2, pcall(string.gsub, "a", ".", replace)) end
        print(coroutine.wrap(run)())
    ]], "stop")
    if stop.reason == "exception" then
        session:continue():stopped_at("stop")
    end
    for _, frame in ipairs(session:stack()) do
        if frame.presentationHint ~= "label" then
            for _, scope in ipairs({ "Locals", "Upvalues", "Globals" }) do
                expand(session, session:scope(scope, frame), scope == "Globals" and 1 or 2)
            end
            check.equal(session:evaluate("1 + 1", frame), 2, frame.name)
            session:request("completions", { text = "", column = 1, frameId = frame.id })
        end
    end
    check.equal(expand(session, session:scope("Registry"), 2) > 10, true)
    local statuses = {}
    for _, coroutine in ipairs(session:variables(session:scope("Coroutines"))) do
        statuses[#statuses + 1] = coroutine.value:match("%((%a+)")
        check.equal(expand(session, coroutine, 2) > 2, true)
    end
    table.sort(statuses)
    check.equal(statuses, { "failed", "running" })
    session:continue()
    check.equal(program:finish(), "1\t1\n")
end)

test("locals and the error can be read when the stack has overflowed", function(t)
    local program = t:launch({
        source = [[
            local function recurse(depth)
                local deepest = recurse(depth + 1)
                return deepest + depth
            end
            recurse(1)
        ]],
    })
    local session = program:attach()
    if not session:wait_or_end() then
        t:skip("this Lua has no room for a message handler")
    end
    check.contains(session:shown("Locals")["[error]"], "overflow")
    check.equal(session:evaluate("depth", 2) > 100, true)
end)

test("very many results are summarised", function(t)
    local session = t:debug("print() -- @stop", "stop")
    local body = session:request("evaluate", { expression = "('x'):rep(7000):byte(1, -1)" })
    check.contains(body.result, "120, … (7000 values)")
    check.equal(#session:variables(body), 7000)
end)

test("long keys are cut, and stay apart", function(t)
    local session = t:debug([[
        local long = ("k"):rep(1000)
        local keyed = { [long .. "a"] = 1, [long .. "b"] = 2, [{}] = 3, [print] = 4, [1 / 0] = 5 }
        print() -- @stop
    ]], "stop")
    local keyed = session:evaluate("keyed")
    for _, entry in ipairs(session:variables(keyed)) do
        check.equal({ #entry.name < 300, entry.evaluateName }, { true })
        session:set_variable(keyed, entry.name, entry.value .. " * 10")
    end
    local values = { session:evaluate("keyed[long .. 'b'], keyed[print], keyed[1 / 0]") }
    check.equal(values, { 20, 40, 50 })
end)

test("values, output and frames agree on the source of code without a file", function(t)
    local program = t:launch([[
        local moonstep = require("moonstep")
        local code = "local stop = ...\nfunction made() print('hello') end\nmade()\nstop()\nreturn"
        for _, name in ipairs({ "=named", code }) do
            (loadstring or load)(code, name)(moonstep.breakpoint)
        end
    ]])
    local session = program:attach()
    for _ = 1, 2 do
        local source = session:wait().frame.source
        local made = session:request("evaluate", { expression = "made" })
        local arguments = { locationReference = made.valueLocationReference }
        check.equal(session:request("locations", arguments), { source = source, line = 2 })
        local printed
        for _, message in ipairs(session.messages) do
            printed = message.event == "output" and message.body or printed
        end
        check.like(printed, { source = source, line = 2 })
        session:continue()
    end
end)

test("wrong arguments get an error that names them", { only = "moonstep" }, function(t)
    local session = t:debug("local list = {}\nprint() -- @stop", "stop")
    local frame, list = session:frame().id, session:evaluate("list").reference
    for _, case in ipairs({
        { "variablesReference", "variables", {} },
        { "stale", "variables", { variablesReference = frame } },
        { "frame", "scopes", { frameId = list } },
        { "hex", "variables", { variablesReference = list, format = { hex = "yes" } } },
        { "name", "setVariable", { variablesReference = list, value = "1" } },
        { "expression", "evaluate", { expression = 1 } },
        { "frame", "evaluate", { expression = "1", frameId = list } },
        { "column", "completions", { text = "" } },
        { "bytes", "readMemory", { memoryReference = tostring(list), count = 1 } },
        { "memory reference", "readMemory", { memoryReference = "address", count = 1 } },
        { "no source", "locations", { locationReference = list } },
        { "not a coroutine", "moonstep/traceback", { coroutine = list } },
        { "count from 1", "moonstep/getinfo", { level = 0 } },
        { "index", "moonstep/getlocal", { level = 1 } },
    }) do
        check.raises(case[1], session.request, session, case[2], case[3])
    end
    check.equal({ session:getlocal(1, -(1 << 31)) }, {})
    check.equal(session:getinfo((1 << 31) - 1), nil)
end)

test("the locals of a large frame that is returning can be collected and then searched", function(t)
    local locals = {}
    for index = 1, 150 do
        locals[index] = ("local table%d = { {} }"):format(index)
    end
    local session, program = t:debug({
        -- The C library then overwrites what is freed.
        env = { MALLOC_PERTURB_ = "165" },
        source = "local function large() " .. table.concat(locals, " ") .. [[

                return table1 -- @return
            end
            print(#large())
        ]],
    }, "return")
    session:step_out()
    session:evaluate("collectgarbage() collectgarbage()")
    check.equal(session:shown("Coroutines"), {})
    session:continue()
    check.equal(program:finish(), "1\n")
end)

test("a value put in a shared upvalue survives a collection that is under way", function(t)
    local session, program = t:debug([[
        -- The collector reaches the upvalue through `get` long before the other closure.
        local function share()
            local shared
            local chain = { function() return shared end }
            for _ = 1, 300 do chain = { next = chain } end
            return function() return shared end, chain
        end
        get, chain = share()
        weak = setmetatable({}, { __mode = "v" })
        function far() local link = chain while link.next do link = link.next end return link[1] end
        function fresh() weak[1] = {} return weak[1] end
        for steps = 1, 40 do
            collectgarbage()
            for _ = 1, steps do collectgarbage("step", 0) end
            collectgarbage("stop")
            require("moonstep").breakpoint()
            for _ = 1, 1000 do if collectgarbage("step", 0) then break end end
            assert(weak[1], "the value was freed")
        end
    ]])
    local fresh = require("moonstep.client").expression("fresh()")
    repeat
        session:setupvalue("far()", "shared", fresh)
    until not session:continue():wait_or_end()
    program:finish()
end)
