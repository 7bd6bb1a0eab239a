local dap = require("dap")
dap.adapters.moonstep = { type = "executable", command = "moonstep-cli", args = { "adapter" } }
dap.configurations.lua = {
    { type = "moonstep", request = "launch", name = "Debug this file", program = "${file}" },
    { type = "moonstep", request = "attach", name = "Attach to port 4711", port = 4711 },
}
