-- Usage: client.lua PORT PROGRAM LINE
-- Stops program.lua before it prints, and changes what it will print.
local session = require("moonstep.client").attach({ port = tonumber(arg[1]) })
session:breakpoint(arg[2], tonumber(arg[3]))
assert(session:wait().line == tonumber(arg[3]))
session:evaluate("answer = answer + 1")
session:detach()
