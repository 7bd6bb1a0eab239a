/* A portable build links its own libuv and cJSON, and exports none of their symbols. */
#include "platform/libraries.h"

#include <stddef.h>

const char *libraries_load(void) {
    return NULL;
}

const char *libraries_why_shared(void) {
    return NULL;
}
