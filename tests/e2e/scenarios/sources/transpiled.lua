-- Code that was written in another language.

local harness = require("harness")
local test, check = harness.test, harness.check

local function write_project(t)
    for _, name in ipairs({
        "src/foo.ts", "src/bar.ts", "src/main.ts", "out/bundle.lua", "out/bundle.lua.map",
    }) do
        t:write(name, t:read(t:fixture("typescript/" .. name).path))
    end
    return { script = "out/bundle.lua" }
end

test("a breakpoint in one file of a bundle stops only there, with mapped frames", function(t)
    local session, program = t:debug(write_project(t), "add")
    session:stopped_at("add", "breakpoint")
    check.like(session:frame(2), { source = { path = t:mark("call").path }, line = t:line("call") })
    session:continue():stopped_at("add")
    session:continue()
    check.equal(session:wait_or_end(), nil)
    check.equal(program:finish(), "3\n")
end)

test("steps go by the original's lines, and pass over unmapped code", function(t)
    local session = t:debug(write_project(t), "import")
    -- An import runs the bundle's own `require`, which has no original.
    local stop = session:step_in()
    check.equal(stop.path, t:mark("twice").path)
    session:clear(t:mark("import").path)
    session:break_at("first")
    session:continue():stopped_at("first")
    session:next()
    session:stopped_at("call", "step")
    session:step_in()
    session:next()
    session:stopped_at("loop")
    session:next()
    session:stopped_at("add")
end)

test("a blank line of the original moves to its next statement", function(t)
    local session = t:debug(write_project(t), "first")
    local result = t:mark("result")
    local breakpoint = session:breakpoint(result.path, result.line - 1)
    check.like(breakpoint, { verified = true, line = result.line })
    session:continue():stopped_at("result")
end)

test("an inline map works like one beside the file", function(t)
    local options = write_project(t)
    local encoded = t:spawn({ "base64", "--wrap=0", "out/bundle.lua.map" }):finish()
    assert(os.remove(t:path("out/bundle.lua.map")))
    local comment = "--# sourceMappingURL=data:application/json;base64,"
    t:write("out/bundle.lua", t:read("out/bundle.lua") .. comment .. encoded .. "\n")
    t:debug(options, "twice"):stopped_at("twice")
end)

local function write_statements(t, original)
    local function copy(from, to)
        return t:write(to or from, t:read(t:fixture("typescript/statements/" .. from).path))
    end
    copy("out/main.lua")
    copy("out/main.lua.map")
    copy("src/main.ts", original)
    return { script = "out/main.lua" }
end

test("a statement that has become several fires once, and a header for each iteration", function(t)
    local session = t:launch(write_statements(t)):attach()
    for _, mark in ipairs({ "header", "call", "statement" }) do
        session:break_at(mark, { logMessage = mark })
    end
    check.equal(session:start():wait_or_end(), nil)
    check.equal(session:console(), ("header\ncall\nstatement\n"):rep(3) .. "header\n")
end)

test("a step over passes an original statement whole, and enters try and catch", function(t)
    local session = t:debug(write_statements(t), "header")
    session:clear(t:mark("header").path)
    local marks = ("call statement header "):rep(3) .. "before inside throw caught"
    for mark in marks:gmatch("%a+") do
        check.equal(session:next().line, t:line(mark), mark)
    end
end)

local function percent_encoded(text)
    return (text:gsub("%W", function(byte)
        return ("%%%02X"):format(byte:byte())
    end))
end

test("maps are URLs: plain data, escaped names, and comments after them", function(t)
    local options = write_statements(t, "src/my file.ts")
    local map = t:read("out/main.lua.map"):gsub("main%.ts", "my%%20file.ts")
    assert(os.remove(t:path("out/main.lua.map")))
    t:write("out/other.map", map)
    local code = t:read("out/main.lua")
    for _, ending in ipairs({
        "data:application/json," .. percent_encoded(map) .. "\n",
        "data:application/json;charset=utf-8," .. map,
        "other.map\r\n\r\n-- Built on Monday.\r\n",
        "other.map -- Built on Monday.\n",
    }) do
        t:write("out/main.lua", code .. "--# sourceMappingURL=" .. ending)
        t:debug(options, "before"):stopped_at("before")
    end
end)

test("a corrupt map is reported to a user whose breakpoints are in the original", function(t)
    local options = write_statements(t)
    t:write("out/main.lua.map", t:read("out/main.lua.map"):sub(1, 60))
    local session = t:launch(options):attach()
    session:break_at("before")
    check.equal(session:start():wait_or_end(), nil)
    check.matches(session:console(), "source map of .*main.lua is ignored")
end)

test("a chunk that is named after its Teal file needs no map", function(t)
    t:write("shapes.tl", "local side: number = 2\nprint(side * side) -- @inside\n")
    local lua = t:write("cache/shapes.out", "local side = 2\nprint(side * side)\n")
    local options = { fixture = "asset_host.lua", args = { lua.path, "@./shapes.tl" } }
    t:debug(options, "inside"):stopped_at("inside")
end)
