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
        download:discard()
        state.cancel = true
        pcall(session.request, session, "moonstep/readSnapshot", state)
        error(result, 0)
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

return { download = download_with }
