-- An edited constant or setting takes its new value where the program still holds the old one.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

local SHOW = [[
local function show(value)
    if type(value) ~= "table" then
        return type(value) == "function" and tostring(value(1.5)) or tostring(value)
    end
    local fields = {}
    for key, field in pairs(value) do fields[#fields + 1] = tostring(key) .. "=" .. show(field) end
    table.sort(fields)
    return "{" .. table.concat(fields, " ") .. "}"
end
]]

local SETTING = [[
local M, options, Color = {}, {}, { RED = "r" }
local unit = 1024
local setting = %s
M.setting = %s
function M.get() return setting end
function M.table() return M.setting end
return M
]]

for _, edited in ipairs({
    { "10", "20" },
    { "nil", "true" },
    { "10 * unit", "20 * unit" },
    { "math.pi * 2", "math.rad(90)" },
    { "math.floor", "math.ceil" },
    { "0 / 0", "0" },
    { "1", "1.0" },
    { "options.timeout or 30", "options.timeout or 60" },
    { "tonumber(os.getenv('UNSET_HERE') or 30)", "tonumber(os.getenv('UNSET_HERE') or 60)" },
    { "('-'):rep(2)", "('='):rep(3)" },
    { "1", "{ 2 }" },
    { "{ 2 }", "1" },
    { "1", "function() return unit end" },
    { "{ 'a', 'b' }", "{ 'a', 'c' }" },
    { "{ 'a', 'b', 'c' }", "{ 'b', 'c' }" },
    { "{ 'a' }", "{ 'z', 'a', 'b' }" },
    { "{ admin = true, guest = true }", "{ admin = true }" },
    { "{ [Color.RED] = 1, [-1] = 2, ['a b'] = 3 }", "{ [Color.RED] = 4, [-2] = 5, ['a b'] = 6 }" },
    { "{ { name = 'a', cost = 1 }, { name = 'b' } }",
        "{ { name = 'a', cost = 2 }, { name = 'c' } }" },
    { "{ function() return 1 end }", "{ function() return 2 end, function() return 1 end }" },
    { "setmetatable({ size = 1 }, {})", "setmetatable({ size = 2 }, {})" },
}) do
    local old, new = table.unpack(edited)
    test(("a value changes from %s to %s"):format(old, new), function(t)
        local first = SETTING:format(old, old)
        local output, same, changed = run(t, { first, first, SETTING:format(new, new) }, SHOW .. [[
            local subject = require("subject")
            pause()
            pause()
            local fresh = (loadstring or load)(io.open("subject.lua"):read("*a"))()
            print(show(subject.get()) .. show(subject.setting))
            print(show(fresh.get()) .. show(fresh.setting))
        ]])
        local live, fresh = output:match("(.-)\n(.-)\n")
        check.equal(live, fresh)
        reloading.check(same, {})
        check.equal(changed.leftOut, {})
    end)
end

test("what is computed from a setting follows it, and what the program has set stays", function(t)
    local old = [[
        local M = { speed = 10, lives = 3 }
        local run = M.speed * 2
        M.dash = run + 1
        function M.get() return run end
        return M
    ]]
    local output, response = run(t, { old, edit(old, "10", "20", "3", "5") }, [[
        local subject = require("subject")
        subject.lives = 2
        pause()
        print(subject.speed, subject.get(), subject.dash, subject.lives)
    ]])
    check.equal(output, "20\t40\t41\t2\n")
    reloading.check(response, { changed = { "M.speed", "run", "M.dash" }, leftOut = { "M.lives" } })
    reloading.check_left_out(response, 1, "the program has changed it")
end)

test("the records of a list stay the same tables when others come or go", function(t)
    local old = "return { { name = 'a' }, { name = 'b' } }"
    check.equal(run(t, { old, "return { { name = 'new' }, { name = 'b' }, { name = 'a' } }" }, [[
        local list = require("subject")
        local a, b = list[1], list[2]
        pause()
        print(list[1].name, list[2] == b, list[3] == a, a.name)
    ]]), "new\ttrue\ttrue\ta\n")
end)

test("a list that the program has changed is left as it is", function(t)
    local output, response = run(t, { "return { 1, 2 }", "return { 1, 2, 3 }" },
        "local list = require('subject') list[3] = 9 pause() print(table.concat(list))")
    check.equal(output, "129\n")
    reloading.check_left_out(response, 1, "no longer holds the old ones")
end)

for kind, case in pairs({
    ["globals"] = { "jumpforce = 16", "require('subject') local settings = _G" },
    ["globals with defaults"] = { "jumpforce = jumpforce or 16",
        "dofile('subject.lua') local settings = _G" },
    ["a module"] = { "return { jumpforce = 16 }", "local settings = require('subject')" },
    ["a local table"] = { "local M = {} M.jumpforce = 16 return M",
        "local settings = require('subject')" },
    ["the result of dofile"] = { "return { jumpforce = 16 }",
        "local settings = dofile('subject.lua')" },
    ["a global table"] = { "Game = Game or { jumpforce = 16 }",
        "require('subject') local settings = Game" },
    ["an environment"] = { "jumpforce = 16", [[
        local settings = {}
        do
            local chunk = loadfile("subject.lua", "t", settings)
            ;(setfenv and setfenv(chunk, settings) or chunk)()
        end
    ]] },
}) do
    local text, load = table.unpack(case)
    local function tuned(value)
        return edit(text, "16", value)
    end

    test("a file with no functions is tuned again and again: " .. kind, function(t)
        local output, first, second = run(t, { text, tuned("20"), tuned("25") }, load .. [[

            for _ = 1, 2 do collectgarbage() pause() print(settings.jumpforce) end
        ]])
        check.equal(output, "20\n25\n")
        check.equal({ #first.changed, #second.changed }, { 1, 1 })
        check.equal({ first.leftOut, second.leftOut }, { {}, {} })
    end)

    test("and with no breakpoint ever set: " .. kind, function(t)
        local program = t:launch({
            source = load .. [[

                collectgarbage() print("started") io.flush()
                repeat os.clock() until settings.jumpforce == 20
            ]],
            files = { ["subject.lua"] = text },
            env = { LUA_PATH = "./?.lua;" .. (t:lua_environment().LUA_PATH or ";") },
        })
        local session = program:attach():start()
        program.stdout:expect("started")
        check.equal(session:reload(t:write("subject.lua", tuned("20")).path).leftOut, {})
        program:finish()
    end)
end

test("a module that was loaded before the debugger is tuned", function(t)
    local program = t:launch({
        source = [[
            package.path = "./?.lua;" .. package.path
            local settings = require("subject")
            collectgarbage()
            require("moonstep").listen({ port = 0 })
            print("started") io.flush()
            repeat os.clock() until settings.speed == 2
        ]],
        files = { ["subject.lua"] = "return { speed = 1 }" },
        listen = false,
    })
    program:await_port()
    local session = program:attach():start()
    program.stdout:expect("started")
    reloading.check(session:reload(t:write("subject.lua", "return { speed = 2 }").path),
        { changed = { "speed" } })
    program:finish()
end)

test("the running top level sees its own locals change", function(t)
    local old = [[
        local gravity, unit = 10, "m"
        local function fall() return gravity * 2 end
        for _ = 1, 2 do
            print(fall() .. unit) -- @print
        end
    ]]
    local session, program = t:debug(old, "print")
    session:clear(program.path)
    local response = session:reload(program.path, edit(old, "10", "5", '"m"', '"ft"'))
    reloading.check(response, { changed = { "gravity", "unit" } })
    session:continue()
    check.equal(program:finish(), "10ft\n10ft\n")
end)

test("a refusal takes back every value", function(t)
    local old = "local n = 1 local M = { a = 1, b = 2, list = { 1, 2 } } "
        .. "function M.get() return n end return M"
    local new = edit(old, "n = 1", "n = 2", "a = 1, b = 2", "a = 3, c = 4", "1, 2", "2",
        "function", "local z = io.read() function", "return n", "return z")
    local output, message = run(t, { old, new },
        SHOW .. "local M = require('subject') pause() print(show(M))")
    check.contains(message, "needs the local 'z'")
    check.equal(output, "{a=1 b=2 get=1 list={1=1 2=2}}\n")
end)

test("a table gains no key while a loop is going through it", function(t)
    local _, message = run(t, { "return { a = 1 }", "return { a = 1, b = 2 }" },
        "for _ in pairs((require('subject'))) do pause() end")
    check.contains(message, "reload once the loop has ended")
end)

test("without the old text, functions go by their places and nothing is guessed", function(t)
    local old = [[
        local M, calls = { limit = 1 }, 0
        function M.get() calls = calls + 1 return "old" .. calls end
        M.callback = (function(given) return given end)(function() return "old" end)
        return M
    ]]
    local program = t:launch({ files = { ["late.lua"] = old }, listen = false, source = [[
        local subject = dofile("late.lua")
        subject.get()
        collectgarbage()
        os.remove("late.lua")
        require("moonstep").listen({ port = 0, wait = true })
        require("moonstep").breakpoint()
        print(subject.get(), subject.callback(), subject.limit, subject.extra())
    ]] })
    program:await_port()
    local session = program:attach():start()
    session:wait()
    local new = edit(old, '"old"', '"new"', '"old"', '"new"', "limit = 1", "limit = 2", "return M",
        "function M.extra() return calls end return M")
    local response = session:reload(t:path("late.lua"), new)
    session:continue()
    check.equal(program:finish(), "new2\told\t1\t2\n")
    reloading.check_left_out(response, 1, "its statements could not be compared")
    reloading.check_left_out(response, 1, "it holds another value")
    reloading.check_left_out(response, 3, "keeps its old code")
end)

test("the text is known of a file that the program's own loader has read", function(t)
    local program = t:launch({ files = { ["tuning.lua"] = "SPEED = 100" }, source = [[
        local file = assert(io.open("tuning.lua"))
        assert((loadstring or load)(file:read("*a"), "@tuning.lua"))()
        file:close()
        collectgarbage()
        require("moonstep").breakpoint()
        print(SPEED)
    ]] })
    local session = program:attach():start()
    session:wait()
    local path = t:write("tuning.lua", "SPEED = 200").path
    reloading.check(session:reload(path), { changed = { "SPEED" } })
    session:continue()
    check.equal(program:finish(), "200\n")
end)
