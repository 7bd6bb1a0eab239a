-- Starts `moonstep-cli adapter`, and plays the editor.

local adapter = {}

-- Gives a session that has sent nothing, and the adapter's process.
function adapter.start(t, env)
    local process = t:spawn({ t.cli, "adapter" }, { raw = true, env = env })
    return t:connect({ input = process.from, output = process.to }), process
end

-- The launch arguments for a program on the test's runtime, with `more` added.
function adapter.configuration(t, source, more)
    local arguments = {
        program = t:write("main.lua", source).path,
        runtime = t.runtime.stock and t.runtime.program or nil,
        env = { LD_PRELOAD = t:lua_environment().LD_PRELOAD or require("moonstep.client").null },
    }
    for name, value in pairs(more or {}) do
        if name == "env" then
            value.LD_PRELOAD = arguments.env.LD_PRELOAD
        end
        arguments[name] = value
    end
    return arguments
end

-- Gives a session that is being configured, and the adapter's process.
function adapter.launch(t, source, more)
    local session, process = adapter.start(t)
    return session:begin("launch", adapter.configuration(t, source, more)), process
end

-- All that the console has shown of one category.
function adapter.output(session, category)
    local pieces = {}
    for _, message in ipairs(session.messages) do
        if message.event == "output" and message.body.category == (category or "stdout") then
            pieces[#pieces + 1] = message.body.output
        end
    end
    return table.concat(pieces)
end

-- Waits for the end of the session, and gives the exit code.
function adapter.finish(session)
    local code = session:start():event("exited").exitCode
    session:event("terminated")
    return code
end

return adapter
