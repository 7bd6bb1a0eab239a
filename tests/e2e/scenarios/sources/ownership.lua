-- Names that lead to no file by themselves, or to the wrong one.

local harness = require("harness")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }
local UTIL = "local value = 1\nprint(value) -- @util\n"

local function hosted(file, name, attach)
    return { fixture = "asset_host.lua", args = { file.path, name }, attach = attach }
end

-- Runs to the end with one breakpoint, which must not stop. Gives why, and the console.
local function run_unbound(t, options, path, line)
    local program = t:launch(options)
    local session = program:attach(options.attach)
    session:breakpoint(path, line)
    session:breakpoint(t:write("last.lua", "return 1\n").path, 1)
    check.equal(session:start():wait().path, t:path("last.lua"))
    local breakpoint = session:set_breakpoints(path, { line })[1]
    check.equal(breakpoint.verified, false)
    return breakpoint.message, session:console()
end

local function then_last(options)
    table.move({ "last.lua", "@last.lua" }, 1, 2, #options.args + 1, options.args)
    return options
end

test("the terminal takes the end of a path, if one file has it", function(t)
    t:write("lib/deep/util.lua", UTIL)
    t:write("lib/myutil.lua", UTIL)
    for _, name in ipairs({ "util.lua", "deep/util.lua" }) do
        local main = "require('lib.myutil') require('lib.deep.util')"
        local commands = "break " .. name .. ":2\nrun\nprint value + 41\nquit\n"
        local output = terminal.run(t, main, commands)
        terminal.check(t, output, { "lib/deep/util.lua:2", "42" })
    end
end)

test("the end of a path that two files have binds to neither, and names both", function(t)
    local first = t:write("a/util.lua", UTIL)
    t:write("b/util.lua", "return 1\n")
    local options = then_last(hosted(first, "@a/util.lua"))
    local message = run_unbound(t, options, { path = "util.lua" }, 2)
    check.matches(message, "ambiguous.*/a/util.lua or .*/b/util.lua")
end)

test("advice for the terminal is an option that a shell can take", ONCE, function(t)
    local loaded = t:write("it's there/util.lua", UTIL)
    local mine = t:write("mine/util.lua", "return 1\n")
    local options = then_last(hosted(loaded, "@" .. loaded.path))
    options.attach = { initialize = { clientID = "moonstep-cli" } }
    local message = run_unbound(t, options, mine.path, 1)
    check.contains(message, ("--map '%s=%s'"):format(t:path("mine"), t:path("it'\\''s there")))
    check.lacks(message, "{")
end)

test("a name in another case binds when one file fits", function(t)
    local file = t:write("Scripts/PlayerShip.lua", UTIL)
    for _, name in ipairs({
        "@scripts/playership.lua", "scripts.playership", "@PLAYERSHIP.LUA",
        "@" .. file.path:lower(),
    }) do
        t:debug(hosted(file, name), "util"):stopped_at("util")
    end
end)

test("a name in another case binds in any script", function(t)
    local file = t:write("Écrans/Οδός/КорабльИгрокаСОченьДлиннымИменемФайла1.lua", UTIL)
    for _, name in ipairs({
        "@écrans/οδός/корабльигрокасоченьдлиннымименемфайла1.lua",
        "ÉCRANS.ΟΔΌΣ.КОРАБЛЬИГРОКАСОЧЕНЬДЛИННЫМИМЕНЕМФАЙЛА1",
    }) do
        t:debug(hosted(file, name), "util"):stopped_at("util")
    end
end)

test("a name in another case binds to neither of two files", function(t)
    local file = t:write("Scripts/Ship.lua", UTIL)
    t:write("Scripts/SHIP.lua", "local value = 1\nprint(value)\n")
    local message = run_unbound(t, then_last(hosted(file, "@scripts/ship.lua")), file.path, 2)
    check.contains(message, "ambiguous")
end)

test("cwd outranks a file of the same name beside the host", function(t)
    local game = t:write("game/main.lua", UTIL)
    local other = t:write("main.lua", "local other = 2\nprint(other)\n")
    local options = hosted(game, "@main.lua", { cwd = t:path("game") })
    t:debug(options, "util"):stopped_at("util")
    run_unbound(t, then_last(options), other.path, 2)
end)

test("neither the editor's folder nor cwd takes a file that is mapped elsewhere", function(t)
    local other = t:write("editor/main.lua", UTIL)
    local own = t:write("server/main.lua", UTIL)
    local mappings = { { localRoot = t:path("editor/sub"), remoteRoot = t:path("server") } }
    for _, attach in ipairs({
        { workspaceFolder = t:path("editor") },
        { cwd = t:path("editor"), pathMappings = mappings },
    }) do
        local program = t:launch({ script = "main.lua", cwd = t:path("server") })
        local session = program:attach(attach)
        local path = attach.cwd and t:path("editor/sub/main.lua") or own.path
        local breakpoints = { { line = t:line("util") } }
        session:request("setBreakpoints", { source = { path = path }, breakpoints = breakpoints })
        check.equal(session:start():wait().path, path)
        local _, problem = session:try("moonstep/reload", { source = { path = other.path } })
        check.contains(problem, "is not loaded")
    end
end)

test("cwd above the program's folder leaves it its own files", function(t)
    t:write("main.lua", "local other = 2\nprint(other)\n")
    t:write("game/main.lua", UTIL)
    local options = { script = "main.lua", cwd = t:path("game"), attach = { cwd = t.folder } }
    t:debug(options, "util"):stopped_at("util")
end)

test("a file that lacks the code's lines gives way to one that has them", function(t)
    local game = t:write("game/main.lua", "local a\nlocal b\nlocal c\nlocal d\n" .. UTIL)
    t:write("main.lua", "print(value)\n")
    t:debug(hosted(game, "@main.lua"), "util"):stopped_at("util")
end)

local IMPOSTOR = "load_text = loadstring or load\n" ..
    "load_text('local other = 2' .. ('\\n'):rep(8) .. 'other = 3', ...)()\n"

test("other code under a file's name is not shown against it", function(t)
    local file = t:write("lib/top.lua", "local value = 1\nvalue = 2\nprint(value)\n")
    t:write("main.lua", IMPOSTOR .. "dofile('last.lua')")
    for _, name in ipairs({ "@lib/top.lua", "@top.lua" }) do
        local message = run_unbound(t, { script = "main.lua", args = { name } }, file.path, 3)
        check.contains(message, "does not have the lines")
    end
end)

test("nor is it after the file itself has run", function(t)
    local file = t:write("top.lua", "local value = 1\nvalue = 2\nprint(value)\n")
    t:write("main.lua", "local top = loadfile('top.lua')\n" .. IMPOSTOR .. "top()")
    local session = t:launch({ script = "main.lua", args = { "@top.lua" } }):attach()
    session:breakpoint(file.path, 3)
    check.like(session:start():wait(), { path = file.path, line = 3 })
    check.equal(session:evaluate("value"), 2)
end)

local FENNEL = [[
;; Adds two numbers.

(fn add [left right]
  (let [sum (+ left right)]
    sum))

(print (add 1 2))
]]

test("a transpiler's file is not shown for code that has lost its lines", function(t)
    local original = t:write("add.fnl", FENNEL)
    local compiled = t:write("add.out", [[
        local function add(left, right)
          local sum = (left + right)
          return sum
        end
        return print(add(1, 2))
    ]])
    local options = then_last(hosted(compiled, "@add.fnl"))
    local message, console = run_unbound(t, options, original.path, 5)
    check.matches(message, "does not have the lines of .*add.fnl.*%-%-correlate")
    check.contains(console, "--correlate")

    t:write("add.out", (t:read("add.out"):gsub("return sum", "require('moonstep').breakpoint()")))
    local session = t:launch(options):attach()
    check.equal(session:start():wait().path, nil)
    check.contains(session:frame(1).source.origin, "lines")
end)

test("nor is it where only the last lines have slipped", function(t)
    local original = t:write("add.fnl", "(fn add [a b]\n  (+ a b))\n(add 1 2)\n")
    local compiled = t:write("add.out", "local function add(a, b)\nreturn a + b\nend\nadd(1, 2)")
    local message = run_unbound(t, then_last(hosted(compiled, "@add.fnl")), original.path, 3)
    check.contains(message, "see line 4")
end)

test("it is shown for code that has kept them", function(t)
    local original = t:write("add.fnl", FENNEL)
    local compiled = t:write("add.out", "\n\nlocal function add(left, right)\n" ..
        "local sum = (left + right)\nreturn sum end\n\nreturn print(add(1, 2))")
    local session = t:launch(hosted(compiled, "@add.fnl")):attach()
    session:breakpoint(original.path, 5)
    check.like(session:start():wait(), { path = original.path, line = 5 })
    check.equal(session:evaluate("sum"), 3)
end)
