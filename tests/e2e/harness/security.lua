-- What the scenarios about access and faults share.

local uv = require("luv")
local check = require("harness.check")
local Socket = require("harness.socket")

local security = {
    ECHO = "security/echo.lua",
    BUSY = "security/busy.lua",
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

-- In MiB. A sanitizer holds freed memory back, and has its own check for leaks.
function security.limit_growth(t, process, field, limit)
    local before = security.status(t, process, field)
    return function()
        local growth = (security.status(t, process, field) - before) / 1024
        if growth > limit and not os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
            error(("%s grew by %.1f MiB, and the limit is %g"):format(field, growth, limit), 2)
        end
    end
end

-- What each open descriptor is, by number.
function security.descriptors(process)
    local folder, found, count = ("/proc/%d/fd/"):format(process.pid), {}, 0
    for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
        -- The engine for stock Lua looks into /proc for a moment, at times of its own.
        local file = uv.fs_readlink(folder .. name)
        if file and not file:find("^/proc/") then
            found[tonumber(name)], count = file, count + 1
        end
    end
    return found, count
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
