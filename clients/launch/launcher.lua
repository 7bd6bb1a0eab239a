-- Runs a script on a stock Lua as its own interpreter would, but listening, and under the
-- debugger's message handler: only so can an uncaught error stop at the line that raised it.
--
--     lua launcher.lua MODULE SCRIPT [ARGUMENT]...
--
-- MODULE is the path of moonstep.so, with ? for the version of Lua.

-- The debugger hides the frame of the chunk with this name, and all below it.
local HIDDEN = "=moonstep launcher"

if debug.getinfo(1, "S").source ~= HIDDEN then
    local file = assert(io.open(arg[0]))
    local code = file:read("*a")
    file:close()
    return assert((loadstring or load)(code, HIDDEN))(...)
end

local template, script = ...
local interpreter = arg[-1]
local is_plain_5_1 = _VERSION == "Lua 5.1" and not rawget(_G, "jit")

-- The program may replace or remove any of these.
local stderr, write, exit, tostring, error = io.stderr, io.stderr.write, os.exit, tostring, error

---@param succeeded any
---@param problem any
---@return any succeeded
local function require_success(succeeded, problem)
    if not succeeded then
        write(stderr, interpreter, ": ", tostring(problem), "\n")
        if is_plain_5_1 then
            -- Its os.exit runs no finalizers, and its interpreter prints nothing for this error.
            error(nil)
        end
        exit(1, true)
    end
    return succeeded
end

local module = template:gsub("%?([^?]*)$", _VERSION:match("%d+%.%d+") .. "%1")
local open = require_success(package.loadlib(module, "luaopen_moonstep"))
local moonstep = package.loaded.moonstep or open("moonstep", module)
package.loaded.moonstep = moonstep

local arguments = { select(3, ...) }
rawset(_G, "arg", { [-1] = interpreter, [0] = script, select(3, ...) })

require_success(moonstep.listen({ port = 0, wait = true }))
local chunk = require_success(loadfile(script))
if is_plain_5_1 then
    -- This xpcall passes no arguments on.
    require_success(xpcall(function()
        chunk(unpack(arguments))
    end, moonstep.on_error))
else
    require_success(xpcall(chunk, moonstep.on_error, select(3, ...)))
end
