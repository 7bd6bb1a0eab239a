-- Turns a Lua 5.4 binary chunk into lines of text that two compilers can be compared by. Constants
-- are shown by value, since their order and their repetition make no difference to a program.
local listing = {}

local LOADK, LOADKX, LOADFALSE, LOADNIL, EQ, GEI, TEST, EXTRAARG = 3, 4, 5, 8, 57, 65, 66, 82
local constant_in_b = { [15] = true, [18] = true, [48] = true, [60] = true }
local constant_in_c = { [11] = true, [14] = true }
local either_in_c = { [15] = true, [16] = true, [17] = true, [18] = true, [20] = true }
for opcode = 22, 31 do
  constant_in_c[opcode] = true
end

local Reader = {}
Reader.__index = Reader

function Reader:unpack(format)
  local value
  value, self.position = string.unpack(format, self.bytes, self.position)
  return value
end

function Reader:count()
  local value = 0
  repeat
    local group = self:unpack("B")
    value = value << 7 | group & 0x7F
  until group >= 0x80
  return value
end

function Reader:string()
  local size = self:count()
  return size > 0 and self:unpack("c" .. size - 1) or ""
end

function Reader:list(read_item)
  local items = {}
  for index = 1, self:count() do
    items[index] = read_item(self)
  end
  return items
end

function Reader:constant()
  local tag = self:unpack("B")
  if tag & 15 == 3 then
    return ("%q"):format(self:unpack(tag == 3 and "j" or "n"))
  end
  return tag & 15 == 4 and ("%q"):format(self:string()) or "tag " .. tag
end

function Reader:lines(line)
  local lines = self:list(function() return self:unpack("b") end)
  self:count()
  for position, step in ipairs(lines) do
    line = step == -128 and self:count() and self:count() or line + step
    lines[position] = line
  end
  return lines
end

local function describe(code, position, constants)
  local instruction = code[position]
  local opcode, a, k = instruction & 127, instruction >> 7 & 255, instruction >> 15 & 1
  local b, c = instruction >> 16 & 255, instruction >> 24
  if opcode == LOADK then
    return ("LOADK %d %s"):format(a, constants[(instruction >> 15) + 1])
  elseif opcode == EXTRAARG and code[position - 1] & 127 == LOADKX then
    return constants[(instruction >> 7) + 1]
  elseif opcode == LOADNIL and b == 0 and code[position + 1] & 127 == TEST then
    opcode = LOADFALSE -- luac writes `while nil` as `while false`.
  elseif opcode >= EQ and opcode <= GEI then
    c = 0 -- luac sets this "float" flag at times when there is no use for it.
  end
  b = constant_in_b[opcode] and constants[b + 1] or b
  c = (constant_in_c[opcode] or either_in_c[opcode] and k == 1) and constants[c + 1] or c
  return ("opcode %d: %d %s %s %d"):format(opcode, a, b, c, k)
end

function Reader:read_function(functions)
  local text = {}
  functions[#functions + 1] = text
  self:string()
  local first_line = self:count()
  text[1] = ("function %d-%d: %d parameters, vararg %d, frame %d"):format(
    first_line, self:count(), self:unpack("c3"):byte(1, 3))
  local code = self:list(function() return self:unpack("I4") end)
  local constants = self:list(self.constant)
  local upvalues = self:list(function()
    return ("%d %d %d"):format(self:unpack("c3"):byte(1, 3))
  end)
  self:list(function() return self:read_function(functions) end)
  for position, line in ipairs(self:lines(first_line)) do
    text[#text + 1] = ("[%d] %s"):format(line, describe(code, position, constants))
  end
  for _ = 1, self:count() do
    text[#text + 1] = ("local %s %d-%d"):format(self:string(), self:count(), self:count())
  end
  for index, name in ipairs(self:list(self.string)) do
    text[#text + 1] = ("upvalue %s %s"):format(name, upvalues[index])
  end
  text.constant_count = #constants
  return text
end

local HEADER_SIZE = 32

-- Gives a list of functions, each a list of lines with a field `constant_count`.
function listing.of(chunk)
  local functions = {}
  setmetatable({ bytes = chunk, position = HEADER_SIZE + 1 }, Reader):read_function(functions)
  return functions
end

return listing
