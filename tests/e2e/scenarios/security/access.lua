-- Who may connect without a token.

local uv = require("luv")
local harness = require("harness")
local loop = require("harness.loop")
local security = require("harness.security")
local test, check = harness.test, harness.check

-- A program that waits for a client, and so shows whether a peer's requests were run.
local WAITING = "print('released')"

local RELEASE = security.frames("initialize", "attach", "configurationDone")

local function expect_still_waiting(program)
    local session = program:attach({ stopOnEntry = true })
    check.equal(session:wait().reason, "entry")
    session:detach()
    check.equal(program:finish(), "released\n")
end

test("by default it listens on loopback alone, under each spelling", function(t)
    local program = t:launch({ fixture = security.ECHO })
    local has_ipv6 = t:read("/proc/net/if_inet6"):find(" lo\n")
    local bound = {}
    for _, name in ipairs({ "tcp", "tcp6" }) do
        local pattern = ("(%%x+):%04X 0+:0000 0A"):format(program.port)
        table.insert(bound, (t:read("/proc/net/" .. name):match(pattern)))
    end
    check.equal(bound, { "0100007F", has_ipv6 and ("0"):rep(24) .. "01000000" or nil })
    local hosts = { "localhost", "127.0.0.1", has_ipv6 and "::1", has_ipv6 and "::ffff:127.0.0.1" }
    for _, host in ipairs(hosts) do
        program:attach({ host = host }):detach()
    end
    security.expect_unharmed(program)
end)

test("an address beyond loopback needs a strong token", function(t)
    local source = "print(require('moonstep').listen({ host = '0.0.0.0', port = 0 }))"
    for token, reason in pairs({ [""] = "needs MOONSTEP_TOKEN", hunter2 = "too weak" }) do
        local program = t:launch({
            source = source,
            listen = false,
            env = { MOONSTEP_TOKEN = token },
            wrapper = { "unshare", "--net", "--map-root-user" },
        })
        local result = program:close_input():wait()
        if result.stderr:find("^unshare:") then
            t:skip("it cannot make a network namespace")
        end
        check.matches(result.stdout, "^nil\t.*" .. reason)
        check.lacks(result.stdout .. result.stderr, "hunter2")
    end
end)

test("an HTTP request gets nothing run", function(t)
    local program = t:launch(WAITING)
    local socket = program:socket()
    socket:write("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}" .. RELEASE)
    check.contains(security.refusal(socket), "HTTP request")
    program.stderr:expect("moonstep: refused 127.0.0.1:%d+: [^\n]*HTTP request\n")
    expect_still_waiting(program)
end)

test("another user gets nothing run", function(t)
    security.require_root(t, "changing user")
    local program = t:launch(WAITING)
    local script = [[
        local peer = assert(require("socket").connect("127.0.0.1", %d))
        peer:send(io.read("a"))
        print((assert(peer:receive("*a"))))
    ]]
    local command = { "lua5.4", "-e", script:format(program.port) }
    local stranger = t:spawn(command, { uid = 1, gid = 1, cwd = "/", input = RELEASE })
    check.contains(stranger:finish(), "belongs to another user (uid 1)")
    program.stderr:expect("moonstep: refused [^\n]*another user %(uid 1%)\n")
    expect_still_waiting(program)
end)

test("a peer that closed before it was checked gets nothing run", function(t)
    local program = t:launch(WAITING):signal("sigstop")
    loop.await("the program to freeze", function()
        uv.stop()
        return security.status(t, program, "State") == "T"
    end)
    local peer = assert(require("socket").connect("127.0.0.1", program.port))
    assert(peer:send(RELEASE))
    peer:close()
    program:signal("sigcont")
    program.stderr:expect("moonstep: refused [^\n]*closed the connection before[^\n]*\n")
    expect_still_waiting(program)
end)

test("refusals are logged at a bounded rate", function(t)
    local program = t:launch({ fixture = security.ECHO })
    for _ = 1, 40 do
        security.refusal(program:socket():write("GET / HTTP/1.1\r\n"))
    end
    local _, log = security.expect_unharmed(program)
    check.equal(select(2, log:gsub("moonstep: refused", "")), 10)
    check.contains(log, "further refusals are only counted")
end)

test("idle and half-spoken connections lock nobody out, and few stay open", function(t)
    local program = t:launch({ fixture = security.ECHO })
    local session = program:attach():start()
    local before = security.count_sockets(t, program)
    local sockets = {}
    for index = 1, 100 do
        sockets[index] = program:socket():write(index % 2 == 0 and "Content-Length: 9\r\n" or "")
    end
    sockets[100 - 31]:all()
    check.equal(#session:threads(), 1)
    check.equal(security.count_sockets(t, program), before + 31)
    session:detach()
    security.expect_unharmed(program)
end)

test("a second client is told that one is attached", function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    check.raises("another client is attached", program.attach, program)
    local response = program:socket():request("disconnect"):response()
    check.like(response, { success = false, message = "another client is attached" })
    check.equal(session:evaluate("data.text"), "some text")
    session:detach()
    security.finish_busy(program)
end)

test("the record of a server is private, and gone when the server is", function(t)
    local folder = t:path("records")
    local environment = { MOONSTEP_RUNTIME_DIR = folder }
    local function list()
        return t:spawn({ t.cli, "list" }, { env = environment }):finish()
    end
    local ending = t:launch({ fixture = security.ECHO, env = environment, wait = false })
    local killed = t:launch({ fixture = security.ECHO, env = environment, wait = false })
    check.equal(uv.fs_stat(folder).mode & tonumber("77", 8), 0)
    check.contains(list(), "127.0.0.1:" .. ending.port)
    check.contains(list(), "127.0.0.1:" .. killed.port)
    ending:finish()
    check.equal(uv.fs_stat(folder .. "/" .. ending.pid), nil)
    killed:signal("sigkill"):wait()
    check.lacks(list(), ":" .. killed.port)
end)

test("a directory of records that others can write is left alone", function(t)
    local folder = t:write("shared/other", "").path:match("(.*)/")
    uv.fs_chmod(folder, tonumber("777", 8))
    local program = t:launch({ fixture = security.ECHO, env = { MOONSTEP_RUNTIME_DIR = folder } })
    program.stderr:expect("not a private directory")
    check.equal(uv.fs_stat(folder .. "/" .. program.pid), nil)
    security.expect_unharmed(program)
end)
