-- Debian's luacheck checks Penlight's sources.
local workload = require("tests.bench.workload")

-- Debian installs luacheck for Lua 5.1 alone, though it runs on every version.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"
local luacheck = require("luacheck")

local MODULES = { "List", "stringx", "tablex", "pretty", "Date", "path", "seq", "lexer" }
local sources = {}
for index = 1, workload.size(12) do
    local name = "pl." .. MODULES[(index - 1) % #MODULES + 1]
    local file = assert(io.open(assert(package.searchpath(name, package.path))))
    sources[index] = file:read("*a")
    file:close()
end

local report = luacheck.check_strings(sources, { std = "lua51", max_line_length = 80 })
workload.report(report.warnings, report.errors, report.fatals)
