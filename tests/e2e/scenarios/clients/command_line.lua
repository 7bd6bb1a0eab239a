local json = require("cjson")
local client = require("moonstep.client")
local harness = require("harness")
local adapter = require("harness.adapter")
local security = require("harness.security")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function cli(t, ...)
    return t:spawn({ t.cli, ... })
end

local function find(processes, pid)
    for _, process in ipairs(processes) do
        if process.pid == pid then
            return process
        end
    end
end

test("help, the version and misuse", ONCE, function(t)
    check.matches(cli(t, "--help"):finish(), "^Usage: moonstep%-cli")
    check.matches(cli(t, "attach", "-h"):finish(), "^Usage: moonstep%-cli")
    check.matches(cli(t, "--version"):finish(), "^moonstep%-cli %d+%.%d+%.%d+\n$")
    for _, case in ipairs({
        { "give a command" },
        { "'fly' is not expected here", "fly" },
        { "'more' is not expected here", "token", "more" },
        { "--fast is not an option here", "run", "--fast" },
        { "--json is not an option here", "run", "--json" },
        { "--runtime is not an option here", "attach", "--runtime", "luajit", "1" },
        { "-x is not an option here", "run", "-xy", "main.lua" },
        { "--pid needs a value", "attach", "--pid" },
        { "--pid takes the number", "attach", "--pid", "-1" },
        { "--map takes LOCAL=REMOTE", "attach", "--map", "here", "1" },
        { "attach needs either", "attach" },
        { "run needs a script", "run" },
    }) do
        check.contains(select(2, cli(t, table.unpack(case, 2)):finish(2)), case[1])
    end
    check.contains(select(2, cli(t, "run", "missing.lua"):finish(1)), "cannot run missing.lua")
end)

test("list shows servers, and a moonstep that has none", ONCE, function(t)
    local listening = t:launch({ source = "", args = { "\27[2J\nline" } })
    local plain = t:launch({ fixture = "spinning_counter.lua", listen = false })
    local other = t:spawn({ "cat" })
    plain.stdout:line()

    local shown = cli(t, "list"):finish()
    check.matches(shown, ("\n%d +%%S+:%d [^\n]*line\n"):format(listening.pid, listening.port))
    check.matches(shown, ("\n%d +%%- [^\n]*spinning_counter.lua\n"):format(plain.pid))
    check.lacks(shown, "\27")
    local printed = cli(t, "list", "--json"):finish()
    for _, processes in ipairs({ json.decode(printed), client.list() }) do
        check.equal(find(processes, listening.pid).address, "127.0.0.1:" .. listening.port)
        check.equal(find(processes, plain.pid).address, nil)
        check.equal(find(processes, other.pid), nil)
    end
end)

test("attach --pid reaches a moonstep that was started with no flags", ONCE, function(t)
    local program = t:launch({ fixture = "spinning_counter.lua", listen = false })
    program.stdout:expect("1\n2\n")
    local debugger = cli(t, "attach", "--pid", program.pid)
    debugger:write("set debug.setupvalue(counter, 2, 10)\nquit\n"):finish()
    t:write("go", "")
    check.equal(program:finish(), "1\n2\n11\n")
end)

for name, start in pairs({
    ["a moonstep"] = "",
    ["its forked child"] = "if process.fork() ~= 0 then os.exit(process.wait()) end ",
}) do
    test("attach --pid interrupts no call of " .. name .. ", and leaves no port", ONCE, function(t)
        local source = security.with_process(t, start .. [[
            print(io.open("/proc/self/stat"):read("n"))
            repeat local result = process.await_input(20) assert(result >= 0) until result > 0
        ]])
        local program = t:launch({ source = source, listen = false, env = security.NO_LEAK_CHECK })
        local pid = tonumber(program.stdout:line())
        for _ = 1, 3 do
            check.contains(cli(t, "attach", "--pid", pid):write("quit\n"):finish(), "Detached")
            check.equal(find(client.list(), pid).address, nil)
            local port = program.stderr:expect("listening on %S+:(%d+)\n")
            check.raises("refused", t.attach, t, { port = tonumber(port) })
        end
        program:finish()
    end)
end

test("attach --pid sends no signal to another program", ONCE, function(t)
    local bystander = t:spawn({ "sh", "-c", "trap 'echo signalled' URG; echo ready; cat" })
    bystander.stdout:line()
    local _, errors = cli(t, "attach", "--pid", bystander.pid):finish(1)
    check.contains(errors, "process " .. bystander.pid)
    check.equal(bystander:finish(), "ready\n")
end)

test("every client connects with a token, and says when it is wrong", ONCE, function(t)
    local token = check.matches(cli(t, "token"):finish(), "^(%x+)\n$")
    local wrong = check.matches(cli(t, "token"):finish(), "^(%x+)\n$")
    local program = t:launch({ fixture = "counter.lua", env = { MOONSTEP_TOKEN = token } })
    local function attach(secret, ...)
        return t:spawn({ t.cli, "attach", ... }, { env = { MOONSTEP_TOKEN = secret } })
    end
    check.contains(select(2, attach(wrong, program.port):finish(1)), "token")
    check.contains(select(2, attach(false, program.port):finish(1)), "token")
    check.contains(select(2, attach(false, "--pid", program.pid):finish(1)), "set MOONSTEP_TOKEN")
    check.raises("token", program.attach, program, { token = wrong })
    local refused = adapter.start(t, { MOONSTEP_TOKEN = wrong })
    check.raises("token", refused.begin, refused, "attach", { port = program.port })

    check.contains(attach(token, program.port):finish(), "Detached")
    program:attach({ token = token }):detach()
    adapter.start(t, { MOONSTEP_TOKEN = token }):begin("attach", { pid = program.pid }):detach()
    program:finish()
end)

test("a launched program does not inherit the token", ONCE, function(t)
    local session = adapter.start(t, { MOONSTEP_TOKEN = ("0123456789abcdef"):rep(2) })
    local source = "print(io.open('/proc/self/environ'):read('a'):find('MOONSTEP_TOKEN'))"
    adapter.finish(session:begin("launch", adapter.configuration(t, source)))
    check.equal(adapter.output(session), "nil\n")
end)
