-- Debian's dkjson, in pure Lua, encodes and decodes a list of orders.
local workload = require("tests.bench.workload")
local json = require("dkjson")

local orders = {}
for id = 1, workload.size(3500) do
    orders[id] = workload.order(id)
end

local quantity = 0
for _, order in ipairs(json.decode(json.encode(orders, { indent = true }))) do
    quantity = quantity + order.items[1].quantity + #order.customer.note
end
workload.report(quantity)
