-- Assertions for the scripts in this folder.

local expect = {}

-- Text that tells apart any two values that differ, such as 1 and 1.0. Tables show their contents.
local function show(value)
    if math.type(value) == "float" then
        return value ~= value and "nan" or ("%.17g float"):format(value)
    elseif type(value) == "string" then
        return ("%q"):format(value)
    elseif type(value) ~= "table" then
        return tostring(value)
    end
    local entries = {}
    for key, item in next, value do
        entries[#entries + 1] = "[" .. show(key) .. "] = " .. show(item)
    end
    table.sort(entries)
    return "{" .. table.concat(entries, ", ") .. "}"
end

function expect.show(...)
    local values = table.pack(...)
    for index = 1, values.n do
        values[index] = show(values[index])
    end
    return table.concat(values, ", ")
end

local function compare(actual, expected)
    if actual ~= expected then
        error(("expected %s\n     got %s"):format(expected, actual), 3)
    end
end

function expect.same(actual, expected)
    compare(show(actual), show(expected))
end

-- expect.results(f()).are(1, 2) checks every result, and their number.
function expect.results(...)
    local actual = expect.show(...)
    return {
        are = function(...)
            compare(actual, expect.show(...))
        end,
    }
end

local function check_problem(part, succeeded, problem)
    if succeeded or not tostring(problem):find(part, 1, true) then
        local actual = succeeded and "none" or problem
        error(("expected an error with %q, got %s"):format(part, actual), 3)
    end
end

function expect.raises(part, action, ...)
    check_problem(part, pcall(action, ...))
end

function expect.refused(source, part)
    check_problem(part, load(source))
end

-- A path in a folder that the runner empties after each script.
function expect.scratch_path(name)
    return assert(os.getenv("TEST_SCRATCH"), "run this with tests/lua/run") .. "/" .. name
end

function expect.scratch_file(name, text)
    local path = expect.scratch_path(name)
    assert(assert(io.open(path, "wb")):write(text)):close()
    return path
end

return expect
