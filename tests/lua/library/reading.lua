-- Lines, counts and numerals are read exactly, whatever their length and bytes.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local function open(text)
    return assert(io.open(expect.scratch_file("input", text)))
end

for length = 0, 400 do
    for _, byte in ipairs({ "x", "\0" }) do
        local line = byte:rep(length)
        local file <close> = open(line .. "\n" .. line .. "\n" .. line)
        results(file:read("l", "L", "L")).are(line, line .. "\n", length > 0 and line or nil)
        results(file:read(0), file:read(), file:read("a")).are(nil, nil, "")
    end
end

local large = ("0123456789"):rep(30000)
local file <close> = open(large .. "\r\n" .. large)
same(file:read(), large .. "\r")
results(file:read(0, 3, 1000000)).are("", "012", large:sub(4))
raises("invalid format", file.read, file, "x")

local numerals <close> = open(" 12\n-0x1F +.5e1 0x.8p1 1e+ rest")
results(numerals:read("n", "n", "*n", "n", "n", "a")).are(12, -31, 5.0, 1.0, nil)
same(numerals:read("a"), " rest")
local overlong <close> = open(("1"):rep(200) .. " " .. ("1"):rep(201))
same(math.type(overlong:read("n")), "float")
results(overlong:read("n"), overlong:read("a")).are(nil, "1")
