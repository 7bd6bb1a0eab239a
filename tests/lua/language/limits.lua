-- Runaway recursion and nesting are errors, after which the state still works.
local expect = require("expect")
local same, raises, refused = expect.same, expect.raises, expect.refused

local function recurse()
    return 1 + recurse()
end
local function recurse_through_c()
    return (("x"):gsub(".", recurse_through_c))
end
local function recurse_through_coroutines()
    return coroutine.wrap(recurse_through_coroutines)()
end
local endless = setmetatable({}, { __index = function(self, key) return self[key + 1] + 1 end })

raises("stack overflow", recurse)
raises("stack overflow", recurse_through_c)
raises("stack overflow", recurse_through_coroutines)
raises("stack overflow", function() return endless[1] end)
raises("stack overflow", recurse)
same(load("return " .. ("("):rep(10000) .. "1" .. (")"):rep(10000)), nil)
refused(("local x "):rep(201), "too many local variables")
