-- Reloading beside the collector, and under a host's limit on memory.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local edit = reloading.edit

local MODULE = [[
local M, calls = {}, 0
function M.word() calls = calls + 1 return "old" end
return M
]]

-- A freed block is soon used again here, so a reference to one shows without a sanitizer too.
test("a reload is safe at every stage of a collection", function(t)
    local session, program, path = reloading.start(t, MODULE, [[
        local subject, kept = require("subject"), {}
        for index = 1, 300 do kept[index] = { {} } end
        local function weak_modes()
            local modes = {}
            for key, value in pairs(debug.getregistry()) do
                local meta = type(value) == "table" and getmetatable(value)
                if meta and meta.__mode then modes[key] = meta end
            end
            return modes
        end
        pause()
        local before = weak_modes()
        for steps = 1, 40 do
            collectgarbage()
            collectgarbage("stop")
            for _ = 1, steps do collectgarbage("step", 0) end
            pause()
            for _ = 1, 200 do if collectgarbage("step", 0) then break end end
            for index = 1, 300 do kept[index] = { ("x"):rep(index % 40) } end
            subject.word()
        end
        for key, meta in pairs(before) do assert(weak_modes()[key] == meta) end
        print(subject.word())
    ]])
    for round = 0, 40 do
        session:reload(path, round % 3 == 0 and MODULE or edit(MODULE, "old", "new"))
        session:continue()
        if round < 40 then
            session:stopped_at("pause")
        end
    end
    check.equal(program:finish(), "new\n")
end)

local RATIONED = [[
    local host = assert(package.loadlib(%q, "luaopen_host"))()
    local subject, heap, keyed = require("subject"), {}, {}
    for index = 1, 3000 do heap[index] = {} end
    for index = 1, 50 do keyed[index] = { [subject.word] = true } end
    io.stdout:setvbuf("line")
    pause()
    for spare in io.lines() do
        collectgarbage()
        host.leave_spare(tonumber(spare))
        pause()
        local room = ("x"):rep(2000)
        host.leave_spare()
        local word = subject.word()
        for _, set in ipairs(keyed) do
            assert(next(set) == subject.word and not next(set, subject.word) and room)
        end
        print(word, subject.extra ~= nil)
    end
]]

test("short of memory, a reload says so and changes nothing", function(t)
    local host = ("%s/tests/embedding/host-%s.so"):format(t.build,
        t.runtime.stock and t.runtime.version or "moonstep")
    local session, program, path = reloading.start(t, MODULE, RATIONED:format(host))
    local padding = ("do local _ = function() return 1 end end\n"):rep(1000)
    local new = edit(MODULE, "old", "new", "return M", padding .. "function M.extra() end return M")
    session:continue()
    local spare, refusals = 20000, 0
    repeat
        program:write(spare .. "\n")
        session:stopped_at("pause")
        local body, message = session:try("moonstep/reload",
            { source = { path = path }, text = new })
        session:continue()
        check.equal(program.stdout:line(), body and "new\ttrue" or "old\tfalse", spare)
        if not body then
            check.contains(message, "not enough memory")
            spare, refusals = spare + spare // 8, refusals + 1
        end
    until body
    check.equal(refusals > 0, true, "the limit was met")
    program:close_input()
    program:finish()
end)

test("a heap that is too large to search is not taken for a file that is not loaded", {
    skip = { moonstep = "it lists its code without a search" },
}, function(t)
    local program = t:launch({ files = { ["subject.lua"] = MODULE }, source = ([[
        local host = assert(package.loadlib(%q, "luaopen_host"))()
        local subject, heap = dofile("subject.lua"), {}
        for index = 1, 50000 do heap[index] = coroutine.create(function() end) end
        collectgarbage()
        host.leave_spare(300000)
        require("moonstep").breakpoint()
        local room = ("x"):rep(20000)
        host.leave_spare()
        print(subject.word(), #room)
    ]]):format(("%s/tests/embedding/host-%s.so"):format(t.build, t.runtime.version)) })
    local session = program:attach():start()
    session:wait()
    check.raises("not enough memory", session.reload, session, t:path("subject.lua"), MODULE)
    session:continue()
    check.equal(program:finish(), "old\t20000\n")
end)

test("a reload takes no memory for each table, and finds functions at any depth", function(t)
    local session, program, path = reloading.start(t, MODULE, ([[
        local host = assert(package.loadlib(%q, "luaopen_host"))()
        local subject, heap, chain = require("subject"), {}, nil
        for index = 1, 100000 do heap[index] = {} end
        for _ = 1, 100 do chain = { word = subject.word, next = chain } end
        collectgarbage()
        host.leave_spare(300000)
        pause()
        host.leave_spare()
        local count = 0
        while chain do
            count, chain = count + (chain.word() == "new" and 1 or 0), chain.next
        end
        print(count, #heap)
    ]]):format(("%s/tests/embedding/host-%s.so"):format(t.build,
        t.runtime.stock and t.runtime.version or "moonstep")))
    session:reload(path, edit(MODULE, "old", "new"))
    session:continue()
    check.equal(program:finish(), "100\t100000\n")
end)
