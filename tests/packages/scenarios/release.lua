-- What holds for the release files of every target. tests/packages/portable runs these.

local harness = require("harness")
local foreign = require("harness.foreign")
local uv = require("luv")
local test, check = harness.test, harness.check

local release = dofile(foreign.runtimes).release
local ENDING = foreign.is_windows and ".exe" or ""
local has_programs = not release.target:find("^alpine")

local function emulated(program, ...)
    return table.move({ program, ... }, 1, select("#", ...) + 1, #release.emulator + 1,
        { table.unpack(release.emulator) })
end

local function objdump(t, option, path)
    return (t:spawn({ release.objdump, option, path }):finish())
end

local SYSTEM_LIBRARIES = {
    "^libc%.so", "^libm%.so", "^libdl%.so", "^libpthread%.so", "^librt%.so", "^ld%-linux",
    "^api%-ms%-win%-crt%-", "^advapi32", "^bcrypt", "^iphlpapi", "^kernel32", "^ntdll", "^psapi",
    "^shell32", "^user32", "^userenv", "^ws2_32",
}

local function check_needs(t, path)
    local headers, count = objdump(t, "-p", path), 0
    for name in headers:gmatch(foreign.is_windows and "DLL Name: (%S+)" or "NEEDED%s+(%S+)") do
        local is_known = false
        for _, pattern in ipairs(SYSTEM_LIBRARIES) do
            is_known = is_known or name:lower():find(pattern)
        end
        assert(is_known, path .. " needs " .. name)
        count = count + 1
    end
    assert(count > 0, "objdump lists no library")
    for minor in headers:gmatch("GLIBC_2%.(%d+)") do
        assert(tonumber(minor) <= 17, path .. " needs glibc 2." .. minor)
    end
end

local function exports_of(t, path)
    local names = {}
    local listing = foreign.is_windows and objdump(t, "-p", path):match("Pointer%] Table\n(.-\n)\n")
        or objdump(t, "-T", path)
    for line in listing:gmatch("[^\n]+") do
        if foreign.is_windows or line:find("^%x+ [g ][w ]") and not line:find("*UND*", 1, true) then
            table.insert(names, line:match("%S+$"))
        end
    end
    table.sort(names)
    return names
end

test("each binary needs only the system, and a module exports only its entry points", function(t)
    if not t.runtime.stock then
        check_needs(t, t.runtime.binary)
        check_needs(t, release.tree .. "/bin/moonstep-cli" .. ENDING)
        return
    end
    local client = t.runtime.module:gsub("moonstep(%.%a+)$", "moonstep/client%1")
    for path, entries in pairs({
        [t.runtime.module] = { "luaopen_moonstep", "moonstep_attach_1", "moonstep_expect_state" },
        [client] = { "luaopen_moonstep_client" },
    }) do
        check_needs(t, path)
        check.equal(exports_of(t, path), entries)
    end
    check.contains(t:read(release.tree .. "/licenses/OpenSSL.txt"), "Apache License")
end)

local PROGRAM = 'local answer = 41\nprint("the answer is " .. answer) -- @print\n'

test("the client module debugs a program through TLS", function(t)
    local program = t:launch(PROGRAM)
    local script = t.root .. "/tests/packages/client.lua"
    t:launch({ listen = false, script = script, args = { program.port, program.path, 2 } }):finish()
    check.equal(program:finish(), "the answer is 42\n")
end)

-- The last two return from `main`, which on musl only x86-64 can see.
for source, code in pairs({ ["os.exit(3)"] = 3, ["return"] = 0, ["error('x')"] = 1 }) do
    test("a client is told the exit code of " .. source, function(t)
        local program = t:launch(source)
        local session = program:attach()
        session:request("setExceptionBreakpoints", { filters = {} })
        session:start():event("terminated")
        local is_unseen = release.target == "alpine-arm64" and code ~= 3
        check.equal(session:events("exited"), is_unseen and {} or { { exitCode = code } })
        program:finish(code)
    end)
end

test("a client without the token is refused", function(t)
    local socket = t:launch(PROGRAM):socket()
    socket:request("initialize", "{}")
    socket:expect("the server needs its token")
end)

test("an empty loop can be paused", { skip = { luajit = "it is compiled" } }, function(t)
    local program = t:launch("io.stderr:write('spinning\\n') io.stderr:flush()\nwhile true do end")
    local session = program:attach():start()
    program.stderr:expect("spinning")
    while session:pause().line ~= 2 do
        session:continue()
    end
    check.equal(session:continue():pause().line, 2)
end)

local places = has_programs and { archive = release.tree, extension = release.extension } or {}
for place, folder in pairs(places) do
    test("the programs of the " .. place .. " debug a script", { only = "moonstep" }, function(t)
        local path = t:write("main.lua", PROGRAM).path
        local env = { MOONSTEP_TOKEN = ("0123456789abcdef"):rep(4) }
        local interpreter = folder .. "/bin/moonstep" .. ENDING
        assert(foreign.is_windows or uv.fs_access(interpreter, "x"), "it is not executable")
        local command = emulated(interpreter, "--listen", "0", "--wait", path)
        local program = t:spawn(command, { env = env })
        local port = program.stderr:expect("listening on %S+:(%d+)\n")
        local cli = emulated(folder .. "/bin/moonstep-cli" .. ENDING, "attach", port)
        local input = ("break %s:2\ncontinue\nset answer = 42\ncontinue\n"):format(path)
        t:spawn(cli, { env = env, input = input }):finish()
        check.equal(program:finish(), "the answer is 42\n")
    end)
end

test("the library runs a host", { only = "moonstep" }, function(t)
    local host = t:path("host" .. ENDING)
    t:spawn({
        release.compiler, t.root .. "/tests/packages/consumer/host.c", "-o", host,
        "-I" .. release.tree .. "/include/moonstep", "-L" .. release.tree .. "/lib", "-lmoonstep",
        foreign.is_windows and "-s" or "-Wl,-rpath," .. release.tree .. "/lib",
    }):finish()
    local token = ("0123456789abcdef"):rep(4)
    local program = t:spawn(emulated(host, t:write("main.lua", PROGRAM).path), {
        env = {
            MOONSTEP_LISTEN = "0", MOONSTEP_WAIT = "1", MOONSTEP_TOKEN = token,
            WINEPATH = foreign.windows_path(release.tree .. "/bin"),
        },
    })
    local port = tonumber(program.stderr:expect("listening on %S+:(%d+)\n"))
    local session = t:attach({ port = port, token = token })
    session:break_at("print")
    session:stopped_at("print")
    session:evaluate("answer = 42")
    session:continue()
    check.equal(program:finish(), "the answer is 42\n")
end)

-- qemu-user cannot start a program for another processor.
test("the extension's debugger launches each runtime, with no token", function(t)
    if not has_programs or release.target:find("arm64") then
        t:skip("only a program of this processor can launch another")
    end
    t:write("main.lua", PROGRAM)
    local cli = { release.extension .. "/bin/moonstep-cli" .. ENDING, "run", "main.lua" }
    if t.runtime.stock then
        table.insert(cli, 3, "--runtime=" .. t.runtime.binary)
    end
    local input = "break main.lua:2\ncontinue\nset answer = 42\ncontinue\n"
    local command = foreign.is_windows and emulated(table.unpack(cli)) or cli
    check.contains(t:spawn(command, { input = input }):finish(), "the answer is 42\n")
end)
