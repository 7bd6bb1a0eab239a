-- The section on what a host pays to embed the VM.

local measure = require("runner.measure")
local report = require("runner.report")

local function compile_module(context)
    local module = context:write("embedding.so", "").path
    local compiler = context:spawn({
        "cc", "-O2", "-shared", "-fPIC", "-I" .. context.root .. "/vm/include",
        measure.FOLDER .. "/fixtures/embedding.c", "-o", module,
    })
    compiler:wait(measure.PATIENCE)
    compiler:finish()
    return module
end

local function compare(context, options)
    local module, outputs = compile_module(context), {}
    for index, runtime in ipairs({ measure.LUA, measure.MOONSTEP }) do
        local process = context:spawn({
            runtime.program, measure.FOLDER .. "/fixtures/footprint.lua", module,
            tostring(options.scale),
        })
        process:wait(measure.PATIENCE)
        outputs[index] = process:finish():gmatch("([^\n]+)\t(%d+)")
    end
    for label, theirs in outputs[1] do
        local _, ours = outputs[2]()
        report.row(label, { theirs / 1024, ours / 1024, ours / theirs },
            { "%.0f KB", "%.0f KB", report.RATIO },
            { at_most = label:find("states") and 1.25 or 1.5, column = 3 })
    end
end

return {
    footprint = function(options)
        report.heading("footprint: resident memory, the smallest allocator cap, and the C stack",
            { "lua5.4", "moonstep", "ratio" })
        measure.within(measure.LUA, compare, options)
    end,
}
