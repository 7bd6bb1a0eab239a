-- A debugging session on a channel: attaching, running and stopping.

local Channel = (...).channel

---@class moonstep.Stop the body of the `stopped` event, and where the program stands
---@field reason string
---@field threadId integer
---@field processId? integer after an attach by pid
---@field processName? string
---@field frame? table the top DAP stack frame
---@field line? integer
---@field path? string
---@field name? string the function

---@class moonstep.Session: moonstep.Channel
---@field capabilities table
---@field stop? moonstep.Stop the current stop; nil while the program runs
---@field has_ended? boolean the program has told of its end
---@field package pending? integer the attach or launch request, until `start`
---@field package places table<string, table[]> the line breakpoints of each file
---@field package watches table[]
---@field package stop_events table<integer, table> the last `stopped` event of each state
local Session = setmetatable({}, Channel)
Session.__index = Session

local OWN_OPTIONS = {
    address = true,
    input = true,
    output = true,
    token = true,
    timeout = true,
    trace = true,
    block = true,
    initialize = true,
}

---@param options moonstep.ConnectOptions
---@return moonstep.Session
function Session.connect(options)
    local session = setmetatable(Channel.open(options), Session) --[[@as moonstep.Session]]
    session.places, session.watches, session.stop_events = {}, {}, {}
    return session
end

---Keeps `stop` true when the server ends a stop by itself, under `stopTimeout`, or a worker dies.
---@param message table
function Session:observe(message)
    if message.event == "stopped" then
        self.stop_events[message.body.threadId] = message
    elseif message.event == "terminated" then
        self.has_ended = true
    elseif message.event == "continued"
        or message.event == "thread" and message.body.reason == "exited" then
        local thread = message.body.threadId
        if self.stop_events[thread] then
            self.stop_events[thread].is_over = true
        end
        if self.stop and self.stop.threadId == thread then
            self.stop = nil
        end
    end
end

---Opens the session as editors do, and leaves it being configured.
---@param command "attach"|"launch"
---@param options table the request's arguments, and `initialize` for those of that request
---@return moonstep.Session self
function Session:begin(command, options)
    local initialize = {
        clientID = "moonstep.client",
        adapterID = "moonstep",
        supportsVariablePaging = true,
        supportsVariableType = true,
    }
    for name, value in pairs(options.initialize or {}) do
        initialize[name] = value
    end
    local arguments = {}
    for name, value in pairs(options) do
        if not OWN_OPTIONS[name] then
            arguments[name] = value
        end
    end
    self.capabilities = self:request("initialize", initialize)
    self.pending = self:send(command, arguments)
    self:await("the event 'initialized'", function()
        local response = self.responses[self.pending]
        local refused = response and not response.success
        return self:take("initialized") or refused and self:result(self.pending)
    end)
    return self
end

---Ends the configuration, which lets a program that waits for a client run. Whatever needs a
---running program calls this itself.
---@return moonstep.Session self
function Session:start()
    local pending = self.pending
    if pending then
        self.pending = nil
        local done = self:send("configurationDone")
        self:result(pending)
        self:result(done)
    end
    return self
end

---@return table[] threads one for each Lua state
function Session:threads()
    return self:request("threads").threads
end

---@return integer id the state that stopped, or else the first one
function Session:thread()
    if self.stop then
        return self.stop.threadId
    end
    return (self:threads()[1] or error("the process has no Lua state", 0)).id
end

---Waits until the program stops.
---@param timeout? number
---@return moonstep.Stop? stop nil when the program ended instead
function Session:wait_or_end(timeout)
    self:start()
    local message = self:await("the program to stop", function()
        local stopped = self:take("stopped")
        while stopped and stopped.is_over do
            stopped = self:take("stopped")
        end
        return stopped or self:take("terminated")
    end, timeout)
    if message.event == "terminated" then
        return nil
    end
    local stop = message.body
    local top = { threadId = stop.threadId, levels = 1 }
    local trace, problem = self:try("stackTrace", top)
    if message.is_over then
        return self:wait_or_end(timeout)
    end
    local frame = (trace or error("stackTrace: " .. problem, 0)).stackFrames[1]
    if frame then
        stop.frame, stop.line, stop.name = frame, frame.line, frame.name
        stop.path = frame.source and frame.source.path
    end
    self.stop = stop
    return stop
end

---Waits until the program stops. Raises an error if it ends instead.
---@param timeout? number
---@return moonstep.Stop
function Session:wait(timeout)
    return self:wait_or_end(timeout) or error("the program ended, while waiting for it to stop", 0)
end

---@param session moonstep.Session
---@param command string
---@param arguments? table
---@return moonstep.Session
local function resume(session, command, arguments)
    arguments = arguments or {}
    arguments.threadId = arguments.threadId or session:thread()
    session:request(command, arguments)
    session.stop = nil
    return session
end

---Lets the program run, and returns at once.
---@return moonstep.Session self
function Session:continue()
    if self.pending then
        return self:start()
    end
    return resume(self, "continue")
end

---@param thread? integer
---@return moonstep.Stop
function Session:pause(thread)
    if self.stop and self.stop.threadId == (thread or self.stop.threadId) then
        return self.stop
    end
    self:start():request("pause", { threadId = thread or self:thread() })
    return self:wait()
end

-- Each takes the request's further arguments, such as `granularity`, and gives the next stop.
for method, command in pairs({
    next = "next",
    step_in = "stepIn",
    step_out = "stepOut",
    step_back = "stepBack",
    reverse_continue = "reverseContinue",
}) do
    Session[method] = function(self, arguments)
        return resume(self, command, arguments):wait()
    end
end

---Starts to keep history for stepping back, or with `false` drops it.
---@param enabled? boolean
---@param megabytes? integer
function Session:record(enabled, megabytes)
    self:start():request("moonstep/record", {
        threadId = self:thread(),
        enabled = enabled ~= false,
        recordLimit = megabytes,
    })
end

---Runs a function of the stack again from its start.
---@param level? integer
---@return moonstep.Stop
function Session:restart_frame(level)
    return resume(self, "restartFrame", { frameId = self:frame(level).id }):wait()
end

---Moves to another line of the stopped function, and runs nothing on the way.
---@param line integer
---@return moonstep.Stop
function Session:jump(line)
    local body = self:request("gotoTargets", { source = self:frame().source, line = line })
    local target = body.targets[1] or error(("line %d has no code to jump to"):format(line), 0)
    return resume(self, "goto", { targetId = target.id }):wait()
end

---Gives the functions of a loaded file new code: `text`, or else what the file holds now.
---@param source string|table a path or a DAP source
---@param text? string
---@return table body
function Session:reload(source, text)
    return self:start():request("moonstep/reload", { source = self.source(source), text = text })
end

---Removes all breakpoints, lets the program run on, and closes the connection.
function Session:detach()
    self:start():request("disconnect")
    self.stop = nil
    self:close()
end

return Session
