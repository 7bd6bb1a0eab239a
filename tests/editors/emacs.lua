-- Debian's dap-mode, with the set-up that we ship.

local harness = require("harness")
local test, check = harness.test, harness.check

local function write_shop(t)
    local file = assert(io.open(t.root .. "/tests/editors/fixtures/shop.lua"))
    t:write("shop.lua", file:read("a"))
    file:close()
end

local function debug_in_emacs(t, port)
    local path = t.build .. "/clients:" .. os.getenv("PATH")
    local output = t:spawn({
        "emacs", "--batch", "--funcall", "package-initialize",
        "--load", t.root .. "/clients/editors/dap-mode.el",
        "--load", t.root .. "/tests/editors/dap-mode-user.el", port and tostring(port),
    }, { env = { HOME = t.folder, PATH = path, LD_PRELOAD = false } }):finish()
    check.contains(output, "due is 8\nshop.till.cash is 108\n")
    check.contains(output, "cash: 120\n")
end

test("dap-mode launches, stops, steps and evaluates", { only = "moonstep" }, function(t)
    write_shop(t)
    debug_in_emacs(t)
end)

test("dap-mode attaches", { only = "moonstep" }, function(t)
    write_shop(t)
    local program = t:launch({ script = "shop.lua" })
    debug_in_emacs(t, program.port)
    check.contains(program:finish(), "cash: 120\n")
end)
