local uv = require("luv")
local harness = require("harness")
local loop = require("harness.loop")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local SHOP = [[
local rate = 2
local function price(item)
    local cost = item.weight * rate -- @cost
    return cost, item.name -- @return
end
local total = 0
for weight = 1, 3 do
    local cost = price({ name = "box", weight = weight }) -- @call
    total = total + cost -- @sum
end
print("total " .. total) -- @print
]]

test("a program that dies of a signal is reported with its name", ONCE, function(t)
    local output = terminal.run(t, "os.execute('kill -KILL $PPID')", "continue\n", 137)
    check.contains(output, "code 137, which stands for being killed (SIGKILL)")
end)

test("a session from the first line to the exit", function(t)
    local output = terminal.run(t, SHOP, [[
        break @cost if item.weight == 2
        continue
        backtrace
        print item
        upvalues
        set rate = 10
        next
        locals
        up
        print weight
        down
        finish
        delete 1
        continue
    ]])
    terminal.check(t, output, {
        "main.lua:1\n =>    1  local rate = 2\n",
        "Breakpoint 1 at main.lua:@cost if item.weight == 2\n",
        "Breakpoint 1, price at main.lua:@cost\n",
        "*=>    3      local cost",
        "*#0  price at main.lua:@cost\n #1 ",
        '  name = "box"\n  weight = 2\n',
        "rate = 2\n",
        "price at main.lua:@return\n",
        "cost = 20\n",
        "#1 ",
        "\n2\n#0  price",
        "main.lua:@call\n",
        "total 52\n",
        "The program exited with code 0.\n",
    })
    check.lacks(output, "\27")
end)

test("temporary and function breakpoints, logpoints and displays", ONCE, function(t)
    local output, errors = terminal.run(t, SHOP, [[
        tbreak price
        logpoint main.lua:@sum adding {cost} if any
        b @print
        info break
        c
        finish
        display total
        c
        undisplay 1
        condition 3 total > 1
        breakpoints
    ]])
    terminal.check(t, output, {
        "Temporary breakpoint 1 on price\nLogpoint 2 at main.lua:@sum: adding {cost} if any\n",
        "Breakpoint 1, price at main.lua:@cost\n",
        'Returned 2, "box"\n',
        "1: total = 0\nadding 2 if any\nadding 4 if any\nadding 6 if any\nBreakpoint 3, ",
        "1: total = 12\nBreakpoint 3 at main.lua:@print if total > 1\nLogpoint 2",
    })
    check.lacks(output, "total 12", "the end of the commands ends the program")
    check.matches(errors, "^moonstep: listening on %S+\n$")
end)

test("finish ends in the selected frame's caller, whatever lies between", function(t)
    for _, case in ipairs({
        { up = 1, call = "inner()" },
        { up = 2, call = "pcall(inner)" },
        { up = 3, call = "pcall(pcall, inner)" },
        { up = 2, call = "coroutine.wrap(inner)()" },
        { up = 3, call = "pcall(function() inner(true) end)" },
    }) do
        local output = terminal.run(t, ([[
            local function inner(fails)
                assert(not fails) -- @inner
            end
            local function chosen()
                %s
                return 1
            end
            local function caller()
                local result = chosen()
                return result
            end
            print(caller())
        ]]):format(case.call), ("break @inner\nc\nup %d\nfinish\nbt\n"):format(case.up))
        terminal.check(t, output, { ("#%d  chosen"):format(case.up), "*#0  caller" })
    end
end)

test("list pages through a file as it was saved", ONCE, function(t)
    local lines = {}
    for number = 1, 14 do
        lines[number] = "local _ = " .. number
    end
    local saved = "\xEF\xBB\xBF" .. table.concat(lines, "\r\n")
    local output, errors = terminal.run(t, saved, "l\nl\nl\nl 14\n")
    terminal.check(t, output, {
        " =>    1  local _ = 1\n",
        " =>    1  local _ = 1\n",
        "10  local _ = 10\n      11  local _ = 11\n",
        "14  local _ = 14\n       9  local _ = 9\n",
    })
    check.contains(errors, "main.lua has no line 15.")
end)

test("a place means the file that it seems to, or is refused", ONCE, function(t)
    t:write("other.lua", "local _ = 1\nlocal _ = 2\n")
    local output, errors = terminal.run(t, SHOP, [[
        list price
        list .
        list other.lua:90
        break 3  if(rate > 1)
        list other.lua
        break
        break 2
        break other.lua
        break other.lua:price
        break other.lua: 2
        break lib/missing.lua
        break 3 if
        break price if
        break routes["/a b"]
    ]])
    terminal.check(t, output, {
        "Breakpoint 1 at main.lua:3 if (rate > 1)\n",
        "Breakpoint 2 at main.lua:1\n",
        "Breakpoint 3 at other.lua:2 ",
        'Breakpoint 4 on routes["/a b"]',
    })
    terminal.check(t, errors, { "a file named price", "a file named .", "other.lua has no line" })
    check.equal(select(2, errors:gsub("is not LINE, FILE:LINE or the name of a function", "")), 6)
end)

test("coroutines are listed, with their frames and locals", ONCE, function(t)
    local output = terminal.run(t, [[
        local worker = coroutine.create(function(job) coroutine.yield() end)
        coroutine.resume(worker, "sweep")
        print(worker) -- @stop
    ]], "break @stop\ncontinue\ncoroutines\ncoroutines 1\ncoroutines 2\n")
    terminal.check(t, output, { "\n1   ", "suspended", 'job = "sweep"' })
end)

test("an uncaught error stops the program, and then gives its exit code", function(t)
    local output = terminal.run(t, "local _ = 1\nerror('broken') -- @raise", "c\nc\n", 1)
    terminal.check(t, output, { "broken\n", "main.lua:@raise\n", "exited with code 1" })
    check.lacks(terminal.run(t, "error('broken')", "catch none\nc\n", 1), "broken\n")
end)

test("catch takes a condition, which sees the error and its frame", function(t)
    local source = [[
        local function refuse(code) error("code " .. code, 0) end
        for code = 1, 3 do pcall(refuse, code) end
    ]]
    local input = "catch if true\ncatch host all if code > 1 and error ~= 'code 3'\nc\nc\n"
    local output, errors = terminal.run(t, source, input)
    check.contains(errors, "Name a filter before the condition")
    check.equal((output:gsub(".-(code %d)\n", "%1;"):match("^.*;")), "code 2;")
end)

test("a catch that is refused leaves the filters as they were", function(t)
    local output, errors = terminal.run(t, "error('broken')", "catch uncaugth\nc\nc\n", 1)
    check.contains(errors, "The exception filters are")
    check.contains(output, "broken\n")
    check.lacks(terminal.run(t, "error('broken')", "catch none\ncatch all any\nc\n", 1), "broken\n")
end)

test("control sequences in values, source and output are shown as text", ONCE, function(t)
    local program = t:launch(table.concat({
        "local text = '\\27[2J\\155' -- \27]0;title\7",
        "local object = setmetatable({ [text] = 1 }, { __tostring = function() return text end })",
        "print(text)",
        "error(text .. tostring(object))",
    }, "\n"))
    local input = "continue\nlocals\nprint object\nprint error(text)\nlist\n"
    local output, errors = t:spawn({ t.cli, "attach", program.port }, { input = input }):finish()
    check.contains(output, "[2J")
    check.contains(errors, "[2J")
    check.equal((output .. errors):find("[\27\7\155]"), nil)
end)

test("mistakes are explained, and the session goes on", ONCE, function(t)
    local output, errors = terminal.run(t, SHOP, [[
        fly
        print
        continue 3
        frame x
        down
        up 50
        delete 9
        print 1 +
        logpoint nowhere
        undisplay 4
        thread 99
        help print
        p 6 * 7
    ]])
    terminal.check(t, errors, {
        '"fly" is no command',
        "Usage: print EXPRESSION",
        "Usage: continue",
        '"x" is not a number',
        "no frame below",
        "no frame that far up",
        "no breakpoint 9",
        "near",
        "Usage: logpoint",
        "no display 4",
        "no thread 99",
    })
    check.matches(output, "print, p EXPRESSION .*\n42\n$")
end)

test("Ctrl-C pauses, or cancels an evaluation, and quit leaves the program running", function(t)
    local program = t:launch({ fixture = "spinning_counter.lua" })
    local debugger = t:spawn({ t.cli, "attach", "localhost:" .. program.port })
    debugger:write("continue\n").stdout:expect("1\n2\n")
    debugger:signal("sigint").stdout:expect("Paused, ")
    if t.runtime.name ~= "luajit" then
        debugger:write("print io.stderr:write('looping') while true do end\n")
        program.stderr:expect("looping")
        debugger:signal("sigint").stderr:expect("cancelled")
    end
    check.contains(debugger:write("break " .. t:line("spin") .. "\nquit\n"):finish(), "Detached")
    t:write("go", "")
    check.equal(program:finish(), "1\n2\n3\n")
end)

test("one Ctrl-C ends a count of steps, whenever it comes", ONCE, function(t)
    local program = t:launch("local count = 0\nwhile true do\n    count = count + 1\nend")
    local debugger = t:spawn({ t.cli, "attach", program.port })
    for round = 1, 20 do
        debugger:write("next 1000000000\n").stdout:expect("=>.-=>.-=>")
        debugger:signal("sigint"):write(("print 'round ' .. %d\n"):format(round))
        debugger.stdout:expect('"round ' .. round .. '"')
    end
    local output, errors = debugger:write("print count > 0\n"):finish()
    check.contains(output, "true\nDetached")
    check.equal(errors, "")
end)

test("a refused attach ends run and attach with the reason", { only = "lua5.4" }, function(t)
    local program = t:launch("print('ran')")
    for _, command in ipairs({
        { t.cli, "run", "--record", "--runtime", t.runtime.program, "main.lua" },
        { t.cli, "attach", "--record", program.port },
    }) do
        local output, errors = t:spawn(command, { env = t:lua_environment() }):finish(1)
        check.equal(output, "")
        check.contains(errors, "cannot attach: a stock Lua cannot record")
    end
end)

test("states on several threads are listed and selected", { only = "lua5.4" }, function(t)
    t:write("worker.lua", "local role = 'worker'\nprint(role) -- @work")
    local program = t:launch([[
        local role = "main"
        local worker = require("luv").new_thread(function()
            require("moonstep").listen({ port = 0 })
            dofile("worker.lua")
        end)
        worker:join() -- @join
    ]])
    local debugger = t:spawn({ t.cli, "attach", program.port })
    debugger:write(("break worker.lua:2\nbreak main.lua:%d\nc\n"):format(t:line("join")))
    debugger.stdout:expect("Breakpoint %d, ")
    local deadline = os.time() + loop.TIMEOUT
    repeat
        assert(os.time() < deadline, "both states should stop")
        local listed = debugger:write("thread\nhelp quit\n").stdout:expect("(.-)quit, q")
    until listed:find("%(stopped%).*%(stopped%)")
    local output = debugger:write("thread 1\np role\nthread 2\np role\nc\nc\n"):finish()
    terminal.check(t, output, { '"main"\n', '"worker"\n', "exited with code 0" })
    check.equal(program:finish(), "worker\n")
end)

test("attach maps a folder here to the program's", { only = "lua5.4" }, function(t)
    t:write("checkout/job.lua", "print('remote')")
    local program = t:launch([[load("print('remote')", "@/srv/app/job.lua")()]])
    local command = { t.cli, "attach", program.port, "--map", "checkout=/srv/app" }
    local output = t:spawn(command, { input = "break checkout/job.lua:1\ncontinue\n" }):finish()
    terminal.check(t, output, { "Breakpoint 1, ", "checkout/job.lua:1\n", "print('remote')" })
end)

test("on a terminal there are colours, completion, history and repetition", ONCE, function(t)
    t:write("main.lua", SHOP)
    local screen = t:spawn({ "script", "-qec", 'exec "$CLI" run main.lua', "/dev/null" }, {
        env = { TERM = "xterm", HOME = t.folder, NO_COLOR = false, CLI = t.cli, SHELL = "/bin/sh" },
    })
    local function enter(keys, expected)
        screen.stdout:expect("%(moonstep%) ")
        screen:write(keys).stdout:expect(expected)
    end
    enter("nex\t\r", "\27%[32mmain.lua:5\27%[0m")
    enter("\r", "main.lua:6")
    enter("print math.hu\t\r", "inf\r\n")
    enter("\27[A\r", "inf\r\n")
    enter("break mai\t:3 if math.hu\t\r", "main.lua:3.* if math.huge\r\n")
    enter("quit\r", "\n")
    screen:finish()
    check.contains(t:read(".moonstep_history"), "math.huge")
end)

local READER = [[
    print("pid " .. io.open("/proc/self/stat"):read("n") .. ".")
    print("read " .. io.read() .. ".")
]]

-- Nothing tells of a change in the state of a process that is not our child.
local function await_state(pid, state)
    local ticker = uv.new_timer()
    ticker:start(10, 10, function() end)
    local is_reached = loop.run_until(function()
        local status <close> = assert(io.open(("/proc/%d/status"):format(pid)))
        return status:read("a"):find("State:%s+" .. state)
    end, loop.TIMEOUT)
    ticker:close()
    assert(is_reached, "the program should be in the state " .. state)
end

test("a program that waits for input takes no keys of the shell", ONCE, function(t)
    t:write("main.lua", READER)
    local screen = t:spawn({ "script", "-qec", "exec bash --norc -i", "/dev/null" }, {
        env = { TERM = "dumb", HOME = t.folder, CLI = t.cli, SHELL = "/bin/sh" },
    })
    local function enter(keys, expected)
        return screen:write(keys).stdout:expect(expected)
    end
    enter('"$CLI" run main.lua\n', "%(moonstep%) ")
    local pid = enter("continue\n", "pid (%d+)%.")
    enter("\26", "Stopped")
    await_state(pid, "T")
    enter("echo shell $((6 * 7))\n", "shell 42")
    enter("fg\n", "run main.lua")
    enter("moon\n", "read moon%.")
    screen.stdout:expect("exited with code 0")
    screen:write("exit\n"):finish()
end)

test("a program that waits for input takes no keys of the prompt", ONCE, function(t)
    t:write("main.lua", READER)
    local screen = t:spawn({ "script", "-qec", 'exec "$CLI" run main.lua', "/dev/null" }, {
        env = { TERM = "dumb", HOME = t.folder, CLI = t.cli, SHELL = "/bin/sh" },
    })
    screen.stdout:expect("%(moonstep%) ")
    local pid = screen:write("continue\n").stdout:expect("pid (%d+)%.")
    await_state(pid, "S")
    screen:write("\3").stdout:expect("The pause is pending.-Press Ctrl%-C again")
    screen:write("\3").stdout:expect("%(moonstep%) ")
    await_state(pid, "T")
    screen:write("breakpoints\n").stdout:expect("No breakpoints.-%(moonstep%) ")
    screen:write("quit\n"):finish()
end)

test("commands saved with a byte order mark and CRLF work as plain ones do", ONCE, function(t)
    local commands = "break @cost\ncontinue\nprint rate\n"
    local saved = "\u{FEFF}" .. commands:gsub("\n", "\r\n")
    check.equal(terminal.run(t, SHOP, saved), (terminal.run(t, SHOP, commands)))
end)

test("expand opens any row that has been shown, and more goes on with a long list", function(t)
    local output, errors = terminal.run(t, [[
        local class = { __tostring = function(self) self.seen = true; return "box" end }
        local box, list = setmetatable({ [{}] = { lid = 1 } }, class), {}
        for index = 1, 250 do list[index] = -index end
        print(box, list) -- @stop
    ]], [[
        break @stop
        continue
        print box
        expand [tostring]
        expand metatable
        expand __tostring
        expand absent
        locals
        expand list
        more
        more
        registry
    ]])
    terminal.check(t, output, {
        "[tostring] = expand to run __tostring", 'text = "box"', "__tostring = function",
        "[source]",
        "[200] = -200\n(Type more for the next ones.)\n  [201] = -201", "[250] = -250", "_LOADED",
    })
    check.contains(errors, 'No row "absent"')
    check.contains(errors, "Nothing more")
end)

test("a stock Lua says in plain words what it cannot do", { only = "lua5.4" }, function(t)
    local _, errors = terminal.run(t, "local x = 1\nprint(x)", "next\nwatch x\nback\n")
    check.contains(errors, "a stock Lua cannot stop when a value changes")
    check.contains(errors, "a stock Lua cannot step backwards")
end)

local MODULE = "return { run = function(x)\n    local a = x + 1\n    local b = a * 2\nend }\n"

test("a file that is edited between its breakpoint and its load gets no warning", ONCE, function(t)
    t:write("m.lua", MODULE)
    t:write("new.txt", (MODULE:gsub("2", "20")))
    local output = terminal.run(t, "os.rename('new.txt', 'm.lua')\nrequire('m').run(1)",
        "break m.lua:3\ncontinue\ncontinue\n")
    check.contains(output, "a * 20")
    check.lacks(output, "Warning")
end)

test("breakpoints move with their statements in a reload", ONCE, function(t)
    t:write("m.lua", MODULE)
    t:write("new.txt", "-- One.\n" .. MODULE)
    local output = terminal.run(t, [[
        local m = require("m")
        os.rename("new.txt", "m.lua")
        m.run(1) -- @ready
    ]], "break m.lua:2\nbreak m.lua:3\nbreak main.lua:@ready\ncontinue\nreload m.lua\n"
        .. "delete 1\ncontinue\nprint a + 40\ncontinue\n")
    terminal.check(t, output, { "1 is now at line 3", "2 is now at line 4", "m.lua:4", "42" })
    check.lacks(output, "3 is now")
end)

test("list shows loaded and other files in the program's encoding", ONCE, function(t)
    t:write("main.lua", "local text = '\214\208'\n")
    t:write("other.lua", "return '\206\196'\n")
    t:write("modern.lua", "return '新'\n")
    local output = t:spawn({ t.cli, "run", "--encoding", "GBK", "main.lua" },
        { input = "list 1\nlist other.lua:1\nlist modern.lua:1\ncontinue\n" }):finish()
    terminal.check(t, output, { "text = '中'", "return '文'", "return '新'" })
end)
