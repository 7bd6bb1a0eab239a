-- Debugs bank.lua from another process, and shows each call with what it gives.

local client = require("moonstep.client")

local scope = { client = client, address = ... }

---Shows one line of a client script, runs it, and shows its results.
---@param purpose? string
---@param code string
local function step(purpose, code)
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

local refusal = 0
for text in io.lines("bank.lua") do
    refusal = refusal + 1
    if text:find("%-%- refusal$") then
        break
    end
end

step("Attach over TCP.", "session = client.attach(address)")
step("Break at the refusal.", ('point = session:breakpoint("bank.lua", %d)'):format(refusal))
step("Let the program run until it gets there.", "stop = session:wait()")
step(nil, "stop.reason, stop.name, stop.line")
step("Lua's debug library works across the connection.", "session:traceback()")
step(nil, "session:getinfo(2).currentline")
step(nil, "session:getlocal(1, 1)")
step(nil, 'session:getupvalue(1, "balance")')
step("So does any expression.", 'session:evaluate("amount - balance")')
step("Step out, to the caller.", "session:step_out().line")
step("Change the closure's upvalue.", 'session:setupvalue("withdraw", "balance", 1000)')
step("Leave. The program runs on, and its last withdrawal succeeds.", "session:detach()")
