-- Steps never end in the files that `skipFiles` names.

local harness = require("harness")
local test, check = harness.test, harness.check

local LIBRARY = [[
return function(list, visit)
    for _, item in ipairs(list) do
        visit(item) -- @library
    end
end
]]

local PROGRAM = [[
    local each = require("vendor.each")
    local function show(item)
        print(item) -- @callback
    end
    each({ 1, 2 }, show) -- @call
    print("done") -- @after
]]

local function debug_skipping(t, ...)
    t:write("vendor/each.lua", LIBRARY)
    return t:debug({ source = PROGRAM, attach = { skipFiles = { t:path("vendor/**") } } }, ...)
end

-- Steps in until the program ends, and gives the lines of the stops by path.
local function step_to_the_end(session)
    local visited = {}
    local stop = session.stop
    while stop do
        local path = stop.path or stop.frame.name
        visited[path] = visited[path] or {}
        visited[path][stop.line] = true
        session:request("stepIn", { threadId = stop.threadId })
        stop = session:wait_or_end()
    end
    return visited
end

test("a step passes through a skipped library to the callback, and off the end", function(t)
    local session, program = debug_skipping(t, "call")
    session:step_in()
    session:stopped_at("callback")
    check.equal(session:frame(2).source.presentationHint, "deemphasize")
    local visited = step_to_the_end(session)
    check.equal(visited[program.path][t:line("after")], true)
    check.equal(visited, { [program.path] = visited[program.path] })
    check.equal(program:finish(), "1\n2\ndone\n")
end)

test("a breakpoint in a skipped file still stops", function(t)
    debug_skipping(t, "library"):stopped_at("library", "breakpoint")
end)

test("stepping through a busted spec stays in the spec", function(t)
    t:require_debian_modules()
    local spec = t:write("sum_spec.lua", [[
        it("adds", function()
            local sum = 1 + 1 -- @first
            assert.are.equal(2, sum)
        end)
    ]])
    local session, program = t:debug({
        source = "require('busted.runner')({ standalone = false })",
        args = { spec.path },
        attach = { skipFiles = { "/usr/share/**", "main.lua" } },
    }, "first")
    local visited = step_to_the_end(session)
    check.equal(visited, { [spec.path] = visited[spec.path] })
    check.contains(program:finish(), "1 success")
end)

local INSTALLED = "lua_modules/share/lua/5.1/each.lua"

-- Steps into a call of an installed library, which calls back. Gives the session.
local function step_into_library(t, settings, mark)
    local code =
        "return function(visit)\n    visit() -- @library\n    return 1 -- @last\nend"
    t:write(INSTALLED, code)
    local session = require("harness.adapter").launch(t, ([[
        local each = dofile(%q)
        local function visit()
            return 1 -- @callback
        end
        each(visit) -- @call
    ]]):format(t:path(INSTALLED)), settings)
    session:break_at("call")
    if mark then
        session:break_at(mark)
    end
    session:stopped_at("call")
    session:step_in()
    return session
end

test("editors skip installed libraries, and dim their frames", function(t)
    local session = step_into_library(t, { cwd = t.folder })
    session:stopped_at("callback")
    check.equal(session:frame(2).source.presentationHint, "deemphasize")
end)

test("a library is still skipped once it has been looked at", { only = "moonstep" }, function(t)
    local session = step_into_library(t, { cwd = t.folder })
    local source = { path = t:path(INSTALLED) }
    session:request("source", { source = source, sourceReference = 0 })
    session:request("breakpointLocations", { source = source, line = 2 })
    check.equal(session:frame(2).source.presentationHint, "deemphasize")
end)

test("a library is entered if the user says so, or works on it", { only = "moonstep" }, function(t)
    step_into_library(t, { skipLibraries = false }):stopped_at("library")
    step_into_library(t, { skipFiles = "!each.lua" }):stopped_at("library")
    step_into_library(t, { cwd = t:path(INSTALLED:match("(.*)/")) }):stopped_at("library")
    step_into_library(t, {}, "last"):stopped_at("library")
end)
