/* libuv and cJSON are linked statically, and none of their symbols is exported. */
#include "platform/libraries.h"

#include <stdlib.h>
#include <uv.h>

/* At its first use libuv changes how the whole process reports crashes and bad arguments. Those
 * choices are the host's. */
static BOOL CALLBACK start_libuv(INIT_ONCE *once, void *argument, void **result) {
    (void)once;
    (void)argument;
    (void)result;
    UINT error_mode = GetErrorMode();
    _invalid_parameter_handler handler = _get_invalid_parameter_handler();
    uv_hrtime();
    SetErrorMode(error_mode);
    if (handler) {
        _set_invalid_parameter_handler(handler);
    }
    return TRUE;
}

const char *libraries_load(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, start_libuv, NULL, NULL);
    return NULL;
}

const char *libraries_why_shared(void) {
    return libraries_load();
}
