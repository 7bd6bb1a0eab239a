-- The token: TLS on loopback and between two hosts, and where the token must never show.

local harness = require("harness")
local loop = require("harness.loop")
local namespaces = require("harness.namespaces")
local security = require("harness.security")
local test, check = harness.test, harness.check

local TOKEN = security.TOKEN
local WITH_TOKEN = { MOONSTEP_TOKEN = TOKEN }

-- These take long, and are no different on the other stock Luas.
local ONE_OF_EACH_ENGINE = { skip = {} }
for _, name in ipairs({ "lua5.1", "lua5.2", "lua5.3", "lua5.5", "luajit" }) do
    ONE_OF_EACH_ENGINE.skip[name] = "it runs on one Lua of each engine"
end

test("with a token set, loopback needs it too", function(t)
    local token = check.matches(t:spawn({ t.cli, "token" }):finish(), "^(%x+)\n$")
    local program = t:launch({ fixture = security.ECHO, env = { MOONSTEP_TOKEN = token } })
    check.raises("the server needs its token", program.attach, program)
    check.raises("wrong token", program.attach, program, { token = TOKEN })
    program.stderr:expect("moonstep: refused [^\n]*wrong token")
    local _, log = security.expect_unharmed(program, { token = token })
    check.lacks(log, token)
    check.lacks(log, TOKEN)
end)

test("a client with a token does not fall back to a server without one", function(t)
    local program = t:launch({ fixture = security.ECHO })
    check.raises("the server has no token", program.attach, program, { token = TOKEN })
    security.expect_unharmed(program)
end)

test("another TLS client connects as the manual says", { only = "moonstep" }, function(t)
    local program = t:launch({ fixture = security.ECHO, env = WITH_TOKEN })
    local key = t:spawn({ "sha256sum" }, { input = TOKEN }):finish():match("%x+")
    local command = "exec openssl s_client -quiet -connect 127.0.0.1:%d -psk_identity moonstep "
        .. "-ciphersuites TLS_AES_128_GCM_SHA256 -psk %s"
    local client = t:spawn({ "sh", "-c", command:format(program.port, key) })
    client:write(security.frames("initialize")).stdout:expect('"success":true')
end)

test("a server with a certificate and no token is sent nothing", { only = "moonstep" }, function(t)
    local impostor = t:spawn({ "sh", "-ec", [[
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out certificate
        exec openssl s_server -accept 127.0.0.1:0 -naccept 1 -key key -cert certificate
    ]] })
    local port = tonumber(impostor.stdout:expect("ACCEPT 127.0.0.1:(%d+)\n"))
    local options = { host = "127.0.0.1", port = port, token = TOKEN }
    check.raises("did not prove that it holds the token", t.attach, t, options)
    check.lacks(impostor:wait().stdout, "initialize")
end)

test("unfinished handshakes lock nobody out", function(t)
    local program = t:launch({ fixture = security.ECHO, env = WITH_TOKEN })
    for index = 1, 80 do
        program:socket():write(index % 2 == 0 and "\22\3\1\2\0" or "")
    end
    security.expect_unharmed(program, { token = TOKEN })
end)

test("the token reaches no child, and still guards a later listen", function(t)
    local program = t:launch({
        source = [[
            local moonstep = require("moonstep")
            os.execute("env")
            moonstep.stop()
            moonstep.listen({ port = 0 })
            io.read()
        ]],
        env = WITH_TOKEN,
        wait = false,
    })
    program:await_port()
    check.raises("the server needs its token", program.attach, program)
    local environment = program:finish()
    check.contains(environment, "PATH=")
    check.lacks(environment, TOKEN)
end)

local function launch_on(t, host, options)
    options.options = { "-e", "require('moonstep').listen({host='0.0.0.0', port=0, wait=true})" }
    options.listen, options.env, options.wrapper = false, WITH_TOKEN, host:command()
    local program = t:launch(options)
    program:await_port()
    return program
end

-- As an editor on `host` would.
local function attach_from(t, host, arguments)
    local adapter = t:spawn(host:command({ t.cli, "adapter" }), { raw = true, env = WITH_TOKEN })
    arguments.input, arguments.output = adapter.from, adapter.to
    return t:attach(arguments)
end

test("between two hosts, nothing crosses in clear", function(t)
    local near, far = namespaces(t)
    local source = [[
        local password = "correct " .. "horse"
        local load = loadstring or load
        load("local unpublished_source = 1\nreturn 2")() -- @secret
    ]]
    local program = launch_on(t, far, { source = source, name = "remote/payroll.lua" })
    t:write("checkout/payroll.lua", source)
    local tcpdump = { "tcpdump", "-i", "cable", "--immediate-mode", "-U", "-Z", "root", "-w", "-" }
    local capture = t:spawn(near:command(tcpdump))
    capture.stderr:expect("listening on")

    local session = attach_from(t, near, {
        host = far.address,
        port = program.port,
        pathMappings = { { localRoot = t:path("checkout"), remoteRoot = t:path("remote") } },
    })
    session:break_at("secret")
    check.equal(session:stopped_at("secret").path, t:path("checkout/payroll.lua"))
    check.equal(session:evaluate("password"), "correct horse")
    local reference = session:step_in().frame.source.sourceReference
    local text = session:request("source", { sourceReference = reference }).content
    check.contains(text, "unpublished_source")

    -- What does cross in clear is seen, and it follows all of the above.
    local script = "require('socket').connect('%s', %d):send('GET /in-clear HTTP/1.1')"
    t:spawn(near:command({ "lua5.4", "-e", script:format(far.address, program.port) })):finish()
    local captured = capture.stdout:expect("^(.*)GET /in%-clear")
    check.contains(captured, "\23\3\3", "TLS records")
    for _, secret in ipairs({ "horse", "unpublished", "payroll", "Content-Length", TOKEN }) do
        check.lacks(captured, secret)
    end
    session:detach()
    program:finish()
end)

test("a link that is cut silently frees the program within 30 s", ONE_OF_EACH_ENGINE, function(t)
    local near, far = namespaces(t)
    local programs, sessions = {}, {}
    for _, moment in ipairs({ "stopped", "evaluating", "answering" }) do
        local program = launch_on(t, far, { fixture = security.BUSY })
        local session = attach_from(t, near, { host = far.address, port = program.port })
        session:break_at("lap")
        session:stopped_at("lap")
        session:evaluate("round = 1")
        programs[moment], sessions[moment] = program, session
    end
    -- The last of these answers after the cut, and so has data in flight when it happens.
    for moment, work in pairs({ evaluating = "while true do end", answering = "io.read()" }) do
        local expression = "print('at work') " .. work
        sessions[moment]:send("evaluate", { expression = expression, context = "repl" })
        programs[moment].stdout:expect("at work")
    end
    near:vanish()
    programs.answering:write("\n")
    loop.await("every program to run on", function()
        for _, program in pairs(programs) do
            if not program.stdout:text():find("ran on after round 1") then
                return false
            end
        end
        return true
    end, 30)
    for _, program in pairs(programs) do
        program.stderr:expect("moonstep: dropped 192.0.2.1:%d+")
        security.finish_busy(program, attach_from(t, far, { port = program.port }))
    end
end)

test("a policy that forbids TLS 1.3 is named", { only = "moonstep" }, function(t)
    local token = t:spawn({ t.cli, "token" }):finish():match("%S+")
    local program = t:launch({ source = "", env = { MOONSTEP_TOKEN = token } })
    for _, rule in ipairs({ "MaxProtocol = TLSv1.2", "Protocol = -TLSv1.3" }) do
        local policy = t:write("openssl.cnf",
            "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\n" .. rule)
        local options = { input = "", env = { MOONSTEP_TOKEN = token, OPENSSL_CONF = policy.path } }
        for _, command in ipairs({
            { t.cli, "attach", tostring(program.port) },
            { t.runtime.program, "--listen", "0", program.path },
        }) do
            check.contains(t:spawn(command, options):wait().stderr, "a token needs TLS 1.3")
        end
    end
end)
