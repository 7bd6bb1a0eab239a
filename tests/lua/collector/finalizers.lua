-- Finalizers run once, in reverse order of marking, and may bring their object back.
local expect = require("expect")
local same, results = expect.same, expect.results

local order, survivor = {}, nil
local values = setmetatable({}, { __mode = "v" })
local keys = setmetatable({}, { __mode = "k" })
local function abandon(name)
    local object = setmetatable({ name = name }, {
        __gc = function(self)
            order[#order + 1] = { self.name, values[name] ~= nil, keys[self] }
            survivor = self
        end,
    })
    values[name], keys[object] = object, "still here"
end

collectgarbage("stop")
abandon("older")
abandon("newer")
getmetatable(setmetatable({}, {})).__gc = function() order[1] = "set too late" end
setmetatable({}, { __gc = function() error("only a warning") end })
collectgarbage()
same(order, { { "newer", false, "still here" }, { "older", false, "still here" } })
same(survivor.name, "older")
survivor = nil -- luacheck: ignore 311
collectgarbage()
results(#order, next(keys)).are(2, nil)

-- The rest run when the state closes.
order.last = setmetatable({}, { __gc = function() print("closed") end })
