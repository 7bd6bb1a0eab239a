-- Each operator finds its metamethod, and a change to a metatable takes effect at once.
local expect = require("expect")
local same, results, raises = expect.same, expect.results, expect.raises

local meta = {}
local object, other = setmetatable({}, meta), setmetatable({}, meta)
for event, operator in pairs({
    add = "+", sub = "-", mul = "*", div = "/", mod = "%", pow = "^", idiv = "//",
    band = "&", bor = "|", bxor = "~", shl = "<<", shr = ">>", concat = "..",
}) do
    meta["__" .. event] = function(left, right)
        return event .. " " .. type(left) .. " " .. type(right)
    end
    local apply = load(("local x = ... return x %s 1, 1 %s x"):format(operator, operator))
    results(apply(object)).are(event .. " table number", event .. " number table")
end

assert(object ~= other)
function meta.__eq() return "truthy" end
function meta.__lt(left) return left == 1 end
function meta.__len() return "any value" end
function meta.__call(_, ...) return ... end
results(object == other, object == 1, 1 < object, object < 1).are(true, false, true, false)
results(#object, object(1, 2)).are("any value", 1, 2)
same(object <= 1, false) -- Without __le, this is `not (1 < object)`.

local function read()
    return object.field
end
same(read(), nil)
meta.__index = setmetatable({}, { __index = { field = "inherited" } })
same(read(), "inherited")
meta.__index = function(_, key) return key end
same(read(), "field")
meta.__newindex = other
rawset(other, "field", 0)
object.field = "redirected"
results(rawget(object, "field"), rawget(other, "field")).are(nil, "redirected")
meta.__index = object
raises("'__index' chain too long", read)
