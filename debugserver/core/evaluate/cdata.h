/* LuaJIT's FFI values, whose pointers can lead anywhere.
 *
 * Only the OS thread that is running the state may call these. They can raise.
 */
#ifndef MOONSTEP_CORE_EVALUATE_CDATA_H
#define MOONSTEP_CORE_EVALUATE_CDATA_H

#include "engine/compat/compat.h"

/* Pushes the name of the value's C type, such as "struct point *". It runs none of the program's
 * code. */
const char *cdata_push_type_name(lua_State *thread, int index);

/* Whether the value is a pointer or a reference, and if so where it leads. */
bool cdata_is_pointer(lua_State *thread, int index, const void **address);

/* Whether the value is a pointer to memory that cannot be read. */
bool cdata_is_dangling(lua_State *thread, int index);

/* What a value holds or points to. It is empty if that memory cannot be read. */
typedef struct CdataContents {
    int record;        /* The id of its type, if it has fields. */
    int element_count; /* A pointer does not say how many there are, and so has one. */
    bool is_text;      /* The elements are characters. */
} CdataContents;

CdataContents cdata_examine(lua_State *thread, int index);

/* Pushes the field or element that has the key on top of the stack. Gives false and pushes nil if
 * it cannot be read. */
bool cdata_push_member(lua_State *thread, int index);

/* Pushes the characters before the first NUL, as far as they belong to the value and can be read.
 */
void cdata_push_text(lua_State *thread, int index);

/* Whether a call, with the values from `first` on, is one of the FFI's that change nothing. The
 * engine has refused it already if it follows a bad pointer. */
bool cdata_is_harmless_call(lua_State *thread, int function, int first);

#endif
