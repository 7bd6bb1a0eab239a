-- Runs a program that uses the module `subject`, and stops it wherever it calls pause().

local reloading = {}

local PROLOGUE = [[
local function pause()
    return -- @pause
end
]]

-- Gives the session at the first pause, the program, and the path of the module.
function reloading.start(t, module, main, attach)
    local session, program = t:debug({
        source = PROLOGUE .. main,
        files = { ["subject.lua"] = module },
        env = { LUA_PATH = "./?.lua;" .. (t:lua_environment().LUA_PATH or ";") },
        attach = attach,
    }, "pause")
    return session, program, t:path("subject.lua")
end

-- Saves each later version of the module at a pause, and reloads it. Gives the program's output,
-- and each response or error.
function reloading.run(t, versions, main)
    local session, program, path = reloading.start(t, versions[1], main)
    local answers = {}
    for index = 2, #versions do
        t:write("subject.lua", versions[index])
        local body, message = session:try("moonstep/reload", { source = { path = path } })
        answers[#answers + 1] = body or message
        session:continue()
        if index < #versions then
            session:stopped_at("pause")
        end
    end
    return program:finish(), table.unpack(answers)
end

-- The text with the first `old` replaced, which must be there. More pairs may follow.
function reloading.edit(text, old, new, ...)
    if not old then
        return text
    end
    local first, last = text:find(old, 1, true)
    assert(first, old)
    return reloading.edit(text:sub(1, first - 1) .. new .. text:sub(last + 1), ...)
end

-- Requires a response with exactly these names, in any order.
function reloading.check(response, expected)
    local check = require("harness.check")
    check.equal(type(response), "table", tostring(response))
    for _, list in ipairs({ "replaced", "added", "changed", "leftOut" }) do
        local names, wanted = {}, expected[list] or {}
        for index, item in ipairs(response[list]) do
            names[index] = item.name or item
        end
        table.sort(names)
        table.sort(wanted)
        check.equal(names, wanted, list)
    end
end

-- Requires that something is left out at this line, for a reason that contains the text.
function reloading.check_left_out(response, line, reason)
    local check = require("harness.check")
    check.equal(type(response), "table", tostring(response))
    local reasons = {}
    for _, item in ipairs(response.leftOut) do
        reasons[#reasons + 1] = ("%d: %s"):format(item.line, item.reason)
        if item.line == line and item.reason:find(reason, 1, true) then
            return
        end
    end
    check.equal(reasons, { ("%d: %s"):format(line, reason) }, "leftOut")
end

return reloading
