/* A lua_Alloc that keeps accounts, checks the sizes that it is told, and refuses on demand. */
#ifndef TESTS_API_LEDGER_H
#define TESTS_API_LEDGER_H

#include <stddef.h>

#include "lua.h"

typedef struct Ledger {
    size_t bytes;       /* In use now. */
    size_t requests;    /* For a new or larger block, so far. */
    size_t byte_limit;  /* Refuses to go above this, unless it is 0. */
    size_t refuse_from; /* Refuses the request with this number and all later, unless it is 0. */
    size_t refusals;
} Ledger;

/* `context` is a Ledger. */
void *ledger_allocate(void *context, void *block, size_t old_size, size_t new_size);

/* Closes a state, and gives a new one with the standard libraries that uses the ledger. */
lua_State *ledger_reopen(lua_State *old, Ledger *ledger);

#endif
