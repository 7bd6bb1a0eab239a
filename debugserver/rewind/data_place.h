/* The places that dataBreakpointInfo has named, so that setDataBreakpoints can find them by id.
 *
 * Editors ask about far more places than they watch, so naming one costs the program nothing and
 * keeps nothing alive. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_REWIND_DATA_PLACE_H
#define MOONSTEP_REWIND_DATA_PLACE_H

#include "inspect/child.h"
#include "rewind/rewind.h"

typedef struct DataPlace {
    int serial;
    Place place;          /* Its stack slots are not meaningful. */
    uint64_t stop_number; /* A local can be found only during this stop. */
    struct DataPlace *next;
    char name[];
} DataPlace;

/* NULL if the id is not of this state. */
const DataPlace *data_place_find(const Target *target, const char *id);

/* Pushes a field's table and key, or an upvalue's function and nil. Either is nil once it has been
 * collected. It needs three slots, and does not raise. */
void data_place_push(const Target *target, const DataPlace *place, lua_State *thread);

void data_places_forget(Target *target);

#endif
