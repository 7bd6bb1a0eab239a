#include "sources/libraries.h"

#include <string.h>

#include "sources/path.h"
#include "text/array.h"

/* Those of LuaRocks, distributions, OpenResty and Neovim. */
static const char *const folders[] = {
    "/share/lua/",
    "/lib/luarocks/",
    "/openresty/lualib/",
    "/share/nvim/runtime/",
};

/* Those of LÖVE and Neovim. */
static const char *const prefixes[] = {"[love ", "vim/"};

bool library_is_installed(const char *path) {
    /* Fennel is one file, which projects keep wherever they like. */
    const char *name = path_base_name(path);
    bool is_found = strcmp(name, "fennel") == 0 || strcmp(name, "fennel.lua") == 0;
    for (size_t index = 0; index < COUNT_OF(folders); index++) {
        is_found |= strstr(path, folders[index]) != NULL;
    }
    return is_found;
}

bool library_is_built_in(const char *name) {
    bool is_found = false;
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        is_found |= strncmp(name, prefixes[index], strlen(prefixes[index])) == 0;
    }
    return is_found;
}
