-- Adds snapshots to a session.

local native, Session = (...).native, (...).session

---@class moonstep.SnapshotOptions
---@field thread? integer the Lua state; by default the one that stopped, or else the oldest
---@field progress? fun(percentage: integer): boolean? `false` cancels the snapshot

---@param session moonstep.Session
---@param download userdata
---@param state table the arguments that name the state
---@param progress? function
local function receive(session, download, state, progress)
    repeat
        local part = session:request("moonstep/readSnapshot", state)
        download:add(part.data)
        if progress and progress(part.done and 100 or part.percentage) == false then
            error("cancelled", 0)
        end
    until part.done
end

---Cancels the snapshot on both sides, and raises the problem.
local function give_up(session, download, state, problem)
    download:discard()
    state.cancel = true
    pcall(session.request, session, "moonstep/readSnapshot", state)
    error(problem, 0)
end

---Starts a snapshot with a request, and gives what `finish(download, subject)` makes of it.
---@param session moonstep.Session
---@param options moonstep.SnapshotOptions
local function download_with(session, download, command, arguments, options, finish)
    local state = { threadId = options.thread or session.stop and session.stop.threadId }
    arguments.threadId = state.threadId
    local has_succeeded, result = pcall(function()
        local answer = session:request(command, arguments)
        state.threadId = answer.threadId
        receive(session, download, state, options.progress)
        return finish(download, answer.subject)
    end)
    if not has_succeeded then
        give_up(session, download, state, result)
    end
    return result
end

---Saves the state, running or stopped, in a file on this side.
---@param path string
---@param options? moonstep.SnapshotOptions
---@return moonstep.Session self
function Session:snapshot(path, options)
    local download = native.download(assert(path, "expected a path"))
    download_with(self, download, "moonstep/snapshot", {}, options or {}, download.finish)
    return self
end

---Adds a breakpoint that takes a snapshot and does not stop. Without a `hitCondition` it does so
---once.
---@param source string|table
---@param line integer
---@param options? moonstep.BreakpointOptions
---@return table breakpoint
function Session:capture(source, line, options)
    local settings = { capture = true }
    for name, value in pairs(options or {}) do
        settings[name] = value
    end
    return self:breakpoint(source, line, settings)
end

---Waits until a capture has taken a snapshot, and saves that in a file on this side.
---@param path string
---@param timeout? number
---@return table event the body of `moonstep/captured`
function Session:save_capture(path, timeout)
    local download = native.download(assert(path, "expected a path"))
    local event, state = nil, {}
    local is_saved, problem = pcall(function()
        event = self:start():await("a capture", function()
            return self:take("moonstep/captured")
                or self.has_ended and error("the program ended, while waiting for a capture", 0)
        end, timeout).body
        state.threadId, state.captureId = event.threadId, event.captureId
        receive(self, download, state)
        download:finish()
    end)
    if not is_saved then
        give_up(self, download, state, problem)
    end
    return event
end

return { download = download_with }
