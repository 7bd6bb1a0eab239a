-- Gives the text of a random program that changes its state in every way that history records.
-- It behaves the same on each run, and ends on the line marked `@end`.

local prelude = [[
local shared, count, weak = { 1, 2, 3 }, 0, setmetatable({}, { __mode = "v" })
local function closer(target)
    return setmetatable({}, { __close = function()
        target.closed = count
    end })
end
local Number = { __add = function(left, right)
    count = count + 1
    return #left + right
end, __index = function(_, key)
    local text = tostring(key)
    return #text
end }
local function producer(first, ...)
    local total = first + select("#", ...)
    for round = 1, 3 do
        total = total + (coroutine.yield(round) or 0)
        shared.total = total
    end
    if total % 2 == 0 then error({ total }) end
end
local worker = coroutine.create(producer)
]]

-- In each, N is a small number, K a field, BODY a block, and CALL an earlier function.
local statements = {
    "a = a + N",
    "a, b = b, a",
    "b = (a * N + b) % 97",
    "count = count + 1",
    "global_K = a",
    "t.K = b",
    "t.K = nil",
    "t[N] = a",
    "t[N * 1000] = 'far' .. a",
    "t[#shared + 0.5] = { a, K = { b } }",
    "t = { K = a, N, shared }",
    "shared[#shared + 1] = a",
    "table.insert(shared, 1, b)",
    "table.remove(shared)",
    "table.move(shared, 1, math.min(N, #shared), 1, t)",
    "rawset(t, 'K', ('x'):rep(50) .. a)",
    "for index = 1, N do t['key' .. index] = index end",
    "for index = 1, N do t['key' .. index] = nil end",
    "setmetatable(t, a % 2 == 0 and { K = b } or nil)",
    "a = setmetatable({ 1 }, Number) + a",
    "b = setmetatable({}, Number).K",
    "weak[N] = {} collectgarbage()",
    "collectgarbage('step')",
    "do\nlocal a, c = b, nil\nBODY\nc, t = nil, {}\nend",
    "do\nlocal guard <close> = closer(t)\nBODY\nend",
    "if a % 2 == 0 then\nBODY\nelse\nBODY\nend",
    "for index = 1, 2 do\nlocal twice = index * 2\nBODY\nend",
    "for key, value in ipairs({ a, b }) do\nBODY\nend",
    "for key in pairs({ a, b }) do a = a + key end",
    "do local left = 2\nwhile left > 0 do\nleft = left - 1\nBODY\nend end",
    "do local left = 2\nrepeat local done = left == 1\nleft = left - 1\nuntil done end",
    "do local own = a\nt.bump = function()\nown = own + 1\nb = b + own\nend\n"
        .. "t.bump()\nown = 0\nend",
    "do local left = 0 while left < 2 do left = left + 1 end end for _ = 1, 2 do a = a + 1 end",
    "a = (a > 3 and\nb or\nN) + (b > 3 and 1 or\n2)",
    "do local left = 0\n::again:: left = left + 1\nif left < 3 then goto again end end",
    "for index = 1, 3 do\nlocal own = a + index\nt.peek = function() return index, own end\n"
        .. "if index == 1 then goto continue end\nif index == 2 then break end\n"
        .. "::continue::\nend\nb = math.max(b, N, 0)",
    "do local left = 2\nrepeat local own = left\nt.peek = function() return own end\n"
        .. "left = left - 1\nuntil own == 1 end\nb = math.max(b, N, 0)",
    "if rawget(t, 'bump') then t.bump() end",
    "a = CALL(a, N, nil, b)",
    "b = CALL(\nCALL(b),\nN)",
    "pcall(function(x)\nlocal guard <close> = closer(t)\nBODY\nerror('no')\nend, a)",
    "xpcall(function()\nlocal missing\nreturn missing.K\nend, "
        .. "function(message)\nb = #message\nend)",
    "table.sort({ a, N, b }, function(left, right)\ncount = count + 1\nreturn left < right\nend)",
    "coroutine.resume(worker, a, N)",
    "coroutine.close(worker)",
    "worker = coroutine.create(producer)",
    "for value in coroutine.wrap(function()\ncoroutine.yield(a)\nb = b + 1\nend) do\n"
        .. "a = value + 1\nend",
}

return function(seed, size)
    math.randomseed(seed)
    local function block(level, functions, length)
        local lines = {}
        while #lines < length do
            local text = statements[math.random(#statements)]
            if (level < 2 or not text:find("BODY"))
                and (functions > 0 or not text:find("CALL")) then
                lines[#lines + 1] = text:gsub("%f[%u]%u+%f[%A]", function(hole)
                    return hole == "N" and math.random(9)
                        or hole == "K" and ("pqrstuv"):sub(math.random(7)):sub(1, 1)
                        or hole == "CALL" and "step" .. math.random(functions)
                        or block(level + 1, functions, 2)
                end)
            end
        end
        return table.concat(lines, "\n")
    end
    local parts = { prelude }
    for index = 1, 3 do
        local form = "local function step%d(a, b%s)\nlocal t = {}\nb = b or 0\n%s\nreturn %s\nend"
        parts[#parts + 1] = form
            :format(index, index == 2 and ", ..." or "", block(1, index - 1, 3),
                index == 3 and "step2(a, b, 7)" or "a % 89")
    end
    parts[#parts + 1] = "local a, b, t = 1, 2, {}\n" .. block(0, 3, size)
    return table.concat(parts, "\n") .. "\nreturn a -- @end\n"
end
