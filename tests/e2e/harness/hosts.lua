-- What the tests of hosts share.

local uv = require("luv")
local check = require("harness.check")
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
    -- The spawn has made it blocking, so a worker that lost a connection would hang in accept.
    assert(socket:set_blocking(false))
    socket:close()
    server.port = port
    return server
end

local NGINX_CONFIGURATION = [[
load_module $UNPACKED/usr/lib/nginx/modules/ndk_http_module.so;
load_module $UNPACKED/usr/lib/nginx/modules/ngx_http_lua_module.so;
daemon off;
env MOONSTEP_TRAPS;
user $USER; # Ignored unless the master is root.
worker_processes $WORKERS;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path body; fastcgi_temp_path body;
    uwsgi_temp_path body; scgi_temp_path body;
    lua_package_path "$MODULES/?.lua;$UNPACKED/usr/share/lua/5.1/?.lua";
%s}
]]

-- Starts nginx with `http` as the rest of its http block, and fills in $FOLDER, $PORT and each name
-- of `blanks`. Those may also set the USER, the number of WORKERS, and the folder of the MODULES.
-- `wrapper` is the words of a command that starts it.
function hosts.nginx(t, http, blanks, environment, wrapper)
    local unpacked = hosts.servers(t)
    environment.NGINX = "0;" -- The descriptors that it inherits.
    environment.LSAN_OPTIONS = "detect_leaks=0" -- The check itself crashes in a forked worker.
    local search = t:spawn({ "find", unpacked, "-name", "libluajit-5.1.so.2", "-printf", "%h" })
    environment.LD_LIBRARY_PATH = search:finish()
    local nginx = unpacked .. "/usr/sbin/nginx"
    local command = { nginx, "-p", t.folder, "-c", "nginx.conf", "-e", "stderr" }
    command = table.move(command, 1, #command, #(wrapper or {}) + 1, wrapper or {})
    return hosts.serve(t, command, environment, function(port)
        blanks.UNPACKED, blanks.FOLDER, blanks.PORT = unpacked, t.folder, port
        setmetatable(blanks, { __index = { USER = "root", WORKERS = 1, MODULES = t.folder } })
        t:write("nginx.conf", (NGINX_CONFIGURATION:format(http):gsub("%$(%u+)", blanks)))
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

-- The module `subject`, for a host to call in hosts.exercise.
hosts.SUBJECT = [[
local subject = {}
function subject.greet(name)
    local text = "hello " .. name -- @entered
    local account = name ~= "nobody" and { text = text } or nil -- @stepped
    return account.text -- @failed
end
return subject
]]

function hosts.reload_subject(t, session)
    t:write("subject.lua", (hosts.SUBJECT:gsub("hello", "goodbye")))
    session:reload(t:path("subject.lua"))
end

-- A breakpoint, an evaluation, a step, a reload and an error. `host.greet(name)` makes the host
-- call subject.greet, and gives the stream in which the result will be. `host.api` is an expression
-- that must be true, and `host.filter` is the one that must stop for the error.
function hosts.exercise(t, session, host)
    session:break_at("entered")
    local answer = host.greet("first")
    session:stopped_at("entered", "breakpoint")
    check.equal(session:evaluate(host.api), true, host.api)
    session:next()
    session:stopped_at("stepped", "step")
    check.equal(session:evaluate("text"), "hello first")
    session:set_breakpoints(t:path("subject.lua"), {})
    hosts.reload_subject(t, session)
    session:break_on_errors({ "uncaught", host.filter ~= "uncaught" and host.filter or nil })
    session:continue()
    answer:expect("hello first")
    host.greet("second"):expect("goodbye second")

    answer = host.greet("nobody")
    check.contains(session:stopped_at("failed", "exception").text, "local 'account'")
    check.equal(session:exception().exceptionId, host.filter)
    check.equal({ session:evaluate("text, " .. host.api) }, { "goodbye nobody", true })
    session:detach()
    return answer
end

-- The host runs no Lua by itself, so a request that it does not answer while idle fails.
function hosts.exercise_idle(t, session, host)
    check.equal(session:evaluate(host.api), true, host.api)
    check.equal(session:evaluate("require('subject').greet('idler')"), "hello idler")
    hosts.reload_subject(t, session)
    check.equal(session:evaluate("require('subject').greet('idler')"), "goodbye idler")
    check.equal(session:break_at("entered").verified, true)
    session:set_breakpoints(t:path("subject.lua"), {})
    check.equal(session:pause().reason, "pause")
    check.equal(session:evaluate(host.api), true, host.api)
    session:detach()
end

return hosts
