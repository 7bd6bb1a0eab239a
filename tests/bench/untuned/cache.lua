-- Hashes with string keys that come and go: a least-recently-used cache.
local workload = require("tests.bench.workload")

local Cache = {}
Cache.__index = Cache

function Cache.new(capacity)
    local ring = {}
    ring.newer, ring.older = ring, ring
    return setmetatable({ entries = {}, ring = ring, free = capacity }, Cache)
end

local function unlink(entry)
    entry.newer.older, entry.older.newer = entry.older, entry.newer
end

function Cache:touch(entry)
    local ring = self.ring
    entry.newer, entry.older = ring, ring.older
    ring.older.newer = entry
    ring.older = entry
end

function Cache:get(key)
    local entry = self.entries[key]
    if entry then
        unlink(entry)
        self:touch(entry)
        return entry.value
    end
end

function Cache:put(key, value)
    if self.free == 0 then
        local oldest = self.ring.newer
        unlink(oldest)
        self.entries[oldest.key] = nil
    else
        self.free = self.free - 1
    end
    local entry = { key = key, value = value }
    self.entries[key] = entry
    self:touch(entry)
end

local capacity = workload.size(3000)
local cache, hits = Cache.new(capacity), 0
for request = 1, capacity * 100 do
    local key = "user:" .. workload.random(workload.random(capacity * 4))
    if cache:get(key) then
        hits = hits + 1
    else
        cache:put(key, request)
    end
end
workload.report(hits)
