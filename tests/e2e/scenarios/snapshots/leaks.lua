-- What holds the memory, what has grown, and what keeps a value alive.

local client = require("moonstep.client")
local harness = require("harness")
local snapshots = require("harness.snapshots")
local terminal = require("harness.terminal")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function rows_of(report)
    local rows = {}
    for _, row in ipairs(report.rows) do
        rows[row.path] = row
    end
    return rows
end

local function paths_of(report)
    local paths = {}
    for path in pairs(rows_of(report)) do
        paths[#paths + 1] = path
    end
    table.sort(paths)
    return paths
end

-- Each global is a shape whose size a simpler rule would get wrong.
local SHAPES = [[
    if jit then jit.off() end
    local function fill(count, make)
        local list = {}
        for index = 1, count do list[index] = make(index) end
        return list
    end
    local function record(index) return { index, index, id = index } end
    local function build()
        records = fill(2000, record)
        closures = fill(2000, function(index) return function() return index end end)
        text = ("x"):rep(200000) .. "y" -- Lua 5.5 does not count what rep gives.
        for _ = 1, 3000 do ring = { link = ring } end
        local last = ring
        while last.link do last = last.link end
        last.link = ring
        first = fill(3000, record)
        second = fill(3000, function(index) return first[index] end)
        watched = fill(2000, record)
        watcher = setmetatable(fill(2000, function(n) return watched[n] end), { __mode = "v" })
        keys, extras = fill(20, record), setmetatable({}, { __mode = "k" })
        for _, key in ipairs(keys) do extras[key] = { key, fill(100, record) } end
    end
    coroutine.wrap(build)()
    local function count()
        for _ = 1, 4 do collectgarbage() end
        return collectgarbage("count") * 1024
    end
    function free(name)
        local before = count()
        _G[name] = nil
        return before - count()
    end
    count()
    local ready = true -- @ready
]]

test("a retained size is what the collector frees", function(t)
    local session = t:debug(SHAPES, "ready")
    local rows = rows_of(session:heap())
    -- Without ephemerons the values keep their keys, so it is the table that holds them all.
    local holder = t.runtime.version == "5.1" and "extras" or "keys"
    local list = rows.first.shared.bytes > 0 and "first" or "second"
    -- Our VM counts the first 16 KB of each size as larger blocks than the later ones.
    local slack = t.runtime.stock and 2048 or 16384
    for _, name in ipairs({ "records", "closures", "text", "ring", "watched", list, holder }) do
        local retained = assert(rows[name], name).bytes
        local freed = session:evaluate(("free(%q)"):format(name))
        assert(math.abs(retained - freed) <= slack,
            ("%s retains %d bytes, but frees %d"):format(name, retained, freed))
    end
    check.equal(rows.records.counts.table, 2000)
    check.equal({ rows[list].counts.table, rows[list].shared.counts.table }, { 0, 3000 })
end)

local HOLDERS = [[
    if jit then jit.off() end
    local function build()
        local target = {}
        weak_values = setmetatable({ target }, { __mode = "v" })
        weak_keys = setmetatable({ [target] = true }, { __mode = "k" })
        owner = {}
        extras = setmetatable({ [owner] = { note = target } }, { __mode = "k" })
        package.loaded["a.b"] = { ["end"] = { target } }
        set = { [target] = true }
        object = setmetatable({}, { __index = target })
        debug.getregistry().anchor = target
        local cache = { item = target }
        function lookup() return cache end
        worker = coroutine.create(function()
            local job = weak_values[1]
            coroutine.yield() -- @yield
            return job
        end)
        target.itself = { target }
        words = { "a string of " .. 1 }
    end
    collectgarbage("stop")
    coroutine.wrap(build)()
    coroutine.resume(worker)
    coroutine.wrap(function()
        weak_values[2] = {}
        weak_keys[{}] = weak_values[1]
    end)()
    local mine = weak_values[1]
    local ready = true -- @ready
]]

test("retainers are the strong paths, at a stop and in its snapshot", function(t)
    local session = t:debug(HOLDERS, "ready")
    local has_ephemerons = t.runtime.version ~= "5.1"
    local expected = {
        "(a key of set)",
        "cache.item (upvalue of lookup)",
        "debug.getregistry().anchor",
        has_ephemerons and "extras[owner].note" or "extras[table].note",
        "getmetatable(object).__index",
        ("job (local of a function at main.lua:%d, in worker)"):format(t:line("yield")),
        ("mine (local of the main chunk at main.lua:%d)"):format(t:line("ready")),
        'package.loaded["a.b"]["end"][1]',
    }
    for _, asked in ipairs({ session, snapshots.reopen(t, session) }) do
        local paths = {}
        for _, path in ipairs(asked:retainers("mine").paths) do
            paths[#paths + 1] = path:gsub(": 0x%x+", "")
        end
        table.sort(paths)
        check.equal(paths, expected)
        check.equal(asked:retainers("words[1]").paths, { "words[1]" })
        check.like(asked:retainers("weak_values[2]"), { references = 0, weakReferences = 1 })
        check.raises("a number, which takes no memory", asked.retainers, asked, "#words")
    end
end)

local SERVICE = [[
    service = { state = { sessions = {}, fixed = {} } }
    local function add(list, count)
        for index = 1, count do list[#list + 1] = { id = index } end
    end
    add(service.state.sessions, 1000)
    add(service.state.fixed, 4000)
    _G["\27[2J\n\255"] = ("x"):rep(300000)
    local ready = true -- @before
    add(service.state.sessions, 2000)
    local alias = service.state.fixed
    queue = {}
    for _ = 1, 30000 do queue.first = { next = queue.first } end
    ready = false -- @after
]]

test("files are reported on, and compared", ONCE, function(t)
    local session = t:debug(SERVICE, "before", "after")
    local before, after = t:path("before.moonstep"), t:path("after.moonstep")
    session:snapshot(before):continue()
    session:stopped_at("after")
    session:snapshot(after)
    local function run(code, ...)
        return t:spawn({ t.cli, "heap", ... }):finish(code)
    end

    local lines = run(0, before)
    check.matches(lines, "\nservice%.state%.sessions: 1,000 tables, %d+ KB\n")
    check.contains(lines, '\n_G["\\027[2J\\n\\255"]: a string of 293 KB\n')
    check.lacks(lines, "\nservice:")
    check.lacks(lines, "\nservice.state:")
    check.contains(run(0, "--json", before), '"path":"service.state.fixed"')
    check.matches(run(0, before, after), "\nservice%.state%.sessions: %+2,000 tables, %+%d+ KB\n")
    for _, growth in ipairs({ client.heap(before, after), session:heap({ since = before }) }) do
        check.equal(paths_of(growth), { "queue.first", "service.state.sessions" })
    end
    check.contains(client.heap(after, after).text, "No path has grown")

    session:evaluate("service.state.fixed = nil alias = nil service.state.log = ('y'):rep(200000)")
    check.equal(paths_of(session:heap({ since = after })), { "service.state.log" })

    session:evaluate("function last(n) while n.next do n = n.next end return n end")
    local deep = session:retainers("last(queue.first)").paths[1]
    check.matches(deep, "^queue%.first%.next.*29986 more.*next$")
    check.equal(run(0, "--retainers", session:evaluate("tostring(queue)"), after), "queue\n")

    check.contains(select(2, run(1, before, "main.lua")), "main.lua")
    check.contains(select(2, run(1, "--retainers", "queue", after)), "as tostring does")
    check.contains(select(2, run(2)), "one file, or two")
    for limit = 0, 90, 30 do
        local options = { progress = function(percentage) return percentage < limit end }
        local is_done, problem = pcall(session.heap, session, options)
        assert(is_done and limit == 90 or problem == "cancelled", problem)
    end
    check.raises("my own", client.heap, before, nil, { progress = function() error("my own") end })
end)

test("the terminal has both commands, at a stop and in a snapshot", ONCE, function(t)
    local questions = "heap\nretainers service.state\nretainers {}\n"
    local answers = { "service.state.fixed: 4,000 tables", "service.state\n" }
    local commands = "break @before\nbreak @after\ncontinue\nsnapshot state.moonstep\n"
    local shown = terminal.run(t, SERVICE, commands .. questions .. "c\nheap state.moonstep\nc\n")
    terminal.check(t, shown, answers)
    terminal.check(t, shown, { "No variable or table", "service.state.sessions: +2,000 tables" })
    local opener = t:spawn({ t.cli, "open", "state.moonstep" }, { input = questions })
    local output, errors = opener:finish()
    terminal.check(t, output, answers)
    check.contains(errors, "not one of the snapshot's")
end)

test("in a tangled heap, a table retains what cannot be reached without it", ONCE, function(t)
    local session = t:debug([[
        function tangle(seed)
            math.randomseed(seed)
            local nodes = {}
            local function link(from, to) nodes[from]["n" .. to] = nodes[to] end
            for index = 1, 80 do
                nodes[index] = {}
                for slot = 1, 128 do nodes[index][slot] = slot end
            end
            for index = 2, 80 do link(math.random(math.max(1, index - 6), index - 1), index) end
            for _ = 1, 12 do link(math.random(80), math.random(80)) end
            root = nodes[1]
        end
        function count_lost(removed)
            local seen, left = { [removed] = true }, 79
            local function reach(node)
                if type(node) == "table" and not seen[node] then
                    seen[node], left = true, left - 1
                    for _, child in pairs(node) do reach(child) end
                end
            end
            reach(root)
            return left
        end
        local ready = true -- @ready
    ]], "ready")
    local checked = 0
    for seed = 1, 4 do
        session:evaluate(("tangle(%d)"):format(seed))
        for path, row in pairs(rows_of(session:heap())) do
            if path:find("^root[.%w]*$") then
                check.equal(row.counts.table, session:evaluate("count_lost(" .. path .. ")"), path)
                checked = checked + 1
            end
        end
    end
    assert(checked >= 12, checked)
end)

test("the terminal's reports leave a running program running", ONCE, function(t)
    local program = t:launch({ wait = false, source = [[
        held = {}
        print("ready") io.stdout:flush()
        while true do local copy = held end
    ]] })
    program.stdout:expect("ready")
    local command = { t.cli, "attach", tostring(program.port) }
    local shown = t:spawn(command, { input = "heap\nretainers held\n" }):finish()
    terminal.check(t, shown, { "The heap holds", "\nheld\n" })
    check.lacks(shown, "Paused")
end)

test("memory that no path accounts for is reported", function(t)
    local session = t:debug([[
        chunks = {}
        local ready = true -- @before
        for index = 1, 200 do
            local text = ("return '%s%d'"):format(("q"):rep(10000), index)
            chunks[index] = (loadstring or load)(text, "=chunk" .. index)
        end
        collectgarbage()
        ready = false -- @after
    ]], "before", "after")
    session:snapshot(t:path("before.moonstep")):continue()
    session:stopped_at("after")
    local growth = session:heap({ since = t:path("before.moonstep") })
    for _, report in ipairs({ session:heap(), growth }) do
        assert(report.unattributed > 1500000, report.unattributed)
        assert(report.chunks >= 200, report.chunks)
        check.matches(report.text, "MB that no path accounts for.*loaded chunks")
    end
end)

test("no two of many chunks are saved as one", function(t)
    local session = t:debug([[
        chunks = {}
        for index = 1, 2000 do
            chunks[index] = (loadstring or load)(("return '%s%d'"):format(("q"):rep(600), index))
        end
        local ready = true -- @ready
    ]], "ready")
    local count = session:heap().chunks
    assert(count > 2000, count)
end)
