-- Two network namespaces with a cable between them and no other way out. They last as long as the
-- test's processes.

local loop = require("harness.loop")

local Host = {}
Host.__index = Host

-- The words that run `command`, if there is one, on this host.
function Host:command(command)
    local words = { "nsenter", "--net", "--target", tostring(self.pid) }
    return table.move(command or {}, 1, #(command or {}), #words + 1, words)
end

function Host:run(script)
    self.test:spawn(self:command({ "sh", "-ec", script })):finish()
end

-- From now on its packets vanish, and nobody is told.
function Host:vanish()
    self:run("ip address flush dev cable")
end

local function make_host(t, address)
    local holder = t:spawn({ "unshare", "--net", "sh", "-c", "echo made && exec cat" })
    loop.await("a network namespace", function()
        return holder.stdout.size > 0 or holder.stderr.ended
    end)
    if holder.stdout.size == 0 then
        t:skip("a network namespace needs root: " .. holder.stderr:text():gsub("\n", " "))
    end
    return setmetatable({ test = t, pid = holder.pid, address = address }, Host)
end

-- Gives two hosts, each with an `address` and an interface named "cable".
return function(t)
    local near, far = make_host(t, "192.0.2.1"), make_host(t, "192.0.2.2")
    near:run("ip link add name cable type veth peer name cable netns " .. far.pid)
    for _, host in ipairs({ near, far }) do
        local script = "ip address add %s/24 dev cable; ip link set cable up; ip link set lo up"
        host:run(script:format(host.address))
    end
    return near, far
end
