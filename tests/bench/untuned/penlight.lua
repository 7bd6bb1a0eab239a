-- Debian's Penlight: lists, sets, string helpers, templates, XML and the pretty-printer.
local workload = require("tests.bench.workload")
local List = require("pl.List")
local Set = require("pl.Set")
local pretty = require("pl.pretty")
local stringx = require("pl.stringx")
local tablex = require("pl.tablex")
local template = require("pl.template")
local xml = require("pl.xml")

local invoice = assert(template.compile([[
<invoice id="$(order.id)" customer="$(title(order.customer.name))">
# for _, item in ipairs(order.items) do
  <item quantity="$(item.quantity)">$(item.product)</item>
# end
</invoice>]]))

local orders, checksum = List(), 0
for id = 1, workload.size(1800) do
    local order = workload.order(id)
    orders:append(tablex.deepcopy(order))
    assert(tablex.deepcompare(order, pretty.read(pretty.write(order))))
    local text = assert(invoice:render({ order = order, title = stringx.title, ipairs = ipairs }))
    checksum = workload.mix(checksum, #xml.parse(text, false, true):get_elements_with_name("item"))
    checksum = workload.mix(checksum, #stringx.splitlines(text):map(stringx.strip):join("|"))
end

local names = orders:filter(function(order) return order.paid end):map(function(order)
    return stringx.split(order.customer.name)[1]
end)
workload.report(checksum, Set.len(Set(names)), names:sorted()[1])
