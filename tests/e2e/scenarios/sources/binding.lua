-- When a breakpoint is verified, where it lands, and what it says while it is not.

local harness = require("harness")
local test, check = harness.test, harness.check

local MODULE = [[
local module = {}
function module.greet(name)
    if name then
        name = name:upper()
    end -- @end_of_if
    local text = "hello " .. name -- @after_if
    -- @comment

    return text -- @inside
end
return module
]]

local function last_event(session, name)
    for index = #session.messages, 1, -1 do
        if session.messages[index].event == name then
            return session.messages[index].body
        end
    end
end

local function console_text(session)
    local pieces = {}
    for _, message in ipairs(session.messages) do
        if message.event == "output" and message.body.category == "console" then
            pieces[#pieces + 1] = message.body.output
        end
    end
    return table.concat(pieces)
end

local function debug_with_module(t, source, ...)
    return t:debug({ files = { ["lib/greeter.lua"] = MODULE }, source = source }, ...)
end

test("an unbound breakpoint names the nearest chunks, and is verified on load", function(t)
    t:write("old/greeter.lua", "return function() end")
    local session = debug_with_module(t, [[
        local old = require("old.greeter")
        local greeter = require("lib.greeter") -- @before
        greeter.greet("you", old)
    ]], "before")
    local breakpoint = session:break_at("inside")
    check.equal(breakpoint.verified, false)
    check.matches(breakpoint.message, "Nearest chunks: '%./old/greeter%.lua'")

    session:continue():stopped_at("inside")
    check.like(last_event(session, "breakpoint").breakpoint,
        { id = breakpoint.id, verified = true, line = t:line("inside") })
end)

test("a breakpoint in a module that was loaded earlier verifies at once", function(t)
    local session = debug_with_module(t, [[
        local greeter = require("lib.greeter")
        collectgarbage()
        greeter.greet("you") -- @loaded
    ]], "loaded")
    check.like(session:break_at("inside"), { verified = true, line = t:line("inside") })
    session:continue():stopped_at("inside")
end)

test("a line without code moves to the next that has some", function(t)
    local session = debug_with_module(t, [[
        local greeter = require("lib.greeter")
        greeter.greet("you") -- @loaded
    ]], "loaded")
    check.like(session:break_at("end_of_if"), { verified = true, line = t:line("after_if") })
    check.like(session:break_at("comment"), { verified = true, line = t:line("inside") })
    session:continue():stopped_at("after_if")
    session:continue():stopped_at("inside")
end)

test("breakpointLocations lists the lines with code", function(t)
    local session = debug_with_module(t, [[
        local greeter = require("lib.greeter")
        greeter.greet("you") -- @loaded
    ]], "loaded")
    local lines = {}
    for _, location in ipairs(session:request("breakpointLocations", {
        source = { path = t:mark("inside").path },
        line = t:line("end_of_if"),
        endLine = t:line("inside"),
    }).breakpoints) do
        lines[location.line] = true
    end
    check.equal(lines, { [t:line("after_if")] = true, [t:line("inside")] = true })
end)

test("loaded files are listed, and announced as they come", function(t)
    local session, program = debug_with_module(t, [[
        local greeter = require("lib.greeter") -- @before
        greeter.greet("you") -- @loaded
    ]], "before", "loaded")
    local function loaded_paths()
        local paths = {}
        for _, source in ipairs(session:request("loadedSources").sources) do
            paths[source.path or "none"] = source.path and true
        end
        return paths
    end
    local module = t:mark("inside").path
    check.equal(loaded_paths(), { [program.path] = true })
    session:continue():stopped_at("loaded")
    check.equal(loaded_paths(), { [program.path] = true, [module] = true })
    check.like(last_event(session, "loadedSource"), { reason = "new", source = { path = module } })
end)

test("a file that was edited after it was loaded is warned of", function(t)
    local session = debug_with_module(t, [[
        local greeter = require("lib.greeter")
        greeter.greet("you") -- @loaded
    ]], "loaded")
    session:break_at("inside")
    check.lacks(console_text(session), "changed on disk")
    t:write("lib/greeter.lua", MODULE .. "-- edited\n")
    session:continue():stopped_at("inside")
    check.contains(console_text(session), t:mark("inside").path .. " has changed on disk")
end)

test("a file that is edited and loaded again binds by its new lines", function(t)
    t:write("plugin.lua", "return 1 -- @old\n")
    local session = t:debug([[
        dofile("plugin.lua")
        dofile("plugin.lua") -- @again
    ]], "old", "again")
    session:continue():stopped_at("again")
    t:write("plugin.lua", "local a = 1\n\nreturn a -- @new\n")
    session:set_breakpoints(t:mark("new").path, { t:line("new") })
    session:continue():stopped_at("new")
end)

local CODE = "\n\n---@type number\nlocal answer = 42\n\nreturn answer"
local ANSWER_LINE, RETURN_LINE = 4, 6

test("a loaded string is served by reference, and takes breakpoints", function(t)
    local session = t:debug(([[
        local chunk = (loadstring or load)(%q)
        chunk() -- @call
    ]]):format(CODE), "call")
    local stop = session:step_in()
    local source = stop.frame.source
    check.equal({ stop.path, stop.line }, { nil, ANSWER_LINE })
    local request = { source = source, sourceReference = source.sourceReference }
    check.equal(session:request("source", request).content, CODE)
    check.like(session:breakpoint(source, RETURN_LINE - 1), { verified = true, line = RETURN_LINE })
    check.like(session:continue():wait(), { reason = "breakpoint", line = RETURN_LINE })
end)

for _, name in ipairs({ "=plugin", "@archive/plugin.lua" }) do
    test("code named " .. name .. " is served without a file", {
        skip = { stock = "it does not keep the text" },
    }, function(t)
        local program = ("local chunk = load(%q, %q)\nchunk() -- @call"):format(CODE, name)
        local session = t:debug(program, "call")
        local source = session:step_in().frame.source
        check.equal({ source.name, source.path }, { name:sub(2) })
        check.equal(session:request("source", source).content, CODE)
    end)
end

test("the code of -e is served by reference", function(t)
    local code = "local moonstep = require('moonstep')\n"
        .. "moonstep.listen({ port = 0, wait = true })\n\n"
        .. "moonstep.breakpoint()\nprint('done')"
    local program = t:launch({ listen = false, options = { "-e", code } })
    program:await_port()
    local session = program:attach()
    local source = session:wait().frame.source
    check.equal(source.path, nil)
    check.equal(session:request("source", source).content, code)
end)

local function compile(t, name, strip)
    local dump = "io.open('%s.luac', 'wb'):write(string.dump(loadfile('%s.lua'), %s))"
    t:spawn({ t.runtime.program, "-e", dump:format(name, name, strip) }):finish()
end

test("a file that is not loaded is not blamed on the interpreter's own bytecode", function(t)
    t:write("later.lua", "return 1 -- @later")
    local session = t:debug("print(1) -- @stop", "stop")
    local message = session:break_at("later").message
    check.contains(message, "not loaded yet")
    check.lacks(message, "stripped")
end)

local NO_STRIP = "its string.dump cannot strip"

test("stripped code has frames, and its breakpoints say what is missing", {
    skip = { ["lua5.1"] = NO_STRIP, ["lua5.2"] = NO_STRIP },
}, function(t)
    t:write("secret.lua", "return function(visit)\n    visit() -- @inside\nend\n")
    compile(t, "secret", true)
    local session, program = t:debug([[
        local run = dofile("secret.luac")
        run(function()
            print("visited") -- @visited
        end)
        print("done")
    ]], "visited")
    check.equal(session:frame(2).source, nil)
    check.equal(session:frame(3).source.path, program.path)
    local breakpoint = session:break_at("inside")
    check.equal(breakpoint.verified, false)
    check.contains(breakpoint.message, "debug information is missing")
    check.equal(session:step_out().path, program.path)
    session:detach()
    check.equal(program:finish(), "visited\ndone\n")
end)

test("bytecode with its debug information binds to its source", function(t)
    t:write("module.lua", "local count = 1\nreturn count -- @inside\n")
    compile(t, "module", false)
    t:debug("dofile('module.luac')", "inside"):stopped_at("inside")
end)

test("a program that loads strings without end keeps a bounded list", function(t)
    local session = t:debug([[
        for index = 1, 25000 do
            (loadstring or load)("return " .. index)()
        end
        collectgarbage()
        print("done") -- @done
    ]], "done")
    check.equal(#session:request("loadedSources").sources < 12000, true)
end)
