/* Which Luas a process has, by the symbols that it exports. Any thread may call these. */
#ifndef MOONSTEP_STACKS_LUAS_H
#define MOONSTEP_STACKS_LUAS_H

#include "text/array.h"
#include "vm/include/moonstep_layout.h"

enum {
    LUA_NAME_CAPACITY = 32,
};

typedef struct KnownLua {
    char name[LUA_NAME_CAPACITY]; /* Such as "Lua 5.4.4". */
    bool has_layout;
    LuaLayout layout;
} KnownLua;

typedef ARRAY(KnownLua) KnownLuas;

/* Appends one for each object of the process that exports Lua's API. Gives 0 or a libuv error. */
int luas_find_exported(int pid, KnownLuas *luas);

/* Appends each stock Lua, for a process that does not say which it has. */
void luas_add_stock(KnownLuas *luas);

#endif
