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

test("a chunk that is named after its Teal file needs no map", function(t)
    t:write("shapes.tl", "local side: number = 2\nprint(side * side) -- @inside\n")
    local lua = t:write("cache/shapes.out", "local side = 2\nprint(side * side)\n")
    local options = { fixture = "asset_host.lua", args = { lua.path, "@./shapes.tl" } }
    t:debug(options, "inside"):stopped_at("inside")
end)
