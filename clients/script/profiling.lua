-- Adds profiles to a session.

local native, Session = (...).native, (...).session

local DEFAULT_SECONDS, LONGEST_SECONDS = 10, 3600
local PROGRESS_SECONDS = 0.1

---@class moonstep.ProfileOptions
---@field seconds? number
---@field file? string ends in `.cpuprofile` or `.folded`
---@field progress? fun(seconds: number, samples: integer): boolean? `false` ends the profile

---Takes in messages for a moment.
---@param session moonstep.Session
---@param seconds number
---@return boolean is_open whether more may come
local function listen(session, seconds)
    local deadline = native.clock() + seconds
    local is_open, problem = pcall(session.await, session, "samples", function()
        return native.clock() >= deadline
    end, seconds)
    if not is_open and not tostring(problem):find("while waiting for samples$") then
        error(problem, 0)
    end
    return is_open or tostring(problem):find("^timed out") ~= nil
end

---Samples the program as it runs, until the time is up or the program ends.
---@param options? moonstep.ProfileOptions
---@return table summary
function Session:profile(options)
    options = options or {}
    local seconds = options.seconds or DEFAULT_SECONDS
    if type(seconds) ~= "number" or not (seconds > 0 and seconds <= LONGEST_SECONDS) then
        error(("'seconds' must be above 0, and at most %d"):format(LONGEST_SECONDS), 2)
    end
    native.check_profile_path(options.file)
    self:events("moonstep/samples")
    self:request("moonstep/profile")
    self:start()
    local batches, count, start = {}, 0, native.clock()
    local function collect()
        for _, batch in ipairs(self:events("moonstep/samples")) do
            batches[#batches + 1], count = batch, count + #batch.samples
        end
    end
    local has_run, problem = pcall(function()
        repeat
            local remaining = start + seconds - native.clock()
            local is_open = listen(self, math.min(remaining, PROGRESS_SECONDS))
            collect()
            local elapsed = native.clock() - start
            local is_ended = options.progress and options.progress(elapsed, count) == false
        until is_ended or not is_open or self.has_ended or elapsed >= seconds
    end)
    -- This fails if the program has gone, and what has come by then is the profile.
    pcall(self.request, self, "moonstep/profile", { enabled = false })
    collect()
    if not has_run then
        error(problem, 0)
    end
    return native.summarize_profile(batches, options.file)
end
