/* atexit does not tell the status, and in a DLL it runs only after Windows has killed every other
 * thread. So this takes the place of `exit` among the imports of the program, of its Lua and of our
 * own code. Returning from `main` calls it too. */
#include "platform/life_cycle.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "platform/windows/image.h"

typedef struct ExitHandler {
    void (*function)(int status, void *context);
    void *context;
    struct ExitHandler *earlier;
} ExitHandler;

typedef void Exit(int status);

enum {
    IMAGE_COUNT = 3,
};

static ExitHandler *_Atomic latest;

/* Each image may use another C library. */
static Exit *originals[IMAGE_COUNT];

/* Windows has no fork. */
void life_cycle_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)before;
    (void)in_parent;
    (void)in_child;
}

static void run_handlers(int status) {
    for (ExitHandler *each = atomic_exchange(&latest, NULL); each; each = each->earlier) {
        each->function(status, each->context);
    }
}

#define DEFINE_WRAPPER(index)              \
    static void exit_##index(int status) { \
        run_handlers(status);              \
        originals[index](status);          \
    }

DEFINE_WRAPPER(0)
DEFINE_WRAPPER(1)
DEFINE_WRAPPER(2)

static void wrap_exit(HMODULE image, int index, Exit *wrapper) {
    void **import = image && !originals[index] ? image_find_import(image, "exit") : NULL;
    DWORD protection = 0;
    /* The page may hold code that another thread is running. */
    if (import && VirtualProtect(import, sizeof *import, PAGE_EXECUTE_READWRITE, &protection)) {
        originals[index] = *import;
        *import = wrapper;
        VirtualProtect(import, sizeof *import, protection, &protection);
    }
}

void life_cycle_on_exit(void (*handler)(int status, void *context), void *context) {
    ExitHandler *kept = malloc(sizeof *kept);
    if (!kept) {
        return;
    }
    *kept = (ExitHandler){handler, context, latest};
    while (!atomic_compare_exchange_weak(&latest, &kept->earlier, kept)) {
    }
    image_keep_loaded(image_of_self());
    wrap_exit(GetModuleHandleW(NULL), 0, exit_0);
    wrap_exit(image_of_lua, 1, exit_1);
    wrap_exit(image_of_self(), 2, exit_2);
}

bool life_cycle_exit_code(int status, int *code) {
    *code = status;
    return true;
}
