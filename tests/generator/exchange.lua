-- Binary chunks from luac and from the subject must behave alike on both interpreters, and broken
-- or foreign ones must be refused in the same words.
package.path = arg[0]:gsub("[^/]*$", "?.lua")
local Comparison = require("comparison")
local program = require("program")

local PROGRAM_COUNT = 15
local HEADER_SIZE = 31
local reference, subject, luac = ...
assert(luac, "usage: lua5.4 exchange.lua REFERENCE SUBJECT LUAC [FOREIGN_LUA...]")

local cases = {}

local function add(name, chunk, loads)
  cases[#cases + 1] = { name = name, chunk = chunk, mode = "run", loads = loads }
end

local function dump(interpreter, path, strip)
  local script = ("io.write(string.dump(loadfile(%q), %s))"):format(path, strip)
  return Comparison.output_of(interpreter, "-e", script)
end

for seed = 1, math.huge do
  local text, mode = program.generate(seed, true)
  if mode ~= "compile" then
    local path = Comparison.temporary_file(text)
    add("from luac, seed " .. seed, Comparison.output_of(luac, "-o", "-", path), true)
    add("from luac -s, seed " .. seed, Comparison.output_of(luac, "-s", "-o", "-", path), true)
    add("dumped, seed " .. seed, dump(subject, path, false), true)
    add("dumped and stripped, seed " .. seed, dump(subject, path, true), true)
    os.remove(path)
  end
  if #cases == 4 * PROGRAM_COUNT then
    break
  end
end

local path = Comparison.temporary_file("local a = 1.5 return function() return a, 'text', 1e9 end")
local whole = Comparison.output_of(luac, "-o", "-", path)
for size = 1, #whole - 1 do
  add(("the first %d bytes"):format(size), whole:sub(1, size), false)
end
for offset = 2, HEADER_SIZE do
  add("a wrong byte " .. offset, whole:sub(1, offset - 1) .. "*" .. whole:sub(offset + 1), false)
end
for index = 4, #arg do
  add("from " .. arg[index], dump(arg[index], path, false), false)
end
os.remove(path)

local comparison = Comparison.new(reference, subject)
comparison:run(cases)
comparison:exit()
