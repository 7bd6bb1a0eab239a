#include "core/common/filter.h"

#include <string.h>

const Filter filters[FILTER_COUNT] = {
    [FILTER_UNCAUGHT] = {"uncaught", "Uncaught errors",
                         "Errors that end the program. If it was launched or waited for the "
                         "debugger, also those that only its host catches.",
                         true, FEATURE_NONE},
    [FILTER_HOST] = {"host", "Errors that the host catches",
                     "Errors that reach the host's own lua_pcall or lua_resume, busted, "
                     "moonstep.on_error or moonstep.guard.",
                     false, FEATURE_NONE},
    [FILTER_COROUTINE] = {"coroutine", "Errors that coroutine.resume catches",
                          "Errors that end a coroutine, and are returned to its resumer.", false,
                          FEATURE_ERRORS},
    [FILTER_ALL] = {"all", "All errors", "Every error, caught or not.", false, FEATURE_ERRORS},
};

FilterId filter_find(const char *name) {
    FilterId id = 0;
    while (id < FILTER_COUNT && strcmp(filters[id].name, name) != 0) {
        id++;
    }
    return id;
}
