-- Assertions that show the values involved.

local check = {}

local LONGEST_SHOWN = 2000

local function show(value, depth)
    if type(value) == "string" then
        local rest = #value > LONGEST_SHOWN and "..." or ""
        return ("%q"):format(value:sub(1, LONGEST_SHOWN)) .. rest
    elseif type(value) ~= "table" then
        return tostring(value)
    elseif depth == 0 then
        return "{...}"
    end
    local parts, named = {}, {}
    for key, item in pairs(value) do
        local text = show(item, (depth or 5) - 1)
        if math.type(key) == "integer" and key >= 1 and key <= #value then
            parts[key] = text
        else
            named[#named + 1] = tostring(key) .. " = " .. text
        end
    end
    table.sort(named)
    for index = 1, #value do
        parts[index] = parts[index] or "nil"
    end
    table.move(named, 1, #named, #value + 1, parts)
    return "{" .. table.concat(parts, ", "):sub(1, LONGEST_SHOWN) .. "}"
end
check.show = show

local function fail(label, text, ...)
    error((label and label .. ": " or "") .. text:format(...), 3)
end

local function covers(actual, expected)
    if type(actual) ~= "table" or type(expected) ~= "table" then
        return actual == expected
    end
    for key, item in pairs(expected) do
        if not covers(actual[key], item) then
            return false
        end
    end
    return true
end

-- Compares tables by their contents.
function check.equal(actual, expected, label)
    if not (covers(actual, expected) and covers(expected, actual)) then
        fail(label, "expected %s\n     got %s", show(expected), show(actual))
    end
end

-- Like equal, but `actual` may have more fields, at any depth.
function check.like(actual, expected, label)
    if not covers(actual, expected) then
        fail(label, "expected at least %s\n     got %s", show(expected), show(actual))
    end
end

function check.contains(text, part, label)
    if type(text) ~= "string" or not text:find(part, 1, true) then
        fail(label, "expected %s in %s", show(part), show(text))
    end
end

function check.lacks(text, part, label)
    if text:find(part, 1, true) then
        fail(label, "did not expect %s in %s", show(part), show(text))
    end
end

-- Gives the captures.
function check.matches(text, pattern, label)
    if type(text) ~= "string" or not text:find(pattern) then
        fail(label, "expected a match of %s in %s", show(pattern), show(text))
    end
    return text:match(pattern)
end

-- Calls a function that must raise an error containing `part`.
function check.raises(part, action, ...)
    local succeeded, problem = pcall(action, ...)
    if succeeded or not tostring(problem):find(part, 1, true) then
        fail(nil, "expected an error with %s, got %s", show(part), succeeded and "none" or problem)
    end
end

return check
