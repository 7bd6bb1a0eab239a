-- Strings, patterns and hashes: writes a web server's log, then summarises it.
local workload = require("tests.bench.workload")

local random = workload.random
local METHODS, STATUSES = { "GET", "GET", "GET", "POST", "PUT" }, { 200, 200, 200, 304, 404, 500 }

local lines = {}
for index = 1, workload.size(30000) do
    lines[index] = string.format('10.0.%d.%d [%02d:%02d] "%s /%s/%d?q=%s%%20%s" %d %d',
        random(8), random(250), random(23), random(59), METHODS[random(#METHODS)],
        workload.word(), random(9999), workload.word(), workload.word(),
        STATUSES[random(#STATUSES)], random(50000))
end
local log = table.concat(lines, "\n")

local function unescape(digits)
    return string.char(tonumber(digits, 16))
end

local bytes_by_client, routes, terms, failures = {}, {}, {}, 0
for line in log:gmatch("[^\n]+") do
    local client, method, target, status, bytes =
        line:match('^(%S+) %b[] "(%u+) ([^"]*)" (%d+) (%d+)$')
    bytes_by_client[client] = (bytes_by_client[client] or 0) + tonumber(bytes)
    local mark = target:find("?", 1, true)
    local route = method:lower() .. " " .. target:sub(1, mark - 1):gsub("%d+", ":id")
    routes[route] = (routes[route] or 0) + 1
    for term in target:sub(mark + 3):gsub("%%(%x%x)", unescape):gmatch("%a+") do
        terms[term] = (terms[term] or 0) + 1
    end
    if status:byte() >= 52 then
        failures = failures + 1
    end
end

local function summarise(counts)
    local keys, largest = 0, 0
    for _, count in pairs(counts) do
        keys, largest = keys + 1, math.max(largest, count)
    end
    workload.report(keys, largest)
end
summarise(bytes_by_client)
summarise(routes)
summarise(terms)
workload.report(failures)
