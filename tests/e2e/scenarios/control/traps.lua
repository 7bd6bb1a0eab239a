-- A stock Lua's breakpoints, which need no hook. MOONSTEP_TRAPS=off gives hooks to compare with.
local harness = require("harness")
local test, check = harness.test, harness.check

local STOCK = { skip = { moonstep = "it is for a stock Lua" } }
local HOOKS = { MOONSTEP_TRAPS = "off" }
local MODULES = "/usr/share/lua/5.1/"

local function notices(session)
    local count = 0
    for _, event in ipairs(session:events("output")) do
        count = count + (event.output:find("Breakpoints use hooks", 1, true) and 1 or 0)
    end
    return count
end

local function machine()
    local uname = assert(io.popen("uname -m"))
    local name = uname:read("l")
    uname:close()
    return name
end

local function trap_test(name, body)
    test(name, STOCK, function(t)
        if machine() ~= "x86_64" then
            t:skip("traps are for x86-64")
        end
        body(t)
    end)
end

local function with_host(t, source)
    return ("local host = assert(package.loadlib(%q, 'luaopen_host'))() "):format(
        ("%s/tests/embedding/host-%s.so"):format(t.build, t.runtime.version)
    ) .. 'io.stdout:setvbuf("line") ' .. source
end

-- The program must define `hit`, which gives nothing. At a loop over `pairs`, LuaJIT's traps would
-- hand over to its hooks.
local function break_on_every_line(t, session, path)
    local list, line = {}, 0
    for text in t:read(path):gmatch("(.-)\n") do
        line = line + 1
        if t.runtime.name ~= "luajit" or not text:find("[^i]pairs") then
            local condition = ("hit(%q, %d)"):format(path:match("[^/]*$"), line)
            list[#list + 1] = { line = line, condition = condition }
        end
    end
    session:set_breakpoints(path, list)
end

local COUNTING = [[
    local counts, places = {}, {}
    function hit(file, line)
        local place = file .. ":" .. line
        places[#places + 1] = not counts[place] and place or nil
        counts[place] = (counts[place] or 0) + 1
    end
    %s
    for _, place in ipairs(places) do print(place, counts[place]) end
]]

-- Gives the output, which is the program's own and then the count of each line.
local function compare_counts(t, paths, source)
    local outputs = {}
    for index, env in ipairs({ {}, HOOKS }) do
        local program = t:launch({ source = COUNTING:format(source), env = env })
        local session = program:attach({ timeout = 60 })
        for _, path in ipairs(paths) do
            break_on_every_line(t, session, path)
        end
        check.equal(session:wait_or_end(), nil)
        outputs[index] = program:finish()
        check.equal(notices(session), env == HOOKS and 1 or 0, "notices")
    end
    check.equal(outputs[1], outputs[2])
    return outputs[1]
end

trap_test("each shape of line is hit as often as with hooks", function(t)
    local path = t:fixture("shapes_of_lines.lua").path
    local output = compare_counts(t, { path }, ("print(dofile(%q))"):format(path))
    check.contains(output, "shapes_of_lines.lua:14\t10\n")
end)

trap_test("every line of luacheck's parser and Penlight is hit as often as with hooks", function(t)
    local paths = {}
    for index, name in ipairs({ "luacheck/lexer", "luacheck/parser", "pl/stringx" }) do
        paths[index] = MODULES .. name .. ".lua"
    end
    local input = t:fixture("shapes_of_lines.lua").path
    local output = compare_counts(t, paths, ([[
        package.path = %q
        local text = assert(io.open(%q)):read("*a")
        local tree = require("luacheck.parser").parse(require("luacheck.decoder").decode(text))
        local stringx = require("pl.stringx")
        print(#tree, stringx.title(stringx.strip(stringx.expandtabs(text))):sub(1, 40))
    ]]):format(MODULES .. "?.lua;" .. MODULES .. "?/init.lua", input))
    for _, path in ipairs(paths) do
        check.contains(output, "\n" .. path:match("[^/]*$") .. ":")
    end
end)

trap_test("the program's hooks, dumps, errors and tracebacks are as without a debugger", function(t)
    local subject = t:fixture("shapes_of_lines.lua").path
    local source = with_host(t, ([[
        hits = 0
        function hit() hits = hits + 1 end
        if jit then jit.off() end -- Compiled code fires no hooks.
        local chunk = assert(loadfile(%q))
        chunk()
        local function checksum(text)
            local sum = 0
            for index = 1, #text do sum = (sum * 31 + text:byte(index)) %% 1000003 end
            return sum
        end
        for _, count in ipairs({ 0, 1, 7 }) do
            for _, mask in ipairs({ "", "cr", "l" }) do
                local events = {}
                debug.sethook(function(event, line)
                    events[#events + 1] = event .. (line or debug.getinfo(2, "l").currentline)
                end, mask, count)
                chunk()
                debug.sethook()
                print(mask, count, #events, checksum(table.concat(events)))
            end
        end
        print(checksum(string.dump(chunk)), checksum(host.dump(chunk)), host.hook_mask())
        ipairs = nil
        print((select(2, xpcall(chunk, debug.traceback)):match("^.-xpcall")))
        io.stderr:write(hits > 1000 and "hit often" or "")
    ]]):format(subject))
    local expected = t:launch({ source = source, listen = false }):finish()
    local program = t:launch(source)
    local session = program:attach()
    break_on_every_line(t, session, subject)
    check.equal(session:wait_or_end(), nil)
    local output, errors = program:finish()
    check.equal(output, expected)
    check.contains(errors, "hit often")
end)

trap_test("a breakpoint holds under a count hook that the host sets again and again", function(t)
    local program = t:launch(with_host(t, [[
        local function handle()
            local total = 0 -- @first
            for index = 1, 50 do
                total = total + index
            end
            print(total) -- @last
        end
        print("ready")
        host.serve_with_count_hook(handle)
    ]]))
    local session = program:attach()
    -- Such a host also removes the hook that would bring LuaJIT a change of breakpoints.
    local is_luajit = t.runtime.name == "luajit"
    if is_luajit then
        session:break_at("last")
    end
    session:start()
    program.stdout:expect("ready\n")
    for _, mark in ipairs({ is_luajit and "last" or "first", "last" }) do
        session:set_breakpoints(program.path, { t:line(mark) })
        program:write("x")
        session:stopped_at(mark, "breakpoint")
        session:continue()
        program.stdout:expect("1275\n")
    end
    program:close_input()
    check.equal(session:wait_or_end(), nil)
    program:finish()
end)

trap_test("a step goes on after the host has replaced the hook", function(t)
    if t.runtime.name == "luajit" then
        t:skip("its steps need the hook")
    end
    local program = t:launch(with_host(t, [[
        local function wait()
            for _ = 1, 50 do tostring(1) end -- @inside
        end
        host.serve_with_count_hook(function()
            wait() -- @first
            wait() -- @second
            print("done") -- @last
        end)
    ]]))
    local session = program:attach()
    session:break_at("first")
    program:write("x")
    session:stopped_at("first")
    session:next()
    session:stopped_at("second", "step")
    session:break_at("inside", { hitCondition = "1" })
    session:continue():stopped_at("inside")
    session:set_breakpoints(program.path, {})
    -- It ends on the next line if the hook was gone when the function returned.
    check.equal(session:step_out().reason, "step")
    check.equal(session.stop.line >= t:line("second"), true)
    session:continue()
    program:close_input()
    check.equal(program:finish(), "done\n")
end)

trap_test("a breakpoint that is set in a running loop leaves no hook behind", function(t)
    if t.runtime.name == "luajit" then
        t:skip("a compiled loop cannot be interrupted")
    end
    local program = t:launch(with_host(t, [[
        print("ready")
        pcall(function()
            while not done do
                if wanted and host.hook_mask() == 0 then
                    done = true -- @cold
                end
            end
        end)
    ]]))
    local session = program:attach()
    session:start()
    program.stdout:expect("ready\n")
    session:break_at("cold")
    session:request("evaluate", { expression = "wanted = true", context = "repl" })
    session:stopped_at("cold", "breakpoint")
    session:continue()
    program:finish()
end)

trap_test("code is found however it is loaded", function(t)
    local module = t:write("module.lua", [[
        return function(way)
            return way -- @inside
        end
    ]])
    local program = t:launch(([[
        local path = %q
        local load_text = loadstring or load
        local text = assert(io.open(path)):read("*a")
        assert(not load_text(text .. " (", "@" .. path)) -- @start
        evaluated("by the debugger")
        local dumped = string.dump(evaluated)
        evaluated = nil
        collectgarbage()
        load_text(dumped)("alone")
        load_text(string.dump(assert(loadfile(path))))()("binary")
        local pieces = { "return ", "1" }
        load(function()
            if #pieces == 1 then dofile(path)("inside a reader") end
            return table.remove(pieces, 1)
        end)
        for _ = 1, 300 do load_text(text, "@" .. path)() end
        dofile(path)("last")
    ]]):format(module.path))
    local session = program:attach()
    session:break_at("start")
    session:break_at("inside")
    session:stopped_at("start")
    session:evaluate(("evaluated = dofile(%q)"):format(module.path))
    local ways = {}
    while session:continue():wait_or_end() do
        ways[#ways + 1] = session:evaluate("way")
    end
    check.equal(ways, { "by the debugger", "alone", "binary", "inside a reader", "last" })
    program:finish()
end)

trap_test("a stack that overflows at a breakpoint costs no later hit, and no hook", function(t)
    local program = t:launch([[
        local function dive()
            local a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t = 1
            return a + dive() -- @dive
        end
        local function hook() end
        debug.sethook(hook, "", 1e9)
        local function resume(body) return coroutine.resume(coroutine.create(body)) end
        for _, run in ipairs({ pcall, resume }) do
            assert(not run(dive))
            collectgarbage()
            assert(debug.gethook() == hook) -- @after
        end
    ]])
    local session = program:attach()
    session:break_on_errors({})
    session:break_at("dive", { hitCondition = "1000000000" })
    session:break_at("after")
    session:stopped_at("after")
    session:continue():stopped_at("after")
    session:continue()
    program:finish()
end)

for name, recursion in pairs({
    ["Lua calls"] = [[
        local function dive(depth)
            local mark = depth -- @dive
            return 1 + dive(mark + 1)
        end
    ]],
    ["C calls"] = [[
        local function dive(depth)
            local mark = depth -- @dive
            return (("x"):gsub(".", function() return dive(mark + 1) end))
        end
    ]],
    ["a handler that raises"] = [[
        local function raise(depth)
            local mark = depth -- @dive
            error(mark, 0)
        end
        local function dive() error(select(2, xpcall(error, raise)), 0) end
    ]],
}) do
    for _, traps in ipairs({ "on", "off" }) do
        local title = ("a false condition keeps an overflow by %s: traps %s"):format(name, traps)
        trap_test(title, function(t)
            if t.runtime.name == "luajit" then
                t:skip("its overflows are tested with compiled code")
            end
            local source = recursion .. [[
                local function handle(message)
                    return "handled: " .. tostring(message) -- @handle
                end
                print(xpcall(function() dive(1) end, handle))
                print(coroutine.resume(coroutine.create(dive), 1))
            ]]
            local expected = t:launch({ source = source, listen = false }):finish()
            local program = t:launch({ source = source, env = { MOONSTEP_TRAPS = traps } })
            local session = program:attach()
            session:break_on_errors({})
            session:break_at("dive", { condition = "depth == -5" })
            session:break_at("handle")
            session:stopped_at("handle")
            local _, count = session:console():gsub("was passed unchecked", "")
            check.equal(count, 1)
            check.lacks(session:console(), "failed")
            check.equal(session:continue():wait_or_end(), nil)
            local output = program:finish()
            if traps == "off" then -- The hook's own slots can move the overflow to another line.
                output, expected = output:gsub(":%d+:", ""), expected:gsub(":%d+:", "")
            end
            check.equal(output, expected)
        end)
    end
end

trap_test("a function that starts with a loop is entered once for each call", function(t)
    local session = t:launch([[
        function drain(count) repeat count = count - 1 until count == 0 end
        drain(3) drain(2) drain(1) -- @calls
    ]]):attach()
    session:break_at("calls")
    session:stopped_at("calls")
    session:break_on_functions({ "drain" })
    local counts = {}
    while session:continue():wait_or_end() do
        counts[#counts + 1] = session:evaluate("count")
    end
    check.equal(counts, { 3, 2, 1 })
end)

trap_test("states on several OS threads count their own hits, beside undebugged ones", function(t)
    local subject = t:fixture("shapes_of_lines.lua").path
    local worker = ([[
        %s
        hits = 0
        function hit() hits = hits + 1 end
        for _ = 1, 10 do dofile(%q) collectgarbage() end
        io.write(hits .. "\n")
    ]])
    local prelude = 'require("moonstep") ' .. with_host(t, 'host.run_states("plain.lua", 1)')
    local outputs = {}
    for index, env in ipairs({ {}, HOOKS }) do
        local program = t:launch({
            source = with_host(t, 'host.run_states("debugged.lua", 4)'),
            files = {
                ["debugged.lua"] = worker:format(prelude, subject),
                ["plain.lua"] = worker:format("", subject),
            },
            env = env,
        })
        local session = program:attach()
        break_on_every_line(t, session, subject)
        check.equal(session:wait_or_end(), nil)
        local counts = {}
        for count in program:finish():gmatch("%d+") do
            counts[#counts + 1] = tonumber(count)
        end
        table.sort(counts)
        outputs[index] = counts
    end
    check.equal(outputs[1], outputs[2])
    check.equal({ outputs[1][4], outputs[1][5] > 0, outputs[1][5] }, { 0, true, outputs[1][8] })
end)

test("without traps, reading a count hook does not restart its count", STOCK, function(t)
    local source = [[
        if jit then jit.off() end
        local events = 0
        debug.sethook(function() events = events + 1 end, "", 70)
        for index = 1, 200 do
            if index < 0 then
                print("never") -- @never
            end
            debug.gethook()
        end
        debug.sethook()
        print(events)
    ]]
    local expected = t:launch({ source = source, listen = false }):finish()
    local program = t:launch({ source = source, env = HOOKS })
    local session = program:attach()
    session:break_at("never")
    check.equal(session:wait_or_end(), nil)
    check.equal(program:finish(), expected)
end)
