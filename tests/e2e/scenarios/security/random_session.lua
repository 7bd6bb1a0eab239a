-- A seeded client debugs real programs as a restless user would, and leaves at any moment. Each
-- program must give the output and the exit code of its plain run.
--
-- MOONSTEP_RANDOM_SEED gives another run. With MOONSTEP_RANDOM_SECONDS, each test goes on with the
-- following seeds for that long. A seed fixes the client's choices, but not where a pause lands.

local uv = require("luv")
local harness = require("harness")
local test, check = harness.test, harness.check

local FIRST_SEED = tonumber(os.getenv("MOONSTEP_RANDOM_SEED")) or 1
local SECONDS = tonumber(os.getenv("MOONSTEP_RANDOM_SECONDS")) or 0
local VISITS, ACTIONS_PER_VISIT, SEEDS_TO_TRY_ALL = 5, 60, 20

-- Debian installs luacheck only for Lua 5.1, but it is plain Lua.
local MODULES = "/usr/share/lua/5.1"
local ENVIRONMENT = { LUA_PATH = ("%s/?.lua;%s/?/init.lua"):format(MODULES, MODULES) }

local random = math.random

local function any(list)
    return list[random(math.max(#list, 1))]
end

local function pick(...)
    return (select(random(select("#", ...)), ...))
end

-- One attachment. What it learns of the program is kept in `known` for the next.
local Visit = {}
Visit.__index = Visit

-- A request may be refused, as when it looks at the past, but it must be answered.
function Visit:try(command, arguments, purpose)
    local body = self.session:try(command, arguments)
    local successes, name = self.known.successes, purpose or command
    successes[name] = (successes[name] or 0) + (body and 1 or 0)
    return body
end

function Visit:await_stop(seconds)
    self.session:await("the program to stop", function()
        return self.has_stopped
    end, seconds)
end

function Visit:pause()
    if self.frames then
        return
    end
    self:try("pause", { threadId = 1 })
    self:await_stop()
    self.has_stopped = false
    self.frames = self.session:request("stackTrace", { threadId = 1, levels = 20 }).stackFrames
    for _, frame in ipairs(self.frames) do
        if frame.source and frame.source.path then
            table.insert(self.known.places, { path = frame.source.path, line = frame.line })
        end
    end
end

-- A step may never end, as out of the main chunk, so it gets a moment and is then paused.
function Visit:resume(command, arguments)
    self:pause()
    arguments = arguments or {}
    arguments.threadId = 1
    if self:try(command, arguments) then
        self.frames = nil
        pcall(self.await_stop, self, command == "continue" and random(0, 3) / 1000 or 0.02)
    end
end

function Visit:frame()
    self:pause()
    local frame = random(2) == 1 and self.frames[1] or any(self.frames)
    return frame and frame.id
end

function Visit:expand(reference, depth, names)
    local body = self:try("variables", { variablesReference = reference, count = 40 })
    local parents = {}
    for _, variable in ipairs(body and body.variables or {}) do
        if names and variable.evaluateName then
            table.insert(names, variable.evaluateName)
        end
        -- A lazy variable runs the program's code, which is the user's own doing.
        if variable.variablesReference ~= 0 and not (variable.presentationHint or {}).lazy then
            table.insert(parents, variable.variablesReference)
        end
    end
    if parents[1] and depth > 0 then
        self:expand(any(parents), depth - 1, depth > 2 and names)
    end
end

-- Mostly one that was seen lately, and so may be in scope.
local function recent(list)
    return list[random(random(4) == 1 and 1 or math.max(1, #list - 10), #list)]
end

function Visit:name()
    return recent(self.known.names)
end

function Visit:breakpoint(line)
    local name = self:name()
    return pick(
        { line = line },
        { line = line, condition = pick(name, "not " .. name, name .. " == 1", "nothing.at.all") },
        { line = line, hitCondition = pick("%7", "== 3", "> 20") },
        { line = line, hitCondition = "<= 20", logMessage = "{" .. name .. "}" }
    )
end

local actions = {}

local function action(weight, run, needs)
    for _ = 1, weight do
        table.insert(actions, { run = run, needs = needs })
    end
end

action(15, function(visit)
    visit:resume(pick("continue", "continue", "next", "next", "stepIn", "stepIn", "stepOut"))
end)

action(2, function(visit)
    visit:resume(pick("next", "stepIn"), { granularity = "instruction" })
end, "supportsSteppingGranularity")

action(1, function(visit)
    local body = visit:try("stepInTargets", { frameId = visit:frame() })
    visit:resume("stepIn", { targetId = (any(body and body.targets or {}) or {}).id })
end, "supportsStepInTargetsRequest")

action(8, function(visit)
    visit:resume(pick("stepBack", "stepBack", "stepBack", "reverseContinue"))
end, "supportsStepBack")

action(2, function(visit)
    local enabled = random(5) > 1
    visit:try("moonstep/record", { enabled = enabled, recordLimit = pick(nil, 1, 4) })
end, "supportsStepBack")

action(2, function(visit)
    local info = visit:try("dataBreakpointInfo", { name = visit:name(), frameId = visit:frame() })
    local watches = {}
    if info and type(info.dataId) == "string" then
        watches[1] = { dataId = info.dataId, condition = pick(nil, nil, "new ~= 1") }
    end
    visit:try("setDataBreakpoints", { breakpoints = watches }, watches[1] and "watch")
end, "supportsDataBreakpoints")

action(5, function(visit)
    local body = visit:try("scopes", { frameId = visit:frame() })
    local scopes = body and body.scopes or {}
    for index = #scopes, 1, -1 do
        local is_frames_own = scopes[index].name == "Locals" or scopes[index].name == "Upvalues"
        visit:expand(scopes[index].variablesReference, 3, is_frames_own and visit.known.names)
    end
end)

action(3, function(visit)
    local context = pick("hover", "hover", "watch", "clipboard")
    visit:try("evaluate", { expression = visit:name(), frameId = visit:frame(), context = context })
end)

action(2, function(visit)
    local text = visit:name() .. pick("", ".", ":")
    visit:try("completions", { text = text, column = #text + 1, frameId = visit:frame() })
end)

action(4, function(visit)
    local place, breakpoints = recent(visit.known.places), {}
    for index = 1, random(0, 3) do
        breakpoints[index] = visit:breakpoint(math.max(1, place.line + random(-3, 6)))
    end
    visit:try("setBreakpoints", { source = { path = place.path }, breakpoints = breakpoints })
end)

action(1, function(visit)
    local frame = visit:frame() and any(visit.frames)
    local breakpoints = { frame and random(2) == 1 and { name = frame.name } or nil }
    visit:try("setFunctionBreakpoints", { breakpoints = breakpoints })
end)

action(1, function(visit)
    local filter = any(visit.session.capabilities.exceptionBreakpointFilters).filter
    visit:try("setExceptionBreakpoints", { filters = { filter } })
end)

action(2, function(visit)
    visit:try("moonstep/reload", { source = { path = recent(visit.known.places).path } })
end)

function Visit:act()
    local chosen = any(actions)
    if not chosen.needs or self.session.capabilities[chosen.needs] then
        chosen.run(self)
    end
end

-- Runs the actions, and then leaves in the middle of one more, with a request unanswered. To the
-- server, a connection that is just closed is a client that was killed.
function Visit:run(count)
    for _ = 1, count do
        self:act()
    end
    local session, remaining = self.session, random(6)
    function session.response(_, ...)
        remaining = remaining - 1
        if remaining == 0 then
            error(self)
        end
        return getmetatable(session).response(session, ...)
    end
    local _, problem = pcall(function()
        while true do
            self:act()
        end
    end)
    if problem ~= self then
        error(problem, 0)
    end
    session.response = nil
    session[pick("detach", "close", "close")](session)
end

local function attach(program, known)
    local can_record = not program.test.runtime.stock
    local session = program:attach({ record = can_record and random(3) > 1, recordLimit = 4 })
    local visit = setmetatable({ session = session, known = known }, Visit)
    session:on("stopped", function()
        visit.has_stopped = true
    end)
    for _, event in ipairs({ "output", "loadedSource", "breakpoint" }) do
        session:on(event, function() end)
    end
    session:start()
    return visit
end

local function debug_at_random(t, options, expected, successes)
    os.remove(t:path("stop"))
    local known = {
        places = { { path = options.args[1], line = 20 } },
        names = { "_VERSION" },
        successes = successes,
    }
    local program = t:launch(options)
    for _ = 1, VISITS do
        local visit = attach(program, known)
        visit:run(random(ACTIONS_PER_VISIT * 2))
        local messages = visit.session.messages
        table.move({}, 1, #messages, 1, messages) -- A long run would keep them all.
    end
    t:write("stop", "")
    check.equal(program:finish(expected.code), expected.stdout)
    table.remove(t.processes):reap() -- A failure then shows only the run that failed.
end

-- A run in which some kind of request was always refused has not tested it.
local function find_untried(t, successes)
    local wanted = "next stepIn stepOut variables evaluate completions moonstep/reload"
    for command in (wanted .. (t.runtime.stock and "" or " stepBack watch")):gmatch("%S+") do
        if (successes[command] or 0) == 0 then
            return "no success of " .. command
        end
    end
end

local function check_workload(t, name, pattern)
    local work = t:fixture("security/" .. name .. "_work.lua")
    local options = { fixture = "security/repeated.lua", args = { work.path }, env = ENVIRONMENT }
    t:write("stop", "")
    options.listen = false
    local expected = t:launch(options):wait()
    options.listen = nil
    check.matches(expected.stdout, pattern)

    local seed, deadline, successes = FIRST_SEED, uv.hrtime() + SECONDS * 1e9, {}
    repeat
        math.randomseed(seed)
        local passed, problem =
            xpcall(debug_at_random, debug.traceback, t, options, expected, successes)
        if not passed then
            error(("with MOONSTEP_RANDOM_SEED=%d: %s"):format(seed, problem), 0)
        end
        seed = seed + 1
        local untried = find_untried(t, successes)
        assert(not untried or seed < FIRST_SEED + SEEDS_TO_TRY_ALL, untried)
    until uv.hrtime() >= deadline and not untried
end

test("luacheck is not changed by being debugged", function(t)
    t:require_debian_modules()
    check_workload(t, "luacheck", "%(W113%) accessing undefined variable.*exit code 1\n$")
end)

test("Penlight is not changed by being debugged", function(t)
    t:require_debian_modules()
    check_workload(t, "penlight", "^square of 1, .*\n4 16 36\n.*3 four\n\nexit code 0\n$")
end)

test("coroutines and finalizers are not changed by being debugged", function(t)
    check_workload(t, "coroutine", " 11111 first%(second%(<cycle>%)%) 385 1 1\nexit code 3\n$")
end)
