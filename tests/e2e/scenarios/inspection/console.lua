-- Copy Value, the console's own locals, lazy hovers and completion.

local harness = require("harness")
local test, check = harness.test, harness.check

local function evaluate(session, context, expression)
    local arguments = { expression = expression, context = context, frameId = session:frame().id }
    return session:request("evaluate", arguments)
end

local function complete(session, text, column)
    local arguments = { text = text, column = column or #text + 1, frameId = session:frame().id }
    return session:request("completions", arguments).targets
end

test("Copy Value gives a whole table as source", function(t)
    local session = t:debug([[
        local shared = { 1 }
        local data = {
            1.5, ("long"):rep(200), "\0\255\n]" .. "]", { { { false } } }, ["end"] = -1 / 0,
            ["a b"] = {}, [-3] = shared, [true] = shared, [1 / 0] = 1e300, many = {},
        }
        for index = 1, 3000 do data.many["k" .. index] = index end
        local odd = setmetatable({ print, 2, [print] = 1, inner = {} }, {
            __index = error, __pairs = error, __tostring = function() return "odd" end,
        })
        odd.inner.parent, odd[odd] = odd, 1
        local keyed = { [{ "key" }] = "value" }
        print(data, odd, keyed) -- @stop
    ]], "stop")
    local function copy(name)
        local source = evaluate(session, "clipboard", name).result
        return assert(load("return " .. source, source, "t", {}))(), source
    end
    local many = {}
    for index = 1, 3000 do
        many["k" .. index] = index
    end
    check.equal(copy("data"), {
        1.5, ("long"):rep(200), "\0\255\n]]", { { { false } } }, ["end"] = -1 / 0,
        ["a b"] = {}, [-3] = { 1 }, [true] = { 1 }, [1 / 0] = 1e300, many = many,
    })
    local odd, source = copy("odd")
    check.equal(odd, { nil, 2, inner = {} })
    check.contains(source, "parent = nil, -- cycle: the table that starts on line 1\n")
    check.contains(source, "nil, -- function")
    check.equal({ next((copy("keyed"))) }, { { "key" }, "value" })
end)

test("Copy Value stays valid at its limits, and names them", { only = "moonstep" }, function(t)
    local session = t:debug([[
        local deep, wide = {}, { ("x"):rep(50000) }
        for _ = 1, 5000 do deep = { deep } end
        for _ = 1, 60 do wide = { wide, wide } end
        print(deep, wide) -- @stop
    ]], "stop")
    for name, limit in pairs({ deep = "limit of 100 levels", wide = "limit of 16 MB" }) do
        local source = evaluate(session, "clipboard", name).result
        check.contains(source, limit)
        check.equal(type(assert(load("return " .. source))()), "table")
    end
end)

test("a console local lasts until the program resumes", function(t)
    local session, program = t:debug([[
        local count = 1
        print(count) -- @stop
        print(count, total, bump) -- @next
    ]], "stop")
    session:evaluate("local total, unset = 10; local count = count + 1 -- comment")
    check.equal({ session:evaluate("total, unset, count") }, { 10, nil, 2 })
    session:evaluate("local function bump() total = total + 1 end do local hidden = 1 end")
    session:evaluate("bump(); unset = total; total = total * 2; count = 7")
    check.equal({ session:evaluate("unset, total, hidden, rawget(_G, 'unset')") }, { 11, 22 })
    check.raises("stop", session.evaluate, session, "local box = { lid = 1 } error('stop')")
    check.equal(evaluate(session, "watch", "box.lid").result, "1")
    check.equal(evaluate(session, "hover", "count").result, "1", "the frame's own")
    check.equal(complete(session, "tot")[1].label, "total")
    check.equal(complete(session, "box.")[1].label, "lid")
    if t.runtime.version >= "5.4" then
        session:evaluate("local limit <const> = 3")
        check.equal(session:evaluate("limit"), 3)
        check.raises("const", session.evaluate, session, "limit = 4")
    end
    session:next()
    session:stopped_at("next", "step")
    check.equal({ session:evaluate("count, total") }, { 1 })
    session:continue()
    check.equal(program:finish(), "1\n1\tnil\tnil\n")
end)

test("a hover that could change the program is one click away", function(t)
    local session = t:debug([[
        local reads = 0
        local options = setmetatable({}, { __index = function(_, key)
            reads = reads + 1
            return { name = key }
        end })
        print(options, reads) -- @stop
    ]], "stop")
    local hover = evaluate(session, "hover", "options.width")
    check.equal({ hover.presentationHint.lazy, session:evaluate("reads") }, { true, 0 })
    local children = session:variables(hover)
    check.like({ #children, children[1] }, { 1, { value = '{name = "width"}' } })
    check.equal(session:evaluate("reads"), 1)
    check.equal(session:variables(children[1])[1].evaluateName, "options.width.name")
    check.raises("nil value", evaluate, session, "hover", "absent.field")
end)

test("for VS Code, which fetches a lazy result unasked, it is a lazy child", function(t)
    local session = t:debug({ attach = { initialize = { clientID = "vscode" } }, source = [[
        local reads = 0
        local function read() reads = reads + 1; return "read" end
        print(read) -- @stop
    ]] }, "stop")
    local hover = evaluate(session, "hover", "read()")
    local offer = session:variables(hover)[1]
    check.equal({ hover.presentationHint, offer.presentationHint.lazy }, { nil, true })
    check.equal(session:evaluate("reads"), 0)
    check.equal(session:variables(offer)[1].value, '"read"')
end)

test("completion finds the cursor in any editor's unit", { only = "moonstep" }, function(t)
    local session = t:debug("local t = { alpha = 1, also = 2, axe = 3 }\nprint(t) -- @stop", "stop")
    for _, emoji in ipairs({ 0, 1, 2, 3 }) do
        for _, ending in ipairs({ "", ")", ", 1)" }) do
            local before = "f('é" .. ("😀"):rep(emoji) .. "', t.al"
            for _, width in ipairs({ utf8.len(before) + emoji, utf8.len(before), #before }) do
                local targets = complete(session, before .. ending, width + 1)
                check.like({ #targets, targets[1] }, { 2, { start = width - 1, length = 2 } },
                    before .. ending .. " at " .. width)
            end
        end
    end
end)

test("completion offers every name of a large table", function(t)
    local session = t:debug([[
        local map, huge = {}, {}
        for index = 1, 20000 do map["key" .. index] = index end
        for index = 1, 40000 do huge["key" .. index] = index end
        print(map, huge) -- @stop
    ]], "stop")
    check.equal(#complete(session, "map."), 20000)
    check.equal(#complete(session, "huge."), 100)
    check.equal(complete(session, "huge.key39999")[1].label, "key39999")
end)

test("an error that is a table is shown by its words", function(t)
    for text, object in pairs({
        late = "setmetatable({ 'late' }, { __tostring = function(self) return self[1] end })",
        ["Expected objects to be equal."] = "{ message = 'Expected objects to be equal.' }",
        ["{code = 404}"] = "{ code = 404 }",
    }) do
        local session = t:launch({ source = "error(" .. object .. ")", guarded = true }):attach()
        check.equal(session:wait().text, text)
        check.equal(session:exception().description, text)
    end
end)
