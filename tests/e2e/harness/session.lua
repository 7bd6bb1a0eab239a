-- The script client's session, with methods that know the test's marks.

local client = require("moonstep.client")
local check = require("harness.check")
local foreign = require("harness.foreign")
local loop = require("harness.loop")

local methods = {}

function methods:break_at(mark, options)
    mark = self.test:mark(mark)
    return self:breakpoint(mark.path, mark.line, options)
end

-- Requires that the program is stopped at the mark, first waiting for it to stop if it runs.
function methods:stopped_at(mark, reason)
    local stop = self.stop or self:wait()
    local place = self.test:mark(mark)
    check.like(
        { path = stop.path, line = stop.line, reason = stop.reason },
        { path = place.path, line = place.line, reason = reason },
        "the stop at @" .. place.name
    )
    return stop
end

-- Gives the value of an expression at each stop, until the program ends.
function methods:values_at_stops(expression)
    local values = {}
    while self:wait_or_end() do
        values[#values + 1] = self:evaluate(expression)
        self:continue()
    end
    return values
end

-- Gives the shown value of each variable of a scope, by name.
function methods:shown(scope, level)
    local shown = {}
    for _, variable in ipairs(self:variables(self:scope(scope, level))) do
        shown[variable.name] = variable.value
    end
    return shown
end

-- Gives all that the debugger has written in the console.
function methods:console()
    local parts = {}
    for _, message in ipairs(self.messages) do
        if message.event == "output" and message.body.category == "console" then
            parts[#parts + 1] = message.body.output
        end
    end
    return table.concat(parts)
end

-- `how` is "attach" or "connect".
return function(test, how, options)
    local messages = {}
    options.timeout = options.timeout or loop.TIMEOUT
    options.block = loop.block
    function options.trace(message, json)
        foreign.translate(message)
        messages[#messages + 1] = message
        test:trace(json)
    end
    local session = client[how](options)
    test:defer(function()
        session:close()
    end)
    session.test, session.messages = test, messages
    for name, method in pairs(methods) do
        session[name] = method
    end
    return session
end
