#include "stacks/interrupted.h"

#include <assert.h>
#include <string.h>

#include "stacks/states.h"

enum {
    WORD = sizeof(uint64_t),
    /* How far the C stack is searched, and how many of its pointers are followed. */
    SEARCHED_BYTES = 256 << 10,
    POINTER_LIMIT = 256,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 48,
    /* LuaJIT's main coroutine is at most this far below its global state. */
    MAIN_DISTANCE_LIMIT = 160,
    /* How much of the C stack may hold an interpreter's place, and how much a helper's pushes. */
    SPILLED_WORDS = 96,
    PUSHED_WORD_END = SAMPLED_REGISTER_COUNT + 16,
    FRAME_BYTES_LIMIT = 64 << 20,
};

/* ---- Which coroutine is running ---- */

/* Every Lua keeps a running coroutine's address on the C stack, near its catch point. Looking there
 * finds a state that was made a moment ago, and a coroutine that the host has resumed from C. */
typedef struct CoroutineSearch {
    const InterruptedThread *interrupted;
    RemoteState *state;
    uint64_t coroutine; /* The innermost so far, or 0. */
    uint64_t end;       /* Its catch point, below which any inner one is. */
    uint64_t followed[POINTER_LIMIT];
    size_t followed_count;
} CoroutineSearch;

static bool find_main_thread(RemoteState *state) {
    const LuaLayout *layout = remote_layout(state);
    if (layout->family != FAMILY_LUAJIT) {
        state->main_thread = layout->global.main_pointer
                                 ? remote_word(state, state->global, layout->global.main_pointer)
                                 : state->global + (uint64_t)layout->global.main_distance;
        return remote_state_complete(state);
    }
    for (uint64_t distance = WORD; distance <= MAIN_DISTANCE_LIMIT; distance += WORD) {
        state->main_thread = state->global - distance;
        if (remote_kind(state, state->main_thread) == KIND_THREAD && remote_state_complete(state)) {
            return true;
        }
    }
    return false;
}

/* A main coroutine that was called without protection has no catch point. */
static void consider(CoroutineSearch *search, const KnownLua *lua, uint64_t address) {
    RemoteState state = {.reader = search->state->reader, .lua = lua};
    const LuaLayout *layout = &lua->layout;
    if (!lua->has_layout || remote_kind(&state, address) != KIND_THREAD ||
        remote_byte(&state, address, layout->thread.status) != 0) {
        return;
    }
    uint64_t catch_point = remote_word(&state, address, layout->thread.catch_point);
    bool is_inner = catch_point >= search->interrupted->stack_pointer && catch_point < search->end;
    if (!is_inner && (catch_point || search->coroutine)) {
        return;
    }
    state.global = remote_word(&state, address, layout->thread.global);
    if (search->state->lua == lua && search->state->global == state.global) {
        state = *search->state;
    } else if (!find_main_thread(&state)) {
        return;
    }
    if (is_inner || address == state.main_thread) {
        *search->state = state;
        search->coroutine = address;
        search->end = is_inner ? catch_point : search->end;
    }
}

static bool has_word(const uint64_t *words, size_t count, uint64_t word) {
    for (size_t index = 0; index < count; index++) {
        if (words[index] == word) {
            return true;
        }
    }
    return false;
}

static bool is_new_pointer(CoroutineSearch *search, uint64_t word) {
    if (word < LOWEST_ADDRESS || word >> ADDRESS_BITS != 0 || word % WORD != 0 ||
        word - search->interrupted->stack_pointer < SEARCHED_BYTES ||
        has_word(search->followed, search->followed_count, word)) {
        return false;
    }
    search->followed[search->followed_count++] = word;
    return true;
}

static void search_stack(CoroutineSearch *search, const KnownLuas *luas) {
    uint64_t start = search->interrupted->stack_pointer;
    uint64_t word = 0;
    for (uint64_t place = start; place < search->end && place - start < SEARCHED_BYTES &&
                                 search->followed_count < POINTER_LIMIT &&
                                 reader_copy(search->state->reader, place, &word, WORD);
         place += WORD) {
        bool is_new = is_new_pointer(search, word);
        for (size_t index = 0; is_new && index < luas->count; index++) {
            consider(search, &luas->items[index], word);
        }
    }
}

/* ---- Where it is ---- */

/* An interpreter saves its position only when other code could ask for it. Until then a register
 * has it. */
static int find_position(const RemoteState *state, const RemoteFunction *function,
                         const uint64_t *words, size_t count) {
    int position = NO_POSITION;
    for (size_t index = 0; index < count && position == NO_POSITION; index++) {
        position = words[index] ? function_position(state, function, words[index]) : NO_POSITION;
    }
    return position;
}

/* Our VM does not save its innermost frame either. A word is that frame only if the others have its
 * base, and a position in its function. One that has called out has saved them all. */
static int try_frame(RemoteState *state, uint64_t record, const uint64_t *words, size_t count) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t coroutine = state->coroutines.items[0];
    uint64_t offset = record - remote_word(state, coroutine, layout->thread.frames);
    if (offset >= FRAME_BYTES_LIMIT || offset % (uint64_t)layout->frame.size != 0) {
        return NO_POSITION;
    }
    uint64_t base = remote_word(state, record, layout->frame.base);
    RemoteFunction function;
    if (!has_word(words, count, base) ||
        !function_read(state, remote_value(state, base - (uint64_t)layout->value_size),
                       &function) ||
        !function.prototype) {
        return NO_POSITION;
    }
    uint64_t saved = remote_word(state, record, layout->frame.position);
    int position = find_position(state, &function, words, count);
    bool has_called_out = saved && function_position(state, &function, saved) == position &&
                          remote_word(state, coroutine, layout->thread.frame) > record;
    state->unsaved_frame = position == NO_POSITION || has_called_out ? 0 : record;
    return state->unsaved_frame ? position : NO_POSITION;
}

/* A build that optimises little keeps the position, the base and the frame in memory, in a row. */
static int find_unsaved_frame(RemoteState *state) {
    uint64_t words[SAMPLED_REGISTER_COUNT + SPILLED_WORDS];
    uint64_t *spilled = words + SAMPLED_REGISTER_COUNT;
    memcpy(words, state->interrupted->registers, sizeof state->interrupted->registers);
    for (int index = 0; index < SPILLED_WORDS; index++) {
        spilled[index] = remote_word(state, state->interrupted->stack_pointer, index * WORD);
    }
    int position = NO_POSITION;
    for (size_t index = 2; index < SPILLED_WORDS && position == NO_POSITION; index++) {
        position = try_frame(state, spilled[index], &spilled[index - 2], 2);
    }
    for (size_t index = 0; index < PUSHED_WORD_END && position == NO_POSITION; index++) {
        position = try_frame(state, words[index], words, PUSHED_WORD_END);
    }
    return position;
}

bool interrupted_read(const KnownLuas *luas, const InterruptedThread *thread, RemoteState *state,
                      RemoteFrames *frames) {
    assert(frames->list.capacity >= FRAME_LIMIT);
    reader_refresh(state->reader);
    CoroutineSearch search = {.interrupted = thread, .state = state, .end = thread->stack_limit};
    search_stack(&search, luas);
    frames->list.count = 0;
    if (!search.coroutine) {
        return true;
    }
    RemoteState running = *state;
    running.interrupted = thread;
    /* With no catch point here, any coroutine that is running is another thread's. */
    running.running = search.end == thread->stack_limit ? 0 : state->running;
    running.coroutines.items = &search.coroutine;
    running.coroutines.count = 1;
    LayoutFamily family = remote_layout(state)->family;
    int position = family == FAMILY_MOONSTEP ? find_unsaved_frame(&running) : NO_POSITION;
    if (!frames_read(&running, frames)) {
        return false;
    }
    RemoteFrame *innermost = frames->list.items;
    if (frames->list.count == 0 || frames->lacks_newer || innermost->thread != search.coroutine) {
        return true;
    }
    if (family == FAMILY_PUC && innermost->function.prototype) {
        position =
            find_position(state, &innermost->function, thread->registers, SAMPLED_REGISTER_COUNT);
    }
    innermost->position = position == NO_POSITION ? innermost->position : position;
    return true;
}
