-- Settings as people type them.

local harness = require("harness")
local adapter = require("harness.adapter")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }
local SHOW_ARGUMENTS = "io.write(table.concat(arg, '|'))"

-- Gives what the program prints, and the session.
local function run(t, source, more, env)
    local session = adapter.start(t, env)
    session:begin("launch", adapter.configuration(t, source, more))
    check.equal(adapter.finish(session), 0)
    return adapter.output(session), session
end

test("one string is split as a shell would split it", ONCE, function(t)
    local line = [[ a  'b "c' "d \" e"f g\ h '' C:\dir $HOME * ~/x '~' é ]]
    local output = run(t, SHOW_ARGUMENTS, { args = line }, { HOME = "/home/me" })
    check.equal(output, [[a|b "c|d " ef|g h||C:\dir|$HOME|*|/home/me/x|~|é]])
    check.equal(run(t, SHOW_ARGUMENTS, { args = { "a b", 8080, true } }), "a b|8080|true")
    check.raises("'args' has a quote that is not closed", run, t, "", { args = "it's" })
end)

test("numbers and flags may be strings", ONCE, function(t)
    local program = t:launch("local x = 1 -- @entry")
    local session = adapter.start(t)
    local port = tostring(program.port)
    session:begin("attach", { port = port, stopOnEntry = "true", stopTimeout = "99.5" })
    session:stopped_at("entry", "entry")
    for _, bad in ipairs({ "47x", -1, 65536 }) do
        local other = adapter.start(t)
        check.raises("from 0 to 65535", other.begin, other, "attach", { port = bad })
    end
end)

test("an attach warns of a cwd that does not exist", ONCE, function(t)
    t:write("here/file", "")
    for folder, verify in pairs({ here = check.lacks, absent = check.contains }) do
        local program = t:launch("local x = 1 -- @entry")
        local session = adapter.start(t)
        session:begin("attach", { port = program.port, cwd = t:path(folder), stopOnEntry = true })
        session:stopped_at("entry", "entry")
        verify(session:console(), "of 'cwd' does not exist")
    end
end)

test("paths may start at home or at the workspace", ONCE, function(t)
    t:write("work/game/here", "game")
    t:write("work/show.lua", "io.write(io.open('here'):read())")
    local home = { HOME = t:path("work") }
    for _, more in ipairs({
        { cwd = "~/game", program = "~/show.lua" },
        { cwd = "./work/game", program = "../show.lua" },
        { cwd = "work/game/", program = "work/show.lua" },
        { cwd = "game", program = "show.lua", workspaceFolder = t:path("work") },
    }) do
        more.pathMappings = { localRoot = ".", remoteRoot = t.folder }
        more.skipFiles = "~/vendor/**"
        check.equal(run(t, "", more, home), "game", more.cwd)
    end
end)

test("a program is found on PATH, if it is written in Lua", function(t)
    local tool = t:write("bin/tool", "#!/usr/bin/env lua\nio.write('tool') -- @tool")
    t:write("bin/wrapper", "#!/bin/sh\nexec lua tool")
    t:write("tool/a folder of that name", "")
    local path = "/nowhere:" .. t:path("bin")
    local session = adapter.launch(t, "", { program = "tool", env = { PATH = path } })
    session:breakpoint(tool.path, 2)
    session:stopped_at("tool", "breakpoint")
    check.raises("not written in Lua", run, t, "", { program = "wrapper", env = { PATH = path } })
    check.raises("cannot run absent", run, t, "", { program = "absent" })
end)

test("runtimeArgs reach the interpreter, and errors still stop where they are raised", function(t)
    t:write("early.lua", "EARLY = 'early'")
    local session = adapter.launch(t, [[
        local seen = EARLY .. X .. table.concat({ arg[-4], arg[-3], arg[-2], arg[-1] }, " ")
        error(seen) -- @raise
    ]], { runtimeArgs = "-l early -e 'X = 1'" })
    session:stopped_at("raise", "exception")
    local options = t.runtime.stock and "-l early -e X = 1" or ""
    check.contains(session:evaluate("seen"), "early1" .. options)
end)

test("an envFile is read as people save it", ONCE, function(t)
    t:write(".env", "\239\187\191" .. table.concat({
        "# comment", "", "A=1", "export B = two words  # comment", [[C="x\ny \"q\"" # c]],
        [[D='a\n$A']], "E=", "F=p#ss=1", 'G="two', 'lines"', "H=file", "A=é",
    }, "\r\n"))
    local source = "for name in ('ABCDEFGH'):gmatch('.') do io.write(os.getenv(name), '|') end"
    check.equal(run(t, source, { envFile = ".env", env = { H = 7 } }),
        'é|two words|x\ny "q"|a\\n$A||p#ss=1|two\nlines|7|')
    for text, complaint in pairs({
        ["A=1\nsecret\n"] = "bad.env:2: expected NAME=VALUE",
        ["A='open\n"] = "bad.env:1: expected NAME=VALUE",
        ["\255\254A\0=\0"] = "UTF-16",
        [("#"):rep(2 << 20)] = "larger than 1 MB",
    }) do
        t:write("bad.env", text)
        check.raises(complaint, run, t, "", { envFile = "bad.env" })
    end
    check.raises("cannot read the envFile", run, t, "", { envFile = "absent" })
end)

test("an unknown key is named with the nearest real one", ONCE, function(t)
    local nearest = {
        stopOnEntyr = "stopOnEntry", stop_on_entry = "stopOnEntry", CWD = "cwd", arg = "args",
        runtimeExecutable = "runtime", pathMapping = "pathMappings",
    }
    local more = { sourceMaps = true }
    for key in pairs(nearest) do
        more[key] = true
    end
    local console = select(2, run(t, "", more)):console()
    check.contains(console, "'sourceMaps' is ignored.\n")
    for key, real in pairs(nearest) do
        check.contains(console, ("'%s' is ignored. The nearest is '%s'."):format(key, real))
    end
end)

test("neither an editor's own keys nor those of VS Code's schema warn", ONCE, function(t)
    local more = {
        type = "moonstep", request = "launch", name = "x", __sessionId = "1", preLaunchTask = "b",
        __configurationTarget = 6, ["dap-server-path"] = { "moonstep-cli" }, noDebug = false,
    }
    local manifest = assert(io.open(t.root .. "/clients/vscode/package.json")):read("a")
    local attributes = manifest:match('"configurationAttributes": (%b{})')
    for key in attributes:gmatch("\n" .. (" "):rep(14) .. '"(%w+)": {') do
        more[key] = key ~= "program" and key ~= "env" and require("moonstep.client").null or nil
    end
    check.equal(more.envFile ~= nil, true, "the schema was read")
    check.equal(select(2, run(t, "", more)):console(), "")
end)
