-- Debian's HAProxy, which gives each request's coroutine a count hook before every resume.

local uv = require("luv")
local harness = require("harness")
local hosts = require("harness.hosts")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local ON_ITS_LUA = { only = "lua5.3" }
local CONFIGURATION = [[
global
    nbthread 2
    maxconn 20
    tune.lua.forced-yield 100
    DIRECTIVE $FOLDER/service.lua
defaults
    mode http
    timeout client 1m
    timeout connect 1m
    timeout server 1m
frontend web
    bind fd@0
    http-request use-service lua.greet
]]
local SERVICE = [[
    assert(require("moonstep").listen({ port = 0 }))
    local function greeting(name)
        return "hello " .. name
    end
    core.register_service("greet", "http", function(applet)
        local name = applet.qs -- @first
        local total = 0
        for index = 1, 200 do
            total = total + index -- @add
        end
        core.msleep(1) -- @sleep
        local text = greeting(name) .. " " .. total -- @text
        if name == "broken" then
            text = text .. applet.missing -- @raise
        end
        applet:set_status(200)
        applet:add_header("content-length", #text)
        applet:start_response()
        applet:send(text)
    end)
]]

local function start(t, directive, traps)
    local source = t:write("service.lua", SERVICE)
    local configuration = CONFIGURATION:gsub("DIRECTIVE", directive)
    local environment = t:lua_environment()
    environment.MOONSTEP_TRAPS = traps
    local haproxy = hosts.haproxy(t, configuration, environment)
    local session = hosts.attach(t, haproxy)
    session:start()
    check.matches(hosts.get(t, haproxy, "/?warm"):all(), "hello warm 20100$")
    return haproxy, session, source
end

for _, case in ipairs({ { "lua-load" }, { "lua-load-per-thread" }, { "lua-load", "off" } }) do
    local name = table.concat(case, ", with traps ")
    test("a request stops, steps over a sleep and reloads: " .. name, ON_ITS_LUA, function(t)
        local haproxy, session, source = start(t, table.unpack(case))
        session:break_at("first")
        session:break_at("sleep")
        local response = hosts.get(t, haproxy, "/?one")
        session:stopped_at("first", "breakpoint")
        check.equal(session:evaluate("applet.sf:src() .. applet.path"), "127.0.0.1/")
        session:continue():stopped_at("sleep", "breakpoint")
        session:next()
        session:stopped_at("text", "step")
        session:setlocal(1, "name", "changed")
        session:request("moonstep/reload", {
            source = { path = source.path },
            text = SERVICE:gsub("hello", "goodbye"),
            threadId = session.stop.threadId,
        })
        session:detach()
        check.matches(response:all(), "^HTTP/1.%d 200.*goodbye changed 20100$")
    end)
end

test("when idle, a breakpoint says that it waits, and a request fails", ON_ITS_LUA, function(t)
    local haproxy, session, source = start(t, "lua-load")
    local threads = uv.fs_scandir(("/proc/%d/task"):format(haproxy.pid))
    for thread in uv.fs_scandir_next, threads do
        unprepared.await_sleep(tonumber(thread))
    end
    local request = session:send("evaluate", { expression = "1", context = "repl" })
    check.like(session:response(request), { success = false, message = "host idle" })
    check.like(session:set_breakpoints(source.path, { t:line("first") }), {
        { verified = false, message = "It will be set when the program next runs Lua." },
    })
    hosts.get(t, haproxy, "/?one")
    session:stopped_at("first", "breakpoint")
end)

test("an error in a request stops at its line", ON_ITS_LUA, function(t)
    local haproxy, session = start(t, "lua-load")
    session:break_on_errors({ "uncaught", "host" })
    hosts.get(t, haproxy, "/?broken")
    session:stopped_at("raise", "exception")
    check.contains(session:exception().description, "attempt to concatenate a nil value")
    check.equal(session:evaluate("total"), 20100)
end)

for _, traps in ipairs({ "on", "off" }) do
    test("a yielding count hook changes no hit: traps " .. traps, ON_ITS_LUA, function(t)
        local haproxy, session = start(t, "lua-load", traps)
        session:break_at("add", { condition = "(function() hits = (hits or 0) + 1 end)()" })
        for _ = 1, 5 do
            check.matches(hosts.get(t, haproxy, "/?many"):all(), "hello many 20100$")
        end
        session:break_at("sleep")
        hosts.get(t, haproxy, "/?last")
        session:stopped_at("sleep")
        check.equal(session:evaluate("hits"), 1200)
    end)
end

test("a breakpoint, a step, a reload and an error", ON_ITS_LUA, function(t)
    t:write("subject.lua", hosts.SUBJECT)
    t:write("service.lua", [[
        assert(require("moonstep").listen({ port = 0 }))
        local subject = require("subject")
        core.register_service("greet", "http", function(applet)
            local text = subject.greet(applet.qs)
            applet:set_status(200)
            applet:start_response()
            applet:send(text)
        end)
    ]])
    local configuration = CONFIGURATION:gsub("DIRECTIVE", "lua-load")
    local haproxy = hosts.haproxy(t, configuration, t:lua_environment())
    local session = hosts.attach(t, haproxy):start()
    local function greet(name)
        return hosts.get(t, haproxy, "/?" .. name)
    end
    greet("warm"):expect("hello warm")
    local api = "core.get_info().Name == 'HAProxy'"
    local failed = hosts.exercise(t, session, { greet = greet, api = api, filter = "host" })
    failed:expect("^HTTP/%S+ 500")
end)

test("core.done and txn:done are no errors", ON_ITS_LUA, function(t)
    t:write("service.lua", [[
        assert(require("moonstep").listen({ port = 0 }))
        core.register_action("leave", { "http-req" }, function(txn)
            local way = txn.sf:query()
            if way == "core" then core.done() end
            if way == "txn" then txn:done({ status = 204 }) end
            error("real") -- @raise
        end)
    ]])
    local configuration = CONFIGURATION:gsub("DIRECTIVE", "lua-load")
        :gsub("use%-service lua.greet", "lua.leave\n    http-request return status 200")
    local haproxy = hosts.haproxy(t, configuration, t:lua_environment())
    local session = hosts.attach(t, haproxy):start()
    for _, filters in ipairs({ { "uncaught" }, { "all" } }) do
        session:break_on_errors(filters)
        check.matches(hosts.get(t, haproxy, "/?core"):all(), "^HTTP/%S+ 200")
        check.matches(hosts.get(t, haproxy, "/?txn"):all(), "^HTTP/%S+ 204")
    end
    hosts.get(t, haproxy, "/?other")
    session:stopped_at("raise", "exception")
    check.lacks(session:console(), "Not stopping")
end)

for _, traps in ipairs({ "on", "off" }) do
    test("errors in a script's own coroutines stop once: traps " .. traps, ON_ITS_LUA, function(t)
        t:write("service.lua", [[
            assert(require("moonstep").listen({ port = 0 }))
            local function fail(way) error(way) end
            local function resume(...) coroutine.resume(coroutine.create(fail), ...) end
            core.register_action("fail", { "http-req" }, function()
                resume("resumed")
                coroutine.wrap(resume)("nested")
                coroutine.wrap(fail)("wrapped")
            end)
            core.register_action("finish", { "http-req" }, function()
                return -- @finish
            end)
        ]])
        local configuration = CONFIGURATION:gsub("DIRECTIVE", "lua-load"):gsub(
            "use%-service lua.greet",
            "lua.fail\n    http-request lua.finish\n    http-request return status 200"
        )
        local environment = t:lua_environment()
        environment.MOONSTEP_TRAPS = traps
        local haproxy = hosts.haproxy(t, configuration, environment)
        local session = hosts.attach(t, haproxy):start()
        session:break_at("finish")
        for filter, ways in pairs({ coroutine = { "resumed", "nested" }, host = { "wrapped" } }) do
            session:break_on_errors({ filter })
            local response = hosts.get(t, haproxy, "/")
            for _, way in ipairs(ways) do
                check.contains(session:wait().text, way)
                session:continue()
            end
            session:stopped_at("finish", "breakpoint")
            session:continue()
            check.matches(response:all(), "^HTTP/%S+ 200")
        end
    end)
end
