-- Runtimes that were built for another system, and run here under wine or qemu.
-- tests/packages/portable describes them in the file that MOONSTEP_E2E_RUNTIMES names.

local foreign = {
    runtimes = os.getenv("MOONSTEP_E2E_RUNTIMES"),
    is_windows = os.getenv("MOONSTEP_E2E_SYSTEM") == "windows",
}

-- What a program has printed, with the line ends of this system. Wine's console hides the cursor
-- around each character, and draws a space by moving it.
function foreign.text(text)
    if not foreign.is_windows then
        return text
    end
    return (text:gsub("\r\n", "\n"):gsub("\27%[%?25[hl]", ""):gsub("\27%[K\27%[1C", " "))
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
