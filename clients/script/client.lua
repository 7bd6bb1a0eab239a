-- What require("moonstep.client") gives.

local parts = ...
local native, Session = parts.native, parts.session

local client = {
    expression = parts.values.expression,
    list = native.list,
    null = native.null,
    object = native.object,
}

---@param target moonstep.ConnectOptions|string|integer
---@return moonstep.ConnectOptions
local function options_of(target)
    if type(target) == "string" or type(target) == "number" then
        return { address = tostring(target) }
    elseif type(target) ~= "table" then
        error("expected an address, a port or a table of options", 3)
    end
    return target
end

---Connects and sends nothing.
---@param target moonstep.ConnectOptions|string|integer
---@return moonstep.Session
function client.connect(target)
    return Session.connect(options_of(target))
end

---Connects and attaches. Other fields of `target` are arguments of the attach request.
---@param target moonstep.ConnectOptions|string|integer
---@return moonstep.Session
function client.attach(target)
    local options = options_of(target)
    local session = Session.connect(options)
    local attached, problem = pcall(session.begin, session, "attach", options)
    if not attached then
        session:close()
        error(problem, 0)
    end
    return session
end

---Connects to one process as an observer, which may do so while another client is debugging.
---@param target moonstep.ConnectOptions|string|integer
---@return moonstep.Session
function client.observe(target)
    local options = { observer = true }
    for name, value in pairs(options_of(target)) do
        options[name] = value
    end
    local session = Session.connect(options)
    local observes, problem = pcall(session.request, session, "moonstep/observe")
    if not observes then
        session:close()
        error(problem, 0)
    end
    return session
end

---Saves a state of a running program, also while another client is debugging it.
---@param target moonstep.ConnectOptions|string|integer
---@param path string
---@param options? moonstep.SnapshotOptions
function client.snapshot(target, path, options)
    local session = client.observe(target)
    local is_saved, problem = pcall(session.snapshot, session, path, options)
    session:close()
    if not is_saved then
        error(problem, 0)
    end
end

---Opens a snapshot, as a session that is stopped where the snapshot was taken.
---@param path string
---@param options? moonstep.ConnectOptions and arguments of the attach request
---@return moonstep.Session
function client.open(path, options)
    local settings = { snapshot = path }
    for name, value in pairs(options or {}) do
        settings[name] = value
    end
    local session = client.attach(settings)
    session:wait()
    return session
end

---Lists what retains most in a snapshot's file, or with a later one what has grown.
---@param path string
---@param later_path? string
---@param options? moonstep.SnapshotOptions
---@return table report
function client.heap(path, later_path, options)
    return native.heap(path, options and options.progress, later_path)
end

return client
