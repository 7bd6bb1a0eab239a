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

---Saves the state, running or stopped, in a file on this side.
---@param path string
---@param options? moonstep.SnapshotOptions
---@return moonstep.Session self
function Session:snapshot(path, options)
    options = options or {}
    local download = native.download(path)
    local state = { threadId = options.thread or self.stop and self.stop.threadId }
    local is_saved, problem = pcall(function()
        state = self:request("moonstep/snapshot", state)
        receive(self, download, state, options.progress)
        download:finish()
    end)
    if not is_saved then
        download:discard()
        state.cancel = true
        pcall(self.request, self, "moonstep/readSnapshot", state)
        error(problem, 0)
    end
    return self
end
