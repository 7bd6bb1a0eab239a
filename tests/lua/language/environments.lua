-- Free names are fields of whichever `_ENV` is in scope.
local expect = require("expect")
local same, raises = expect.same, expect.raises

local sandbox = { input = 2 }
same(load("output = input * 2; return print", "sandboxed", "t", sandbox)(), nil)
same(sandbox, { input = 2, output = 4 })
same(load("local _ENV = { x = 1 } return (function() return x end)()")(), 1)
raises("attempt to index a nil value (upvalue '_ENV')", load("return x", "empty", "t", nil))
