-- A raw TCP connection to a port on loopback, for bytes that no client would send.

local uv = require("luv")
local json = require("cjson")
local loop = require("harness.loop")
local Stream = require("harness.stream")

local Socket = setmetatable({}, Stream)
Socket.__index = Socket

function Socket.connect(port, host, trace)
    local handle, outcome = uv.new_tcp(), nil
    handle:connect(host or "127.0.0.1", port, function(problem)
        outcome = problem or "connected"
    end)
    loop.await("a connection", function()
        return outcome
    end)
    if outcome ~= "connected" then
        handle:close()
        error("cannot connect: " .. outcome, 0)
    end
    handle:nodelay(true)
    local socket = setmetatable(Stream.new(handle, "the socket"), Socket)
    socket.trace, socket.sequence = trace, 0
    return socket
end

function Socket.frame(body)
    return ("Content-Length: %d\r\n\r\n%s"):format(#body, body)
end

function Socket:write(bytes)
    self.handle:write(bytes)
    return self
end

-- `arguments` is JSON text.
function Socket:request(command, arguments)
    self.sequence = self.sequence + 1
    local form = '{"seq":%d,"type":"request","command":"%s","arguments":%s}'
    return self:write(Socket.frame(form:format(self.sequence, command, arguments or "{}")))
end

-- Waits for the next message.
function Socket:message()
    local body = self:scan("a message", function(text, position)
        local length, start = text:match("^Content%-Length: (%d+)\r\n\r\n()", position)
        if length and #text >= start + length - 1 then
            return start + length, text:sub(start, start + length - 1)
        end
    end)
    local message = json.decode(body)
    self.trace(message, body)
    return message
end

-- Waits for the next response, passing over events.
function Socket:response()
    local message = self:message()
    return message.type == "response" and message or self:response()
end

-- Closes with a reset, as the kernel does for a killed client with unread data.
function Socket:reset()
    self.handle:close_reset()
end

return Socket
