/* The error filters, which sort errors by who will catch them. Any thread may use these. */
#ifndef MOONSTEP_CORE_COMMON_FILTER_H
#define MOONSTEP_CORE_COMMON_FILTER_H

#include "engine/engine.h"

/* From the narrowest to the widest. */
typedef enum FilterId {
    FILTER_UNCAUGHT,
    FILTER_HOST,
    FILTER_COROUTINE,
    FILTER_ALL,
    FILTER_COUNT,
} FilterId;

typedef struct Filter {
    const char *name;
    const char *label;
    const char *description;
    bool is_default;
    EngineFeature needs;
} Filter;

extern const Filter filters[FILTER_COUNT];

/* FILTER_COUNT if no filter has the name. */
FilterId filter_find(const char *name);

#endif
