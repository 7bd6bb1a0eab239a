-- Concatenation and a growing dictionary: LZW compression, there and back.
local workload = require("tests.bench.workload")

local function compress(text)
    local codes, known, count, phrase = {}, {}, 256, ""
    for byte = 0, 255 do
        known[string.char(byte)] = byte
    end
    for index = 1, #text do
        local letter = text:sub(index, index)
        local longer = phrase .. letter
        if known[longer] then
            phrase = longer
        else
            codes[#codes + 1] = known[phrase]
            known[longer], count, phrase = count, count + 1, letter
        end
    end
    codes[#codes + 1] = known[phrase]
    return codes
end

local function expand(codes)
    local phrases, count = {}, 256
    for byte = 0, 255 do
        phrases[byte] = string.char(byte)
    end
    local previous = phrases[codes[1]]
    local pieces = { previous }
    for index = 2, #codes do
        local phrase = phrases[codes[index]] or previous .. previous:sub(1, 1)
        table.insert(pieces, phrase)
        phrases[count], count, previous = previous .. phrase:sub(1, 1), count + 1, phrase
    end
    return table.concat(pieces)
end

local text = workload.sentence(workload.size(110000))
local codes = compress(text)
assert(expand(codes) == text)
workload.report(#text, #codes)
