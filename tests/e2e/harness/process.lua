-- A child process in a group of its own, with pipes for its standard streams.

local uv = require("luv")
local loop = require("harness.loop")
local Stream = require("harness.stream")

local Process = {}
Process.__index = Process

local CRASHES = {}
for _, name in ipairs({ "SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP" }) do
    CRASHES[uv.constants[name]] = name
end

local function open_pipe(descriptor)
    local pipe = uv.new_pipe()
    pipe:open(descriptor)
    return pipe
end

-- With `options.raw`, standard input and output are left as the descriptors `to` and `from`.
-- `options.stdin` is a descriptor to take the place of the pipe.
function Process.spawn(command, options)
    local environment = {}
    for name, value in pairs(options.env) do
        environment[#environment + 1] = value and name .. "=" .. value or nil
    end
    local process = setmetatable({ command = command }, Process)
    local input, output, errors = uv.pipe(), uv.pipe(), uv.pipe()
    process.handle, process.pid = uv.spawn(command[1], {
        args = table.move(command, 2, #command, 1, {}),
        cwd = options.cwd,
        env = environment,
        uid = options.uid,
        gid = options.gid,
        stdio = { options.stdin or input.read, output.write, errors.write },
        detached = true,
    }, function(code, signal)
        process.ending = signal == 0 and { code = code } or { signal = signal }
        process.handle:close()
    end)
    uv.fs_close(input.read)
    uv.fs_close(output.write)
    uv.fs_close(errors.write)
    assert(process.handle, ("cannot start %s: %s"):format(command[1], process.pid))
    process.stderr = Stream.new(open_pipe(errors.read), "standard error")
    if options.raw then
        process.to, process.from = input.write, output.read
    else
        process.stdin = open_pipe(input.write)
        process.stdout = Stream.new(open_pipe(output.read), "standard output")
    end
    return process
end

function Process:write(text)
    self.stdin:write(text)
    return self
end

function Process:close_input()
    local stdin = self.stdin
    self.stdin = nil
    local function close()
        stdin:close()
    end
    -- The callback of an empty write comes after all that is queued.
    if stdin and not stdin:write("", close) then
        close()
    end
    return self
end

-- Takes a name such as "sigint".
function Process:signal(name)
    assert(not self.ending, "the process has already ended")
    self.handle:kill(name)
    return self
end

-- Waits for the end, however it comes. Gives { code or signal, stdout, stderr }.
function Process:wait(seconds)
    local ending = loop.await("the end of " .. self.command[1], function()
        return self.ending
    end, seconds)
    return {
        code = ending.code,
        signal = ending.signal,
        stdout = self.stdout and self.stdout:all(),
        stderr = self.stderr:all(),
    }
end

-- Closes the input, requires this exit code (by default 0), and gives the output and errors.
function Process:finish(code)
    local result = self:close_input():wait()
    if result.code ~= (code or 0) then
        local actual = result.code or "signal " .. result.signal
        error(("expected exit code %d, got %s"):format(code or 0, actual), 2)
    end
    return result.stdout, result.stderr
end

-- Ends the process and what it started. Gives the name of the signal that crashed it, if one did.
function Process:reap()
    if not self.ending or not self.stderr.ended then
        uv.kill(-self.pid, "sigkill")
    end
    loop.run_until(function()
        return self.ending
    end, loop.TIMEOUT)
    uv.run("nowait")
    self:close_input()
    self.stderr:close()
    if self.stdout then
        self.stdout:close()
    end
    return self.ending and CRASHES[self.ending.signal]
end

return Process
