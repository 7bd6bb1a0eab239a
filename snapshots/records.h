/* Decodes one record of each section, and moves the list past it. It is for this folder alone.
 *
 * These take any bytes. What makes no sense sets `is_broken`, after which every list seems to end.
 */
#ifndef MOONSTEP_SNAPSHOTS_RECORDS_H
#define MOONSTEP_SNAPSHOTS_RECORDS_H

#include "snapshots/reader.h"

/* A letter for the type of each field of a change, as reader.c reads them. */
extern const char *const change_fields[SAVED_CHANGE_KIND_COUNT];

void decode_require(SavedList *list, bool holds);

SavedFact decode_fact(SavedList *list);
SavedString decode_string(SavedList *list);
SavedSource decode_source(SavedList *list);
SavedUpvalue decode_upvalue(SavedList *list);
SavedChange decode_change(SavedList *list);

/* These two stop at the start of `names`, and of `contents`. The address is a distance from that of
 * the object before. */
SavedCode decode_code(SavedList *list);
SavedObject decode_object(SavedList *list);

#endif
