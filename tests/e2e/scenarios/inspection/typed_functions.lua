-- A typed function that the program calls later is a part of it, but cannot hold it for good.

local harness = require("harness")
local test, check = harness.test, harness.check

local SOURCE = [[
    io.stdout:setvbuf("line")
    function doom(finalize)
        local holder = newproxy and newproxy(true) or setmetatable({}, { __gc = finalize })
        getmetatable(holder).__gc = finalize
    end
    function patch() end
    require("moonstep").breakpoint()
    collectgarbage()
    print(pcall(patch))
]]

local function stop(t, source)
    local program = t:launch(source or SOURCE)
    local session = program:attach()
    session:wait()
    return session, program
end

test("a patch works as it was typed after its client has left", function(t)
    local session, program = stop(t)
    session:evaluate([[
        local step, object = 1, {}
        function object:add(total, ...) return total + step + select("#", ...) end
        local function count()
            local total = 0
            while true do
                for _ = 1, 2 do total = object:add(total, nil) end
                repeat local done = true until done
                if total > 4000 then break end
                coroutine.yield()
            end
            return total
        end
        local load_text = loadstring or load
        function patch()
            local next_total, total = coroutine.wrap(count), nil
            while not total do total = next_total() end
            local copy = load_text(string.dump(function()
                local rounds = 0
                while rounds < 3000 do rounds = math.abs(rounds + 1) end
                return rounds
            end))
            return total, copy(), (debug.getupvalue(object.add, 1))
        end
    ]])
    session:detach()
    check.equal(program:finish(), "true\t4004\t3000\tstep\n")
end)

test("any client can pause a typed loop, and end it with break", function(t)
    local session, program = stop(t)
    check.raises("none is running", session.evaluate, session, "break")
    session:evaluate([[
        function patch()
            local function begin(done) return done or print("begun") or true end
            local first, second, third
            while true do first = begin(first) end
            coroutine.wrap(function() repeat second = begin(second) until false end)()
            for _ = 1, 1e18 do third = third or begin() end
            return "ended"
        end
    ]])
    for round = 1, 3 do
        session:continue()
        program.stdout:expect("begun\n")
        check.equal(session:pause().reason, "pause")
        session:evaluate("break")
        check.equal(program.stdout:text(), ("begun\n"):rep(round))
    end
    session:detach()
    check.matches(program:finish(), "true\tended\n$")
end)

-- All wait out the limit together. A loop that yields outlasts it, by the clock of its caller.
test("a typed loop ends by itself once no client is there", { only = "moonstep" }, function(t)
    local programs = {}
    for index, code in ipairs({
        "function patch() while true do os.time() end end",
        "function patch() for _ = 1, 1 / 0 do end end",
        "function patch() for _ in os.time do end end",
        "function patch() while true do for _ = 1, 1e7 do end end end",
        "function patch() ::again:: for _ = 1, 2 do goto again end end",
        "patch = coroutine.wrap(function() repeat until false end)",
        "function patch() assert(coroutine.resume(coroutine.create(function() " ..
            "repeat os.time() until false end))) end",
        "patch = load('while true do end')",
    }) do
        local session, program = stop(t)
        session:evaluate(code)
        programs[index] = { session = session, program = program, code = code }
    end
    local session, yielding = stop(t, [[
        require("moonstep").breakpoint()
        local counter, rounds = coroutine.create(count), 0
        repeat
            rounds = rounds + 1
            local results = { coroutine.resume(counter) }
            assert(#results == 2 and results[2] == rounds, results[2])
        until rounds % 1000 == 0 and io.open("done")
        print("counted")
    ]])
    session:evaluate("function count() for n = 1, math.huge do coroutine.yield(n) end end")
    session:detach()
    for _, each in ipairs(programs) do
        each.session:close()
    end
    for _, each in ipairs(programs) do
        check.matches(each.program:finish(), "^false\t.*a typed loop was ended", each.code)
    end
    t:write("done", "")
    check.equal(yielding:finish(), "counted\n")
end)

test("a coroutine that has been asked whether it yields keeps its results", function(t)
    local session, program = stop(t)
    session:evaluate([[
        function patch()
            return coroutine.resume(coroutine.create(function()
                local start = os.clock()
                for round = 1, 3 do
                    while round == 1 and os.clock() - start < 0.11 do end
                end
                coroutine.yield("one", 2)
            end))
        end
    ]])
    session:detach()
    check.equal(program:finish(), "true\ttrue\tone\t2\n")
end)

test("break ends a loop of gotos, and a jump ahead is left alone", function(t)
    if t.runtime.version == "5.1" and t.runtime.name ~= "luajit" then
        t:skip("Lua 5.1 has no goto")
    end
    local session, program = stop(t)
    session:evaluate([[
        function patch()
            local has_begun
            ::again::
            has_begun = has_begun or print("begun") or true
            do goto ahead; ::ahead:: end
            do goto ahead; error("passed over") ::ahead:: end
            if has_begun then goto again end
            return "ended"
        end
    ]])
    session:continue()
    program.stdout:expect("begun\n")
    session:pause()
    session:evaluate("break")
    session:detach()
    check.equal(program:finish(), "begun\ntrue\tended\n")
end)

test("a typed hook's error does not reach the program", function(t)
    local session, program = stop(t)
    session:evaluate([[
        function patch()
            debug.sethook(function() error("hooked", 0) end, "l")
            debug.sethook()
            return "survived"
        end
    ]])
    session:continue()
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), "hooked")
    check.equal(program:finish(), "true\tsurvived\n")
end)

-- The error shows that the finalizer is guarded, with no wait for its time limit.
test("a finalizer is guarded however the text makes it", function(t)
    local session, program = stop(t)
    local texts = {
        "local f = function() error('own', 0) end setfenv(f, { error = error }) doom(f)",
        "doom(loadstring('return function() error(\"loaded\", 0) end')())",
    }
    if t.runtime.version ~= "5.1" then
        texts = {
            "local _ENV = { doom = doom, error = error } doom(function() error('own', 0) end)",
            "doom(load('fail(\"loaded\", 0)', 'name', 't', { fail = error }))",
        }
    end
    session:evaluate(texts[1])
    session:evaluate(texts[2])
    session:evaluate("compile = loadstring or load")
    check.equal(session:evaluate("compile == (loadstring or load)"), true)
    local indirect = {
        "doom((loadstring or load)(%q))",
        "doom(select(2, pcall(loadstring or load, %q)))",
        "doom((_G.loadstring or _G.load)(%q))",
        "function make(text) return compile(text) end doom(make(%q))",
    }
    for index, text in ipairs(indirect) do
        session:evaluate(text:format(("error('indirect %d', 0)"):format(index)))
    end
    session:continue()
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), "in a hook or a finalizer: own")
    check.contains(session:console(), "in a hook or a finalizer: loaded")
    for index in ipairs(indirect) do
        check.contains(session:console(), "in a hook or a finalizer: indirect " .. index)
    end
    program:finish()
end)

test("so is one that a condition sets", { only = "luajit" }, function(t)
    local program = t:launch([[
        local ffi = require("ffi")
        local function make()
            return ffi.new("int[1]") -- @make
        end
        make()
        collectgarbage()
        print("survived")
    ]])
    local session = program:attach()
    session:break_at("make", {
        condition = "not ffi.gc(ffi.new('int[1]'), function() return ffi.cast('int *', 8)[0] end)",
    })
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), "memory that cannot be read")
    check.equal(program:finish(), "survived\n")
end)

local LUV_SOURCE = [[
    io.stdout:setvbuf("line")
    luv = require("luv")
    require("moonstep").breakpoint()
    coroutine.wrap(function() luv.run() end)()
    print("survived")
]]

test("a typed callback's error does not make luv end the process", function(t)
    t:require_debian_modules()
    local session, program = stop(t, LUV_SOURCE)
    session:evaluate("luv.new_timer():start(0, 0, function() error('first', 0) end) luv.run()")
    check.contains(session:console(), "failed in a callback: first")
    session:evaluate("luv.new_timer():start(0, 0, function() error('second', 0) end)")
    session:evaluate("luv.walk(function() error('walked', 0) end)")
    check.contains(session:console(), "failed in a callback: walked")
    session:evaluate([[
        local wrapped = coroutine.wrap(function() error("wrapped", 0) end)
        luv.new_timer():start(0, 0, wrapped)
        luv.new_timer():start(0, 0, wrapped)
        luv.new_timer():start(0, 0, setmetatable({}, { __call = function() error("table", 0) end }))
    ]])
    session:send("evaluate", { context = "repl", expression = [[
        luv.walk(function() io.stderr:write("begun\n") while true do end end)
    ]] })
    program.stderr:expect("begun\n")
    session:close()
    local output, errors = program:finish()
    check.equal(output, "survived\n")
    for _, message in ipairs({ "second", "wrapped", "cannot resume dead", "table" }) do
        check.contains(errors, "failed in a callback: " .. message)
    end
end)

test("the program's own still does", function(t)
    t:require_debian_modules()
    local session, program = stop(t, { source = [[
        local luv = require("luv")
        luv.new_timer():start(0, 0, function() patch() error("own") end)
        require("moonstep").breakpoint()
        luv.run()
    ]], env = { LSAN_OPTIONS = "detect_leaks=0" } }) -- luv exits with its loop open.
    session:evaluate("function patch() end")
    session:detach()
    check.equal(program:wait().code, 255)
end)

test("nor does the end of one that loops in an evaluation", { only = "luajit" }, function(t)
    t:require_debian_modules()
    local session, program = stop(t, LUV_SOURCE)
    session:send("evaluate", { context = "repl", expression = [[
        luv.new_timer():start(0, 0, function() print("begun") while true do end end) luv.run()
    ]] })
    program.stdout:expect("begun\n")
    session:close()
    check.equal(program:finish(), "begun\nsurvived\n")
end)
