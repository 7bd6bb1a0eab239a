local harness = require("harness")
local test, check = harness.test, harness.check

local LARGE_TABLES = [[
    local array, hash = { extra = true }, {}
    for index = 1, 120000 do
        array[index] = index
        hash[("key%06d"):format(index)] = index
    end
    print() -- @stop
]]

local function tables_of(session)
    local _, locals = session:variables(session:scope("Locals"))
    return locals.array, locals.hash
end

test("any page of an array or a hash can be fetched", function(t)
    local session = t:debug(LARGE_TABLES, "stop")
    local array, hash = tables_of(session)
    check.like(array, { indexedVariables = 120000, namedVariables = 1 })
    check.equal({ hash.indexedVariables, hash.namedVariables }, {})
    check.contains(array.value, "(length 120000)")
    check.matches(hash.value, "%(at least %d+ entries%)")
    check.like(
        session:request("evaluate", { expression = "hash", frameId = session:frame().id }),
        { indexedVariables = 0, namedVariables = 120000 }
    )

    local page = session:variables(array, { filter = "indexed", start = 119950, count = 100 })
    check.like({ #page, page[1] }, { 50, { name = "[119951]", value = "119951" } })
    check.equal(session:variables(array, { filter = "named" })[1].name, "extra")
    check.equal(#session:variables(array, { start = 2000000000, count = 2000000000 }), 0)
    page = session:variables(hash, { start = 70000, count = 100 })
    check.like({ #page, page[100] }, { 100, { name = "key070100", value = "70100" } })
    check.equal(session:variables(hash, { filter = "named" })[2].value, "key010001 … key020000")

    session:evaluate("hash.first = 0")
    check.equal(session:variables(hash, { start = 0, count = 1 })[1].name, "first")
    check.raises("start", session.variables, session, hash, { start = -1 })
    check.raises("filter", session.variables, session, hash, { filter = "all" })
end)

test("a client that cannot page gets range nodes", function(t)
    local attach = { initialize = { supportsVariablePaging = false } }
    local session = t:debug({ source = LARGE_TABLES, attach = attach }, "stop")
    local array, hash = tables_of(session)
    local ranges = session:variables(array)
    check.like(ranges, { { name = "[1..10000]" }, [12] = { name = "[110001..120000]" } })
    check.equal(ranges[13].name, "extra")
    local hundreds = session:variables(ranges[12])
    check.equal({ #hundreds, hundreds[100].name }, { 100, "[119901..120000]" })
    check.like(session:variables(hundreds[100])[100], { evaluateName = "array[120000]" })
    session:set_variable(hundreds[100], "[120000]", "'last'")
    check.equal(session:evaluate("array[120000]"), "last")

    local entries = session:variables(session:variables(session:variables(hash)[3])[2])
    check.like({ #entries, entries[1] }, { 100, { name = "key020101" } })
end)

test("a count of 0 means all", { only = "moonstep" }, function(t)
    local session = t:debug(LARGE_TABLES, "stop")
    local array = tables_of(session)
    local all = session:variables(array, { filter = "indexed", start = 105000, count = 0 })
    check.equal(#all, 15000)
end)

test("VS Code gets our ranges, since it would label its own from 0", function(t)
    local attach = { initialize = { clientID = "vscode", supportsVariableType = false } }
    local session = t:debug({ source = LARGE_TABLES, attach = attach }, "stop")
    local array = tables_of(session)
    check.equal({ array.indexedVariables, array.type }, {})
    local range = session:variables(session:variables(array)[2])[1]
    check.equal({ range.name, session:variables(range)[1].name }, { "[10001..10100]", "[10001]" })
end)

test("a table too large to sort comes in its own order, all of it", function(t)
    local session = t:debug([[
        local hash, order = setmetatable({ "item" }, {}), {}
        for index = 1, 160050 do hash["key" .. index] = index end
        for key in pairs(hash) do order[#order + 1] = key ~= 1 and key or nil end
        print() -- @stop
    ]], "stop")
    local _, hash = tables_of(session)
    local function key(number)
        return session:evaluate(("order[%d]"):format(number))
    end
    for _, start in ipairs({ 1, 99, 150000, 160048 }) do
        local page = session:variables(hash, { start = start, count = 3 })
        check.equal({ page[1].name, page[3].name }, { key(start), key(start + 2) })
    end
    check.equal(session:variables(hash, { start = 160051, count = 3 })[1].name, "[metatable]")
    local rows = session:variables(hash)
    check.equal({ rows[#rows - 1].name, rows[#rows].name }, { "[keys 150001..]", "[metatable]" })
    local others = session:variables(rows[#rows - 1])
    check.like({ #others, others[2] }, { 2, { name = "[keys 160001..160050]" } })
    check.equal(session:variables(others[2])[50].name, key(160050))
    session:set_variable(others[2], key(160050), "'last'")
    check.equal(session:evaluate("hash[order[160050]]"), "last")
end)
