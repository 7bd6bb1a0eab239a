/* Data breakpoints, as watches of the VM. For the OS thread that is running the state. */
#ifndef MOONSTEP_CORE_REWIND_DATA_WATCH_H
#define MOONSTEP_CORE_REWIND_DATA_WATCH_H

#include "core/rewind/rewind.h"

/* Watches the places that the bindings name, and no others. */
void data_watches_update(Rewind *rewind);

#endif
