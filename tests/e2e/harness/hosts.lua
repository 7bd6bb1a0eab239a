-- What the tests of hosts share.

local uv = require("luv")
local loop = require("harness.loop")

local BACKLOG = 16

local hosts = {}

hosts.LIBRARY = os.getenv("MOONSTEP_BUILD") .. "/debugserver/libmoonstep.so"

-- The variables that put a host of liblua5.4 on our VM, with the server listening.
function hosts.preloaded(wait)
    local sanitizer = os.getenv("MOONSTEP_SANITIZER_RUNTIME")
    return {
        LD_PRELOAD = (sanitizer and sanitizer .. " " or "") .. hosts.LIBRARY,
        MOONSTEP_LISTEN = "0",
        MOONSTEP_WAIT = wait and "1" or nil,
    }
end

-- The folder that holds the web servers' packages.
function hosts.servers(t)
    local folder = uv.fs_realpath(t.root .. "/build/servers")
    if not folder then
        t:skip("tests/hosts/unpack-servers has not been run")
    end
    return folder
end

-- Attaches to the next server that the process announces.
function hosts.attach(t, process)
    return t:attach({ port = tonumber(process.stderr:expect("listening on %S+:(%d+)\n")) })
end

-- Waits until one of the running sessions stops, and gives that one.
function hosts.next_to_stop(sessions)
    local deadline = os.time() + loop.TIMEOUT
    repeat
        for _, session in ipairs(sessions) do
            if not session.stop and pcall(session.wait, session, 0.01) then
                return session
            end
        end
    until os.time() > deadline
    error("no session stopped")
end

-- Starts a web server on a free port of loopback. Neither can be told to pick one, so each inherits
-- the socket as its standard input. `configure` is given the port first.
function hosts.serve(t, command, environment, configure)
    local socket = uv.new_tcp()
    assert(socket:bind("127.0.0.1", 0))
    assert(socket:listen(BACKLOG, function() end))
    local port = socket:getsockname().port
    configure(port)
    local server = t:spawn(command, { env = environment, stdin = socket:fileno() })
    socket:close()
    server.port = port
    return server
end

-- Starts nginx. It fills $UNPACKED, $FOLDER, $PORT and each name of `blanks` into `configuration`.
function hosts.nginx(t, configuration, blanks, environment)
    local unpacked = hosts.servers(t)
    environment.NGINX = "0;" -- The descriptors that it inherits.
    local search = t:spawn({ "find", unpacked, "-name", "libluajit-5.1.so.2", "-printf", "%h" })
    environment.LD_LIBRARY_PATH = search:finish()
    local nginx = unpacked .. "/usr/sbin/nginx"
    local command = { nginx, "-p", t.folder, "-c", "nginx.conf", "-e", "stderr" }
    return hosts.serve(t, command, environment, function(port)
        blanks.UNPACKED, blanks.FOLDER, blanks.PORT = unpacked, t.folder, port
        t:write("nginx.conf", (configuration:gsub("%$(%u+)", blanks)))
    end)
end

-- Starts HAProxy. It fills $FOLDER into `configuration`, which must bind to fd@0.
function hosts.haproxy(t, configuration, environment)
    local unpacked = hosts.servers(t)
    local search = t:spawn({ "find", unpacked, "-name", "libopentracing.so.1", "-printf", "%h" })
    environment.LD_LIBRARY_PATH = search:finish()
    local command = { unpacked .. "/usr/sbin/haproxy", "-db", "-f", "haproxy.cfg" }
    return hosts.serve(t, command, environment, function()
        t:write("haproxy.cfg", (configuration:gsub("%$FOLDER", t.folder)))
    end)
end

-- Sends a request to a web server, and gives the stream of its response.
function hosts.get(t, server, target)
    return t:socket(server.port):write(("GET %s HTTP/1.0\r\n\r\n"):format(target))
end

return hosts
