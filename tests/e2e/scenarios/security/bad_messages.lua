-- Messages that are too large, malformed, split, joined or wrongly typed.

local json = require("cjson")
local harness = require("harness")
local security = require("harness.security")
local frame = require("harness.socket").frame
local test, check = harness.test, harness.check

local function request(arguments)
    return frame('{"seq":9,"type":"request","command":"threads","arguments":' .. arguments .. "}")
end

-- A sanitizer reserves far more address space than any cap.
local function launch_capped(t)
    local cap = not os.getenv("MOONSTEP_SANITIZER_RUNTIME") and { "prlimit", "--data=134217728" }
    return t:launch({ fixture = security.ECHO, wrapper = cap })
end

local function greeted(program)
    local socket = program:socket()
    check.equal(socket:request("initialize"):response().success, true)
    return socket
end

test("each limit gives a clear refusal under a memory cap", function(t)
    local program = launch_capped(t)
    for reason, bytes in pairs({
        ["longer than the limit of 1024 bytes"] = "Content-Length: " .. ("0"):rep(1 << 20),
        ["larger than the limit of 16777216 bytes"] = "Content-Length: 16777217\r\n\r\n",
        ["larger than the limit"] = "Content-Length: 99999999999999999999999\r\n\r\n",
        ["deeper than the limit of 64"] = request(("["):rep(1 << 20)),
        ["more values than the limit of 250000"] = request("[" .. ("0,"):rep(4 << 20) .. "0]"),
        ["malformed"] = frame("{]"),
        ["must be an object"] = frame("[]"),
        ["'seq' must be an integer"] = frame('{"seq":"1","type":"request","command":"next"}'),
        ["expected a DAP header"] = "\0\1\2",
    }) do
        check.contains(security.refusal(greeted(program):write(bytes)), reason)
    end
    security.expect_unharmed(program)
end)

test("messages just within the limits are served under a memory cap", function(t)
    local program = launch_capped(t)
    local socket = greeted(program)
    for _, padding in ipairs({
        '"' .. ("x"):rep((16 << 20) - 100) .. '"',
        ("["):rep(62) .. ("]"):rep(62),
        "[" .. ("0,"):rep(249000) .. "0]",
    }) do
        check.equal(socket:write(request('{"padding":' .. padding .. "}")):response().success, true)
    end
    socket:close()
    security.expect_unharmed(program)
end)

test("too many pending requests are refused, and the rest are answered", function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    local endless = session:send("evaluate", { expression = "while true do end", context = "repl" })
    local queued = {}
    for index = 1, 1023 do
        queued[index] = session:send("scopes", { frameId = session:frame().id })
    end
    check.raises("too many pending requests", session.threads, session)
    session:request("cancel", { requestId = endless })
    check.equal(session:response(endless).success, false)
    for _, sequence in ipairs(queued) do
        check.equal(session:result(sequence).scopes[1].name, "Locals")
    end
    session:detach()
    security.finish_busy(program)
end)

test("messages may be split and joined anywhere", function(t)
    local program = t:launch({ fixture = security.ECHO })
    local socket, bytes = greeted(program), request("{}")
    -- Each answer shows that the first part of the next message has arrived on its own.
    local rest = bytes
    for cut = 0, #bytes - 1 do
        check.equal(socket:write(rest .. bytes:sub(1, cut)):response().success, true)
        rest = bytes:sub(cut + 1)
    end
    socket:write(rest .. bytes:rep(99))
    for _ = 1, 100 do
        check.equal(socket:response().success, true)
    end
end)

test("a malformed request that has a number gets an error response", function(t)
    local socket = greeted(t:launch({ fixture = security.ECHO }))
    for reason, bytes in pairs({
        ["'command' must be a string"] = frame('{"seq":9,"type":"request","command":{}}'),
        ["'type'"] = frame('{"seq":9,"command":"threads"}'),
        ["NUL"] = request('{"a":"\\u0000"}'),
        ["surrogate"] = request('{"a":"\\ud800"}'),
        ["\\255"] = frame('{"seq":9,"type":"request","command":"\255"}'),
    }) do
        local response = socket:write(bytes):response()
        check.like(response, { success = false, request_seq = 9 })
        check.contains(response.message, reason)
    end
    socket:write(frame('{"seq":1,"type":"event","event":"x"}') .. frame('{"type":"response"}'))
    check.equal(socket:request("threads"):response().success, true)
end)

test("every argument of the wrong type is an error, and changes nothing", function(t)
    local session, program = t:debug({ fixture = security.BUSY }, "lap")
    local thread, frame_id = session:thread(), session:frame().id
    local reference = session:scope("Locals").variablesReference
    local source = { path = program.path }
    for command, arguments in pairs({
        breakpointLocations = { source = source, line = 1 },
        completions = { text = "da", column = 3, frameId = frame_id },
        continue = { threadId = thread },
        evaluate = { expression = "1", frameId = frame_id, context = "watch" },
        next = { threadId = thread, granularity = "line" },
        scopes = { frameId = frame_id },
        setBreakpoints = { source = source, breakpoints = { { line = 1 } } },
        setExceptionBreakpoints = { filters = { "all" } },
        setFunctionBreakpoints = { breakpoints = { { name = "f" } } },
        setVariable = { variablesReference = reference, name = "round", value = "7" },
        stackTrace = { threadId = thread, startFrame = 0, levels = 1 },
        variables = { variablesReference = reference, start = 0, count = 1 },
        ["moonstep/getlocal"] = { level = 1, index = 1 },
    }) do
        for name, right in pairs(arguments) do
            for _, wrong in ipairs({ true, 1e30, type(right) == "string" and 1 or "1", { 0.5 } }) do
                arguments[name] = wrong
                local _, message = session:try(command, arguments)
                check.contains(message, name, command .. json.encode(arguments))
            end
            arguments[name] = right
        end
    end
    check.equal(session:evaluate("round"), 0)
    session:continue()
    session:stopped_at("lap", "breakpoint")
end)
