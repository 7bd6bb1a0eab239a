#include "platform/host.h"

#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "platform/windows/image.h"
#include "platform/windows/imports.h"

#include <psapi.h>

enum {
    IMAGE_LIMIT = 1024,
    /* The size of a FILE in the C libraries that keep the standard streams in one array. */
    OLD_FILE_SIZE = 48,
};

static FILE *host_output;
static FILE *host_errors;

static bool holds_lua(HMODULE image) {
    return image && GetProcAddress(image, "lua_gettop");
}

/* An export may be a forward to another image, as in the proxy lua51.dll that some Luas ship. */
static HMODULE resolve(HMODULE image) {
    return image_at((void *)GetProcAddress(image, "lua_gettop"));
}

/* `require` calls the entry point from within Lua. A host that calls it itself leaves only a
 * search, and then there must be no choice. */
static HMODULE find_lua(const void *caller) {
    if (holds_lua(image_at(caller))) {
        return resolve(image_at(caller));
    }
    HMODULE images[IMAGE_LIMIT];
    DWORD size = 0;
    EnumProcessModules(GetCurrentProcess(), images, sizeof images, &size);
    HMODULE found = NULL;
    for (size_t index = 0; index < size / sizeof *images && index < IMAGE_LIMIT; index++) {
        HMODULE lua = holds_lua(images[index]) ? resolve(images[index]) : found;
        if (found && lua != found) {
            return NULL;
        }
        found = lua;
    }
    return found;
}

static FILE *find_stream(unsigned number) {
    FILE *(*get_one)(unsigned number) = image_find_in_c_library("__acrt_iob_func");
    char *(*get_all)(void) = image_find_in_c_library("__iob_func");
    return get_one   ? get_one(number)
           : get_all ? (FILE *)(get_all() + number * OLD_FILE_SIZE)
                     : NULL;
}

static BOOL CALLBACK bind_once(INIT_ONCE *once, void *lua, void **unused) {
    (void)once;
    (void)unused;
    /* Our threads and the host's states keep pointers into both images. */
    image_keep_loaded(lua);
    image_keep_loaded(image_of_self());
    for (const Import *import = host_imports; import->name; import++) {
        *import->address = (void *)GetProcAddress(lua, import->name);
    }
    image_of_lua = lua;
    host_output = find_stream(1);
    host_errors = find_stream(2);
    return TRUE;
}

static void raise_error(HMODULE lua, void *state, const char *message) {
    void (*push)(void *state, const char *text) = (void *)GetProcAddress(lua, "lua_pushstring");
    int (*raise)(void *state) = (void *)GetProcAddress(lua, "lua_error");
    push(state, message);
    raise(state);
}

bool host_bind(void *state, const void *caller) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    if (!host_imports[0].name) {
        return true;
    }
    HMODULE lua = find_lua(caller);
    if (!lua) {
        (void)fputs("moonstep: cannot tell which DLL or program exports this host's Lua\n", stderr);
        return false;
    }
    InitOnceExecuteOnce(&once, bind_once, lua, NULL);
    if (lua != image_of_lua) {
        raise_error(lua, state,
                    "this moonstep module already serves another Lua in this process: load a copy "
                    "of its file");
    }
    return true;
}

bool host_has_function(const char *name) {
    return image_of_lua && GetProcAddress(image_of_lua, name);
}

FILE *host_translate_stream(FILE *stream) {
    if (stream && (stream == host_output || stream == host_errors)) {
        return stream == host_output ? stdout : stderr;
    }
    return stream;
}

void host_unbuffer_output(void) {
    int (*set_buffer)(FILE *, char *, int, size_t) = image_find_in_c_library("setvbuf");
    if (set_buffer && host_output) {
        set_buffer(host_output, NULL, _IONBF, 0);
        set_buffer(host_errors, NULL, _IONBF, 0);
    } else {
        (void)setvbuf(stdout, NULL, _IONBF, 0);
    }
}

void host_restore_text_streams(void) {
    int (*set_mode)(int, int) = image_find_in_c_library("_setmode");
    for (int descriptor = 0; descriptor <= 2; descriptor++) {
        (void)(set_mode ? set_mode : _setmode)(descriptor, _O_TEXT);
    }
}
