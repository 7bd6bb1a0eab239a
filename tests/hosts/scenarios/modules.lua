-- Debian's C modules, compiled for its own Lua, work on our VM.

local harness = require("harness")
local check = harness.check

local function module_test(name, source)
    harness.test(name, { only = "moonstep" }, function(t)
        local script = t:write("main.lua", source).path
        local expected = t:spawn({ "lua5.4", script }):finish()
        check.matches(expected, "%S")
        check.equal(t:spawn({ t.runtime.program, script }):finish(), expected)
    end)
end

module_test("lpeg matches, captures and raises", [[
    local lpeg, re = require("lpeg"), require("re")
    local number = lpeg.R("09") ^ 1 / tonumber
    local list = lpeg.P({ "(" * lpeg.Ct((number + lpeg.V(1) + " ") ^ 0) * ")" })
    print(list:match("(1 (2 3) 4)")[2][2], list:match("(1"))
    print(#lpeg.Ct(lpeg.C(1) ^ 0):match(("x"):rep(50000)))
    print(#lpeg.Cs((lpeg.P("a") / "bb" + 1) ^ 0):match(("ab"):rep(5000)))
    print(lpeg.Cmt(lpeg.C(2), function(_, at, text) return at, text:upper() end):match("abc"))
    print(re.gsub("hello world", "[aeiou]", "."), pcall(lpeg.match, lpeg.P(1) / error, "x"))
    collectgarbage()
]])

module_test("cjson encodes, decodes and raises", [[
    local json = require("cjson")
    local value = json.decode('{"list":[1,2.5,null,"\\u20ac"],"nested":{"on":true}}')
    print(json.encode(value.list), value.list[3] == json.null, json.encode(value.nested))
    print(pcall(json.decode, "{"))
    print(pcall(json.encode, { print }))
    print(require("cjson.safe").new().decode(("["):rep(5000)))
]])

module_test("lfs walks folders and uses our file handles", [[
    local lfs = require("lfs")
    assert(lfs.mkdir("folder"))
    local file <close> = assert(io.open("folder/file", "w"))
    print(lfs.lock(file, "w"), file:write("12345"):flush() ~= nil, lfs.unlock(file))
    for name in lfs.dir("folder") do
        if name == "file" then
            print(name, lfs.attributes("folder/file").size, lfs.attributes("folder", "mode"))
        end
    end
    print(lfs.rmdir("folder"))
    print(os.remove("folder/file"), lfs.rmdir("folder"))
]])

module_test("luv runs callbacks, coroutines and states on other threads", [[
    local uv = require("luv")
    local function sleep()
        local timer, resume = uv.new_timer(), coroutine.running()
        timer:start(0, 0, function()
            timer:close()
            assert(coroutine.resume(resume, "woken"))
        end)
        return coroutine.yield()
    end
    coroutine.wrap(function() print(sleep(), sleep()) end)()
    uv.run()
    uv.new_thread(function(text) print(text:upper()) end, "another state"):join()
    uv.new_work(function(a, b) return a * b end, print):queue(6, 7)
    uv.run()
]])

module_test("luasocket talks over loopback", [[
    local socket, mime = require("socket"), require("mime")
    local listener = assert(socket.bind("127.0.0.1", 0))
    local near = assert(socket.connect("127.0.0.1", (select(2, listener:getsockname()))))
    local far = assert(listener:accept())
    near:send("line\n" .. ("x"):rep(9000))
    print(#socket.select({ far }, nil), far:receive("*l"), #far:receive(9000))
    near:close()
    print(far:receive())
    print(mime.b64("moonstep"), socket.protect(function() socket.try(nil, "caught") end)())
]])
