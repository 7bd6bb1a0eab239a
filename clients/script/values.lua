-- Converts between Lua values and the protocol's exact values.

local native = (...).native

local values = {}

---A table, function, userdata or coroutine of the debugged program. It is valid until the program
---resumes.
---@class moonstep.Remote
---@field type string
---@field reference integer
---@field display string
---@field address string
local Remote = {}

---@return string
function Remote:__tostring()
    return self.display
end

---@param other moonstep.Remote
---@return boolean
function Remote:__eq(other)
    return self.address == other.address
end

local Expression = {}

local NOT_FINITE = { inf = math.huge, ["-inf"] = -math.huge, nan = 0 / 0 }
local LARGEST_EXACT_INTEGER = 2 ^ 53
local number_type = rawget(math, "type")

---Stands for whatever `code` evaluates to in the debugged program.
---@param code string
---@return table
function values.expression(code)
    return setmetatable({ expression = code }, Expression)
end

---@param value any
---@return boolean
function values.is_remote(value)
    return getmetatable(value) == Remote
end

---@param number number
---@return table
local function encode_number(number)
    if number_type then
        if number_type(number) == "integer" then
            return { type = "integer", value = tostring(number) }
        end
    elseif number % 1 == 0 and math.abs(number) <= LARGEST_EXACT_INTEGER then
        return { type = "integer", value = ("%.0f"):format(number) }
    end
    -- The locale may have put something else for the decimal point.
    local text = ("%.17g"):format(number):gsub("[^%w+-]+", ".")
    return { type = "float", value = number ~= number and "nan" or text }
end

---@param value any
---@return table exact
function values.encode(value)
    local kind = type(value)
    if kind == "nil" or kind == "boolean" then
        return { type = kind, value = value }
    elseif kind == "number" then
        return encode_number(value)
    elseif kind == "string" then
        return { type = kind, base64 = native.to_base64(value) }
    elseif values.is_remote(value) then
        return { reference = value.reference }
    elseif getmetatable(value) == Expression then
        return value
    end
    error(("a %s of this process cannot be sent: use client.expression"):format(kind), 0)
end

---@param exact? table
---@return any
function values.decode(exact)
    if exact == nil then
        return nil
    elseif exact.type == "integer" then
        return tonumber(exact.value)
    elseif exact.type == "float" then
        -- The exponent keeps a whole number a float, and the sign of a zero.
        return NOT_FINITE[exact.value] or tonumber(exact.value .. "e0") or tonumber(exact.value)
    elseif exact.base64 then
        return native.from_base64(exact.base64)
    elseif exact.display then
        return setmetatable(exact, Remote)
    end
    return exact.value
end

return values
