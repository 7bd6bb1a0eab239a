-- Runtimes that were built for another system, and run here under wine or qemu.
-- tests/packages/portable describes them in the file that MOONSTEP_E2E_RUNTIMES names.

local foreign = {
    runtimes = os.getenv("MOONSTEP_E2E_RUNTIMES"),
    is_windows = os.getenv("MOONSTEP_E2E_SYSTEM") == "windows",
}

-- What a program has printed, with the line ends of this system.
function foreign.text(text)
    return foreign.is_windows and text:gsub("\r\n", "\n") or text
end

-- Under wine, drive Z is this system's root.
function foreign.windows_path(path)
    return "z:" .. path:gsub("/", "\\")
end

-- Changes the paths in a message to those of this system.
function foreign.translate(message)
    for key, value in pairs(foreign.is_windows and message or {}) do
        if type(value) == "table" then
            foreign.translate(value)
        elseif key == "path" and value:find("^z:\\") then
            message[key] = value:sub(3):gsub("\\", "/")
        end
    end
end

return foreign
