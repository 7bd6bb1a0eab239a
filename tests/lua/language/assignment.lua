-- All values are computed before any is assigned, and lists are adjusted to fit.
local expect = require("expect")
local same, results = expect.same, expect.results

local function three()
    return 1, 2, 3
end

local index, list = 1, {}
index, list[index] = index + 1, "first"
results(index, list).are(2, { "first" })

local old = list
list[1], list = "changed", "replaced"
results(old, list).are({ "changed" }, "replaced")

results(three(), three()).are(1, 1, 2, 3)
results((three())).are(1)
same({ three(), three(), nil }, { 1, 1 })
same({ [1] = "keyed", name = true, three() }, { 1, 2, 3, name = true }) -- luacheck: ignore 314
same(#load("return {" .. ("0,"):rep(20000) .. "...}")(three()), 20003)
