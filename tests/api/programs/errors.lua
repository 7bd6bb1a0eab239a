local function message(action, ...)
    return select(2, pcall(action, ...))
end
assert(message(function(object) return object.inner.field end, {}):find("field 'inner'"))
assert(message(function(object) return object .. "x" end, {}):find("concatenate"))
assert(message(function(object) return object < 1 end, {}):find("compare"))
assert(message(string.rep):find("bad argument #1"))
assert(select(2, xpcall(error, debug.traceback, "traced")):find("^traced\nstack traceback"))

local closed = {}
local function closable(name)
    return setmetatable({}, { __close = function(_, problem)
        closed[#closed + 1] = name .. (problem and problem[1] or "")
        if problem then
            error({ name })
        end
    end })
end
local function results()
    local _ <close> = closable("r")
    return {}, "two"
end
assert(select(2, results()) == "two")
assert(message(function()
    for _ in next, { 1 }, nil, closable("a") do
        local _ <close> = closable("b")
        error({ "!" })
    end
end)[1] == "a")
assert(table.concat(closed, " ") == "r b! ab")
