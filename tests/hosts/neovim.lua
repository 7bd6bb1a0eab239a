-- Neovim has its own LuaJIT and its own libuv.

local harness = require("harness")
local commands = require("harness.commands")
local compiled = require("harness.compiled")
local hosts = require("harness.hosts")
local unprepared = require("harness.unprepared")
local check = harness.check

local function require_neovim(t)
    if t:spawn({ "sh", "-c", "command -v nvim" }):wait().code ~= 0 then
        t:skip("nvim is not on PATH")
    end
end

local function start(t, wait, command)
    require_neovim(t)
    local environment = t:lua_environment()
    environment.HOME, environment.LSAN_OPTIONS = t.folder, "detect_leaks=0"
    local listen = ("lua require('moonstep').listen({ port = 0, wait = %s })"):format(wait)
    local neovim = t:spawn({
        "nvim", "--headless", "--clean", "--cmd", "set runtimepath+=.", "--cmd", listen,
        "-c", command,
    }, { env = environment })
    return neovim, hosts.attach(t, neovim)
end

harness.test("a plugin stops in a command and in a timer", { only = "luajit" }, function(t)
    t:write("plugin/greet.lua", [[
        vim.api.nvim_create_user_command("Greet", function(command)
            local greeting = "hello " .. command.args
            vim.api.nvim_buf_set_lines(0, 0, -1, false, { greeting }) -- @command
            vim.defer_fn(function()
                vim.cmd("write greeting.txt | quit") -- @timer
            end, 0)
        end, { nargs = 1 })
    ]])
    local neovim, session = start(t, true, "Greet you")
    session:break_at("command")
    session:break_at("timer")
    session:stopped_at("command", "breakpoint")
    check.equal({ session:evaluate("greeting, vim.fn.toupper('api')") }, { "hello you", "API" })
    local hover = session:request("evaluate", {
        expression = "vim.o.tabstop", context = "hover", frameId = session:frame().id,
    })
    check.equal({ hover.presentationHint.lazy, session:variables(hover)[1].value }, { true, "8" })
    session:setlocal(1, "greeting", "changed")
    session:continue()
    session:stopped_at("timer", "breakpoint")
    session:continue()
    neovim:finish()
    check.equal(t:read("greeting.txt"), "changed\n")
end)

local function starter(t)
    require_neovim(t)
    t:write("main.lua", [[
        require("moonstep").listen({ port = 0, wait = true })
        io.write((dofile("workload.lua")))
    ]])
    return function(environment)
        environment.HOME, environment.LSAN_OPTIONS = t.folder, "detect_leaks=0"
        local neovim = t:spawn({ "nvim", "--clean", "-l", "main.lua" }, { env = environment })
        return hosts.attach(t, neovim), function()
            return function()
                return (neovim:finish())
            end
        end
    end
end

harness.test("its LuaJIT compiles and hits as often as with hooks", { only = "luajit" }, function(t)
    compiled.compare_hits(t, 3, starter(t))
end)

harness.test("its LuaJIT overflows as it does without a debugger", { only = "luajit" }, function(t)
    compiled.overflow_stack(t, starter(t))
end)

harness.test("its LuaJIT stops once for each overflow", { only = "luajit" }, function(t)
    compiled.stop_at_overflows(t, starter(t))
end)

harness.test("its LuaJIT stops for errors while it records", { only = "luajit" }, function(t)
    compiled.stop_in_recordings(t, starter(t))
end)

harness.test("its LuaJIT's compiled loops can be paused", { only = "luajit" }, function(t)
    compiled.pause_loops(t, starter(t))
end)

-- It greets each line of its input, and says when it has started.
local function start_greeter(t)
    t:write("subject.lua", hosts.SUBJECT)
    t:write("greeter.lua", [[
        local subject = require("subject")
        io.stdout:setvbuf("line")
        local input = vim.uv.new_pipe()
        input:open(0)
        input:read_start(vim.schedule_wrap(function(_, line)
            io.write(subject.greet(vim.trim(line)), "\n")
        end))
        vim.defer_fn(function() io.write("ready\n") end, 0)
    ]])
    local neovim, session = start(t, false, "luafile greeter.lua")
    neovim.stdout:expect("ready\n")
    return neovim, session:start()
end

local API = "vim.api.nvim_buf_line_count(0) + vim.fn.strlen('ab') == 3"

harness.test("a breakpoint, a step, a reload and an error", { only = "luajit" }, function(t)
    local neovim, session = start_greeter(t)
    local function greet(name)
        return neovim:write(name .. "\n").stdout
    end
    hosts.exercise(t, session, { greet = greet, api = API, filter = "host" })
    neovim.stderr:expect("index local 'account'")
end)

harness.test("errors of its API, of assert and of the stack stop", { only = "luajit" }, function(t)
    t:write("errors.lua", [[
        local function descend() return 1 + descend() end -- @overflow
        for _, action in ipairs({
            function() vim.api.nvim_buf_line_count(99) end, -- @api
            function() vim.split(1) end, -- @library
            function() assert(nil, "text") end, -- @assert
            descend,
            function() vim.cmd("quit") end,
        }) do
            vim.schedule(action)
        end
    ]])
    local neovim, session = start(t, true, "luafile errors.lua")
    for _, mark in ipairs({ "api", "library", "assert", "overflow" }) do
        session:stopped_at(mark, "exception")
        session:continue()
    end
    neovim:finish()
end)

harness.test("an error that crosses Vimscript stops once", { only = "luajit" }, function(t)
    t:write("crossing.lua", [[
        vim.api.nvim_create_user_command("Fail", function()
            error("failed") -- @raise
        end, {})
        vim.schedule(function() vim.cmd("Fail") end)
        vim.schedule(function() vim.fn.execute("lua vim.cmd('Fail')") end)
        vim.schedule(function() vim.cmd("quit") end)
    ]])
    local neovim, session = start(t, true, "luafile crossing.lua")
    for _ = 1, 2 do
        session:stopped_at("raise", "exception")
        session:continue()
    end
    neovim:finish()
end)

harness.test("it answers with no key press", { only = "luajit" }, function(t)
    local _, session = start_greeter(t)
    check.equal(session:evaluate("vim.in_fast_event()"), false)
    hosts.exercise_idle(t, session, { api = API })
end)

-- The screen is one process, which starts the editor as another.
harness.test("exec gives Neovim a terminal, and stops in a plugin", { only = "luajit" }, function(t)
    require_neovim(t)
    t:write("plugin/greet.lua", [[
        vim.keymap.set("n", "q", function()
            vim.cmd.quit() -- @key
        end)
        vim.api.nvim_buf_set_lines(0, 0, -1, false, { "greetings" })
        vim.bo.modified = false
    ]])
    local screen, enter = commands.exec_on_terminal(t, "nvim --clean --cmd 'set runtimepath+=.'")
    enter(("break plugin/greet.lua:%d\r"):format(t:line("key")), "Breakpoint 1")
    enter("continue\r", "greetings")
    screen:write("q").stdout:expect("%-%-embed.*Breakpoint 1, ")
    enter("print vim.fn.getline(1):upper()\r", "GREETINGS")
    enter("continue\r", "exited with code 0")
    screen:finish()
end)

harness.test("an evaluation's end spares the callbacks inside it", { only = "luajit" }, function(t)
    t:write("waiting.lua", [[
        io.stdout:setvbuf("line")
        local function work()
            io.write("begun\n")
            local line = io.read()
            local total = 0
            for index = 1, 1e4 do total = total + vim.fn.abs(index) end
            io.write(line, " ", total, "\n")
        end
        vim.schedule(work)
        require("moonstep").breakpoint()
        io.write("resumed\n")
        vim.cmd("quit")
    ]])
    for _, code in ipairs({
        "vim.wait(1e9)",
        "coroutine.wrap(function() vim.wait(1e9, function() end) end)()",
        "while true do vim.cmd('sleep 10m') end",
        "vim.cmd('sleep 1000')",
    }) do
        local neovim, session = start(t, true, "luafile waiting.lua")
        session:wait()
        local request = session:send("evaluate", { expression = code, context = "repl" })
        neovim.stdout:expect("begun\n")
        session:request("cancel", { requestId = request })
        neovim:write("input\n")
        check.equal(session:response(request).success, false, code)
        session:continue()
        local output, errors = neovim:finish()
        check.equal(output, "begun\ninput 50005000\nresumed\n", code)
        check.lacks(errors, "cancelled", code)
    end
end)

harness.test("an idle editor with no debugger code is attached to", { only = "luajit" }, function(t)
    require_neovim(t)
    unprepared.require_attaching(t)
    t:write("subject.lua", hosts.SUBJECT)
    local environment = t:lua_environment()
    environment.HOME, environment.LUA_CPATH = t.folder, false
    local ready = "lua require('subject') vim.schedule(function() io.stderr:write('ready\\n') end)"
    local neovim = t:spawn({ "nvim", "--headless", "--clean", "-c", ready }, { env = environment })
    neovim.stderr:expect("ready\n")
    unprepared.await_sleep(neovim.pid)
    hosts.exercise_idle(t, t:attach({ pid = neovim.pid }):start(), { api = "vim.fn.abs(-1) == 1" })
end)

harness.test("Neovim's own waits and loops end with the client", { only = "luajit" }, function(t)
    t:write("waiting.lua", [[
        io.stdout:setvbuf("line")
        require("moonstep").breakpoint()
        vim.cmd("for i in range(5000) | let g:last = i | endfor")
        io.write("resumed ", vim.g.last, "\n")
        vim.cmd("quit")
    ]])
    for _, code in ipairs({
        "vim.fn.getchar()",
        "vim.fn.input('x')",
        "vim.cmd('while 1 | endwhile')",
        "vim.fn.system('sleep 1000')",
        "coroutine.wrap(function() vim.cmd('sleep 1000') end)()",
    }) do
        local neovim, session = start(t, true, "luafile waiting.lua")
        session:wait()
        session:send("evaluate", { expression = "io.write('begun\\n') " .. code, context = "repl" })
        neovim.stdout:expect("begun\n")
        session:close()
        check.matches(neovim:finish(), "resumed 4999\n$", code)
    end
end)

-- Gives a response that waits for a loop, and one whose loop yields until the first has come.
local function hold_nginx(t)
    local nginx = hosts.nginx(t, [[
        init_worker_by_lua_block { assert(require("moonstep").listen({ port = 0 })) }
        server {
            listen 127.0.0.1:$PORT;
            location / { content_by_lua_block { package[ngx.var.args]() } }
        }
    ]], {}, t:lua_environment())
    local session = hosts.attach(t, nginx):start()
    session:evaluate([[
        local is_done
        function package.hold()
            ngx.print(select(2, pcall(function() while true do ngx.update_time() end end)))
            is_done = true
        end
        function package.wait()
            io.stderr:write("waiting\n")
            repeat local was_done = is_done ngx.sleep(0.01) until was_done
            ngx.print("outlasted")
        end
    ]])
    session:detach()
    local yielding = hosts.get(t, nginx, "/?wait")
    nginx.stderr:expect("waiting\n")
    return hosts.get(t, nginx, "/?hold"), yielding
end

-- nginx is here so that the two hosts wait out the limit together.
harness.test("a typed loop ends after its client, as in nginx", { only = "luajit" }, function(t)
    local neovim, session = start(t, true, "lua io.stdout:setvbuf('line')")
    session:start()
    session:send("evaluate", { context = "repl", expression = [[
        vim.schedule(function() io.stderr:write("begun\n") while true do end end)
        vim.schedule(function() vim.cmd("quit") end)
    ]] })
    neovim.stderr:expect("begun\n")
    session:close()
    local held, yielding = hold_nginx(t)
    check.contains(select(2, neovim:finish()), "a typed loop was ended")
    check.contains(held:all(), "a typed loop was ended")
    check.matches(yielding:all(), "outlasted$")
end)
