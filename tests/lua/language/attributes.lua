-- `<close>` variables close in reverse order and see the error; `<const>` ones are fixed.
local expect = require("expect")
local same, results, raises, refused = expect.same, expect.results, expect.raises, expect.refused

local log
local function resource(name, problem)
    return setmetatable({}, {
        __close = function(_, pending)
            log[#log + 1] = name .. ":" .. tostring(pending)
            if problem then
                error(problem, 0)
            end
        end,
    })
end
local function use(problem, ...)
    log = {}
    local _ <close> = resource("outer")
    local _ <close> = false
    local _ <close> = resource("inner", problem)
    return assert(...)
end

results(use(nil, 1, 2)).are(1, 2)
same(log, { "inner:nil", "outer:nil" })
results(pcall(use, nil, false, 7)).are(false, 7)
same(log, { "inner:7", "outer:7" })
results(pcall(use, "replaced", false, 7)).are(false, "replaced")
same(log, { "inner:7", "outer:replaced" })

raises("variable 'plain' got a non-closable value", load("local plain <close> = {}"))
refused("local fixed <const> = 1; fixed = 2", "attempt to assign to const variable 'fixed'")
refused("local x <other> = 1", "unknown attribute 'other'")
