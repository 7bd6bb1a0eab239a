-- The host in examples/, built as its comment says against an installed Moonstep.

local harness = require("harness")
local hosts = require("harness.hosts")
local check = harness.check

local function build_example(t)
    local destination = t:path("installed")
    local install = { "meson", "install", "-C", t.build, "--no-rebuild", "--destdir", destination }
    t:spawn(install):finish()
    local found = t:spawn({ "find", destination, "-name", "moonstep.pc" }):finish()
    local folder = check.matches(found, "^(.*)/pkgconfig/")
    t:spawn({
        "sh", "-c", 'cc -Wall -Werror "$0" $(pkg-config --cflags --libs moonstep) -o host',
        t.root .. "/examples/host/host.c",
    }, { env = { PKG_CONFIG_PATH = folder .. "/pkgconfig", PKG_CONFIG_SYSROOT_DIR = destination } })
        :finish()
    return { LD_LIBRARY_PATH = folder, LD_PRELOAD = os.getenv("MOONSTEP_SANITIZER_RUNTIME") }
end

harness.test("it is inspected while idle, and stops in a call", { only = "moonstep" }, function(t)
    local script = t:source(t.root .. "/examples/host/script.lua")
    local host = t:spawn({ t:path("host"), script.path }, { env = build_example(t) })
    local session = hosts.attach(t, host)
    host:write("one\n")
    check.equal(host.stdout:line(), "1\tONE")

    check.equal({ session:getupvalue("on_line", "count") }, { "count", 1 })
    session:setupvalue("on_line", "count", 10)
    check.equal(session:break_at("reply").verified, true)
    host:write("two\n")
    session:stopped_at("reply", "breakpoint")
    check.equal(session:evaluate("line"), "two")
    session:detach()
    check.equal(host:finish(), "1\tONE\n11\tTWO\n")
end)
