/* Asserts the invariants that are stated beside the VM's structs. A release build does nothing. */
#ifndef MOONSTEP_MEMORY_VERIFY_H
#define MOONSTEP_MEMORY_VERIFY_H

#include "object/state.h"

/* For the moment when marking has finished, and what is still white is dead. */
void verify_marked_heap(Global *global);

#endif
