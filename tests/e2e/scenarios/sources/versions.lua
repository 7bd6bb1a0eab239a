-- Several texts with one chunk name: other code that borrows a file's, and a file that has changed.

local harness = require("harness")
local test, check = harness.test, harness.check

local FILE = [[
return function(who)
    local value = who
    visit(value) -- @visit
end
]]

-- It has the same functions on the same lines, so only its code tells it from the file.
local OTHER = [[
return function(label)
    local text = label .. label
    halt(text, text)
end
]]

local PROLOGUE = ([[
local OTHER = %q
function visit() end
function halt() require("moonstep").breakpoint() return end
]]):format(OTHER)

local LOADERS = {
    ["a string"] = "(loadstring or load)(OTHER, '@shared.lua')",
    ["a reader"] = "load(OTHER:gmatch('.+'), '@shared.lua')",
}

-- Gives whose function each stop is in, and whether it is shown against the file.
local function list_stops(t, session)
    local stops = {}
    local stop = session:start():wait_or_end()
    while stop do
        local is_own = stop.path == t:path("shared.lua")
        local frame = session:stack()[is_own and 1 or 2]
        stops[#stops + 1] = is_own and session:evaluate("who") or frame.path or "elsewhere"
        stop = session:continue():wait_or_end()
    end
    return stops
end

for name, loader in pairs(LOADERS) do
    for _, has_breakpoint in ipairs({ true, false }) do
        local title = "code from %s under a file's name is told from the file, %s a breakpoint"
        test(title:format(name, has_breakpoint and "with" or "without"), function(t)
            local file = t:write("shared.lua", FILE)
            local session = t:launch(PROLOGUE .. ([[
                local early = %s()
                local real = dofile("shared.lua")
                real("first") early("early")
                local late = %s()
                late("late") real("second") early("early")
            ]]):format(loader, loader)):attach()
            if has_breakpoint then
                session:breakpoint(file.path, t:line("visit"))
            end
            check.equal(list_stops(t, session), has_breakpoint
                and { "first", "elsewhere", "elsewhere", "second", "elsewhere" }
                or { "elsewhere", "elsewhere", "elsewhere" })
        end)
    end
end

-- The debugger sees as little of what a host's C code loads, where Lua is linked statically.
for _, traps in ipairs({ "on", "off" }) do
    test("so is code whose load was not seen, with traps " .. traps, function(t)
        local file = t:write("shared.lua", FILE)
        local program = t:launch({ listen = false, env = { MOONSTEP_TRAPS = traps },
            source = PROLOGUE .. ([[
                local real = dofile("shared.lua")
                local other = (loadstring or load)(OTHER:gsub("local", "halt = halt\n%%0"),
                    "@shared.lua")()
                local twin = %s()
                collectgarbage()
                require("moonstep").listen({ wait = true })
                other("other") real("real") twin("twin")
            ]]):format(LOADERS["a string"]) })
        program:await_port()
        local session = program:attach()
        session:breakpoint(file.path, t:line("visit"))
        check.equal(list_stops(t, session), { "elsewhere", "real", "elsewhere" })
    end)
end

for _, traps in ipairs({ "on", "off" }) do
    test("unseen code that differs only in a constant is told of, traps " .. traps, function(t)
        local text = FILE:gsub("= who", "= 'file'")
        local file = t:write("shared.lua", text)
        for word, count in pairs({ file = 0, other = 1 }) do
            local program = t:launch({ listen = false, env = { MOONSTEP_TRAPS = traps },
                source = PROLOGUE .. ([[
                    local run = (loadstring or load)(%q, "@shared.lua")()
                    require("moonstep").listen({ wait = true })
                    run()
                ]]):format((text:gsub("file", word))) })
            program:await_port()
            local session = program:attach()
            session:breakpoint(file.path, file.marks.visit.line)
            session:start():wait()
            check.equal(session:evaluate("value"), word)
            check.equal(select(2, session:console():gsub("does not compile to the code", "")),
                count)
        end
    end)
end

test("a file that a host wraps in a function is still the file", function(t)
    local file = t:write("wrapped.lua",
        "local a = 1\nlocal function f()\n    a = a + 1\nend\nf()\n")
    for _, wrapping in ipairs({ "return function() %s\nend", "local print = print %s" }) do
        local session = t:launch(([[
            local text = (%q):format(io.open("wrapped.lua"):read("*a"))
            local wrapper = assert(load(text:gmatch(".+"), "@wrapped.lua"))()
            if wrapper then wrapper() end
        ]]):format(wrapping)):attach()
        session:set_breakpoints(file.path, { 3, 5 })
        check.like(session:start():wait(), { path = file.path, line = 5 })
        check.like(session:continue():wait(), { path = file.path, line = 3 })
    end
end)

local EDITED = [[
local M = {}
function M.run(who)
    local old = who .. "!"
    local both = who
    return both
end
return M
]]

test("old code follows its lines into a file that was edited and loaded again", function(t)
    local path = t:write("edited.lua", EDITED).path
    local session = t:debug([[
        local old = dofile("edited.lua")
        local new = dofile("edited.lua") -- @between
        old.run("old") -- @ready
        new.run("new")
    ]], "between")
    t:write("edited.lua", "-- One.\n-- Two.\n-- Three.\n" .. EDITED:gsub(" *local old.-\n", ""))
    session:break_at("ready")
    session:continue():stopped_at("ready")
    session:breakpoint(path, 6)

    local removed = session:step_in()
    check.equal({ removed.line, removed.path }, { 3 })
    local source = session:frame(1).source
    check.contains(source.origin, "earlier text")
    check.equal(session:request("source", { sourceReference = source.sourceReference }).content,
        EDITED)
    for _, who in ipairs({ "old", "new" }) do
        check.like(session:continue():wait(), { path = path, line = 6 })
        check.equal(session:evaluate("who"), who)
    end
    check.equal(session:continue():wait_or_end(), nil)
    check.lacks(session:console(), "Warning")
end)

test("a running frame follows its lines through reloads that change its code", function(t)
    local text = "for round = 1, 3 do\n    local twice = round * 2\n    print(twice)\nend\n"
    local program = t:launch(text)
    local session = program:attach()
    session:breakpoint(program.path, 3)
    session:start():wait()
    for round = 2, 3 do
        text = ("ADDED%d = 1\n"):format(round) .. text
        t:write("main.lua", text)
        session:reload(program.path)
        check.like(session:stack()[1], { source = { path = program.path }, line = round + 2 })
        session:set_breakpoints(program.path, { round + 2 })
        check.like(session:continue():wait(), { path = program.path, line = round + 2 })
        check.equal(session:evaluate("twice"), round * 2)
    end
end)

test("a breakpoint set before its file is loaded again stops old code on its statement", function(t)
    local path = t:write("edited.lua", EDITED).path
    local session = t:debug([[
        local old = dofile("edited.lua")
        local new = dofile("edited.lua") -- @between
        old.run("old") new.run("new")
    ]], "between")
    t:write("edited.lua", "-- One.\n" .. EDITED)
    session:breakpoint(path, 4)
    for _, who in ipairs({ "old", "new" }) do
        check.like(session:continue():wait(), { path = path, line = 4 })
        check.equal(session:evaluate("who"), who)
    end
    check.equal(session:continue():wait_or_end(), nil)
end)

test("bytecode is shown against its file only while that has its lines", function(t)
    for above, is_shown in pairs({ [""] = true, ["-- One.\n"] = false }) do
        local path = t:write("shared.lua", above .. OTHER).path
        t:spawn({ t.runtime.program, "-e", ([[
            local code = string.dump((loadstring or load)(%q, "@shared.lua"))
            local file = io.open("shared.luac", "wb")
            file:write(code)
            file:close()
        ]]):format(OTHER) }):finish()
        local session = t:launch(PROLOGUE .. "dofile('shared.luac')('')"):attach()
        session:start():wait()
        check.equal(session:stack()[2].source.path, is_shown and path or nil)
    end
end)

test("code whose lines a loader has moved is not shown against the file", function(t)
    local path = t:write("shared.lua", OTHER).path
    local session = t:launch(PROLOGUE .. [[
        local compile = loadstring or load
        compile("local env\n" .. OTHER, "@shared.lua")()("above")
        compile(OTHER:gsub("halt", "local env\nhalt"), "@shared.lua")()("inside")
        compile("local env " .. OTHER, "@shared.lua")()("beside")
    ]]):attach()
    session:start():wait()
    for _, expected in ipairs({ false, false, path }) do
        check.equal(session:stack()[2].source.path or false, expected)
        session:continue():wait_or_end()
    end
end)

local TWINS = [[
    local lfs = require("lfs")
    local function load_from(folder)
        assert(lfs.chdir(folder))
        local run = dofile("init.lua")
        assert(lfs.chdir(".."))
        return run
    end
    local a, b, c = load_from("a"), load_from("b"), load_from("c")
    local again = load_from("a")
    collectgarbage()
    a("a") b("b") c("c") again("a")
]]

local function launch_twins(t, traps)
    t:require_debian_modules()
    local files = {}
    for _, folder in ipairs({ "a", "b", "c" }) do
        files[folder .. "/init.lua"] = FILE
    end
    return t:launch({ source = PROLOGUE .. TWINS, files = files, env = { MOONSTEP_TRAPS = traps } })
        :attach()
end

test("equal files that are loaded under one relative name are told apart", function(t)
    for folder, count in pairs({ a = 2, b = 1 }) do
        local session = launch_twins(t, "on")
        local path = t:path(folder .. "/init.lua")
        session:breakpoint(path, 3)
        session:start()
        for _ = 1, count do
            check.like(session:wait(), { path = path, line = 3 })
            check.equal(session:evaluate("who"), folder)
            session:continue()
        end
        check.equal(session:wait_or_end(), nil)
        check.lacks(session:console(), "Warning")
    end
end)

test("without traps they are warned of", { skip = { moonstep = "it needs none" } }, function(t)
    local session = launch_twins(t, "off")
    session:breakpoint(t:path("b/init.lua"), 3)
    check.like(session:start():wait(), { path = t:path("b/init.lua") })
    check.contains(session:console(), "have the same text, and were both loaded as 'init.lua'")
end)
