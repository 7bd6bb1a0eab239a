-- The Lua code here runs on every version from 5.1 on.
std = "max"
max_line_length = 100
exclude_files = { "build", "**/node_modules", "tests/e2e/fixtures/**/out" }

files["**/*.rockspec"] = { std = "rockspec" }
files[".luacheckrc"] = { std = "+luacheckrc" }
files["**/*_spec.lua"] = { std = "+busted" }

-- A program that exists to be debugged has variables that only the debugger reads, and shadows
-- names on purpose.
files["**/fixtures"] = { ignore = { "2", "3", "4", "54" } }
