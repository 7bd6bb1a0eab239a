-- Profiles. No test here judges a share, which is the benchmark's job: each waits until the samples
-- that it needs have come, or runs a program that can give only one kind.

local json = require("cjson")
local uv = require("luv")
local client = require("moonstep.client")
local harness = require("harness")
local security = require("harness.security")
local terminal = require("harness.terminal")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local SPINNER = [[
    local function spin() -- @spin
        local sum = 0
        while true do sum = sum + 1 end -- @loop
    end
    print("ready") io.stdout:flush()
    spin() -- @call
]]

local function observe(program, options)
    local observer = program:connect(options)
    observer:request("moonstep/observe")
    return observer
end

local function start_spinner(t, options)
    options = options or {}
    options.source, options.wait = options.source or SPINNER, false
    local program = t:launch(options)
    program.stdout:line()
    return program
end

-- Waits for a sample whose names, joined by spaces, match. Gives that sample.
local function await_stack(session, pattern, accept)
    local found
    session:event("moonstep/samples", function(batch)
        for _, sample in ipairs(batch.samples) do
            local names = {}
            for depth, index in ipairs(sample.stack) do
                names[depth] = batch.functions[index + 1].name or "?"
            end
            if table.concat(names, " "):find(pattern) and (not accept or accept(sample, batch)) then
                found = sample
            end
        end
        return found
    end)
    return found
end

local function await_growth(what, amount, read)
    local first = read()
    unprepared.poll(what, function()
        return read() >= first + amount
    end)
end

-- Ends a profile with Ctrl-C, once the program has worked and the profiler has looked since.
local function interrupt(t, profiler, program)
    profiler.stderr:expect("Sampling for 3600 s")
    await_growth("the program to work", 8, function()
        local fields = t:read(("/proc/%d/stat"):format(program.pid))
        return tonumber(fields:match("%) %S" .. (" %S+"):rep(10) .. " (%d+)"))
    end)
    await_growth("the profiler to look", 3, function()
        return tonumber(security.status(t, profiler, "\nvoluntary_ctxt_switches"))
    end)
    return (profiler:signal("sigint"):finish())
end

local function start_profiler(t, ...)
    return t:spawn({ t.cli, "profile", "--seconds", "3600", ... })
end

test("samples show loops, coroutines, C functions and brief calls, beside a debugger", function(t)
    local session, program = t:debug([[
        local function loop()
            local sum = 0
            for index = 1, 2e5 do sum = (sum + index) % 7 end -- @loop
        end
        local function produce()
            while true do loop() coroutine.yield() end
        end
        local function brief(number) return (number * 7 + 1) % 1000 * 3 % 1000 end
        local function calling()
            for index = 1, 1e5 do brief(index) end
        end
        if jit then jit.off(calling) jit.off(brief) end
        local producer, text = coroutine.create(produce), ("a"):rep(900)
        while not done do -- @start
            loop()
            coroutine.resume(producer)
            string.find(text, "a-b") -- @find
            calling()
        end
        print("finished")
    ]], "start")
    local observer = observe(program)
    observer:request("moonstep/profile")
    session:clear(program.path)
    session:continue()
    await_stack(observer, "main chunk loop$", function(sample)
        return sample.line == t:line("loop") and (sample.compiled or t.runtime.name ~= "luajit")
    end)
    await_stack(observer, "main chunk coroutine.resume produce loop$")
    await_stack(observer, "main chunk string.find$", function(sample)
        return sample.line == t:line("find")
    end)
    await_stack(observer, "main chunk calling brief$", function(sample)
        return not sample.uncertain
    end)
    session:break_at("find")
    session:stopped_at("find")
    session:evaluate("done = true")
    session:detach()
    check.equal(program:finish(), "finished\n")
end)

test("time that a program spends blocked has no samples", function(t)
    local program = start_spinner(t, { source = "print() io.stdout:flush() print(io.read())" })
    unprepared.await_sleep(program.pid)
    local output = t:spawn({ t.cli, "profile", program.port, "--seconds", "0.1" }):finish()
    check.equal(output,
        "0.00 s of CPU time, in 0 samples\n\nThe program was idle, blocked or stopped.\n")
    check.equal(program:write("unharmed\n"):finish(), "\nunharmed\n")
end)

test("a process that nobody prepared is profiled from outside, and from inside", function(t)
    unprepared.require_attaching(t)
    local program = unprepared.start(t, SPINNER)
    local profiler = start_profiler(t, "--pid", program.pid, "--outside", "-o", "outside.folded")
    check.contains(interrupt(t, profiler, program), "Read from outside")
    check.matches(t:read("outside.folded"), "main chunk main.lua[^\n]* %d+\n")
    check.lacks(t:read(("/proc/%d/maps"):format(program.pid)), "moonstep-5")

    profiler = start_profiler(t, "--pid", program.pid, "-o", "inside.folded")
    local output = interrupt(t, profiler, program)
    check.contains(output, ("%%  main.lua:%d in spin\n"):format(t:line("loop")))
    check.lacks(output, "outside")
    check.matches(t:read("inside.folded"), "main chunk main.lua;spin main.lua:1 %d+\n")
end)

test("each thread's state is sampled, and its results stay right", { only = "lua5.4" }, function(t)
    local program = t:launch({ source = unprepared.threaded_host(t), wait = false })
    program.stdout:line()
    local observer = observe(program)
    observer:request("moonstep/profile")
    await_stack(observer, "", function(sample, batch)
        local chunk = sample.stack[2] and batch.functions[sample.stack[2] + 1].chunk
        return (batch.functions[sample.stack[1] + 1].chunk or chunk or ""):find("^%[string")
    end)
    check.equal(program:finish(), "running\n0\n")
end)

test("a .cpuprofile is a whole tree, and private", ONCE, function(t)
    local program = start_spinner(t)
    local output = interrupt(t, start_profiler(t, program.port, "-o", "a.cpuprofile"), program)
    check.contains(output, "Wrote a.cpuprofile.")
    check.equal(uv.fs_stat(t:path("a.cpuprofile")).mode & 511, tonumber("600", 8))
    local profile = json.decode(t:read("a.cpuprofile"))
    local by_id, parents, hits, duration, spin = {}, {}, {}, 0, nil
    for _, node in ipairs(profile.nodes) do
        by_id[node.id] = node
        for _, child in ipairs(node.children) do
            assert(not parents[child], "a node has two parents")
            parents[child] = node
        end
        spin = node.callFrame.functionName == "spin" and node or spin
    end
    for index, id in ipairs(profile.samples) do
        hits[by_id[id]] = (hits[by_id[id]] or 0) + 1
        duration = duration + profile.timeDeltas[index]
    end
    for index, node in ipairs(profile.nodes) do
        check.equal(parents[node.id] == nil, index == 1)
        check.equal(node.hitCount + 0.0, (hits[node] or 0) + 0.0)
    end
    check.equal(#profile.timeDeltas, #profile.samples)
    check.equal(profile.endTime - profile.startTime, duration + 1000)
    check.like(spin.callFrame, { url = program.path, lineNumber = t:line("spin") - 1.0 })
    check.equal(parents[spin.id].callFrame.functionName, "main chunk")
    local lines = {}
    for _, entry in ipairs(spin.positionTicks) do
        lines[entry.line] = entry.ticks
    end
    assert(lines[t:line("loop")] > 0)
end)

test("a program's own texts stay on their line", ONCE, function(t)
    local program = start_spinner(t, { source = ("load(%q, '=a;b\\n\\27[2J')()"):format(SPINNER) })
    local output = interrupt(t, start_profiler(t, program.port, "-o", "a.folded"), program)
    check.contains(output, "spin a;b\\n\\027[2J:1\n")
    check.matches(t:read("a.folded"), ";spin a,b\\n\\027%[2J:1 %d+\n")
end)

test("a profile keeps what it has when its program is killed", ONCE, function(t)
    local program = start_spinner(t)
    local profiler = start_profiler(t, program.port, "--json")
    profiler.stderr:expect("Sampling")
    local observer = observe(program)
    observer:request("moonstep/profile")
    await_stack(observer, "spin$")
    observer:request("moonstep/profile", { enabled = false })
    program:signal("sigkill"):wait()
    local summary = json.decode((profiler:finish()))
    check.like(summary.functions[1], { name = "spin", source = program.path })
    check.contains(summary.notes[1], "only part of the time")
end)

test("sampling ends with the last client that wants it", ONCE, function(t)
    local program = start_spinner(t)
    local timers = ("/proc/%d/timers"):format(program.pid)
    if not uv.fs_stat(timers) then
        t:skip("this kernel lists no timers")
    end
    local first, second = observe(program), observe(program)
    first:request("moonstep/profile")
    second:request("moonstep/profile")
    first:request("moonstep/profile", { enabled = false })
    second:request("threads")
    second:events("moonstep/samples")
    await_stack(second, "spin$")
    check.contains(t:read(timers), "ID:")
    second:close()
    unprepared.poll("the timers to go", function()
        return t:read(timers) == ""
    end)
end)

test("what cannot work is refused before any sampling", ONCE, function(t)
    uv.fs_mkdir(t:path("folder.folded"), tonumber("700", 8))
    for _, case in ipairs({
        { "needs either [HOST:]PORT or --pid PID", 2 },
        { "--outside needs --pid", 2, "1", "--outside" },
        { "seconds above 0, and at most 3600", 2, "1", "--seconds", "0" },
        { "seconds above 0, and at most 3600", 2, "1", "--seconds", "soon" },
        { "must end in .cpuprofile or .folded", 1, "1", "-o", "a.txt" },
        { "cannot write missing/a.folded: no such file", 1, "1", "-o", "missing/a.folded" },
        { "cannot write folder.folded: illegal operation on a dir", 1, "1", "-o", "folder.folded" },
    }) do
        local _, errors = t:spawn({ t.cli, "profile", table.unpack(case, 3) }):finish(case[2])
        check.contains(errors, case[1])
    end
end)

test("through via, the token goes there and the file is written here", ONCE, function(t)
    local with_token = { MOONSTEP_TOKEN = security.TOKEN }
    local program = start_spinner(t, { env = with_token })
    local via = ("env -C / 'PATH=%s/clients'"):format(t.build)
    local command = { t.cli, "profile", program.port, "--via", via, "--seconds=3600", "-oa.folded" }
    check.contains(select(2, t:spawn(command):finish(1)), "needs its token")
    interrupt(t, t:spawn(command, { env = with_token }), program)
    check.contains(t:read("a.folded"), ";spin ")
end)

test("the terminal profiles a stopped program, until a stop or the time", ONCE, function(t)
    local output = terminal.run(t, [[
        local function work()
            local start = os.clock()
            repeat for _ = 1, 1e5 do end until os.clock() > start + 0.1
        end
        work()
        local is_done = false -- @after
        while not is_done do end -- @forever
    ]], "break @after\nprofile 3600 a b.folded\nprofile 0.01\nprint 1 + 1\nquit\n")
    terminal.check(t, output, {
        "Breakpoint 1, ", "FUNCTION", "work ", "Wrote a b.folded.", "of CPU time", "Paused, ", "2",
    })
    check.contains(t:read("a b.folded"), ";work ")
end)

test("a script takes a profile, follows its progress, and ends it early", ONCE, function(t)
    local program = start_spinner(t)
    local observer = client.observe(program.port)
    t:defer(function()
        observer:close()
    end)
    local summary = observer:profile({
        seconds = 3600,
        file = t:path("a.folded"),
        progress = function(_, samples)
            return samples < 3
        end,
    })
    check.like(summary.functions[1], { name = "spin", line = t:line("spin") })
    check.like(summary.lines[1], { source = program.path, line = t:line("loop") })
    check.contains(t:read("a.folded"), ";spin ")
    check.raises("must end in", observer.profile, observer, { file = "a.txt" })
    check.raises("above 0", observer.profile, observer, { seconds = -1 })
    assert(observer:profile({ seconds = 0.01 }).notes)
end)

test("a session's profile takes in a worker that is forked meanwhile", ONCE, function(t)
    local program = start_spinner(t, {
        source = security.with_process(t, [[
            local function work()
                repeat for _ = 1, 1e6 do end until os.clock() > 60
            end
            print("ready") io.read()
            if process.fork() == 0 then work() os.exit() end
            io.read()
        ]]),
        env = security.NO_LEAK_CHECK,
    })
    local session = t:attach({ pid = program.pid }):start()
    session:request("moonstep/profile")
    program:write("\n")
    await_stack(session, "work$", function(_, batch)
        t:defer(function()
            uv.kill(batch.pid, "sigkill")
        end)
        return batch.pid ~= program.pid
    end)
end)
