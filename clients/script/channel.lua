-- Raw DAP on a connection: pairs responses with requests, and keeps events until they are asked
-- for. Knows nothing of what the messages mean.

local native = (...).native

local DEFAULT_TIMEOUT = 10

---@class moonstep.ConnectOptions
---@field address? string `[HOST:]PORT`
---@field host? string
---@field port? integer
---@field pid? integer
---@field workers? boolean `false` leaves the children of `pid` alone
---@field observer? boolean `pid` is that process alone, as `client.observe` needs it
---@field snapshot? string a file, for which a server is started
---@field input? integer with `output`, the descriptors of an adapter, which the client takes over
---@field output? integer
---@field token? string by default MOONSTEP_TOKEN
---@field timeout? number seconds that each call may wait
---@field trace? fun(message: table, json: string) sees each message as it arrives
---@field block? fun(descriptor: integer, seconds: number) waits in the caller's own event loop

---@class moonstep.Channel
---@field timeout number
---@field observe? fun(self: moonstep.Channel, message: table) sees each message first
---@field package connection userdata
---@field package options moonstep.ConnectOptions
---@field package commands table<integer, string> the unanswered requests, by sequence number
---@field package responses table<integer, table>
---@field package queues table<string, table> events and the peer's requests, by name
---@field package listeners table<string, fun(body: table, message: table)>
local Channel = {}
Channel.__index = Channel

---@param options moonstep.ConnectOptions
---@return moonstep.Channel
function Channel.open(options)
    local timeout = options.timeout or DEFAULT_TIMEOUT
    local connection, problem = native.connect(options, timeout)
    if not connection then
        error(problem, 0)
    end
    return setmetatable({
        timeout = timeout,
        connection = connection,
        options = options,
        commands = {},
        responses = {},
        queues = {},
        listeners = {},
    }, Channel)
end

---@param channel moonstep.Channel
---@param message table
local function enqueue(channel, message)
    local name = message.event or message.command or ""
    local queue = channel.queues[name] or { first = 1, last = 0 }
    channel.queues[name] = queue
    queue.last = queue.last + 1
    queue[queue.last] = message
end

---Takes the oldest unread event of that name, without waiting.
---@param name string
---@return table? message
function Channel:take(name)
    local queue = self.queues[name]
    local message = queue and queue[queue.first]
    if message then
        queue[queue.first] = nil
        queue.first = queue.first + 1
    end
    return message
end

---@param channel moonstep.Channel
---@param message table
local function deliver(channel, message)
    if channel.observe then
        channel:observe(message)
    end
    if message.type == "response" then
        channel.responses[message.request_seq or 0] = message
    elseif channel.listeners[message.event] then
        channel.listeners[message.event](message.body or {}, message)
    else
        enqueue(channel, message)
    end
end

---Takes in one message, if one arrives within `seconds`.
---@param channel moonstep.Channel
---@param seconds number
---@return string? problem why no more will come
local function receive(channel, seconds)
    local trace, block = channel.options.trace, channel.options.block
    local message, detail = channel.connection:receive(block and 0 or seconds, trace ~= nil)
    if message then
        if trace then
            trace(message, detail)
        end
        deliver(channel, message)
        return nil
    end
    if block and not detail and seconds > 0 then
        block(channel.connection:descriptor(), seconds)
    end
    return detail
end

---Takes in messages until `find` gives something.
---@generic T
---@param what string what is awaited, for the error
---@param find fun(): T?
---@param timeout? number
---@return T
function Channel:await(what, find, timeout)
    timeout = timeout or self.timeout
    local deadline = native.clock() + timeout
    local found = find()
    while not found do
        local remaining = deadline - native.clock()
        local problem = receive(self, math.max(remaining, 0))
        found = find()
        if not found and problem then
            error(("%s, while waiting for %s"):format(problem, what), 0)
        elseif not found and remaining <= 0 then
            error(("timed out after %g s, while waiting for %s"):format(timeout, what), 0)
        end
    end
    return found
end

---Sends a request without waiting for its response.
---@param command string
---@param arguments? table
---@return integer sequence for `response`
function Channel:send(command, arguments)
    local sequence, problem = self.connection:request(command, arguments)
    if not sequence then
        error(("%s, while sending '%s'"):format(problem, command), 0)
    end
    self.commands[sequence] = command
    return sequence
end

---Waits for the whole response message to a request, whether it succeeded or not.
---@param sequence integer
---@param timeout? number
---@return table response
function Channel:response(sequence, timeout)
    local command = self.commands[sequence] or error("no such request is unanswered", 2)
    local response = self:await(("the response to '%s'"):format(command), function()
        return self.responses[sequence]
    end, timeout)
    self.commands[sequence], self.responses[sequence] = nil, nil
    return response
end

---Like `response`, but gives the body, and raises the server's error.
---@param sequence integer
---@param timeout? number
---@return table body
function Channel:result(sequence, timeout)
    local response = self:response(sequence, timeout)
    if not response.success then
        error(("%s: %s"):format(response.command, response.message or "failed"), 0)
    end
    return response.body or {}
end

---Sends a request and gives the body of its response. Raises the server's error.
---@param command string
---@param arguments? table
---@param timeout? number
---@return table body
function Channel:request(command, arguments, timeout)
    return self:result(self:send(command, arguments), timeout)
end

---Like `request`, but gives `nil, message, response` when the server refuses.
---@param command string
---@param arguments? table
---@param timeout? number
---@return table? body
---@return string? message
---@return table? response
function Channel:try(command, arguments, timeout)
    local response = self:response(self:send(command, arguments), timeout)
    if not response.success then
        return nil, response.message or "failed", response
    end
    return response.body or {}
end

---Waits for the oldest unread event of that name. Those that `accept` turns down are dropped.
---@param name string
---@param accept? fun(body: table): any
---@param timeout? number
---@return table body
---@return table message
function Channel:event(name, accept, timeout)
    local message = self:await(("the event '%s'"):format(name), function()
        local next_message = self:take(name)
        while next_message and accept and not accept(next_message.body or {}) do
            next_message = self:take(name)
        end
        return next_message
    end, timeout)
    return message.body or {}, message
end

---Takes the bodies of the unread events of that name which came before the last thing awaited.
---@param name string
---@return table[]
function Channel:events(name)
    local bodies = {}
    local message = self:take(name)
    while message do
        bodies[#bodies + 1] = message.body or {}
        message = self:take(name)
    end
    return bodies
end

---Hands each event of that name to `listener`, and keeps none. `nil` removes the listener.
---@param name string
---@param listener? fun(body: table, message: table)
function Channel:on(name, listener)
    self.listeners[name] = listener
    for _, body in ipairs(listener and self:events(name) or {}) do
        listener(body)
    end
end

---Waits for a request from the peer, such as `runInTerminal`, and sends what `handler` returns.
---With `nil, message` it refuses.
---@param command string
---@param handler fun(arguments: table): table?, string?
function Channel:serve(command, handler)
    local request = self:await(("the request '%s'"):format(command), function()
        return self:take(command)
    end)
    local body, refusal = handler(request.arguments or {})
    if not body and refusal then
        self.connection:refuse(request, refusal)
    else
        self.connection:respond(request, body)
    end
end

---Drops the connection. The server removes all breakpoints and resumes the program.
function Channel:close()
    self.connection:close()
end

return Channel
