-- Adds the reports on the heap to a session.

local native, Session, snapshots = (...).native, (...).session, (...).snapshots

---@class moonstep.HeapOptions: moonstep.SnapshotOptions
---@field since? string for `heap`: an earlier snapshot's file, to list what has grown
---@field level? integer for `retainers`: the frame in which the expression is evaluated

---Taking the snapshot counts as one half of the progress, and the report as the other.
---@param options moonstep.HeapOptions
---@param start integer
local function half_of_progress(options, start)
    return options.progress and function(percentage)
        return options.progress(start + math.floor(percentage / 2))
    end
end

local function report(session, arguments, options)
    local finish = function(download, subject)
        return download:report(half_of_progress(options, 50), subject, options.since)
    end
    return snapshots.download(session, native.download(), "moonstep/snapshotHeap", arguments,
        { thread = options.thread, progress = half_of_progress(options, 0) }, finish)
end

---Lists what retains most, in a running or stopped state or an opened snapshot.
---@param options? moonstep.HeapOptions
---@return table report
function Session:heap(options)
    return report(self, {}, options or {})
end

---Finds the shortest paths that keep a value alive.
---@param expression string
---@param options? moonstep.HeapOptions
---@return table report
function Session:retainers(expression, options)
    assert(type(expression) == "string", "expected an expression")
    options = options or {}
    local has_frame = self.stop and self.stop.frame or options.level
    local frame = has_frame and self:frame(options.level).id or nil
    return report(self:start(), { expression = expression, frameId = frame }, options)
end
