-- Unmodified hosts of liblua5.4, put on our VM by LD_PRELOAD.

local harness = require("harness")
local hosts = require("harness.hosts")
local test, check = harness.test, harness.check

-- The first line in the body of the terminal's put_text.
local function put_text_line(t)
    local search = t:spawn({ "find", "/usr/share/gnuplot", "-name", "gnuplot-tikz.lua" })
    local path = search.stdout:line()
    local _, newlines = t:read(path):match(".*\nterm.put_text = [^\n]*\n"):gsub("\n", "")
    return { name = "put_text", path = path, line = newlines + 1 }
end

test("gnuplot stops in its TikZ terminal, and plots the same", { only = "moonstep" }, function(t)
    local command = { "gnuplot", "-e", "set term lua tikz; set title 'Tides'; plot sin(x)" }
    local expected = t:spawn(command):finish()
    local environment = hosts.preloaded(true)
    environment.LSAN_OPTIONS = "detect_leaks=0"
    local gnuplot = t:spawn(command, { env = environment })
    local session, place = hosts.attach(t, gnuplot), put_text_line(t)
    session:break_at(place, { condition = "txt == 'Tides'" })
    session:stopped_at(place, "breakpoint")
    check.equal(type(session:evaluate("gp.is_multiplot()")), "boolean")
    session:setlocal(1, "txt", "Waves")
    session:detach()
    local function undated(text)
        return (text:gsub("\n%%%% [^\n]*%d:%d%d[^\n]*", ""))
    end
    check.equal(undated(gnuplot:finish()), (undated(expected):gsub("Tides", "Waves")))
end)

test("lighttpd stops in a mod_magnet request", { only = "moonstep" }, function(t)
    local handler = t:write("handler.lua", [[
        local request = lighty.r
        local greeting = "hello " .. request.req_attr["uri.query"]
        request.resp_body:set({ greeting }) -- @respond
        return 200
    ]])
    local usr = hosts.servers(t) .. "/usr"
    local command = {
        usr .. "/sbin/lighttpd", "-D", "-m", usr .. "/lib/lighttpd", "-f", "lighttpd.conf",
    }
    local lighttpd = hosts.serve(t, command, hosts.preloaded(false), function()
        t:write("lighttpd.conf", ([[
            server.modules = ("mod_magnet")
            server.document-root = "%s"
            server.bind = "/dev/stdin"
            magnet.attract-raw-url-to = ("%s")
        ]]):format(t.folder, handler.path))
    end)
    lighttpd.stderr:expect("server started")
    check.matches(hosts.get(t, lighttpd, "/?first"):all(), "hello first$")

    local session = t:attach({ port = tonumber(lighttpd.stderr:text():match("on %S+:(%d+)\n")) })
    session:break_at("respond")
    session:start()
    local response = hosts.get(t, lighttpd, "/?second")
    session:stopped_at("respond", "breakpoint")
    check.equal(session:evaluate("greeting"), "hello second")
    check.equal(session:evaluate("lighty.r.req_attr['request.uri']"), "/?second")
    session:setlocal(1, "greeting", "changed")
    session:continue()
    check.matches(response:all(), "^HTTP/1.0 200.*changed$")
    session:detach()
    check.matches(hosts.get(t, lighttpd, "/?third"):all(), "hello third$")
end)
