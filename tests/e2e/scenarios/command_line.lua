-- The command line of lua5.4. The same tests run on lua5.4 itself, which proves them right.

local harness = require("harness")
local check = harness.check

local OTHER = "the command line of another version"
local SKIP = { ["lua5.1"] = OTHER, ["lua5.2"] = OTHER, ["lua5.3"] = OTHER, ["lua5.5"] = OTHER }
SKIP.luajit = OTHER

local function test(name, body)
    harness.test(name, { skip = SKIP }, body)
end

local function start(t, words, options)
    return t:spawn({ t.runtime.program, table.unpack(words) }, options)
end

local function output(t, words, options)
    return (start(t, words, options):finish())
end

local function failure(t, words, options)
    return select(2, start(t, words, options):finish(1))
end

-- Runs the prompt on a pseudo-terminal, and waits until it is ready.
local function start_terminal(t)
    local command = { "script", "--quiet", "--return", "--command", 'exec "$PROGRAM"', "/dev/null" }
    local environment = { PROGRAM = t.runtime.program, TERM = "dumb", LC_ALL = "C" }
    environment.HOME, environment.SHELL = t.folder, "/bin/sh"
    local terminal = t:spawn(command, { env = environment })
    terminal.stdout:expect("Lua 5%.4.-\n> ")
    return terminal
end

test("-e and -l run in order, before the script", function(t)
    t:write("greeting.lua", "print('loaded', count) return 'hello'")
    t:write("main.lua", "print(count, greeting, alias)")
    local words = { "-e", "count = 1", "-lgreeting", "-ecount = 2", "-l", "alias=greeting" }
    table.insert(words, "main.lua")
    check.equal(output(t, words), "loaded\t1\n2\thello\thello\n")
end)

test("arg holds every word, with the script at 0", function(t)
    t:write("-", "print(arg[-3], arg[-1], arg[0], #arg, ...)")
    local expected = t.runtime.program .. "\t--\t-\t3\t-e\t\ttwo words\n"
    check.equal(output(t, { "-W", "--", "-", "-e", "", "two words" }), expected)
    check.equal(output(t, { "-e", "print(arg[0], #arg)" }), t.runtime.program .. "\t2\n")
end)

test("a script comes from standard input", function(t)
    check.equal(output(t, {}, { input = "print(1)" }), "1\n")
    check.equal(output(t, { "-", "a", "-b" }, { input = "print(...)" }), "a\t-b\n")
    check.equal(output(t, { "-e", "print(1)" }, { input = "print(2)" }), "1\n")
    check.contains(select(2, start(t, {}, { input = "error('shown')" }):finish(0)), "shown")
end)

test("a byte order mark and a first line with # keep the line numbers", function(t)
    local source = "\xEF\xBB\xBF#!/usr/bin/env lua\r\n\r\nerror('third')\r\n"
    t:write("café script.lua", source)
    check.contains(failure(t, { "café script.lua" }), "café script.lua:3: third")
    check.contains(failure(t, { "-" }, { input = source }), "stdin:3: third")
end)

test("the environment sets up the state, unless -E is given", function(t)
    t:write("init.lua", "origin = 'file'")
    local function origin(environment, option)
        return output(t, { "-e", "io.write(tostring(origin))", option }, { env = environment })
    end
    check.equal(origin({ LUA_INIT = "origin = 'text'" }), "text")
    check.equal(origin({ LUA_INIT = "origin = 'text'", LUA_INIT_5_4 = "@init.lua" }), "file")
    check.equal(origin({ LUA_INIT = "origin = 'text'" }, "-E"), "nil")
    check.contains(failure(t, {}, { env = { LUA_INIT = "error('no')" } }), "LUA_INIT:1: no")

    local function path(value, option)
        return output(t, { "-e", "io.write(package.path)", option }, { env = { LUA_PATH = value } })
    end
    local default = path("ignored", "-E")
    check.contains(default, "/usr/share/lua/5.4/?.lua")
    check.equal(path("a;;b"), "a;" .. default .. ";b")
    check.equal(path(";;"), default)
end)

test("warnings are off until -W or @on", function(t)
    local function warnings(...)
        return select(2, start(t, { ... }):finish())
    end
    check.equal(warnings("-e", "warn('a') warn('@on') warn('b', 'c')"), "Lua warning: bc\n")
    check.equal(warnings("-W", "-e", "warn('a') warn('@off') warn('b')"), "Lua warning: a\n")
end)

test("the exit code tells how the program ended", function(t)
    check.matches(output(t, { "-v" }), "^Lua 5%.4%.%d")
    start(t, { "-e", "os.exit(42)" }):finish(42)
    local closing = "local _ <close> = setmetatable({}, { __close = function() print(1) end })"
    check.equal(start(t, { "-e", closing .. " os.exit(false, true)" }):finish(1), "1\n")
    check.equal(
        failure(t, { "-e", "error('bad')" }),
        t.runtime.program .. ": (command line):1: bad\nstack traceback:\n"
            .. "\t[C]: in function 'error'\n\t(command line):1: in main chunk\n\t[C]: in ?\n"
    )
    check.contains(failure(t, { "-e", "error({})" }), "(error object is a table value)")
    check.contains(failure(t, { "absent.lua" }), "cannot open absent.lua")
    check.contains(failure(t, { "-x" }), "unrecognized option '-x'\nusage: ")
    check.contains(failure(t, { "-e" }), "'-e' needs argument")
end)

test("Ctrl-C raises an error in the running code", function(t)
    local program = start(t, { "-e", "print(pcall(function() print(1) while true do end end))" })
    program.stdout:line()
    program:signal("sigint")
    check.matches(program:finish(), "false\t.*interrupted!")
end)

test("-i reads expressions and unfinished statements from a pipe", function(t)
    local input = "1 + 1, nil\nfor i = 1, 2 do\nprint(-i)\nend\nerror('oops')\n_PROMPT = '? '\n"
    local shown, errors = start(t, { "-i" }, { input = input }):finish()
    check.equal(shown:match("\n(.*)"), table.concat({
        "> 1 + 1, nil", "2\tnil", "> for i = 1, 2 do", ">> print(-i)", ">> end", "-1", "-2",
        "> error('oops')", "> _PROMPT = '? '", "? \n",
    }, "\n"))
    check.matches(errors, "^stdin:1: oops\nstack traceback:")
end)

test("debug.debug runs commands until cont", function(t)
    local input = "x = 1\nerror('oops')\ncont\nx = 2\n"
    local shown, errors = start(t, { "-e", "debug.debug() print(x)" }, { input = input }):finish()
    check.equal(shown, "1\n")
    check.equal(errors, "lua_debug> lua_debug> (debug command):1: oops\nlua_debug> ")
end)

test("on a terminal, lines can be edited and recalled, and Ctrl-C stops a loop", function(t)
    local terminal = start_terminal(t)
    terminal:write("* 7\1" .. "6 \r").stdout:expect("\n42\r\n> ") -- Ctrl-A: to the line's start.
    terminal:write("\16" .. "0\r").stdout:expect("\n420\r\n> ") -- Ctrl-P: the previous line.
    terminal:write("print(-1) while true do end\r").stdout:expect("\n%-1\r\n")
    terminal:write("\3").stdout:expect("interrupted!.-\n> ")
    terminal:write("\4").stdout:all()
    terminal:finish()
end)

harness.test("the prompt takes text beyond ASCII", { only = "moonstep" }, function(t)
    local terminal = start_terminal(t)
    terminal:write("#'é€\127', os.setlocale()\r").stdout:expect("\n2\tC\r\n> ")
end)

harness.test("a first line with # may end in a lone CR", { only = "moonstep" }, function(t)
    check.contains(failure(t, { "-" }, { input = "#!lua\r\rerror('third')" }), "stdin:3: third")
end)

harness.test("long options are listed and checked", { only = "moonstep" }, function(t)
    check.matches(output(t, { "--help" }), "^usage: .*\n  %-e stat .*\n  %-%-listen %[HOST:%]PORT")
    check.matches(output(t, { "--version" }), "%d+%.%d+%.%d+")
    check.contains(failure(t, { "--listen" }), "'--listen' needs argument")
    check.contains(failure(t, { "--wait=1" }), "--wait: takes no argument")
    check.contains(failure(t, { "--list" }), "unrecognized option '--list'")
end)
