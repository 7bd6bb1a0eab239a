/* The instructions of a Lua function that can change something outside its own frame.
 *
 * They are read from its dump. The opcodes are learned from a sample, since LuaJIT renumbers them.
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_ENGINE_COMPAT_STORES_H
#define MOONSTEP_ENGINE_COMPAT_STORES_H

#include "engine/compat/compat.h"
#include "text/array.h"

typedef enum StoreKind {
    STORE_NONE,
    STORE_FIELD,         /* Into the value in a register. */
    STORE_UPVALUE_FIELD, /* Into the value of an upvalue. */
    STORE_UPVALUE,
    STORE_GLOBAL, /* Into the function's environment, on Lua 5.1 and LuaJIT. */
} StoreKind;

typedef struct Store {
    const void *function;
    StoreKind kind;
    int number; /* Of the register or upvalue, as lua_getlocal and lua_getupvalue count. */
    int position;
    int line; /* 0 in stripped code. */
    /* Unless the register is a named local, it holds the table of a constructor. */
    bool follows_constructor;
} Store;

typedef ARRAY(Store) StoreList;

/* Appends the stores of the Lua function on top of the stack, without those of functions inside it.
 * False if they cannot be read. It can raise. */
bool stores_find(lua_State *thread, StoreList *stores);

#endif
