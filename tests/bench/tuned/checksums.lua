-- Integers, bit operations and string.pack: CRC-32, FNV-1a and base64. Needs Lua 5.4.
local workload = require("tests.bench.workload")

local CRC_TABLE = {}
for byte = 0, 255 do
    local remainder = byte
    for _ = 1, 8 do
        remainder = remainder >> 1 ~ (remainder & 1) * 0xEDB88320
    end
    CRC_TABLE[byte] = remainder
end

local function crc32(text)
    local crc = 0xFFFFFFFF
    for index = 1, #text do
        crc = CRC_TABLE[(crc ~ text:byte(index)) & 0xFF] ~ crc >> 8
    end
    return crc ~ 0xFFFFFFFF
end

local function fnv1a(text)
    local hash = 0xCBF29CE484222325
    for index = 1, #text, 8 do
        local word = string.unpack("<i8", text, index)
        for shift = 0, 56, 8 do
            hash = (hash ~ word >> shift & 0xFF) * 0x100000001B3
        end
    end
    return hash
end

local DIGITS = { ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(1, -1) }

local function base64(text)
    local groups = {}
    for index = 1, #text, 3 do
        local a, b, c = text:byte(index, index + 2)
        local bits = a << 16 | b << 8 | c
        groups[index // 3 + 1] = string.char(
            DIGITS[(bits >> 18) + 1], DIGITS[(bits >> 12 & 63) + 1],
            DIGITS[(bits >> 6 & 63) + 1], DIGITS[(bits & 63) + 1])
    end
    return table.concat(groups)
end

local state, blocks = 88172645463325252, {}
for index = 1, workload.size(40000) do
    state = state ~ state << 13
    state = state ~ state >> 7
    state = state ~ state << 17
    blocks[index] = string.pack("<i8I4I4d", state, index, state & 0xFFFF, index / 3)
end
local data = table.concat(blocks)
print(crc32(data), fnv1a(data), crc32(base64(data)))
