-- Waits for an error that nothing catches, and prints each frame with its local variables.
--     moonstep post_mortem.lua [HOST:]PORT

local session = require("moonstep.client").attach(...)
session:break_on_errors({ "uncaught" })
if not session:wait_or_end(math.huge) then
    return print("the program ended without an error")
end
print(session:exception().description)
for _, frame in ipairs(session:stack()) do
    print(("%s, line %d"):format(frame.name, frame.line))
    for _, variable in ipairs(session:variables(session:scope("Locals", frame))) do
        print(("    %s = %s"):format(variable.name, variable.value))
    end
end
session:detach()
