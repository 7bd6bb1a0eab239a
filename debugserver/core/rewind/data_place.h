/* The places that a client has asked about, so that a data breakpoint can name one by its id.
 *
 * Editors ask about far more places than they watch, so naming one costs the program nothing and
 * keeps nothing alive. Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_REWIND_DATA_PLACE_H
#define MOONSTEP_CORE_REWIND_DATA_PLACE_H

#include "core/inspect/child.h"
#include "core/rewind/rewind.h"
#include "moonstep_rewind.h"

typedef struct DataPlace {
    int serial;
    ValuePlace place;    /* Its stack slots are not meaningful. */
    uint64_t stop_count; /* A local can be found only during this stop. */
    struct DataPlace *next;
    ProbeWatch *watch; /* While a binding wants it. */
    bool is_wanted;
    char id[sizeof "2147483647:2147483647"];
    char name[];
} DataPlace;

/* NULL if the id is not of this state. */
DataPlace *data_place_find(const Rewind *rewind, const char *id);

/* Pushes a field's table and key, or an upvalue's function and nil, on the spare coroutine. Either
 * is nil once it has been collected. It needs three slots, and does not raise. */
void data_place_push(const Rewind *rewind, const DataPlace *place);

/* None may have a watch. */
void data_places_forget(Rewind *rewind);

#endif
