-- Debugs bank.lua from another process, and shows each call with what it gives.

local step = require("show")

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
