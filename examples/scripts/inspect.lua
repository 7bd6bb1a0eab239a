-- Stops a program at a line, prints the stack and the variables there, and lets it go on.
--     moonstep inspect.lua [HOST:]PORT FILE LINE

local address, file, line = ...
local session = require("moonstep.client").attach(address)
session:breakpoint(file, tonumber(line))
session:wait()
print(session:traceback("stopped in " .. session:getinfo(1).short_src))
for _, kind in ipairs({ "local", "upvalue" }) do
    for index = 1, math.huge do
        local name, value = session["get" .. kind](session, 1, index)
        if not name then
            break
        end
        print(kind, name, value)
    end
end
session:detach()
