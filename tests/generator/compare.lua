-- Runs generated programs on two interpreters, and fails if anything about them differs: output,
-- errors, hook events, syntax errors and compiled code.
-- Usage: lua5.4 compare.lua REFERENCE SUBJECT FIRST_SEED COUNT
local folder = arg[0]:match("^(.-)[^/]*$")
package.path = folder .. "?.lua"
local program = require("program")

local BATCH_SIZE = 100
local reference, subject = arg[1], arg[2]
local first_seed, count = math.tointeger(tonumber(arg[3])), math.tointeger(tonumber(arg[4]))
assert(first_seed and count, "usage: compare.lua REFERENCE SUBJECT FIRST_SEED COUNT")

local function quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

local function write_file(path, bytes)
  assert(assert(io.open(path, "wb")):write(bytes)):close()
  return path
end

-- Earlier releases give a call another line, and choose some instructions differently.
local release = assert(io.popen(quote(reference) .. " -v")):read("a"):match("^Lua 5%.4%.(%d+)")
local is_exact = tonumber((assert(release, "the reference is not Lua 5.4"))) >= 8

-- Earlier releases also blame an earlier line for an integer division by zero.
local function without_stale_lines(transcript)
  return (transcript:gsub(":%d+: attempt to divide by", ""):gsub(":%d+: attempt to perform 'n", ""))
end

local function transcripts_of(interpreter, programs_path)
  local path = os.tmpname()
  local words = { interpreter, folder .. "execute.lua", programs_path, path }
  for index, word in ipairs(words) do
    words[index] = quote(word)
  end
  local succeeded = os.execute(table.concat(words, " ") .. (is_exact and " listings" or ""))
  local file <close> = assert(io.open(path, "rb"))
  local bytes, transcripts, position = file:read("a"), {}, 1
  os.remove(path)
  while position <= #bytes do
    local transcript
    transcript, position = string.unpack("s4", bytes, position)
    transcripts[#transcripts + 1] = is_exact and transcript or without_stale_lines(transcript)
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

local function report(seed, problem)
  local text, mode = program.generate(seed, is_exact)
  print(("seed %d (%s), saved as %s:\n%s"):format(seed, mode, write_file(os.tmpname(), text), problem))
end

-- Gives the number of failures.
local function compare_batch(first, last)
  local records, modes = {}, {}
  for seed = first, last do
    local text, mode = program.generate(seed, is_exact)
    records[#records + 1], modes[#modes + 1] = string.pack("s4s4", text, mode), mode
  end
  local path = write_file(os.tmpname(), table.concat(records))
  local expected, reference_succeeded = transcripts_of(reference, path)
  local actual, subject_succeeded = transcripts_of(subject, path)
  os.remove(path)
  assert(reference_succeeded, "the reference failed at seed " .. first + #expected)

  local failures = subject_succeeded and 0 or 1
  if not subject_succeeded then
    report(math.min(first + #actual, last), "  the subject crashed")
  end
  for index, transcript in ipairs(actual) do
    local is_invalid = modes[index] ~= "compile" and expected[index]:find("^refused")
    if is_invalid or transcript ~= expected[index] then
      failures = failures + 1
      report(first + index - 1, is_invalid and expected[index] or first_difference(expected[index], transcript))
    end
  end
  return failures
end

local failures, last_seed = 0, first_seed + count - 1
for first = first_seed, last_seed, BATCH_SIZE do
  failures = failures + compare_batch(first, math.min(first + BATCH_SIZE - 1, last_seed))
end
print(("%d programs, %d failures"):format(count, failures))
os.exit(failures == 0)
