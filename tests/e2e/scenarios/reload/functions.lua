-- Which closures take which code.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

local COUNTER = [[
local M = {}
local count = 0
io.write("loaded ")
function M.bump()
    count = count + 1
    return count
end
function M.get() return count end
return M
]]

local BUMP_TWICE = [[
local subject = require("subject")
subject.bump()
pause()
print(subject.bump(), subject.get())
]]

test("a function takes the new code and keeps its upvalues", function(t)
    local output, response = run(t, { COUNTER, edit(COUNTER, "+ 1", "+ 10") }, BUMP_TWICE)
    check.equal(output, "loaded 11\t11\n")
    reloading.check(response, { replaced = { "M.bump" } })
end)

for name, convert in pairs({
    ["CRLF line ends"] = function(text)
        return (text:gsub("\n", "\r\n"))
    end,
    ["a byte order mark"] = function(text)
        return "\u{FEFF}" .. text
    end,
    ["a first line for the shell"] = function(text)
        return "#!/usr/bin/lua\n" .. text
    end,
    ["other scripts and no last line end"] = function(text)
        return "-- счётчик 計数\n" .. text:sub(1, -2)
    end,
}) do
    test("a file with " .. name .. " reloads, on its true lines", function(t)
        local text = convert(edit(COUNTER, "return count", "return debug.getinfo(1).currentline"))
        local line = select(2, text:match("^.*currentline"):gsub("\n", "")) + 1
        local old = name:find("CRLF") and convert(COUNTER) or COUNTER
        check.equal(run(t, { old, text }, BUMP_TWICE), "loaded " .. line .. "\t2\n")
    end)
end

test("closures take it wherever they are held", function(t)
    local output = run(t, { COUNTER, edit(COUNTER, "+ 1", "+ 10") }, [[
        local subject = require("subject")
        local held, keyed = subject.bump, { [subject.bump] = "key" }
        local meta = setmetatable({}, { __call = subject.bump })
        local unstarted = coroutine.wrap(subject.bump)
        local suspended = coroutine.wrap(function(own) coroutine.yield() return own() end)
        suspended(subject.bump)
        local enclosed = (function(inner) return function() return inner() end end)(subject.bump)
        debug.getregistry().callback = subject.bump
        pause()
        print(held(), next(keyed)(), meta(), unstarted(), suspended(), enclosed())
        print(debug.getregistry().callback(), keyed[subject.bump], held == subject.bump)
    ]])
    check.equal(output, "loaded 10\t20\t30\t40\t50\t60\n70\tkey\ttrue\n")
end)

test("methods of one name go to their own classes, in any order", function(t)
    local cat = "local Cat = {}\nCat.__index = Cat\n"
        .. "function Cat:speak(mark) return self.name .. ' 1' .. mark end\n"
    local dog = "local Dog = {}\nDog.__index = Dog\n"
        .. "function Dog:speak() return self.name .. ' 2' end\n"
    local result = "return { Cat = Cat, Dog = Dog }"
    local output, response = run(t, {
        cat .. dog .. result,
        edit(dog, " 2", " 1") .. edit(cat, " 1", " 2") .. result,
    }, [[
        local subject = require("subject")
        local cat = setmetatable({ name = "cat" }, subject.Cat)
        local dog = setmetatable({ name = "dog" }, subject.Dog)
        pause()
        print(cat:speak("!"), dog:speak("?"))
    ]])
    check.equal(output, "cat 2!\tdog 1\n")
    reloading.check(response, { replaced = { "Cat:speak", "Dog:speak" } })
end)

local FACTORY = [[
local M = {}
function M.counter(step)
    local total = 0
    local function get() return total end
    return function() total = total + step return total end, get
end
return M
]]

test("closures of inner functions keep their own upvalues, through several reloads", function(t)
    local second = edit(FACTORY, "total + step", "total + 10 * step")
    local third = edit(second, "local M", "\n\nlocal M", "get() return ", "get() return -")
    local output, response = run(t, { FACTORY, second, third, FACTORY }, [[
        local subject = require("subject")
        local one, get_one = subject.counter(1)
        local two = subject.counter(2)
        one()
        pause()
        local three, get_three = subject.counter(3)
        print(one(), two(), three(), get_one())
        pause()
        print(one(), get_one(), get_three())
        pause()
        print(one(), three(), get_one())
    ]])
    check.equal(output, "11\t20\t30\t11\n21\t-21\t-30\n22\t33\t22\n")
    reloading.check(response, { replaced = { "M.counter", "the function at line 5" } })
end)

test("a function is not taken for the one inside it, on the same line", function(t)
    local old = "return function(own) return function() return own end end"
    check.equal(run(t, { old, edit(old, "return own", "return -own") }, [[
        local get = require("subject")(1)
        collectgarbage()
        pause()
        print(get(), require("subject")(2)())
    ]]), "-1\t-2\n")
end)

test("a closure whose maker has been collected takes it too", function(t)
    local old = [[
        local function make()
            local calls = 0
            return function() calls = calls + 1 return "old " .. calls end
        end
        return { next = make() }
    ]]
    check.equal(run(t, { old, edit(old, "old", "new") }, [[
        local subject = require("subject")
        subject.next()
        collectgarbage()
        collectgarbage()
        pause()
        print(subject.next())
    ]]), "new 2\n")
end)

test("an inner function that uses nothing of its collected maker does not become that", function(t)
    local old = "local function make() return function() return 'old', 'text', 'here' end end "
        .. "return { make() }"
    check.equal(run(t, { old, "\n" .. old, edit(old, "old", "new") }, [[
        local get = require("subject")[1]
        collectgarbage()
        pause()
        print((get()))
        pause()
        print((get()))
    ]]), "old\nnew\n")
end)

test("a callback whose body is wrapped in a function becomes the wrapper", function(t)
    check.equal(run(t, {
        "on(function() return 'body' end)",
        "on(function() return pcall(function() return 'body' end) end)",
    }, [[
        local handler
        function on(given) handler = given end
        require("subject")
        collectgarbage()
        pause()
        print(handler())
    ]]), "true\tbody\n")
end)

local HANDLERS = [[
on("open", function(door) return "opened " .. door end)
on("close", function(window) return "closed " .. window end)
on("ring", function() return 1 end)
]]

local FIRE = [[
local handlers = {}
function on(name, handler) handlers[name] = handler end
require("subject")
collectgarbage()
pause()
print(handlers.open("a"), handlers.close("b"), handlers.ring(), handlers.knock)
]]

test("a callback is known by the call that registers it", function(t)
    local new = edit(HANDLERS, "opened", "x", "closed", "y", "return 1", "return 2")
    check.equal(run(t, { HANDLERS, new }, FIRE), "x a\ty b\t2\tnil\n")
end)

test("a callback is known by that call when it moves", function(t)
    check.equal(run(t, { HANDLERS, [[
        on("ring", function() return 1 end)
        on("knock", function(guest) return guest end)
        on("close", function(window) return "closed " .. window .. "!" end)
        on("open", function(door) return "opened " .. door:upper() end)
    ]] }, FIRE), "opened A\tclosed b!\t1\tnil\n")
end)

test("a callback that is registered for something else is another function", function(t)
    local renamed = edit(HANDLERS, '"ring"', '"knock"')
    local output, first, second, third = run(t,
        { HANDLERS, renamed, edit(renamed, "return 1", "return 2"), edit(HANDLERS, "1", "3") },
        edit(FIRE, "pause()", "for _ = 1, 2 do pause() io.write(handlers.ring()) end pause()"))
    check.equal(output, "11opened a\tclosed b\t3\tnil\n")
    reloading.check_left_out(first, 3, "it is new or edited")
    reloading.check_left_out(first, 3, "it is no longer in the file")
    reloading.check_left_out(first, 3, "keeps its old code")
    reloading.check_left_out(second, 3, "it is new or edited")
    reloading.check(third, { replaced = { "the function at line 3" } })
end)

for kind, form in pairs({
    ["a record"] = "register({ name = %q, run = %s })",
    ["a record in a list"] = "for _, r in ipairs({ { name = %q, run = %s } }) do register(r) end",
    ["a call's result"] = "named(%q)(%s)",
    ["a key"] = "handlers[key(%q)] = %s",
    ["a branch"] = "for _, name in ipairs(names) do if name == %q then named(name)(%s) end end",
}) do
    test("nor does another take its place in " .. kind, function(t)
        local function text(name, word)
            return form:format(name, ("function() return %q end"):format(word))
        end
        local versions = { text("quit", "a"), text("quit", "b"), text("wipe", "c") }
        local output, edited, other = run(t, versions, [[
            handlers, names = {}, { "quit" }
            function key(name) return name end
            function register(record) handlers[record.name] = record.run end
            function named(name) return function(run) handlers[name] = run end end
            require("subject")
            for _ = 1, 2 do pause() io.write(handlers.quit()) end
        ]])
        check.equal(output, "bb")
        check.equal({ #edited.replaced, edited.leftOut }, { 1, {} })
        reloading.check_left_out(other, 1, "keeps its old code")
    end)
end

test("a function takes the code of the branch that ran", function(t)
    local first = "function M.f() return 'first 1' end"
    local second = "function M.f() return 'second 1' end"
    local function text(one, other)
        return ("local M = {}\nif mode == 1 then %s elseif mode == 2 then %s end return M")
            :format(one, other)
    end
    local new = text(edit(first, "first", "second"), edit(second, "second 1", "first 2"))
    local output, response = run(t, { text(first, second), new },
        "mode = 2 local subject = require('subject') pause() print(subject.f())")
    check.equal(output, "first 2\n")
    reloading.check(response, { replaced = { "M.f" } })
end)

test("blocks that change places keep their own locals", function(t)
    local block = "do local n = %d local function get() return n + %d end M.%s = get end\n"
    local function text(first, second)
        return "local M = {}\n" .. first .. second .. "return M"
    end
    check.equal(run(t, {
        text(block:format(10, 1, "a"), block:format(20, 2, "b")),
        text(block:format(40, 3, "b"), block:format(30, 4, "a")),
    }, "local subject = require('subject') pause() print(subject.a(), subject.b())"), "34\t43\n")
end)

test("an edit of a function that ran only as the file loaded is named", function(t)
    local old = "local function build() return 1 end\nlocal M = { size = build() }\nreturn M"
    local _, response = run(t, { old, edit(old, "1", "2") },
        "require('subject') collectgarbage() pause()")
    reloading.check_left_out(response, 1, "nothing holds it")
    reloading.check_left_out(response, 2, "computed from something that has changed")
end)

test("a name that comes to mean another local is refused", function(t)
    local old = "local n = 1\nreturn function() return function() return n end end"
    local output, message = run(t, { old, edit(old, "function()", "function() local n = 2") },
        "local get = require('subject')() pause() print(get())")
    check.contains(message, "'n' now means another local")
    check.equal(output, "1\n")
end)

test("functions with the same code on one line are told apart by name", function(t)
    local old = "return { open = function() return 0 end, close = function() return 0 end }"
    check.equal(run(t, { old, edit(old, "0", "1", "0", "2") }, [[
        local subject = require("subject")
        pause()
        print(subject.open(), subject.close())
    ]]), "1\t2\n")
end)

test("a function that the program has swapped for another keeps to its own code", function(t)
    local old = [[
        local M = {}
        function M.update() return "running" end
        function M.paused() return "paused" end
        function M.pause() M.saved, M.update = M.update, M.paused end
        return M
    ]]
    check.equal(run(t, { old, edit(old, '"running"', '"running" .. 2') }, [[
        local subject = require("subject")
        subject.pause()
        pause()
        print(subject.update(), subject.saved())
    ]]), "paused\trunning2\n")
end)

test("a removed function keeps its code, and does not become the one in its place", function(t)
    local new = edit(COUNTER, "M.get() return count", "M.negated() return -count")
    local output, response = run(t, { COUNTER, new }, BUMP_TWICE .. "print(subject.negated())")
    check.equal(output, "loaded 2\t2\n-2\n")
    reloading.check(response, { added = { "M.negated" }, leftOut = { "M.get" } })
end)

test("a running frame finishes on the old code, and shares its upvalues with the new", function(t)
    local old = [[
        local M, total = {}, 0
        function M.add(callback)
            callback()
            total = total + 1
            return "old " .. total
        end
        return M
    ]]
    check.equal(run(t, { old, edit(old, "+ 1", "+ 10", "old", "new") }, [[
        local subject = require("subject")
        print(subject.add(pause), subject.add(os.time))
    ]]), "old 1\tnew 11\n")
end)

test("a function that has run hot takes the new code", function(t)
    local old = [[
        local M, step = {}, 1
        local function add(total) return total + step end
        function M.sum() local total = 0 for _ = 1, 1000 do total = add(total) end return total end
        return M
    ]]
    check.equal(run(t, { old, edit(old, "return total +", "step = step + 1 return total +") }, [[
        local subject = require("subject")
        subject.sum()
        pause()
        print(subject.sum())
    ]]), "501500\n")
end)

test("every kind of statement is read", function(t)
    local old = [==[
        local M = { [ [[long]] ] = function(...) return select("#", ...) end; 1e-3, .5, -0x10 }
        local seen = 0
        function M.all(list)
            local out = {} --[[ function end ]] local text = "function \" end"
            for index = 1, #list, 1 do out[#out + 1] = list[index] end
            for _, item in ipairs { 1 } do seen = seen + item end
            repeat local seen = true until seen
            while not (#text < 0 or true) do break end
            if seen == 0 then return elseif seen ~= 1 then return nil; else do end end
            return table.concat(out, "") .. ("old"):upper() .. seen
        end
        return M
    ]==]
    local modern = {
        ["5.2"] = "goto done ::done::",
        ["5.3"] = "local bits = ~seen << 1 >> 1 // 1 & 3 | 4",
        ["5.4"] = "local guard <close>, limit <const> = nil, 1",
        ["5.5"] = "global <const> * global extra local <const> one, two = 1, 2",
    }
    local new = edit(old, '"old"', '"new"', "while", (modern[t.runtime.version] or "") .. " while")
    check.equal(run(t, { old, edit(new, '...) end', '...) + 1 end') }, [[
        local subject = require("subject")
        pause()
        print(subject.all({ "a", "b" }), subject.long(1))
    ]]), "abNEW1\t2\n")
end)
