-- The session's methods for looking at a program: its stack, its variables, and the functions of
-- Lua's debug library under their own names.

local values = (...).values

---@class moonstep.Session
local Session = (...).session

-- Asked for all at once, a server gives a large table as ranges.
local PAGE_LENGTH = 5000

local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

---A level (1 is the function that stopped), a frame from `stack`, a function from the program, an
---expression that gives a function, or `{coroutine=, level=}`.
---@alias moonstep.Subject integer|string|table

---@param session moonstep.Session
---@return integer id
local function stopped_thread(session)
    return (session.stop or error("the program is not stopped", 0)).threadId
end

---@param count? integer by default all
---@param first? integer by default 1
---@return table[] frames
function Session:stack(count, first)
    return self:request("stackTrace", {
        threadId = stopped_thread(self),
        startFrame = first and first - 1,
        levels = count,
    }).stackFrames
end

---@param level? integer|table a position in `stack`, by default 1, or a frame from it
---@return table frame
function Session:frame(level)
    if type(level) == "table" then
        return level
    end
    local frame = (level or 1) == 1 and self.stop and self.stop.frame or self:stack(1, level)[1]
    return frame or error(("the stack has no level %d"):format(level or 1), 0)
end

---@param level? integer|table
---@return table[] scopes
function Session:scopes(level)
    return self:request("scopes", { frameId = self:frame(level).id }).scopes
end

---@param name string
---@param level? integer|table
---@return table scope
function Session:scope(name, level)
    for _, scope in ipairs(self:scopes(level)) do
        if scope.name == name then
            return scope
        end
    end
    error(("the frame has no scope '%s'"):format(name), 0)
end

---@param parent integer|table
---@return integer
local function reference_of(parent)
    return type(parent) == "table" and (parent.variablesReference or parent.reference) or parent
end

---Lists children as an editor shows them.
---@param parent integer|table a scope, a variable, an object of the program or a reference
---@param arguments? table the request's further arguments, such as `start` and `count`
---@return table[] variables in order
---@return table<string, table> by_name
function Session:variables(parent, arguments)
    local request = { variablesReference = reference_of(parent) }
    for name, value in pairs(arguments or {}) do
        request[name] = value
    end
    local variables, by_name = self:request("variables", request).variables, {}
    for _, variable in ipairs(variables) do
        by_name[variable.name] = variable
    end
    return variables, by_name
end

---@param parent integer|table
---@param name string
---@param expression string
---@return table body
function Session:set_variable(parent, name, expression)
    return self:request("setVariable", {
        variablesReference = reference_of(parent),
        name = name,
        value = expression,
    })
end

---Copies one level of a table of the program.
---@param object moonstep.Remote
---@return table
function Session:fields(object)
    if type(object) ~= "table" then
        error(("expected a table of the program, not %s"):format(tostring(object)), 0)
    end
    local fields, start = {}, 0
    repeat
        local page = self:variables(object, { exact = true, start = start, count = PAGE_LENGTH })
        for _, variable in ipairs(page) do
            if variable.exactKey then
                fields[values.decode(variable.exactKey)] = values.decode(variable.exactValue)
            end
        end
        start = start + #page
    until #page < PAGE_LENGTH
    return fields
end

---Runs an expression or statements in a frame.
---@param code string
---@param level? integer|table
---@return any ... the results
function Session:evaluate(code, level)
    local results = self:start():request("evaluate", {
        expression = code,
        frameId = (self.stop and self.stop.frame or level) and self:frame(level).id or nil,
        context = "repl",
        exact = true,
    }).values or {}
    local decoded = {}
    for index, result in ipairs(results) do
        decoded[index] = values.decode(result)
    end
    return unpack(decoded, 1, #results)
end

---@return table body of `exceptionInfo`
function Session:exception()
    return self:request("exceptionInfo", { threadId = stopped_thread(self) })
end

---@param session moonstep.Session
---@param name string
---@param subject moonstep.Subject
---@param arguments table
---@return table body
local function debug_library(session, name, subject, arguments)
    session:start()
    arguments.threadId = session.stop and session.stop.threadId
    if type(subject) == "number" then
        arguments.level = subject
    elseif type(subject) == "string" then
        arguments.expression = subject
        arguments.frameId = session.stop and session:frame().id
    elseif type(subject) ~= "table" then
        error(("%s needs a level, a frame, a function or an expression"):format(name), 0)
    elseif values.is_remote(subject) then
        arguments.reference = subject.reference
    elseif subject.coroutine then
        arguments.coroutine, arguments.level = subject.coroutine.reference, subject.level or 0
    else
        arguments.frameId = subject.id
    end
    return session:request("moonstep/" .. name, arguments)
end

---@param which integer|string
---@param value? table
---@return table arguments
local function variable_arguments(which, value)
    return { [type(which) == "string" and "name" or "index"] = which, value = value }
end

---@param subject moonstep.Subject
---@param what? string
---@return table? info
function Session:getinfo(subject, what)
    local info = debug_library(self, "getinfo", subject, { what = what }).info
    for field, value in pairs(info or {}) do
        if field == "activelines" then
            info.activelines = {}
            for _, line in ipairs(value) do
                info.activelines[line] = true
            end
        else
            info[field] = values.decode(value)
        end
    end
    return info
end

---@param subject moonstep.Subject
---@param which integer|string an index or a name
---@return string? name
---@return any value
function Session:getlocal(subject, which)
    local body = debug_library(self, "getlocal", subject, variable_arguments(which))
    return body.name, values.decode(body.value)
end

---@param subject moonstep.Subject
---@param which integer|string
---@param value any
---@return string? name
function Session:setlocal(subject, which, value)
    local arguments = variable_arguments(which, values.encode(value))
    return debug_library(self, "setlocal", subject, arguments).name
end

---@param subject moonstep.Subject
---@param which integer|string
---@return string? name
---@return any value
function Session:getupvalue(subject, which)
    local body = debug_library(self, "getupvalue", subject, variable_arguments(which))
    return body.name, values.decode(body.value)
end

---@param subject moonstep.Subject
---@param which integer|string
---@param value any
---@return string? name
function Session:setupvalue(subject, which, value)
    local arguments = variable_arguments(which, values.encode(value))
    return debug_library(self, "setupvalue", subject, arguments).name
end

---@param message? string
---@param subject? moonstep.Subject
---@return string
function Session:traceback(message, subject)
    local body = debug_library(self, "traceback", subject or 1, { message = message })
    return values.decode(body.traceback)
end

---@param session moonstep.Session
---@param request "getlocal"|"getupvalue"
---@param subject? moonstep.Subject
---@return table<string, any>
local function collect(session, request, subject)
    local found, index = {}, 0
    repeat
        index = index + 1
        local arguments = { index = index, allowOptimizedAway = true }
        local body = debug_library(session, request, subject or 1, arguments)
        local name = body.name
        if name and name:sub(1, 1) ~= "(" then
            found[name] = values.decode(body.value)
        end
    until not name
    return found
end

---@param subject? moonstep.Subject
---@return table<string, any> values by name
function Session:locals(subject)
    return collect(self, "getlocal", subject)
end

---@param subject? moonstep.Subject
---@return table<string, any> values by name
function Session:upvalues(subject)
    return collect(self, "getupvalue", subject)
end
