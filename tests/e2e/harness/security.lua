-- What the scenarios about access and faults share.

local uv = require("luv")
local check = require("harness.check")
local Socket = require("harness.socket")

local security = {
    ECHO = "security/echo.lua",
    BUSY = "security/busy.lua",
    -- The leak checker cannot follow a fork of several threads, or a change of user.
    NO_LEAK_CHECK = { LSAN_OPTIONS = "detect_leaks=0" },
    TOKEN = "7c1f0a9be24d4386b5a0d3e8f6921c47",
}

-- The bytes of these requests, with no arguments.
function security.frames(...)
    local parts = {}
    for index, command in ipairs({ ... }) do
        local body = ('{"seq":%d,"type":"request","command":"%s"}'):format(index, command)
        parts[index] = Socket.frame(body)
    end
    return table.concat(parts)
end

function security.require_root(t, what)
    if uv.getuid() ~= 0 then
        t:skip(what .. " needs root")
    end
end

-- A field of the process's status, such as "VmHWM", as text.
function security.status(t, process, field)
    return check.matches(t:read(("/proc/%d/status"):format(process.pid)), field .. ":%s*(%w+)")
end

-- Gives the source of a program in which `process` is the module of tests/embedding/process.c.
function security.with_process(t, source)
    return ("local process = assert(package.loadlib(%q, 'luaopen_process'))() "):format(
        t.build .. "/tests/embedding/process.so"
    ) .. "io.stdout:setvbuf('line') " .. source
end

-- Launches a program, and gives it a function `heap` that tells what is live on its C heap, as
-- `blocks`, `bytes` and `peak_bytes`. Under a sanitizer, which owns the heap and has its own check
-- for leaks, they stay 0.
function security.launch_counted(t, options)
    local path = t:write("allocations", ("\0"):rep(40)).path
    if not os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
        local counter = t.build .. "/tests/embedding/allocations.so"
        options.env = { LD_PRELOAD = counter, ALLOCATIONS_FILE = path }
    end
    local program = t:launch(options)
    function program.heap()
        local blocks, bytes, peak_bytes = string.unpack("i8i8i8", t:read(path))
        assert(peak_bytes > 0 or not options.env, "nothing is being counted")
        return { blocks = blocks, bytes = bytes, peak_bytes = peak_bytes }
    end
    -- Gives how many failures of the last call have not happened.
    function program.fail_allocations(success_count, failure_count)
        local file = assert(io.open(path, "r+b"))
        local failures_left = string.unpack("i8", file:read(40), 33)
        file:seek("set", 24)
        file:write(string.pack("i8i8", success_count, failure_count)):close()
        return failures_left
    end
    return program
end

-- What each of the host's open descriptors is, by number.
function security.descriptors(process, thread)
    local folder = ("/proc/%d/task/%d/fd/"):format(process.pid, thread or process.pid)
    local found = {}
    for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
        found[tonumber(name)] = uv.fs_readlink(folder .. name)
    end
    return found
end

-- How many sockets the network thread has, in the table of descriptors that is its own.
function security.count_sockets(t, process)
    local folder, count = ("/proc/%d/task/"):format(process.pid), 0
    for thread in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
        local name = tonumber(thread) ~= process.pid and t:read(folder .. thread .. "/comm")
        if name == "moonstep\n" then
            for _, file in pairs(security.descriptors(process, thread)) do
                count = count + (file:find("^socket:") and 1 or 0)
            end
        end
    end
    assert(count > 0, "no thread is listening")
    return count
end

-- Sends `initialize` as another user, and gives the first message that comes back.
function security.greet_as(t, program, user)
    local script = [[
        local peer = assert(require("socket").connect("127.0.0.1", %d))
        peer:send(io.read("a"))
        print(peer:receive(tonumber(peer:receive():match("%%d+")) + 2))
    ]]
    local command = { "lua5.4", "-e", script:format(program.port) }
    local options = { uid = user, gid = user, cwd = "/", input = security.frames("initialize") }
    return (t:spawn(command, options):finish())
end

-- Requires that a program on ECHO still serves a client, still runs, and ends well.
function security.expect_unharmed(program, options)
    local session = program:attach(options):start()
    check.equal(#session:threads(), 1)
    session:detach()
    check.equal(program:write("unharmed\n").stdout:line(), "unharmed")
    return program:finish()
end

-- Requires that a program on BUSY can be stopped by a new client, which ends it.
function security.finish_busy(program, session)
    session = session or program:attach()
    session:break_at("lap")
    session:stopped_at("lap")
    session:evaluate("done = true")
    session:detach()
    check.matches(program:finish(), "finished\n$")
end

-- Reads to the end of a refused connection, and gives the reason that the server sent.
function security.refusal(socket)
    local message = socket:message()
    while not (message.body and message.body.data and message.body.data.refusal) do
        message = socket:message()
    end
    socket:all()
    socket:close()
    return message.body.data.refusal
end

return security
