-- Starts whole commands under the debugger, from the terminal and from an editor.

local adapter = require("harness.adapter")
local terminal = require("harness.terminal")

local commands = {}

-- No variable leads a host to our modules. A sanitizer would report the leaks of shells and hosts.
function commands.environment(more)
    local environment = {
        LD_PRELOAD = os.getenv("MOONSTEP_SANITIZER_RUNTIME"),
        LSAN_OPTIONS = "detect_leaks=0",
    }
    for name, value in pairs(more or {}) do
        environment[name] = value
    end
    return environment
end

function commands.exec_words(t, command)
    return { t.cli, "exec", table.unpack(command) }
end

-- Pipes `input` to `exec`, and requires that its output has `pieces` in order. Gives both outputs.
function commands.exec(t, command, input, pieces, options)
    options = options or {}
    local output, errors = t:spawn(commands.exec_words(t, command), {
        input = input:gsub("@(%w+)", function(mark)
            return t:line(mark)
        end),
        env = commands.environment(options.env),
    }):finish(options.code)
    terminal.check(t, output, pieces)
    return output, errors
end

-- Runs `exec` with these words of the shell's on a terminal. Gives the process, and a function that
-- types at the next prompt and waits for a pattern.
function commands.exec_on_terminal(t, words)
    local line = 'stty rows 24 cols 80; exec "$CLI" exec ' .. words
    local screen = t:spawn({ "script", "-qec", line, "/dev/null" }, {
        env = commands.environment({
            TERM = "xterm", HOME = t.folder, NO_COLOR = "1", CLI = t.cli, SHELL = "/bin/sh",
        }),
    })
    return screen, function(keys, expected)
        screen.stdout:expect("%(moonstep%) ")
        screen:write(keys).stdout:expect(expected)
    end
end

-- Gives an editor's session that is being configured, and the adapter's process.
function commands.launch(t, command, more)
    local session, process = adapter.start(t)
    more = more or {}
    more.command, more.env = command, commands.environment(more.env)
    return session:begin("launch", more), process
end

-- Does what an editor does at `startDebugging`, and gives the new session, being configured.
function commands.start_child_session(t, parent)
    local asked
    parent:serve("startDebugging", function(arguments)
        asked = arguments
    end)
    return adapter.start(t):begin(asked.request, asked.configuration), asked.configuration
end

return commands
