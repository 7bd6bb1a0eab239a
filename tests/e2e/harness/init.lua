-- What a scenario file requires.

local harness = {
    check = require("harness.check"),
    tests = {},
}

-- test(name, [options,] body)
function harness.test(name, options, body)
    if body == nil then
        options, body = {}, options
    end
    table.insert(harness.tests, { name = name, options = options, body = body })
end

return harness
