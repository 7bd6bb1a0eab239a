local harness = require("harness")
local test, check = harness.test, harness.check

local function locals_of(session)
    return (select(2, session:variables(session:scope("Locals"))))
end

local function children(session, parent, arguments)
    return (select(2, session:variables(parent, arguments)))
end

local function show(session, expression, arguments)
    arguments = arguments or {}
    arguments.expression, arguments.frameId = expression, session:frame().id
    return session:request("evaluate", arguments)
end

test("numbers read back exactly, and in hex on request", function(t)
    local session = t:debug("local x = 0\nprint(x) -- @stop", "stop")
    local has_integers = t.runtime.version >= "5.3"
    for expression, expected in pairs({
        ["0.1 + 0.2"] = "0.30000000000000004",
        ["0.1"] = "0.1",
        ["2^53"] = has_integers and "9007199254740992.0" or "9007199254740992",
        ["1e300"] = "1e+300",
        ["-1 / math.huge"] = "-0.0",
        ["-math.huge"] = "-inf",
        ["math.mininteger or -1"] = has_integers and "-9223372036854775808" or "-1",
    }) do
        check.equal(show(session, expression).result, expected)
        check.equal(session:set_variable(session:scope("Locals"), "x", expected).value, expected)
        check.equal(session:evaluate("x == " .. "(" .. expression .. ")"), true, expression)
    end
    check.equal(show(session, "0 / 0").result, "nan")
    check.equal(show(session, "{ 255, 0.5 }", { format = { hex = true } }).result, "{0xff, 0x1p-1}")
end)

test("keys that begin alike are in the order of their bytes", function(t)
    local session = t:debug([[
        local endings = { "", "\0", "\0\0", "a", "abcdefgh", "abcdefgh1", "abcdefgh2", "b", "\255" }
        local alike, mixed = {}, { [""] = 0 }
        for place, ending in ipairs(endings) do
            alike["a/long/shared/beginning" .. ending] = place
            mixed["start" .. ending] = place
        end
        print() -- @stop
    ]], "stop")
    for name, expected in pairs({ alike = "123456789", mixed = "0123456789" }) do
        local places = ""
        for _, child in ipairs(session:variables(locals_of(session)[name])) do
            places = places .. child.value
        end
        check.equal(places, expected)
    end
end)

test("a table has a preview and a stable order", function(t)
    local session = t:debug([[
        local mixed = { "a", "b", z = 1, [true] = 2, a = {}, [-1] = 3, [10] = 4, ["end"] = 5 }
        local named = setmetatable({ x = 1 }, { __name = "Point" })
        print() -- @stop
    ]], "stop")
    local locals = locals_of(session)
    check.like(locals.mixed, {
        value = '{"a", "b", [-1] = 3, [10] = 4, a = {…}, ["end"] = 5, z = 1, [true] = 2}',
        indexedVariables = 2,
        namedVariables = 6,
    })
    local paths = {}
    for index, child in ipairs(session:variables(locals.mixed)) do
        paths[index] = child.evaluateName
        check.equal(show(session, child.evaluateName).result, child.value)
    end
    check.equal(
        table.concat(paths, " "):gsub("mixed", ""),
        '[1] [2] [-1] [10] .a ["end"] .z [true]'
    )
    check.like(locals.named, { value = "Point {x = 1}", namedVariables = 2 })
    check.equal(children(session, locals.named)["[metatable]"].value, '{__name = "Point"}')
end)

local FORMATTERS = [[
    local function object(formatter)
        return setmetatable({ x = 1 }, { __tostring = formatter })
    end
    local good = object(function(self) return "Point(" .. self.x .. ")" end)
    local raising = object(function(self) return self.missing.field end)
    local function spin() while true do end end
    local endless = object(spin)
    local stubborn = object(function() while true do pcall(spin) end end)
    local yielding = object(function() coroutine.yield() end)
    local wrong = object(function() return {} end)
    local in_c = object(os.exit)
    local many = {}
    for index = 1, 500 do many[index] = endless end
    print() -- @stop
]]

test("a __tostring is the preview only when it is safe and works", function(t)
    local session = t:debug(FORMATTERS, "stop")
    local locals = locals_of(session)
    check.equal(locals.good.value, "Point(1)")
    for _, name in ipairs({ "raising", "endless", "stubborn", "yielding", "wrong", "in_c" }) do
        check.equal(locals[name].value, "{x = 1}", name)
    end
    check.equal(session:variables(locals.many)[500].value, "{x = 1}")
    check.like(children(session, locals.in_c)["[tostring]"], { presentationHint = { lazy = true } })
    local file = children(session, show(session, "io.stdout"))["[tostring]"]
    check.contains(session:variables(file)[1].value, "file (0x")
end)

test("with rawValues no metamethod runs", function(t)
    local session = t:debug({ source = FORMATTERS, attach = { rawValues = true } }, "stop")
    local locals = locals_of(session)
    check.equal(locals.good.value, "{x = 1}")
    check.equal(children(session, locals.in_c)["[tostring]"], nil)
    check.equal(show(session, "good").result, "{x = 1}")
end)

test("listing is raw, and the __pairs view is separate and bounded", function(t)
    local session = t:debug([[
        local own = { real = 1 }
        own.__index = own
        setmetatable(own, own)
        local strict = { real = 1 }
        setmetatable(strict, { __index = error, __len = error, __metatable = 0 })
        local endless = setmetatable({ real = 1 }, {
            __pairs = function()
                return function(_, index) return index + 1, {} end, nil, 0
            end,
        })
        local broken = setmetatable({}, { __pairs = function() error("no pairs", 0) end })
        print() -- @stop
    ]], "stop")
    local locals = locals_of(session)
    for _, name in ipairs({ "own", "strict", "endless" }) do
        check.equal(children(session, locals[name]).real.value, "1", name)
    end
    local view = session:variables(children(session, locals.endless)["[pairs]"])
    check.equal(#view, 1001)
    check.contains(view[1001].value, "only the first 1000")
    local broken = children(session, children(session, locals.broken)["[pairs]"])
    check.equal(broken.error.value, '"no pairs"')
    local request = { text = "own.", column = 5, frameId = session:frame().id }
    check.equal(#session:request("completions", request).targets, 2)
end)

test("__debugview presents an object, nested userdata included", function(t)
    local session = t:debug([[
        local file = io.tmpfile()
        getmetatable(file).__debugview = function(self)
            return { position = self:seek(), twin = self }
        end
        file:write("abc")
        local hidden = setmetatable({ secret = 1 }, { __debugview = function() return { 5 } end })
        local broken = setmetatable({}, { __debugview = function() error("no view", 0) end })
        print() -- @stop
    ]], "stop")
    local locals = locals_of(session)
    local twin = children(session, locals.file).twin
    check.equal(children(session, twin).position.value, "3")
    check.raises("cannot be changed", session.set_variable, session, twin, "position", "0")
    local view = children(session, locals.hidden)
    check.equal({ view["[1]"].value, view.secret }, { "5" })
    check.equal(children(session, view["[raw]"]).secret.value, "1")
    check.equal(children(session, locals.broken).error.value, '"no view"')
end)

test("a view that never ends is stopped", { only = "luajit" }, function(t)
    local session = t:debug([[
        local endless = setmetatable({}, { __debugview = function() repeat until false end })
        print() -- @stop
    ]], "stop")
    check.contains(children(session, locals_of(session).endless).error.value, "ran too long")
end)

test("cdata shows its type and value", { only = "luajit" }, function(t)
    local session = t:debug([[
        local ffi = require("ffi")
        local Point = ffi.metatype("struct { int x; }", {
            __tostring = function(self) return "x=" .. self.x end,
        })
        local wide, point = ffi.new("int64_t", 5), Point(3)
        print() -- @stop
    ]], "stop")
    check.like(session:shown("Locals"), { wide = "5LL", point = "x=3" })
end)

test("cyclic, shared and deep tables expand lazily", function(t)
    local session = t:debug([[
        local shared = { 1 }
        local a = { b = { first = shared, second = shared } }
        a.b.a = a
        local chain = {}
        for depth = 1, 10000 do chain = { next = chain, depth = depth } end
        print() -- @stop
    ]], "stop")
    local locals = locals_of(session)
    local b = children(session, children(session, children(session, locals.a).b).a).b
    check.like(children(session, b), { first = { value = "{1}" }, second = { value = "{1}" } })
    local link = locals.chain
    for _ = 1, 300 do
        link = children(session, link).next
    end
    check.like(link, { value = "{depth = 9700, next = {…}}" })
    check.equal(link.evaluateName, nil, "a path past the limit")
end)

test("any bytes show without loss", function(t)
    local session = t:debug([[
        local bytes = {}
        for byte = 0, 255 do bytes[#bytes + 1] = string.char(byte) end
        local samples = { "\0a", "\255", "\194", "\214\208\206\196", "中文", "\0001" }
        samples[#samples + 1] = table.concat(bytes)
        local keyed = {}
        for index, sample in ipairs(samples) do keyed[sample] = index end
        print() -- @stop
    ]], "stop")
    local locals = locals_of(session)
    for index, sample in ipairs(session:variables(locals.samples)) do
        check.equal(session:evaluate(("samples[%d] == %s"):format(index, sample.value)), true)
    end
    check.equal(children(session, locals.samples)["[5]"].value, '"中文"')
    for _, entry in ipairs(session:variables(locals.keyed)) do
        check.equal(show(session, entry.evaluateName).result, entry.value)
        check.equal(session:set_variable(locals.keyed, entry.name, "0").value, "0")
    end
    check.equal(session:evaluate("samples[4]"), "\214\208\206\196")
end)

test("a huge string is cut, and can be fetched", function(t)
    local session = t:debug([[
        local huge = ("\255"):rep(25000000) .. "end"
        local long = ("x"):rep(100000)
        print() -- @stop
    ]], "stop")
    local huge = locals_of(session).huge
    check.contains(huge.value, '"… (25000003 bytes)')
    local function read(offset, count, reference)
        reference = reference or huge.memoryReference
        return session:request(
            "readMemory",
            { memoryReference = reference, offset = offset, count = count }
        )
    end
    check.like(read(25000000, 10), { data = "ZW5k", unreadableBytes = 7 })
    check.like(read(1 << 40, 10), { data = "", unreadableBytes = 10 })
    check.like(read(-4, 10), { unreadableBytes = 4 })
    check.equal(#read(0, 3, show(session, "io.stdout").memoryReference).data, 4)
    check.equal(#show(session, "long", { context = "clipboard" }).result, 100002)
    check.contains(show(session, "long", { context = "repl" }).result, "(100000 bytes)")
end)
