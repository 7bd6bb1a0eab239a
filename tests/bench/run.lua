-- Runs the benchmark's sections against a build, and prints each figure beside its target.

local uv = require("luv")

local USAGE = [[
Usage: run.lua BUILD [--repeats N] [--scale X] [--program NAME]... [--lua NAME]... [SECTION]...

  tuned, untuned   Speed and peak memory of each program, against lua5.4 and luajit -joff
  startup          An empty script, against lua5.4
  footprint        Many small states, allocator caps and the C stack, against lua5.4
  growth           Ten times the input, against lua5.4
  debugger         What each way of debugging costs on our VM
  stock            The same on each stock Lua
  heap             Listening and setting breakpoints on each stock Lua, with 1 GB of objects
  nginx            A request under load, with breakpoints that it does not reach
  workers          One session for an nginx with 64 workers
  latency          Each request through each interface
  systems          A step, a page and a stack with each release in build/dist, emulated as needed
  stalls           Reloads, pages, completions, steps and errors in a large program, on every Lua
  history          Stepping back
  snapshots        The pause for a snapshot, and writing and opening one, with 100 MB and 1 GB
  unprepared       Reading the stacks of a process that has no debugger code, and attaching to it
  profile          What a profile costs, and its shares against a known split
  attaches         Only if named: 2,000 attaches on each Lua, and 1,000 that are killed midway
]]
local SECTIONS = {
    "tuned", "untuned", "startup", "footprint", "growth", "debugger", "stock", "heap", "nginx",
    "workers", "latency", "systems", "stalls", "history", "unprepared", "profile", "snapshots",
}
local MODULES = {
    "programs", "footprint", "slowdown", "hosts", "latency", "systems", "stalls", "history",
    "unprepared", "profile", "snapshots",
}

local function refuse(problem)
    io.stderr:write(problem, "\n", USAGE)
    os.exit(2)
end

local function positive(text)
    local number = tonumber(text or "")
    return number and number > 0 and number or refuse("expected a positive number")
end

local function parse_arguments(words)
    local options = { scale = 1, sections = {}, programs = {}, luas = {} }
    options.build = uv.fs_realpath(table.remove(words, 1) or "") or refuse("no such build")
    while words[1] do
        local word = table.remove(words, 1)
        if word == "--repeats" or word == "--scale" then
            options[word:sub(3)] = positive(table.remove(words, 1))
        elseif word == "--program" then
            options.programs[table.remove(words, 1) or refuse("which program?")] = true
        elseif word == "--lua" then
            options.luas[table.remove(words, 1) or refuse("which Lua?")] = true
        else
            table.insert(options.sections, word)
        end
    end
    return options
end

local options = parse_arguments({ ... })
local tests = uv.fs_realpath(arg[0]):match("(.*)/bench/")

-- Processes and their clean-up come from the harness of the end-to-end tests.
uv.os_setenv("MOONSTEP_E2E", tests .. "/e2e")
uv.os_setenv("MOONSTEP_BUILD", options.build)
package.path = ("%s/e2e/?.lua;%s/bench/?.lua;%s"):format(tests, tests, package.path)
package.cpath = ("%s/clients/script/?-5.4.so;%s"):format(options.build, package.cpath)

local sections = {}
for _, module in ipairs(MODULES) do
    for name, section in pairs(require("runner." .. module)) do
        sections[name] = section
    end
end
for _, name in ipairs(options.sections) do
    if not sections[name] then
        refuse("no section " .. name)
    end
end

require("harness.loop").catch_signals()
for _, name in ipairs(#options.sections > 0 and options.sections or SECTIONS) do
    local succeeded, problem = pcall(sections[name], options)
    if not succeeded then
        io.stderr:write(name, ": ", problem, "\n")
        os.exit(false)
    end
end
require("runner.report").conclude()
os.exit(true) -- luv crashes if the state is closed while its handles are closing.
