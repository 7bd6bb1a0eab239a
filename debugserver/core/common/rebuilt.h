/* What a state that was rebuilt from a snapshot shows in place of its own facts. Each function also
 * takes a live state. Only the OS thread that is running the state may call these. */
#ifndef MOONSTEP_CORE_COMMON_REBUILT_H
#define MOONSTEP_CORE_COMMON_REBUILT_H

#include "core/common/stop.h"
#include "engine/word_map.h"
#include "snapshots/reader.h"

typedef struct Rebuilt {
    Snapshot *snapshot;
    Stop stop;
    WordMap numbers;      /* One more than each object's, by its address here. */
    bool has_numbered[2]; /* The objects other than tables, and the tables. */
} Rebuilt;

/* Pops an array of all the objects, in the snapshot's order. `rebuilt` must last as long as the
 * state. It can raise. */
void rebuilt_install(lua_State *thread, Rebuilt *rebuilt);

/* These need two free slots, and do not raise. The first gives NULL for a live state. */
Rebuilt *rebuilt_of(lua_State *thread);
void rebuilt_push_registry(lua_State *thread);

/* The number that the value has in the snapshot. False if it is no object from one. */
bool rebuilt_find(lua_State *thread, int index, uint32_t *number);

/* The address that the value had in the program. */
uint64_t rebuilt_address(lua_State *thread, int index);

/* Appends the text of what was a cdata. False for any other value. */
bool rebuilt_describe_cdata(lua_State *thread, int index, Text *text);

#endif
