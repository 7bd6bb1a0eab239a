-- Clients that are killed, or that stop reading.

local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

-- Each leaves a stopped session at some point of its work.
local MOMENTS = {
    stopped = function() end,
    stepping = function(session)
        session:send("next", { threadId = session:thread() })
    end,
    evaluating = function(session, program)
        local endless = "print('at work') while true do end"
        session:send("evaluate", { expression = endless, context = "repl" })
        program.stdout:expect("at work")
    end,
    ["with requests queued"] = function(session)
        for _ = 1, 500 do
            session:send("stackTrace", { threadId = session:thread() })
        end
    end,
    ["running towards a breakpoint"] = function(session)
        local place = { line = session.stop.line, condition = "laps == 999" }
        session:set_breakpoints(session.stop.path, { place })
        session:continue()
    end,
}

test("a client that vanishes at any moment leaves the program running", function(t)
    local program, round = t:launch({ fixture = security.BUSY }), 0
    for _, act in pairs(MOMENTS) do
        round = round + 1
        local session = program:attach()
        session:break_at("lap")
        session:stopped_at("lap")
        session:evaluate("round = " .. round)
        act(session, program)
        session:close()
        program.stdout:expect("ran on after round " .. round)
    end
    security.finish_busy(program)
end)

test("a client that vanishes halfway through a message or a handshake is forgotten", function(t)
    local program = t:launch({ fixture = security.ECHO })
    for _, ending in ipairs({ "close", "reset" }) do
        local socket = program:socket()
        socket:request("initialize"):response()
        socket:request("attach"):write('Content-Length: 99\r\n\r\n{"seq":')
        socket[ending](socket)
    end
    security.expect_unharmed(program)
end)

test("a client that leaves as soon as it has configured still releases the program", function(t)
    for _ = 1, 5 do
        local program = t:launch("print('released')")
        local requests = security.frames("initialize", "attach", "configurationDone", "disconnect")
        program:socket():write(requests)
        check.equal(program:finish(), "released\n")
    end
end)

test("a thousand attachments leak no memory and no sockets", function(t)
    local program = security.launch_counted(t, {
        source = "require('moonstep').poll() for _ in io.lines() do end",
    })
    local breakpoints = ('{"source":{"path":"%s"},"breakpoints":[{"line":1,"condition":"false"}]}')
    local function cycle(count)
        for _ = 1, count do
            local socket = program:socket()
            socket:request("initialize"):response()
            socket:request("attach"):request("setBreakpoints", breakpoints:format(program.path))
            socket:request("configurationDone"):request("threads")
            repeat until socket:response().command == "threads"
            socket:reset()
        end
        local session = program:attach():start()
        session:threads() -- The server may be reading a source until its next request.
        local sockets, heap = security.count_sockets(t, program), program.heap()
        session:close()
        return sockets, heap.blocks
    end
    local sockets, blocks = cycle(50)
    local later_sockets, later_blocks = cycle(1000)
    check.equal(later_sockets, sockets)
    -- A leak adds at least one block for each attachment. All else is what one client holds.
    assert(later_blocks - blocks < 1000 // 2, ("%d more blocks"):format(later_blocks - blocks))
    program:finish()
end)

local FLOOD = [[
    io.read()
    local line = ("x"):rep(1023)
    for _ = 1, 50000 do
        print(line)
    end
    io.stderr:write("flooded\n")
    io.read()
]]

local function attach_raw(program)
    local socket = program:socket()
    socket:request("initialize"):request("attach"):request("configurationDone")
    repeat until socket:response().command == "attach"
    return socket
end

local function expect_peak_below(program, mebibytes)
    local peak = program.heap().peak_bytes >> 20
    assert(peak < mebibytes, ("the heap reached %d MiB"):format(peak))
end

local DISCARDING_OUTPUT = { "sh", "-c", 'exec "$@" >/dev/null', "sh" }

test("output that a client does not read is dropped, and counted exactly", function(t)
    local program = security.launch_counted(t, { source = FLOOD, wrapper = DISCARDING_OUTPUT })
    local socket = attach_raw(program)
    socket.trace = function() end
    socket:pause()
    program:write("\n").stderr:expect("flooded")
    -- Of 49 MiB, 2 may wait, spread over three buffers that grow by doubling.
    expect_peak_below(program, 16)
    socket:request("threads"):resume()
    socket:expect('"command":"threads"')
    local text, dropped = socket:text(), 0
    for bytes in text:gmatch('"droppedBytes":(%d+)') do
        dropped = dropped + bytes
    end
    local _, delivered = text:gsub('"output":"x', "")
    check.equal(dropped > 0, true)
    check.equal((delivered * 1024 + dropped) // 1024, 50000)
    program:finish()
end)

test("a client that does not read cannot hold up the end of the program", function(t)
    local program = t:launch({ source = FLOOD, wrapper = DISCARDING_OUTPUT })
    attach_raw(program):pause()
    program:write("\n\n"):finish()
end)

test("a client that asks and never reads is dropped", function(t)
    local program = security.launch_counted(t, { fixture = security.ECHO })
    local socket = attach_raw(program)
    socket:pause()
    -- The error response repeats the command.
    for _ = 1, 200 do
        socket:request(("x"):rep(1 << 18))
    end
    program.stderr:expect("moonstep: dropped [^\n]*stopped reading")
    -- 32 MiB may wait, in buffers that grow by doubling.
    expect_peak_below(program, 96)
    security.expect_unharmed(program)
end)
