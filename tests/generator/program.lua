-- Writes one Lua program for each seed, from the templates of expressions.lua and statements.lua.
local Random = require("random")
local expressions = require("expressions")
local statements = require("statements")

local EXPRESSION_DEPTH = 3
local BLOCK_DEPTH = 3
local GLOBALS = {
  integer = "global_integer", number = "global_number", string = "global_string",
  boolean = "global_boolean", record = "shared", object = "global_object", any = "global_any",
}

local Writer = {}
Writer.__index = Writer

function Writer:fresh_name()
  self.name_count = self.name_count + 1
  return "v" .. self.name_count
end

function Writer:variable(type, to_assign)
  local names = { GLOBALS[type] }
  for _, variable in ipairs(self.variables) do
    if (variable.assignable or not to_assign) and variable.type == type then
      names[#names + 1] = variable.name
    end
  end
  return names[1] and self.random:pick(names)
end

function Writer:forget_variables(count)
  for index = #self.variables, count + 1, -1 do
    self.variables[index] = nil
  end
end

-- Runs `write` with some of the writer's fields changed.
function Writer:with(changes, write, ...)
  local saved = {}
  for field, value in pairs(changes) do
    saved[field], self[field] = self[field], value
  end
  local text = write(self, ...)
  for field, value in pairs(saved) do
    self[field] = value
  end
  return text
end

local special = {}

function special.block(self)
  local count, parts = #self.variables, {}
  for index = 1, self.block_depth < BLOCK_DEPTH and self.random:between(1, 3) or 0 do
    parts[index] = self:with({ block_depth = self.block_depth + 1 }, self.statement)
  end
  parts[#parts + 1] = self:expand("emit($integer)")
  self:forget_variables(count)
  return table.concat(parts, self.separator)
end

function special.loop(self)
  return self:with({ in_loop = true }, special.block)
end

function special.body(self, is_vararg)
  local changes = { in_loop = false, is_vararg = is_vararg or false }
  changes.separator = self.depth > 0 and not self.is_exact and " " or self.separator
  return self:with(changes, self.expand, "spend() do $block end $return")
end

function special.vararg_body(self)
  return special.body(self, true)
end

function special.vararg(self)
  return self.is_vararg and "..." or "identity(nil, 1)"
end

special["function"] = function(self)
  return self:expand(self.random:pick({
    "function(#1, #2) [( +integer1 +any2 $body )] end",
    "function(#1, ...) [( +integer1 $vararg_body )] end",
  }))
end

special["return"] = function(self)
  return self:expand(self.random:pick({
    "return $integer", "return $integer;", "return $integer, $values", "return identity($integer)",
  }))
end

special["break"] = function(self)
  return self.in_loop and self:expand(self.random:pick({
    "if $boolean then break end", "if $boolean then emit(0) break end", "do break end",
    "if $boolean then break; emit(1) else emit(2) end",
  })) or ";"
end

function Writer:expression(type)
  local random = self.random
  if GLOBALS[type] and random:between(1, 1000) <= self.mistakes then
    type = random:pick({ "any", "boolean", "string", "number" })
  end
  local templates = assert(expressions[type], type)
  if #templates == 0 or self.depth >= EXPRESSION_DEPTH or random:chance(12 + self.depth * 22) then
    return random:chance(60) and self:variable(type) or random:pick(templates.leaves)
  end
  local template = random:pick(templates)
  local text = self:with({ depth = self.depth + 1 }, self.expand, template)
  local has_operator = template:gsub("%b()", ""):gsub("%b{}", ""):find(" ")
  if has_operator and not type:find("^values") and random:chance(96) then
    return "(" .. text .. ")"
  end
  return text
end

-- Line events depend on where each token stands, so some programs break their lines anywhere.
function Writer:scatter(text)
  if not self.scattered or text:find("'") then
    return text
  end
  return (text:gsub("[ (),{}%[%]]", function(byte)
    return self.random:chance(25) and self.random:pick({ "\n" .. byte, byte .. "\n" }) or byte
  end))
end

-- In `(a and nil) or b` the result is always b. luac then uses b in place, while Moonstep moves it
-- to a register first, so their listings and instruction counts would differ.
local function may_be_foregone(text)
  local is_logical = text:find("%f[%w]and%f[%W]") or text:find("%f[%w]or%f[%W]")
  return is_logical and not text:find("global_%l+[%s)]*$")
end

function Writer:fill(mark, word, digit, names)
  if mark == "#" then
    names[digit] = names[digit] or self:fresh_name()
    return names[digit]
  elseif mark == "+" or mark == "=" then
    table.insert(self.variables, { name = names[digit], type = word, assignable = mark == "+" })
    return ""
  elseif mark == "!" then
    return self:variable(word, true)
  end
  local text = special[word] and special[word](self) or self:expression(word)
  if mark == "?" and may_be_foregone(text) then
    return "identity(" .. text .. ")"
  end
  local is_name = text:find("^v%d+$") or text == GLOBALS[word]
  return mark == "@" and not is_name and "(" .. text .. ")" or text
end

local split_templates = {}

-- Cuts a template into plain text and marks.
local function split(template)
  local marked = template:gsub("[$@?!][%l_]+", "\0%0\0"):gsub("#%d", "\0%0\0")
    :gsub(" ([+=]%l+%d)", " \0%1\0"):gsub("%[%( ", "\0{\0"):gsub(" %)%]", "\0}\0")
  local pieces = {}
  for plain, mark in marked:gmatch("([^\0]*)\0?([^\0]*)\0?") do
    pieces[#pieces + 1] = { plain, mark:match("^(.?)([%l_]*)(%d?)$") }
  end
  split_templates[template] = pieces
  return pieces
end

function Writer:expand(template)
  local parts, names, count = {}, {}, nil
  for _, piece in ipairs(split_templates[template] or split(template)) do
    local plain, mark, word, digit = table.unpack(piece)
    parts[#parts + 1] = self:scatter(plain)
    if mark == "{" then
      count = #self.variables
    elseif mark == "}" then
      self:forget_variables(count)
    elseif mark ~= "" then
      -- The space keeps `[` from joining a long string's bracket.
      local text = self:fill(mark, word, digit, names)
      parts[#parts + 1] = text:find("^%[") and " " .. text or text
    end
  end
  return table.concat(parts)
end

function Writer:statement()
  local text = self:with({ depth = 0 }, self.expand, self.random:pick(statements))
  return text:find("^%s*%(") and ";" .. text or text
end

-- Uses up the constants that an operand can name, so that those after it need registers.
local CROWD = "emit(# { " .. ("x"):rep(260):gsub("()x", "%1.25, ") .. "})"

-- Each part runs protected, so that an error does not end the whole program.
function Writer:program()
  local parts = { self:expand("local #1, #2, #3 = 5, 'text', 2.5 +integer1 +string2 +number3") }
  for _ = 1, 4 do
    local count = #self.variables
    parts[#parts + 1] = "emit(pcall(function(...)"
    parts[#parts + 1] = self.crowded and CROWD or nil
    for _ = 1, self.random:between(2, 7) do
      parts[#parts + 1] = self:statement()
    end
    parts[#parts + 1] = "end, ...))"
    self:forget_variables(count)
  end
  return table.concat(parts, "\n")
end

local FRAGMENTS = {
  "", "", "end", "(", ")", "{", "}", "[", "=", ",", "...", "::a::", "goto a", "break", "return",
  "local", "'", '"\\', "[=[", "--[[", "0x", "1e", "3..2", "\0", "\200", "<const>", "<close>", "\r",
  "\r\n", "'\\u{110000000}'", "'\\xg'", "'\\400'", "function", "until", "else", "not", "v1 = 1",
}

local function damage(random, text)
  local from = random:between(1, #text)
  local to = random:chance(10) and #text or from + random:between(-1, 6)
  return text:sub(1, from - 1) .. random:pick(FRAGMENTS) .. text:sub(to + 1)
end

local program = {}

-- Gives the text, and what to do with it: "run", "compile" (it is damaged, and may never end), or
-- the hook to run it under. Unless `is_exact`, it avoids what changed before Lua 5.4.8: the line of
-- a call whose callee spans lines, and where the locals of a block that needs closing end.
function program.generate(seed, is_exact)
  local random = Random.new(seed)
  local locals = is_exact and "locals" or "line"
  local mode = random:pick({ "run", "run", "run", "line", locals, "call", "count", "compile" })
  local text = setmetatable({
    random = random,
    is_exact = is_exact,
    separator = "\n",
    scattered = random:chance(40) and is_exact,
    crowded = mode == "run" and random:chance(15),
    mistakes = random:pick({ 0, 0, 5, 30 }), -- Operands of a wrong type, in a thousand.
    variables = {},
    name_count = 0,
    depth = 0,
    block_depth = 1,
    in_loop = false,
    is_vararg = true,
  }, Writer):program()
  return mode == "compile" and damage(random, text) or text, mode
end

return program
