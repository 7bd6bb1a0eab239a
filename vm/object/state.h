/* The global state, its threads, and their call frames. */
#ifndef MOONSTEP_OBJECT_STATE_H
#define MOONSTEP_OBJECT_STATE_H

#include <signal.h>
#include <stdatomic.h>

#include "history/journal_state.h"
#include "memory/collector_state.h"
#include "memory/heap_state.h"
#include "moonstep_probe.h"
#include "object/metamethod.h"
#include "object/value.h"

/* How a frame hands back its results. The interpreter needs no help with the first four. */
typedef enum FrameExit {
    EXIT_NO_RESULT,
    EXIT_ONE_RESULT,
    EXIT_ANY_RESULTS,
    EXIT_TO_REGISTER, /* A metamethod's result goes to register A of the caller's operation. */
    EXIT_GENERAL,     /* Something other than a call instruction is waiting. */
    EXIT_TRACED,      /* The same, and the tracer must look at the caller's next instruction. */
} FrameExit;

enum {
    FRAME_C = 1 << 0,
    FRAME_TAIL_CALLED = 1 << 1,
    FRAME_ENTRY = 1 << 2,          /* Called from C: its return leaves the interpreter. */
    FRAME_PROTECTS = 1 << 3,       /* A C frame that catches errors through its continuation. */
    FRAME_ARGUMENTS_KEPT = 1 << 3, /* A Lua frame that has copied its parameters aside. */
    FRAME_GUARDED = 1 << 4,        /* A C frame that catches errors on the C stack. */
    FRAME_IN_HOOK = 1 << 5,        /* Whatever it is calling was called by a hook. */
    FRAME_FINALIZING = 1 << 6,     /* Whatever it is calling is a finalizer. */
    FRAME_HOOK_YIELDED = 1 << 7,   /* A Lua frame whose next instruction has had its hooks. */
    FRAME_RETURNING = 1 << 7,      /* A C frame that has returned, and is closing its slots. */
};

/* One word, so that a call instruction can carry it ready-made. */
typedef struct FrameKind {
    uint8_t exit;
    uint8_t flags;
    int16_t wanted; /* Results, or LUA_MULTRET. */
} FrameKind;

/* The function is at base[-1]. A vararg function's extra arguments lie just under that. */
typedef struct CallFrame {
    Value *base;
    FrameKind kind;
    union {
        int32_t vararg_count; /* Lua */
        int32_t slot_count;   /* C: the slots that it may use. */
    };
    union {
        struct {
            /* The instruction in progress, or NULL before the first. The interpreter updates it
             * only when other code can look. */
            Operation *pc;
            int32_t pending_results; /* Of a return that is closing variables. */
            bool negates_result;     /* Set while `__lt` is called in place of `__le`. */
        };
        struct {
            lua_KFunction continuation;
            lua_KContext context;
            int32_t protected_slot; /* With FRAME_PROTECTS: where an error will be left. */
            int32_t outer_handler;  /* With FRAME_PROTECTS: the message handler to restore. */
            int32_t result_count;   /* With FRAME_RETURNING. */
            int32_t caught_status;  /* With FRAME_PROTECTS: the error being recovered from. */
        };
    };
} CallFrame;

/* Slots past `stack_limit`, which let the VM push a metamethod call or an error unchecked. */
enum {
    STACK_RESERVE = 6
};

/* What travel must know of a thread that it has taken into the past. */
typedef struct ThreadRewind {
    int undone; /* Its entries that are undone; 0 in the present. */
    int present_top;
    int highest;           /* No slot from here on has been changed. */
    int deepest;           /* Nor any frame beyond this. */
    bool in_debugger_call; /* A debugger is making a call on it, which is no part of its history. */
} ThreadRewind;

/* `top` is meaningful in a C frame. In a Lua frame the interpreter sets it before it calls out, and
 * between an instruction that gives any number of values and the one that takes them.
 *
 * Invariants, outside the past:
 * - stack < top <= stack_limit + STACK_RESERVE, and frames <= frame <= last_frame.
 * - The first frame is a C frame based at slot 1. Bases rise from each frame to the next.
 * - Under the base of a Lua frame is a Lua closure, whose code has been lowered and holds `pc`.
 * - Open upvalues and to-be-closed slots are in the stack, and are listed from the highest down. */
struct lua_State {
    Object header;
    uint8_t status;
    volatile sig_atomic_t hook_mask;
    Object *gray_link;

    Value *top;
    CallFrame *frame;
    Value *stack_limit;
    CallFrame *last_frame;
    Global *global;
    Value *stack;
    CallFrame *frames; /* The first is the host's, and lua_getstack skips it. */

    Upvalue *open_upvalues;        /* Highest slot first. */
    lua_State *next_with_upvalues; /* In the collector's list; itself when not listed. */
    int32_t closing_slot;          /* The newest to-be-closed slot, or 0. Each links to the last. */
    int32_t handler_slot;          /* The message handler, or 0. */

    struct Catch *catch_point;
    lua_State *resumer;
    uint16_t c_depth;      /* Calls nested on the C stack, counting those of its resumers. */
    uint16_t yield_blocks; /* Calls in progress that a yield cannot cross. */
    int32_t yielded_count;

    volatile lua_Hook hook;
    bool hooks_allowed;
    int frozen_depth; /* This many frames are from a snapshot: see debug/frozen.h. */
    int hook_period;
    int hook_countdown;
    int followed_depth; /* The probe follows frames up to this depth; -1 for none. */
    int transfer_depth; /* The frame whose call or return is being reported; 0 for none. */
    unsigned short transfer_first;
    unsigned short transfer_count;

    int kept_capacity;
    Value *kept_arguments; /* By slot number; see history/arguments.h. */
    ThreadRewind rewind;
};

/* Short strings, by open addressing. Hashes are kept apart so that a search touches no string.
 * Invariant: it holds every short string once, and always has a free place. */
typedef struct StringSet {
    String **strings;
    uint32_t *hashes; /* 0 marks a free place. */
    uint32_t mask;
    uint32_t count;
} StringSet;

typedef struct ProbeState {
    Probe handlers;
    atomic_bool interrupted;
    bool busy;             /* Its event handler is running. */
    bool interrupted_busy; /* An interrupt came while busy, and is undelivered. */
    unsigned selected;
    lua_State *followed;
    unsigned followed_events;
    const char *loaded_text;
    size_t loaded_length;

    lua_State *event_thread; /* While busy: the event in progress. */
    unsigned events;
    uint32_t event_number;

    bool keeps_arguments;
    unsigned long arguments_kept_since; /* The chunks that were loaded by then. */
    bool can_redirect;
    bool has_redirected;   /* PROBE_REDIRECTED has yet to be delivered. */
    lua_State *redirected; /* The thread that a redirection is waiting for. */
    int redirect_depth;
    int redirect_position;
} ProbeState;

enum {
    NAME_CACHE_SIZE = 64,
    BYTE_CACHE_SIZE = UINT8_MAX + 1,
};

struct Global {
    /* Asks the interpreter to consult the tracer, which clears it when there is nothing to do. */
    atomic_uchar attention;
    uint8_t new_marks; /* The marks that a new object gets. */
    Heap heap;
    Collector collector;
    StringSet short_strings;
    uint64_t hash_seed;
    size_t traversal; /* A guess for table_resume_after. */

    Value registry;
    Value none; /* What an API index without a value refers to. */
    lua_State *main_thread;
    lua_State *running;
    struct Catch *innermost_catch; /* Of any thread. */
    bool throws_exceptions;        /* See execute/unwind.h. */
    Table *type_metatables[LUA_NUMTYPES];
    String *metamethod_names[METAMETHOD_COUNT];
    String *type_names[LUA_NUMTYPES];
    String *memory_message;
    String *handler_message;
    /* The collector clears dead strings from both. */
    String *name_cache[NAME_CACHE_SIZE]; /* Recent C strings, by address. */
    String **byte_cache; /* Strings of one byte. NULL until the state has used many. */
    unsigned byte_cache_misses;

    lua_CFunction panic;
    lua_WarnFunction warn;
    void *warn_context;
    unsigned long chunks_loaded;
    ProbeState probe;
    struct Watch *watches;
    Journal journal;
};

void thread_release(Global *global, lua_State *thread);

ALWAYS_INLINE int thread_depth(const lua_State *thread) {
    return (int)(thread->frame - thread->frames);
}

ALWAYS_INLINE bool frame_is_lua(const CallFrame *frame) {
    return !(frame->kind.flags & FRAME_C);
}

ALWAYS_INLINE bool global_wants_attention(const Global *global) {
    return atomic_load_explicit(&global->attention, memory_order_relaxed);
}

ALWAYS_INLINE void global_call_attention(Global *global) {
    atomic_store(&global->attention, 1);
}

void global_warn(Global *global, const char *piece, bool continues);

#endif
