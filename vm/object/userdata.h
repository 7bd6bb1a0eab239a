/* Full userdata: user values, followed by the host's bytes, which are aligned for any C type. */
#ifndef MOONSTEP_OBJECT_USERDATA_H
#define MOONSTEP_OBJECT_USERDATA_H

#include "object/value.h"

struct Userdata {
    Object header;
    uint16_t value_count;
    Object *gray_link;
    Table *metatable;
    size_t size;
    Value values[];
};

ALWAYS_INLINE void *userdata_bytes(Userdata *userdata) {
    return &userdata->values[userdata->value_count];
}

#endif
