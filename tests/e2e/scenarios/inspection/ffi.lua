local harness = require("harness")
local test, check = harness.test, harness.check

local LUAJIT = { only = "luajit" }

local SOURCE = [[
    local ffi = require("ffi")
    ffi.cdef([=[
        typedef struct { double x, y; } point;
        struct node {
            int id; unsigned flag : 3; union { int whole; struct { short low, high; }; };
            char name[4]; const char *label; point at; struct node *next; bool end;
            static const int LIMIT = 3;
        };
        struct alias { int &target; };
        struct hidden;
        void *mmap(void *, size_t, int, int, int, long);
        int mprotect(void *, size_t, int);
    ]=])
    local Point = ffi.metatype("point", { __index = { kind = "point" } })
    local node = ffi.new("struct node", { id = 7, flag = 5, at = { 1, 2 }, label = "first" })
    node.whole, node.next = 65537, node
    ffi.copy(node.name, "full", 4)
    local points, many = ffi.new("point[2]", { { 1, 2 }, { 3, 4 } }), ffi.new("int[?]", 20000)
    local null, wild = ffi.cast("point *", 0), ffi.cast("point *", 0x2000)
    local opaque, void = ffi.cast("struct hidden *", node), ffi.cast("void *", node)
    local alias = ffi.cast("struct alias *", many)
    local pages = ffi.cast("char *", ffi.C.mmap(nil, 131072, 3, 0x22, -1, 0))
    ffi.fill(pages, 131072, 97)
    ffi.C.mprotect(pages + 65536, 65536, 0)
    local edge, last = pages + 65533, ffi.cast("int *", pages + 65532)
    local across = ffi.cast("point *", pages + 65528)
    local constant = ffi.cast("char *", ffi.C.mmap(nil, 4096, 1, 0x22, -1, 0))
    local nowhere, number = ffi.cast("int (*)(void)", 0), ffi.cast("int64_t &", 16)
    local record, small = wild[0], ffi.new("char[4]")
    local function follow(pointer) return pointer.x end
    print("alive") -- @stop
]]

local function evaluate(session, context, expression)
    local arguments = { expression = expression, context = context, frameId = session:frame().id }
    return session:request("evaluate", arguments)
end

local function children(session, expression)
    return session:variables(evaluate(session, "hover", expression))
end

test("structs, arrays and pointers expand", LUAJIT, function(t)
    local session = t:debug(SOURCE, "stop")
    local rows, fields = children(session, "node.next")
    check.like(rows, {
        { name = "id", value = "7", evaluateName = "node.next.id" }, { name = "flag", value = "5" },
        { name = "whole" }, { name = "low", value = "1" }, { name = "high" }, { name = "name" },
        { name = "label" }, { name = "at" }, { name = "next" },
        { name = '["end"]', value = "false" },
    })
    check.equal(#rows, 10)
    check.like(session:variables(fields.at)[2], { value = "2", evaluateName = "node.next.at.y" })
    check.like(session:variables(fields.name), { [5] = { name = "[string]", value = '"full"' } })
    check.like(session:variables(fields.label), { { value = "102" }, { value = '"first"' } })
    local typed = { text = "node.next.l", column = 12, frameId = session:frame().id }
    local targets = session:request("completions", typed).targets
    check.like(targets, { { label = "label" }, { label = "low" } })
    rows = children(session, "points")
    check.like({ #rows, rows[2].name }, { 2, "[1]" })
    check.like(session:variables(rows[2])[1], { value = "3", evaluateName = "points[1].x" })
    check.like(children(session, "many"), { { name = "[0..9999]" }, { name = "[10000..19999]" } })
    rows = session:variables(evaluate(session, "watch", "ffi.cast('char (&)[3]', node.label)"))
    check.like({ #rows, rows[4].value }, { 4, '"fir"' })
    session:evaluate("tail = ffi.new('struct { int n; char text[?]; }', 3, { 2, 'hi' })")
    check.like(children(session, "tail.text"), { { value = "104" }, { value = '"hi"' } })
    check.equal(evaluate(session, "hover", "points[1].y + node.at.x").result, "5")
end)

test("nothing follows a bad pointer", LUAJIT, function(t)
    local session, program = t:debug(SOURCE, "stop")
    for _, name in ipairs({ "null", "wild", "opaque", "void", "across", "Point" }) do
        check.equal(evaluate(session, "hover", name).variablesReference, 0, name)
    end
    check.equal(children(session, "edge")[2].value, '"aaa"')
    check.equal(children(session, "last")[1].value, "1633771873")
    check.equal(children(session, "alias")[1].value, "(memory that cannot be read)")
    for _, context in ipairs({ "hover", "watch", "repl", "clipboard" }) do
        for _, code in ipairs({
            "null.x", "wild[0].x", "across.y", "last[1]", "alias.target", "many[1e12]",
            "ffi.string(edge + 3)",
        }) do
            check.raises("cannot be read", evaluate, session, context, code)
        end
        check.equal(evaluate(session, context, "null.kind").result, '"point"')
    end
    check.raises("cannot be read", evaluate, session, "repl", "null.x = 1")
    session:evaluate("node.id = 8")
    check.equal(session:evaluate("node.id"), 8)
    session:continue()
    check.equal(program:finish(), "alive\n")
end)

test("a condition or a log message follows no bad pointer", LUAJIT, function(t)
    local program = t:launch([[
        local ffi = require("ffi")
        ffi.cdef("struct link { int id; struct link *next; };")
        local last = ffi.new("struct link", 2)
        for _, link in ipairs({ ffi.new("struct link", 1, last), last }) do
            io.write("") -- @log
            io.write(link.id) -- @test
        end
    ]])
    local session = program:attach()
    session:break_at("log", { logMessage = "next {link.next.id}" })
    session:break_at("test", { condition = "link.next.id == 9" })
    session:start():event("terminated")
    check.matches(session:console(), "next 2\n.*next <error: [^\n]*cannot be read>.*cannot be read")
    check.equal(program:finish(), "12")
end)

test("a bad pointer is refused after a change or a call of C too", LUAJIT, function(t)
    local session, program = t:debug(SOURCE, "stop")
    for reason, statements in pairs({
        ["cannot be read"] = {
            "return wild.x", "return last[1LL]", "return follow(null)", "wild.y = 1",
            "return coroutine.wrap(follow)(wild)", "return record.x", "node.at = record",
            "return Point(record)", "return number + 1", "return tostring(number)",
            "return ffi.cast('struct node *', 0).flag", "return ffi.cast('int *&', 16)[0]",
            "return ffi.string(nil)", "return ffi.string(edge)", "return ffi.string(edge, 4)",
            "return ffi.string(edge, -1)", "ffi.copy(small, null, 1)", "ffi.copy(edge, 'abc')",
            "ffi.copy(nil, small, 1ULL)", "ffi.fill(edge, 4)", "return nowhere()",
            "for i = 1, 1000 do follow(i < 1000 and node.at or null) end",
        },
        ["cannot be written"] = {
            "constant[0] = 1", "ffi.fill(constant, 1)", "ffi.copy(constant, 'a')",
        },
        ["outside an array"] = { "small[4] = 1", "small[-1] = 1", "ffi.copy(small, 'four')" },
    }) do
        for _, code in ipairs(statements) do
            check.raises(reason, evaluate, session, "repl", "changed = os.time(); " .. code)
        end
    end
    session:evaluate("ffi.fill(edge, 3, 98); ffi.copy(small, 'abc'); small[0] = 65; across.x = 2")
    session:evaluate("ffi.copy(null, null, 0)")
    check.equal(session:evaluate("ffi.string(small) .. across.x .. constant[0]"), "Abc20")
    check.contains(evaluate(session, "hover", "number").result, "int64_t &")
    session:continue()
    check.equal(program:finish(), "alive\n")
end)

local HAZARDS = [[
    local ffi, buffers = require("ffi"), require("string.buffer")
    ffi.cdef([=[
        typedef struct { int id; char tag[4]; } item;
        typedef struct { item inner; int after; } outer;
        typedef struct { int count; int values[?]; } vector;
        extern int opterr;
    ]=])
    local record, number = ffi.cast("item *", 16)[0], ffi.cast("int &", 16)
    local bytes, array = ffi.cast("char *", 16), ffi.cast("char (&)[4]", 16)
    local whole, items, vector = ffi.new("outer"), ffi.new("item[2]"), ffi.new("vector", 2)
    local tag, grid, empty = whole.inner.tag, ffi.new("int[2][2]"), ffi.new("int[?]", 0)
    local buffer, stale = buffers.new(), buffers.new():set(bytes, 4)
    io.write("") -- @log
    io.write("") -- @test
    print("alive", whole.after) -- @stop
]]

test("no library function reads through a bad reference", LUAJIT, function(t)
    local expressions = {
        "tonumber(number)", "tonumber(ffi.cast('complex &', 16))", "bit.band(1, number)",
        "bit.tohex(1LL, number)", "bit.lshift(number, 1)", "('%s'):format(number)", "number == 1",
        "1 < number", "-number", "items[number]", "ffi.sizeof('int[?]', number)",
        "tostring(ffi.cast('complex &', 16))", "ffi.new('char[4]', array)",
        "ffi.new('outer', { inner = record })", "ffi.typeof('outer[1]')({ { { number } } })",
        "buffer:putcdata(bytes, 4)", "buffer:set(bytes, 4)", "buffer:put(stale)", "stale:get()",
        "('%s'):format(stale)",
    }
    local program = t:launch(HAZARDS)
    local session = program:attach()
    session:break_at("log", { logMessage = "{" .. table.concat(expressions, "}{") .. "}" })
    session:break_at("test", { condition = "tonumber(number) == 1" })
    session:break_at("stop")
    session:start():wait()
    local _, refusals = session:console():gsub("<error: [^>]*cannot be read>", "")
    check.equal(refusals, #expressions)
    for _, code in ipairs(expressions) do
        check.raises("cannot be read", evaluate, session, "watch", code)
        check.raises("cannot be read", evaluate, session, "hover", code)
    end
    for _, code in ipairs({
        "whole.after = number", "whole.inner = { tag = array }", "ffi.C.opterr = number",
        "local cycle = { record }; cycle[2] = cycle; ffi.new('outer', cycle)",
    }) do
        check.raises("cannot be read", evaluate, session, "repl", code)
    end
    check.equal(session:evaluate("type(number) .. ffi.sizeof(number)"), "cdata4")
    check.equal(session:evaluate("#stale:set(tag, 4):putcdata(items, 2):get()"), 6)
    session:detach()
    check.equal(program:finish(), "alive\t0\n")
end)

test("a write stays inside the bounds of its type and of its allocation", LUAJIT, function(t)
    local session, program = t:debug(HAZARDS, "stop")
    for _, code in ipairs({
        "items[2].id = 1", "items[-1].tag[0] = 1", "grid[2][0] = 1", "grid[0][2] = 1",
        "tag[4] = 1", "ffi.copy(tag, ('x'):rep(200))", "ffi.fill(whole.inner, 9, 1)",
        "for index = 0, 99 do vector.values[index] = 1 end", "vector.values = { 1, 2, 3 }",
        "ffi.fill(vector.values, 9)", "empty[0] = 1", "ffi.cast('char *', items)[16] = 1",
        "(items + 1)[1].id = 1", "(items + 3).id = 1", "(items - 1).id = 1",
        "ffi.cast('int (&)[9]', grid)[4] = 1", "ffi.new('int[?]', 1, { 1, 2 })",
        "ffi.typeof('char[?]')(2, 'ab')", "ffi.new('vector', 1, { values = { 1, 2 } })",
        "ffi.new('vector', 1, { 1, { 1, 2 } })", "ffi.new('vector', 1, 1, { 1, 2 })",
    }) do
        check.raises("outside an array", evaluate, session, "repl", code)
    end
    check.raises("calls a pointer to", evaluate, session, "repl", "ffi.cast('int (*)()', grid)()")
    for _, code in ipairs({
        "items[1].tag[3] = 1", "vector.values = { 1, 2 }", "(items - 1)[2].id = 1",
        "ffi.copy(tag, 'abc')", "ffi.fill(items, 16)", "ffi.new('char[?]', 3, 'ab')",
        "ffi.new('vector', 2, { 2, { 1, 2 } })", "ffi.cast('char *', tag)[4] = 7",
    }) do
        evaluate(session, "repl", code)
    end
    session:continue()
    check.equal(program:finish(), "alive\t7\n")
end)

for _, prologue in ipairs({ "", "debug.sethook(function() end, '', 1e9)" }) do
    local title = "a condition that has run often follows no bad pointer in a table"
    test(title .. (prologue == "" and "" or ", beside a hook"), LUAJIT, function(t)
        local program = t:launch(prologue .. [[

            local ffi = require("ffi")
            local good, state = ffi.new("int[1]"), {}
            for index = 1, 400 do
                state.pointer = ffi.cast("int *", index < 400 and good or nil)
                state.index = index -- @test
            end
            print(state.index)
        ]])
        local session = program:attach()
        session:break_at("test", { condition = "state.pointer[0] == 1" })
        session:start():event("terminated")
        check.contains(session:console(), "cannot be read")
        check.equal(program:finish(), "400\n")
    end)
end

test("a metatype's __tostring gives the preview if it only reads", LUAJIT, function(t)
    local session = t:debug([[
        local ffi = require("ffi")
        ffi.cdef("enum { RED = 1 }; int puts(const char *);")
        local function make(format)
            local record = ffi.typeof("struct { int64_t id; char name[8]; const char *label; }")
            return ffi.metatype(record, { __tostring = format })(1, "ann")
        end
        local plain = make(function(v) return ("#%d %s"):format(tonumber(v.id), v.id) end)
        local named = make(function(v) return ffi.string(v.name) .. ffi.string(v.name, 1) end)
        local cast = make(function(v) return "byte " .. ffi.cast("uint8_t *", v.name)[0] end)
        local color = make(function(v) return v.id == ffi.C.RED and "red" or "other" end)
        local null = make(function(v) return ffi.string(v.label) end)
        local loud = make(function(v) ffi.C.puts(v.name) return "called" end)
        local writer = make(function(v) v.id = 2 return "written" end)
        print(plain, named, cast, color, null, loud, writer) -- @stop
    ]], "stop")
    local shown = session:shown("Locals")
    check.like(shown, { plain = "#1 1LL", named = "anna", cast = "byte 97", color = "red" })
    for _, name in ipairs({ "null", "loud", "writer" }) do
        check.contains(shown[name], "cdata<struct", name)
    end
end)
