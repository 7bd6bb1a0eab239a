#include "ledger.h"

#include <check.h>
#include <stdbool.h>
#include <stdlib.h>

#include "lualib.h"

typedef union Header {
    size_t size;
    max_align_t alignment;
} Header;

static bool refuses(const Ledger *ledger, size_t growth) {
    if (ledger->byte_limit != 0 && ledger->bytes + growth > ledger->byte_limit) {
        return true;
    }
    return ledger->refuse_from != 0 && ledger->requests >= ledger->refuse_from;
}

void *ledger_allocate(void *context, void *block, size_t old_size, size_t new_size) {
    Ledger *ledger = context;
    Header *header = block == NULL ? NULL : (Header *)block - 1;
    size_t size = block == NULL ? 0 : header->size;
    if (block != NULL && old_size != size) {
        ck_abort_msg("a block of %zu bytes was said to have %zu", size, old_size);
    }
    if (new_size == 0) {
        ledger->bytes -= size;
        free(header);
        return NULL;
    }
    if (new_size > size) {
        ledger->requests++;
        if (refuses(ledger, new_size - size)) {
            ledger->refusals++;
            return NULL;
        }
    }
    Header *moved = realloc(header, sizeof *header + new_size);
    if (moved == NULL) {
        return NULL;
    }
    moved->size = new_size;
    ledger->bytes += new_size - size;
    return moved + 1;
}

lua_State *ledger_reopen(lua_State *old, Ledger *ledger) {
    lua_close(old);
    lua_State *state = lua_newstate(ledger_allocate, ledger);
    ck_assert_ptr_nonnull(state);
    luaL_openlibs(state);
    return state;
}
