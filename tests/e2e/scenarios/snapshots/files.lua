-- Opening files: those of earlier releases, those of later ones, and bad ones.

local uv = require("luv")
local client = require("moonstep.client")
local harness = require("harness")
local adapter = require("harness.adapter")
local snapshot_file = require("harness.snapshot_file")
local snapshots = require("harness.snapshots")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

local function first_version(t)
    return t:read(t.root .. "/tests/e2e/fixtures/snapshots/version-1.moonstep")
end

-- Every release must pass this with the same file.
test("an editor opens a file of version 1", ONCE, function(t)
    t:write("old.moonstep", first_version(t))
    local session = adapter.start(t):begin("launch", { snapshot = "old.moonstep", cwd = t.folder })
    check.like(session:wait(), { reason = "exception", name = "ship", line = 18 })
    check.contains(adapter.output(session, "console"), "on LuaJIT, taken at 2027-")
    check.contains(session:exception().description, "code = 42")
    check.contains(session:request("source", { source = session:frame().source }).content,
        "add(order.price)")
    check.equal(session:stack()[#session:stack()].name, "main chunk")
    check.equal({ session:evaluate("order.price, ..., shop[1], shop[2], #shop, shop[true]") },
        { 30, "fragile", 1.5, -7, 4, "\0\255" })
    check.equal({ session:evaluate("cache[shop], getmetatable(cache).__mode") }, { 2 ^ 60, "k" })
    check.equal({ session:getupvalue(session:evaluate("shop.report"), 1) }, { "total", 30 })
    check.contains(session:evaluate("debug.traceback(worker)"), "orders.lua:12")
    local hover = { expression = "type(order)", context = "hover", frameId = session:frame().id }
    check.equal(session:request("evaluate", hover).result, '"table"')
    assert(session:shown("Registry")._LOADED)
    session:request("disconnect")
end)

test("a later release may add sections and facts", ONCE, function(t)
    local sections = snapshot_file.split(first_version(t))
    sections.hist, sections.FACT = "anything", sections.FACT .. "\6colour\5"
    t:write("later.moonstep", snapshot_file.join(sections))
    check.equal(snapshots.open(t, "later.moonstep"):evaluate("order.price"), 30)
end)

test("a bad file is refused with the reason", ONCE, function(t)
    local good = first_version(t)
    local function changed(tag, change)
        local sections = snapshot_file.split(good)
        sections[tag] = change(sections[tag])
        return snapshot_file.join(sections)
    end
    for bytes, reason in pairs({
        [""] = "it is empty",
        ["print('Lua')\n"] = "it is not a Moonstep snapshot",
        [good:gsub("\r\n", "\n")] = "it is not a Moonstep snapshot",
        [good:sub(1, 5)] = "it is cut short",
        [good:sub(1, -2)] = "it is cut short",
        [good:sub(1, #good // 2)] = "it is cut short",
        [good:sub(1, 12) .. "\2" .. good:sub(14)] = "its format is of a version that this release",
        [good:gsub("fragile", "Fragile")] = "it is damaged: a checksum is wrong",
        [changed("NEWS", tostring)] = "it is damaged, or has a section that only a later release",
        [changed("STRS", function() end)] = "it is damaged: its records do not fit",
        [changed("OBJS", function(old) return old:sub(1, -2) end)] = "it is damaged: its records",
        [changed("FACT", function(old) return old .. old end)] = "it is damaged: its coroutines",
    }) do
        t:write("bad.moonstep", bytes)
        check.raises("bad.moonstep: " .. reason, client.open, t:path("bad.moonstep"))
    end

    local huge = assert(uv.fs_open(t:write("huge.moonstep", good).path, "r+", 0))
    assert(uv.fs_ftruncate(huge, 5 << 30) and uv.fs_close(huge))
    for name, reason in pairs({
        ["huge.moonstep"] = "it is larger than 4 GB",
        ["missing.moonstep"] = "no such file",
        ["."] = "it is not a regular file",
    }) do
        check.contains(select(2, t:spawn({ t.cli, "open", name }):finish(1)), reason)
    end
    local session = adapter.start(t)
    session:request("initialize", { adapterID = "moonstep" })
    check.raises("larger than 4 GB", session.request, session, "launch",
        { snapshot = t:path("huge.moonstep") })
    check.raises("cannot go with 'program'", session.request, session, "launch",
        { snapshot = "a.moonstep", program = "main.lua" })
end)

test("the terminal shows nothing of the viewer but its reason to refuse", ONCE, function(t)
    t:write("good.moonstep", first_version(t))
    local input = "set print(order.price + 12)\n"
    local output, errors = t:spawn({ t.cli, "open", "good.moonstep" }, { input = input }):finish()
    check.matches(output, "\n42\r?\n")
    check.equal(errors, "")
    t:write("bad.moonstep", (first_version(t):gsub("fragile", "Fragile")))
    check.matches(select(2, t:spawn({ t.cli, "open", "bad.moonstep" }):finish(1)),
        "^moonstep%-cli: cannot open [^\n]*a checksum is wrong%s*$")
end)
