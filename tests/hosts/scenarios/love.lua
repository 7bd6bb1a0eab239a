-- Debian's LÖVE, with a window on a virtual screen.

local harness = require("harness")
local commands = require("harness.commands")
local hosts = require("harness.hosts")

local function prepare_game(t, environment, folder)
    t:write((folder or "") .. "conf.lua", [[
        function love.conf(settings)
            settings.window.width, settings.window.height = 64, 48
            settings.modules.audio, settings.modules.joystick = false, false
        end
    ]])
    -- Only its abstract socket is left, which goes when it is killed.
    local screen = t:spawn({ "Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix" })
    environment.DISPLAY, environment.SDL_VIDEODRIVER = ":" .. screen.stdout:line(), "x11"
    environment.HOME, environment.XDG_DATA_HOME = t.folder, t.folder
    return environment
end

harness.test("exec stops at the first line of an unchanged game", { only = "luajit" }, function(t)
    t:write("main.lua", "local width = love.graphics.getWidth()\nlove.event.quit(width)\n")
    commands.exec(t, { "love", "." }, "break main.lua:1\ncontinue\nnext\nprint width\ncontinue\n",
        { "Breakpoint 1, ", "main.lua:1", "\n64\n" }, { env = prepare_game(t, {}), code = 64 })
end)

harness.test("files are named from the game's folder", { only = "luajit" }, function(t)
    t:write("main.lua", "local other = 1\nprint(other)\n")
    t:write("game/main.lua", "local own = 7\nlove.event.quit(own)\n")
    commands.exec(t, { "love", "game" }, "break game/main.lua:2\ncontinue\ncontinue\n",
        { "Breakpoint 1, ", "game/main.lua:2", "quit(own)" },
        { env = prepare_game(t, {}, "game/"), code = 7 })
end)

harness.test("a breakpoint, a step, a reload and an error", { only = "luajit" }, function(t)
    t:write("subject.lua", hosts.SUBJECT)
    t:write("main.lua", [[
        assert(require("moonstep").listen({ port = 0 }))
        local subject = require("subject")
        io.stdout:setvbuf("line")
        function love.update()
            print(subject.greet((io.read())))
        end
    ]])
    local love = t:spawn({ "love", "." }, { env = prepare_game(t, t:lua_environment()) })
    local function greet(name)
        return love:write(name .. "\n").stdout
    end
    local session = hosts.attach(t, love):start()
    greet("warm"):expect("hello warm")
    local host = { greet = greet, api = "love.graphics.getWidth() == 64", filter = "uncaught" }
    hosts.exercise(t, session, host):expect("Error: subject.lua:%d+: attempt to index")
end)
