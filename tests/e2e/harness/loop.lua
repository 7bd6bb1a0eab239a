-- Waiting. Every wait runs the one event loop, so that children never block on a full pipe, and
-- has a deadline.

local uv = require("luv")

local loop = {
    -- Long enough for a sanitized program on a loaded machine: only a failing test waits it out.
    TIMEOUT = tonumber(os.getenv("MOONSTEP_E2E_TIMEOUT")) or 30,
}

-- Gives what `find` gives, or nothing once `seconds` have passed.
function loop.run_until(find, seconds)
    local expired = false
    local timer = uv.new_timer()
    uv.update_time()
    timer:start(math.ceil(seconds * 1000), 0, function()
        expired = true
        uv.stop()
    end)
    local found = table.pack(pcall(find))
    while found[1] and not found[2] and not expired and not loop.interruption do
        uv.run("once")
        found = table.pack(pcall(find))
    end
    timer:close()
    if not found[1] then
        error(found[2], 0)
    end
    return table.unpack(found, 2, found.n)
end

function loop.await(what, find, seconds)
    local found = table.pack(loop.run_until(find, seconds or loop.TIMEOUT))
    if not found[1] then
        error(("%s, while waiting for %s"):format(loop.interruption or "timed out", what), 0)
    end
    return table.unpack(found, 1, found.n)
end

-- The client's `block` option.
function loop.block(descriptor, seconds)
    local readable = false
    local watcher = uv.new_poll(descriptor)
    watcher:start("r", function()
        readable = true
    end)
    loop.run_until(function()
        return readable
    end, seconds)
    watcher:close()
    if loop.interruption then
        error(loop.interruption, 0)
    end
end

-- Makes a signal end the current wait, so that children are cleaned up.
function loop.catch_signals()
    for _, name in ipairs({ "sigint", "sigterm", "sighup", "sigpipe" }) do
        uv.new_signal():start(name, function()
            loop.interruption = loop.interruption or name ~= "sigpipe" and "interrupted" or nil
        end)
    end
end

return loop
