-- Captures and crash files in Debian's nginx, while its workers serve other requests.

local uv = require("luv")
local harness = require("harness")
local commands = require("harness.commands")
local hosts = require("harness.hosts")
local snapshots = require("harness.snapshots")
local test, check = harness.test, harness.check

local ON_LUAJIT = { only = "luajit" }
local WORKERS, CONNECTIONS, BATCH = 2, 8, 50
local CONFIGURATION = [[
    init_by_lua_block { $MASTER require("handler") }
    init_worker_by_lua_block { io.stderr:write("started\n") }
    server {
        listen 127.0.0.1:$PORT;
        location / { content_by_lua_block { require("handler").respond() } }
    }
]]

local function start(t, master, environment, wrapper)
    t:write("handler.lua", [[
        return { respond = function()
            local order = ngx.var.args
            assert(order ~= "fatal") -- @check
            ngx.print("shipped " .. order) -- @ship
        end }
    ]])
    local blanks = { MASTER = master, WORKERS = WORKERS }
    local nginx = hosts.nginx(t, CONFIGURATION, blanks, environment, wrapper)
    for _ = 1, WORKERS do
        nginx.stderr:expect("started\n")
    end
    return nginx
end

-- Sends a batch of requests on each of several connections at once, with `order` in the middle of
-- the first. Gives a function that requires every answer.
local function send_load(t, nginx, order)
    local sockets, expected = {}, {}
    for connection = 1, CONNECTIONS do
        local requests, orders = {}, {}
        for index = 1, BATCH do
            orders[index] = connection == 1 and index == BATCH // 2 and order or "n" .. index
            requests[index] = ("GET /?%s HTTP/1.1\r\nHost: shop\r\n%s\r\n"):format(orders[index],
                index == BATCH and "Connection: close\r\n" or "")
        end
        sockets[connection] = t:socket(nginx.port):write(table.concat(requests))
        expected[connection] = orders
    end
    return function()
        for connection, socket in ipairs(sockets) do
            local orders = {}
            for shipped in socket:all():gmatch("200 OK\r\n.-shipped (%w+)") do
                orders[#orders + 1] = shipped
            end
            check.equal(orders, expected[connection])
            socket:close() -- Otherwise nginx lingers for it as it quits.
        end
    end
end

test("a capture catches one bad request under load, and no other fails", ON_LUAJIT, function(t)
    local nginx = start(t, "assert(require('moonstep').listen())", t:lua_environment())
    local session = t:attach({ pid = nginx.pid })
    session:start()
    while #session:threads() <= WORKERS do
        session:event("thread")
    end
    session:capture(t:path("handler.lua"), t:line("ship"), { condition = "order:find('^bad')" })
    send_load(t, nginx)()
    local during = send_load(t, nginx, "bad1")
    session:save_capture(t:path("bad.moonstep"))
    during()
    for _ = 1, 4 do
        send_load(t, nginx, "bad2")()
    end
    session:threads()
    check.equal({ session:events("moonstep/captured"), session:events("stopped") }, { {}, {} })
    local saved = snapshots.open(t, "bad.moonstep")
    check.equal({ saved.stop.line, (saved:evaluate("order")) }, { t:line("ship"), "bad1" })
    check.lacks(nginx.stderr:text(), "[alert]")
end)

test("under exec a failed request leaves a crash file, and no port", ON_LUAJIT, function(t)
    local nginx = start(t, "", commands.environment(), { t.cli, "exec", "--crash-dir", "crashes" })
    check.contains(hosts.get(t, nginx, "/?fatal"):all(), "500 Internal Server Error")
    send_load(t, nginx)()
    assert(uv.kill(nginx.pid, "sigquit"))
    local _, errors = nginx:finish()
    check.lacks(errors, "moonstep:")
    local names = snapshots.list(t:path("crashes"))
    check.equal(#names, 1)
    local saved = snapshots.open(t, "crashes/" .. names[1])
    check.equal({ saved.stop.line, (saved:evaluate("order")) }, { t:line("check"), "fatal" })
end)
