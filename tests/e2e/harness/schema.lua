-- Has messages checked against the schema that MOONSTEP_DAP_SCHEMA names, by one process that
-- serves the whole run.

local Process = require("harness.process")

local schema = {}

local VALIDATE = os.getenv("MOONSTEP_E2E") .. "/harness/validate.py"

local path = os.getenv("MOONSTEP_DAP_SCHEMA")
local validator

function schema.submit(json)
    if path and path ~= "" then
        -- Debian's Python, since the one on PATH may not see Debian's packages.
        local command = { "/usr/bin/python3", VALIDATE, path }
        validator = validator or Process.spawn(command, { env = { LC_ALL = "C.UTF-8" } })
        validator:write(json .. "\n")
    end
end

-- Gives the faults in what was submitted since the last call.
function schema.faults()
    local faults = {}
    if validator then
        validator:write("\n")
        repeat
            local answered, line = pcall(validator.stdout.line, validator.stdout)
            if not answered then
                return { "the validator failed: " .. line .. "\n" .. validator.stderr:text() }
            end
            faults[#faults + 1] = line ~= "" and "against the schema: " .. line or nil
        until line == ""
    end
    return faults
end

function schema.close()
    if validator then
        validator:reap()
    end
end

return schema
