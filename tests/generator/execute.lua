-- Runs a file of generated programs, and writes all that can be observed of each.
-- Usage: LUA execute.lua PROGRAMS TRANSCRIPTS output|listings
package.path = arg[0]:gsub("[^/]*$", "?.lua")
local environment = require("environment")
local listing = require("listing")

local CHUNK_NAME = "=program"
local MAX_EVENTS = 2000
-- Beyond this, an operand's form depends on the order of the constants.
local MAX_COMPARABLE_CONSTANTS = 250

local reporters = {}

function reporters.line(emit, event, line)
  emit(event, line)
end

function reporters.locals(emit, _, line)
  for index = 1, math.huge do
    local name, value = debug.getlocal(3, index)
    if not name or name == "(temporary)" then
      return emit(line)
    end
    emit(name, name ~= "(for state)" and value)
  end
end

function reporters.call(emit, event)
  local info = debug.getinfo(3, "nlr")
  emit(event, info.name, info.namewhat, info.currentline, info.ntransfer)
end

function reporters.count(emit, event)
  emit(event, debug.getinfo(3, "l").currentline)
end

local masks = { line = "l", locals = "l", call = "cr", count = "" }

local function set_hook(mode, emit)
  local events = 0
  debug.sethook(function(event, line)
    local source = debug.getinfo(2, "S").source
    if events < MAX_EVENTS and (source == CHUNK_NAME or source == "=[C]") then
      events = events + 1
      reporters[mode](emit, event, line)
    end
  end, masks[mode], mode == "count" and 1 or 0)
end

local function append_listing(output, chunk)
  for _, lines in ipairs(listing.of(string.dump(chunk))) do
    if lines.constant_count <= MAX_COMPARABLE_CONSTANTS then
      table.move(lines, 1, #lines, #output + 1, output)
    end
  end
end

local function observe(text, mode, with_listing)
  local output = {}
  local globals = environment.new(output)
  local chunk, message = load(text, CHUNK_NAME, "bt", globals)
  if not chunk then
    return "refused: " .. message
  end
  if with_listing then
    append_listing(output, chunk)
  end
  if masks[mode] then
    set_hook(mode, globals.emit)
  end
  if mode ~= "compile" then
    globals.emit(pcall(chunk, 1, "two", nil))
  end
  debug.sethook()
  return table.concat(output, "\n")
end

local programs = assert(io.open(arg[1], "rb")):read("a")
local transcripts = assert(io.open(arg[2], "wb"))
local position = 1
while position <= #programs do
  local text, mode
  text, mode, position = string.unpack("s4s4", programs, position)
  -- Flushed one by one, so that a crash shows which program caused it.
  assert(transcripts:write(string.pack("s4", observe(text, mode, arg[3] == "listings")))):flush()
end
