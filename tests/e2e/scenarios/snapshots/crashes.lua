-- Crash files: what they hold, and that the program ends as it would have without them.

local uv = require("luv")
local commands = require("harness.commands")
local harness = require("harness")
local snapshots = require("harness.snapshots")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep", skip = { windows = "it needs Linux's modes and limits" } }
local SEES_ERRORS = { skip = { windows = "a stock Lua's errors are not seen there" } }
local TOKEN = "5f1d0c9a7b3e48d2a6c4e8f01b9d7a35"
local FAILING = [[
    local function ship(order)
        return order.price * order.count -- @raise
    end
    buffer_type = jit and require("ffi").typeof("char[?]")
    pcall(ship, { price = 1 })
    coroutine.resume(coroutine.create(ship), { price = 2 })
    print("working")
    coroutine.wrap(function() return 1 + ship({ price = 30, note = arg[1] }) end)()
]]

-- LuaJIT's tracebacks have addresses, which differ from run to run.
local function ending_of(process)
    local result = process:wait()
    local errors = result.stderr:gsub("0x%x+", "")
    return { code = result.code, stdout = result.stdout, stderr = errors }
end

local function run(t, options)
    options.listen = false
    return ending_of(t:launch(options))
end

local function open_only(t, folder)
    local names = snapshots.list(t:path(folder))
    check.equal(#names, 1)
    return snapshots.open(t, folder .. "/" .. names[1]), t:path(folder .. "/" .. names[1])
end

test("a fatal error is saved at its line, and ends the program as usual", SEES_ERRORS, function(t)
    local plain = run(t, { source = FAILING, args = { TOKEN } })
    check.like(plain, { code = 1, stdout = "working\n" })
    local options = t.runtime.stock and { "-e", "require('moonstep')" } or {}
    local env = { MOONSTEP_CRASH_DIR = "new/crashes", MOONSTEP_TOKEN = TOKEN }
    check.equal(run(t, { source = FAILING, args = { TOKEN }, options = options, env = env }), plain)

    local saved, path = open_only(t, "new/crashes")
    check.like(saved.stop, { reason = "exception", line = t:line("raise") })
    check.contains(saved.stop.text, "count")
    check.equal({ saved:evaluate("order.price, #order.note") }, { 30, #TOKEN })
    check.lacks(t:read(path), TOKEN)
    check.equal({ uv.fs_stat(path).mode % 512, uv.fs_stat(t:path("new/crashes")).mode % 512 },
        { tonumber("600", 8), tonumber("700", 8) })
end)

test("exec becomes the command, whose children save their crashes", SEES_ERRORS, function(t)
    local source = t:write("main.lua", FAILING)
    local script = 'echo $$ >pid; cd /; "$0" "$1"; exit $(($? + 6))'
    local command = { "sh", "-c", script, t.runtime.program, source.path }
    local plain = ending_of(t:spawn(command, { env = commands.environment() }))
    check.equal(plain.code, 7)
    local words = commands.exec_words(t, { "--crash-dir", "crashes", table.unpack(command) })
    local process = t:spawn(words, { env = commands.environment() })
    check.equal(ending_of(process), plain)
    check.equal(tonumber(t:read("pid")), process.pid)
    check.equal(#snapshots.list(t:path("crashes")), 1)
end)

test("an error that only the host catches is saved once for each place", SEES_ERRORS, function(t)
    local result = run(t, { options = { "-i" }, source = [[
        assert(require("moonstep").listen({ crash_dir = "crashes" }) == 0)
        function first(lap) error("one") end -- @first
        function second(lap) error("two") end -- @second
    ]], input = "first(1)\nfirst(2)\nsecond(3)\nfirst(4)\nsecond(5)\n" })
    check.equal(result.code, 0)
    check.lacks(result.stderr, "listening")
    local laps = {}
    for _, name in ipairs(snapshots.list(t:path("crashes"))) do
        local saved = snapshots.open(t, "crashes/" .. name)
        laps[#laps + 1] = { saved.stop.line, (saved:evaluate("lap")) }
    end
    check.equal(laps, { { t:line("first"), 1 }, { t:line("second"), 3 } })
end)

test("a client that stops for the error gets it, and one that does not leaves a file", ONCE,
    function(t)
        local options = { source = FAILING, options = { "--crash-dir", "crashes" } }
        local session, program = t:debug(options)
        session:continue()
        program:finish(1)
        check.equal(uv.fs_stat(t:path("crashes")), nil)

        program = t:launch(options)
        session = program:attach()
        session:break_on_errors({})
        session:start()
        program:finish(1)
        check.equal(#snapshots.list(t:path("crashes")), 1)
    end)

test("the folder keeps the newest twenty crashes, and all other files", ONCE, function(t)
    for number = 10, 40 do
        t:write(("crashes/crash-20010101T0000%dZ-1-001.moonstep"):format(number), "old")
    end
    t:write("crashes/crash-kept.moonstep", "the user's")
    check.equal(run(t, { source = FAILING, options = { "--crash-dir", "crashes" } }).code, 1)
    local names = snapshots.list(t:path("crashes"))
    check.equal({ #names, names[1], names[21] },
        { 21, "crash-20010101T000022Z-1-001.moonstep", "crash-kept.moonstep" })
    check.lacks(names[20], "crash-2001")
end)

test("a file that cannot be written costs one line, and leaves nothing", ONCE, function(t)
    local plain = run(t, { source = FAILING })
    t:write("taken", "a file")
    for folder, wrapper in pairs({ taken = {}, small = { "prlimit", "--fsize=100" } }) do
        local options = { "--crash-dir", folder }
        local result = run(t, { source = FAILING, options = options, wrapper = wrapper })
        local count
        result.stderr, count = result.stderr:gsub("^moonstep: cannot save a crash[^\n]*\n", "")
        check.equal({ result, count }, { plain, 1 }, folder)
    end
    check.equal(snapshots.list(t:path("small")), {})
end)

test("a lack of memory leaves a line that says why there is no file", SEES_ERRORS, function(t)
    if os.getenv("MOONSTEP_SANITIZER_RUNTIME") then
        t:skip("the sanitizer needs more address space than the limit leaves")
    end
    local function run_limited(source)
        return run(t, {
            source = source,
            options = t.runtime.stock and { "-e", "require('moonstep')" } or {},
            env = { MOONSTEP_CRASH_DIR = "crashes" },
            wrapper = { "prlimit", "--as=500000000" },
        })
    end
    -- Lua 5.1 builds a long string in pieces, which would take long.
    local result = run_limited(
        "local s = ('x'):rep(2 ^ 23) return " .. ("s .. "):rep(99) .. "s")
    check.equal(result.code, 1)
    check.matches(result.stderr, "not enough memory.*has no crash file")
    check.like(run_limited("os.exit(1)"), { code = 1, stderr = "" })
end)
