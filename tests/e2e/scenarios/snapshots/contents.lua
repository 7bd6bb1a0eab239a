-- What an opened snapshot shows, compared with the live state.

local harness = require("harness")
local snapshot_file = require("harness.snapshot_file")
local snapshots = require("harness.snapshots")
local test, check = harness.test, harness.check

local PROGRAM = [[
    local count = 7
    local function increase() count = count + 1 end
    local function read() return count end
    local Point = { __tostring = function() return "ran" end }
    Point.__index = Point
    Point.kind = "point"
    values = { 1, 2.5, nil, "four", big = 2^53, tiny = 5e-324, negative = -3, bytes = "\0\255",
        [false] = true, [0.5] = io.stdout, [read] = increase, point = setmetatable({}, Point) }
    values.self, unsorted = values, { 2, 1 }
    weak = setmetatable({ values }, { __mode = "v" })
    waiting = coroutine.create(function(job, ...)
        local doubled = job * 2
        coroutine.yield(doubled, ...)
    end)
    coroutine.resume(waiting, 21, "extra")
    failed = coroutine.create(function(cause) error(cause) end)
    coroutine.resume(failed, "broken")
    fresh = coroutine.create(read)
    local function inner(first, ...)
        local name = "outer"
        local name = "shadowing"
        return first, name, count, increase, ... -- @inner
    end
    coroutine.wrap(function()
        local kept = values
        print((inner(kept, "a", nil, 3)))
    end)()
]]

local function frames_of(session)
    local frames = {}
    for index, frame in ipairs(session:stack()) do
        frames[index] = frame.name .. ":" .. frame.line
    end
    return frames
end

-- Each row's text, down to a depth. An address is part of it.
local function rows_of(session, parent, depth)
    local rows = {}
    for _, row in ipairs(session:variables(parent)) do
        local is_opened = depth > 1 and row.variablesReference > 0 and row.name ~= "_ENV"
        local is_file = row.value:find("^userdata") or row.value:find("^FILE")
        if row.name ~= "_ENV" and not is_file then
            rows[row.name] = { row.value, is_opened and rows_of(session, row, depth - 1) or nil }
        end
    end
    return rows
end

test("a deep stack is saved whole, whatever calls it is made of", function(t)
    local live = t:debug([[
        local descend
        local function spin(turns, levels)
            if turns == 0 then return descend(levels) end
            return spin(turns - 1, levels)
        end
        local function vararg(...) return (descend(...)) end
        local proxy = setmetatable({}, { __index = function(_, key) return (descend(key)) end })
        local ways = {
            function(levels) return (spin(levels % 3, levels)) end,
            function(levels) return (vararg(levels, 1, 2)) end,
            function(levels) return (proxy[levels]) end,
            function(levels) return (pcall(descend, levels)) end,
            function(levels) -- The message handler runs above a call that failed.
                return (xpcall(function() levels() end, function() descend(levels) end))
            end,
        }
        function descend(levels)
            if levels == 0 then
                return levels -- @bottom
            end
            return (ways[levels == 60 and 5 or levels % 4 + 1](levels - 1))
        end
        descend(80)
    ]], "bottom")
    local function lines_of(session)
        local lines = {}
        for _, frame in ipairs(session:stack()) do
            lines[#lines + 1] = frame.name ~= "(tail call)" and frame.line or nil
        end
        return lines
    end
    local lines = lines_of(live)
    check.equal(#lines > 160, true)
    check.equal(lines_of(snapshots.reopen(t, live)), lines)
end)

test("a snapshot shows what the stop showed, with the program and its file gone", function(t)
    local live, program = t:debug({ source = PROGRAM, attach = { rawValues = true } }, "inner")
    local function survey(session)
        return {
            frames = frames_of(session),
            locals = rows_of(session, session:scope("Locals"), 2),
            upvalues = rows_of(session, session:scope("Upvalues"), 2),
            caller = rows_of(session, session:scope("Locals", 2), 1),
            waiting = rows_of(session, session:evaluate("waiting"), 2),
            failed = rows_of(session, session:evaluate("failed"), 2),
            fresh = rows_of(session, session:evaluate("fresh"), 1),
            coroutine_count = #session:variables(session:scope("Coroutines")),
            values = { session:evaluate("#values, values.big, values.tiny, values.bytes, name") },
            address = session:evaluate("values").address,
        }
    end
    local expected = survey(live)
    live:snapshot(t:path("state.moonstep"))
    live:continue()
    program:finish()
    os.remove(program.path)

    local saved = snapshots.open(t, "state.moonstep")
    check.like(saved.stop, { reason = "breakpoint", line = program.marks.inner.line })
    check.equal(survey(saved), expected)
    check.contains(saved:request("source", { source = saved:frame().source }).content, "@inner")
    check.equal({ saved:evaluate("values.point.kind, weak[1] == first, ('ab'):rep(2)") },
        { "point", true, "abab" })
    check.equal(saved:evaluate("local n = 0 for _ in pairs(values) do n = n + 1 end return n"), 12)
    check.equal(saved:evaluate("require('string') == string"), true)
    if t.runtime.name ~= "lua5.1" then
        check.equal({ saved:evaluate("select('#', ...), ...") }, { 3, "a", nil, 3 })
    end
    local notice = saved:event("output").output
    check.contains(notice, "It is read-only, and lacks the code of functions and all C state")
    check.equal(notice:find("varargs") ~= nil, t.runtime.name == "lua5.1")

    for _, change in ipairs({
        "count = 1", "name = 1", "values[1] = 0", "values.new = 1", "new_global = 1",
        "values[3] = 3", "rawset(values, 'x', 1)", "table.insert(weak, 1)", "table.remove(weak)",
        "setmetatable(values, {})", "table.sort(unsorted)",
    }) do
        check.raises("a snapshot cannot be changed", saved.evaluate, saved, change)
    end
    for _, call in ipairs({
        "increase()", "tostring(values.point)", "io.open('made', 'w')", "os.exit()",
        "(loadstring or load)('')", "coroutine.resume(waiting)", "debug.getregistry()",
    }) do
        check.raises("a snapshot holds no", saved.evaluate, saved, call)
    end
    for _, command in ipairs({ "continue", "next", "stepBack", "moonstep/reload" }) do
        check.raises("this is a snapshot", saved.request, saved, command, { threadId = 1 })
    end
    check.equal(saved:evaluate("collectgarbage and count"), 7)
end)

test("a snapshot at an error holds the error, and a function's own globals", function(t)
    local program = t:launch({ guarded = true, source = [[
        local function fail()
            error({ code = limit }) -- @raise
        end
        local sandbox = { limit = 42, error = error }
        local _ = setfenv and setfenv(fail, sandbox) or debug.setupvalue(fail, 1, sandbox)
        fail()
    ]] })
    local live = program:attach()
    live:request("setExceptionBreakpoints", { filters = { "all" } })
    live:stopped_at("raise", "exception")
    local saved = snapshots.reopen(t, live)
    check.like(saved.stop, { reason = "exception", line = t:line("raise") })
    check.equal(saved:exception().description, live:exception().description)
    check.equal(saved:evaluate("limit"), 42)
    check.equal(frames_of(saved), frames_of(live))
end)

test("sizes add up to what the collector counts, and upvalues are shared", function(t)
    local live = t:debug([[
        kept = { string.rep("x", 100000) .. "y" } -- @before
        for index = 1, 500 do
            local shared = { index, index, name = "item " .. index }
            kept[#kept + 1] = { function() return shared end, function() return shared end }
        end
        kept.weak = setmetatable({}, { __mode = "kv" })
        print("done") -- @after
    ]], "before", "after")
    local function measure()
        live:evaluate("collectgarbage() collectgarbage()")
        local counted = live:evaluate("collectgarbage('count')")
        live:snapshot(t:path("state.moonstep"))
        local sections = snapshot_file.split(t:read("state.moonstep"))
        local facts = { counted = counted * 1024, size = 0, weak = 0 }
        for _, tag in ipairs({ "OBJS", "STRS", "UPVS" }) do
            local records = snapshot_file.records(sections, tag)
            facts[tag] = #records
            for _, record in ipairs(records) do
                facts.size = facts.size + record.size
                facts.weak = facts.weak + (record.flags == 3 and 1 or 0)
            end
        end
        assert(sections.STRS:find("measured", 1, true), "the sizes are estimates")
        return facts
    end
    measure()
    local before = measure()
    live:continue()
    live:stopped_at("after")
    local after = measure()
    check.equal(after.UPVS - before.UPVS, 500)
    check.equal(after.weak - before.weak, 1)
    -- The set of strings, and LuaJIT's traces, are no objects.
    local share = (after.size - before.size) / (after.counted - before.counted)
    assert(share > 0.85 and share < 1.05, share)
end)

test("a stack that has overflowed is saved", { only = "moonstep" }, function(t)
    local program = t:launch({ guarded = true, source = [[
        local function recurse(depth)
            return 1 + recurse(depth + 1) -- @recurse
        end
        pcall(recurse, 1)
    ]] })
    local live = program:attach()
    live:break_on_errors({ "all" })
    live:stopped_at("recurse", "exception")
    local saved = snapshots.reopen(t, live)
    local top = { threadId = 1, levels = 1 }
    check.equal(saved:request("stackTrace", top).totalFrames,
        live:request("stackTrace", top).totalFrames)
    check.equal(saved:evaluate("depth", 2), live:evaluate("depth", 2))
end)

test("a frame that outlived a reload keeps its own text", function(t)
    local text = "function work()\n    local old = 1\n    print(old) -- @old\nend\n"
    local files = { ["work.lua"] = text }
    local live = t:debug({ source = "dofile('work.lua') work()", files = files }, "old")
    live:reload(t:path("work.lua"), "\n\nfunction work()\n    print('new')\nend\n")
    local saved = snapshots.reopen(t, live)
    check.equal(saved.stop.line, 3)
    check.equal(saved:request("source", { source = saved:frame().source }).content, text)
end)

test("a snapshot in the past holds the past", { only = "moonstep" }, function(t)
    local live = t:debug({ attach = { record = true }, source = [[
        local box = { value = 1 }
        box.value = 2
        print(box.value) -- @print
    ]] }, "print")
    live:step_back()
    check.equal(snapshots.reopen(t, live):evaluate("box.value"), 1)
    check.equal(live:next().line, t:line("print"))
end)

local ONLY_LUAJIT = { only = "luajit" }

test("a cdata keeps its type, and a dropped local is not made up", ONLY_LUAJIT, function(t)
    local program = t:launch({ wait = false, source = [[
        number, array = 5LL, require("ffi").new("int[10]")
        local function work()
            local dropped = { "value" }
            local sum = 0
            for index = 1, 1000 do
                sum = sum + index
            end
            coroutine.yield(sum)
        end
        waiting = coroutine.create(work)
        coroutine.resume(waiting)
        print("ready") io.stdout:flush()
        while true do
            require("moonstep").poll()
        end
    ]] })
    program.stdout:expect("ready")
    require("moonstep.client").snapshot(program.port, t:path("state.moonstep"))
    local saved = snapshots.open(t, "state.moonstep")
    check.equal({ saved:evaluate("tostring(number), tostring(array)") },
        { "5LL", "cdata<int [10]>" })
    local frame = saved:variables(saved:evaluate("waiting"))[2]
    check.like(saved:variables(frame)[1], { name = "dropped", value = "(optimized away)" })
end)
