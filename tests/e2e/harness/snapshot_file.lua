-- Takes a snapshot's file apart and puts it together, going by docs/snapshot-format.md alone.

local snapshot_file = { TAGS = { "FACT", "STRS", "SRCS", "CODE", "UPVS", "OBJS", "past" } }

local HEADER = "\137Moonstep\r\n\26" .. string.pack("<I4", 1)

-- Gives the bytes of each section, by its tag.
function snapshot_file.split(bytes)
    assert(bytes:sub(1, #HEADER) == HEADER)
    local sections, position = {}, #HEADER + 1
    while position <= #bytes do
        local tag, length, _, start = string.unpack("<c4I4I4", bytes, position)
        sections[tag] = (sections[tag] or "") .. bytes:sub(start, start + length - 1)
        position = start + length
    end
    sections.DONE = nil
    return sections
end

local function piece(tag, bytes)
    local low, high = 1, 0
    for index = 1, #bytes do
        low = (low + bytes:byte(index)) % 65521
        high = (high + low) % 65521
    end
    return string.pack("<c4I4I4", tag, #bytes, high << 16 | low) .. bytes
end

function snapshot_file.join(sections)
    local bytes = HEADER
    for tag, section in pairs(sections) do
        bytes = bytes .. piece(tag, section)
    end
    return bytes .. piece("DONE", string.pack("<I8", #bytes + 20))
end

local Cursor = {}
Cursor.__index = Cursor

function Cursor:number()
    local number, shift = 0, 0
    repeat
        local byte = self.bytes:byte(self.position)
        number, shift, self.position = number | (byte & 127) << shift, shift + 7, self.position + 1
    until byte < 128
    return number
end

function Cursor:skip(count)
    self.position = self.position + count
end

-- Gives false at the end of a list.
function Cursor:value()
    local word = self:number()
    self:skip(word & 3 == 0 and word >> 2 >= 5 and 8 or 0)
    return word ~= 0
end

function Cursor:list()
    repeat until not self:value()
end

local function pass_frames(cursor)
    while cursor:value() do
        cursor:number() cursor:number() cursor:number() cursor:value() cursor:value()
        cursor:list() cursor:list()
    end
end

local function read_object(cursor)
    local kind, _, size = cursor:number(), cursor:number(), cursor:number()
    local object = { size = size }
    if kind == 0 or kind == 3 then
        cursor:value()
        object.flags, object.length = cursor:number(), cursor:number()
    elseif kind == 1 then
        cursor:number() cursor:value()
        repeat until cursor:number() == 0
        return object
    elseif kind == 4 then
        cursor:value()
    elseif kind == 5 then
        cursor:number()
        pass_frames(cursor)
    end
    for _ = 1, kind == 0 and 2 or 1 do
        cursor:list()
    end
    return object
end

local READERS = {
    OBJS = read_object,
    STRS = function(cursor)
        local size = cursor:number()
        cursor:skip(cursor:number())
        return { size = size }
    end,
    UPVS = function(cursor)
        return { size = cursor:number(), cursor:value() }
    end,
}

-- Gives the records of OBJS, STRS or UPVS, each with its `size`. A table has `flags` and `length`.
function snapshot_file.records(sections, tag)
    local cursor, records = setmetatable({ bytes = sections[tag], position = 1 }, Cursor), {}
    while cursor.position <= #cursor.bytes do
        records[#records + 1] = READERS[tag](cursor)
    end
    return records
end

return snapshot_file
