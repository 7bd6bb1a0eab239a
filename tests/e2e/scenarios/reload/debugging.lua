-- Reloading among the debugger's other work: a running script, breakpoints, history and clients.

local harness = require("harness")
local reloading = require("harness.reloading")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check
local edit = reloading.edit

local native = { only = "moonstep" }

local SCRIPT = [[
local total, unit = 0, "kg"
local function add(amount)
    total = total + amount -- @add
    return total
end
for round = 1, 3 do
    print(add(round)) -- @print
end
local function finish()
    return "old end"
end
print(finish())
]]

local function warnings(session)
    local found = {}
    for _, event in ipairs(session:events("output")) do
        found[#found + 1] = event.output:match("^Warning.*")
    end
    return found
end

-- As docs/protocol.md defines it, for a text with no byte order mark and no CRLF.
local function fingerprint(text)
    local hash = 0xcbf29ce484222325
    for index = 1, #text do
        hash = (hash ~ text:byte(index)) * 0x100000001b3
    end
    return ("%x"):format(hash)
end

test("an edit is refused unless the program runs the text that was edited", function(t)
    local own = "#!/usr/bin/env lua\n" .. SCRIPT
    local session, program = t:debug((own:gsub("\n", "\r\n")), "print")
    local function reload(text, ...)
        local bases = {}
        for index, base in ipairs({ ... }) do
            bases[index] = fingerprint(base)
        end
        local arguments = { source = { path = program.path }, text = text, editedFrom = bases }
        return session:request("moonstep/reload", arguments)
    end
    local stale, edited = edit(own, "+ amount", "+ 100"), edit(own, "+ amount", "+ 2 * amount")
    local refusal = "runs other text than the one that was edited"
    check.raises(refusal, reload, stale, stale)
    check.raises(refusal, reload, edited, stale)
    session:continue():stopped_at("print")
    reloading.check(reload(edited, stale, own), { replaced = { "add" } })
    check.raises(refusal, reload, stale, own)
    reloading.check(reload(edited, own), {})
    session:clear(program.path)
    session:continue()
    check.equal(program:finish(), "1\n5\n11\nold end\n")
end)

test("a script whose top level is running takes new functions and locals", function(t)
    local session, program = t:debug(SCRIPT, "print")
    session:continue():stopped_at("print")
    session:clear(program.path)
    local response = session:reload(program.path, edit(SCRIPT,
        "local function add",
        "local function show(value) return value .. unit end\nlocal function add",
        "return total", "return show(total)", "old end", "new end"))
    session:continue()
    local last = t.runtime.stock and "old end\n" or "new end\n"
    check.equal(program:finish(), "1\n3kg\n6kg\n" .. last)
    reloading.check(response, {
        replaced = { "add", not t.runtime.stock and "finish" or nil },
        added = { "show" },
        leftOut = { t.runtime.stock and "finish" or nil },
    })
end)

test("new code cannot share a changing local that no function has captured", function(t)
    local session, program = t:debug(SCRIPT .. "unit = 'g'", "print")
    local new = edit(SCRIPT, "return total", "return total .. unit") .. "unit = 'g'"
    check.raises("'unit', which changes", session.reload, session, program.path, new)
end)

test("nor one whose function the top level has yet to define", function(t)
    local old = edit(SCRIPT, "local total", "local later, total", "= 0", "= nil, 0")
        .. "function later() end"
    local session, program = t:debug(old, "print")
    local new = edit(old, "return total", "return later")
    check.raises("'later', which changes", session.reload, session, program.path, new)
end)

test("a program reloads while it runs, with no breakpoint set", function(t)
    local script = [[
        local function is_done() return os.clock() < 0 end
        io.write("started\n") io.flush()
        repeat io.flush() until is_done()
        print("done")
    ]]
    local program = t:launch(script)
    local session = program:attach():start()
    program.stdout:expect("started")
    t:write("main.lua", edit(script, "<", ">"))
    reloading.check(session:reload(program.path), { replaced = { "is_done" } })
    check.equal(program:finish(), "started\ndone\n")
end)

local MODULE = [[
local M = {}
function M.double(value)
    local result = value * 2
    return result -- @return
end
return M
]]

local MOVED = edit(MODULE, "function", "\n\nfunction", "(value)", "(value)\n    value = value + 1")

local DOUBLE = "local subject = require('subject') pause() print(subject.double(1))"

for how, is_saved in pairs({ ["a saved file"] = true, ["text that is not saved"] = false }) do
    test("breakpoints bind to the lines of " .. how, function(t)
        local session, program, path = reloading.start(t, MODULE, DOUBLE)
        session:breakpoint(path, t:line("return"))
        local moved = t:write(is_saved and "subject.lua" or "elsewhere.lua", MOVED)
        session:reload(path, not is_saved and MOVED or nil)
        local line = moved.marks["return"].line
        check.like(session:set_breakpoints(path, { line })[1], { verified = true, line = line })
        check.like(session:continue():wait(), { line = line, path = path })
        check.contains(session.stop.name, "double")
        check.equal(session:evaluate("result"), 4)
        local served = session:request("source", { source = { path = path }, sourceReference = 0 })
        check.equal(served.content, MOVED)
        check.equal(warnings(session), {})
        session:continue()
        check.equal(program:finish(), "4\n")
    end)
end

test("a breakpoint that was set before the reload moves to the new code", function(t)
    local session, _, path = reloading.start(t, MODULE, DOUBLE)
    local line = t:write("elsewhere.lua", MOVED).marks["return"].line
    check.equal(session:breakpoint(path, line).verified, false)
    session:break_on_functions({ "subject.double" })
    session:reload(path, MOVED)
    check.equal(session:continue():wait().reason, "function breakpoint")
    check.like(session:continue():wait(), { reason = "breakpoint", line = line })
end)

test("a running frame that has only moved follows its lines", native, function(t)
    local session, program = t:debug(SCRIPT, "print")
    local marks = t:write("main.lua", edit(SCRIPT, "return total", "\n\nreturn -total")).marks
    session:reload(program.path)
    check.equal(session:stack()[1].line, marks.print.line)
    session:set_breakpoints(program.path, { marks.print.line })
    check.equal(session:continue():wait().line, marks.print.line)
    check.equal(session:evaluate("round"), 2)
    check.equal(warnings(session), {})
end)

test("an old frame shows its own upvalues, and a restart runs the new code", native, function(t)
    local session, program = t:debug(SCRIPT, "add")
    session:clear(program.path)
    session:reload(program.path, edit(SCRIPT, "total = total + amount", "amount = amount .. unit",
        "return total", "return amount"))
    check.equal(session:upvalues(1), { total = 0 })
    session:restart_frame()
    check.equal(session:upvalues(1), { unit = "kg" })
    session:continue()
    check.equal(program:finish(), "1kg\n2kg\n3kg\nold end\n")
end)

test("an old frame of a suspended coroutine shows its own upvalues", native, function(t)
    local source = [[
        local first, second = 1, 2
        local function work()
            coroutine.yield(first)
        end
        local worker = coroutine.create(work)
        coroutine.resume(worker)
        print(worker, work, second) -- @stop
    ]]
    local session, program = t:debug(source, "stop")
    session:reload(program.path, edit(source, "yield(first)", "yield(second)"))
    local upvalues = session:upvalues({ coroutine = session:evaluate("worker"), level = 1 })
    check.equal({ upvalues.first, upvalues.second }, { 1 })
end)

test("the debug library and string.dump see the new code", native, function(t)
    local old = "local a, b = 1, 2 return { function() return a end, function() return b end }"
    local new = "\n" .. edit(old, "function() return a", "function(extra) return b + a")
    check.equal(reloading.run(t, { old, new }, [[
        local sum, get = table.unpack((require("subject")))
        local address = tostring(sum)
        pause()
        local info = debug.getinfo(sum)
        print(address == tostring(sum), info.linedefined, info.nups, debug.getlocal(sum, 1))
        print(debug.setupvalue(sum, 1, 20), get(), sum(), debug.getupvalue(sum, 2))
        local copy, other = load(string.dump(sum)), 300
        debug.upvaluejoin(sum, 2, function() return other end, 1)
        for index = 1, 2 do debug.upvaluejoin(copy, index, sum, index) end
        collectgarbage()
        print(sum(), copy())
    ]]), "true\t2\t2\textra\nb\t20\t21\ta\t1\n320\t320\n")
end)

test("a reloaded closure can still be collected", function(t)
    local old = "return function(held) return function() return held end end"
    check.equal(reloading.run(t, { old, edit(old, "return held", "return held, 1") }, [[
        local weak = setmetatable({ {} }, { __mode = "v" })
        local get = require("subject")(weak[1])
        pause()
        get()
        get = nil
        for _ = 1, 3 do collectgarbage() end
        print(weak[1])
    ]]), "nil\n")
end)

for _, mode in ipairs({ "incremental", "generational" }) do
    test("reloaded closures outlive " .. mode .. " collections", native, function(t)
        local old = "return function(own) return function() return own[1] end end"
        local new = "local extra = { 1 } " .. edit(old, "own[1]", "own[1] + extra[1]")
        check.equal(reloading.run(t, { old, new, edit(new, "+", "+ 2 *") }, ([[
            collectgarbage("%s")
            local all = {}
            for index = 1, 500 do all[index] = require("subject")({ index }) end
            for _ = 1, 2 do
                collectgarbage()
                pause()
                local sum = 0
                for round = 1, 2000 do
                    sum = sum + all[round %% 500 + 1]()
                    if round %% 7 == 0 then collectgarbage("step") end
                end
                io.write(sum, " ")
            end
        ]]):format(mode)), "503000 505000 ")
    end)
end

test("the past shows the old code, and cannot be reloaded", native, function(t)
    local session, program = t:debug({ source = SCRIPT, attach = { record = true } }, "print")
    local new = edit(SCRIPT, "return total", "return total .. unit")
    session:continue():stopped_at("print")
    session:reload(program.path, new)
    session:continue():stopped_at("print")
    session:evaluate("collectgarbage()")
    session:break_at("add")
    session:reverse_continue()
    check.equal(session:upvalues(1), { total = 1, unit = "kg" })
    check.raises("the past", session.reload, session, program.path, SCRIPT)
    session:clear(program.path, t:line("print"))
    session:reverse_continue()
    check.equal(session:upvalues(1), { total = 0 })
    check.equal(session:upvalues("add"), { total = 0 })
    session:clear(program.path)
    session:continue()
    check.equal(program:finish(), "1\n3kg\n6kg\nold end\n")
end)

test("the terminal reloads a file", function(t)
    local script = ([[
        local function greet() return "old" end
        local function spare(only) return only end
        local file = assert(io.open("main.lua", "w"))
        file:write(%q)
        file:close()
        print("said " .. greet()) -- @print
    ]]):format('local function greet() return word end word = "new"')
    local output = terminal.run(t, script, "break @print\ncontinue\nreload\ncontinue\n")
    terminal.check(t, output, {
        "Reloaded main.lua",
        "replaced: greet",
        "added: word",
        "left out spare, line 2: the file no longer defines it",
        "said new",
    })
end)

for _, name in ipairs({ "src/foo.ts", "out/bundle.lua" }) do
    test("compiled code is reloaded with its new source map, by way of " .. name, function(t)
        local function copy(file, ...)
            return t:write(file, edit(t:read(t:fixture("typescript/" .. file).path), ...))
        end
        for file in ("src/foo.ts src/bar.ts src/main.ts out/bundle.lua.map"):gmatch("%S+") do
            copy(file)
        end
        local bundle = copy("out/bundle.lua")
        local session, program = t:debug({ script = bundle.path }, "twice")
        local original = copy("src/foo.ts", "export", "\n\nexport", "sum = 0", "sum = 5")
        check.raises("is not Lua", session.reload, session, original.path, t:read("src/foo.ts"))
        copy("out/bundle.lua", "sum = 0", "sum = 5")
        -- The first mapping of foo.ts moves two lines down, and that of the next file moves back.
        copy("out/bundle.lua.map", "ACAA,S,iB", "ACEA,S,iB", "aCAA", "aCFA")
        session:reload(t:path(name))
        local line = original.marks.result.line
        session:breakpoint(original.path, line)
        check.like(session:continue():wait(), { path = original.path, line = line })
        check.equal(session:frame(2).line, t:line("call"))
        session:continue()
        check.equal(program:finish(), "8\n")
    end)
end

test("a closure that a running call has yet to make takes the new code, or is named", function(t)
    local old = "return function(pause)\npause()\nreturn function() return 'old' end\nend"
    local output, response = reloading.run(t, { old, edit(old, "'old'", "'new'") },
        "print(require('subject')(pause)())")
    if t.runtime.stock then
        reloading.check_left_out(response, 3, "the running call of the function at line 1")
    end
    check.equal(output, t.runtime.stock and "old\n" or "new\n")
end)

local REPEATS = {
    loop = "for _ = 1, 3 do\n%s\nend",
    ["goto"] = "local n = 0 ::again::\n%s\nn = n + 1 if n < 3 then goto again end",
}

for name, repeats in pairs(REPEATS) do
    local options = { skip = { ["lua5.1"] = name == "goto" and "it has no goto" or nil } }
    test("a closure that a top level's " .. name .. " remakes is new, or is named", options,
        function(t)
            local old = "for _ = 1, 1 do DONE = function() return 'past' end end\n"
                .. repeats:format("HELD = function() return 'old' end\nPAUSE()")
                .. "\nprint(DONE())"
            local new = edit(old, "'old'", "'new'", "'past'", "'done'")
            local output, first, second = reloading.run(t, { old, new, "\n" .. new }, [[
                local count = 0
                function PAUSE() print(HELD()) count = count + 1 if count < 3 then pause() end end
                require("subject")
            ]])
            reloading.check(first,
                { replaced = { "DONE", "HELD" }, leftOut = t.runtime.stock and { "HELD" } or {} })
            if t.runtime.stock then
                reloading.check_left_out(second, 4, "a loop of the running top level")
            end
            check.equal(output,
                t.runtime.stock and "old\nold\nold\ndone\n" or "old\nnew\nnew\ndone\n")
        end)
end

test("a function that only the FFI holds takes the new code", { only = "luajit" }, function(t)
    local old = [[
        local ffi = require("ffi")
        local point = ffi.metatype("struct { int x; }", { __len = function() return 1 end })
        return { ffi.cast("int (*)(void)", function() return 10 end), point() }
    ]]
    local new = edit(old, "return 1 ", "return 2 ", "return 10", "return 20")
    local output, response = reloading.run(t, { old, new }, [[
        local subject = require("subject")
        pause()
        print(subject[1](), #subject[2])
    ]])
    check.equal(response.leftOut, {})
    check.equal(output, "20\t2\n")
end)
