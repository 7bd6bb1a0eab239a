-- A seeded client sends valid and stale requests that change nothing, several at a time. Each must
-- be answered, and the program must print what it prints undebugged.
-- MOONSTEP_RANDOM_REQUESTS and MOONSTEP_RANDOM_SEED give a longer or another run.

local harness = require("harness")
local test, check = harness.test, harness.check

local REQUESTS = tonumber(os.getenv("MOONSTEP_RANDOM_REQUESTS")) or 3000
local SEED = tonumber(os.getenv("MOONSTEP_RANDOM_SEED")) or 1
local FIXTURE, LINES = "security/workers.lua", 100

local random = math.random

local function pick(...)
    return (select(random(select("#", ...)), ...))
end

local function some(make)
    local list = {}
    for index = 1, random(0, 3) do
        list[index] = make()
    end
    return list
end

local function expression()
    return pick("total", "misses > 1", "rawget(watched, 'list')", "Account", "...", "_G", "1 +",
        "nothing.at.all", "sleeper", "count_down(2)", "work", "#('x'):rep(3)", "number == 2")
end

-- The ids that the server has given out, by the member in which they came.
local Known = {}
Known.__index = Known

function Known:learn(body)
    for name, value in pairs(body) do
        if type(value) == "table" then
            self:learn(value)
        elseif self[name] and value ~= 0 then
            table.insert(self[name], value)
        end
    end
    for _, frame in ipairs(body.stackFrames or {}) do
        table.insert(self.frameId, frame.id)
    end
end

-- Mostly a recent one, and sometimes any.
function Known:any(name)
    local list = self[name]
    return list[random(random(8) == 1 and 1 or math.max(1, #list - 5), #list)]
end

local function make_known()
    return setmetatable({
        threadId = { 99 },
        frameId = { 0 },
        variablesReference = { -1 },
        memoryReference = { "0" },
        instructionPointerReference = { "0" },
    }, Known)
end

-- Rows of a command, its weight, and what makes its arguments.
local function make_requests(known, source)
    local function thread()
        return { threadId = random(4) == 1 and random(3) or known:any("threadId") }
    end
    local function frame(arguments)
        arguments = arguments or {}
        arguments.frameId = known:any("frameId")
        return arguments
    end
    local function step()
        local arguments = thread()
        arguments.granularity = pick("line", "line", "instruction", nil)
        return arguments
    end
    local function breakpoint()
        return {
            line = random(LINES),
            condition = pick(nil, nil, expression()),
            hitCondition = pick(nil, nil, nil, "%3"),
            logMessage = random(12) == 1 and "{total}" or nil,
        }
    end
    local function variable()
        return frame({ index = random(-1, 4) })
    end
    return {
        { "threads", 1, function() end },
        { "loadedSources", 1, function() end },
        { "pause", 4, thread },
        { "continue", 3, thread },
        { "next", 3, step },
        { "stepIn", 4, step },
        { "stepOut", 2, step },
        { "stackTrace", 10, thread },
        { "exceptionInfo", 1, thread },
        { "scopes", 8, frame },
        { "stepInTargets", 1, frame },
        { "moonstep/getinfo", 1, frame },
        { "moonstep/traceback", 1, frame },
        { "moonstep/getlocal", 1, variable },
        { "moonstep/getupvalue", 1, variable },
        { "variables", 12, function()
            return { variablesReference = known:any("variablesReference"), count = pick(nil, 2) }
        end },
        { "evaluate", 4, function()
            return frame({ expression = expression(), context = pick("watch", "hover", "repl") })
        end },
        { "completions", 1, function()
            return frame({ text = "watched.li", column = random(11) })
        end },
        { "readMemory", 1, function()
            return { memoryReference = known:any("memoryReference"), count = random(20) }
        end },
        { "disassemble", 1, function()
            local reference = known:any("instructionPointerReference")
            return { memoryReference = reference, instructionOffset = -5, instructionCount = 10 }
        end },
        { "breakpointLocations", 1, function()
            return { source = source, line = random(LINES) }
        end },
        { "setBreakpoints", 2, function()
            return { source = source, breakpoints = some(breakpoint) }
        end },
        { "setFunctionBreakpoints", 1, function()
            return { breakpoints = pick({}, {}, { { name = pick("work", "fail", "count_down") } }) }
        end },
        { "setExceptionBreakpoints", 1, function()
            return { filters = pick({}, { "uncaught" }, { "coroutine" }, { "all" }) }
        end },
        { "cancel", 1, function()
            return { requestId = random(300) }
        end },
    }
end

local function weighted(requests)
    local list = {}
    for _, request in ipairs(requests) do
        for _ = 1, request[2] do
            table.insert(list, request)
        end
    end
    return list
end

-- Sends about `count` requests in one attachment, and leaves politely or not.
local function visit(program, known, requests, count, successes)
    local session = program:attach():start()
    session:on("output", function() end)
    -- Requests are mostly stale unless each stop is followed up as an editor would.
    local has_stopped
    session:on("stopped", function(body)
        known:learn(body)
        has_stopped = true
    end)
    local unanswered = {}
    for _ = 1, count do
        local request = requests[random(#requests)]
        if has_stopped then
            local stack = session:try("stackTrace", { threadId = known.threadId[#known.threadId] })
            known:learn(stack or {})
            known:learn(session:try("scopes", { frameId = known:any("frameId") }) or {})
            has_stopped = false
        end
        table.insert(unanswered, session:send(request[1], request[3]()))
        local depth = random(5) == 1 and 0 or 16
        while #unanswered > depth do
            local response = session:response(table.remove(unanswered, 1))
            known:learn(response.body or {})
            local before = successes[response.command] or 0
            successes[response.command] = before + (response.success and 1 or 0)
        end
    end
    session[pick("detach", "close")](session)
    table.move({}, 1, #session.messages, 1, session.messages) -- A long run would keep them all.
end

test("random requests change nothing", function(t)
    t:require_debian_modules()
    math.randomseed(SEED)
    local source = t:fixture(FIXTURE)
    local options = { fixture = FIXTURE, args = { source.path } }
    local program, known, successes = t:launch(options), make_known(), {}
    local requests = weighted(make_requests(known, { path = source.path }))
    local remaining = REQUESTS
    while remaining > 0 do
        local count = math.min(remaining, random(400))
        visit(program, known, requests, count, successes)
        remaining = remaining - count
    end
    t:write("stop", "")
    local output = program:finish()
    options.listen = false
    check.equal(output, (t:launch(options):finish()))
    check.matches(output, "^0: 4 13 account of 30 16,9,4,1 true %d+\n1: [^\n]*\n2: [^\n]*\n$")
    for _, command in ipairs({ "next", "stepIn", "stepOut", "scopes", "variables", "evaluate" }) do
        check.equal(successes[command] > 0, true, "a successful " .. command)
    end
end)
