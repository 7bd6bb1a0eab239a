-- Breakpoints that depend on a hook, as without traps, in programs and hosts that set their own.
local harness = require("harness")
local test, check = harness.test, harness.check

local STOCK = { skip = { moonstep = "it is for a stock Lua" } }
local LOSS = "has replaced the debugger's hook"

local function launch(t, source, options)
    options = options or {}
    options.env = { MOONSTEP_TRAPS = "off" }
    options.source = 'io.stdout:setvbuf("line") ' .. source:gsub("HOST", ("%q"):format(
        ("%s/tests/embedding/host-%s.so"):format(t.build, t.runtime.version)
    ))
    return t:launch(options)
end

-- Gives the value of `expression` at each stop, and requires that no hook was lost.
local function values_at_stops(session, expression)
    local values = session:values_at_stops(expression)
    check.lacks(session:console(), LOSS)
    return values
end

test("a debug.sethook from before listen costs no hit, wherever it is kept", STOCK, function(t)
    local program = launch(t, [[
        local function work(place)
            return place -- @work
        end
        local function try(place, set)
            local count = 0
            local function hook() count = count + 1 end
            set(hook, "l")
            work(place)
            assert(count > 0 and debug.gethook() == hook, place)
            set()
            work(place)
        end
        local function capture(value)
            return function() return value end
        end
        local sethook, saved, get = debug.sethook, { debug.sethook }, capture(debug.sethook)
        local waiting = coroutine.wrap(function(set)
            coroutine.yield()
            try("coroutine", set)
        end)
        waiting(sethook)
        assert(require("moonstep").listen({ wait = true }))
        try("local", sethook)
        try("field", saved[1])
        try("upvalue", get())
        waiting()
    ]], { listen = false })
    program:await_port()
    local session = program:attach()
    session:break_at("work")
    check.equal(values_at_stops(session, "place"), {
        "local", "local", "field", "field", "upvalue", "upvalue", "coroutine", "coroutine",
    })
    program:finish()
end)

for way, code in pairs({
    loadlib = 'local host = assert(package.loadlib(HOST, "luaopen_host"))()',
    require = 'package.cpath = HOST local host = require("host")',
}) do
    test("a C module's nested hooks cost no hit, and keep theirs: " .. way, STOCK, function(t)
        local source = code .. [[
            local function work(place)
                return place -- @work
            end
            print(host.count_lines(function()
                work("outer")
                host.count_lines(function()
                    work("inner")
                end, true)
                work("outer again")
            end))
            work("after")
        ]]
        local plain = launch(t, source, { wait = false }):finish()
        local program = launch(t, source)
        local session = program:attach()
        session:break_at("work")
        check.equal(values_at_stops(session, "place"), { "outer", "inner", "outer again", "after" })
        -- Beside ours, LuaJIT shows a line hook some lines twice.
        local output = program:finish()
        if t.runtime.name ~= "luajit" then
            check.equal(output, plain)
        end
    end)
end

test("a count hook that the host sets before each resume costs no hit", STOCK, function(t)
    local program = launch(t, [[
        local host = assert(package.loadlib(HOST, "luaopen_host"))()
        print("ready")
        host.serve_with_count_hook(function()
            local total = 0
            for index = 1, 10 do
                total = total + index -- @add
            end
        end)
    ]])
    local session = program:attach():start()
    program.stdout:expect("ready\n")
    session:break_at("add")
    program:write("x")
    program:close_input()
    local rounds = {}
    for _, round in ipairs(values_at_stops(session, "index")) do
        -- Lua 5.1 reports a line again if a hook has yielded at its start.
        if t.runtime.name ~= "lua5.1" or round ~= rounds[#rounds] then
            rounds[#rounds + 1] = round
        end
    end
    check.equal(rounds, { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 })
    program:finish()
end)

local UNSEEN = [[
    local host = assert(package.loadlib(HOST, "luaopen_host"))()
    local function work()
        return 1 -- @work
    end
    %s
]]

local function await_unverified(session)
    local event = session:event("breakpoint", function(body)
        return not body.breakpoint.verified and body.breakpoint.reason == "failed"
    end)
    check.contains(event.breakpoint.message, LOSS)
    check.contains(session:console(), LOSS)
end

test("a hook that is replaced unseen is taken back, and the user is told", STOCK, function(t)
    local program = launch(t, UNSEEN:format([[
        host.replace_hook_unseen()
        while not finished do
            work()
        end
        local before = host.count_lines(os.time)
        print(host.count_lines(os.time) > before)
    ]]))
    local session = program:attach()
    session:break_at("work")
    session:stopped_at("work", "breakpoint")
    await_unverified(session)
    check.equal(session:set_breakpoints(program.path, { t:line("work") + 1 })[1].verified, false)
    session:clear(program.path)
    check.equal(session:set_breakpoints(program.path, { t:line("work") })[1].verified, true)
    session:evaluate("finished = true")
    session:detach()
    check.equal(program:finish(), "true\n")
end)

test("the user is told of a hook that was replaced unseen, and put back", STOCK, function(t)
    for _, code in ipairs({
        "host.borrow_hook_unseen(work, true)",
        "host.borrow_hook_unseen(work, false)",
        "coroutine.wrap(function() host.borrow_hook_unseen(work, true) end)() collectgarbage()",
    }) do
        local program = launch(t, UNSEEN:format(code .. " while true do os.time() end"))
        local session = program:attach()
        session:break_at("work")
        await_unverified(session:start())
        program:signal("sigkill")
    end
end)

test("the user is told of a hook lost in a coroutine that is soon gone", STOCK, function(t)
    local program = launch(t, UNSEEN:format([[
        coroutine.wrap(function() host.replace_hook_unseen() end)()
        collectgarbage()
        while true do
            os.time()
        end
    ]]))
    local session = program:attach()
    session:break_at("work")
    await_unverified(session:start())
end)

test("the user is told of a hook lost just before the end", STOCK, function(t)
    local program = launch(t, UNSEEN:format("host.replace_hook_unseen()"))
    local session = program:attach()
    session:break_at("work")
    check.equal(session:wait_or_end(), nil)
    check.contains(session:console(), LOSS)
    program:finish()
end)
