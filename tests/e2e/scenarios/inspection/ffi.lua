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
