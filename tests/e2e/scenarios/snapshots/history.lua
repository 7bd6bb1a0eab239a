-- The history in a snapshot: it must show what the live program's does.

local client = require("moonstep.client")
local harness = require("harness")
local snapshot_file = require("harness.snapshot_file")
local snapshots = require("harness.snapshots")
local test, check = harness.test, harness.check

local NATIVE = { only = "moonstep", skip = { windows = "only a forked copy saves the history" } }

local function open_crash(t, source)
    local options = { "--record", "--crash-dir", "crashes" }
    t:launch({ source = source, options = options, listen = false }):finish(1)
    return snapshots.open(t, "crashes/" .. snapshots.list(t:path("crashes"))[1])
end

local function open_fixture(t, change)
    local sections =
        snapshot_file.split(t:read(t.root .. "/tests/e2e/fixtures/snapshots/history.moonstep"))
    sections.past = change and change(sections.past) or sections.past
    t:write("old.moonstep", snapshot_file.join(sections))
    return client.open(t:path("old.moonstep"), { timeout = 30 })
end

test("a crash file reverses to the line that wrote the bad value", NATIVE, function(t)
    local saved = open_crash(t, [[
        local order, count = { price = 30 }, 0
        local function discount(coupon)
            order.price = coupon.price -- @write
            count = count + 1 -- @count
        end
        discount({ price = 20 })
        discount({ code = "lost" })
        collectgarbage()
        local total = count -- @declare
        total = total * 2 -- @double
        print(order.price * total) -- @raise
    ]])
    check.raises("cannot run on", saved.continue, saved)
    local point = saved:breakpoint(saved:frame().source, t:line("write"))
    check.like(point, { verified = false })
    check.contains(point.message, "A snapshot has no code")
    saved:watch("order.price")
    check.like(saved:reverse_continue(), { line = t:line("write"), name = "discount" })
    check.contains(saved.stop.text, "from 20 to nil")
    check.equal({ saved:evaluate("coupon.code, order.price, count") }, { "lost", 20, 1 })
    check.raises("continue to that first", saved.heap, saved)
    check.raises("continue to that first", saved.retainers, saved, "order")
    saved:unwatch()
    check.raises("cannot be changed", saved.evaluate, saved, "(function() order.price = 1 end)()")
    saved:watch("count", { condition = "new == 1 and order.price == 20" })
    check.equal(saved:reverse_continue().line, t:line("count"))
    check.equal(saved:evaluate("count"), 0)
    saved:unwatch()
    check.like(saved:continue():wait(), { reason = "exception", line = t:line("raise") })
    check.contains(saved:exception().description, "price")
    assert(saved:retainers("order").found)
    saved:watch("total")
    check.equal(saved:reverse_continue().line, t:line("double"))
    check.equal(saved:reverse_continue().line, t:line("declare"))
    check.equal(saved:reverse_continue().line, 1)
end)

local VARIED = [[
    data = { 1, 2, 3, name = "first" }
    local function counter(start, ...)
        local count = start + select("#", ...)
        return function()
            count = count + 0.5
            return count
        end
    end
    local function tail(n)
        if n == 0 then return #data end
        data[#data + 1] = n
        return tail(n - 1)
    end
    for round = 1, 2 do
        local tick = counter(round, "a", nil)
        data["key" .. round] = tick()
        data.inner = { round = round }
        local worker = coroutine.wrap(function(first)
            local got = coroutine.yield(first + tick())
            data.inner.got = got
        end)
        worker(round)
        worker("again")
        collectgarbage()
    end
    tail(3)
    table.sort(data, function(left, right)
        return left > right
    end)
    pcall(function()
        data.name = nil
        error("caught")
    end)
    setmetatable(data, { kind = "meta" })
    table.remove(data, 1)
    data[2], data[5] = nil, nil
    data[6], data[2] = nil, 2
    data.inner, data.key1 = nil, nil
    data.done = true -- @last
]]

local DATA = [[
    local parts = { "#" .. #(data or {}), getmetatable(data or {}) and "meta" }
    for key, value in pairs(data or {}) do
        value = type(value) == "table" and (value.round .. tostring(value.got)) or value
        parts[#parts + 1] = key .. "=" .. tostring(value)
    end
    table.sort(parts)
    return table.concat(parts, " ")
]]

local function describe(session)
    local lines = { (session:evaluate("(function() " .. DATA .. " end)()")) }
    for _, frame in ipairs(session:stack()) do
        lines[#lines + 1] = frame.name .. ":" .. frame.line
    end
    for _, scope in ipairs(session:scopes()) do
        local request = { variablesReference = scope.variablesReference }
        local is_own = scope.name == "Locals" or scope.name == "Upvalues"
        for _, child in ipairs(is_own and session:request("variables", request).variables or {}) do
            lines[#lines + 1] = child.name .. "=" .. (child.value:match("^[%d.\"].*") or "")
        end
    end
    return table.concat(lines, "\n")
end

test("each line of a saved history is as it was live, both ways", NATIVE, function(t)
    local live = t:debug({ source = VARIED, options = { "--record" } }, "last")
    local saved = snapshots.reopen(t, live)
    local seen = { describe(saved) }
    local function back(session)
        return session:step_back({ granularity = "instruction" }).reason == "step"
    end
    while back(live) do
        assert(back(saved))
        seen[#seen + 1] = describe(live)
        check.equal(describe(saved), seen[#seen])
    end
    assert(#seen > 60 and not back(saved))
    for index = #seen - 1, 1, -1 do
        saved:step_in()
        check.equal(describe(saved), seen[index])
    end
    check.equal(saved:step_back().line, t:line("last") - 1)
end)

test("what only the history has is not in the heap", NATIVE, function(t)
    local saved = open_crash(t, [[
        kept = ("x"):rep(3000000)
        kept = coroutine.create(function() coroutine.yield() end)
        coroutine.resume(kept)
        kept = nil -- @drop
        error("done")
    ]])
    assert(saved:heap().bytes < 1000000)
    saved:step_back()
    check.equal(saved:step_back().line, t:line("drop"))
    check.contains(saved:evaluate("debug.traceback(kept)"), "main.lua:2:")
    saved:step_back()
    saved:step_back()
    check.equal(saved:evaluate("#kept"), 3000000)
end)

-- Every release must pass this with the same file, which is the demonstration's.
test("a history of the first release opens, and a damaged one is refused", NATIVE, function(t)
    local saved = open_fixture(t)
    t:defer(function()
        saved:close()
    end)
    saved:watch("order.price")
    check.equal(saved:reverse_continue().name, "apply")
    for _, damage in ipairs({
        function(past) return past:sub(1, -2) end,
        function(past) return past .. "\8" end,
        function(past) return past .. "\1\1\1\1" end, -- A field of the number 0.
        function(past) return past .. "\5" .. past:sub(2, 2) .. "\121\1\9" end, -- 15 deep.
    }) do
        check.raises("it is damaged", open_fixture, t, damage)
    end
end)
