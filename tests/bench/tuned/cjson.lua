-- The C API: Debian's cjson walks and builds tables from C.
local workload = require("tests.bench.workload")
local json = require("cjson")

local orders = {}
for id = 1, workload.size(2000) do
    orders[id] = workload.order(id)
end

local length = 0
for _ = 1, 20 do
    local text = json.encode(orders)
    orders, length = json.decode(text), length + #text
end
workload.report(length, orders[#orders].customer.name)
