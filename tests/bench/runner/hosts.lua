-- The sections on what a host of a stock Lua pays: with a large heap, and in nginx under load.

local uv = require("luv")
local hosts = require("harness.hosts")
local measure = require("runner.measure")
local report = require("runner.report")

local HEAP_MEGABYTES = 1024
local WORKERS = 64
local BATCHES, BATCH_SIZE = 40, 200

local sections = {}

local function time_large_heap(context, megabytes)
    local source = context:source(measure.FOLDER .. "/fixtures/large_heap.lua")
    local program = context:launch({
        script = source.path, args = { tostring(megabytes) }, listen = false,
    })
    local function lap()
        program:write("\n")
        return tonumber(program.stdout:line()) * 1000
    end
    local port = program:await_port()
    local times = { lap() }
    local session = measure.attach(context, { port = port }):start()
    for index = 2, 3 do
        session:set_breakpoints(source.path, {})
        lap()
        session:set_breakpoints(source.path, { context:line("describe") })
        times[index] = lap()
    end
    program:write("end\n")
    assert(session:wait().line == context:line("describe"))
    program:signal("sigkill"):wait()
    return times
end

function sections.heap(options)
    local megabytes = math.ceil(HEAP_MEGABYTES * options.scale)
    report.heading(("heap: processor time with %d MB of objects"):format(megabytes),
        { "listen", "breakpoint", "later" })
    for _, runtime in ipairs(measure.stock_luas(options)) do
        local times = measure.within(runtime, time_large_heap, megabytes)
        report.row(runtime.name, { times[1], times[2] }, "%.0f ms", { at_most = 300 })
        report.row("  after all were removed", { false, false, times[3] }, "%.0f ms",
            { at_most = 10 })
    end
end

local CONFIGURATION = [[
    keepalive_requests 1000000;
    init_by_lua_block { $MASTER }
    init_worker_by_lua_block { $WORKER }
    server {
        listen 127.0.0.1:$PORT;
        location / { content_by_lua_block { require("handlers")[ngx.var.uri:sub(2)]() } }
    }
]]

-- A request for `proof` must stop at the breakpoint, after the timed part.
local NGINX_CASES = {
    { name = "Plain" },
    { name = "A breakpoint in another handler", mark = "other_handler", proof = "/other" },
    { name = "A breakpoint on a cold branch", mark = "cold_branch", proof = "/work?last=1" },
}

local function request(target)
    return ("GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n"):format(target)
end

-- Pipelines the requests on one connection. Gives a response, and nginx's clock after the last.
local function send_load(socket, batches)
    local total, clock
    for _ = 1, batches do
        socket:write(request("/work"):rep(BATCH_SIZE) .. request("/clock"))
        total = socket:expect("total (%S+)\n")
        clock = socket:expect("clock (%S+)\n")
    end
    return total, tonumber(clock)
end

local function time_nginx(context, case, batches)
    local source = context:source(measure.FOLDER .. "/fixtures/handlers.lua")
    local nginx = hosts.nginx(context, CONFIGURATION, {
        MODULES = measure.FOLDER .. "/fixtures",
        WORKERS = 1,
        MASTER = "",
        WORKER = case.mark and "assert(require('moonstep').listen({ port = 0 }))" or "",
    }, context:lua_environment())
    local socket = context:socket(nginx.port)
    send_load(socket, 1)
    local session
    if case.mark then
        local port = tonumber(nginx.stderr:expect("listening on %S+:(%d+)\n"))
        session = measure.attach(context, { port = port }):start()
        session:set_breakpoints(source.path, { context:line(case.mark) })
    end
    local _, started = send_load(socket, 2)
    local total, ended = send_load(socket, batches)
    if session then
        socket:write(request(case.proof))
        assert(session:wait().line == context:line(case.mark))
    end
    return total, { request = (ended - started) / (batches * BATCH_SIZE) * 1e6 }
end

local function has_nginx()
    local is_unpacked = uv.fs_stat(measure.FOLDER .. "/../../build/servers") ~= nil
    if not is_unpacked then
        print("Skipped: tests/hosts/unpack-servers has not been run.")
    end
    return is_unpacked
end

function sections.nginx(options)
    report.heading("nginx: processor time for each request", { "time", "ratio" })
    if not has_nginx() then
        return
    end
    local batches = math.ceil(BATCHES * options.scale)
    local costs = measure.side_by_side(options.repeats or 5, NGINX_CASES, function(case)
        return measure.within(measure.LUAJIT, time_nginx, case, batches)
    end)
    for index, case in ipairs(NGINX_CASES) do
        report.row(case.name, { costs[index].request, costs[index].request / costs[1].request },
            { "%.1f us", report.RATIO }, case.mark and { at_most = 1.05, column = 2 })
    end
end

-- Each time ends when the last worker has done its part.
local function time_workers(context, count)
    local source = context:write("worker.lua", 'io.stderr:write("started\\n") -- @started')
    local nginx = hosts.nginx(context, CONFIGURATION, {
        MODULES = measure.FOLDER .. "/fixtures",
        WORKERS = count,
        MASTER = "assert(require('moonstep').listen({ port = 0 }))",
        WORKER = ("dofile(%q)"):format(source.path),
    }, context:lua_environment())
    local function await_workers()
        for _ = 1, count do
            nginx.stderr:expect("started\n")
        end
    end
    local function reload()
        nginx:signal("sighup")
        await_workers()
    end
    await_workers()
    local session
    local times = {}
    times.attach = measure.milliseconds(function()
        session = measure.attach(context, { pid = nginx.pid }):start()
        assert(#session:threads() == count + 1)
    end)
    times.breakpoint = measure.milliseconds(function()
        session:breakpoint(source.path, context:line("started"), { logMessage = "reached" })
    end)
    times.reload = measure.milliseconds(reload)
    for _ = 1, count do
        session:event("output", function(body)
            return body.output == "reached\n"
        end)
    end
    session:detach()
    times.plain_reload = measure.milliseconds(reload)
    return times
end

function sections.workers(options)
    local count = math.ceil(WORKERS * options.scale)
    report.heading(("workers: the wall clock, for an nginx with %d"):format(count), { "time" })
    if not has_nginx() then
        return
    end
    local times = measure.within(measure.LUAJIT, time_workers, count)
    report.row("Attaching to the master and all workers", { times.attach }, "%.0f ms")
    report.row("Setting a logpoint in all", { times.breakpoint }, "%.0f ms")
    report.row("A reload, with the logpoint hit in each", { times.reload }, "%.0f ms")
    report.row("  with no client", { times.plain_reload }, "%.0f ms")
end

return sections
