-- pcall and error: checks records against a schema, and a third of them fail.
local workload = require("tests.bench.workload")

local function typed(expected)
    return function(value)
        if type(value) ~= expected then
            error(expected .. " expected, got " .. type(value), 0)
        end
    end
end

local function between(low, high)
    return function(value)
        if value < low or value > high then
            error({ low = low, high = high })
        end
    end
end

local function record(fields)
    return function(value)
        for index = 1, #fields, 2 do
            local name = fields[index]
            local passed, problem = pcall(fields[index + 1], value[name])
            if not passed then
                error({ field = name, cause = problem })
            end
        end
    end
end

local check = record({
    "name", typed("string"),
    "age", between(0, 120),
    "address", record({ "city", typed("string"), "floor", between(-2, 60) }),
})

local function innermost_field(problem)
    while type(problem.cause) == "table" and problem.cause.field do
        problem = problem.cause
    end
    return problem.field
end

local failures = { name = 0, age = 0, city = 0, floor = 0 }
for index = 1, workload.size(320000) do
    local person = {
        name = index % 11 ~= 0 and "someone" or index,
        age = index % 135,
        address = {
            city = index % 13 ~= 0 and "somewhere",
            floor = index % 17 ~= 0 and index % 50 or nil,
        },
    }
    local passed, field = xpcall(check, innermost_field, person)
    if not passed then
        failures[field] = failures[field] + 1
    end
end
workload.report(failures.name, failures.age, failures.city, failures.floor)
