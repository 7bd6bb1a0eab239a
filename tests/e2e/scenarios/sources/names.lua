-- However the program names a chunk, it binds to the editor's file, and to no other.

local uv = require("luv")
local harness = require("harness")
local test, check = harness.test, harness.check

local SCRIPT = "local count = 1\ncount = count + 1 -- @inside\nprint(count)\n"

local function launch_host(t, ...)
    return t:launch({ fixture = "asset_host.lua", args = { ... } })
end

local function finish(session, program)
    session:continue()
    check.equal(session:wait_or_end(), nil, "a further stop")
    return program:finish()
end

test("relative and rooted names bind without a mapping", function(t)
    local lua = t:write("game/lua/test.lua", SCRIPT)
    local script = t:write("game/main/main.script", SCRIPT)
    local program = launch_host(t,
        lua.path, "lua/test.lua",
        lua.path, "@./game/lua/test.lua",
        script.path, "=main/main.script",
        script.path, "/main/main.script")
    local session = program:attach()
    session:break_at(lua.marks.inside)
    session:break_at(script.marks.inside)
    for _, source in ipairs({ lua, lua, script, script }) do
        session:continue():stopped_at(source.marks.inside, "breakpoint")
    end
    check.equal(finish(session, program), ("2\n"):rep(4))
end)

test("module names bind to files of mixed extensions", function(t)
    local modules = {
        { "Assets/Game/Director.lua", "Game.Director" },
        { "Assets/Game/Actor.lua.txt", "Game/Actor" },
        { "Assets/Game/Scene.lua.bytes", "@Game.Scene" },
        { "Assets/Game/Sound/init.lua", "Game.Sound" },
    }
    local words = {}
    for _, module in ipairs(modules) do
        module.source = t:write(module[1], SCRIPT)
        table.move(module, 1, 2, #words + 1, words)
    end
    local program = launch_host(t, table.unpack(words))
    local session = program:attach()
    for _, module in ipairs(modules) do
        session:break_at(module.source.marks.inside)
    end
    for _, module in ipairs(modules) do
        session:continue():stopped_at(module.source.marks.inside)
    end
    finish(session, program)
end)

test("a step into a module opens a file that has no breakpoint", function(t)
    local module = t:write("Assets/Game/Director.lua.txt", "print(1) -- @first\n")
    local session = t:debug(
        { fixture = "asset_host.lua", args = { module.path, "Game.Director" } }, "run")
    session:step_in()
    session:stopped_at("first")
end)

test("files of one name are never confused", function(t)
    local wanted, other = t:write("A/a.lua", SCRIPT), t:write("B/a.lua", SCRIPT)
    local upper, lower = t:write("A/AA.lua", SCRIPT), t:write("B/aa.lua", SCRIPT)
    local program = launch_host(t,
        other.path, "@B/a.lua", wanted.path, "@A/a.lua",
        lower.path, "B.aa", upper.path, "A.AA")
    local session = program:attach()
    session:break_at(wanted.marks.inside)
    session:break_at(upper.marks.inside)
    session:stopped_at(wanted.marks.inside)
    session:continue():stopped_at(upper.marks.inside)
    finish(session, program)
end)

test("a bare name that fits two files is reported, not guessed", function(t)
    local first, second = t:write("A/a.lua", SCRIPT), t:write("B/a.lua", SCRIPT)
    local session, program = t:debug([[
        local file = assert(io.open("B/a.lua"))
        local code = "return function() " .. file:read("*a") .. " end"
        local run = (loadstring or load)(code, "a.lua")()
        run() -- @loaded
    ]], "loaded")
    local breakpoint = session:break_at(first.marks.inside)
    check.equal(breakpoint.verified, false)
    check.contains(breakpoint.message, "'a.lua' is ambiguous")
    check.contains(breakpoint.message, second.path)
    finish(session, program)
end)

for _, case in ipairs({
    { name = "the link is run", script = "link.lua", breakpoint = "real/script.lua" },
    { name = "the link is edited", script = "real/script.lua", breakpoint = "link.lua" },
    { name = "the folder is a link", script = "folder/script.lua", breakpoint = "real/script.lua" },
}) do
    test("a breakpoint hits when " .. case.name, function(t)
        t:write("real/script.lua", SCRIPT)
        assert(uv.fs_symlink("real/script.lua", t:path("link.lua")))
        assert(uv.fs_symlink("real", t:path("folder")))
        t:source(case.breakpoint)
        t:debug({ script = case.script }, "inside"):stopped_at("inside")
    end)
end

test("odd paths and CRLF bind unaided", function(t)
    local name = "脚本 (copy)/[1] 100% é.lua"
    local source = SCRIPT:gsub("\n", "\r\n")
    t:debug({ name = name, source = source, script = name }, "inside"):stopped_at("inside")
end)

test("a file whose name is not UTF-8 is served by reference", function(t)
    t:write("\xBD\xC5\xB1\xBE.lua", "return function()\n    return 1 -- @inside\nend\n")
    local session = t:debug([[
        local run = dofile("\189\197\177\190.lua")
        run() -- @call
    ]], "call")
    local stop = session:step_in()
    check.equal({ stop.path, stop.line }, { nil, t:line("inside") })
    local reference = stop.frame.source.sourceReference
    check.contains(session:request("source", { sourceReference = reference }).content, "@inside")
end)

test("an editor may name its files by URI", function(t)
    local program = t:launch({ name = "a b/main.lua", source = SCRIPT })
    local session = program:attach({ initialize = { pathFormat = "uri" } })
    local uri = "file://" .. program.path:gsub(" ", "%%20")
    session:breakpoint({ path = uri }, t:line("inside"))
    check.equal(session:wait().path, uri)
end)

for _, editor in ipairs({
    { name = "another machine", root = "/home/someone/kong", separator = "/" },
    { name = "Windows", root = "C:\\Work\\kong", separator = "\\" },
}) do
    test("one mapping serves an editor on " .. editor.name .. " in both directions", function(t)
        local function on_editor(...)
            return table.concat({ editor.root, ... }, editor.separator)
        end
        t:write("share/kong/plugins/handler.lua", SCRIPT)
        local program = t:launch({
            name = "share/kong/init.lua",
            source = "dofile('share/kong/plugins/handler.lua')\nreturn",
        })
        local mapping = { localRoot = editor.root, remoteRoot = t:path("share/kong") }
        local session = program:attach({ pathMappings = { mapping } })
        session:breakpoint({ path = on_editor("plugins", "handler.lua") }, t:line("inside"))
        check.equal(session:wait().path, on_editor("plugins", "handler.lua"))
        check.equal(session:frame(3).source.path, on_editor("init.lua"))
    end)
end

test("wrong mappings are refused, and the next client attaches", function(t)
    local program = t:launch(SCRIPT)
    local refused = program:connect()
    check.raises("remoteRoot", function()
        refused:begin("attach", { pathMappings = { { localRoot = "/a" } } }):start()
    end)
    refused:request("disconnect")
    refused:close()
    program:attach():start()
    check.equal(program:finish(), "2\n")
end)

test("a program that changed its folder before it listened still binds", function(t)
    t:require_debian_modules()
    t:write("elsewhere/unrelated.txt", "")
    local program = t:launch({
        listen = false,
        script = "main.lua",
        source = [[
            local moonstep = require("moonstep")
            assert(require("lfs").chdir("elsewhere"))
            moonstep.listen({ port = 0, wait = true })
            print("done") -- @inside
        ]],
    })
    program:await_port()
    local session = program:attach()
    session:break_at("inside")
    session:stopped_at("inside")
end)
