-- What a test is given: its runtime, a scratch folder, and ways to start programs and connect to
-- them. Everything made through it is cleaned up, and examined, when the test ends.

local uv = require("luv")
local open_session = require("harness.session")
local Process = require("harness.process")
local Socket = require("harness.socket")
local schema = require("harness.schema")

local HERE, BUILD = os.getenv("MOONSTEP_E2E"), os.getenv("MOONSTEP_BUILD")
local SHOWN_MESSAGES, SHOWN_BYTES = 12, 600

local Context = {
    root = uv.fs_realpath(HERE .. "/../.."),
    build = BUILD,
    cli = BUILD .. "/clients/moonstep-cli",
}
Context.__index = Context

local function merged(...)
    local result = {}
    for _, fields in ipairs({ ... }) do
        for name, value in pairs(fields) do
            result[name] = value
        end
    end
    return result
end

local function joined(...)
    local result = {}
    for _, list in ipairs({ ... }) do
        table.move(list, 1, #list, #result + 1, result)
    end
    return result
end

local function entries(folder)
    local listing = uv.fs_scandir(folder)
    return function()
        return listing and uv.fs_scandir_next(listing)
    end
end

local function remove(path)
    if uv.fs_lstat(path).type == "directory" then
        uv.fs_chmod(path, tonumber("700", 8))
        for name in entries(path) do
            remove(path .. "/" .. name)
        end
    end
    os.remove(path)
end

local function make_folders(path)
    if not uv.fs_stat(path) then
        make_folders(path:match("(.*)/"))
        assert(uv.fs_mkdir(path, tonumber("755", 8)))
    end
end

function Context.new(runtime, verbose)
    local scratch = uv.fs_realpath(assert(uv.fs_mkdtemp(uv.os_tmpdir() .. "/moonstep-XXXXXX")))
    make_folders(scratch .. "/work")
    -- A test sees the records of its own servers only, and leaves none behind.
    uv.os_setenv("MOONSTEP_RUNTIME_DIR", scratch .. "/records")
    return setmetatable({
        runtime = runtime,
        verbose = verbose,
        scratch = scratch,
        folder = scratch .. "/work",
        marks = {},
        processes = {},
        deferred = {},
        recent = {},
    }, Context)
end

-- Files

function Context:read(path)
    local file <close> = assert(io.open(self:path(path), "rb"))
    return file:read("a")
end

function Context:path(name)
    return name:find("^/") and name or self.folder .. "/" .. name
end

-- Learns the marks of a file: a comment "-- @name" marks its line.
function Context:source(path)
    local source, line = { path = self:path(path), marks = {} }, 0
    for text in (self:read(path) .. "\n"):gmatch("(.-)\n") do
        line = line + 1
        for name in (text:match("[-/][-/] (@.*)") or ""):gmatch("@([%w_]+)") do
            source.marks[name] = { name = name, path = source.path, line = line }
            self.marks[name] = source.marks[name]
        end
    end
    return source
end

function Context:write(name, text)
    local path = self:path(name)
    make_folders(path:match("(.*)/"))
    local file = assert(io.open(path, "wb"))
    assert(file:write(text))
    assert(file:close())
    return self:source(path)
end

function Context:fixture(name)
    return self:source(HERE .. "/fixtures/" .. name)
end

function Context:mark(mark)
    return type(mark) == "table" and mark or self.marks[mark] or error("no mark @" .. mark, 2)
end

function Context:line(mark)
    return self:mark(mark).line
end

-- Processes

-- The variables with which a stock Lua, or a host of one, finds and can load our modules.
function Context:lua_environment()
    if not self.runtime.stock then
        return {}
    end
    local server = self.runtime.module:gsub("moonstep([^/]*)$", "?%1")
    return {
        LUA_CPATH = ("%s;%s/clients/script/?-%s.so;;"):format(server, BUILD, self.runtime.version),
        LD_PRELOAD = os.getenv("MOONSTEP_SANITIZER_RUNTIME"),
    }
end

local function base_environment(context)
    local environment = uv.os_environ()
    for name in pairs(environment) do
        if name:find("^LUA_") or name == "LD_PRELOAD" or name:find("^MOONSTEP_TOKEN") then
            environment[name] = nil
        end
    end
    local report = context.scratch .. "/report"
    for _, name in ipairs({ "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS" }) do
        environment[name] = (environment[name] or "") .. ":log_path=" .. report
    end
    return environment
end

function Context:spawn(command, options)
    options = merged(options or {})
    options.env = merged(base_environment(self), options.env or {})
    options.cwd = self:path(options.cwd or self.folder)
    local process = Process.spawn(command, options)
    table.insert(self.processes, process)
    if options.input then
        process:write(options.input):close_input()
    end
    return process
end

local LAUNCHER = Context.root .. "/clients/launch/launcher.lua"

local function listening_options(runtime, options)
    local wait = options.wait ~= false
    if options.listen == false then
        return {}
    elseif not runtime.stock then
        return { "--listen", "0", wait and "--wait" or nil }
    elseif options.guarded then
        return { "-e", ("return assert(loadfile(%q))(%q)"):format(LAUNCHER, runtime.module) }
    end
    return { "-e", ("assert(require('moonstep').listen({port = 0, wait = %s}))"):format(wait) }
end

local Program = setmetatable({}, Process)
Program.__index = Program

function Program:await_port()
    self.port = tonumber(self.stderr:expect("moonstep: listening on %S+:(%d+)\n"))
    return self.port
end

function Program:attach(options)
    return self.test:attach(merged({ port = self.port }, options or {}))
end

function Program:connect(options)
    return self.test:connect(merged({ port = self.port }, options or {}))
end

function Program:socket(host)
    return self.test:socket(self.port, host)
end

function Context:launch(options)
    options = type(options) == "string" and { source = options } or options
    for name, text in pairs(options.files or {}) do
        self:write(name, text)
    end
    local source = options.fixture and self:fixture(options.fixture)
        or options.source and self:write(options.name or "main.lua", options.source)
    local script = { options.script or source and source.path }
    local words = joined(options.options or {}, script, options.args or {})
    local listening = listening_options(self.runtime, options)
    local command = joined(options.wrapper or {}, { self.runtime.program }, listening, words)
    local environment = merged(self:lua_environment(), options.env or {})
    local program = self:spawn(command, merged(options, { env = environment }))
    setmetatable(program, Program).test = self
    program.path, program.marks = source and source.path, source and source.marks
    if options.listen ~= false then
        program:await_port()
    end
    return program
end

-- Launches, attaches, sets a breakpoint at each mark, and waits for the first stop.
function Context:debug(options, ...)
    local program = self:launch(options)
    local session = program:attach(type(options) == "table" and options.attach or nil)
    for _, mark in ipairs({ ... }) do
        session:break_at(mark)
    end
    return session, program, session:wait()
end

-- Connections

function Context:trace(json)
    schema.submit(json)
    table.insert(self.recent, json:sub(1, SHOWN_BYTES))
    if #self.recent > SHOWN_MESSAGES then
        table.remove(self.recent, 1)
    end
    if self.verbose then
        print("# <- " .. json)
    end
end

function Context:attach(options)
    return open_session(self, "attach", merged(options))
end

function Context:connect(options)
    return open_session(self, "connect", merged(options))
end

function Context:socket(port, host)
    local socket = Socket.connect(port, host, function(_, json)
        self:trace(json)
    end)
    self:defer(function()
        socket:close()
    end)
    return socket
end

-- The end of a test

-- Debian's Lua packages, such as luv and busted, end at 5.4.
function Context:require_debian_modules()
    if self.runtime.version == "5.5" then
        self:skip("Debian has no modules for this Lua")
    end
end

function Context.skip(_, reason)
    error({ skip = reason })
end

function Context:defer(action)
    table.insert(self.deferred, 1, action)
end

-- Gives the faults that the test itself could not see.
function Context:close()
    local faults = {}
    for _, process in ipairs(self.processes) do
        local crash = process:reap()
        faults[#faults + 1] = crash and process.command[1] .. " crashed with " .. crash
    end
    for _, action in ipairs(self.deferred) do
        local succeeded, problem = pcall(action)
        faults[#faults + 1] = not succeeded and problem or nil
    end
    for name in entries(self.scratch) do
        faults[#faults + 1] = name:find("^report") and self:read(self.scratch .. "/" .. name) or nil
    end
    remove(self.scratch)
    return joined(faults, schema.faults())
end

-- What helps to understand a failure.
function Context:evidence()
    local parts = { "last messages:\n" .. table.concat(self.recent, "\n") }
    for _, process in ipairs(self.processes) do
        parts[#parts + 1] = "$ " .. table.concat(process.command, " ")
        for _, stream in ipairs({ process.stderr, process.stdout }) do
            parts[#parts + 1] = stream.name .. ": " .. stream:text():sub(-2 * SHOWN_BYTES)
        end
    end
    return table.concat(parts, "\n")
end

return Context
