-- One session for Debian's nginx and four workers, through a reload.

local uv = require("luv")
local harness = require("harness")
local commands = require("harness.commands")
local hosts = require("harness.hosts")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local WORKERS = 4
local CONFIGURATION = [[
    init_by_lua_block { $MASTER require("handler") }
    init_worker_by_lua_block { require("handler").start() }
    server {
        listen 127.0.0.1:$PORT;
        location / { content_by_lua_block { require("handler").respond() } }
    }
]]

local function start(t, blanks, environment, wrapper)
    t:write("handler.lua", [[
        local handler = {}
        function handler.start()
            io.stderr:write("started\n") -- @start
        end
        function handler.respond()
            ngx.print("hello " .. ngx.var.args) -- @respond
        end
        return handler
    ]])
    blanks.WORKERS = WORKERS
    return hosts.nginx(t, CONFIGURATION, blanks, environment, wrapper)
end

local function reload(t)
    assert(uv.kill(tonumber(t:read("nginx.pid")), "sighup"))
end

local function count(set)
    local total = 0
    for _ in pairs(set) do
        total = total + 1
    end
    return total
end

-- A stopped worker accepts nothing, so each request must go to another.
local function stop_every_worker(t, nginx, session)
    local stops, responses, processes = {}, {}, {}
    for number = 1, WORKERS do
        responses[number] = hosts.get(t, nginx, "/?" .. number)
        stops[number] = session:wait()
        session:stopped_at("respond", "breakpoint")
        check.equal({ session:evaluate("ngx.var.args, ngx.worker.pid()") },
            { tostring(number), stops[number].processId })
        check.contains(stops[number].processName, "nginx: worker process")
        processes[stops[number].processId] = true
    end
    check.equal(count(processes), WORKERS)
    for number, stop in ipairs(stops) do
        session:request("continue", { threadId = stop.threadId })
        check.matches(responses[number]:all(), "hello " .. number .. "$")
    end
    return processes
end

local function exercise(t, nginx, session)
    session:break_at("respond")
    session:break_at("start", { logMessage = "new worker {ngx.worker.pid()}" })
    local old = stop_every_worker(t, nginx, session:start())
    reload(t)
    local new = {}
    while count(new) < WORKERS do
        new[tonumber(session:event("output").output:match("new worker (%d+)")) or 0] = true
        new[0] = nil
    end
    while next(old) do
        local event = session:event("thread")
        old[event.reason == "exited" and event.processId or 0] = nil
    end
    check.equal(stop_every_worker(t, nginx, session), new)
    session:detach()
    check.matches(hosts.get(t, nginx, "/?after"):all(), "hello after$")
end

local function await_workers(nginx)
    for _ = 1, WORKERS do
        nginx.stderr:expect("started\n")
    end
end

test("attaching to a master that listens covers its workers", { only = "luajit" }, function(t)
    local blanks = { USER = "root", MASTER = "assert(require('moonstep').listen())" }
    local nginx = start(t, blanks, t:lua_environment())
    await_workers(nginx)
    exercise(t, nginx, t:attach({ pid = nginx.pid }))
end)

test("so does attaching to one that has no debugger code", { only = "luajit" }, function(t)
    unprepared.require_attaching(t)
    uv.fs_chmod(t.scratch, tonumber("755", 8))
    local nginx = start(t, { USER = "daemon", MASTER = "" }, commands.environment())
    await_workers(nginx)
    exercise(t, nginx, t:attach({ pid = nginx.pid }))
end)

test("the idle master is no failure of a reload", { only = "luajit" }, function(t)
    local blanks = { USER = "root", MASTER = "assert(require('moonstep').listen())" }
    local nginx = start(t, blanks, t:lua_environment())
    await_workers(nginx)
    local session = t:attach({ pid = nginx.pid })
    session:break_at("respond")
    session:start()
    hosts.get(t, nginx, "/?you")
    session:stopped_at("respond")
    local master
    for _, thread in ipairs(session:request("threads").threads) do
        master = thread.processId == nginx.pid and thread.id or master
    end
    assert(master)
    local text = t:read("handler.lua"):gsub("hello", "hi")
    local response = session:reload(t:path("handler.lua"), text)
    check.equal(response.replaced, { "handler.respond" })
    for _, failure in ipairs(response.failures or {}) do
        assert(failure.threadId ~= master, failure.message)
    end
end)

test("exec covers the workers of another user, and a reload", { only = "luajit" }, function(t)
    uv.fs_chmod(t.scratch, tonumber("755", 8))
    -- The web server's socket comes as descriptor 0, which the debugger needs for its commands.
    assert(t:spawn({ "mkfifo", "commands" }):finish())
    local input = assert(uv.fs_open(t:path("commands"), "r+", 0))
    t:defer(function()
        uv.fs_close(input)
    end)
    local wrapper = { "sh", "-c", 'NGINX="9;" exec "$0" exec "$@" 9<&0 <commands', t.cli }
    local nginx = start(t, { USER = "daemon", MASTER = "" }, commands.environment(), wrapper)
    local function enter(line)
        uv.fs_write(input, line .. "\n")
    end
    local function await_new_workers()
        local pids = {}
        for _ = 1, WORKERS do
            pids[nginx.stdout:expect("new worker (%d+)")] = true
        end
        check.equal(count(pids), WORKERS)
        return pids
    end
    enter(("logpoint handler.lua:%d new worker {ngx.worker.pid()}"):format(t:line("start")))
    enter(("break handler.lua:%d\ncontinue"):format(t:line("respond")))
    local pids = await_new_workers()
    reload(t)
    for pid in pairs(await_new_workers()) do
        pids[pid] = true
    end
    check.equal(count(pids), 2 * WORKERS)
    local response = hosts.get(t, nginx, "/?you")
    assert(pids[nginx.stdout:expect("of process (%d+) %(nginx: worker[^\n]*\nBreakpoint 2, ")])
    enter("continue")
    check.matches(response:all(), "hello you$")
    assert(uv.kill(tonumber(t:read("nginx.pid")), "sigterm"))
    check.contains(nginx:finish(), "The program exited with code 0.")
end)
