-- The session's methods for breakpoints of every kind.

local native = (...).native

---@class moonstep.Session
local Session = (...).session

---@class moonstep.BreakpointOptions
---@field condition? string
---@field hitCondition? string
---@field logMessage? string
---@field column? integer

---@param base table
---@param options? table
---@return table base
local function extend(base, options)
    for name, value in pairs(options or {}) do
        base[name] = value
    end
    return base
end

---@param list table[]
---@param item table
---@return table[] copy
local function appended(list, item)
    local copy = extend({}, list)
    copy[#copy + 1] = item
    return copy
end

---@param source string|table a path or a DAP source
---@return table source
function Session.source(source)
    if type(source) ~= "string" and type(source) ~= "table" then
        error(("expected a path or a DAP source, not %s"):format(tostring(source)), 0)
    end
    return type(source) == "string" and { path = native.source_path(source) } or source
end

---@param source table
---@return string
local function source_key(source)
    return source.path or tostring(source.sourceReference)
end

---From Lua 5.3 `ipairs` takes a string for an empty list, which would remove all of a kind.
---@param entries any[]
---@param field string where an entry goes that is not a table yet
---@return table[]
local function list_of(entries, field)
    if type(entries) ~= "table" then
        error(("expected a list, not %s"):format(tostring(entries)), 0)
    end
    local list = {}
    for index, entry in ipairs(entries) do
        list[index] = type(entry) == "table" and entry or { [field] = entry }
    end
    return list
end

---Replaces the breakpoints of a file.
---@param source string|table a path or a DAP source
---@param places (integer|table)[] lines or DAP source breakpoints
---@return table[] breakpoints
function Session:set_breakpoints(source, places)
    source = self.source(source)
    local list = list_of(places, "line")
    local body = self:request("setBreakpoints", { source = source, breakpoints = list })
    self.places[source_key(source)] = list
    return body.breakpoints
end

---Adds a breakpoint to those of a file.
---@param source string|table
---@param line integer
---@param options? moonstep.BreakpointOptions
---@return table breakpoint
function Session:breakpoint(source, line, options)
    if type(line) ~= "number" then
        error(("a breakpoint needs the number of a line, not a %s"):format(type(line)), 0)
    end
    local known = self.places[source_key(self.source(source))] or {}
    local places = appended(known, extend({ line = line }, options))
    return self:set_breakpoints(source, places)[#places]
end

---Removes the breakpoints that were set on a line or have moved to it, or those of the whole file.
---@param source string|table
---@param line? integer
function Session:clear(source, line)
    local places = line and self.places[source_key(self.source(source))] or {}
    local kept = {}
    -- Setting them again is how to learn where they stand now.
    local current = places[1] and self:set_breakpoints(source, places)
    for index, place in ipairs(places) do
        if place.line ~= line and current[index].line ~= line then
            kept[#kept + 1] = place
        end
    end
    self:set_breakpoints(source, kept)
end

---Replaces the function breakpoints.
---@param functions (string|table)[] names or DAP function breakpoints
---@return table[] breakpoints
function Session:break_on_functions(functions)
    local list = list_of(functions, "name")
    return self:request("setFunctionBreakpoints", { breakpoints = list }).breakpoints
end

---Replaces the instruction breakpoints.
---@param instructions table[] DAP instruction breakpoints
---@return table[] breakpoints
function Session:break_on_instructions(instructions)
    return self:request("setInstructionBreakpoints", { breakpoints = instructions }).breakpoints
end

---Chooses the errors that stop the program.
---@param filters (string|table)[] "uncaught", "host", "coroutine", "all", or
---`{filterId=, condition=}`
---@return table[] breakpoints
function Session:break_on_errors(filters)
    local arguments = { filters = {}, filterOptions = list_of(filters, "filterId") }
    return self:request("setExceptionBreakpoints", arguments).breakpoints
end

---Stops the program when a variable or field changes.
---@param expression string such as `count` or `account.balance`
---@param options? moonstep.BreakpointOptions
---@param level? integer
---@return table breakpoint
function Session:watch(expression, options, level)
    local frame = self.stop and self:frame(level).id
    local info = self:request("dataBreakpointInfo", { name = expression, frameId = frame })
    if not info.dataId then
        error(("cannot watch %s: %s"):format(expression, info.description), 0)
    end
    local watches = appended(self.watches, extend({ dataId = info.dataId }, options))
    local body = self:request("setDataBreakpoints", { breakpoints = watches })
    self.watches = watches
    return body.breakpoints[#watches]
end

---Removes all that `watch` set.
function Session:unwatch()
    self:request("setDataBreakpoints", { breakpoints = {} })
    self.watches = {}
end
