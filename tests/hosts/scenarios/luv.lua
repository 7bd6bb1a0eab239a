-- A program that waits in luv's loop.

local harness = require("harness")
local hosts = require("harness.hosts")
local test, check = harness.test, harness.check

-- It greets each line of its input. At the end it counts the handles that it can see.
local function start(t)
    t:require_debian_modules()
    local program = t:launch({
        wait = false,
        env = { LSAN_OPTIONS = "detect_leaks=0" }, -- After an error, luv exits with its loop open.
        files = { ["subject.lua"] = hosts.SUBJECT },
        source = [[
            io.stdout:setvbuf("line")
            uv, subject = require("luv"), require("subject")
            input = uv.new_pipe()
            input:open(0)
            input:read_start(function(_, line)
                if line then print(subject.greet(line:match("%w+"))) else input:close() end
            end)
            print("ready")
            uv.run()
            local count = 0
            uv.walk(function() count = count + 1 end)
            print("handles: " .. count)
        ]],
    })
    program.stdout:expect("ready\n")
    return program, program:attach():start()
end

test("it answers while idle, and ends when its own handles are gone", function(t)
    local program, session = start(t)
    hosts.exercise_idle(t, session, { api = "input:is_active()" })
    check.equal(program:finish(), "ready\nhandles: 0\n")
end)

test("the loop notices what an evaluation has done to it", function(t)
    local program, session = start(t)
    session:evaluate("timer = uv.new_timer() timer:start(1, 0, function() print('rang') end)")
    program.stdout:expect("rang\n")
    session:evaluate("timer:close() input:close()")
    check.equal(program:wait().stdout, "ready\nrang\nhandles: 0\n")
end)

test("a breakpoint, a step, a reload and an error", function(t)
    local program, session = start(t)
    local function greet(name)
        return program:write(name .. "\n").stdout
    end
    hosts.exercise(t, session, { greet = greet, api = "input:is_active()", filter = "uncaught" })
    program.stderr:expect("local 'account'")
end)

test("an error in a callback ends the program, and so is uncaught", function(t)
    local program, session = start(t)
    session:break_on_errors({ "uncaught" })
    program:write("nobody\n")
    check.contains(session:wait().text, "local 'account'")
    check.equal(session:exception().exceptionId, "uncaught")
    session:continue()
    program:finish(255)
end)
