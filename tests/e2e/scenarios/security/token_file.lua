-- A token from a file, and the ways in which a token could get lost.

local harness = require("harness")
local adapter = require("harness.adapter")
local security = require("harness.security")
local test, check = harness.test, harness.check

local TOKEN = security.TOKEN
local ONCE = { only = "moonstep" }
local LISTEN = "assert(require('moonstep').listen({ port = 0, token_file = %s }))\n"

local function expect_token(program)
    check.raises("the server needs its token", program.attach, program)
    program:attach({ token = TOKEN }):start():detach()
end

test("a token file works as users save it", function(t)
    for _, text in ipairs({ TOKEN, TOKEN .. "\n", "\239\187\191 " .. TOKEN .. " \r\n\r\n" }) do
        t:write("jeton é", text)
        local source = LISTEN:format("'jeton é'") .. "io.read()"
        local program = t:launch({ source = source, listen = false })
        program:await_port()
        expect_token(program)
        program:finish()
    end
end)

test("a token that cannot be had is an error, and no port opens", function(t)
    local files = {
        empty = " \n",
        lines = TOKEN .. "\n" .. TOKEN,
        wide = TOKEN:gsub(".", "%0\0"),
        weak = "hunter2",
        good = TOKEN,
    }
    local function expect_failure(options, env, reason)
        local source = ("print(pcall(require('moonstep').listen, { %s }))"):format(options)
        local program = t:launch({ source = source, files = files, env = env, listen = false })
        local output, log = program:finish()
        check.contains(output, reason)
        check.lacks(output, TOKEN)
        check.equal(log, "")
    end
    for path, reason in pairs({
        missing = "cannot read the token file 'missing': No such file",
        ["."] = "Is a directory",
        ["/dev/zero"] = "longer than 4096 bytes",
        empty = "it is empty",
        lines = "not one line",
        wide = "not one line",
        weak = "too weak",
    }) do
        expect_failure(("token_file = %q"):format(path), nil, reason)
        expect_failure("", { MOONSTEP_TOKEN_FILE = path }, reason)
    end
    expect_failure("tokenfile = 'good'", nil, "unknown option 'tokenfile'")
    local both = { MOONSTEP_TOKEN_FILE = "good", MOONSTEP_TOKEN = TOKEN:reverse() }
    expect_failure("", both, "give different tokens")
end)

test("a token takes effect on a port that is already open", function(t)
    t:write("token", TOKEN)
    local source = "io.read()" .. LISTEN:format("'token'") .. "io.stderr:write('set') io.read()"
    local program = t:launch({ source = source, wait = false })
    local early = program:socket()
    program:attach():start():detach() -- By now the other connection has been accepted.
    program:write("\n").stderr:expect("set")
    check.contains(security.refusal(early:request("initialize")), "needs its token")
    expect_token(program)
    t:attach({ pid = program.pid, token = TOKEN }):start():detach()
    program:finish()
end)

test("a token outlasts a stop, a fork and its file", function(t)
    t:write("token", TOKEN)
    local program = t:launch({
        source = security.with_process(t, LISTEN:format("'token'") .. [[
            os.remove("token")
            require("moonstep").stop()
            require("moonstep").listen()
            if process.fork() == 0 then
                require("moonstep").poll()
                io.read()
            else
                process.wait()
            end
        ]]),
        env = security.NO_LEAK_CHECK,
        listen = false,
    })
    program:await_port()
    for _ = 1, 2 do
        program:await_port()
        expect_token(program)
    end
    program:finish()
end)

for name, loss in pairs({
    ["the host clears its environment"] = "process.clear_environment()",
    ["the client module takes it first"] = "pcall(require('moonstep.client').connect, {})",
}) do
    test("a token in the environment is kept when " .. name, function(t)
        t:write("token", TOKEN)
        for variable, value in pairs({ MOONSTEP_TOKEN = TOKEN, MOONSTEP_TOKEN_FILE = "token" }) do
            local program = t:launch({
                source = security.with_process(t, loss .. LISTEN:format("nil") .. "io.read()"),
                env = { [variable] = value },
                listen = false,
            })
            program:await_port()
            expect_token(program)
            program:finish()
        end
    end)
end

test("every client reads MOONSTEP_TOKEN_FILE", ONCE, function(t)
    local env = { MOONSTEP_TOKEN_FILE = t:write("token", TOKEN .. "\n").path }
    local program = t:launch({ fixture = security.ECHO, env = env })
    check.contains(t:spawn({ t.cli, "attach", program.port }, { env = env }):finish(), "Detached")
    t:spawn({ t.cli, "attach", "--pid", program.pid }, { env = env }):finish()
    adapter.start(t, env):begin("attach", { port = program.port }):detach()
    local script = ("require('moonstep.client').attach(%d):detach()"):format(program.port)
    t:launch({ source = script, listen = false, env = env }):finish()
    local missing = { MOONSTEP_TOKEN_FILE = "x" }
    local lacking = t:spawn({ t.cli, "attach", program.port }, { env = missing })
    check.contains(select(2, lacking:finish(1)), "cannot read the token file 'x'")
    program:finish()

    local session = adapter.launch(t, "", { env = { MOONSTEP_TOKEN_FILE = "token" } })
    check.equal(adapter.finish(session), 0)
    t:write("main.lua", "print('released')")
    local terminal = t:spawn({ t.cli, "run", "main.lua" }, { env = env })
    check.matches(terminal:write("continue\n"):finish(), "\nreleased\n")
end)

test("a token file that failed is still wanted by a later listen", function(t)
    local output = t:launch({ listen = false, files = { good = TOKEN }, source = [[
        local listen = require("moonstep").listen
        listen({ token_file = "missing" })
        print(listen())
        print(listen({ token_file = "good" }) == listen())
    ]] }):finish()
    check.matches(output, "^nil\tan earlier listen named a token file.*\ntrue\n$")
end)

test("after losing its token through exec, listen refuses", { only = "luajit" }, function(t)
    local output = t:launch({ listen = false, env = { MOONSTEP_TOKEN = TOKEN }, source = [[
        local moonstep, ffi = require("moonstep"), require("ffi")
        if arg[1] then return print(moonstep.listen()) end
        ffi.cdef("int execl(const char *, const char *, ...);")
        ffi.C.execl("/proc/self/exe", "luajit", arg[0], "again", nil)
    ]] }):finish()
    check.contains(output, "MOONSTEP_TOKEN was lost")
end)

test("an open port admits nobody between a failed token file and a good one", function(t)
    local program = t:launch({ wait = false, files = { good = TOKEN }, source = [[
        io.stdout:setvbuf("line")
        local listen = require("moonstep").listen
        print((pcall(listen, { token_file = "good", port = "wrong" })))
        io.read()
        print((listen({ token_file = "missing" })))
        io.read()
        print(type(listen({ token_file = "good" })))
        io.read()
    ]] })
    program.stdout:expect("false\n")
    check.raises("no client is admitted", program.attach, program)
    program:write("\n").stdout:expect("nil\n")
    check.raises("cannot read the token file 'missing'", program.attach, program)
    program:write("\n").stdout:expect("number\n")
    expect_token(program)
    program:finish()
end)

local BY_PID = { only = "moonstep", skip = { windows = "no signal makes a process listen" } }

test("an attach by pid is told why the token is missing", BY_PID, function(t)
    for listen, env in pairs({
        ["require('moonstep').listen({ token_file = 'missing' })"] = {},
        [""] = { MOONSTEP_TOKEN_FILE = "missing" },
    }) do
        local source = listen .. " print('ready') io.stdout:flush() while true do end"
        local program = t:launch({ listen = false, env = env, source = source })
        program.stdout:expect("ready\n")
        local _, errors = t:spawn({ t.cli, "attach", "--pid", program.pid }):finish(1)
        check.contains(errors, "cannot read the token file 'missing'")
        program:signal("sigkill")
    end
end)
