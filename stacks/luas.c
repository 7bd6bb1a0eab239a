#include "stacks/luas.h"

#include <stdio.h>
#include <string.h>

#include "platform/process_objects.h"
#include "stacks/layouts.h"

#define SPELLING(symbol) #symbol
#define NAME_OF(symbol) SPELLING(symbol)

enum {
    /* The release comes this early in `lua_ident`, which is always longer. */
    IDENT_PREFIX = 32,
};

static KnownLua stock_lua(const LuaLayout *layout) {
    KnownLua lua = {.name = "LuaJIT", .has_layout = true, .layout = *layout};
    if (layout->family == FAMILY_PUC) {
        snprintf(lua.name, sizeof lua.name, "Lua 5.%d", layout->minor_version);
    }
    return lua;
}

void luas_add_stock(KnownLuas *luas) {
    for (size_t index = 0; index < STOCK_LAYOUT_COUNT; index++) {
        (void)ARRAY_PUSH(luas, stock_lua(&stock_layouts[index]));
    }
}

static KnownLua find_stock_lua(LayoutFamily family, long minor_version) {
    for (size_t index = 0; index < STOCK_LAYOUT_COUNT; index++) {
        const LuaLayout *layout = &stock_layouts[index];
        if (layout->family == family && layout->minor_version == minor_version) {
            return stock_lua(layout);
        }
    }
    return (KnownLua){.name = "Lua"};
}

/* `lua_ident` holds a text such as "$LuaVersion: Lua 5.4.4  Copyright". */
static KnownLua identify_puc(const LoadedObject *object) {
    char ident[IDENT_PREFIX + 1] = "";
    object_read(object, object_find_symbol(object, "lua_ident"), ident, IDENT_PREFIX);
    const char *name = strstr(ident, "Lua 5.");
    if (!name) {
        return find_stock_lua(FAMILY_PUC, object_find_symbol(object, "lua_setfenv") ? 1 : 0);
    }
    KnownLua lua = find_stock_lua(FAMILY_PUC, strtol(name + strlen("Lua 5."), NULL, 10));
    size_t length = strlen("Lua ") + strspn(name + strlen("Lua "), "0123456789.");
    snprintf(lua.name, sizeof lua.name, "%.*s", (int)length, name);
    return lua;
}

/* The description comes from another process. These are the members that are divided by. */
static bool is_usable(const LuaLayout *layout) {
    return layout->family == FAMILY_MOONSTEP && layout->value_size > 0 && layout->frame.size > 0 &&
           layout->prototype.instruction_size > 0;
}

static void identify(void *luas, const LoadedObject *object) {
    if (!object_find_symbol(object, "lua_sethook")) {
        return;
    }
    KnownLua lua = {.name = "Moonstep"};
    if (object_find_symbol(object, "moonstep_listen")) {
        uint64_t layout = object_find_symbol(object, NAME_OF(LAYOUT_SYMBOL));
        lua.has_layout =
            object_read(object, layout, &lua.layout, sizeof lua.layout) && is_usable(&lua.layout);
    } else if (object_find_symbol(object, "luaJIT_setmode")) {
        lua = find_stock_lua(FAMILY_LUAJIT, 1);
    } else {
        lua = identify_puc(object);
    }
    (void)ARRAY_PUSH((KnownLuas *)luas, lua);
}

int luas_find_exported(int pid, KnownLuas *luas) {
    return process_visit_objects(pid, identify, luas);
}
