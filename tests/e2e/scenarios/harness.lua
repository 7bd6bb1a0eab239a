-- The checks that the harness makes behind every test can fail.

local harness = require("harness")
local Context = require("harness.context")
local schema = require("harness.schema")
local test, check = harness.test, harness.check

local ONCE = { only = "moonstep" }

test("a message that breaks its own definition is a fault", ONCE, function(t)
    if not os.getenv("MOONSTEP_DAP_SCHEMA") then
        t:skip("MOONSTEP_DAP_SCHEMA is not set")
    end
    for _, json in ipairs({
        '{"seq":1,"type":"event","event":"stopped","body":{}}',
        '{"seq":1,"type":"event","event":"invented"}',
        '{"seq":1,"type":"event","event":"output","body":{"output":"\255"}}',
        '{"seq":1,"type":"response","request_seq":1,"command":"next","success":false}',
    }) do
        schema.submit(json)
        check.equal(#schema.faults(), 1, json)
    end
end)

test("a crash is a fault, with the sanitizer's report if there is one", ONCE, function(t)
    local inner = Context.new(t.runtime)
    inner:launch(""):signal("sigsegv"):wait()
    local expected = os.getenv("MOONSTEP_SANITIZER_RUNTIME") and "Sanitizer" or "SIGSEGV"
    check.contains(table.concat(inner:close()), expected)
end)
