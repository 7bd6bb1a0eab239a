-- A seeded generator (SplitMix64) that gives the same choices on every Lua 5.4.
local Random = {}
Random.__index = Random

function Random.new(seed)
  return setmetatable({ state = seed }, Random)
end

function Random:bits()
  self.state = self.state + 0x9E3779B97F4A7C15
  local bits = (self.state ~ self.state >> 30) * 0xBF58476D1CE4E5B9
  bits = (bits ~ bits >> 27) * 0x94D049BB133111EB
  return bits ~ bits >> 31
end

function Random:between(low, high)
  return low + self:bits() % (high - low + 1)
end

function Random:chance(percent)
  return self:between(1, 100) <= percent
end

function Random:pick(choices)
  return choices[self:between(1, #choices)]
end

return Random
