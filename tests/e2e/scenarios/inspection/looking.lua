-- What runs by itself, for a preview or a hover, changes nothing and cannot crash.

local harness = require("harness")
local test, check = harness.test, harness.check

local function children(session, id)
    local by_name = {}
    local body = session:request("variables", { variablesReference = id })
    for _, variable in ipairs(body.variables) do
        by_name[variable.name] = variable
    end
    return by_name
end

local function hover(session, expression)
    local arguments = { expression = expression, context = "hover", frameId = session:frame().id }
    return session:request("evaluate", arguments)
end

-- Each body becomes the __tostring of one object in the table `objects`.
local function with_formatters(t, bodies, ending)
    local parts = { [[
        local busy, shared, log = false, { count = 0 }, {}
        local words = ("one two"):gmatch("%a+")
        local task = coroutine.wrap(function() for i = 1, 9 do coroutine.yield(i) end end)
        local objects = {}
        local function add(name, format)
            objects[name] = setmetatable({ 3, 1, 2, name = "n" }, { __tostring = format })
        end
    ]] }
    for name, body in pairs(bodies) do
        parts[#parts + 1] = ("add(%q, function(self)\n%s\nend)"):format(name, body)
    end
    parts[#parts + 1] = "print('stop') -- @stop\n" .. (ending or "")
    local session, program = t:debug(table.concat(parts, "\n"), "stop")
    return session, program, children(session, hover(session, "objects").variablesReference)
end

test("a __tostring that builds its text in its own tables is shown", function(t)
    local bodies = {
        concatenation = "return 'ok' .. self.name:sub(2) .. ('-'):rep(0)",
        stores = [[local parts = {}
            for i, v in ipairs(self) do parts[#parts + 1] = tostring(v); parts[i] = "" end
            return "ok" .. table.concat(parts)]],
        library = [[local keys = {}
            for key in pairs(self) do table.insert(keys, tostring(key)) end
            table.sort(keys, function(a, b) return a > b end)
            return ("%sk"):format(table.remove(keys, 1) == "name" and "o")]],
        constructor = [[type(self, self, self, self)
            local options = { text = "o", rest = { text = "k" } }
            return options.text .. options.rest.text]],
        one_line = "type(self, self); return ({ text = 'ok', owner = self }).text",
        helper = [[local seen = {}
            local function visit(key) seen[key] = true; seen.last = key end
            visit("ok")
            return seen.last]],
        patterns = [[for word in ("ok no"):gmatch("%a+") do
            return (word:gsub(".", function(c) return c end)) end]],
        nested = "return tostring(setmetatable({}, { __tostring = function() return 'ok' end }))",
        module = "return require('string').lower('OK')",
        characters = "if utf8 then for _ in utf8.codes('a') do end end return 'ok'",
        protected = "return select(2, pcall(error, 'ok', 0))",
        varargs = "return (function(...) local all = { ... }\nall[1] = 'ok'\nreturn all[1] end)(1)",
    }
    local _, _, shown = with_formatters(t, bodies)
    for name in pairs(bodies) do
        check.equal(shown[name].value, "ok", name)
    end
end)

test("a __tostring that would change anything does not run until it is asked for", function(t)
    local bodies = {
        upvalue = "busy = true; for _ = 1, 50000 do end; busy = false; return 'ran'",
        upvalue_string = "busy = 'yes'",
        upvalue_number = "busy = 1",
        field = "self.cache = 'ran'; return self.cache",
        index = "self[1] = 0",
        key = "self[self.name] = 0",
        upvalue_field = "shared.count = shared.count + 1",
        global = "leaked = true",
        alias = "local t = {}\nt = shared\nt.count = 5",
        branch = "local t = shared\nif busy then type(1); t = {} end\nt.count = 5",
        default = "(shared or {}).count = 5",
        forwarded = "setmetatable({}, { __newindex = shared }).other = 5",
        callback = "('x'):gsub('.', function() log[1] = 1 end)",
        caught = "pcall(function() shared.count = 5 end); shared.count = 6",
        inserted = "table.insert(log, 1)",
        sorted = "table.sort(self)",
        raw = "rawset(shared, 'count', 5)",
        metatable = "setmetatable(shared, {})",
        finalizer = "setmetatable({}, { __gc = function() print('finalized') end })",
        iterator = "return words()",
        coroutine = "return tostring(task())",
        output = "io.write('written')",
        random = "return tostring(math.random())",
        exit = "os.exit(3)",
        handler = "xpcall(function() while true do end end, function() while true do end end)",
        endless = "while true do end",
        doubling = "local s = 'x'; while true do s = s .. s end",
        match = "return ('x'):rep(2e5):match('(.*)\\n')",
        backtracking = "return ('x'):rep(40):find(('x?'):rep(40) .. ('x'):rep(40))",
        recursion = "return (('x'):gsub('.', function() return tostring(self) end))",
        module = "return require('not loaded')",
        huge = "return ('x'):rep(2e9)",
    }
    local session, program, shown = with_formatters(t, bodies, [[
        local keys = 0
        for _, object in pairs(objects) do
            for _ in pairs(object) do keys = keys + 1 end
            assert(object[1] == 3)
        end
        collectgarbage()
        print(busy, shared.count, shared.other, getmetatable(shared), #log, leaked, words(), task())
        print(keys)
    ]])
    local count = 0
    for name in pairs(bodies) do
        count = count + 1
        check.equal(shown[name].value, '{3, 1, 2, name = "n"}', name)
        check.equal(hover(session, "objects." .. name).result, shown[name].value, name)
        local offer = children(session, shown[name].variablesReference)["[tostring]"]
        check.equal(offer.presentationHint.lazy, true, name)
        if name == "field" or name == "upvalue" then
            check.equal(children(session, offer.variablesReference).text.value, '"ran"', name)
        end
    end
    session:continue()
    local untouched = "stop\nfalse\t0\tnil\tnil\t0\tnil\tone\t1\n%d\n"
    check.equal(program:finish(), untouched:format(count * 4 + 1))
end)

test("code without line information is judged too", function(t)
    if t.runtime.name == "lua5.1" or t.runtime.name == "lua5.2" then
        t:skip("string.dump cannot strip")
    end
    local session, program = t:debug([[
        local function stripped(format)
            return setmetatable({}, { __tostring = load(string.dump(format, true)) })
        end
        local writes = stripped(function(self) self.x = 1; return "ran" end)
        print(writes.x) -- @stop
    ]], "stop")
    check.like(session:shown("Locals"), { writes = "{}" })
    session:continue()
    check.equal(program:finish(), "nil\n")
end)

test("a hover sees through an __index that changes nothing", function(t)
    local session = t:debug([[
        local Class = { size = function(self) return #self.items end }
        local box = setmetatable({ items = { 1, 2 } }, {
            __index = function(self, key) return Class[key] and Class[key](self) end,
        })
        print(box) -- @stop
    ]], "stop")
    check.equal(hover(session, "box.size").result, "2")
end)

test("a formatter follows no bad pointer", { only = "luajit" }, function(t)
    local session, program = t:debug([[
        local ffi = require("ffi")
        ffi.cdef("struct node { int id; struct node *next; int scores[2]; };")
        ffi.cdef("int puts(const char *);")
        local Node = ffi.metatype("struct node", {
            __tostring = function(node) return "node " .. node.id .. " " .. node.scores[1] end,
        })
        local value, array = Node(7), ffi.new("struct node[2]", { { 1 }, { 2 } })
        local pointer, element = ffi.cast("struct node *", value), array[1]
        local null, wild = ffi.cast("struct node *", 0), ffi.cast("struct node *", 0x2000)
        local wide, shout = 5LL, function() ffi.C.puts("called") end
        for _ = 1, 1000 do tostring(pointer) end
        require("moonstep").breakpoint()
        print(value.id) -- @after
    ]], "after")
    check.like(session:shown("Locals"), {
        value = "node 7 0", pointer = "node 7 0", element = "node 2 0", wide = "5LL",
        null = "cdata<struct node *>: NULL", wild = "cdata<struct node *>: 0x2000",
    })
    check.equal(hover(session, "null").variablesReference, 0)
    check.equal(hover(session, "pointer.id + array[1].id").result, "9")
    for _, code in ipairs({ "null.id", "wild.id", "value.next.id", "array[1e12].id" }) do
        check.raises("not evaluated", hover, session, code)
    end
    check.equal(hover(session, "shout()").presentationHint.lazy, true)
    session:detach()
    check.equal(program:finish(), "7\n")
end)

test("Penlight's classes are shown by their __tostring", function(t)
    t:require_debian_modules()
    local session = t:debug([[
        local set, list = require("pl.Set")({ 7 }), require("pl.List")({ 1, "a" })
        local ordered = require("pl.OrderedMap")({ key = 1 })
        print(set, list, ordered) -- @stop
    ]], "stop")
    local shown = session:shown("Locals")
    for _, name in ipairs({ "set", "list", "ordered" }) do
        check.equal(shown[name], session:evaluate("tostring(" .. name .. ")"), name)
    end
end)

test("a hover reads a local on LuaJIT without traps", { only = "luajit" }, function(t)
    local source = "local point = { x = 7 }\nprint(point.x) -- @stop"
    local session = t:debug({ source = source, env = { MOONSTEP_TRAPS = "off" } }, "stop")
    local asked = { expression = "point.x", context = "hover", frameId = session:frame().id }
    check.equal(session:request("evaluate", asked).result, "7")
end)
