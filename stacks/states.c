#include "stacks/states.h"

#include <string.h>
#include <uv.h>

#include "stacks/layouts.h"
#include "stacks/luajit.h"

enum {
    /* All that is looked at of a coroutine lies within this. */
    THREAD_EXTENT = 256,
    /* A stock Lua keeps its main coroutine in one block with the global state. */
    MAIN_DISTANCE_LIMIT = 2048,
    LOWEST_ADDRESS = 4096,
    STACK_BYTES_LIMIT = 256 << 20,
    /* A block that moves between two reads fails a check, which is why it is repeated. */
    CHECK_ATTEMPTS = 3,
    /* A state has dozens of strings from its start, so one of these buckets is in use. */
    BUCKET_LIMIT = 1 << 22,
};

/* What looks like a coroutine, and may be one. */
typedef struct Sighting {
    const KnownLua *lua;
    uint64_t thread;
    uint64_t global;
    bool is_running;
} Sighting;

typedef struct HeapSearch {
    const KnownLuas *luas;
    ARRAY(Sighting) sightings;
    bool is_short_of_memory;
} HeapSearch;

/* A piece of the heap, and a place in it. */
typedef struct HeapPlace {
    const unsigned char *bytes;
    size_t size; /* From here to the end of the piece. */
    uint64_t address;
} HeapPlace;

/* 0 beyond the end of the piece. */
static uint64_t word_at(HeapPlace place, int16_t offset) {
    uint64_t word = 0;
    if ((uint16_t)offset + sizeof word <= place.size) {
        memcpy(&word, place.bytes + (uint16_t)offset, sizeof word);
    }
    return word;
}

static bool is_pointer(uint64_t word) {
    return word >= LOWEST_ADDRESS && word % sizeof word == 0;
}

/* Only a coroutine that runs, or that may be a main one, is worth another read. */
static void consider(HeapSearch *search, const KnownLua *lua, HeapPlace place) {
    const LuaLayout *layout = &lua->layout;
    uint64_t stack = word_at(place, layout->thread.stack);
    uint64_t global = word_at(place, layout->thread.global);
    bool is_by_global = place.address - global + MAIN_DISTANCE_LIMIT < 2UL * MAIN_DISTANCE_LIMIT;
    /* The top is not in the stack while that is being moved, which must not hide a whole state. */
    bool has_top = word_at(place, layout->thread.top) - stack < STACK_BYTES_LIMIT;
    if (!is_pointer(stack) || !is_pointer(global) || !(has_top || is_by_global)) {
        return;
    }
    bool is_ok = (uint8_t)word_at(place, layout->thread.status) == 0;
    bool is_running = is_ok && word_at(place, layout->thread.catch_point) != 0;
    bool may_be_main = layout->global.main_pointer ? is_ok : is_by_global;
    if (is_running || may_be_main) {
        search->is_short_of_memory |=
            !ARRAY_PUSH(&search->sightings, (Sighting){lua, place.address, global, is_running});
    }
}

static void search_piece(void *context, uint64_t address, const unsigned char *bytes, size_t size) {
    HeapSearch *search = context;
    for (size_t index = 0; index < search->luas->count; index++) {
        const KnownLua *lua = &search->luas->items[index];
        const uint8_t *kinds = lua->layout.kinds;
        const uint8_t *kind = lua->has_layout ? memchr(kinds, KIND_THREAD, LAYOUT_TAG_COUNT) : NULL;
        size_t tag_offset = (uint16_t)lua->layout.object_tag;
        const unsigned char *end = bytes + size;
        const unsigned char *tag = kind && tag_offset < size ? bytes + tag_offset : end;
        for (; tag < end && (tag = memchr(tag, (int)(kind - kinds), (size_t)(end - tag))); tag++) {
            size_t offset = (size_t)(tag - bytes) - tag_offset;
            if ((address + offset) % sizeof(uint64_t) == 0) {
                consider(search, lua, (HeapPlace){bytes + offset, size - offset, address + offset});
            }
        }
    }
}

/* ---- Checking ---- */

/* The first frame of a list is in the coroutine, and its function is the first slot of the stack.
 */
static bool has_first_frame(const RemoteState *state) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t thread = state->main_thread;
    if (layout->family == FAMILY_LUAJIT) {
        RemoteValue first = remote_value(state, remote_word(state, thread, layout->thread.stack));
        return first.kind == KIND_THREAD && first.payload == thread;
    }
    return !layout->thread.first_frame ||
           remote_word(state, thread, layout->thread.first_frame + layout->frame.function) ==
               remote_word(state, thread, layout->thread.stack);
}

/* Closing a state empties every bucket. */
static bool has_string(const RemoteState *state) {
    uint64_t count = state->global + (uint64_t)remote_layout(state)->global.string_count;
    uint64_t buckets = remote_word(state, count + PUC_STRING_BUCKETS, 0);
    uint32_t size = (uint32_t)remote_int(state, count, PUC_STRING_BUCKET_COUNT);
    if (!is_pointer(buckets) || (size & (size - 1)) != 0) {
        return false;
    }
    uint64_t string = 0;
    for (uint64_t index = 0; index < size && index < BUCKET_LIMIT && !string; index++) {
        string = remote_word(state, buckets + index * sizeof string, 0);
    }
    int kind = remote_kind(state, string);
    return string && (kind == KIND_SHORT_STRING || kind == KIND_LONG_STRING);
}

static bool leads_to_main_thread(const RemoteState *state) {
    int version = remote_layout(state)->minor_version;
    if (version == 1) {
        return remote_word(state, state->global, PUC_5_1_MAIN_THREAD) == state->main_thread;
    }
    uint64_t array =
        remote_word(state, remote_value(state, state->registry).payload, PUC_TABLE_ARRAY);
    array += version == 5 ? (uint64_t)PUC_5_5_REGISTERED_MAIN_THREAD : 0;
    return remote_word(state, array, 0) == state->main_thread;
}

static bool passes(const RemoteState *state, bool (*check)(const RemoteState *state)) {
    for (int attempt = 0; attempt < CHECK_ATTEMPTS; attempt++) {
        if (check(state)) {
            return true;
        }
        reader_refresh(state->reader);
    }
    return false;
}

/* PUC Lua's closed states go back to malloc, and the next owner of that memory overwrites only a
 * part. What is left may look open, and a hook that was set on it would corrupt the heap. So no
 * single word decides: the state must own a string, and its other blocks must lead back to it. */
bool remote_state_is_open(const RemoteState *state) {
    const LuaLayout *layout = remote_layout(state);
    return remote_kind(state, state->main_thread) == KIND_THREAD &&
           remote_word(state, state->main_thread, layout->thread.global) == state->global &&
           remote_value(state, state->registry).kind == KIND_TABLE &&
           remote_int(state, state->global, layout->global.string_count) > 0 &&
           (layout->family != FAMILY_PUC ||
            (passes(state, leads_to_main_thread) && passes(state, has_string)));
}

static bool is_main_thread(RemoteState *state) {
    const LuaLayout *layout = remote_layout(state);
    if (layout->family == FAMILY_LUAJIT) {
        return luajit_find_members(state);
    }
    state->registry = state->global + (uint64_t)layout->global.registry;
    state->running = layout->global.running ? state->global + (uint64_t)layout->global.running : 0;
    return state->main_thread ==
           (layout->global.main_pointer
                ? remote_word(state, state->global, layout->global.main_pointer)
                : state->global + (uint64_t)layout->global.main_distance);
}

static bool is_whole(const RemoteState *state) {
    return remote_state_is_open(state) && passes(state, has_first_frame);
}

bool remote_state_complete(RemoteState *state) {
    return is_main_thread(state) && is_whole(state);
}

static RemoteState *find_state(const RemoteProcess *process, uint64_t global) {
    for (size_t index = 0; index < process->states.count; index++) {
        if (process->states.items[index].global == global) {
            return &process->states.items[index];
        }
    }
    return NULL;
}

static bool gather_states(RemoteProcess *process, const HeapSearch *search) {
    bool has_memory = !search->is_short_of_memory;
    for (size_t index = 0; index < search->sightings.count; index++) {
        Sighting sighting = search->sightings.items[index];
        RemoteState state = {.reader = process->reader,
                             .lua = sighting.lua,
                             .global = sighting.global,
                             .main_thread = sighting.thread};
        if (is_main_thread(&state) && !find_state(process, state.global)) {
            has_memory &= is_whole(&state) ? ARRAY_PUSH(&process->states, state)
                                           : ARRAY_PUSH(&process->doubtful, state);
        }
    }
    for (size_t index = 0; index < search->sightings.count; index++) {
        Sighting sighting = search->sightings.items[index];
        RemoteState *state = sighting.is_running ? find_state(process, sighting.global) : NULL;
        if (state && state->lua == sighting.lua) {
            has_memory &= ARRAY_PUSH(&state->coroutines, sighting.thread);
        }
    }
    return has_memory;
}

int remote_process_open(RemoteProcess *process, int pid) {
    *process = (RemoteProcess){.reader = reader_create(pid)};
    int status = process->reader ? process_check_access(pid) : UV_ENOMEM;
    if (status < 0 || (status = luas_find_exported(pid, &process->luas)) < 0) {
        return status;
    }
    process->exported_count = process->luas.count;
    if (process->exported_count == 0) {
        luas_add_stock(&process->luas);
    }
    HeapSearch search = {.luas = &process->luas};
    status = reader_visit_heap(
        process->reader,
        (HeapVisit){.visit = search_piece, .context = &search, .overlap = THREAD_EXTENT});
    if (status == 0 && !gather_states(process, &search)) {
        status = UV_ENOMEM;
    }
    ARRAY_FREE(&search.sightings);
    return status;
}

void remote_process_review(RemoteProcess *process) {
    reader_refresh(process->reader);
    for (size_t index = process->doubtful.count; index-- > 0;) {
        RemoteState state = process->doubtful.items[index];
        if (remote_state_complete(&state) && !find_state(process, state.global) &&
            ARRAY_PUSH(&process->states, state)) {
            ARRAY_REMOVE(&process->doubtful, index);
        }
    }
}

void remote_process_close(RemoteProcess *process) {
    for (size_t index = 0; index < process->states.count; index++) {
        ARRAY_FREE(&process->states.items[index].coroutines);
    }
    ARRAY_FREE(&process->states);
    ARRAY_FREE(&process->doubtful);
    ARRAY_FREE(&process->luas);
    reader_destroy(process->reader);
}

void remote_process_explain_absence(const RemoteProcess *process, int pid, Text *error) {
    const KnownLua *lua = process->exported_count > 0 ? &process->luas.items[0] : NULL;
    if (!lua) {
        text_format(error, "process %d has no Lua that Moonstep knows", pid);
    } else if (!lua->has_layout) {
        text_format(error, "process %d has a release of %s whose layout Moonstep does not know",
                    pid, lua->name);
    } else {
        text_format(error,
                    "process %d has %s, but no state was found in it: either none is open, or that "
                    "Lua was built with a layout that Moonstep does not know",
                    pid, lua->name);
    }
}
