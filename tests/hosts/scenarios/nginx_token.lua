-- The manual's recipe for nginx, which clears its workers' environment and changes their user.

local json = require("cjson")
local uv = require("luv")
local harness = require("harness")
local hosts = require("harness.hosts")
local security = require("harness.security")
local unprepared = require("harness.unprepared")
local test, check = harness.test, harness.check

local CONFIGURATION = [[
    lua_package_cpath "$FOLDER/?.so";
    $RECIPE
    server { listen 127.0.0.1:$PORT; }
]]

local function start(t, recipe, environment)
    -- The workers' user may be unable to reach the build.
    uv.fs_chmod(t.scratch, tonumber("755", 8))
    assert(uv.fs_copyfile(t.runtime.module, t:path("moonstep.so")))
    environment.LD_PRELOAD = t:lua_environment().LD_PRELOAD
    local blanks = { RECIPE = recipe, USER = "daemon", WORKERS = 2 }
    return hosts.nginx(t, CONFIGURATION, blanks, environment)
end

local function expect_guarded_workers(t, nginx)
    local token_file = { MOONSTEP_TOKEN_FILE = t:path("token") }
    for _ = 1, 2 do
        local address = nginx.stderr:expect("listening on (%S+)\n")
        check.raises("the server needs its token", t.attach, t, { address = address })
        local worker
        for _, process in ipairs(json.decode((t:spawn({ t.cli, "list", "--json" }):finish()))) do
            worker = process.address == address and process or worker
        end
        check.like(worker, { needsToken = true })
        check.contains(worker.command, "nginx: ")
        local attach = { t.cli, "attach", "--pid", ("%d"):format(worker.pid) }
        check.contains(t:spawn(attach, { env = token_file }):finish(), "Detached")
    end
    nginx:signal("sigterm"):wait()
end

local function manual_recipe(t)
    local block = check.matches(t:read(t.root .. "/docs/embedding.md"), "```nginx\nhttp {(.-)\n}")
    local recipe, count = block:gsub("/etc/nginx/moonstep%-token", t:path("token"))
    check.equal(count, 1)
    return recipe
end

test("the manual's recipe gives each worker the token", { only = "luajit" }, function(t)
    t:write("token", security.TOKEN .. "\n")
    expect_guarded_workers(t, start(t, manual_recipe(t), {}))
end)

test("an attach to the master fails if every worker refuses", { only = "luajit" }, function(t)
    unprepared.require_attaching(t)
    t:write("token", security.TOKEN)
    local nginx = start(t, manual_recipe(t), {})
    nginx.stderr:expect("listening on")
    nginx.stderr:expect("listening on")
    local attach = { t.cli, "attach", "--pid", ("%d"):format(nginx.pid) }
    local other = security.TOKEN:reverse()
    for reason, token in pairs({ ["needs its token"] = false, ["wrong token"] = other }) do
        local env = { MOONSTEP_TOKEN = token or nil }
        local output, errors = t:spawn(attach, { env = env }):finish(1)
        check.matches(errors, "no worker of process %d+ can be debugged: [^\n]*" .. reason)
        check.lacks(output, "Attached")
    end
    local env = { MOONSTEP_TOKEN = security.TOKEN }
    check.contains(t:spawn(attach, { env = env }):finish(), "Attached")
end)

test("a worker that cannot read the token opens no port", { only = "luajit" }, function(t)
    local nginx = start(t, manual_recipe(t), {})
    nginx.stderr:expect("cannot read the token file")
    nginx.stderr:expect("cannot read the token file")
    check.lacks(nginx:signal("sigterm"):wait().stderr, "listening on")
end)

for _, variable in ipairs({ "MOONSTEP_TOKEN", "MOONSTEP_TOKEN_FILE" }) do
    test("the master's " .. variable .. " reaches the workers", { only = "luajit" }, function(t)
        local path = t:write("token", security.TOKEN).path
        local recipe = "init_worker_by_lua_block { assert(require('moonstep').listen()) }"
        local value = variable == "MOONSTEP_TOKEN" and security.TOKEN or path
        expect_guarded_workers(t, start(t, recipe, { [variable] = value }))
    end)
end
