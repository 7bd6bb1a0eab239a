-- Nothing that was typed can hold the program once its client has left.

local harness = require("harness")
local test, check = harness.test, harness.check

local SOURCE = [[
    io.stdout:setvbuf("line")
    function doom(finalize)
        if newproxy then
            getmetatable(newproxy(true)).__gc = finalize
        else
            setmetatable({}, { __gc = finalize })
        end
    end
    function spin()
        print("begun")
        while true do end
    end
    require("moonstep").breakpoint()
    collectgarbage()
    print("resumed")
    print(io.read())
]]

local function stop(t)
    local program = t:launch(SOURCE)
    local session = program:attach()
    session:wait()
    return session, program
end

-- The code says when it has begun. The program must then get its own input.
local function leave_during(t, code)
    local session, program = stop(t)
    session:send("evaluate", { expression = code, context = "repl" })
    program.stdout:expect("begun\n")
    session:close()
    program.stdout:expect("resumed\n")
    program:write("input\n")
    check.matches(program:finish(), "resumed\ninput\n$", code)
end

test("a finalizer that loops during an evaluation ends with it", {
    skip = { moonstep = "no finalizer runs during a stop" },
}, function(t)
    leave_during(t, "doom(function() print('begun') while true do end end) collectgarbage()")
    leave_during(t, "doom(spin) collectgarbage()")
end)

test("a typed finalizer that runs later can neither hang nor fail the program", function(t)
    local session, program = stop(t)
    session:evaluate("doom(function(object) print('ran', object ~= nil) end)")
    session:evaluate("doom(function(...) error('typed') end)")
    if t.runtime.name == "luajit" then
        session:evaluate("local f = require('ffi') f.gc(f.new('int[1]'), function() spin() end)")
    else
        session:evaluate("local class = {} function class:close() spin() end doom(class.close)")
    end
    session:detach()
    program:write("input\n")
    local output = program:finish()
    for _, line in ipairs({ "ran\ttrue\n", "begun\n", "resumed\ninput\n" }) do
        check.contains(output, line)
    end
end)

test("a typed finalizer's error goes to the console", function(t)
    local session, program = stop(t)
    session:evaluate("doom(function() error('typed', 0) end)")
    session:continue()
    program:close_input()
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), "in a hook or a finalizer: typed")
    program:finish()
end)

local BLOCKS = { skip = { windows = "a blocked call runs to its end" } }

test("a blocked read ends, and takes none of the program's input", BLOCKS, function(t)
    leave_during(t, "print('begun') while true do io.read() end")
end)

-- A child that lived on would keep the program's output open, or block the collector.
test("a child that an evaluation waits for ends with it", BLOCKS, function(t)
    leave_during(t, "os.execute('echo begun; sleep 1000; true')")
    leave_during(t, "local pipe = io.popen('sleep 1000 | cat') print('begun') pipe:read()")
    leave_during(t, "local pipe = io.popen('sleep 1000') spin()")
end)

test("a wait that C code would try again ends too", BLOCKS, function(t)
    t:require_debian_modules()
    leave_during(t, "local luv = require('luv') print('begun') luv.sleep(1e6)")
end)

test("so does a blocked evaluation at the stop's limit", BLOCKS, function(t)
    local program = t:launch(SOURCE)
    local session = program:attach({ stopTimeout = 0.3 })
    session:start():event("stopped")
    -- With a frame, an evaluation that comes too late is refused.
    local stack = session:try("stackTrace", { threadId = 1 })
    local frame = stack and stack.stackFrames[1]
    if frame then
        session:send("evaluate", { expression = "io.read()", context = "repl", frameId = frame.id })
    end
    program.stdout:expect("resumed\n")
    program:write("input\n")
    check.equal(program:finish(), "resumed\ninput\n")
end)

test("luv's loop ends, and can be run again", BLOCKS, function(t)
    t:require_debian_modules()
    leave_during(t, [[
        local luv = require("luv")
        luv.new_timer():start(1e6, 0, print)
        print("begun") luv.run()
    ]])
    local source = [[
        io.stdout:setvbuf("line")
        local luv = require("luv")
        local timer, ticks = luv.new_timer(), nil
        timer:start(1, 1, function()
            ticks = ticks and ticks + 1
            if ticks == 3 then timer:close() end
        end)
        require("moonstep").breakpoint()
        ticks = 0
        luv.run()
        print(ticks)
    ]]
    for _, code in ipairs({
        "luv.run()",
        "coroutine.wrap(function() luv.run() end)()",
        "local own = luv.new_timer() own:start(1, 1, function() type(1) end) own:unref() luv.run()",
    }) do
        local program = t:launch(source)
        local session = program:attach()
        session:wait()
        local expression, frame = "print('begun') " .. code, session:frame().id
        session:send("evaluate", { expression = expression, context = "repl", frameId = frame })
        program.stdout:expect("begun\n")
        session:close()
        check.equal(program:finish(), "begun\n3\n", code)
    end
end)

test("a runaway pattern match ends, or is not begun", function(t)
    if not t.runtime.stock then
        leave_during(t, "print('begun') local _ = ('a'):rep(3000):find('.-.-.-.-b')")
        leave_during(t, "print('begun') local _ = ('a'):rep(1e7):gsub('a*b', '')")
        return
    end
    local session = stop(t)
    for _, code in ipairs({
        "('a'):rep(3000):find('.-.-.-.-b')",
        "('a'):rep(1e6):gsub('[%l]*b', '')",
        "for _ in ('('):rep(1e6):gmatch('%b()') do end",
    }) do
        check.raises("would backtrack for too long", session.evaluate, session, code)
    end
    -- Each of these has a worst case that is far too long.
    for code, result in pairs({
        ["select(2, ('key=value '):rep(1e4):gsub('(%w+)=(%w+)', ''))"] = 1e4,
        ["#(' a b '):rep(1e4):match('^%s*(.-)%s*$')"] = 49998,
        ["select(2, ('\"a\" '):rep(1e4):gsub('([\"])(.-)%1%f[ ]', ''))"] = 1e4,
        ["('a'):rep(3000):find('.-.-.-.-b', 1, true) or 0"] = 0,
        ["('a'):rep(3000):find('.-.-.-.-b', -5) or 0"] = 0,
    }) do
        check.equal(session:evaluate(code), result, code)
    end
end)

test("a write to a typed command ends, and so does the command", BLOCKS, function(t)
    local session, program = stop(t)
    session:evaluate("pipe = io.popen('read line; echo begun; sleep 1000', 'w')")
    local code = "pipe:write(('\\n'):rep(1e6))"
    session:send("evaluate", { expression = code, context = "repl" })
    program.stdout:expect("begun\n")
    session:close()
    check.equal(program:write("input\n"):finish(), "begun\nresumed\ninput\n")
end)

test("a typed pipe that is left open does not hold the collector", BLOCKS, function(t)
    if t.runtime.stock and t.runtime.name ~= "luajit" then
        t:skip("it takes a second, and the C library does the same for every Lua")
    end
    local session, program = stop(t)
    session:evaluate("io.popen('while kill -0 $PPID; do sleep 0.1; done 2>&-') and nil")
    check.equal(session:evaluate("io.popen('echo text'):read()"), "text")
    session:detach()
    check.equal(program:write("input\n"):finish(), "resumed\ninput\n")
end)
