#include "platform/linux/preloaded/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "platform/lua_version.h"
#include "platform/preload.h"

enum {
    INVITATION_LIMIT = 256,
};

/* Copies, since a host that sets its title overwrites the environment's strings. */
static char invitation[INVITATION_LIMIT];
static char modules_pattern[PATH_MAX];

bool modules_prepare(void) {
    if (modules_pattern[0]) {
        return true;
    }
    const char *invited = secure_getenv(PRELOAD_INVITATION_VARIABLE);
    const char *pattern = secure_getenv(PRELOAD_MODULES_VARIABLE);
    bool is_wanted = (invited && invited[0]) || secure_getenv(PRELOAD_CRASH_VARIABLE);
    if (is_wanted && pattern && strchr(pattern, '?') && strlen(pattern) < sizeof modules_pattern) {
        (void)snprintf(modules_pattern, sizeof modules_pattern, "%s", pattern);
        (void)snprintf(invitation, sizeof invitation, "%s", invited ? invited : "");
    }
    return modules_pattern[0] != '\0';
}

static const void *base_of(const void *address) {
    Dl_info object;
    return address && dladdr(address, &object) ? object.dli_fbase : NULL;
}

static void *open_holder(const void *address, int flags) {
    Dl_info object;
    if (!dladdr(address, &object)) {
        return NULL;
    }
    bool is_program = object.dli_fbase == base_of((const void *)getauxval(AT_ENTRY));
    return dlopen(is_program ? NULL : object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | flags);
}

void *modules_open_holder(const void *address) {
    return open_holder(address, RTLD_LOCAL);
}

/* A handle also finds what other objects define, and one of those may be another Lua. */
void *modules_find_beside(const void *function, const char *name) {
    void *holder = modules_open_holder(function);
    void *found = holder ? dlsym(holder, name) : NULL;
    if (holder) {
        dlclose(holder);
    }
    return found && base_of(found) == base_of(function) ? found : NULL;
}

static bool exports(void *function, const char *name) {
    return modules_find_beside(function, name) != NULL;
}

bool modules_is_own_vm(const void *function) {
    return exports((void *)function, "moonstep_listen");
}

int modules_lua_version(const void *function) {
    return lua_version_minor(exports, (void *)function);
}

static PreloadEntry *refuse(const char *reason) {
    static atomic_flag has_refused = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_refused)) {
        dprintf(STDERR_FILENO, "moonstep: cannot debug a Lua state of %s (process %d): %s\n",
                program_invocation_short_name, getpid(), reason);
    }
    return NULL;
}

/* The module takes Lua's API from the global scope, which a plug-in's Lua must first be put in. */
static bool make_global(const void *function) {
    if (!dlsym(RTLD_DEFAULT, "lua_sethook")) {
        open_holder(function, RTLD_GLOBAL);
    }
    return base_of(dlsym(RTLD_DEFAULT, "lua_sethook")) == base_of(function);
}

static PreloadEntry *load_entry(const void *function) {
    int minor = modules_lua_version(function);
    if (minor == 0) {
        return refuse("it does not export the API of Lua 5.1 to 5.5 or LuaJIT");
    }
    if (!make_global(function)) {
        return refuse("the process has two Luas, and only the first can be debugged");
    }
    const char *mark = strrchr(modules_pattern, '?');
    char path[sizeof modules_pattern + sizeof "5.-2147483648"];
    (void)snprintf(path, sizeof path, "%.*s5.%d%s", (int)(mark - modules_pattern), modules_pattern,
                   minor, mark + 1);
    void *module = dlopen(path, RTLD_NOW);
    PreloadEntry *entry = module ? (PreloadEntry *)dlsym(module, PRELOAD_ENTRY_NAME) : NULL;
    return entry ? entry : refuse(dlerror());
}

void modules_offer_state(void *state, const void *function) {
    /* Only one Lua can be the global one, and the module keeps it loaded. */
    static const void *_Atomic served_base;
    static PreloadEntry *_Atomic entry;
    int saved = errno;
    bool is_served = served_base && served_base == base_of(function);
    if (!is_served && modules_prepare() && !modules_is_own_vm(function)) {
        PreloadEntry *loaded = load_entry(function);
        if ((is_served = loaded != NULL)) {
            entry = loaded;
            served_base = base_of(function);
        }
    }
    if (is_served) {
        entry(state, invitation);
    }
    dlerror();
    errno = saved;
}
