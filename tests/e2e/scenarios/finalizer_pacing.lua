-- On our VM, objects with finalizers hasten the collector, since they may hold descriptors.

local test = require("harness").test

test("few objects wait for their finalizers", { only = "moonstep" }, function(t)
    local program = t:launch({ listen = false, source = [[
        for _, mode in ipairs({ "generational", "incremental" }) do
            collectgarbage(mode)
            for _, kept_count in ipairs({ 1, 20 }) do
                local live, peak, kept = 0, 0, {}
                local metatable = { __gc = function() live = live - 1 end }
                collectgarbage()
                for index = 1, 50000 do
                    kept[index % kept_count] = setmetatable({}, metatable)
                    live = live + 1
                    peak = math.max(peak, live)
                end
                assert(peak < (mode == "generational" and 300 or 600), mode .. ": " .. peak)
            end
        end
    ]] })
    program:finish()
end)

test("files that are left to the collector are closed in time", { only = "moonstep" }, function(t)
    local source = 'for _ = 1, 20000 do assert(io.open("/dev/null")):read(0) end'
    t:launch({ listen = false, source = source, wrapper = { "prlimit", "--nofile=256" } }):finish()
end)
