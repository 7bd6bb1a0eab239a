-- The globals that a generated program runs with.
local environment = {}

local CALL_BUDGET = 500
local SHOWN_DEPTH = 2

local function describe(value)
  if value ~= value then
    return "nan" -- Its sign depends on how a C compiler orders operands.
  elseif type(value) == "string" then
    return (value:gsub("-nan", "nan"))
  elseif type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  return type(value)
end

local function show(value, depth)
  if math.type(value) == "float" and value == value then
    return ("%s=%a"):format(value, value)
  elseif type(value) == "string" then
    return (("%q"):format(describe(value)):gsub("\n", "n"))
  elseif type(value) ~= "table" then
    return describe(value)
  elseif depth >= SHOWN_DEPTH or rawget(value, "emit") then
    return "{...}"
  end
  local fields = {}
  for key, field in next, value do
    fields[#fields + 1] = show(key, depth + 1) .. ":" .. show(field, depth + 1)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, " ") .. "}"
end

-- It works in a coroutine, where the program's hook cannot see the order in which it walks tables.
local function make_emit(output)
  local function record(...)
    local values = table.pack(...)
    for index = 1, values.n do
      values[index] = show(values[index], 0)
    end
    output[#output + 1] = table.concat(values, ", ")
  end
  return coroutine.wrap(function(...)
    record(...)
    while true do
      record(coroutine.yield())
    end
  end)
end

-- Objects report every metamethod, and yield from it if they can.
local function make_object_class(emit, pause, count_to)
  local class = { __name = "Object" }
  local function new(value)
    return setmetatable({ value = value }, class)
  end
  local function define(events, result)
    for event in events:gmatch("%a+") do
      class["__" .. event] = function(...)
        emit(event, ...)
        pause(event)
        return result(...)
      end
    end
  end
  define("add sub mul div mod pow idiv band bor bxor shl shr unm bnot concat", function()
    return new(0)
  end)
  define("eq lt le", function(left) return type(left) == "table" and left.value ~= 1 and 1 end)
  define("len call", function() return 3, "extra" end)
  define("index", function(_, key) return key == "method" and function() return 4 end or key end)
  define("newindex close", function() end)
  define("tostring", function() return "object" end)
  define("pairs", function() return count_to, 2, 0 end)
  return new
end

local function count_to(limit, previous)
  if previous < limit then
    return previous + 1, previous * 0.5
  end
end

local function pause(...)
  if coroutine.isyieldable() then
    return coroutine.yield(...)
  end
  return ...
end

local function new_record()
  return { count = 1, name = "name", ratio = 0.5, inner = { count = 2 } }
end

local function where(level)
  local info = debug.getinfo(level or 2, "nlSt")
  return info.name, info.namewhat, info.currentline, info.linedefined, info.istailcall
end

-- Whatever the program emits is appended to `output`.
function environment.new(output)
  local emit = make_emit(output)
  local new_object = make_object_class(emit, pause, count_to)
  local calls = 0
  return setmetatable({
    emit = emit, describe = describe, pause = pause, count_to = count_to, where = where,
    new_record = new_record, new_object = new_object,
    identity = function(...) return ... end,
    handle = function(problem) return { problem, (where(3)) } end,
    on_close = function(close) return setmetatable({}, { __close = function() close(1) end }) end,
    spend = function()
      calls = calls + 1
      assert(calls < CALL_BUDGET, "too many calls")
    end,
    global_integer = 3, global_number = 1.5, global_string = "global", global_boolean = true,
    global_object = new_object(7), shared = new_record(),
  }, { __index = _G })
end

return environment
