-- Debian's nginx with its Lua module and two workers.

local harness = require("harness")
local compiled = require("harness.compiled")
local hosts = require("harness.hosts")
local test, check = harness.test, harness.check

local LISTEN = "assert(require('moonstep').listen({ port = 0 }))"
local CONFIGURATION = [[
    init_by_lua_block { $MASTER }
    init_worker_by_lua_block { $WORKER }
    server {
        listen 127.0.0.1:$PORT;
        location / { content_by_lua_block { require("handler").respond() } }
        location /greet {
            content_by_lua_block { ngx.print(require("subject").greet(ngx.var.args)) }
            log_by_lua_block { local _ = ngx.var.uri } # It runs on the main coroutine.
        }
    }
]]

local function start(t, master, worker, worker_count)
    t:write("handler.lua", [[
        return { respond = function()
            local greeting = "hello " .. ngx.var.args
            ngx.ctx.user = "user of " .. ngx.var.args
            ngx.sleep(0.001) -- @sleep
            ngx.print(greeting) -- @print
        end }
    ]])
    t:write("subject.lua", hosts.SUBJECT)
    local blanks = { MASTER = master, WORKER = worker, WORKERS = worker_count or 2 }
    return hosts.nginx(t, CONFIGURATION, blanks, t:lua_environment())
end

-- A stopped worker accepts nothing, so the second request must go to the other one.
local function stop_both_workers(t, nginx)
    local sessions = { hosts.attach(t, nginx), hosts.attach(t, nginx) }
    for _, session in ipairs(sessions) do
        session:break_at("sleep")
        session:start()
    end
    local stopped, responses = {}, {}
    for number, name in ipairs({ "first", "second" }) do
        responses[number] = hosts.get(t, nginx, "/?" .. name)
        stopped[number] = hosts.next_to_stop(sessions)
        stopped[number]:stopped_at("sleep", "breakpoint")
        check.equal(stopped[number]:evaluate("greeting"), "hello " .. name)
        check.equal(stopped[number]:evaluate("ngx.var.request_uri"), "/?" .. name)
        local hover = stopped[number]:request("evaluate", {
            expression = "ngx.var.args", context = "hover", frameId = stopped[number]:frame().id,
        })
        check.equal(stopped[number]:variables(hover)[1].value, ("%q"):format(name))
    end
    assert(stopped[1]:evaluate("ngx.worker.id()") ~= stopped[2]:evaluate("ngx.worker.id()"))
    for number, session in ipairs(stopped) do
        session:next()
        session:stopped_at("print", "step")
        session:setlocal(1, "greeting", "changed " .. number)
        session:detach()
        check.matches(responses[number]:all(), "^HTTP/1.1 200.*changed " .. number .. "$")
    end
    check.matches(hosts.get(t, nginx, "/?third"):all(), "hello third$")
end

test("each worker listens, and stops in a request", { only = "luajit" }, function(t)
    local nginx = start(t, "", LISTEN)
    stop_both_workers(t, nginx)
end)

test("workers forked from a listening master get ports", { only = "luajit" }, function(t)
    -- A forked child starts its server when it first runs Lua.
    local nginx = start(t, LISTEN, "require('handler')")
    nginx.stderr:expect("listening on %S+\n")
    stop_both_workers(t, nginx)
end)

test("evaluation, conditions and log messages see the request", { only = "luajit" }, function(t)
    local nginx = start(t, "", LISTEN, 1)
    local session = hosts.attach(t, nginx)
    session:break_at("sleep", { logMessage = "{ngx.req.get_method()} {ngx.var.args}" })
    session:break_at("print", { condition = "ngx.req.get_uri_args().stop" })
    session:start()
    check.matches(hosts.get(t, nginx, "/?pass"):all(), "hello pass$")
    local response = hosts.get(t, nginx, "/?stop")
    session:wait()
    session:stopped_at("print", "breakpoint")
    check.equal({ session:evaluate("ngx.var.request_uri, ngx.ctx.user, ngx.status") },
        { "/?stop", "user of stop", 0 })
    session:evaluate("ngx.status = 201; ngx.header.x_debugger = ngx.req.get_method()")
    for _, code in ipairs({
        "ngx.sleep(0.001)",
        "ngx.location.capture('/')",
        "ngx.thread.spawn(print)",
        "ngx.exit(500)",
        "ngx.flush(true)",
        "coroutine.wrap(function() end)()",
        "coroutine.resume(coroutine.create(function() end))",
        "ngx.socket.tcp():connect('127.0.0.1', ngx.var.server_port)",
        "require('ngx.semaphore').new():wait(0.001)",
    }) do
        check.raises("would yield to nginx", session.evaluate, session, code)
    end
    for code, result in pairs({
        ["require('ngx.semaphore').new(2):count()"] = 2,
        ["require('ngx.semaphore').new():post()"] = true,
        ["require('ngx.semaphore').new(1):wait(5)"] = true,
        ["select(2, require('ngx.semaphore').new():wait(0))"] = "timeout",
        ["ngx.socket.tcp():settimeout(1) == nil"] = true,
        ["select(2, ngx.socket.tcp():close())"] = "closed",
        ["type(coroutine.create(function() end))"] = "thread",
    }) do
        check.equal(session:evaluate(code), result, code)
    end
    check.equal(session:shown("Locals").greeting, '"hello stop"')
    check.contains(session:console(), "GET pass\nGET stop\n")
    session:detach()
    check.matches(response:all(), "^HTTP/1.1 201.*debugger: GET.*hello stop$")
end)

test("breakpoints and steps work in inline blocks", { only = "luajit" }, function(t)
    local configuration = CONFIGURATION:gsub("location / {[^\n]*", [[
        location / {
            access_by_lua_block {
                ngx.ctx.visits = { "}" } -- @access
            }
            content_by_lua_block {
                local text = string.rep( -- @content
                    "ab",
                    #ngx.ctx.visits + 1
                )
                ngx.print(text) -- @print
            }
        }
    ]])
    local blanks = { MASTER = "", WORKER = LISTEN, WORKERS = 1 }
    local nginx = hosts.nginx(t, configuration, blanks, t:lua_environment())
    local session = hosts.attach(t, nginx)
    session:break_at("access")
    session:breakpoint({ path = "nginx.conf" }, t:line("content"))
    session:start()
    for _ = 1, 2 do
        local response = hosts.get(t, nginx, "/")
        session:wait()
        session:stopped_at("access", "breakpoint")
        session:continue():stopped_at("content", "breakpoint")
        session:next()
        session:stopped_at("print", "step")
        check.equal(session:evaluate("text"), "abab")
        check.like(session:break_at("access"), { verified = true, line = t:line("access") })
        check.equal(session:breakpoint(t:path("nginx.conf"), 3).verified, false)
        check.raises("reload nginx", session.reload, session, t:path("nginx.conf"))
        session:continue()
        check.matches(response:all(), "abab$")
    end
end)

test("an inline block binds in any form, or says why not", { only = "luajit" }, function(t)
    local long = t:write("a-rather-long-name-for-a-virtual-host.example.internal.conf", [[
        location /long { content_by_lua_block {
            ngx.print("long") -- @long
        } }
        location /twin { content_by_lua_block { ngx.print("same") } }
    ]])
    local configuration = CONFIGURATION:gsub("location / {[^\n]*", [[
        include a-rather-*.conf;
        location /same { content_by_lua_block { ngx.print("same") } }
        location /brace {
            set $quoted "content_by_lua_block { ${uri}"; # It's no block.
            content_by_lua_block
            {
                ngx.print("brace") -- @brace
            }
        }
        location /string {
            content_by_lua '
                local text = \'string\' -- @string
                ngx.print(text)
            '
            ;
        }
    ]])
    local blanks = { MASTER = "", WORKER = LISTEN, WORKERS = 1 }
    local nginx = hosts.nginx(t, configuration, blanks, t:lua_environment())
    local session = hosts.attach(t, nginx)
    for _, marker in ipairs({ "brace", "string", "long" }) do
        session:break_at(marker)
    end
    session:start()
    check.matches(hosts.get(t, nginx, "/same"):all(), "same$")
    for _, marker in ipairs({ "brace", "string", "long" }) do
        local response = hosts.get(t, nginx, "/" .. marker)
        session:wait()
        session:stopped_at(marker, "breakpoint")
        if marker == "long" then
            local twin = session:set_breakpoints(long.path, { 4, 1000 })
            check.matches(twin[1].message, "same text as 'content_by_lua%(nginx.conf:%d+%)'")
            check.like(twin, { { reason = "failed" }, { reason = "pending" } })
            check.lacks(twin[2].message, "same text")
        end
        session:continue()
        check.matches(response:all(), marker .. "$")
    end

    local mark = t:mark("brace")
    local file = assert(io.open(mark.path))
    local text = file:read("a")
    file:close()
    assert(assert(io.open(mark.path, "w")):write(("#\n"):rep(100), text)):close()
    local moved = session:set_breakpoints(mark.path, { mark.line + 100 })
    check.contains(moved[1].message, "The file has changed since nginx read it")
end)

test("list tells a waiting worker from the master process", { only = "luajit" }, function(t)
    local nginx = start(t, "", "assert(require('moonstep').listen({ port = 0, wait = true }))", 1)
    local address = nginx.stderr:expect("listening on (%S+)")
    local listing = t:spawn({ t.cli, "list" }):finish()
    local row = address:gsub("%p", "%%%0") .. " +LuaJIT +child of " .. ("%d"):format(nginx.pid)
    check.matches(listing, row)
    t:attach({ address = address }):start():detach()
    nginx:signal("sigterm"):wait()
end)

local function starter(t)
    local handler = "return { respond = function() ngx.print(loadfile(%q)()) end }"
    t:write("handler.lua", handler:format(t:path("workload.lua")))
    return function(environment)
        local blanks = { MASTER = "", WORKER = LISTEN, WORKERS = 1 }
        local nginx = hosts.nginx(t, CONFIGURATION, blanks, environment)
        return hosts.attach(t, nginx), function()
            local response = hosts.get(t, nginx, "/")
            return function()
                return response:all():match("\r\n\r\n(.*)")
            end
        end
    end
end

test("its LuaJIT compiles and hits as often as with hooks", { only = "luajit" }, function(t)
    compiled.compare_hits(t, 3, starter(t))
end)

test("its LuaJIT overflows as it does without a debugger", { only = "luajit" }, function(t)
    compiled.overflow_stack(t, starter(t))
end)

test("its LuaJIT stops once for each overflow", { only = "luajit" }, function(t)
    compiled.stop_at_overflows(t, starter(t))
end)

test("its LuaJIT's compiled loops can be paused", { only = "luajit" }, function(t)
    compiled.pause_loops(t, starter(t))
end)

test("a breakpoint, a step, a reload and an error", { only = "luajit" }, function(t)
    local nginx = start(t, "", LISTEN, 1)
    local session = hosts.attach(t, nginx):start()
    local function greet(name)
        return hosts.get(t, nginx, "/greet?" .. name)
    end
    check.matches(greet("nobody"):all(), "^HTTP/1.1 500")
    check.contains(session:event("output").output, "the filter 'host' is off")
    local api = "ngx.var.uri == '/greet'"
    local failed = hosts.exercise(t, session, { greet = greet, api = api, filter = "host" })
    check.matches(failed:all(), "^HTTP/1.1 500")
end)

for place, listeners in pairs({ worker = { "", LISTEN }, master = { LISTEN, "" } }) do
    test("an idle worker answers, reloads and quits: " .. place, { only = "luajit" }, function(t)
        local nginx = start(t, listeners[1], listeners[2], 1)
        if place == "master" then
            nginx.stderr:expect("listening on %S+\n")
        end
        local session = hosts.attach(t, nginx):start()
        check.matches(hosts.get(t, nginx, "/greet?once"):all(), "hello once$")
        check.raises("no request", session.evaluate, session, "ngx.var.uri")
        hosts.exercise_idle(t, session, { api = "ngx.worker.id() == 0" })

        nginx:signal("sighup")
        session = hosts.attach(t, nginx):start()
        check.equal(session:evaluate("package.loaded.subject"), nil)
        nginx:signal("sigquit")
        check.lacks(select(2, nginx:finish()), "[alert]")
    end)
end

test("a request that starts the server is left whole while idle", { only = "luajit" }, function(t)
    local nginx = start(t, "", "", 1)
    t:write("handler.lua", [[
        return { respond = function()
            local release = require("ngx.semaphore").new()
            package.loaded.release = release
            assert(require("moonstep").listen({ port = 0 }))
            release:wait(60)
            ngx.print(ngx.var.args)
        end }
    ]])
    t:write("subject.lua", "return { greet = function() package.loaded.release:post() end }")
    local response = hosts.get(t, nginx, "/?waiting")
    local session = hosts.attach(t, nginx):start()
    check.equal(session:evaluate("type(package.loaded.release)"), "table")
    hosts.get(t, nginx, "/greet?")
    check.matches(response:all(), "waiting$")
end)

test("an error that coroutine.resume catches is not the host's", { only = "luajit" }, function(t)
    local nginx = start(t, "", LISTEN, 1)
    t:write("handler.lua", [[
        local function fail()
            ngx.sleep(0.001)
            error("failed") -- @raise
        end
        local ways = {
            resume = function() coroutine.resume(coroutine.create(fail)) end,
            assert = function() assert(coroutine.resume(coroutine.create(fail))) end,
            wrap = function() coroutine.wrap(fail)() end,
            thread = function() ngx.thread.wait(ngx.thread.spawn(fail)) end,
        }
        return { respond = function() ways[ngx.var.args]() end }
    ]])
    local session = hosts.attach(t, nginx):start()
    session:break_on_errors({ "host", "coroutine" })
    local filters = { resume = "coroutine", assert = "coroutine", wrap = "host", thread = "host" }
    for way, filter in pairs(filters) do
        local response = hosts.get(t, nginx, "/?" .. way)
        session:stopped_at("raise", "exception")
        check.equal(session:exception().exceptionId, filter, way)
        session:continue()
        check.matches(response:all(), "^HTTP/")
    end
end)
