-- The ways to reach a server. Each `open` leaves the program stopped at the mark, and gives the
-- operations that the interface has. An operation returns when its result has arrived.

local uv = require("luv")
local ssh = require("harness.ssh")
local measure = require("runner.measure")

local PAGE, FRAMES = 100, 20
local PIPE_BYTES, HELP_BYTES = 65536, 200

local function attach(context, options, mark)
    local session = measure.attach(context, options)
    session:breakpoint(mark.path, mark.line)
    session:wait()
    session:clear(mark.path)
    return session
end

-- One request each, as an editor sends them.
local function protocol_operations(session)
    local thread, operations, frame, parent = { threadId = session.stop.threadId }, {}, nil, nil
    local function until_stopped(command)
        session:request(command, thread)
        session:event("stopped")
    end
    function operations.next()
        until_stopped("next")
    end
    function operations.pause()
        until_stopped("pause")
    end
    function operations.continue()
        session:request("continue", thread)
    end
    function operations.stack()
        local body = session:request("stackTrace", { threadId = thread.threadId, levels = FRAMES })
        frame = assert(#body.stackFrames == FRAMES and body.stackFrames[1])
    end
    function operations.locals()
        assert(#session:variables(session:scope("Locals", frame)) == 4)
    end
    function operations.evaluate(expression)
        parent = session:request("evaluate", { expression = expression, frameId = frame.id })
    end
    function operations.page(start)
        local filter = (parent.indexedVariables or 0) > 0 and "indexed" or "named"
        assert(#session:variables(parent, { filter = filter, start = start, count = PAGE }) == PAGE)
    end
    function operations.breakpoint(path, line)
        assert(session:set_breakpoints(path, { line })[1].verified)
    end
    return operations
end

local function open_directly(context, program, mark, token)
    return protocol_operations(attach(context, { port = program.port, token = token }, mark))
end

local function open_adapter(context, program, mark)
    local adapter = context:spawn({ context.cli, "adapter" }, { raw = true })
    local options = { input = adapter.from, output = adapter.to, port = program.port }
    return protocol_operations(attach(context, options, mark))
end

-- As the extension does it: the only adapter is the far side's, behind a real sshd on loopback.
local function open_via(context, program, mark)
    local has_started, via = pcall(ssh, context)
    if not has_started then
        print("No figures through ssh: " .. (via.skip or via))
        return nil
    end
    local command = { "sh", "-c", "exec " .. via .. " moonstep-cli adapter" }
    local link = context:spawn(command, { raw = true })
    local options = { input = link.from, output = link.to, port = program.port }
    return protocol_operations(attach(context, options, mark))
end

-- The client's own methods, which also fetch the place of a stop and turn values into Lua's.
local function open_script(context, program, mark)
    local session = attach(context, { port = program.port }, mark)
    return {
        next = function() session:next() end,
        pause = function() session:pause() end,
        continue = function() session:continue() end,
        stack = function() assert(#session:stack(FRAMES) == FRAMES) end,
        locals = function() assert(session:locals().turns) end,
        evaluate = function(expression) assert(session:evaluate(expression)) end,
        breakpoint = function(path, line) assert(session:breakpoint(path, line).verified) end,
    }
end

local function is_on_processor(context, process)
    return context:read(("/proc/%d/stat"):format(process.pid)):find("%) R ") ~= nil
end

-- A pipe gets no prompt, so a line of help that needs no request marks the end of each answer.
local function open_terminal(context, program, mark)
    local command_line = { context.cli, "attach", tostring(program.port) }
    local terminal = context:spawn(command_line, { raw = true })
    local function ask(command)
        assert(uv.fs_write(terminal.to, command .. "\nhelp quit\n"))
    end
    local function await(pattern)
        local pieces, tail = {}, ""
        repeat
            local piece = assert(uv.fs_read(terminal.from, PIPE_BYTES))
            assert(piece ~= "", "the terminal has ended")
            pieces[#pieces + 1], tail = piece, (tail .. piece):sub(-HELP_BYTES)
        until tail:find("quit, q [^\n]*\n$")
        local answer = table.concat(pieces)
        assert(answer:find(pattern), answer)
    end
    local function run(command, pattern)
        ask(command)
        await(pattern)
    end
    run(("break %s:%d\ncontinue\ndelete"):format(mark.path, mark.line), "=>")
    return {
        next = function() run("next", "=>") end,
        pause = function()
            terminal:signal("sigint")
            await("Paused")
        end,
        -- Until the terminal has its answer, Ctrl-C would cancel the request instead of pausing.
        continue = function()
            ask("continue")
            repeat
                uv.sleep(1)
            until is_on_processor(context, program) and not is_on_processor(context, terminal)
        end,
        stack = function() run("backtrace " .. FRAMES, "descend") end,
        locals = function() run("locals", "turns") end,
        evaluate = function(expression) run("print " .. expression, "^[%d\"]") end,
        breakpoint = function(path, line) run(("break %s:%d"):format(path, line), "Breakpoint") end,
    }
end

return {
    { name = "TCP", open = open_directly },
    { name = "TLS", open = open_directly, needs_token = true },
    { name = "adapter", open = open_adapter },
    { name = "via ssh", open = open_via },
    { name = "terminal", open = open_terminal },
    { name = "script", open = open_script },
}
