-- Compares LuaJIT's traps with its hooks on real programs, in any host of LuaJIT.

local uv = require("luv")
local check = require("harness").check

local MODULES = "/usr/share/lua/5.1/"
local NAMES = { "luacheck/lexer", "luacheck/parser", "luacheck/decoder", "pl/stringx", "dkjson" }

local compiled = {}

-- A chunk that runs the programs until they are hot. It gives their results and the hits of each
-- line, and then whether the compiler was on and has left any trace.
local WORKLOAD = [[
    package.path = %q .. package.path
    hits = setmetatable({}, { __index = function() return 0 end })
    local shapes = %q
    local text = assert(io.open(shapes)):read("*a")
    local lines, traces = {}, 0
    local function count_trace(action) traces = traces + (action == "stop" and 1 or 0) end
    jit.attach(count_trace, "trace")
    for round = 1, 6 do
        local tree = require("luacheck.parser").parse(require("luacheck.decoder").decode(text))
        local words = require("pl.stringx").split(text)
        local json = require("dkjson")
        local total = 0
        for _ = 1, 10 do total = total + loadfile(shapes)() end
        lines[round] = #tree .. " " .. total .. " " .. #json.decode(json.encode(words))
    end
    for place, count in pairs(hits) do lines[#lines + 1] = place .. " " .. count end
    table.sort(lines)
    return table.concat(lines, "\n") .. ("\ncompiling: %%s %%s\n"):format(jit.status(), traces > 0)
]]

-- The condition calls no Lua function, which would drop the compiled code. A breakpoint that is
-- reached on a loop over `pairs` would hand over to the hooks.
local function choose_breakpoints(t, path, stride)
    local list, line = {}, 0
    for text in t:read(path):gmatch("(.-)\n") do
        line = line + 1
        if line % stride == 0 and not text:find("[^i]pairs") then
            local place = ("%q"):format(path:match("[^/]*$") .. ":" .. line)
            local condition = "not rawset(hits, %s, (rawget(hits, %s) or 0) + 1)"
            list[#list + 1] = { line = line, condition = condition:format(place, place) }
        end
    end
    return list
end

local function missing_from(text, other)
    local lines = {}
    for line in other:gmatch("[^\n]+") do
        lines[#lines + 1] = not ("\n" .. text):find("\n" .. line .. "\n", 1, true) and line or nil
    end
    return table.concat(lines, "; ")
end

-- `start(environment)` must start a host that waits for a client, and give a session and a function
-- that gives what workload.lua returns there. Every `stride`th line gets a breakpoint.
function compiled.compare_hits(t, stride, start)
    if uv.os_uname().machine ~= "x86_64" then
        t:skip("traps are for x86-64")
    end
    local paths = { t:fixture("shapes_of_lines.lua").path }
    local search_path = MODULES .. "?.lua;" .. MODULES .. "?/init.lua;"
    t:write("workload.lua", WORKLOAD:format(search_path, paths[1]))
    for _, name in ipairs(NAMES) do
        table.insert(paths, MODULES .. name .. ".lua")
    end
    local outputs = {}
    for index, choice in ipairs({ "on", "off" }) do
        local environment = t:lua_environment()
        environment.MOONSTEP_TRAPS = choice
        local session, finish = start(environment)
        for _, path in ipairs(paths) do
            session:set_breakpoints(path, choose_breakpoints(t, path, stride))
        end
        session:start()
        outputs[index] = finish()
    end
    for _, path in ipairs(paths) do
        check.contains(outputs[1], "\n" .. path:match("[^/]*$") .. ":")
    end
    check.equal({ missing_from(outputs[2], outputs[1]), missing_from(outputs[1], outputs[2]) },
        { "compiling: true true", "compiling: false false" })
end

return compiled
