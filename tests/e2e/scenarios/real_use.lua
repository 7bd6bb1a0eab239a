-- Whole sessions, with real programs and with clients that are not the harness.

local harness = require("harness")
local test, check = harness.test, harness.check

test("a script in another process changes a closure in a running program", function(t)
    local program = t:launch({ fixture = "spinning_counter.lua", wait = false })
    check.equal({ program.stdout:line(), program.stdout:line() }, { "1", "2" })
    local script = t:launch({
        listen = false,
        args = { tostring(program.port) },
        source = [[
            local session = require("moonstep.client").attach(...)
            for index = 1, session:getinfo("counter").nups do
                print(session:getupvalue("counter", index))
            end
            session:setupvalue("counter", "n", 10)
            session:detach()
        ]],
    })
    check.equal(script:finish(), "k\t1\nn\t2\n")
    t:write("go", "")
    check.equal(program:finish(), "1\n2\n11\n")
end)

local PARSER = "/usr/share/lua/5.1/luacheck/parser.lua"
local PENLIGHT = "/usr/share/lua/5.1/pl"

local function line_after(t, path, header)
    local before = t:read(path):match("^(.-\n" .. header .. "\n)")
    return select(2, before:gsub("\n", "")) + 1
end

test("luacheck gives the same report after being debugged", { only = "moonstep" }, function(t)
    -- Debian installs luacheck for Lua 5.1, and lfs.so for each version.
    local env = { LUA_PATH = ";;/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua" }
    local args = { "--no-cache", "--no-config", "--no-color", "--codes", PENLIGHT }
    local reference = t:spawn({ "lua5.4", "/usr/bin/luacheck", table.unpack(args) }, { env = env })
    local program = t:launch({ script = "/usr/bin/luacheck", args = args, env = env })
    local session = program:attach()
    local line = line_after(t, PARSER, "local function parse_id%(state, tag%)")
    session:breakpoint(PARSER, line)

    check.like(session:wait(), { reason = "breakpoint", name = "parse_id", line = line })
    check.matches(session:traceback(), "parser%.lua:%d+: in function 'luacheck%.parser%.parse'")
    check.like(session:getinfo(1), { what = "Lua", currentline = line, nparams = 2 })
    local name, state = session:getlocal(1, 1)
    check.equal({ name, state.type }, { "state", "table" })
    check.equal(session:fields(state).token, "name")
    check.equal(session:upvalues().check_name.type, "function")
    local depth = #session:stack()
    session:clear(PARSER)
    check.like(session:next(), { name = "parse_id", line = line + 1 })
    session:step_out()
    check.equal(#session:stack(), depth - 1)
    session:detach()

    local expected = reference:wait()
    check.matches(expected.stdout, "Total: %d+ warnings / 0 errors in %d%d files")
    check.equal(program:finish(expected.code), expected.stdout)
end)

test("the protocol's own test client hits a breakpoint and reads an upvalue", function(t)
    local program = t:launch({ fixture = "counter.lua", input = "\n" })
    local script = t.root .. "/tests/e2e/testsupport/read-upvalues.js"
    local client = t:spawn({ "node", script, program.port, program.path, t:line("count") })
    check.equal(client:finish(), "k=1\nn=0\n")
    check.equal(program:finish(), "1\n")
end)

test("the demonstration runs", { only = "moonstep" }, function(t)
    local output = t:spawn({ t.root .. "/clients/demo/run", t.build }):finish()
    check.contains(output, '> session:getupvalue(1, "balance")\n  balance  20\n')
    check.contains(output, "savings cannot take 40 out of 20\nsavings takes 40 and has 960 left\n")
    check.contains(output, "apply  6  order.price changed from 25 to nil")
    check.contains(output, "LOYAL  20")
end)
