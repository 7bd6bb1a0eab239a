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

test("anonymous functions are known by their order", function(t)
    local new = edit(HANDLERS, "opened", "x", "closed", "y", "return 1", "return 2")
    check.equal(run(t, { HANDLERS, new }, FIRE), "x a\ty b\t2\tnil\n")
end)

test("anonymous functions are known by their likeness when they move", function(t)
    check.equal(run(t, { HANDLERS, [[
        on("ring", function() return 1 end)
        on("knock", function(guest) return guest end)
        on("close", function(window) return "closed " .. window .. "!" end)
        on("open", function(door) return "opened " .. door:upper() end)
    ]] }, FIRE), "opened A\tclosed b!\t1\tnil\n")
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
    reloading.check(response, { added = { "M.negated" }, leftOut = { "get" } })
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
