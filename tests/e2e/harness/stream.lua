-- Collects what a pipe or socket delivers, and waits for text in it.

local foreign = require("harness.foreign")
local loop = require("harness.loop")

local Stream = {}
Stream.__index = Stream

-- A program that prints for ever must not exhaust memory. Beyond this, bytes are only counted.
local LARGEST_KEPT = 64 << 20

function Stream.new(handle, name)
    local stream = setmetatable({ name = name, pieces = {}, size = 0, position = 1 }, Stream)
    stream.handle = handle
    stream:resume()
    return stream
end

function Stream:resume()
    self.handle:read_start(function(_, bytes)
        if not bytes then
            self.ended = true
            return
        end
        self.size = self.size + #bytes
        if self.size <= LARGEST_KEPT then
            table.insert(self.pieces, bytes)
        end
    end)
end

-- Stops reading, so that the writer fills the kernel's buffers.
function Stream:pause()
    self.handle:read_stop()
end

-- All that has arrived so far.
function Stream:text()
    local text = table.concat(self.pieces)
    self.pieces = { self.name:find("^standard") and foreign.text(text) or text }
    return self.pieces[1]
end

-- Gives what `take(text, position)` gives after the position at which to go on next time.
function Stream:scan(what, take)
    local found = table.pack(loop.await(what .. " on " .. self.name, function()
        local taken = table.pack(take(self:text(), self.position))
        if not taken[1] and self.ended then
            error(("%s ended, while waiting for %s"):format(self.name, what), 0)
        end
        return table.unpack(taken, 1, taken.n)
    end))
    self.position = found[1]
    return table.unpack(found, 2, found.n)
end

-- Waits for the next match of a pattern, and gives its captures.
function Stream:expect(pattern)
    return self:scan(("%q"):format(pattern), function(text, position)
        local first, last = text:find(pattern, position)
        if first then
            return last + 1, text:match(pattern, first)
        end
    end)
end

function Stream:line()
    return self:expect("([^\n]*)\n")
end

-- Waits for the end, and gives everything from the start.
function Stream:all()
    loop.await("the end of " .. self.name, function()
        return self.ended
    end)
    return self:text()
end

function Stream:close()
    if not self.handle:is_closing() then
        self.handle:close()
    end
    self.ended = true
end

return Stream
