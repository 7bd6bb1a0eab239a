-- Runs busted, for "Debug Test".
local is_loaded, runner = pcall(require, "busted.runner")
if not is_loaded then
    io.stderr:write("Cannot load busted on ", _VERSION, ". Install it for that version, or give ",
        "another runtime, or env.LUA_PATH, in the setting moonstep.busted.\n", runner, "\n")
    os.exit(1)
end
runner({ standalone = false })
