-- What is particular to Windows. tests/packages/portable runs these under wine.

local harness = require("harness")
local adapter = require("harness.adapter")
local foreign = require("harness.foreign")
local test, check = harness.test, harness.check

if not foreign.is_windows then
    return
end

local release = dofile(foreign.runtimes).release
local windows_path = foreign.windows_path
local MOONSTEP = windows_path(release.tree .. "/bin/moonstep.exe")
local CLI = windows_path(release.tree .. "/bin/moonstep-cli.exe")
local ONCE = { only = "moonstep" }
local PROGRAM = 'local answer = 41\nprint("the answer is " .. answer) -- @print\n'

local function compile(t, ...)
    t:spawn({ release.compiler, ... }):finish()
end

local function start_adapter(t)
    compile(t, t.root .. "/tests/packages/relay.c", "-o", "relay.exe")
    local process = t:spawn({ "wine", "relay.exe", CLI, "adapter" }, { raw = true })
    return t:connect({ input = process.from, output = process.to })
end

local function launch_arguments(t, path)
    return {
        program = windows_path(path):gsub("^z", "Z"),
        runtime = t.runtime.stock and windows_path(t.runtime.binary) or nil,
    }
end

-- Gives the stop, with its path as the debugger wrote it.
local function stop_in(session, source)
    session:breakpoint({ path = windows_path(source.path) }, source.marks.print.line)
    return session:stopped_at(source.marks.print)
end

test("the adapter launches a program in a folder that is not ASCII", function(t)
    local source = t:write("café crème/main.lua", PROGRAM .. "os.exit(300)")
    local session = start_adapter(t):begin("launch", launch_arguments(t, source.path))
    stop_in(session, source)
    session:evaluate("answer = 42")
    check.equal(adapter.finish(session:continue()), 300)
    check.equal(foreign.text(adapter.output(session)), "the answer is 42\n")
end)

test("a program that the terminal runs keeps its line endings", function(t)
    local runtime = t.runtime.stock and windows_path(t.runtime.binary) or "moonstep"
    t:write("main.lua", 'io.write("out" .. "put\\n")')
    local command = 'wine "$1" run --runtime "$2" main.lua >bytes'
    t:spawn({ "sh", "-c", command, "sh", CLI, runtime }, { input = "continue\n" }):finish()
    check.contains(t:read("bytes"), "output\r\n")
end)

test("the terminal marks a line that has a breakpoint", ONCE, function(t)
    t:write("main.lua", PROGRAM)
    local input = "break main.lua:2\ncontinue\ncontinue\n"
    local output = t:spawn({ "wine", CLI, "run", "main.lua" }, { input = input }):finish()
    check.matches(output, "%*=> +2")
end)

test("a stock Lua is launched from folders outside its code page", { only = "lua5.4" }, function(t)
    local source = t:write("отладчик 月/main.lua", PROGRAM)
    t:spawn({ "cp", "-R", release.tree .. "/bin", release.tree .. "/lib", "отладчик 月" }):finish()
    local script = windows_path(source.path)
    local command = { "wine", "отладчик 月/bin/moonstep-cli.exe", "run", "--runtime" }
    table.move({ windows_path(t.runtime.binary), script }, 1, 2, #command + 1, command)
    local input = ("break %s:2\ncontinue\nset answer = 42\ncontinue\n"):format(script)
    check.contains(t:spawn(command, { input = input }):finish(), "the answer is 42\n")
end)

test("a path can be in any script, and longer than 260 characters", ONCE, function(t)
    local folder = ("月の階段 " .. ("x"):rep(80) .. "/"):rep(4)
    local source = t:write(folder .. "шаг.lua", PROGRAM .. "print(..., os.getenv('WORD'))")
    local arguments = launch_arguments(t, source.path)
    arguments.args, arguments.env = { "月" }, { WORD = "шаг" }
    local session = start_adapter(t):begin("launch", arguments)
    stop_in(session, source)
    check.equal(adapter.finish(session:continue()), 0)
    check.equal(foreign.text(adapter.output(session)), "the answer is 41\n月\tшаг\n")
end)

test("a module is found by a path in another case, and skipped by a pattern", function(t)
    local module = t:write("lib/greet.lua", "return function()\n    print('hi') -- @print\nend")
    t:write("vendor/call2.lua", "return function(f)\n    f()\nend")
    local program = t:launch([[
        local greet, call = require("lib.greet"), require("vendor.call2")
        call(greet) -- @call
        greet()
    ]])
    local pattern = windows_path(t.folder):upper() .. "\\**\\c*[0-9].lua"
    local session = program:attach({ skipFiles = { pattern } })
    session:break_at("call")
    session:stopped_at("call")
    session:step_in()
    session:stopped_at(module.marks.print, "step")
    session:breakpoint({ path = windows_path(module.path):upper() }, 2)
    session:continue()
    check.like(session:wait(), { reason = "breakpoint", line = 2 })
end)

test("the adapter runs a program in the editor's terminal", ONCE, function(t)
    local source, session, terminal = t:write("main.lua", PROGRAM), start_adapter(t), nil
    local arguments = launch_arguments(t, source.path)
    arguments.console = "integratedTerminal"
    session:request("initialize", { adapterID = "moonstep", supportsRunInTerminalRequest = true })
    session.pending = session:send("launch", arguments)
    session:serve("runInTerminal", function(request)
        terminal = t:spawn({ "wine", table.unpack(request.args) })
    end)
    session:event("initialized")
    stop_in(session, source)
    check.equal(adapter.finish(session:continue()), 0)
    check.equal(terminal:finish(), "the answer is 41\n")
end)

test("with no token, only a Windows process of this user is admitted", ONCE, function(t)
    t:write("main.lua", PROGRAM)
    local program = t:spawn({ "wine", MOONSTEP, "--listen", "0", "--wait", "main.lua" })
    local port = program.stderr:expect("listening on %S+:(%d+)\n")
    t:socket(tonumber(port)):expect("cannot say who owns the connection")
    local listing = t:spawn({ "wine", CLI, "list" }):finish()
    local pid = assert(listing:match("(%d+)[^\n]*:" .. port), listing)
    local input = "break main.lua:2\ncontinue\nset answer = 42\ncontinue\n"
    t:spawn({ "wine", CLI, "attach", "--pid", pid }, { input = input }):finish()
    check.equal(program:finish(), "the answer is 42\n")
    check.lacks(t:spawn({ "wine", CLI, "list" }):finish(), port)
end)

test("a process that is not listening is refused, with the reason", ONCE, function(t)
    t:write("idle.c", '#include <process.h>\n#include <stdio.h>\n'
        .. 'int main(void) { printf("%d\\n", _getpid()); fflush(stdout); return getchar(); }')
    compile(t, "idle.c", "-o", "idle.exe")
    local pid = t:spawn({ "wine", "idle.exe" }).stdout:line()
    local _, errors = t:spawn({ "wine", CLI, "attach", "--pid", pid }):finish(1)
    check.contains(errors, "start it with --listen")
end)

test("the token is not passed on to a child", function(t)
    local program = t:launch({ wait = false, source = "os.execute('set MOONSTEP_')" })
    local output = program:finish()
    check.contains(output, "MOONSTEP_RUNTIME_DIR")
    check.lacks(output, "MOONSTEP_TOKEN")
end)

test("a module refuses another version of Lua", { only = "lua5.4" }, function(t)
    local copy = t:write("old.dll", t:read(t.runtime.module)).path
    local other = t.runtime.binary:gsub("lua5%.4/", "lua5.1/")
    t:spawn({ t.root .. "/tests/packages/build-luas", release.target, "lua5.1" }):finish()
    local code = ("assert(package.loadlib(%q, 'luaopen_moonstep'))()"):format(copy)
    local _, errors = t:spawn({ "wine", other, "-e", code }):finish(1)
    check.contains(errors, "is for Lua 5.4, but the host is Lua 5.1")
end)

test("moonstep.exe loads a C module that was built for lua54.dll", ONCE, function(t)
    t:write("seven.c", "#include <lua.h>\n"
        .. "int luaopen_seven(lua_State *state) { lua_pushinteger(state, 7); return 1; }")
    t:write("lua54.def", "LIBRARY lua54.dll\nEXPORTS\nlua_pushinteger\n")
    local dlltool = release.objdump:gsub("objdump", "dlltool")
    t:spawn({ dlltool, "-d", "lua54.def", "-l", "lua54.a" }):finish()
    local headers = "-I" .. release.tree .. "/include/moonstep"
    compile(t, "-shared", headers, "seven.c", "lua54.a", "-o", "seven.dll")
    check.equal(t:spawn({ "wine", MOONSTEP, "-e", "print((require('seven')))" }):finish(), "7\n")
end)

-- Wine makes a console of a terminal. It is raw from the start, since keys can come before wine
-- has made it so.
local function in_console(t, ...)
    local command = "stty -icanon -icrnl -echo cols 200 rows 50; exec wine '"
        .. table.concat({ ... }, "' '") .. "'"
    local env = { SHELL = "/bin/sh", NO_COLOR = "1" }
    return t:spawn({ "script", "-qec", command, "/dev/null" }, { env = env })
end

test("the prompt completes a word, and Ctrl-C pauses the program", ONCE, function(t)
    t:write("main.lua", "local treasure = 6 * 7\nprint('spin' .. 'ning')\nwhile true do end")
    local screen = in_console(t, CLI, "run", "main.lua")
    local function enter(keys, expected)
        screen.stdout:expect("%(moonstep%)")
        screen:write(keys).stdout:expect(expected)
    end
    enter("continue\r", "spinning")
    screen:write("\3").stdout:expect("main.lua:3")
    enter("print trea\t", "sure")
    screen:write(" + 1000\r").stdout:expect("1042")
    enter("quit\r", "\n")
    screen:finish()
end)

test("Ctrl-C interrupts a statement at the interpreter's prompt", ONCE, function(t)
    local screen = in_console(t, MOONSTEP)
    screen.stdout:expect(">")
    screen:write("print('spin' .. 'ning') while true do end\r").stdout:expect("spinning")
    screen:write("\3").stdout:expect("interrupted!.*>")
    screen:write("os.exit(#'é' + 3)\r")
    check.equal(screen:wait().code, 5)
end)
