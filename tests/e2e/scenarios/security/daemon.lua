-- The host owns its process: its descriptors, its address space, its libraries and its user.

local uv = require("luv")
local harness = require("harness")
local security = require("harness.security")
local test, check = harness.test, harness.check

local function launch(t, source, options)
    options = options or {}
    options.source, options.listen = security.with_process(t, source), options.listen or false
    return t:launch(options)
end

-- The files take the numbers that were closed. They are still open, and unflushed, at the exit.
local REUSE = [[
    process.close_from(3)
    files = {}
    for index = 1, 20 do
        files[index] = assert(io.open("data" .. index, "w"))
    end
    if process.fork() == 0 then
        for _, file in ipairs(files) do
            assert(file:write("child ") and file:flush())
        end
        process.exit_at_once(0)
    end
    assert(process.wait() == 0)
    for _, file in ipairs(files) do
        file:write("parent")
    end
]]

local function expect_intact_files(t)
    for index = 1, 20 do
        check.equal(t:read("data" .. index), "child parent")
    end
end

local LISTEN = "assert(require('moonstep').listen({ port = 0 }))\n"
local DETACH = "if process.fork() ~= 0 then os.exit(process.wait() == 0 and 0 or 1) end\n"

for name, start in pairs({
    ["after listening"] = LISTEN,
    ["in a forked child"] = LISTEN .. DETACH,
    ["before listening again"] = LISTEN .. "process.close_from(3) moonstep.stop()" .. LISTEN,
    ["without close_range"] = "assert(process.forbid_close_range() == 0)" .. LISTEN,
    ["without unshare either"] = "assert(process.forbid_close_range() == 0)"
        .. "assert(process.forbid_unshare() == 0)" .. LISTEN,
}) do
    test("a daemon may close every descriptor " .. name, function(t)
        local source = "local moonstep = require('moonstep')" .. start .. REUSE .. "os.exit(0)"
        launch(t, source, { env = security.NO_LEAK_CHECK }):finish()
        expect_intact_files(t)
    end)
end

test("a session goes on after the host has closed every descriptor", function(t)
    local program = launch(t, REUSE .. "io.read() -- @after\nio.read()", { listen = true })
    local session = program:attach()
    session:break_at("after")
    session:stopped_at("after")
    session:detach()
    check.equal(#program:attach():threads(), 1)
    program:finish()
    expect_intact_files(t)
end)

test("an exit straight after a fork reaches the client", function(t)
    for _ = 1, 5 do
        local source = "if process.fork() == 0 then process.exit_at_once(0) end os.exit(3)"
        local program = launch(t, source, { listen = true })
        check.equal(program:attach():start():event("exited").exitCode, 3)
        program:finish(3)
    end
end)

for _, forbidden in ipairs({ {}, { "close_range" }, { "close_range", "unshare" } }) do
    test(("the server keeps no file of the host's open, way %d"):format(#forbidden + 1), function(t)
        local start = ""
        for _, call in ipairs(forbidden) do
            start = start .. ("assert(process.forbid_%s() == 0)"):format(call)
        end
        local program = launch(t, start .. LISTEN .. "process.close_from(1) io.read()")
        program:await_port()
        program.stdout:all()
        program.stderr:all()
        check.equal(#program:attach():threads(), 1)
        program:finish()
    end)
end

test("nothing is logged into a file that later takes the number of standard error", function(t)
    local program = launch(t, LISTEN .. [[
        process.close_from(2)
        local data = io.open("data", "w")
        print("reused")
        io.read()
        data:write("only this")
    ]])
    program:await_port()
    program.stdout:expect("reused")
    security.refusal(program:socket():write("GET / HTTP/1.1\r\n"))
    program:finish()
    check.equal(t:read("data"), "only this")
end)

test("a wake descriptor that the host has closed is left alone", { only = "moonstep" }, function(t)
    local idle = ("package.cpath = %q require('host').idle()"):format(
        t.build .. "/tests/embedding/?-moonstep.so"
    )
    local source = idle .. REUSE .. "print('reused') io.read(2)"
    local program = launch(t, source, { listen = true, wait = false })
    program:write("\n").stdout:expect("reused")
    program:attach():start():detach()
    program:finish()
    expect_intact_files(t)
end)

for name, case in pairs({
    ["before any cap on it"] = { start = "" },
    ["under a cap on it"] = { start = "", wrapper = { "prlimit", "--as=" .. (1 << 30) } },
    ["in a container"] = { start = "process.forbid_close_range() process.forbid_unshare()" },
}) do
    test("a server and its client take little address space, " .. name, function(t)
        if os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
            t:skip("a sanitizer reserves terabytes")
        end
        local program = launch(t, case.start .. "print('ready') io.read()" .. LISTEN .. [[
            io.read()
            require("moonstep").stop()
            assert(process.allocate_on_new_thread() == 0)
            print("allocated") io.read()
        ]], { wrapper = case.wrapper })
        program.stdout:expect("ready")
        local before = security.status(t, program, "VmSize")
        local function growth()
            return (security.status(t, program, "VmSize") - before) // 1024
        end
        program:write("\n"):await_port()
        check.equal(#program:attach():start():threads(), 1)
        -- It is about 2 MiB. A thread's default stack would add 8, and an arena 64.
        assert(growth() < 8, growth() .. " MiB more")
        program:write("\n").stdout:expect("allocated")
        assert(growth() >= 64, "the host's own thread got no arena")
        program:finish()
    end)
end

test("with no server, a module can call what needs one thread", { only = "moonstep" }, function(t)
    local plain = t:write("plain.lua", security.with_process(t, "print(process.unshare_threads())"))
    if t:spawn({ "lua5.4", plain.path }):wait().stdout ~= "0\n" then
        t:skip("lua5.4 cannot either, as in a container or with a sanitized module")
    end
    local program = launch(t, [[
        local worst = 0
        for _ = 1, 200 do
            worst = math.max(worst, process.unshare_threads())
        end
        print(worst) io.stdout:flush()
        while not done do end
    ]])
    check.equal(program.stdout:line(), "0")
    t:attach({ pid = program.pid }):start():send("evaluate", {
        expression = "done = true", context = "repl",
    })
    program:finish()
end)

local HOOK = "assert(process.hook_libraries() >= 2)\n"

for name, start in pairs({
    before = HOOK .. LISTEN,
    after = LISTEN .. "assert(process.sees_libraries() == 0)" .. HOOK,
}) do
    test("a host's cJSON and libuv, loaded " .. name .. " ours, never meet them", function(t)
        local program = launch(t, start .. [[
            require("moonstep").stop()
            require("moonstep").listen({ port = 0, wait = true })
            require("moonstep.client").list() -- @stop
            print(process.count_hook_calls())
        ]])
        program:await_port()
        program:await_port()
        local session = program:attach()
        session:break_at("stop")
        session:stopped_at("stop")
        session:shown("Locals")
        session:continue()
        check.equal(program:finish(), "0\n")
    end)
end

test("short-lived children leave no records behind", function(t)
    local program = launch(t, [[
        for _ = 1, 20 do
            if process.fork() == 0 then
                require("moonstep").poll()
                process.exit_at_once(0)
            end
            process.wait()
        end
        print("forked")
        io.read()
    ]], { listen = true, wait = false })
    local function count_records()
        local count = 0
        for _ in uv.fs_scandir_next, uv.fs_scandir(os.getenv("MOONSTEP_RUNTIME_DIR")) do
            count = count + 1
        end
        return count
    end
    program.stdout:expect("forked")
    check.equal(count_records(), 2, "its own, and the last child's")
    program:finish()
    check.equal(count_records(), 0)
end)

test("without a token, only root or the real, effective and saved user is admitted", function(t)
    security.require_root(t, "changing user")
    for _, users in ipairs({ "0, 1, 0", "1, 1, 0", "0, 1, 1", "1, 2, 1", "1, 1, 1" }) do
        local program = launch(t, ("print(process.set_users(%s)) io.read()"):format(users), {
            listen = true,
            wait = false,
            env = security.NO_LEAK_CHECK,
        })
        check.equal(program.stdout:line(), "0")
        local expected = users == "1, 1, 1" and '"success":true' or "belongs to another user"
        check.contains(security.greet_as(t, program, 1), expected, users)
        check.equal(#program:attach():threads(), 1)
        program:finish()
    end
end)
