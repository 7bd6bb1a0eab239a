#include "platform/detour.h"

bool detour_install(AnyFunction function, AnyFunction replacement, void *context,
                    _Atomic AnyFunction *original) {
    (void)function;
    (void)replacement;
    (void)context;
    (void)original;
    return false;
}
