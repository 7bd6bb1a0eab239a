local harness = require("harness")
local test, check = harness.test, harness.check

local function request(session, expression, context)
    return { expression = expression, context = context, frameId = session:frame().id }
end

local function show(session, expression, context)
    return session:request("evaluate", request(session, expression, context)).result
end

test("statements assign to locals, upvalues, fields and globals", function(t)
    local session, program = t:debug([[
        local up = 0
        local function bump() up = up + 1; return up end
        local function f()
            local x, y, box = 1, 2, {}
            print(x, y, box.field, up, made, bump) -- @stop
        end
        f()
    ]], "stop")
    session:evaluate("x = nil")
    session:evaluate("for i = 1, 3 do box.field = (box.field or 0) + i end -- comment")
    check.equal({ session:evaluate("up = 10; return bump(), up") }, { 11, 11 })
    session:evaluate("made, bump = x == nil and y")
    check.equal(show(session, "y, nil, 'z'"), '2, nil, "z"')
    check.equal(show(session, "local unused = 1"), "")
    session:continue()
    check.equal(program:finish(), "nil\t2\t6\t11\t2\tnil\n")
end)

test("a mistake is reported and never reaches the program", function(t)
    local session, program = t:debug([[
        local nothing
        print("fine") -- @stop
    ]], "stop")
    for code, cause in pairs({
        ["nothing.field"] = "local 'nothing'",
        ["1 +"] = "<eof>",
        ["x = = 1"] = "near '='",
        ["error({ code = 7 })"] = "{code = 7}",
        ["error('\\255', 0)"] = "\\255",
        ["coroutine.yield()"] = "yield",
        ["local function f() return 1 + f() end f()"] = "overflow",
        ["\27Lua"] = "near",
    }) do
        check.raises(cause, session.evaluate, session, code)
    end
    check.raises("expected an expression", show, session, "nothing = 1", "watch")
    session:continue()
    check.equal(program:finish(), "fine\n")
end)

test("an outer local that is not captured is never a silent nil", function(t)
    local session = t:debug({
        source = [[
            local live = "live"
            local library = require("library")
            local function f()
                library.run() -- @call
            end
            local declared_later = "local"
            declared_later_too = "global"
            local declared_later_too = "local"
            f()
        ]],
        files = {
            ["library.lua"] = [[
                local gone = "gone"
                do local ended = 1 end
                local library = {}
                function library.run()
                    return 1 -- @stop
                end
                return library
            ]],
        },
    }, "stop")
    check.raises("'gone' is not captured", session.evaluate, session, "gone")
    check.raises("'gone' is not captured", session.evaluate, session, "gone = 1")
    check.equal(session:evaluate("ended"), nil)
    check.equal(session:evaluate("live"), nil)
    check.equal(session:evaluate("live", 2), "live")
    check.equal(session:evaluate("declared_later", 2), nil)
    check.equal(session:evaluate("declared_later_too", 2), "global")
end)

test("evaluation uses the frame's environment, and needs no global", function(t)
    local session, program = t:debug([[
        local print, pairs, setfenv, globals = print, pairs, setfenv, _G
        local function count() local n = 0; for _ in pairs(globals) do n = n + 1 end; return n end
        local sandbox = { secret = 42 }
        local function boxed(_ENV)
            return secret -- @boxed
        end
        if setfenv then setfenv(boxed, sandbox) end
        debug.getupvalue, debug.getlocal, load, loadstring, tostring_ = nil
        setmetatable(_G, { __index = function(_, name) error("undeclared " .. name, 0) end })
        local before = count()
        boxed(sandbox)
        print(sandbox.added, count() - before) -- @strict
    ]], "boxed", "strict")
    check.equal({ session:evaluate("secret, math") }, { 42 })
    check.equal(session:shown("Globals"), { secret = "42" })
    session:evaluate("added = secret + 1")
    session:continue():stopped_at("strict")
    check.raises("undeclared absent", session.evaluate, session, "absent")
    if t.runtime.version ~= "5.1" then
        check.equal(session:evaluate("_ENV == _G"), true)
        check.equal(session:evaluate("local _ENV = { a = 1 }; return a"), 1)
    end
    session:continue()
    check.equal(program:finish(), "43\t0\n")
end)

test("a function made in the console outlives its frame", function(t)
    local session, program = t:debug([[
        local function f()
            local word = "kept"
            return word -- @stop
        end
        f()
        collectgarbage()
        print(later(), coroutine.resume(task))
    ]], "stop")
    session:evaluate("later = function() return word .. type(print) end")
    session:evaluate("task = coroutine.create(function() for _ = 1, 1e6 do end return 'ran' end)")
    session:continue()
    check.equal(program:finish(), "keptfunction\ttrue\tran\n")
end)

test("a coroutine made in the console hits breakpoints", function(t)
    local session = t:debug([[
        function work()
            for _ = 1, 5000 do tostring(1) end
            return 1 -- @inside
        end
        print() -- @stop
        task()
    ]], "stop", "inside")
    session:evaluate("task = coroutine.wrap(work)")
    session:continue():stopped_at("inside")
end)

test("questions about the running coroutine get the program's answer", function(t)
    local session = t:debug([[
        local task = coroutine.create(function(own, where)
            print(where) -- @stop
        end)
        coroutine.resume(task, task)
    ]], "stop")
    check.equal(session:evaluate("coroutine.running() == own"), true)
    session:evaluate("where = debug.traceback()")
    check.contains(session:evaluate("where"), "main.lua:" .. t:line("stop"))
end)

test("all that is evaluated runs on the stopped coroutine", function(t)
    local session, program = t:debug([[
        local contexts = {}
        function context() return contexts[coroutine.running() or "main"] end
        local function view() return { seen = context() } end
        local object = setmetatable({}, { __debugview = view })
        for _, name in ipairs({ "first", "second" }) do
            local task = coroutine.create(function()
                print(name, object ~= nil) -- @stop
            end)
            contexts[task] = name
            assert(coroutine.resume(task))
        end
    ]], "stop")
    check.equal(session:evaluate("for _ = 1, 2 do found = context() end return found"), "first")
    check.equal(show(session, "context()", "watch"), '"first"')
    local id = session:request("evaluate", request(session, "object")).variablesReference
    check.like(session:request("variables", { variablesReference = id }).variables[1],
        { name = "seen", value = '"first"' })
    session:clear(t:mark("stop").path, t:line("stop"))
    session:break_at("stop", { condition = "context() == 'second'", logMessage = "{context()}" })
    session:continue()
    check.equal(session:wait_or_end(), nil)
    check.equal(session:console(), "second\n")
    check.equal(program:finish(), "first\ttrue\nsecond\ttrue\n")
end)

test("the program's count hook does not notice a condition", function(t)
    local source = [[
        local counts = 0
        local function never() for _ = 1, 50 do end end
        local function work(i)
            return i -- @here
        end
        if jit then jit.off() end
        debug.sethook(function() counts = counts + 1 end, "", 100)
        for i = 1, 2000 do work(i) end
        debug.sethook()
        print(counts, never ~= nil)
    ]]
    local plain = t:launch({ source = source, listen = false }):finish()
    local program = t:launch(source)
    local session = program:attach()
    session:break_at("here", { condition = "never()" })
    check.equal(session:wait_or_end(), nil)
    check.equal(session:console(), "")
    check.equal(program:finish(), plain)
end)

test("a hover has no side effects", function(t)
    local session, program = t:debug([[
        local calls = 0
        local function bump() calls = calls + 1; return "bumped" end
        local proxy = setmetatable({}, { __index = bump, __tostring = bump, __add = bump })
        local list = setmetatable({ "a", deep = { er = 1 } }, { __index = { inherited = 2 } })
        print(calls, #list) -- @stop
    ]], "stop")
    check.equal(show(session, "list.deep.er + list.inherited", "hover"), "3")
    check.equal(show(session, "list[1]:upper() .. type(list)", "hover"), '"Atable"')
    check.equal(show(session, "proxy", "hover"), "{}")
    for _, code in ipairs({
        "bump()",
        "proxy.field",
        "proxy + 1",
        "tostring(proxy)",
        "pcall(bump)",
        "table.insert(list, 1)",
        "(function() calls = 5 end)()",
    }) do
        check.contains(show(session, code, "hover"), "could change the program")
    end
    check.raises("expected an expression", show, session, "calls = 5", "hover")
    session:continue()
    check.equal(program:finish(), "0\t1\n")
end)

test("an evaluation that never ends can be cancelled", function(t)
    local session, program = t:debug([[
        local function spin() io.stderr:write("spinning\n"); while true do end end
        local generator = coroutine.wrap(spin)
        print("after") -- @stop
    ]], "stop")
    for _, code in ipairs({
        "spin()",
        "while true do pcall(spin) end",
        "coroutine.wrap(spin)()",
        "generator()",
        "xpcall(spin, function() while true do end end)",
        "while true do xpcall(spin, function() repeat pcall(error) until false end) end",
        "table.sort({ 1, 2 }, spin)",
        "debug.sethook(); spin()",
        "setmetatable({}, { __index = spin }).field",
    }) do
        local pending = session:send("evaluate", request(session, code, "repl"))
        program.stderr:expect("spinning")
        session:request("cancel", { requestId = pending })
        check.raises("cancelled", session.result, session, pending)
    end
    session:send("evaluate", request(session, "spin()", "repl"))
    program.stderr:expect("spinning")
    session:close()
    check.equal(program:finish(), "after\n")
end)

test("a loop that LuaJIT has compiled can be cancelled", { only = "luajit" }, function(t)
    local program = t:launch([[
        function count(limit) local n = 0; while n < limit do n = n + 1 end end
        for _ = 1, 1000 do count(1000) end
        require("moonstep").breakpoint()
        print("after")
    ]])
    local session = program:attach()
    session:wait()
    session:send("evaluate", request(session, "io.stderr:write('begun'); count(1/0)", "repl"))
    program.stderr:expect("begun")
    session:close()
    check.equal(program:finish(), "after\n")
end)

test("a watch that never ends is stopped", { only = "moonstep" }, function(t)
    local session = t:debug("print() -- @stop", "stop")
    check.raises("too long", show, session, "(function() repeat until false end)()", "watch")
end)

test("setExpression evaluates each side once", function(t)
    local session, program = t:debug([[
        local calls, list = 0, {}
        local function bump() calls = calls + 1; return calls end
        print(calls, list[2]) -- @stop
    ]], "stop")
    local function set(expression, value)
        local arguments = { expression = expression, value = value, frameId = session:frame().id }
        return session:request("setExpression", arguments).value
    end
    check.equal(set("list[bump()]", "bump() * 7"), "7")
    check.raises("near", set, "1 + 1", "3")
    session:continue()
    check.equal(program:finish(), "2\t7\n")
end)

test("completions offer what is in scope, in any editor's columns", function(t)
    local session = t:debug([[
        local Class = { method = print, member = 1 }
        local object = setmetatable({ mine = { { leaf = 1 } }, ["m m"] = 1 }, { __index = Class })
        local text, thenceforth = "", 1
        the_global = 1
        print() -- @stop
    ]], "stop")
    local function complete(text, column)
        column = column or #text + 1
        local arguments = { text = text, column = column, frameId = session:frame().id }
        local targets, labels = session:request("completions", arguments).targets, {}
        for index, target in ipairs(targets) do
            labels[index] = target.label
        end
        return table.concat(labels, " "), targets[1]
    end
    check.equal(complete("the"), "the_global then thenceforth")
    check.equal(complete("print(object.m"), "member method mine")
    check.equal(complete("object:m"), "method")
    check.equal(complete("1 ..object.mine[1]."), "leaf")
    check.equal(complete("text:up"), "upper")
    check.equal(complete("missing.field."), "")
    check.equal(complete("object.mi + 1", 10), "mine")
    for column, start in pairs({ [17] = 15, [16] = 14, [19] = 17 }) do
        local labels, first = complete("'😀'.. object.mi", column)
        check.like({ labels, first }, { "mine", { start = start, length = 2 } })
    end
end)

test("globals can be evaluated while the program runs", function(t)
    local program = t:launch([[
        if jit then jit.off() end
        running = true
        while running do os.time() end
        print("ended")
    ]])
    local session = program:attach()
    repeat until session:evaluate("running")
    session:evaluate("running = false")
    check.equal(program:finish(), "ended\n")
end)
