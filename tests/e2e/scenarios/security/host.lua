-- What the program does to its own process harms neither it nor the debugger.

local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

local function in_shell(redirections)
    return { "sh", "-c", 'exec "$@" ' .. redirections, "sh" }
end

test("a busy port is an error that the program can recover from", function(t)
    local first = t:launch({ fixture = security.ECHO })
    local second = t:launch({
        source = ([[
            local moonstep = require("moonstep")
            print(moonstep.listen({ port = %d }))
            print(moonstep.listen({ port = 0 }) > 0)
        ]]):format(first.port),
        listen = false,
    })
    local refusal = "nil\tcannot listen on localhost:%d: address already in use\ntrue\n"
    check.equal(second:finish(), refusal:format(first.port))
    security.expect_unharmed(first)
end)

test("closed standard descriptors stay closed", function(t)
    -- Descriptor 3 is the test's pipe.
    local program = t:launch({
        source = [[
            local moonstep = require("moonstep")
            local port = moonstep.listen({ port = 0 })
            local report = io.open("/dev/fd/3", "w")
            report:write(port, "\n")
            report:close()
            if jit then jit.off(true, true) end
            local done = false
            while not done do
                io.stderr:write("not for the socket\n") -- @write
            end
            moonstep.stop()
        ]],
        wrapper = in_shell("3>&1 <&- >&- 2>&-"),
        listen = false,
    })
    program.port = tonumber(program.stdout:line())
    local session = program:attach({ mirrorOutput = false })
    session:break_at("write")
    session:stopped_at("write")
    check.equal({ table.unpack(security.descriptors(program), 0, 2) }, {})
    session:continue()
    session:stopped_at("write")
    session:evaluate("done = true")
    session:detach()
    program:finish()
end)

test("nothing is logged into a file that took the place of standard error", function(t)
    local program = t:launch({
        source = [[
            local moonstep = require("moonstep")
            local data = io.open("data.txt", "w")
            print(moonstep.listen({ port = 0 }))
            io.stdout:flush()
            io.read()
            data:write("only this")
            data:close()
        ]],
        wrapper = in_shell("2>&-"),
        listen = false,
    })
    program.port = tonumber(program.stdout:line())
    security.refusal(program:socket():write("GET / HTTP/1.1\r\n"))
    program:finish()
    check.equal(t:read("data.txt"), "only this")
end)

for name, ending in pairs({
    ["os.exit"] = "os.exit(3)",
    ["os.exit that closes the state"] = "os.exit(3, true)",
    ["os.exit in a coroutine"] = "coroutine.wrap(function() os.exit(3) end)()",
    ["the closing of the state"] = "",
}) do
    test(name .. " reaches the client with the last output", function(t)
        local session, program = t:debug("print('last words') -- @last\n" .. ending, "last")
        local code = ending == "" and 0 or 3
        session:continue()
        check.equal(program:finish(code), "last words\n")
        check.equal(session:event("output").output, "last words\n")
        check.equal(session:event("exited").exitCode, code)
        session:event("terminated")
    end)
end

test("os.exit in the console ends the program cleanly", function(t)
    local session, program = t:debug("local unused = 1 -- @stop", "stop")
    session:send("evaluate", { expression = "os.exit(4)", context = "repl" })
    check.equal(session:event("exited").exitCode, 4)
    program:finish(4)
end)

-- luv's loop is still open at os.exit, and the leak checker cannot see into LuaJIT's heap.
local WITH_LUV = { LSAN_OPTIONS = "detect_leaks=0" }

test("children inherit no descriptor, and leave the session alone", function(t)
    t:require_debian_modules()
    local source = [[
        local list = "echo /proc/self/fd/*"
        os.execute(list)
        io.write(io.popen(list):read("*a"))
        local uv = require("luv")
        uv.spawn("true", {}, function(code) print("forked", code) end)
        uv.run()
        os.exit(0) -- @after
    ]]
    local expected = t:launch({ source = source, listen = false, env = WITH_LUV }):finish()
    local session, program = t:debug({ source = source, env = WITH_LUV }, "after")
    session:stopped_at("after")
    session:continue()
    local output, log = program:finish()
    check.equal(output, expected)
    check.matches(log, "^moonstep: listening on [^\n]*\n$")
end)

test("the program's locale changes no message, and is left as it is", function(t)
    local locale = "tr_TR.ISO-8859-9"
    t:spawn({ "localedef", "-i", "tr_TR", "-f", "ISO-8859-9", t:path(locale) }):finish()
    local session, program = t:debug({
        source = ([[
            local half = 0.5
            assert(os.setlocale(%q))
            io.write(os.setlocale()) -- @write
        ]]):format(locale),
        env = { LOCPATH = t.folder },
    }, "write")
    check.equal(session:shown("Locals").half, "0.5")
    check.equal(session:evaluate("half"), 0.5)
    check.equal(#session:request("threads", { unknown = 1.5 }).threads, 1)
    session:detach()
    check.equal(program:finish(), locale)
end)

test("a log that nobody reads raises no SIGPIPE", function(t)
    local program = t:launch({ fixture = security.ECHO })
    program.stderr:close()
    security.refusal(program:socket():write("GET / HTTP/1.1\r\n"))
    security.expect_unharmed(program)
end)

test("the program's own SIGPIPE still ends it", function(t)
    local program = t:launch("io.read() while true do io.stdout:write('more') end")
    program:attach({ mirrorOutput = false }):start()
    program.stdout:close()
    check.equal(program:write("\n"):wait().signal, require("luv").constants.SIGPIPE)
end)

test("the host's signal handlers and mask stay as they were", function(t)
    t:require_debian_modules()
    local source = [[
        local uv = require("luv")
        for _, name in ipairs({ "sigusr1", "sigurg", "sigprof", "sigvtalrm", "sigchld" }) do
            uv.new_signal():start(name, function() print(name) uv.stop() end)
        end
        io.stdout:setvbuf("line")
        -- The C library takes two real-time signals for itself when a thread starts.
        local function print_dispositions()
            local file = io.open("/proc/thread-self/status")
            local status, found = file:read("*a"), {}
            file:close()
            for index, field in ipairs({ "SigBlk", "SigIgn", "SigCgt" }) do
                found[index] = tonumber(status:match(field .. ":%s*(%x+)"):sub(-8), 16) % 2 ^ 31
            end
            print(table.concat(found, " "))
        end
        print_dispositions()
        require("moonstep").listen({ port = 0, wait = true })
        print_dispositions() -- @stop
        for _ = 1, 5 do
            uv.run()
        end
        os.exit(0)
    ]]
    local program = t:launch({ source = source, listen = false, env = WITH_LUV })
    local before = program.stdout:line()
    program:await_port()
    local session = program:attach()
    session:break_at("stop")
    session:stopped_at("stop")
    session:continue()
    check.equal(program.stdout:line(), before)
    for _, name in ipairs({ "sigusr1", "sigurg", "sigprof", "sigvtalrm", "sigchld" }) do
        program:signal(name).stdout:expect(name)
    end
    program:finish()
end)

test("running out of descriptors keeps no client out", function(t)
    local program = t:launch({
        source = [[
            io.stdout:setvbuf("line")
            local files = {}
            repeat
                local file = io.open("/dev/null")
                files[#files + 1] = file
            until not file
            print("full")
            io.read()
            for _, file in ipairs(files) do
                file:close()
            end
            io.read()
        ]],
        wrapper = { "prlimit", "--nofile=64" },
        wait = false,
    })
    program.stdout:expect("full")
    check.equal(program:socket():request("initialize"):response().success, true)
    program:finish()
end)
