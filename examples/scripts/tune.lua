-- Changes an upvalue of a function in a running program, which does not stop.
--     moonstep tune.lua PID FUNCTION UPVALUE EXPRESSION

local client = require("moonstep.client")

local pid, subject, upvalue, expression = ...
local session = client.attach({ pid = tonumber(pid) })
local found, before = session:getupvalue(subject, upvalue)
assert(found, subject .. " has no upvalue " .. upvalue)
session:setupvalue(subject, upvalue, client.expression(expression))
print(("%s was %s"):format(upvalue, tostring(before)))
session:detach()
