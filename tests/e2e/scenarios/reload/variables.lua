-- The variables of the top level, what a reload adds, and what it refuses.

local harness = require("harness")
local reloading = require("harness.reloading")
local test, check = harness.test, harness.check
local run, edit = reloading.run, reloading.edit

local STORE = [[
local M = {}
local items = {}
local added = 0
local LIMIT = 3
function M.add(item)
    items[#items + 1] = item
    added = added + 1
end
function M.report()
    return #items .. " of " .. LIMIT
end
return M
]]

local REPORT = [[
local subject = require("subject")
subject.add("a")
collectgarbage()
pause()
subject.add("b")
print(subject.report(), subject.extra and subject.extra())
]]

test("a function may take up a variable that only another had, and drop one", function(t)
    local new = edit(STORE, '#items .. " of " .. LIMIT', 'LIMIT .. " " .. added')
    check.equal(run(t, { STORE, new }, REPORT), "3 2\tnil\n")
end)

test("a variable that no function uses for a while keeps its value", function(t)
    local without = edit(STORE, "added = added + 1", "")
    check.equal(run(t, { STORE, without, edit(STORE, "#items ..", "added ..") }, [[
        local subject = require("subject")
        subject.add("a")
        pause()
        collectgarbage()
        pause()
        subject.add("b")
        print(subject.report())
    ]]), "2 of 3\n")
end)

test("a variable that becomes assigned in a later reload is still shared", function(t)
    local third = edit(STORE, "added = added + 1", "LIMIT = LIMIT + 1")
    check.equal(run(t, { STORE, "\n" .. STORE, third }, "require('subject') pause()" .. REPORT),
        "2 of 4\tnil\n")
end)

test("new functions appear, with the new locals that they need", function(t)
    local new = edit(STORE, "function M.add", [[
        local concat = require("table").concat
        local SEPARATOR = "-" .. string.rep("=", 2)
        local unused = error
        local marks = { open = "<", close = function() return ">" end }
        local calls = 0
        local wrap
        local function repeated(text, count)
            return count == 0 and "" or text .. repeated(text, count - 1)
        end
        function wrap(text) return marks.open .. text .. repeated(marks.close(), 2) end
        M.version = 2
        function M.extra()
            calls = calls + 1
            return wrap(concat(items, SEPARATOR)) .. added .. calls .. M.version .. shout()
        end
        function shout() return "!" end
        function M.add]])
    local output, first, second = run(t, { STORE, new, edit(new, '"!"', '"?" .. calls') },
        REPORT .. "pause() print(subject.extra())")
    check.equal(output, "2 of 3\t<a-==b>>212!\n<a-==b>>222?2\n")
    reloading.check(first, {
        added = {
            "M.extra", "M.version", "SEPARATOR", "calls", "concat", "marks",
            "repeated", "shout", "wrap",
        },
    })
    check.equal(second.added, {})
end)

test("a module that returns a constructor, or was never required, gains functions", function(t)
    local old = "local function one() return 1 end\n"
        .. "return { one = one, two = function() return 2 end }"
    local new = "local function three() return 3 end\n"
        .. edit(old, "one,", "one, three = three, ['four'] = function() return one() + 3 end,")
    check.equal(run(t, { old, new }, [[
        local subject = dofile("subject.lua")
        pause()
        print(subject.one(), subject.two(), subject.three(), subject.four())
    ]]), "1\t2\t3\t4\n")
end)

test("a function that used no global gets those of its file", function(t)
    local old = "function one() return 1 end function two() return name end"
    local new = edit(old, "return 1", "return name") .. " function three() return name end"
    check.equal(run(t, { old, new }, [[
        local sandbox = { name = "sandbox" }
        local chunk = loadfile("subject.lua", "t", sandbox)
        ;(setfenv and setfenv(chunk, sandbox) or chunk)()
        chunk = nil
        pause()
        print(sandbox.one(), sandbox.three(), three)
    ]]), "sandbox\tsandbox\tnil\n")
end)

test("locals of one name in different blocks stay apart", function(t)
    local old = [[
        local M = {}
        do local count = 0 function M.up() count = count + 1 return count end end
        do local count = 100 function M.down() count = count - 1 return count end
        end
        return M
    ]]
    local new = edit(old, "end\n        end", "end function M.peek() return count end end")
    check.equal(run(t, { old, new }, [[
        local subject = require("subject")
        subject.up() subject.down()
        pause()
        print(subject.up(), subject.down(), subject.peek())
    ]]), "2\t98\t98\n")
end)

test("a local that has changed keeps its value, and a cleared field stays nil", function(t)
    local old = edit(STORE, "return M",
        "M.pending = {}\nfunction M.flush() M.pending = nil end\nreturn M")
    local output, response = run(t, { old, edit(old, "= 3", "= 4", "added = 0", "added = 7") },
        "require('subject').flush()" .. REPORT .. "print(subject.pending)")
    check.equal(output, "2 of 4\tnil\nnil\n")
    reloading.check(response, { changed = { "LIMIT" }, leftOut = { "added" } })
end)

test("a <const> is part of the code, and takes its new value", function(t)
    if t.runtime.version < "5.4" then
        t:skip("it has no <const>")
    end
    local old = edit(STORE, "LIMIT = 3", "BASE <const> = 1\nlocal LIMIT <const> = BASE + 2")
    local output, response = run(t, { old, edit(old, "= 1", "= 5") }, REPORT)
    check.equal(output, "2 of 7\tnil\n")
    reloading.check(response, { replaced = { "M.report" }, changed = { "BASE", "LIMIT" } })
end)

test("a new field whose value needs a call is left out", function(t)
    local new = edit(STORE, "return M", "M.extra = io.write('ran')\nreturn M")
    local output, response = run(t, { STORE, new }, REPORT)
    check.equal(output, "2 of 3\tnil\n")
    reloading.check(response, { leftOut = { "M.extra" } })
end)

-- Each also edits a function and adds one, and neither may show.
for reason, addition in pairs({
    ["subject.lua:9:"] = "local oops = = 1",
    ["'oops', whose value comes from a call"] = "local oops = io.write('ran')",
    ["'oops', which depends on line 10"] = "local oops = {}\nfor key = 1, 2 do oops[key] = key end",
    ["'oops', which depends on line 9"] = "local oops if M then function oops() end end",
    ["the definition of 'oops' at line 9 failed"] = "local oops = M.absent.field",
}) do
    test("a refusal changes nothing: " .. reason, function(t)
        local new = edit(STORE, "function M.report", addition .. "\nfunction M.report",
            '" of "', "oops", "return M", "function M.extra() end return M")
        local output, message = run(t, { STORE, new }, REPORT)
        check.contains(message, reason)
        check.equal(output, "2 of 3\tnil\n")
    end)
end

test("new locals may wait for one another 100 deep", function(t)
    local function chain(length)
        local locals = "local link = 1 " .. ("local link = link + 1 "):rep(length - 1)
        return edit(STORE, "function M.report", locals .. "function M.report", "#items ..",
            "link ..")
    end
    local output, message = run(t, { STORE, chain(101), chain(100) },
        "require('subject') pause()" .. REPORT)
    check.contains(message, "too long a chain")
    check.equal(output, "100 of 3\tnil\n")
end)

test("a closure cannot take up a local that it never captured", function(t)
    local old = "return function(kept, lost) return function() return kept end end"
    local output, message = run(t, { old, edit(old, "return kept", "return kept + lost") }, [[
        local get = require("subject")(1, 2)
        pause()
        print(get())
    ]])
    check.contains(message, "'lost', which the closures that exist have not captured")
    check.equal(output, "1\n")
end)

test("anonymous functions that cannot be told apart are refused", function(t)
    local output, message = run(t, {
        "on(function() return 1 end)",
        "on(function() return 2 end)\non(function() return 3 end)",
    }, "function on(given) handler = given end require('subject') pause() print(handler())")
    check.contains(message, "cannot tell what has become of the function that was at line 1")
    check.equal(output, "1\n")
end)

test("a file that ran twice keeps two states, and shares no variable between them", function(t)
    local second = edit(STORE, '" of "', '"/"')
    local output, _, message = run(t, { STORE, second, edit(second, "#items ..", "added ..") }, [[
        local one, other = dofile("subject.lua"), dofile("subject.lua")
        one.add("a")
        pause()
        pause()
        print(one.report(), other.report())
    ]])
    check.contains(message, "the file has run more than once")
    check.equal(output, "1/3\t0/3\n")
end)

test("a file that the program loads afresh starts from its new variables", function(t)
    local third = edit(STORE, "#items ..", "added ..")
    check.equal(run(t, { STORE, STORE, third }, [[
        local subject = dofile("subject.lua")
        subject.add("a")
        pause()
        subject = dofile("subject.lua")
        collectgarbage()
        pause()
        print(subject.report())
    ]]), "0 of 3\n")
end)

test("a stock Lua waits for a loop over a table with functions as keys", function(t)
    local old = "return function(action) action() return 'old' end"
    local output, answer = run(t, { old, edit(old, "old", "new") }, [[
        for listener in pairs({ [require("subject")] = true }) do listener(pause) end
        print(require("subject")(os.time))
    ]])
    check.equal(output, t.runtime.stock and "old\n" or "new\n")
    if t.runtime.stock then
        check.contains(answer, "reload once the loop has ended")
    end
end)

test("a request that names nothing loaded, or is malformed, says so", function(t)
    local session, _, path = reloading.start(t, STORE, REPORT)
    local other = t:write("other.lua", "return 1").path
    check.raises("is not loaded", session.reload, session, other)
    check.raises("source", session.request, session, "moonstep/reload", { text = "" })
    check.raises("text", session.reload, session, path, 7)
    check.raises("binary", session.reload, session, path, "\27Lua")
    os.remove(path)
    check.raises("cannot read the file", session.reload, session, path)
end)

test("a literal local does not take the value of a field that is now defined by it", function(t)
    local old = edit(STORE, "return M", "M.size = 1\nreturn M")
    local new = edit(old, "M.size = 1",
        "local SIZE = 2\nM.size = SIZE\nfunction M.extra() return SIZE end")
    local output, response = run(t, { old, new }, REPORT)
    check.equal(output, "2 of 3\t2\n")
    reloading.check(response, { added = { "SIZE", "M.extra" }, changed = { "M.size" } })
end)

test("a later reload names only the functions that it changes", function(t)
    local second = edit(STORE, '" of "', '" in "')
    local _, _, same, changed = run(t, { STORE, second, second, edit(second, "d + 1", "d + 2") },
        "require('subject') pause() pause() pause()")
    reloading.check(same, {})
    reloading.check(changed, { replaced = { "M.add" } })
end)
