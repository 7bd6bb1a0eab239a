-- A coroutine can yield inside protected calls, metamethods and iterators.
local expect = require("expect")
local results, raises = expect.results, expect.raises

local yield = coroutine.yield
local function ask()
    return yield()
end
local object = setmetatable({}, {
    __index = ask, __add = ask, __concat = ask, __lt = ask, __len = ask, __close = ask,
    __pairs = function() return next, { ask() } end,
})

-- Answers each yield with its number.
local function drive(body)
    local thread, count = coroutine.create(body), 0
    local outcome = table.pack(coroutine.resume(thread))
    while coroutine.status(thread) == "suspended" do
        count = count + 1
        outcome = table.pack(coroutine.resume(thread, count))
    end
    return table.unpack(outcome, 1, outcome.n)
end

results(drive(function()
    return object.key, object + 1, "a" .. object .. "b", object < object, #object
end)).are(true, 1, 2, "a3", true, 5)
results(drive(function()
    return pcall(function() error(ask()) end)
end)).are(true, false, 1)
results(drive(function()
    local _ <close> = object
    for _, value in pairs(object) do
        for answer in ask do -- luacheck: ignore 512
            return value, answer
        end
    end
end)).are(true, 1, 2)
local path = expect.scratch_file("yields.lua", "return coroutine.yield()")
results(drive(function() return dofile(path) end)).are(true, 1)
raises("attempt to yield across a C-call boundary", coroutine.wrap(table.sort), { 1, 2 }, yield)
