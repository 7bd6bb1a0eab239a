local harness = require("harness")
local test, check = harness.test, harness.check

local function names(variables)
    local list = {}
    for index, variable in ipairs(variables) do
        list[index] = variable.name
    end
    return list
end

test("a frame has its locals, upvalues and globals, then the rest", function(t)
    local session = t:debug([[
        local captured = "up"
        zebra, apple = 1, 2
        local function f(parameter)
            for counter = 1, 1 do
                local joined = captured .. parameter .. counter
                print(joined) -- @stop
            end
        end
        f("x")
    ]], "stop")
    check.equal(
        names(session:scopes()),
        { "Locals", "Upvalues", "Globals", "Coroutines", "Registry" }
    )
    check.equal(session:shown("Locals"), { parameter = '"x"', counter = "1", joined = '"upx1"' })
    check.equal(session:shown("Upvalues").captured, '"up"')
    check.like(names(session:variables(session:scope("Globals"))), { "apple", "zebra", "_G" })
    check.contains(session:shown("Registry")._LOADED, "{")
end)

test("shadowed locals are all listed, and each can be set", function(t)
    local session, program = t:debug([[
        local function inner()
            local i = 1
            do
                local i = 2
                do
                    local i = 3
                    print(i) -- @stop
                end
                print(i)
            end
            print(i)
        end
        local i = "outer"
        inner()
    ]], "stop")
    check.equal(
        session:shown("Locals"),
        { i = "3", ["i (shadowed)"] = "2", ["i (shadowed 2)"] = "1" }
    )
    check.equal(session:evaluate("i"), 3)
    check.equal(session:evaluate("i", 2), "outer")
    session:set_variable(session:scope("Locals"), "i (shadowed 2)", "i * 10")
    session:continue()
    check.equal(program:finish(), "3\n2\n30\n")
end)

test("varargs are listed and evaluated, nil included", function(t)
    local session, program = t:debug([[
        local function f(p, ...)
            print(p, ...) -- @stop
        end
        f("p", 1, nil, "three")
    ]], "stop")
    if t.runtime.name == "lua5.1" then
        check.raises("does not show '...'", session.evaluate, session, "...")
        return
    end
    check.equal(table.pack(session:evaluate("...")), { 1, nil, "three", n = 3 })
    check.equal(session:evaluate("select('#', ...)"), 3)
    local _, locals = session:variables(session:scope("Locals"))
    check.equal(locals["..."].value, '1, nil, "three"')
    local varargs = session:variables(locals["..."])
    check.like(varargs, { { value = "1" }, { name = "[2]", value = "nil" }, { name = "[3]" } })
    check.equal(session:evaluate(varargs[3].evaluateName), "three")
    session:set_variable(locals["..."], "[2]", "2")
    session:continue()
    check.equal(program:finish(), "p\t1\t2\tthree\n")
end)

test("the program sees what setVariable sets, with no metamethod run", function(t)
    local session, program = t:debug([[
        local up = 1
        level = 1
        local function f()
            local own = 1
            local box = setmetatable({ 1, ["a b"] = 1, [2.5] = 1 }, { __newindex = error })
            print(own, up, level, box[1], box["a b"], box[2.5]) -- @stop
        end
        f()
    ]], "stop")
    local _, locals = session:variables(session:scope("Locals"))
    check.equal(session:set_variable(session:scope("Locals"), "own", "'two'").value, '"two"')
    session:set_variable(session:scope("Upvalues"), "up", "own .. '!'")
    session:set_variable(session:scope("Globals"), "level", "false")
    session:set_variable(locals.box, "[1]", "10")
    session:set_variable(locals.box, '["a b"]', "nil")
    session:set_variable(locals.box, "[2.5]", "up")
    for cause, change in pairs({
        ["no variable 'absent'"] = { "absent", "1" },
        ["cannot be changed"] = { "[metatable]", "nil" },
        ["near"] = { "[1]", "1 +" },
    }) do
        check.raises(cause, session.set_variable, session, locals.box, change[1], change[2])
    end
    session:continue()
    check.equal(program:finish(), "two\ttwo!\tfalse\t10\tnil\ttwo!\n")
end)

test("a step out shows the returned values", function(t)
    local session = t:debug([[
        local function pair()
            return 7, "eight" -- @stop
        end
        local a, b = pair()
        print(a, b)
    ]], "stop")
    session:step_out()
    local shown = session:shown("Locals")
    if t.runtime.version >= "5.4" then
        check.like(shown, { ["[return value]"] = "7", ["[return value 2]"] = '"eight"' })
    else
        check.equal(shown["[return value]"], nil)
    end
end)

test("references go stale on resuming, and keep nothing alive", function(t)
    local session, program = t:debug([[
        local weak = setmetatable({}, { __mode = "v" })
        local function f()
            local object = { inner = {} }
            weak[1], weak[2] = object, object.inner
            return 1 -- @first
        end
        f()
        collectgarbage()
        collectgarbage()
        print(weak[1], weak[2]) -- @second
    ]], "first", "second")
    local _, locals = session:variables(session:scope("Locals"))
    local _, again = session:variables(session:scope("Locals"))
    check.equal(again.object.variablesReference, locals.object.variablesReference)
    session:variables(locals.object)
    session:evaluate("object, object.inner")
    session:continue():stopped_at("second")
    check.raises("stale", session.variables, session, locals.object)
    session:continue()
    check.equal(program:finish(), "nil\tnil\n")
end)

test("a function shows its upvalues and links to its source", function(t)
    local session, program = t:debug([[
        local function counter(n)
            return function(step) -- @defined
                n = n + step
                return n
            end
        end
        local count = counter(5)
        print(count(1)) -- @stop
    ]], "stop")
    local _, locals = session:variables(session:scope("Locals"))
    check.contains(locals.count.value, "main.lua:" .. t:line("defined"))
    check.like(
        session:request("locations", { locationReference = locals.count.valueLocationReference }),
        { source = { path = program.path }, line = t:line("defined") }
    )
    check.like(session:variables(locals.count), { { name = "n", value = "5" } })
    session:set_variable(locals.count, "n", "100")
    session:continue()
    check.equal(program:finish(), "101\n")
end)

test("suspended coroutines are browsed without becoming threads", function(t)
    local session, program = t:debug([[
        local function work(number)
            local double = number * 2
            coroutine.yield() -- @yield
            return double
        end
        local all = {}
        for number = 1, 20000 do
            all[number] = coroutine.create(work)
            coroutine.resume(all[number], number)
        end
        local fresh, failed = coroutine.create(work), coroutine.create(work)
        local done = coroutine.create(function(word) print(word) end)
        coroutine.resume(done, "done")
        local function run()
            print(select(2, coroutine.resume(all[7]))) -- @stop
        end
        coroutine.wrap(run)()
    ]], "stop")
    check.equal(#session:threads(), 1)
    local scope = session:scope("Coroutines")
    check.equal(#session:variables(scope), 3, "range nodes")
    check.equal(#session:variables(scope, { start = 19990, count = 100 }), 13)

    local seventh = session:evaluate("all[7]")
    check.contains(seventh.display, "suspended at main.lua:" .. t:line("yield"))
    local frame = session:variables(seventh)[2]
    check.equal(frame.value, "main.lua:" .. t:line("yield"))
    check.like(
        session:request("locations", { locationReference = frame.valueLocationReference }),
        { line = t:line("yield") }
    )
    check.like(session:variables(frame), { { name = "number", value = "7" }, { value = "14" } })
    session:set_variable(frame, "double", "number * 100")

    local main = session:stack()
    for _, outer in ipairs(main) do
        if outer.line == t:line("stop") + 2 then
            check.contains(session:evaluate("done", outer).display, "dead")
            check.equal(session:variables(session:evaluate("fresh", outer))[1].name, "[function]")
            main = nil
        end
    end
    check.equal(main, nil, "the resumer's frame")
    session:continue()
    check.equal(program:finish(), "done\n700\n")
end)

test("a frame that evaluation has ended is refused", function(t)
    local session = t:debug([[
        task = coroutine.create(function(word)
            coroutine.yield()
        end)
        coroutine.resume(task, "here")
        print() -- @stop
    ]], "stop")
    local frame = session:variables(session:evaluate("task"))[2]
    local value = "coroutine.resume(task) and collectgarbage() and word"
    check.raises("has ended", session.set_variable, session, frame, "word", value)
    check.raises("has ended", session.variables, session, frame)
end)

test("a change of a value tells an editor to fetch the previews again", function(t)
    local session = t:debug({
        source = "local point = { x = 1 }\nprint(point.x) -- @stop",
        attach = { initialize = { supportsInvalidatedEvent = true } },
    }, "stop")
    session:set_variable(session:variables(session:scope("Locals"))[1], "x", "2")
    check.equal(session:event("invalidated"), { areas = { "variables" } })
    session:request("setExpression", { expression = "global", value = "3" })
    check.equal(session:event("invalidated"), { areas = { "variables" } })
end)

test("a large heap's coroutines are listed once each, old and new, until collected", function(t)
    local session = t:debug([[
        local ballast, kept = ("x"):rep(5 * 1024 * 1024), {}
        local function add(count)
            for _ = 1, count do kept[#kept + 1] = coroutine.create(function() end) end
        end
        for _, change in ipairs({ 3, 2, -4, 0, 1 }) do
            add(change)
            for _ = 1, -change do table.remove(kept, 1) end
            collectgarbage()
            collectgarbage()
            assert(ballast) -- @look
        end
    ]], "look")
    for round, count in ipairs({ 3, 5, 1, 1, 2 }) do
        if round > 1 then
            session:continue()
            session:stopped_at("look")
        end
        check.equal(#session:variables(session:scope("Coroutines")), count)
    end
end)
