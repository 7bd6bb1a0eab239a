#include "stacks/luajit.h"

#include <limits.h>

#include "stacks/layouts.h"

enum {
    SLOT = sizeof(uint64_t),
    /* The activity while the interpreter runs. From 0 on it is the number of a trace. */
    INTERPRETING = -1,
    /* The opcode that starts a C function is in this range in every release. */
    LOWEST_C_OPCODE = 90,
    HIGHEST_C_OPCODE = 120,
    C_FUNCTION_SLOTS = 20, /* Its operand. */
    /* Trace numbers are given out from 1, and the lowest that is free comes first. */
    PROBED_TRACES = 8,
    CATCH_POINT_FLAGS = 3,
    /* The global state directly follows the main coroutine, which forks of LuaJIT make larger. */
    LARGEST_THREAD = 160,
    /* How far below a frame that has ended its caller can be. */
    LARGEST_FRAME = 256,
    /* How far below the interpreter's C frame its helpers may have saved its registers. */
    SAVED_REGISTER_WORDS = 32,
};

/* Below a frame's base is its link, and below that its function. The link of a frame that Lua code
 * has called points after that call. Any other holds a type, and the distance to the caller's base.
 */
enum {
    LINK_IS_DISTANCE = 3,
    LINK_TYPE = 7,
    LINK_CONTINUATION = 2, /* A metamethod. The caller's position is just below the function. */
    LINK_VARARG = 3,       /* The frame below it is the same call, and holds its arguments. */
};

/* ---- The global state ---- */

static bool is_c_opcode(int32_t instruction) {
    int64_t opcode = (int64_t)instruction - (C_FUNCTION_SLOTS << CHAR_BIT);
    return opcode >= LOWEST_C_OPCODE && opcode <= HIGHEST_C_OPCODE;
}

/* The activity is just before the pointer to the main coroutine. Further on are the two
 * instructions that start C functions. The registry is the last table before them, and the running
 * coroutine follows them. */
bool luajit_find_members(RemoteState *state) {
    uint64_t global = state->global;
    uint64_t end = global + LUAJIT_GLOBAL_EXTENT;
    uint64_t word = global + LUAJIT_EMPTY_STRING;
    if (global - state->main_thread > LARGEST_THREAD ||
        remote_kind(state, word) != KIND_LONG_STRING) {
        return false;
    }
    while (word < end && reader_word(state->reader, word) != state->main_thread) {
        word += SLOT;
    }
    state->activity = word - SLOT;
    for (; word < end; word += SLOT) {
        if (remote_value(state, word).kind == KIND_TABLE) {
            state->registry = word;
        }
        if (is_c_opcode(remote_int(state, word, 0)) &&
            is_c_opcode(remote_int(state, word, sizeof(int32_t)))) {
            state->running = word + SLOT;
            state->compiled_base = state->running + SLOT;
            return true;
        }
    }
    return false;
}

/* ---- Traces ---- */

static bool is_trace(const RemoteState *state, uint64_t trace) {
    return remote_byte(state, trace, remote_layout(state)->object_tag) == LUAJIT_TRACE_TAG &&
           remote_kind(state, remote_word(state, trace, LUAJIT_TRACE_PROTOTYPE)) == KIND_PROTOTYPE;
}

/* The compiler's state follows the global one, and points to the list of traces, whose first entry
 * is empty. Gives 0 if there is no such trace. */
static uint64_t find_trace(const RemoteState *state, int number) {
    for (uint64_t word = state->compiled_base; word < state->global + LUAJIT_COMPILER_EXTENT;
         word += SLOT) {
        uint64_t list = reader_word(state->reader, word);
        if (list > UINT16_MAX && list % SLOT == 0 && reader_word(state->reader, list) == 0 &&
            is_trace(state, remote_word(state, list, number * SLOT))) {
            return remote_word(state, list, number * SLOT);
        }
    }
    return 0;
}

bool luajit_has_traces(const RemoteState *state) {
    for (int number = 1; number <= PROBED_TRACES; number++) {
        if (find_trace(state, number)) {
            return true;
        }
    }
    return false;
}

/* Where the running trace starts, in the form of a saved position, or 0. */
static uint64_t find_trace_start(const RemoteState *state) {
    int number = reader_int(state->reader, state->activity);
    uint64_t trace = number > 0 && number <= UINT16_MAX ? find_trace(state, number) : 0;
    return trace ? remote_word(state, trace, LUAJIT_TRACE_START) + sizeof(uint32_t) : 0;
}

/* ---- Frames ---- */

typedef struct FrameCursor {
    uint64_t base;
    uint64_t pointer; /* Into the code of the function at `base`, or 0 if that was not saved. */
    bool is_certain;  /* The function must be the one that `pointer` leads into. */
} FrameCursor;

static FrameCursor find_caller(const RemoteState *state, uint64_t base) {
    uint64_t link = remote_word(state, base, -SLOT);
    if ((link & LINK_TYPE) == LINK_VARARG) {
        base -= link - LINK_VARARG;
        link = remote_word(state, base, -SLOT);
    }
    if (!(link & LINK_IS_DISTANCE)) {
        uint8_t call_register = remote_byte(state, link - sizeof(uint32_t), 1);
        return (FrameCursor){base - (call_register + 2UL) * SLOT, link, true};
    }
    bool continues = (link & LINK_TYPE) == LINK_CONTINUATION;
    return (FrameCursor){base - (link & ~(uint64_t)LINK_TYPE),
                         continues ? remote_word(state, base, -3 * SLOT) : 0, false};
}

static bool read_frame(const RemoteState *state, FrameCursor cursor, RemoteFrame *frame) {
    frame->base = cursor.base;
    frame->position = NO_POSITION;
    if (!function_read(state, frame->value, &frame->function)) {
        return false;
    }
    if (frame->function.prototype) {
        frame->position = function_position(state, &frame->function, cursor.pointer);
    }
    return !cursor.is_certain || frame->position != NO_POSITION;
}

/* While an error is handled, a frame may have the coroutine in place of a function. */
static bool read_chain(const RemoteState *state, uint64_t thread, FrameCursor cursor,
                       RemoteFrames *frames) {
    uint64_t bottom = remote_word(state, thread, remote_layout(state)->thread.stack) + 2UL * SLOT;
    while (cursor.base != bottom && !frames->is_cut) {
        RemoteFrame frame = {.thread = thread, .slot = cursor.base - 2UL * SLOT};
        frame.value = remote_value(state, frame.slot);
        bool is_call = frame.value.kind != KIND_THREAD || frame.value.payload != thread;
        if (cursor.base < bottom ||
            (is_call && !(read_frame(state, cursor, &frame) && frames_add(frames, frame)))) {
            return false;
        }
        FrameCursor caller = find_caller(state, cursor.base);
        if (caller.base >= cursor.base) {
            return false;
        }
        cursor = caller;
    }
    return true;
}

/* The interpreter keeps its base in a register, and saves it only as it calls out. That call may
 * have ended, so this starts at the nearest Lua function whose links hold. */
static bool read_interpreted(const RemoteState *state, uint64_t thread, FrameCursor cursor,
                             RemoteFrames *frames) {
    size_t start = frames->list.count;
    uint64_t stack = remote_word(state, thread, remote_layout(state)->thread.stack);
    uint64_t saved = cursor.base;
    frames->is_outdated = true;
    for (; cursor.base > stack && saved - cursor.base < (uint64_t)LARGEST_FRAME * SLOT;
         cursor.base -= SLOT) {
        if (remote_value(state, cursor.base - 2UL * SLOT).kind == KIND_LUA_CLOSURE &&
            read_chain(state, thread, cursor, frames)) {
            /* The function may only be waiting to be called, above the link of an earlier call.
             * Its saved position proves nothing, since that may be from its last run. */
            if (frames->list.count > start + 1) {
                frames->list.items[start + 1].is_approximate = true;
            }
            return true;
        }
        frames->list.count = start;
    }
    return false;
}

/* What may be the interpreter's base and position, the likeliest first. */
typedef struct RegisterWords {
    uint64_t bases[SAVED_REGISTER_WORDS + 3];
    uint64_t pointers[SAVED_REGISTER_WORDS + 1];
    size_t saved_count;
} RegisterWords;

/* On x86-64 the base is in rdx, and the position in rbx. Before the interpreter calls a helper, it
 * moves the base to rbp or to the coroutine, and the helper may push either register. */
static RegisterWords gather_registers(const RemoteState *state, uint64_t c_frame, uint64_t base) {
    const InterruptedThread *thread = state->interrupted;
    RegisterWords words = {{thread->registers[SAMPLED_RDX], thread->registers[SAMPLED_RBP]},
                           {thread->registers[SAMPLED_RBX]},
                           0};
    for (uint64_t place = c_frame - SLOT;
         place >= thread->stack_pointer && words.saved_count < SAVED_REGISTER_WORDS;
         place -= SLOT, words.saved_count++) {
        words.bases[2 + words.saved_count] = words.pointers[1 + words.saved_count] =
            reader_word(state->reader, place);
    }
    words.bases[2 + words.saved_count] = base;
    return words;
}

static bool read_if_running(const RemoteState *state, uint64_t thread, uint64_t base,
                            const RegisterWords *words, RemoteFrames *frames) {
    size_t start = frames->list.count;
    RemoteFunction function;
    if (!function_read(state, remote_value(state, base - 2UL * SLOT), &function)) {
        return false;
    }
    for (size_t index = 0; function.prototype && index <= words->saved_count; index++) {
        FrameCursor cursor = {base, words->pointers[index], true};
        if (function_position(state, &function, cursor.pointer) != NO_POSITION &&
            read_chain(state, thread, cursor, frames)) {
            return true;
        }
        frames->list.count = start;
    }
    return false;
}

/* A base counts only if a position lies in its function. During a call or a return the two are a
 * frame apart, and the caller is the one that has both. */
static bool read_by_registers(const RemoteState *state, uint64_t thread, uint64_t c_frame,
                              uint64_t saved_base, RemoteFrames *frames) {
    RegisterWords words = gather_registers(state, c_frame, saved_base);
    uint64_t stack = remote_word(state, thread, remote_layout(state)->thread.stack);
    uint64_t end = remote_word(state, thread, LUAJIT_THREAD_STACK_END);
    for (uint64_t depth = 0; depth < LARGEST_FRAME; depth++) {
        for (size_t index = 0; index < words.saved_count + 3; index++) {
            uint64_t base = words.bases[index] - depth * SLOT;
            if (base > stack && words.bases[index] <= end && base <= end && base % SLOT == 0 &&
                read_if_running(state, thread, base, &words, frames)) {
                return true;
            }
        }
    }
    return false;
}

bool luajit_read_thread(const RemoteState *state, uint64_t thread, RemoteFrames *frames) {
    uint64_t catch_point = remote_word(state, thread, remote_layout(state)->thread.catch_point);
    bool is_current = catch_point && reader_word(state->reader, state->running) == thread;
    uint64_t compiled_base = is_current ? reader_word(state->reader, state->compiled_base) : 0;
    FrameCursor cursor = {
        .base = compiled_base ? compiled_base : remote_word(state, thread, LUAJIT_THREAD_BASE),
        .pointer = compiled_base ? find_trace_start(state)
                                 : remote_word(state, catch_point & ~(uint64_t)CATCH_POINT_FLAGS,
                                               LUAJIT_SAVED_POSITION),
    };
    bool is_interpreted =
        is_current && !compiled_base && reader_int(state->reader, state->activity) == INTERPRETING;
    size_t start = frames->list.count;
    bool is_read = is_interpreted && state->interrupted &&
                   read_by_registers(state, thread, catch_point & ~(uint64_t)CATCH_POINT_FLAGS,
                                     cursor.base, frames);
    if (!is_read &&
        !(is_interpreted ? read_interpreted : read_chain)(state, thread, cursor, frames)) {
        return false;
    }
    if (frames->list.count > start) {
        RemoteFrame *innermost = &frames->list.items[start];
        innermost->is_approximate = innermost->function.prototype != 0;
        innermost->is_compiled = compiled_base != 0;
    }
    return true;
}
