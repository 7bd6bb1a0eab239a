rockspec_format = "3.0"
package = "moonstep"
version = "0.1.0-1"

-- The archive that `meson dist --formats gztar` makes, in the current folder.
source = { url = "file://moonstep-0.1.0.tar.gz" }

description = {
    summary = "A remote debugger for Lua that costs nothing until it stops",
    detailed = [[
        The modules "moonstep", a Debug Adapter Protocol server that runs inside the debugged
        process, and "moonstep.client", which drives one from a script. Building needs meson.
    ]],
    license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.1, < 5.6" }
external_dependencies = {
    CJSON = { header = "cjson/cJSON.h" },
    OPENSSL = { header = "openssl/ssl.h" },
    UV = { header = "uv.h" },
}

build = {
    type = "command",
    build_command = [[
        rm -rf build/rock &&
        meson setup build/rock -Db_lto=true -Dtests=false -Dlua_headers='$(LUA_INCDIR)' &&
        meson compile -C build/rock modules]],
    install_command = [[
        install -D build/rock/debugserver/moonstep-5.?.so '$(LIBDIR)/moonstep.so' &&
        install -D build/rock/clients/script/moonstep/client-5.?.so \
            '$(LIBDIR)/moonstep/client.so']],
    copy_directories = {},
}
