-- Gives a function that shows one line of a client script, runs it, and shows its results.

local scope = { client = require("moonstep.client"), address = arg[1], path = arg[1] }

---@param purpose? string
---@param code string
return function(purpose, code)
    print((purpose and "\n-- " .. purpose .. "\n" or "") .. "> " .. code)
    local chunk = load("return " .. code, code, "t", scope) or assert(load(code, code, "t", scope))
    local results = table.pack(chunk())
    for index = 1, results.n do
        results[index] = tostring(results[index])
    end
    if results.n > 0 then
        print("  " .. table.concat(results, "  "):gsub("\n", "\n  "))
    end
end
