-- Prepares a stock Lua's own interpreter to run its script listening, and under the debugger's
-- message handler, so that an uncaught error stops even where the engine cannot see errors. The
-- script runs with the stack, the arguments and the error report that it would have had anyway.
--
--     lua [OPTION]... -e 'return assert(loadfile(LAUNCHER))(MODULE)' SCRIPT [ARGUMENT]...
--
-- MODULE is the path of moonstep.so, with ? for the version of Lua. Without it there is no
-- debugger, and the script's output is only kept from waiting in a buffer.

-- The debugger never stops in the chunk with this name.
local HIDDEN = "=moonstep launcher"

local own_name = debug.getinfo(1, "S").source
if own_name ~= HIDDEN then
    local file = assert(io.open(own_name:sub(2)))
    local code = file:read("*a")
    file:close()
    return assert((loadstring or load)(code, HIDDEN))(...)
end

-- Our own module may be for another C library or processor than this Lua. Then the user's serves.
local function find_module(pattern)
    local version = _VERSION:match("%d+%.%d+")
    local paths = { (pattern:gsub("%?([^?]*)$", version .. "%1")) }
    for template in package.cpath:gmatch("[^;]*%?[^;]*") do
        paths[#paths + 1] = template:gsub("%?", "moonstep")
    end
    local report = ""
    for index, path in ipairs(paths) do
        local file = io.open(path)
        if file and file:close() or index == 1 then
            local open, problem = package.loadlib(path, "luaopen_moonstep")
            if open then
                return open, path
            end
            report = report .. ("cannot load the debugger for %s from %s: %s\n")
                :format(_VERSION, path, problem)
        end
    end
    io.stderr:write(report, "Get the module that fits this Lua, such as the linux-musl release's ",
        "for Alpine, and name it: LUA_CPATH='FOLDER/lib/lua/", version, "/?",
        pattern:match("%.%a+$") or "", ";;'\n")
    os.exit(1)
end

local moonstep
if ... then
    local open, module = find_module(...)
    moonstep = package.loaded.moonstep or open("moonstep", module)
    package.loaded.moonstep = moonstep
end

local earlier_hook, earlier_mask, earlier_count = debug.gethook()

-- It is the last option, though "--" may follow it.
local function remove_own_option()
    local position = arg[-1] == "--" and -2 or -1
    while arg[position] do
        arg[position] = arg[position - 2] -- luacheck: globals arg
        position = position - 1
    end
end

-- A call hook. The interpreter's message handler is the last C function on its own stack.
local function at_script_start()
    if debug.getinfo(2, "S").what ~= "main" then
        return
    end
    debug.sethook(earlier_hook, earlier_mask, earlier_count)
    remove_own_option()
    local count = 0
    while moonstep and debug.getlocal(3, count + 1) do
        count = count + 1
    end
    for slot = count, 1, -1 do
        local _, handler = debug.getlocal(3, slot)
        if type(handler) == "function" and debug.getinfo(handler, "S").what == "C" then
            debug.setlocal(3, slot, moonstep.guard(handler))
            return
        end
    end
end

-- The debugger would find the chunks that have led here, and list them as the program's.
collectgarbage()
if moonstep then
    assert(moonstep.listen({ port = 0, wait = true }))
else
    io.stdout:setvbuf("no")
end
debug.sethook(at_script_start, "c")
