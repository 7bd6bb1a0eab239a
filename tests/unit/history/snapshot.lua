-- Gives a function that describes, as text, all that a debugger could show from some coroutines.

return function(...)
    local lines, numbers, count = {}, { [_G] = 0 }, 0
    local describe

    local function describe_table(value)
        local keys = {}
        for key in next, value do
            keys[#keys + 1] = key
        end
        table.sort(keys, function(left, right) return tostring(left) < tostring(right) end)
        for _, key in ipairs(keys) do
            describe(key, rawget(value, key))
        end
        describe("metatable", getmetatable(value))
    end

    local function describe_thread(thread)
        lines[#lines + 1] = coroutine.status(thread)
        for level = 0, math.huge do
            local frame = debug.getinfo(thread, level, "flt")
            if not frame then
                return
            end
            describe(("line %d %s"):format(frame.currentline, frame.istailcall), frame.func)
            for _, direction in ipairs({ 1, -1 }) do
                for number = direction, direction * 255, direction do
                    local name, value = debug.getlocal(thread, level, number)
                    if not name then
                        break
                    elseif direction < 0 or not name:find("^%(") then
                        describe(name, value)
                    end
                end
            end
        end
    end

    local function describe_function(value)
        local info = debug.getinfo(value, "uS")
        for number = 1, info.what == "C" and 0 or info.nups do
            describe(debug.getupvalue(value, number))
        end
    end

    local contents = {
        table = describe_table,
        thread = describe_thread,
        ["function"] = describe_function,
    }

    function describe(name, value)
        local open = contents[type(value)]
        local is_new = open and not numbers[value]
        if is_new then
            count = count + 1
            numbers[value] = count
        end
        lines[#lines + 1] = ("%s = %s"):format(name, open and "#" .. numbers[value] or value)
        if is_new then
            open(value)
        end
    end

    for _, thread in ipairs({ ... }) do
        describe("running", thread)
    end
    return table.concat(lines, "\n")
end
