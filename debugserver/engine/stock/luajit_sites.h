/* Which instructions of a LuaJIT function must be trapped, for its armed lines to be reported just
 * as a line hook would. For the OS thread that is running the state.
 *
 * A line starts at an instruction that is reached from another line, or by a jump back. Where such
 * an instruction can also be reached from earlier in its own line, that origin is trapped too.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LUAJIT_SITES_H
#define MOONSTEP_ENGINE_STOCK_LUAJIT_SITES_H

#include "engine/code.h"
#include "engine/compat/outline.h"
#include "text/array.h"

enum {
    ROLE_LINE = 1 << 0,        /* An armed line may start here. */
    ROLE_ENTRY = 1 << 1,       /* The function's armed entry, unless a loop has come back to it. */
    ROLE_ORIGIN = 1 << 2,      /* The next site must know that control came from here. */
    ROLE_BYPASS = 1 << 3,      /* Control has gone from an origin to somewhere else. */
    ROLE_FIRST_CALL = 1 << 4,  /* The function may belong to a chunk that the index lacks. */
    ROLE_NEEDS_HOOKS = 1 << 5, /* It starts a loop over `pairs` whose step cannot be trapped. */
    ROLE_BARRIER = 1 << 6,     /* The compiler must give up here. */
    ROLE_LOOP = 1 << 7,        /* It needs the form of its loop that is never compiled. */

    /* No compiled code may include one of these. */
    ROLES_INTERPRETED = ROLE_LINE | ROLE_ENTRY | ROLE_ORIGIN | ROLE_NEEDS_HOOKS,
};

typedef struct LuajitSite {
    uint32_t *instruction;
    const uint32_t *successors[2];
    Code *code;      /* Its function in the index, as of the last review. It may be NULL. */
    uint64_t serial; /* For CodePlace.site. */
    int line;
    int first_loop_line; /* With ROLE_NEEDS_HOOKS: the lines of the loop. */
    int last_loop_line;
    unsigned char roles;
    unsigned char opcode;        /* As the dump has it. */
    unsigned char hidden_opcode; /* What a raised barrier has replaced. */
    bool is_raised;
    bool was_passed;     /* The console has said that there was no room to stop here. */
    bool was_compilable; /* With ROLE_LOOP. */
} LuajitSite;

typedef ARRAY(LuajitSite) Sites;

typedef struct SiteRequest {
    uint32_t *bytecode;
    Code *code; /* NULL if nothing in it is armed. */
    bool wants_first_call;
} SiteRequest;

/* `outline` is that of the function with this bytecode. False when memory is short. */
bool sites_choose(Sites *sites, const SiteRequest *request, const Outline *outline);

#endif
