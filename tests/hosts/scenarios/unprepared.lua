-- `attach --pid` to real hosts that have no debugger code.

local harness = require("harness")
local hosts = require("harness.hosts")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local LUAJIT = { only = "luajit" }

local function environment(t)
    unprepared.require_attaching(t)
    t:write("subject.lua", hosts.SUBJECT)
    local variables = t:lua_environment()
    variables.LUA_CPATH, variables.LSAN_OPTIONS = false, "detect_leaks=0"
    return variables
end

test("a program that waits in luv answers at once", { skip = { moonstep = "it has the debugger" } },
    function(t)
        t:require_debian_modules()
        environment(t)
        local program = unprepared.start(t, [[
            uv = require("luv")
            input = uv.new_pipe()
            input:open(0)
            input:read_start(function(_, line) if not line then input:close() end end)
            require("subject")
            print("ready")
            uv.run()
        ]])
        unprepared.await_sleep(program.pid)
        local session = t:attach({ pid = program.pid }):start()
        hosts.exercise_idle(t, session, { api = "input:is_active()" })
        check.equal({ program:finish() }, { "ready\n", "" })
    end)

test("an idle worker of nginx answers, and stops at a breakpoint", LUAJIT, function(t)
    local nginx = hosts.nginx(t, [[
        server {
            listen 127.0.0.1:$PORT;
            location /pid { content_by_lua_block { ngx.say("pid ", ngx.worker.pid()) } }
            location / {
                content_by_lua_block { ngx.print(require("subject").greet(ngx.var.args)) }
            }
        }
    ]], {}, environment(t))
    local function greet(name)
        return hosts.get(t, nginx, "/?" .. name)
    end
    greet("warm"):expect("hello warm")
    local worker = tonumber(hosts.get(t, nginx, "/pid"):expect("pid (%d+)\n"))
    unprepared.await_sleep(worker)
    check.like(unprepared.stack(t, worker).states, { { lua = "LuaJIT" } })
    local session = t:attach({ pid = worker }):start()
    check.equal(session:evaluate("ngx.worker.pid()"), worker)
    session:detach()

    session = t:attach({ pid = nginx.pid }):start()
    session:break_at("entered")
    local answer = greet("first")
    session:stopped_at("entered", "breakpoint")
    check.equal(session:evaluate("ngx.var.args"), "first")
    session:detach()
    answer:expect("hello first")
end)

test("a game in LÖVE stops at a breakpoint and an error", LUAJIT, function(t)
    local variables = environment(t)
    t:write("conf.lua", [[
        function love.conf(settings)
            settings.modules.window, settings.modules.graphics = false, false
            settings.modules.audio, settings.modules.joystick = false, false
        end
    ]])
    t:write("main.lua", [[
        local subject = require("subject")
        io.stdout:setvbuf("line")
        function love.update()
            local file = io.open("name")
            if file then
                local name = file:read()
                file:close()
                os.remove("name")
                print(subject.greet(name))
            end
        end
    ]])
    variables.HOME, variables.XDG_DATA_HOME, variables.SDL_VIDEODRIVER = t.folder, t.folder, "dummy"
    local love = t:spawn({ "love", "." }, { env = variables })
    local function greet(name)
        assert(os.rename(t:write("draft", name).path, t:path("name")))
        return love.stdout
    end
    greet("warm"):expect("hello warm")
    local session = t:attach({ pid = love.pid }):start()
    hosts.exercise(t, session, { greet = greet, api = "love.timer ~= nil", filter = "uncaught" })
end)

test("HAProxy, which sets its own hook, joins at its next request", { only = "lua5.3" }, function(t)
    local variables = environment(t)
    t:write("service.lua", [[
        core.register_service("greet", "http", function(applet)
            local text = "hello " .. applet.qs -- @greet
            applet:add_header("content-length", #text)
            applet:start_response()
            applet:send(text)
        end)
    ]])
    local haproxy = hosts.haproxy(t, [[
        global
            nbthread 2
            maxconn 20
            lua-load $FOLDER/service.lua
        frontend web
            mode http
            timeout client 1m
            bind fd@0
            http-request use-service lua.greet
]], variables)
    hosts.get(t, haproxy, "/?warm"):expect("hello warm")
    local session = t:attach({ pid = haproxy.pid }):start()
    session:break_at("greet")
    local answer = hosts.get(t, haproxy, "/?first")
    session:stopped_at("greet", "breakpoint")
    session:detach()
    answer:expect("hello first")
end)
