/* Traps: the places in a function's code at which the engine reports for some binding.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_CONTROL_TRAP_H
#define MOONSTEP_CORE_CONTROL_TRAP_H

#include "core/control/binding.h"
#include "core/control/execution.h"
#include "engine/word_map.h"

typedef enum TrapKind {
    TRAP_LINE, /* Once for each execution of the statement that has code there. */
    TRAP_POSITION,
    TRAP_ENTRY, /* The first line that each call runs. */
    /* For the `end` of a function without text. The first frame there shows whether that can be
     * reached, and if not, this adds a trap on each `return`. */
    TRAP_EXITS,
} TrapKind;

/* For a line that holds a whole loop: see line_loop.h. */
typedef struct LineLoop {
    bool is_present;
    bool has_several;
    bool has_warned;     /* That the first iteration of `awaited` is not reported. */
    bool jumps_to_first; /* This Lua reports the first iteration of a numeric `for`. */
    const char *test;    /* Of a `while` that is the only loop there, or NULL. */
    CodeLoop awaited;    /* The innermost whose variable the binding names, or all zero. */
    int body_local; /* If only the body counts, the number of its first variable. Otherwise 0. */
    uint64_t body_site; /* One at which that loop was found running, or 0. */
} LineLoop;

typedef struct Trap {
    Binding *binding;
    TrapKind kind;
    int where;       /* The line or the position. */
    bool is_entered; /* A call has begun, and has not run a line yet. */

    /* For a line that its statement leaves and comes back to. */
    bool is_revisited;
    bool has_surroundings;
    CompiledStatement statement;
    WordMap progress; /* For each frame that is within it, the index of its run plus 1. */

    bool needs_extents; /* Only a frame can show them, so it waits for its first hit. */
    LineLoop loop;

    struct Trap *next;
} Trap;

/* Stands for the running frame, in a trap's `progress`. Addresses are aligned, and shorter than a
 * word. */
static inline uint64_t trap_frame_key(lua_State *thread) {
    return ((uintptr_t)thread >> 3) + ((uint64_t)engine_depth(thread) << 45);
}

/* Does nothing if the binding has that trap already. False when memory is short. */
bool trap_add(Bindings *bindings, Code *code, Binding *binding, TrapKind kind, int where);

void traps_remove(Bindings *bindings, Code *code, bool (*is_chosen)(const Trap *trap));
void traps_remove_everywhere(Bindings *bindings, bool (*is_chosen)(const Trap *trap));

/* For code that is going: frees its traps, and leaves the engine alone. */
void traps_forget(Bindings *bindings, Code *code);

/* Runs the bindings that the event reaches, and adds those that fire to a stop that has no reason
 * yet. Gives whether any did. A step over a one-line loop sets `passes_lines`, and then a trap on
 * the line still counts and logs, but does not stop. */
bool traps_check(Bindings *bindings, const Event *event, bool passes_lines, Stop *stop);

#endif
