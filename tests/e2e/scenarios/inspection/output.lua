local harness = require("harness")
local test, check = harness.test, harness.check

local HAS_TRAPS = require("luv").os_uname().machine == "x86_64" and
    not require("harness.foreign").is_windows

local function output_of(session, category)
    local events, parts = {}, {}
    for _, message in ipairs(session.messages) do
        if message.event == "output" and message.body.category == category then
            events[#events + 1], parts[#parts + 1] = message.body, message.body.output
        end
    end
    return events, table.concat(parts)
end

local function run_attached(t, options, attach)
    local program = t:launch(options)
    local session = program:attach(attach)
    check.equal(session:wait_or_end(), nil)
    return session, program
end

test("print and io.write reach the console with their line, and the program's output", function(t)
    local session, program = run_attached(t, [[
        print("one", 2, nil) -- @print
        io.write("prompt> ", 1.5) -- @write
        pcall(io.stdout.write, io.stdout, "\0\255") -- @method
        io.stderr:write("warning\n") -- @error
        io.output(io.tmpfile())
        io.write("to a file")
        io.tmpfile():write("to another")
    ]])
    local source = { path = program.path }
    check.like((output_of(session, "stdout")), {
        { output = "one\t2\tnil\n", line = t:line("print"), source = source },
        { output = "prompt> 1.5", line = t:line("write") },
        { output = "\\000\\255", line = t:line("method") },
    })
    check.equal(#output_of(session, "stdout"), 3)
    check.like(output_of(session, "stderr")[1], { output = "warning\n", line = t:line("error") })
    check.equal(program:finish(), "one\t2\tnil\nprompt> 1.5\0\255")
end)

local OBSERVER = [[
    local calls = 0
    local object = setmetatable({}, {
        __tostring = function() calls = calls + 1; io.write("<inside>"); return "object" end,
    })
    print(1, object, 2.5, object, 1e15, -0.0, true)
    print(calls, select("#", print()))
    io.write(1.0, " ", 2^53, " ", 10.05, " ", "3.0", "\n")
    print(pcall(function() io.write("partial", {}) end))
    print(pcall(function() io.stdout.write(1) end))
    print(type(io.write("")), debug.getinfo(print).what, debug.getinfo(io.write).nups)
    print(("é"):rep(20000))
    local thrown = {}
    print(select(2, pcall(error, thrown)) == thrown, assert("a", "b", "c"))
    print(pcall(coroutine.yield))
    debug.setmetatable(0, { __tostring = function() return "number" end })
    print(1, "text", 1.5)
]]

test("a program cannot tell that it is mirrored, and the mirror is exact", function(t)
    local plain = t:launch({ source = OBSERVER, listen = false }):finish()
    local session, program = run_attached(t, OBSERVER)
    check.equal(program:finish(), plain)
    check.equal(select(2, output_of(session, "stdout")), plain)
end)

local OWN_PRINT = { skip = { windows = "with another C library, the original must print" } }

test("a __tostring under print sees the same stack as without a client", OWN_PRINT, function(t)
    local source = [[
        local function object(format) return setmetatable({}, { __tostring = format }) end
        local failing = object(function() error("failed") end)
        local tracing = object(function() return debug.traceback("here") end)
        for _, last in ipairs({ failing, tracing, object(next), object(function() end) }) do
            print(select(2, xpcall(function() print(last) end, debug.traceback)))
            print(select(2, xpcall(function() print(1, tracing, nil, last) end, debug.traceback)))
        end
    ]]
    local function normalized(text)
        return (text:gsub("0x%x+", ""):gsub("_G%.", "")) -- Lua 5.2 picks either name by chance.
    end
    local plain = t:launch({ source = source, listen = false }):finish()
    local session, program = run_attached(t, source)
    local output = program:finish()
    check.equal(normalized(output), normalized(plain))
    check.equal(select(2, output_of(session, "stdout")), output)
end)

test("output and the exit code survive os.exit, and input works", function(t)
    local session, program = run_attached(t, {
        source = "io.write(io.read():upper()); os.exit(3)",
        input = "typed\n",
    })
    check.equal(program:finish(3), "TYPED")
    check.equal(select(2, output_of(session, "stdout")), "TYPED")
end)

test("what the console prints reaches the console", function(t)
    local session = t:debug("local word = 'typed'\nprint() -- @stop", "stop")
    session:evaluate("print(word)")
    check.equal(output_of(session, "stdout"), { { category = "stdout", output = "typed\n" } })
end)

test("mirrorOutput turns the mirror off", function(t)
    local session, program = run_attached(t, "print('own')", { mirrorOutput = false })
    check.equal(program:finish(), "own\n")
    check.equal(#output_of(session, "stdout"), 0)
end)

local BUFFERED = { skip = { windows = "under wine, a stock Lua buffers its standard error" } }

test("a breakpoint stops a flood of output", BUFFERED, function(t)
    local program = t:launch([[
        if jit then jit.off() end
        io.stderr:write("flooding\n")
        while true do
            print(("x"):rep(200)) -- @flood
        end
    ]])
    local session = program:attach():start()
    program.stderr:expect("flooding")
    session:break_at("flood")
    session:stopped_at("flood")
end)

-- Without traps, a wrapper is another value from Lua 5.2 on, and takes the place of each reference.
local function test_both_ways(name, body)
    test(name, body)
    local skip = { moonstep = "it has no wrappers", ["lua5.1"] = "there is one way" }
    skip.luajit = skip["lua5.1"]
    test(name .. ", without traps", { skip = skip }, function(t)
        body(t, { MOONSTEP_TRAPS = "off" })
    end)
end

test_both_ways("references from before listen are copied too, and stay equal", function(t, env)
    local program = t:launch({ listen = false, env = env, source = [[
        local saved, write, method, sethook = print, io.write, io.stdout.write, debug.sethook
        local module, names = { print = print }, { [print] = "print" }
        local function log(text) saved(text) end
        local function hot(count, text) for _ = 1, count do write(text) end end
        hot(1000, "")
        require("moonstep").listen({ port = 0, wait = true })
        saved("local")
        log("upvalue")
        module.print("field")
        method(io.stdout, "method\n")
        hot(200, ".")
        print(rawequal(print, saved), names[print], rawequal(sethook, debug.sethook))
        print(debug.getinfo(debug.sethook, "u").nups)
    ]] })
    program:await_port()
    local session = program:attach()
    check.equal(session:wait_or_end(), nil)
    local expected = "local\nupvalue\nfield\nmethod\n%strue\tprint\ttrue\n0\n"
    expected = expected:format(("."):rep(200))
    check.equal(program:finish(), expected)
    check.equal(select(2, output_of(session, "stdout")), expected)
end)

test_both_ways("so is what a print of the program's own passes on to Lua's", function(t, env)
    local program = t:launch({ listen = false, env = env, source = [[
        local original = print
        function print(...) original("log", ...) end
        require("moonstep").listen({ port = 0, wait = true })
        print("text")
    ]] })
    program:await_port()
    local session = program:attach()
    check.equal(session:wait_or_end(), nil)
    check.equal(select(2, output_of(session, "stdout")), "log\ttext\n")
end)

test_both_ways("a function with two names is copied once", function(t, env)
    local program = t:launch({ listen = false, env = env, source = [[
        print, loadstring = io.write, loadstring or load
        require("moonstep").listen({ port = 0, wait = true })
        print("one ")
        io.write(loadstring("return 'two '")(), tostring(print == io.write))
    ]] })
    program:await_port()
    local session = program:attach()
    check.equal(session:wait_or_end(), nil)
    check.equal(program:finish(), "one two true")
    check.equal(select(2, output_of(session, "stdout")), "one two true")
end)

test_both_ways("a listen in a loop over wrapped functions leaves the loop alone", function(t, env)
    for _, loop in ipairs({
        "for key in pairs(set) do visit(key) end",
        "local key = next(set) while key do visit(key) key = next(set, key) end",
        "local last for key in function() last = next(set, last) return last end do visit(key) end",
    }) do
        local program = t:launch({ listen = false, env = env, source = [[
            local set, count = {}, 0
            local list = { print, io.write, dofile, loadfile, debug.sethook, type, next }
            for index, key in ipairs(list) do set[key] = index end
            local function visit(key)
                count = count + 1
                if count == 3 then require("moonstep").listen({ port = 0, wait = true }) end
                io.stdout:write(assert(set[key]), " ")
            end
            for _, index in pairs(set) do io.stdout:write(index, " ") end
            print()
        ]] .. loop .. " print(set[print], set[io.write], set[dofile], set[debug.sethook])" })
        program:await_port()
        local session = program:attach()
        check.equal(session:wait_or_end(), nil)
        check.matches(program:finish(), "^([%d ]+)\n%1" .. "1\t2\t3\t5\n$", loop)
        if t.runtime.stock and t.runtime.version ~= "5.1" and (env or not HAS_TRAPS) then
            check.contains(session:console(), "so those are not wrapped")
        else
            check.matches(select(2, output_of(session, "stdout")), "1\t2\t3\t5\n$", loop)
        end
    end
end)
