-- Drives the terminal debugger from a pipe.

local check = require("harness.check")

local terminal = {}

-- Runs commands, in which @name stands for a mark's line. Gives the output and the errors.
function terminal.run(t, source, commands, code)
    t:write("main.lua", source)
    local command = { t.cli, "run", "main.lua" }
    if t.runtime.stock then
        command = { t.cli, "run", "--runtime", t.runtime.program, "main.lua" }
    end
    local input = commands:gsub("@(%w+)", function(mark)
        return t:line(mark)
    end)
    return t:spawn(command, { input = input, env = t:lua_environment() }):finish(code)
end

-- Requires these pieces in this order.
function terminal.check(t, transcript, pieces)
    for _, piece in ipairs(pieces) do
        piece = piece:gsub(":@(%w+)", function(mark)
            return ":" .. t:line(mark)
        end)
        check.contains(transcript, piece)
        transcript = transcript:sub(select(2, transcript:find(piece, 1, true)) + 1)
    end
end

return terminal
