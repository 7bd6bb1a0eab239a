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

/* Whether the function is one of the FFI's metamethods, and only reads memory that can be read when
 * it is given the two values from `first` on. */
bool cdata_is_harmless_call(lua_State *thread, int function, int first);

#endif
