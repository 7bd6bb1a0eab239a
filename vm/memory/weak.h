/* Weak tables. They are scanned only while marking finishes, when nothing can change them. */
#ifndef MOONSTEP_MEMORY_WEAK_H
#define MOONSTEP_MEMORY_WEAK_H

#include "object/state.h"

/* Takes over the scanning of a table if it is weak, and says whether it is. */
bool weak_adopt(Global *global, Table *table);

/* Marks the values whose weak keys have been reached, and says whether there were any. */
bool weak_mark_ephemerons(Global *global);

/* Remove the entries with an unreached weak value, or key. Keys come last. */
void weak_clear_values(Global *global);
void weak_clear_keys(Global *global);

#endif
