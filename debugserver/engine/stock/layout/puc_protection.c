#include "engine/stock/layout/puc_protection.h"

#include <stdint.h>

enum {
    COROUTINE_WORDS = 24, /* Every lua_State is longer. */
    RECORD_WORDS = 96,    /* A record, and the frames up to that of lua_pcall's caller. */
    PCALL_CODE_SIZE = 512,
    NOT_FOUND = -1,
};

/* Offsets count words. */
static struct {
    int newest_offset;      /* In a coroutine. */
    int older_offset;       /* In a record. */
    int caller_offset;      /* From a record, to where its lua_pcall returns. */
    uintptr_t pcall_caller; /* What is there for pcall, */
    uintptr_t xpcall_caller;
} layout;

/* What a function saw of the newest record when it was called. */
static struct {
    uintptr_t outer_frame;
    uintptr_t record;
    uintptr_t words[RECORD_WORDS];
    ProtectedCalls calls;
} sample;

/* The words after a record belong to other frames. */
__attribute__((no_sanitize_address)) static uintptr_t word_at(uintptr_t address, int offset) {
    return ((const uintptr_t *)address)[offset];
}

ProtectedCalls puc_protected_calls(const lua_State *thread) {
    uintptr_t record = word_at((uintptr_t)thread, layout.newest_offset);
    uintptr_t caller = record ? word_at(record, layout.caller_offset) : 0;
    ProtectedCalls calls = {0, caller == layout.pcall_caller || caller == layout.xpcall_caller};
    for (; record; record = word_at(record, layout.older_offset)) {
        calls.count++;
    }
    return calls;
}

static bool is_inside(uintptr_t function, uintptr_t address) {
    return address > function && address < function + PCALL_CODE_SIZE;
}

bool puc_has_protected(const lua_State *thread, lua_CFunction function) {
    uintptr_t record = word_at((uintptr_t)thread, layout.newest_offset);
    return record && function &&
           is_inside((uintptr_t)function, word_at(record, layout.caller_offset));
}

/* ---- Learning the layout ---- */

/* It is the word that points between this frame and the one that made the call. */
static int find_newest(lua_State *thread) {
    uintptr_t inner_frame = (uintptr_t)__builtin_frame_address(0);
    for (int offset = 0; offset < COROUTINE_WORDS; offset++) {
        uintptr_t word = word_at((uintptr_t)thread, offset);
        if (word > inner_frame && word < sample.outer_frame) {
            layout.newest_offset = offset;
            break;
        }
    }
    return 0;
}

static int copy_record(lua_State *thread) {
    sample.record = word_at((uintptr_t)thread, layout.newest_offset);
    for (int offset = 0; offset < RECORD_WORDS; offset++) {
        sample.words[offset] = word_at(sample.record, offset);
    }
    return 0;
}

static int list_calls(lua_State *thread) {
    sample.calls = puc_protected_calls(thread);
    return 0;
}

static void call_from_host(lua_State *scratch, lua_CFunction function) {
    sample.outer_frame = (uintptr_t)__builtin_frame_address(0);
    lua_pushcfunction(scratch, function);
    lua_pcall(scratch, 0, 0, 0);
    sample.outer_frame = 0;
}

/* Gives the address of the global function through which it has called. */
static uintptr_t call_through(lua_State *scratch, const char *name, lua_CFunction function) {
    lua_getglobal(scratch, name);
    uintptr_t address = (uintptr_t)lua_tocfunction(scratch, -1);
    lua_pushcfunction(scratch, function);
    lua_pushvalue(scratch, -1);
    lua_call(scratch, 2, 0);
    return address;
}

static bool find_older(lua_State *scratch) {
    uintptr_t older = word_at((uintptr_t)scratch, layout.newest_offset);
    call_from_host(scratch, copy_record);
    for (layout.older_offset = 0; layout.older_offset < RECORD_WORDS; layout.older_offset++) {
        if (sample.words[layout.older_offset] == older) {
            return older != 0 && word_at(older, layout.older_offset) == 0;
        }
    }
    return false;
}

/* What an earlier call has left on the stack would be the same for both. */
static bool find_caller(lua_State *scratch) {
    uintptr_t under_pcall[RECORD_WORDS];
    uintptr_t pcall = call_through(scratch, "pcall", copy_record);
    for (int offset = 0; offset < RECORD_WORDS; offset++) {
        under_pcall[offset] = sample.words[offset];
    }
    uintptr_t xpcall = call_through(scratch, "xpcall", copy_record);
    for (layout.caller_offset = 0; layout.caller_offset < RECORD_WORDS; layout.caller_offset++) {
        layout.pcall_caller = under_pcall[layout.caller_offset];
        layout.xpcall_caller = sample.words[layout.caller_offset];
        if (is_inside(pcall, layout.pcall_caller) && is_inside(xpcall, layout.xpcall_caller) &&
            layout.pcall_caller != layout.xpcall_caller) {
            return true;
        }
    }
    return false;
}

static bool is_listed_rightly(lua_State *scratch) {
    call_from_host(scratch, list_calls);
    bool is_right = sample.calls.count == 2 && !sample.calls.is_newest_pcall;
    call_through(scratch, "pcall", list_calls);
    is_right &= sample.calls.count == 2 && sample.calls.is_newest_pcall;
    call_through(scratch, "xpcall", list_calls);
    return is_right && sample.calls.count == 2 && sample.calls.is_newest_pcall;
}

bool puc_protection_learn(lua_State *scratch) {
    layout.newest_offset = NOT_FOUND;
    call_from_host(scratch, find_newest);
    return layout.newest_offset != NOT_FOUND && find_older(scratch) && find_caller(scratch) &&
           is_listed_rightly(scratch);
}
