-- Taking a snapshot: from each client, and what the program must not notice.

local uv = require("luv")
local client = require("moonstep.client")
local harness = require("harness")
local security = require("harness.security")
local snapshots = require("harness.snapshots")
local ssh = require("harness.ssh")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }
local ON_LINUX = { only = "moonstep", skip = { windows = "it needs Linux's fork, modes or sshd" } }
local SPINNER = [[
    if jit then jit.off() end
    local module = require("module")
    module.spin("the argument")
]]
local MODULE = [[
    return { spin = function(word)
        print("ready") io.stdout:flush()
        while not done do local copy = word end
        print("finished")
    end }
]]

local function spin(t, options)
    options = options or {}
    options.source, options.wait = options.source or SPINNER, false
    options.files = { ["module.lua"] = MODULE }
    local program = t:launch(options)
    program.stdout:expect("ready")
    return program
end

local function save(t, words, code, env)
    return t:spawn({ t.cli, "snapshot", table.unpack(words) }, { env = env }):finish(code)
end

local function copies_of(t, program)
    return t:read(("/proc/%d/task/%d/children"):format(program.pid, program.pid))
end

test("the copy runs none of the host's code, and the program runs on", function(t)
    if os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
        t:skip("the witness replaces malloc, as the sanitizer does")
    end
    local program = spin(t, {
        env = { LD_PRELOAD = t.build .. "/tests/embedding/fork_witness.so" },
        source = [[
            local meta = { __gc = function() io.stderr:write("finalized") end }
            local function on_end() return 1 end
            waiting = coroutine.wrap(function(...)
                local unused = { ... }
                for _ = 1, 1000 do on_end() end
                coroutine.yield()
            end)
            waiting(1, 2)
            many = {}
            for index = 1, 20000 do many[index] = { tostring(index) } end
            collectgarbage("stop")
            if newproxy then getmetatable(newproxy(true)).__gc = meta.__gc end
            setmetatable({}, meta)
        ]] .. SPINNER .. "io.stdout:flush() os.exit(0)",
    })
    check.contains(save(t, { tostring(program.port), "-o", "state.moonstep" }), "Saved")
    local saved = snapshots.open(t, "state.moonstep")
    check.equal({ saved:evaluate("many[20000][1]") }, { "20000" })
    local session = program:attach()
    session:evaluate("done = true")
    local output, errors = program:finish()
    check.contains(output, "finished")
    check.equal(errors:gsub("^moonstep: listening[^\n]*\n", ""), "")
end)

test("a running program is saved with the text of its modules", function(t)
    local program = spin(t)
    client.snapshot(program.port, t:path("state.moonstep"))
    local saved = snapshots.open(t, "state.moonstep")
    check.like(saved.stop, { reason = "pause", name = "spin" })
    check.equal(saved:request("source", { source = saved:frame().source }).content,
        t:read("module.lua"))
    check.equal(saved:evaluate("word"), "the argument")
end)

test("a second client saves a stop, which stays as it is", ON_LINUX, function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    local frame = session:frame()
    t:write("state.moonstep", "an older file")
    save(t, { "--pid", tostring(program.pid), "-o", "state.moonstep" })
    check.equal(uv.fs_stat(t:path("state.moonstep")).mode & 511, tonumber("600", 8))
    assert(#session:request("scopes", { frameId = frame.id }).scopes > 0)
    check.equal(snapshots.open(t, "state.moonstep").stop.line, t:line("lap"))
    client.snapshot({ pid = program.pid }, t:path("script.moonstep"))
    check.equal(snapshots.open(t, "script.moonstep").stop.line, t:line("lap"))
    security.finish_busy(program, session:continue())
end)

test("a process with no debugger code is saved, also in a session by pid", function(t)
    require("harness.unprepared").require_attaching(t)
    local program = spin(t, { listen = false })
    save(t, { "--pid", tostring(program.pid), "-o", "state.moonstep" })
    check.equal(snapshots.open(t, "state.moonstep"):evaluate("word"), "the argument")
    local session = t:attach({ pid = program.pid })
    check.equal(snapshots.reopen(t, session):evaluate("word"), "the argument")
end)

test("over TLS and through ssh the file ends up here, without the token", ON_LINUX, function(t)
    local env = { MOONSTEP_TOKEN = security.TOKEN }
    local source = ("header = 'Bearer %s.'\n"):format(security.TOKEN) .. SPINNER
    local program = spin(t, { env = env, source = source })
    local via = ssh(t)
    save(t, { tostring(program.port), "-o", "near.moonstep" }, 0, env)
    save(t, { "--via", via, tostring(program.port), "-o", "far.moonstep" }, 0, env)
    for _, name in ipairs({ "near.moonstep", "far.moonstep" }) do
        check.lacks(t:read(name), security.TOKEN)
        check.equal(snapshots.open(t, name):evaluate("header"), "Bearer " .. ("*"):rep(32) .. ".")
    end
    local _, errors = save(t, { "--via", via, tostring(program.port), "-o", "none.moonstep" }, 1)
    check.contains(errors, "token")
end)

test("the copy holds no descriptor, and cancelling leaves nothing", ON_LINUX, function(t)
    local source = "pipe = io.popen('cat', 'w')" .. snapshots.LARGE
    local session, program = t:debug(source, "ready")
    session:request("moonstep/snapshot")
    -- This waits for cat, which waits until no process holds the pipe.
    check.equal(session:evaluate("(pipe:close())"), true)
    check.matches(copies_of(t, program), "^%d+ $")
    assert(uv.fs_mkdir(t:path("out"), 448))
    check.raises("cancelled", session.snapshot, session, t:path("out/state.moonstep"), {
        progress = function()
            return false
        end,
    })
    check.equal(snapshots.list(t:path("out")), {})
    check.raises("no snapshot is being taken", session.request, session, "moonstep/readSnapshot")
    repeat
        session:threads()
    until copies_of(t, program) == ""

    session:request("moonstep/snapshot")
    uv.kill(tonumber(copies_of(t, program)), "sigkill")
    check.raises("the copy of the process has died", function()
        repeat until session:request("moonstep/readSnapshot").done
    end)
    check.equal(#snapshots.reopen(t, session):evaluate("large:sub(-12)"), 12)
    session:continue()
    program:finish()
end)

test("a file that cannot be written is refused, and harms nothing", ON_LINUX, function(t)
    local session, program = t:debug(snapshots.LARGE, "ready")
    local port = tostring(program.port)
    assert(uv.fs_mkdir(t:path("out"), 448))
    assert(uv.fs_symlink("elsewhere", t:path("link")))
    for path, reason in pairs({
        ["missing/state.moonstep"] = "no such file or directory",
        out = "illegal operation on a directory",
        link = "it is not a regular file",
    }) do
        check.contains(select(2, save(t, { port, "-o", path }, 1)), path .. ": " .. reason)
    end
    check.contains(select(2, save(t, { port }, 2)), "needs -o FILE")
    check.contains(select(2, save(t, { port, "--thread", "9", "-o", "x" }, 1)), "no thread 9")
    t:write("out/state.moonstep", "an older file")
    local limited = 'trap "" XFSZ; ulimit -f 64; exec "$@"'
    local command = {
        "sh", "-c", limited, "sh", t.cli, "snapshot", port, "-o", "out/state.moonstep",
    }
    check.contains(select(2, t:spawn(command):finish(1)), "file too large")
    check.equal(snapshots.list(t:path("out")), { "state.moonstep" })
    check.equal(t:read("out/state.moonstep"), "an older file")
    session:continue()
    program:finish()
end)

test("the terminal saves a stop, and opens it", ONCE, function(t)
    local source = [[
        local function total(prices)
            return prices[1] + prices[2] -- @sum
        end
        print(total({ 3, 4 }))
    ]]
    local commands = "break @sum\ncontinue\nsnapshot my state.moonstep\ncontinue\n"
    terminal.check(t, terminal.run(t, source, commands), { "Saved my state.moonstep", "7" })
    local input = "backtrace\nprint prices[2]\nnext\nprint total(prices)\nquit\n"
    local opener = t:spawn({ t.cli, "open", "my state.moonstep" }, { input = input })
    local shown, errors = opener:finish()
    terminal.check(t, shown, { "A snapshot of", "prices[1]", "total at main.lua:@sum", "4\n" })
    terminal.check(t, errors, { "cannot run", "holds no code" })
end)

test("a program that ends meanwhile lets the snapshot be finished", function(t)
    local session, program = t:debug(snapshots.LARGE .. "print('ending')", "ready")
    local has_resumed = false
    client.snapshot(program.port, t:path("state.moonstep"), {
        progress = function()
            if not has_resumed then
                has_resumed = true
                session:continue()
                program.stdout:expect("ending")
            end
        end,
    })
    assert(has_resumed)
    program:finish()
    check.equal(snapshots.open(t, "state.moonstep"):evaluate("#large"), 12000000)
end)

test("the copy is not taken for a worker, or listed", ON_LINUX, function(t)
    local session, program = t:debug(snapshots.LARGE, "ready")
    session:request("moonstep/snapshot")
    local copy = copies_of(t, program):match("%d+")
    repeat
        session:threads()
    until t:read(("/proc/%s/comm"):format(copy)) == "moonstep-copy\n"
    local listed = t:spawn({ t.cli, "list", "--json" }):finish()
    check.contains(listed, ('"pid":%d,'):format(program.pid))
    check.lacks(listed, ('"pid":%s,'):format(copy))
    session:request("moonstep/readSnapshot", { cancel = true })
end)
