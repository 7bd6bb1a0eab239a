-- What the scenarios about snapshots share.

local uv = require("luv")
local client = require("moonstep.client")

local snapshots = {
    -- Its snapshot is larger than what a copy of the process can send before it must wait.
    LARGE = [[
        io.stdout:setvbuf("line")
        large = ("0123456789"):rep(1200000)
        local marked = true -- @ready
    ]],
}

-- Gives a session on a file in the test's folder.
function snapshots.open(t, name)
    local session = client.open(t:path(name), { timeout = 30 })
    t:defer(function()
        session:close()
    end)
    return session
end

-- Saves the state of a session, and opens that.
function snapshots.reopen(t, session)
    session:snapshot(t:path("state.moonstep"))
    return snapshots.open(t, "state.moonstep")
end

-- The names in a folder, in order.
function snapshots.list(folder)
    local names = {}
    for name in uv.fs_scandir_next, assert(uv.fs_scandir(folder)) do
        names[#names + 1] = name
    end
    table.sort(names)
    return names
end

return snapshots
