-- Runs generated programs on two interpreters, and fails if their output, errors, hook events or
-- syntax errors differ. Against Lua 5.4.8 it compares their compiled code too.
package.path = arg[0]:gsub("[^/]*$", "?.lua")
local Comparison = require("comparison")
local program = require("program")

local BATCH_SIZE = 100
local first_seed, count = tonumber(arg[3]), tonumber(arg[4])
assert(first_seed and count, "usage: lua5.4 compare.lua REFERENCE SUBJECT FIRST_SEED COUNT")

local comparison = Comparison.new(arg[1], arg[2])
local last_seed = first_seed + count - 1
for first = first_seed, last_seed, BATCH_SIZE do
  local cases = {}
  for seed = first, math.min(first + BATCH_SIZE - 1, last_seed) do
    local text, mode = program.generate(seed, comparison.is_exact)
    local loads = mode ~= "compile" or nil
    cases[#cases + 1] = { name = "seed " .. seed, chunk = text, mode = mode, loads = loads }
  end
  comparison:run(cases)
end
comparison:exit()
