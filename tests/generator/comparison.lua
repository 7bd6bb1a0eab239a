-- Runs chunks on two interpreters, and reports where their transcripts differ.
local Comparison = {}
Comparison.__index = Comparison

-- A batch takes well under a second, so this only ends one that hangs.
local MAX_CPU_SECONDS = 30
local executor = arg[0]:gsub("[^/]*$", "execute.lua")

local function command(...)
  local words = { ... }
  for index, word in ipairs(words) do
    words[index] = "'" .. word:gsub("'", "'\\''") .. "'"
  end
  return table.concat(words, " ")
end

function Comparison.output_of(...)
  local pipe = assert(io.popen(command(...)))
  local output = pipe:read("a")
  assert(pipe:close(), command(...) .. " failed")
  return output
end

function Comparison.temporary_file(bytes)
  local path = os.tmpname()
  assert(assert(io.open(path, "wb")):write(bytes)):close()
  return path
end

-- Moonstep follows Lua 5.4.8, and only against that release can the comparison be exact.
function Comparison.new(reference, subject)
  local release = Comparison.output_of(reference, "-v"):match("^Lua 5%.4%.(%d+)")
  local is_exact = tonumber((assert(release, "the reference is not Lua 5.4"))) >= 8
  return setmetatable({
    reference = reference, subject = subject, is_exact = is_exact, cases = 0, failures = 0,
  }, Comparison)
end

-- Earlier releases blame an earlier line for an integer division by zero.
local function without_stale_lines(transcript)
  return (transcript:gsub(":%d+: attempt to divide by", ""):gsub(":%d+: attempt to perform 'n", ""))
end

function Comparison:transcripts(interpreter, chunks_path)
  local path = os.tmpname()
  local detail = self.is_exact and "listings" or "output"
  local line = command(interpreter, executor, chunks_path, path, detail)
  local succeeded = os.execute(("ulimit -t %d; exec %s"):format(MAX_CPU_SECONDS, line))
  local file <close> = assert(io.open(path, "rb"))
  local bytes, transcripts, position = file:read("a"), {}, 1
  os.remove(path)
  while position <= #bytes do
    local transcript
    transcript, position = string.unpack("s4", bytes, position)
    transcripts[#transcripts + 1] = self.is_exact and transcript or without_stale_lines(transcript)
  end
  return transcripts, succeeded
end

local function first_difference(expected, actual)
  local next_expected, next_actual = expected:gmatch("[^\n]*"), actual:gmatch("[^\n]*")
  local previous = "(the start)"
  while true do
    local wanted, got = next_expected(), next_actual()
    if wanted ~= got then
      return ("  after     %s\n  reference %s\n  subject   %s"):format(previous, wanted, got)
    end
    previous = wanted
  end
end

function Comparison:fail(case, problem)
  self.failures = self.failures + 1
  local path = Comparison.temporary_file(case.chunk)
  print(("%s (%s), saved as %s:\n%s"):format(case.name, case.mode, path, problem))
end

-- A case has a name, a chunk, a mode for execute.lua, and `loads` if it is known whether it does.
function Comparison:run(cases)
  local records = {}
  for index, case in ipairs(cases) do
    records[index] = string.pack("s4s4", case.chunk, case.mode)
  end
  local path = Comparison.temporary_file(table.concat(records))
  local expected, reference_succeeded = self:transcripts(self.reference, path)
  local actual, subject_succeeded = self:transcripts(self.subject, path)
  os.remove(path)
  if not reference_succeeded then
    self:fail(cases[math.min(#expected + 1, #cases)], "  the reference crashed or hung")
  end
  if not subject_succeeded then
    self:fail(cases[math.min(#actual + 1, #cases)], "  the subject crashed or hung")
  end
  for index = 1, math.min(#expected, #actual) do
    local case, wanted, transcript = cases[index], expected[index], actual[index]
    if case.loads == (wanted:find("^refused") ~= nil) then
      self:fail(case, "  the reference gave " .. wanted)
    elseif transcript ~= wanted then
      self:fail(case, first_difference(wanted, transcript))
    end
  end
  self.cases = self.cases + #cases
end

function Comparison:exit()
  print(("%d chunks, %d failures"):format(self.cases, self.failures))
  os.exit(self.cases > 0 and self.failures == 0)
end

return Comparison
