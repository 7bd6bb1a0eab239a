-- The server and the program when memory is short.

local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

local function require_own_heap(t)
    if os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
        t:skip("a sanitizer owns the heap")
    end
end

-- Gives the next message that `is_wanted`, or nil if the connection ends first.
local function await(socket, is_wanted)
    while true do
        local has_message, message = pcall(socket.message, socket)
        if not has_message then
            check.contains(message, "ended, while waiting")
            return nil
        elseif is_wanted(message) then
            return message
        end
    end
end

local function is_response(message)
    return message.type == "response"
end

local function is_stop(message)
    return message.event == "stopped"
end

local function stop_with_new_client(t, program)
    local socket = program:socket()
    local place = '{"source":{"path":"%s"},"breakpoints":[{"line":%d}]}'
    assert(socket:request("initialize", '{"adapterID":"test"}'):response().success)
    socket:request("attach")
    socket:request("setBreakpoints", place:format(program.path, t:line("stop")))
    socket:request("configurationDone")
    for _ = 1, 3 do
        assert(socket:response().success)
    end
    program:write("\n")
    assert(await(socket, is_stop))
    return socket
end

for _, failure_count in ipairs({ 1, 1000 }) do
    local name = "if %d allocations fail at any point, the client gets an answer or is dropped"
    test(name:format(failure_count), { only = "luajit" }, function(t)
        require_own_heap(t)
        -- LuaJIT has its own allocator, so only the debugger's allocations fail.
        local program = security.launch_counted(t, { wait = false, source = [[
            io.stdout:setvbuf("line")
            while io.read() do
                local _ = 1 -- @stop
                print("resumed")
            end
        ]] })
        local socket, refusal_count = nil, 0
        for success_count = 0, math.huge do
            socket = socket or stop_with_new_client(t, program)
            program.fail_allocations(success_count, failure_count)
            socket:request("evaluate", '{"expression":"40 + 2","context":"watch"}')
            local response = await(socket, is_response)
            local has_failed = program.fail_allocations(0, 0) < failure_count
            if not response then
                socket:close() -- The server would wait a second for that.
                program.stdout:expect("resumed")
                socket = nil
            elseif response.success then
                check.equal(response.body, { result = "42", variablesReference = 0 })
            else
                check.contains(response.message, "memory")
                check.equal(response.request_seq, socket.sequence)
                refusal_count = refusal_count + 1
            end
            if not has_failed then
                assert(response.success and success_count > 20)
                break
            end
        end
        assert(refusal_count > 0 or failure_count > 1)
        socket:close()
        local _, errors = program:finish()
        check.contains(errors, "not enough memory")
        check.lacks(errors, "malformed")
    end)
end

test("under a cap, the garbage of a copy is gone when the program resumes", function(t)
    if t.runtime.version ~= "5.1" then
        t:skip("later Luas collect when an allocation fails")
    end
    require_own_heap(t)
    local session, program = t:debug({
        wrapper = { "prlimit", "--as=" .. (200 << 20) },
        source = [[
            local rows = {}
            for index = 1, 1e5 do
                rows[index] = { name = "row" }
            end
            collectgarbage()
            local before = collectgarbage("count")
            print(collectgarbage("count") - before < 1024) -- @stop
        ]],
    }, "stop")
    local arguments = { expression = "rows", context = "clipboard", frameId = session:frame().id }
    check.contains(session:request("evaluate", arguments).result, '"row"')
    session:continue()
    check.equal(program:finish(), "true\n", "the copy takes over 10 MiB")
end)

test("a condition's garbage does not fill the cap of a host's own allocator", function(t)
    if t.runtime.version ~= "5.1" then
        t:skip("later Luas collect when an allocation fails")
    end
    local program = t:launch(([[
        local host = assert(package.loadlib(%q, "luaopen_host"))()
        host.leave_spare(4e6)
        local block = ("x"):rep(1e4)
        for index = 1, 3000 do
            local _ = index -- @condition
        end
        assert(#block:rep(10) == 1e5)
        host.leave_spare()
        print("survived")
    ]]):format(t.build .. "/tests/embedding/host-5.1.so"))
    local session = program:attach()
    session:break_at("condition", { condition = "#(block .. index) == 0" })
    session:start()
    check.equal(program:finish(), "survived\n")
end)
