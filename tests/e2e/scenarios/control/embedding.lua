-- The debugger inside a C host, whose part is played by tests/embedding/host.c.
local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

local function launch_host(t, options)
    local flavour = t.runtime.stock and t.runtime.version or "moonstep"
    local prelude = ("local host = assert(package.loadlib(%q, 'luaopen_host'))() "):format(
        ("%s/tests/embedding/host-%s.so"):format(t.build, flavour)
    )
    options.source = prelude .. 'io.stdout:setvbuf("line") ' .. options.source
    return t:launch(options)
end

local WORKER = [[
    require("moonstep")
    local own = {}
    own.name = tostring(own) -- @work
    own.done = true -- @done
]]

test("states on several OS threads stop at once, each as a thread of its own", function(t)
    local program = launch_host(t, {
        source = 'host.run_states("worker.lua", 4) print("joined")',
        files = { ["worker.lua"] = WORKER },
    })
    local session = program:attach()
    session:break_at("work")
    local stops, seen = {}, {}
    for index = 1, 4 do
        stops[index] = session:wait()
    end
    check.equal(#session:threads(), 5)
    for _, stop in ipairs(stops) do
        local address = session:evaluate("tostring(own)", stop.frame)
        check.equal({ seen[address], seen[stop.frame.id] }, {})
        seen[address], seen[stop.frame.id] = true, true
    end
    for _, stop in ipairs(stops) do
        session:request("next", { threadId = stop.threadId })
        check.like(session:wait(), { threadId = stop.threadId, line = t:line("done") })
        session:request("continue", { threadId = stop.threadId })
        session:event("thread", function(event)
            return event.reason == "exited" and event.threadId == stop.threadId
        end)
    end
    check.equal(program:finish(), "joined\n")
end)

test("a reload goes to each state, or to the one that it names", function(t)
    local worker = [[
        require("moonstep")
        local function word() return "old " end
        io.write(word()) -- @work
    ]]
    local program = launch_host(t, {
        source = 'host.run_states("worker.lua", 2)',
        files = { ["worker.lua"] = worker },
    })
    local session = program:attach()
    session:break_at("work")
    local ids = { session:wait().threadId, session:wait().threadId }
    table.sort(ids)
    local function reload(word, thread)
        return session:request("moonstep/reload", {
            source = { path = t:path("worker.lua") },
            text = worker:gsub("old", word),
            threadId = thread,
        })
    end
    -- The first state is waiting for the others, which takes the whole deadline to find out.
    if t.runtime.name == "moonstep" or t.runtime.name == "lua5.4" then
        local response = reload("all")
        check.equal({ response.threadIds, response.replaced }, { ids, { "word" } })
        check.like(response.failures, { { message = "host idle" } })
    end
    check.equal(reload("one", ids[1]).threadIds, { ids[1] })
    local other = (t.runtime.name == "moonstep" or t.runtime.name == "lua5.4") and "all " or "old "
    for _, id in ipairs(ids) do
        session:request("continue", { threadId = id })
        session:event("thread", function(event)
            return event.reason == "exited" and event.threadId == id
        end)
    end
    check.equal(program:finish(), "one " .. other)
end)

test("breakpoints bind in each new state, after the one that listened has closed", function(t)
    local program = launch_host(t, {
        listen = false,
        source = 'for _ = 1, 3 do host.run_states("worker.lua", 1) end print("closed")',
        files = { ["worker.lua"] = 'require("moonstep").listen({ wait = true })\n' .. WORKER },
    })
    program:await_port()
    local session = program:attach()
    session:break_at("work", { condition = "own ~= nil" })
    local last_thread = 0
    for _ = 1, 3 do
        local thread = session:stopped_at("work").threadId
        check.equal(thread > last_thread, true)
        last_thread = thread
        session:continue()
    end
    check.equal(program:finish(), "closed\n")
end)

test("a state that has moved to another OS thread can be paused there", function(t)
    local program = launch_host(t, {
        source = [[
            if jit then jit.off() end
            host.on_another_thread(function()
                print("moved", {})
                while not finished do end -- @spin
            end)
            print("back")
        ]],
    })
    local session = program:attach():start()
    program.stdout:expect("moved")
    while session:pause().line ~= t:line("spin") do
        session:continue()
    end
    session:evaluate("finished = true")
    session:continue()
    check.contains(program:finish(), "back")
end)

test("a host that wakes briefly misses no breakpoint, and poll is never interrupted", function(t)
    local program = launch_host(t, {
        source = [[
            local count = 0
            local function tick()
                count = count + 1 -- @tick
                print("tick")
            end
            print(host.each_byte(tick))
        ]],
    })
    for round = 0, 4 do
        local session = program:attach():start()
        program:write(".")
        program.stdout:expect("tick\n")
        session:break_at("tick")
        program:write(".")
        session:stopped_at("tick", "breakpoint")
        check.equal(session:evaluate("count"), 2 * round + 1)
        session:detach()
        program.stdout:expect("tick\n")
    end
    check.matches(program:finish(), "tick\n0\n$")
end)

test("a step out of a host's callback ends in the next one", function(t)
    local program = launch_host(t, {
        source = [[
            local function tick()
                local first = 1 -- @first
                return first -- @last
            end
            host.each_byte(tick)
        ]],
    })
    local session = program:attach()
    session:break_at("last")
    program:write("..")
    session:wait()
    check.equal(session:next().line, t:line("first"))
end)

test("a host's own coroutine stops, steps and yields", function(t)
    local program = launch_host(t, {
        source = [[
            print(host.schedule(function()
                coroutine.yield() -- @yield
                coroutine.yield() -- @again
            end))
        ]],
    })
    local session = program:attach()
    session:break_at("yield")
    session:stopped_at("yield")
    check.equal(session:stack()[#session:stack()].name, "main chunk")
    check.equal(session:next().line, t:line("again"))
    session:continue()
    check.equal(program:finish(), "2\n")
end)

test("an error under the host's lua_pcall or lua_resume stops a program that waited", function(t)
    local program = launch_host(t, {
        source = [[
            local function fail()
                local settings
                return settings.depth -- @index
            end
            print(host.protect(fail), host.schedule(fail))
        ]],
    })
    local session = program:attach()
    for _ = 1, 2 do
        session:stopped_at("index", "exception")
        check.equal(session:exception().exceptionId, "uncaught")
        session:continue()
    end
    check.equal(program:finish(), "false\t0\n")
end)

test("in a running host, such an error stops only under the filter host", function(t)
    local program = launch_host(t, {
        wait = false,
        source = [[
            local function fail()
                error("broken") -- @raise
            end
            while io.read() do
                print(host.protect(fail), host.schedule(fail))
            end
        ]],
    })
    local session = program:attach({ mirrorOutput = false }):start()
    program:write("\n")
    for _ = 1, 2 do
        check.matches(session:event("output").output, "the filter 'host' is off: .*broken")
    end
    check.equal(program.stdout:line(), "false\t0")
    session:break_on_errors({ "host" })
    program:write("\n")
    for _ = 1, 2 do
        session:stopped_at("raise", "exception")
        check.equal(session:exception().exceptionId, "host")
        session:continue()
    end
    program:close_input()
    program:finish()
end)

test("an error that nothing protects stops a running host", function(t)
    local program = launch_host(t, {
        wait = false,
        source = 'io.read() host.run_unprotected("worker.lua")',
        files = { ["worker.lua"] = 'require("moonstep") error("broken") -- @raise' },
    })
    local session = program:attach():start()
    program:write("\n")
    session:stopped_at("raise", "exception")
    check.equal(session:exception().exceptionId, "uncaught")
    session:close()
    program:finish(1)
end)

test("each forked worker listens on a port of its own, and the parent keeps its client", function(t)
    local program = t:launch({
        -- A child cannot free what the parent's network thread was holding.
        env = { LSAN_OPTIONS = "detect_leaks=0" },
        source = security.with_process(t, [[
            for worker = 1, 2 do
                if process.fork() == 0 then
                    print(require("moonstep").listen({ wait = true }))
                    print("worker " .. worker) -- @child
                    os.exit(0)
                end
                print("status " .. process.wait())
            end
            print("done") -- @done
        ]]),
    })
    local parent_port = program.port
    local parent = program:attach()
    parent:break_at("child")
    parent:break_at("done")
    parent:start()
    for worker = 1, 2 do
        check.equal(program:await_port() ~= parent_port, true)
        local child = program:attach()
        child:break_at("child")
        child:stopped_at("child")
        check.equal(child:evaluate("worker"), worker)
        child:continue()
        check.equal(child:event("exited").exitCode, 0)
    end
    parent:stopped_at("done")
end)

test("a host's allocator keeps its data, and gets every byte back", function(t)
    local program = launch_host(t, {
        source = 'print(host.with_own_allocator("worker.lua"))',
        files = { ["worker.lua"] = WORKER .. "coroutine.wrap(function() coroutine.yield() end)()" },
    })
    local session = program:attach()
    session:break_at("work")
    session:stopped_at("work")
    session:variables(session:scope("Locals"))
    session:continue()
    check.equal(program:finish(), "true\t0\n")
end)

local PUC = { skip = { moonstep = "it is for PUC Lua", luajit = "it is for PUC Lua" } }
local CHURN = [[
    require("moonstep")
    local ring = {}
    for index = 1, 100000 do
        local older = ring[index % 500 + 1]
        assert(not older or older.text == tostring(older[1]))
        ring[index % 500 + 1] = { index, text = tostring(index) }
    end
]]

test("a host's allocator sees each block go, even if it has no data", PUC, function(t)
    local program = launch_host(t, {
        wait = false,
        source = 'print(host.miscount("churn.lua"))',
        files = { ["churn.lua"] = CHURN },
    })
    check.equal(program:finish(), "0\n")
end)

test("states on two OS threads can share the allocator of one that listens", PUC, function(t)
    local program = launch_host(t, {
        wait = false,
        source = 'host.share_allocator("churn.lua") print("joined")',
        files = { ["churn.lua"] = CHURN },
    })
    check.equal(program:finish(), "joined\n")
end)

test("small blocks are kept for reuse, up to a limit", PUC, function(t)
    if os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
        t:skip("a sanitizer owns the heap")
    end
    local program = security.launch_counted(t, {
        wait = false,
        source = [[
            local function show(count)
                local list
                for _ = 1, count do list = { list } end
                list = nil
                collectgarbage()
                print("collected")
                io.stdout:flush()
                io.read()
            end
            show(0) show(200000)
        ]],
    })
    local heaps = {}
    for index = 1, 2 do
        program.stdout:expect("collected\n")
        heaps[index] = program.heap().bytes
        program:write("\n")
    end
    local kept = (heaps[2] - heaps[1]) / 2 ^ 20
    check.equal(kept > 3 and kept < 6, true, kept .. " MB are kept")
    program:finish()
end)

test("with moonstep_fd, an idle host can be inspected", { only = "moonstep" }, function(t)
    local program = launch_host(t, { source = 'answer = 42 print("idle") print(host.idle() < 50)' })
    local session = program:attach():start()
    program.stdout:expect("idle\n")
    check.equal(session:evaluate("answer"), 42)
    check.equal(session:pause().reason, "pause")
    session:continue()
    check.equal(session:evaluate("answer + 1"), 43)
    check.equal(program:finish(), "idle\ntrue\n")
end)

test("a module for another version of Lua refuses, with the reason", function(t)
    if not t.runtime.stock then
        t:skip("our VM has the module built in")
    end
    local other = t.runtime.version == "5.4" and "5.1" or "5.4"
    local path = t.runtime.module:gsub("5%.%d%.so$", other .. ".so")
    local program = t:launch({
        listen = false,
        source = ("print(pcall(assert(package.loadlib(%q, 'luaopen_moonstep'))))"):format(path),
    })
    local expected = "false\tthis moonstep module is for Lua %s, but the host is Lua %s\n"
    check.equal(program:finish(), expected:format(other, t.runtime.version))
end)

test("the module exports only its entry points", function(t)
    if not t.runtime.stock then
        t:skip("our VM has the module built in")
    end
    local listing = t:spawn({ "nm", "--dynamic", "--defined-only", t.runtime.module }):finish()
    local names = {}
    for name in listing:gmatch(" (%a[%w_]*)\n") do
        names[#names + 1] = name
    end
    check.equal(names, { "luaopen_moonstep", "moonstep_attach_1", "moonstep_expect_state" })
end)

for _, name in ipairs({ "lua5.4", "luajit" }) do
    -- The host aborts if any thread but its own calls lua_sethook.
    test("a host can link the static library, and is woken by itself", { only = name }, function(t)
        local script = t:write("main.lua", [[
            moonstep.listen()
            io.stdout:setvbuf("line")
            while io.read(0) do
                io.read() -- @read
                print("idle")
            end
        ]])
        local program = t:spawn({ t.build .. "/tests/embedding/static-host-" .. name, script.path })
        local port = tonumber(program.stderr:expect("listening on %S+:(%d+)\n"))
        for _ = 1, 20 do
            program:write("\n").stdout:expect("idle\n")
            local session = t:attach({ port = port }):start()
            session:break_at("read")
            program:write("\n")
            session:stopped_at("read")
            session:detach()
            program.stdout:expect("idle\n")
        end
        program:finish()
    end)
end
