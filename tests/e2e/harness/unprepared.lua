-- What the tests of processes with no debugger code share.

local json = require("cjson")
local uv = require("luv")
local loop = require("harness.loop")

local unprepared = {}

local function first_line(path)
    local file <close> = io.open(path)
    return file and file:read("l")
end

-- Skips unless a process may trace its sibling, as the debugger is to the programs of a test.
function unprepared.require_tracing(t)
    if t.may_trace then
        return
    end
    local scope = tonumber(first_line("/proc/sys/kernel/yama/ptrace_scope") or "0")
    if scope == 3 or (scope > 0 and uv.getuid() ~= 0) then
        t:skip("Yama forbids tracing")
    end
    local subject = t:spawn({ "sh", "-c", "echo ready; exec cat" })
    subject.stdout:line()
    local probe = t:spawn({ "sh", "-c", ": </proc/" .. subject.pid .. "/mem" }):wait()
    subject:finish()
    if probe.code ~= 0 then
        t:skip("the system forbids tracing: " .. probe.stderr:gsub("\n", " "))
    end
    t.may_trace = true
end

function unprepared.require_attaching(t)
    if uv.os_uname().machine ~= "x86_64" then
        t:skip("loading into a process is for x86-64")
    end
    unprepared.require_tracing(t)
end

-- The source of a program that is busy on several threads until its input ends, and then prints how
-- many of their results were wrong.
function unprepared.threaded_host(t)
    local module = ("%s/tests/embedding/threads-%s.so"):format(t.build, t.runtime.version)
    return ("print(assert(package.loadlib(%q, 'luaopen_threads'))()(%q))"):format(module, [[
        local words = {}
        for index = 1, 200 do
            words[index] = coroutine.wrap(function() return ("%x"):format(index * 2.5 * 2) end)()
        end
        assert(not pcall(error))
        return #table.concat(words):gsub("a", "bb") + math.sqrt(#words)
    ]])
end

-- Starts the runtime on a script, with no way to find our modules, and waits for its first line.
function unprepared.start(t, source, wrapper)
    unprepared.require_tracing(t)
    t:write("main.lua", 'io.stdout:setvbuf("line") ' .. source)
    local command = { table.unpack(wrapper or {}) }
    table.move({ t.runtime.program, "main.lua" }, 1, 2, #command + 1, command)
    local environment = t:lua_environment()
    environment.LUA_CPATH = false
    local program = t:spawn(command, { env = environment })
    program.first_line = program.stdout:line()
    return program
end

-- Looks again and again, since a process tells no one that it has got somewhere.
function unprepared.poll(what, look)
    local deadline = os.time() + loop.TIMEOUT
    repeat
        local result = look()
        if result then
            return result
        end
        uv.sleep(1)
    until os.time() > deadline
    error("gave up waiting for " .. what, 2)
end

function unprepared.await_sleep(pid)
    unprepared.poll("the process to block", function()
        return first_line(("/proc/%d/stat"):format(pid)):match("%) S ")
    end)
end

function unprepared.stack(t, pid, ...)
    return json.decode((t:spawn({ t.cli, "stack", "--json", "--pid", pid, ... }):finish()))
end

return unprepared
