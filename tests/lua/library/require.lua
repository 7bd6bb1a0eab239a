-- `require` asks each searcher in turn, and remembers what it loads.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

print(package.config, package.cpath)
package.path, package.cpath = expect.scratch_path("?.lua"), expect.scratch_path("?.so")

local path = expect.scratch_file("module.lua", "return { ... }")
results(require("module")).are({ "module", path }, path)
assert(require("module") == package.loaded.module)
results(package.searchpath("a.module", "absent;" .. package.path, "a.", "")).are(path)
results(package.searchpath("a.b", "?.x;/?")).are(nil, "no file 'a/b.x'\n\tno file '/a/b'")

function package.preload.silent() end
function package.preload.own(name) package.loaded[name] = "stored" end
results(require("silent")).are(true, ":preload:")
same(require("own"), "stored")

expect.scratch_file("broken.lua", "return return")
expect.scratch_file("foreign.so", "not a library")
raises("error loading module 'broken' from file", require, "broken")
raises("error loading module 'foreign.part' from file", require, "foreign.part")
same(select(3, package.loadlib(expect.scratch_path("foreign.so"), "*")), "open")

package.searchers[5] = function(name) return "no luck with " .. name end
print((select(2, pcall(require, "a.b")):gsub(expect.scratch_path(""):gsub("%p", "%%%0"), "")))
