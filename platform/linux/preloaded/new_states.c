/* Wrappers of the two functions that make a state, for hosts that have Lua in a library. */
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <string.h>

#include "platform/linux/preloaded/modules.h"

/* The seed is Lua 5.5's, and the others ignore it. */
void *lua_newstate(void *allocate, void *data, unsigned seed);
void *luaL_newstate(void);

/* One of the two calls the other. */
static _Thread_local bool is_inside_wrapper;

static bool is_ours(const void *function) {
    Dl_info own;
    Dl_info other;
    return dladdr((const void *)is_ours, &own) && dladdr(function, &other) &&
           own.dli_fbase == other.dli_fbase;
}

/* Looks in the object that holds the address, and in the libraries that it needs. */
static void *find_from(const void *address, const char *name) {
    void *holder = modules_open_holder(address);
    void *function = holder ? dlsym(holder, name) : NULL;
    if (holder) {
        dlclose(holder);
    }
    return function && !is_ours(function) ? function : NULL;
}

typedef struct ObjectSearch {
    int skipped;
    const void *address;
} ObjectSearch;

static int take_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    ObjectSearch *search = context;
    search->address = object->dlpi_phdr;
    return search->skipped-- == 0;
}

/* No library may be opened during the loader's walk, so each object takes a walk of its own. */
static void *find_anywhere(const char *name) {
    void *function = NULL;
    ObjectSearch search = {0};
    for (int index = 1; !function && dl_iterate_phdr(take_object, &search); index++) {
        function = find_from(search.address, name);
        search.skipped = index;
    }
    return function;
}

/* The function that the loader would have chosen. That is the global one, unless the caller needs
 * another version of Lua, whose symbols have versions too. A tail call hides its caller. */
static void *find_original(const char *name, const void *caller) {
    void *global = dlsym(RTLD_NEXT, name);
    void *own = find_from(caller, name);
    bool needs_own = own && own != global &&
                     (!global || modules_lua_version(own) != modules_lua_version(global));
    void *original = needs_own ? own : global ? global : find_anywhere(name);
    dlerror();
    return original;
}

/* With no original, a program has only looked for Lua by name. It is told that no state was made.
 */
void *lua_newstate(void *allocate, void *data, unsigned seed) {
    void *original = find_original("lua_newstate", __builtin_return_address(0));
    void *state = original ? ((__typeof__(lua_newstate) *)original)(allocate, data, seed) : NULL;
    if (state && !is_inside_wrapper) {
        modules_offer_state(state, original);
    }
    return state;
}

void *luaL_newstate(void) {
    void *original = find_original("luaL_newstate", __builtin_return_address(0));
    is_inside_wrapper = true;
    void *state = original ? ((__typeof__(luaL_newstate) *)original)() : NULL;
    is_inside_wrapper = false;
    if (state) {
        modules_offer_state(state, original);
    }
    return state;
}
