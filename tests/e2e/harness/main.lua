-- Runs scenario files on each runtime, and reports in TAP.

local uv = require("luv")
local harness = require("harness")
local Context = require("harness.context")
local foreign = require("harness.foreign")
local loop = require("harness.loop")
local schema = require("harness.schema")

local SCENARIOS = os.getenv("MOONSTEP_E2E") .. "/scenarios"

local function parse_arguments(arguments)
    local options = { files = {}, runtimes = {}, test = "" }
    while arguments[1] do
        local word = table.remove(arguments, 1)
        if word == "--runtime" then
            table.insert(options.runtimes, (assert(table.remove(arguments, 1), "which runtime?")))
        elseif word == "--test" then
            options.test = assert(table.remove(arguments, 1), "which test?")
        elseif word == "--verbose" then
            options.verbose = true
        else
            table.insert(options.files, word)
        end
    end
    return options
end

local function choose_runtimes(names)
    local known, chosen = dofile(foreign.runtimes or Context.build .. "/tests/e2e/runtimes.lua"), {}
    for _, runtime in ipairs(known) do
        runtime.stock = runtime.name ~= "moonstep"
        known[runtime.name] = runtime
    end
    for index, name in ipairs(names) do
        chosen[index] = known[name] or error("this build has no runtime " .. name, 0)
    end
    return #chosen > 0 and chosen or known
end

local function find_files(path, found)
    local listing = uv.fs_scandir(path)
    if not listing then
        table.insert(found, path)
        return
    end
    for name, kind in uv.fs_scandir_next, listing do
        if kind == "directory" or name:find("%.lua$") then
            find_files(path .. "/" .. name, found)
        end
    end
end

local function load_tests(paths)
    local files, tests = {}, {}
    for _, path in ipairs(#paths > 0 and paths or { SCENARIOS }) do
        find_files(path, files)
    end
    for _, file in ipairs(files) do
        harness.tests = {}
        local loaded, problem = pcall(dofile, file)
        if not loaded then
            harness.test("loads", function()
                error(problem, 0)
            end)
        end
        for _, test in ipairs(harness.tests) do
            test.name = file:gsub("^.*scenarios/", ""):gsub("%.lua$", "") .. ": " .. test.name
            table.insert(tests, test)
        end
    end
    return tests
end

local function reason_to_skip(test, runtime)
    local skip = test.options.skip or {}
    return skip[runtime.name] or runtime.stock and skip.stock or foreign.is_windows and skip.windows
end

local function describe_error(problem)
    if type(problem) == "table" and problem.skip then
        return problem
    end
    return (debug.traceback(tostring(problem), 2):gsub("\n%s*%[C%]: in function 'xpcall'.*", ""))
end

-- Gives a report if the test failed, or nil and a reason if it skipped itself.
local function run_test(test, runtime, verbose)
    local context = Context.new(runtime, verbose)
    local passed, problem = xpcall(test.body, describe_error, context)
    local faults = context:close()
    if not passed and type(problem) == "string" then
        table.insert(faults, 1, problem)
    end
    if #faults > 0 then
        return table.concat(faults, "\n") .. "\n" .. context:evidence()
    end
    return nil, not passed and problem.skip
end

local function report(number, name, failure, skipped)
    local line = ("%s %d %s"):format(failure and "not ok" or "ok", number, (name:gsub("#", "no. ")))
    print(skipped and line .. " # SKIP " .. skipped or line)
    if failure then
        -- Meson shows the standard error of a TAP program that fails.
        io.stderr:write(("# " .. line .. "\n" .. failure):gsub("\n", "\n#   ") .. "\n")
    end
end

local function main(options)
    local tests, count, failures = load_tests(options.files), 0, 0
    for _, runtime in ipairs(choose_runtimes(options.runtimes)) do
        for _, test in ipairs(tests) do
            local applies = (test.options.only or runtime.name) == runtime.name
            if applies and test.name:find(options.test, 1, true) and not loop.interruption then
                local failure, skipped = nil, reason_to_skip(test, runtime)
                if not skipped then
                    failure, skipped = run_test(test, runtime, options.verbose)
                end
                count, failures = count + 1, failures + (failure and 1 or 0)
                report(count, ("[%s] %s"):format(runtime.name, test.name), failure, skipped)
            end
        end
    end
    schema.close()
    print(("1..%d\n# %d failed"):format(count, failures))
    return count > 0 and failures == 0 and not loop.interruption
end

loop.catch_signals()
os.exit(main(parse_arguments({ ... })))
