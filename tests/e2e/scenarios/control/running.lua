-- Reaching a program that is running or idle, and leaving it as it was.
local harness = require("harness")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local READY = 'io.stdout:setvbuf("line") print("ready")\n'
local INTERPRETED = "if jit then jit.off() end\n"

local function launch_running(t, source, environment)
    local program = t:launch({ source = source, wait = false, env = environment })
    program.stdout:expect("ready\n")
    return program
end

test("an endless loop can be paused, again and again", function(t)
    for _, loop in ipairs({
        "while true do end -- @loop",
        "coroutine.wrap(function() repeat until false end)() -- @loop",
    }) do
        local program = launch_running(t, INTERPRETED .. READY .. loop)
        for _ = 1, 2 do
            local session = program:attach()
            repeat
                local stop = session:pause()
                session:continue()
            until stop.line == t:line("loop")
            check.like(session:pause(), { reason = "pause", line = t:line("loop") })
            session:detach()
        end
        program:signal("sigkill")
    end
end)

test("without traps, a pause that compiled code cannot see is said to be pending", function(t)
    if t.runtime.name ~= "luajit" then
        t:skip("only LuaJIT compiles")
    end
    local session = launch_running(t, [[
        local ffi = require("ffi")
        ffi.cdef("long write(int, const char *, size_t);")
        for round = 1, math.huge do
            ffi.C.write(1, "ready\n", 6 * math.max(0, 1 - math.abs(round - 1e4)))
        end
    ]], { MOONSTEP_TRAPS = "off" }):attach()
    session:start():request("pause", { threadId = session:threads()[1].id })
    check.contains(session:event("output").output, "compiled")
end)

test("LuaJIT compiles while nothing is armed, and misses no breakpoint", function(t)
    if t.runtime.name ~= "luajit" then
        t:skip("only LuaJIT compiles")
    end
    local program = launch_running(t, [[
        local function inlined(number)
            return number + 1 -- @inlined
        end
        local function hot()
            local total = 0
            for _ = 1, 10000 do total = inlined(total) end
        end
        hot()
    ]] .. READY .. [[
        while io.read() do
            hot()
            print((jit.status()), require("jit.util").traceinfo(1) ~= nil)
        end
    ]])
    local session = program:attach():start()
    program:write("\n")
    check.equal(program.stdout:line(), "true\ttrue")
    session:break_at("inlined", { hitCondition = "10000" })
    program:write("\n")
    session:stopped_at("inlined")
    check.equal(session:evaluate("number"), 9999)
    session:clear(program.path)
    session:continue()
    program.stdout:line()
    program:write("\n")
    check.equal(program.stdout:line(), "true\ttrue")
end)

test("LuaJIT's compiler is left as the program last set it", { only = "luajit" }, function(t)
    for switch, expected in pairs({
        ["jit.off()"] = "false\n",
        ["jit.off(true)"] = "true\n",
        ["jit.off() jit.on()"] = "true\n",
    }) do
        local source = switch .. "\nlocal armed = true -- @armed\nprint((jit.status()))"
        local session, program = t:debug(source, "armed")
        session:detach()
        check.equal(program:finish(), expected, switch)
    end
end)

test("an idle host answers, and stops as soon as it runs Lua", function(t)
    local program = launch_running(t, READY .. [[
        while io.read() do
            local woken = true -- @woken
        end
        print("done")
    ]])
    local session = program:attach():start()
    local thread = session:threads()[1].id
    session:request("pause", { threadId = thread })
    program:write("\n")
    check.equal(session:wait().reason, "pause")
    session:detach()

    session = program:attach():start()
    session:break_at("woken")
    program:write("\n")
    session:stopped_at("woken", "breakpoint")
    session:detach()
    program:attach():start():detach()
    check.equal(program:finish(), "ready\ndone\n")
end)

test("a request that an idle host misses fails, and never runs", { only = "moonstep" }, function(t)
    local program = launch_running(t, READY .. "io.read() print(written)")
    unprepared.await_sleep(program.pid)
    local session = program:attach():start()
    session:request("loadedSources")
    local request = session:send("evaluate", { expression = "written = true", context = "repl" })
    local response = session:response(request)
    check.like(response, { success = false, message = "host idle" })
    check.contains(response.body.error.format, "may be waiting for input")
    program:write("\n")
    check.equal(program:finish(), "ready\nnil\n")
end)

test("a breakpoint gets through a flood of output", function(t)
    local program = t:launch('for count = 1, math.huge do\nprint(count, "flood") -- @print\nend')
    local session = program:attach():start()
    session:event("output")
    session:on("output", function() end)
    session:break_at("print")
    session:stopped_at("print", "breakpoint")
end)

test("the program resumes when its client vanishes, and can listen again", function(t)
    local program = t:launch([[
        local moonstep = require("moonstep")
        kept = "global"
        local first = true -- @first
        moonstep.stop()
        assert(moonstep.listen({ wait = true }))
        print(kept) -- @second
    ]])
    local session = program:attach()
    session:break_at("first")
    session:wait()
    session:close()
    program:await_port()
    session = program:attach()
    session:break_at("second")
    session:stopped_at("second")
    session:close()
    check.equal(program:finish(), "global\n")
end)

test("listen gives the port in use, or says why it cannot", function(t)
    local busy = t:launch("")
    local program = t:launch({
        listen = false,
        args = { tostring(busy.port) },
        source = [[
            local listen = require("moonstep").listen
            print(listen({ port = tonumber((...)) }))
            print(listen({ port = 70000 }))
            print(pcall(listen, { port = "any" }))
            print(listen() == listen({}))
        ]],
    })
    local output = program:finish()
    check.matches(output, "^nil\t[^\n]*in use[^\n]*\nnil\t[^\n]*65535[^\n]*\n")
    check.matches(output, "\nfalse\t[^\n]*'port' must be a number[^\n]*\ntrue\n$")
end)

test("a request waits for the next safe point", function(t)
    local program = launch_running(t, READY .. 'while io.read() do end')
    local session = program:attach():start()
    local request = session:send("evaluate", { expression = "1 + 1" })
    session:threads()
    program:write("\n")
    check.equal(session:result(request).result, "2")
end)

test("the program gives the same results under breakpoints and steps", function(t)
    local source = [[
        local thrown = {}
        print(select(2, pcall(error, thrown)) == thrown) -- @start
        print(pcall(coroutine.yield))
        print(assert("a", "b", "c"))
        print(type((coroutine.running())), debug.gethook())
        local names = {}
        for name in pairs(_G) do names[#names + 1] = name end
        table.sort(names)
        print(table.concat(names, " "))
    ]]
    local plain = t:launch({ source = source, listen = false }):finish()
    local session, program = t:debug(source, "start")
    for _ = 1, 8 do
        session:step_in()
    end
    session:continue()
    check.equal(program:finish(), plain)
end)

test("nothing that a stop showed, or that a step followed, stays alive", function(t)
    local session, program = t:debug(
        [[
        local alive = setmetatable({}, { __mode = "k" })
        coroutine.wrap(function()
            local shown = {}
            alive[shown], alive[coroutine.running()] = true, true
            local first = 1 -- @show
            local second = 2
            coroutine.yield()
        end)()
        collectgarbage()
        collectgarbage()
        print((next(alive)))
    ]],
        "show"
    )
    session:next()
    session:variables(session:scope("Locals"))
    session:evaluate("shown")
    session:continue()
    check.equal(program:finish(), "nil\n")
end)

local HOOKED = [[
    local lines, counts = 0, 0
    local function hook(event)
        if event == "line" then lines = lines + 1 else counts = counts + 1 end
    end
    local function work()
        local total = 0 -- @work
        for index = 1, 5000 do total = total + index end
    end
    if jit then jit.off() end
    debug.sethook(hook, "l", 97)
    work()
    local saved, mask, count = debug.gethook()
    debug.sethook()
    work()
    debug.sethook(saved, mask, count)
    work()
    print(debug.gethook() == hook, mask, count)
    debug.sethook()
    print(math.floor(lines / 5000), counts > 50)
]]

test("the program's own hook works beside breakpoints, and outlasts them", function(t)
    local session, program = t:debug(HOOKED, "work")
    session:continue():stopped_at("work")
    session:continue():stopped_at("work")
    session:next()
    session:detach()
    check.equal(program:finish(), "true\tl\t97\n2\ttrue\n")
end)

test("the program's own hook sees the same events, however it is stopped", function(t)
    local source = [[
        local lines = {}
        local function add(number)
            local sum = number + 1 -- @add
            return sum
        end
        debug.sethook(function(event, line)
            lines[#lines + 1] = line or event
        end, "cl")
        for index = 1, 3 do
            local text = tostring(add(index)) .. tostring(index) -- @call
            require("moonstep").breakpoint() text = text .. "!"
        end
        debug.sethook()
        print(table.concat(lines, " "))
    ]]
    local plain = t:launch({ source = source, wait = false }):finish()
    for _, resume in ipairs({ "continue", "next", "stepIn", "stepOut" }) do
        local session, program = t:debug(source, "add", "call")
        repeat
            session:shown("Locals")
            session:evaluate("(function() return 1 end)()")
            session:request(resume, { threadId = 1 })
        until not session:wait_or_end()
        check.equal(program:finish(), plain, resume)
    end
end)

test("a storm of interrupts changes no hook that the program sets", function(t)
    local program = launch_running(t, INTERPRETED .. [[
        local names = { c = "call", r = "return", l = "line", [""] = "count" }
        local function add(number)
            return number + 1 -- @add
        end
        local function check(mask)
            local strays, events = 0, 0
            local function hook(event)
                events, strays = events + 1, strays + (event == names[mask] and 0 or 1)
            end
            debug.sethook(hook, mask, mask == "" and 1 or 0)
            add(1)
            local current, current_mask = debug.gethook()
            debug.sethook()
            assert(strays == 0 and events > 0, ("%q: %d of %d"):format(mask, strays, events))
            assert(current == hook and current_mask == mask, current_mask)
            assert(not debug.gethook())
        end
    ]] .. READY .. [[
        local finished = false
        while not finished do
            for mask in pairs(names) do
                coroutine.wrap(check)(mask)
            end
            add(2) -- @lap
        end
    ]])
    local session = program:attach():start()
    for _ = 1, 1000 do
        session:break_at("add", { condition = "number == 0" })
        session:clear(program.path)
    end
    session:break_at("lap")
    session:stopped_at("lap")
    session:evaluate("finished = true")
    session:detach()
    program:finish()
end)

test("a hook that is older than the server keeps working", function(t)
    local program = t:launch({
        listen = false,
        source = [[
            local seen = {}
            local function hook(_, line) seen[line] = true end
            debug.sethook(hook, "l")
            assert(require("moonstep").listen({ wait = true }))
            local line = debug.getinfo(1, "l").currentline -- @line
            print(seen[line], debug.gethook() == hook)
        ]],
    })
    program:await_port()
    local session = program:attach()
    session:break_at("line")
    session:stopped_at("line")
    session:continue()
    check.equal(program:finish(), "true\ttrue\n")
end)

test("the exit code is reported, after all output", function(t)
    local program = t:launch('io.write(io.read(), "!") os.exit(3)')
    local session = program:attach():start()
    program:write("last words\n")
    check.equal(session:event("exited").exitCode, 3)
    check.equal(session:event("output").output, "last words!")
    session:event("terminated")
    check.equal(program:finish(3), "last words!")
end)

test("coroutines that come and go by the thousand do not hide a spinning one", function(t)
    local program = launch_running(t, INTERPRETED .. [[
        local kept = {}
        for index = 1, 20000 do
            kept[index % 500] = coroutine.wrap(function() coroutine.yield() end)
            kept[index % 500]()
        end
        coroutine.wrap(function()
    ]] .. READY .. [[
            while true do end -- @spin
        end)()
    ]])
    local session = program:attach()
    session:break_at("spin")
    session:stopped_at("spin", "breakpoint")
end)

test("a file still binds after more loads than the index keeps", function(t)
    local session = t:launch({
        source = [[
            local module = require("module")
            for index = 1, 8500 do assert((loadstring or load)("return " .. index))() end
            module.early()
            module.late()
        ]],
        files = {
            ["module.lua"] = [[
                return {
                    early = function()
                        return 1 -- @early
                    end,
                    late = require("other"),
                }
            ]],
            ["other.lua"] = "return function()\nreturn 2 -- @late\nend",
        },
    }):attach()
    session:on("loadedSource", function() end)
    session:break_at("early")
    session:stopped_at("early")
    check.equal(session:break_at("late").verified, true)
    session:continue():stopped_at("late")
end)

for _, text in ipairs({ 'require("module")', 'require("module"), collectgarbage()' }) do
    test("a module that the console loads takes breakpoints: " .. text, function(t)
        local module = t:write("module.lua", "return function()\nreturn 1 -- @inside\nend")
        local session = t:debug('local first = 1 -- @start\nrequire("module")()', "start")
        session:evaluate(text)
        session:breakpoint(module.path, t:line("inside"))
        session:continue():stopped_at("inside")
    end)
end

-- Both make a stock Lua's heap be walked, which finds the code and the coroutines.
local function break_and_browse(session, mark)
    session:break_at(mark)
    session:variables(session:scope("Coroutines"))
end

test("a stop inside a chunk's reader touches nothing that is half loaded", function(t)
    for _, chunk in ipairs({
        '"return function() return 1 end"',
        "string.dump(function() return function() return 1 end end)",
        'string.dump((loadstring or load)("return function() return 1 end"))',
    }) do
        local program = t:launch(([[
            local chunk, position = %s, 0
            local loaded = load(function()
                position = position + 1
                if position == #chunk - 9 then
                    require("moonstep").breakpoint()
                end
                return chunk:sub(position, position)
            end)
            print(loaded()()) -- @print
        ]]):format(chunk))
        local session = program:attach()
        session:wait()
        break_and_browse(session, "print")
        for _, frame in ipairs(session:stack()) do
            for _, variable in ipairs(session:variables(session:scope("Locals", frame))) do
                if variable.variablesReference ~= 0 then
                    session:variables(variable)
                end
            end
        end
        for index = 1, 8 do
            session:try("moonstep/getlocal", { frameId = session:stack()[2].id, index = index })
        end
        session:continue():stopped_at("print")
        session:continue()
        check.equal(program:finish(), "1\n")
    end
end)

test("code and coroutines are found all through a stack that is nearly full", function(t)
    local program = t:launch({
        files = { ["middle.lua"] = "return function()\n return 1 -- @middle\n end" },
        source = [[
            local limit = _VERSION == "Lua 5.1" and 5000 or 180000
            local function descend(depth)
                local kept = depth == limit / 2 and coroutine.create(dofile("middle.lua"))
                if depth == limit then
                    require("moonstep").breakpoint()
                    return 0
                end
                return descend(depth + 1) + (kept and select(2, coroutine.resume(kept)) or 0)
            end
            print(descend(1))
        ]],
    })
    local session = program:attach()
    session:wait()
    break_and_browse(session, "middle")
    session:continue():stopped_at("middle")
    session:continue()
    check.equal(program:finish(), "1\n")
end)
