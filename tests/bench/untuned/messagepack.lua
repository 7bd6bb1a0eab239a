-- Debian's MessagePack, in pure Lua, packs and unpacks batches of orders.
local workload = require("tests.bench.workload")

-- Debian installs it up to Lua 5.3, whose version also runs on 5.4.
package.path = package.path .. ";/usr/share/lua/5.3/?.lua"
local messagepack = require("MessagePack")

local checksum = 0
for _ = 1, workload.size(100) do
    local orders = {}
    for id = 1, 100 do
        orders[id] = workload.order(id)
    end
    for _, order in ipairs(messagepack.unpack(messagepack.pack(orders))) do
        checksum = workload.mix(checksum, order.items[1].price * 4 + #order.customer.name)
    end
end
workload.report(checksum)
