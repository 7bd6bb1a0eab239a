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

-- No breakpoint is set, and the debugger is there from the start or joins after the loads.
for _, listens_first in ipairs({ true, false }) do
    local when = listens_first and "after" or "before"
    harness.test("tuning files from " .. when .. " the listen", { only = "luajit" }, function(t)
        local listen = 'assert(require("moonstep").listen({ port = 0 }))\n'
        local files = {
            ["settings.lua"] = "return { gravity = 100 }",
            ["player.lua"] = "local SPEED = 100 return { speed = function() return SPEED end }",
            ["main.lua"] = (listens_first and listen or "") .. [[
                local settings, player, JUMP = require("settings"), require("player"), 100
            ]] .. (listens_first and "" or listen) .. [[
                love.filesystem.load("level.lua")()
                io.stdout:setvbuf("line")
                print("ready")
                function love.update()
                    love.timer.sleep(0.01)
                    if DONE then print(settings.gravity, player.speed(), JUMP, LEVEL.size) end
                end
            ]],
            ["level.lua"] = "LEVEL = { size = 100 }\n",
        }
        for file, text in pairs(files) do
            t:write("game/" .. file, text)
        end
        local environment = prepare_game(t, t:lua_environment(), "game/")
        local love = t:spawn({ "love", "game" }, { env = environment })
        local session = hosts.attach(t, love):start()
        love.stdout:expect("ready")
        for _, file in ipairs({ "settings.lua", "player.lua", "main.lua", "level.lua" }) do
            local text = files[file]:gsub("100", "200")
            local path = t:write("game/" .. file, text).path
            harness.check.equal(session:reload(path).leftOut, {}, file)
        end
        session:reload(t:write("game/level.lua", "LEVEL = { size = 200 } DONE = true").path)
        love.stdout:expect("200\t200\t200\t200")
    end)
end
