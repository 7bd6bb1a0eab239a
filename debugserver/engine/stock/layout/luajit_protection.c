#include "engine/stock/layout/luajit_protection.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/stock/layout/frame_record.h"

enum {
    SLOT_SIZE = 8,
    COROUTINE_SIZE = 96,      /* The main coroutine and the global state share a larger block. */
    GLOBAL_STATE_SIZE = 1024, /* The compiler's state follows it there. */
    LINK_KIND_MASK = 7,
    ACTIVITY_COUNT =
        16, /* Compiled code is a positive number, and all else a small negative one. */
    SAFE_SLOT_COUNT = 65000, /* LuaJIT lets a stack grow a little further. */
    SLOT_LIMIT = 65500,      /* Only an overflow takes it beyond that. */
    NEEDED_SLOT_COUNT = 32,
    SAMPLE_SLOT_COUNT = 4000,
    SAMPLE_RESULT_COUNT = 1234,
    NATIVE_FRAME_SIZE = 256,
    NATIVE_FRAME_DISTANCE = 4096, /* From that of a function which the interpreter has called. */
    NATIVE_FRAME_FLAGS = 3,
    ADDRESS_BITS = 47,
    RECORD_SLOT_BITS = 16, /* See frame_record.h. */
    /* The slots of an overflow's newest frames may be too high for a record to hold. */
    COUNTED_LEVEL_COUNT = 64,
    NOT_FOUND = -1,
};

/* LuaJIT counts them down in this order. */
typedef enum Activity {
    ACTIVITY_LUA,
    ACTIVITY_C,
    ACTIVITY_COLLECTOR,
    ACTIVITY_TRACE_EXIT,
    ACTIVITY_RECORDER,
} Activity;

static struct {
    size_t reference_size;
    int global_offset; /* These five are in a coroutine. */
    int stack_offset;
    int top_offset;
    int limit_offset;
    int native_frame_offset; /* The interpreter's newest frame on the C stack. */
    int result_count_offset; /* In that frame. */
    int running_offset;      /* These two are in the global state. */
    int activity_offset;
    int32_t in_lua;

    /* The low bits of a frame's link to its caller say how it was called. */
    int plain_link; /* By lua_call. */
    int host_link;
    int pcall_link;
    int hooked_pcall_link;
    int vararg_link; /* It leads to a frame of the same function, which has the real link. */
} layout;

static atomic_bool is_learned;

/* What a function saw when it was called. */
static struct {
    unsigned slot;
    int link;
    char global_state[GLOBAL_STATE_SIZE];
} sample;

static char *reference_at(const void *block, int offset) {
    uintptr_t address = 0;
    memcpy(&address, (const char *)block + offset, layout.reference_size);
    return (char *)address;
}

static char *global_state_of(lua_State *thread) {
    return reference_at(thread, layout.global_offset);
}

static int32_t activity_at(const char *global_state, int offset) {
    int32_t activity;
    memcpy(&activity, global_state + offset, sizeof activity);
    return activity;
}

static bool has_activity(lua_State *thread, Activity activity) {
    return activity_at(global_state_of(thread), layout.activity_offset) ==
           layout.in_lua - (int32_t)activity;
}

static const char *native_frame_at(lua_State *thread, int offset) {
    uintptr_t address;
    memcpy(&address, (const char *)thread + offset, sizeof address);
    return (const char *)(address & ~(uintptr_t)NATIVE_FRAME_FLAGS);
}

/* LuaJIT protects its own work, such as the recorder's, by a frame that wants no count of results,
 * and has a negative number there. */
static bool is_in_program(lua_State *thread) {
    const char *frame = native_frame_at(thread, layout.native_frame_offset);
    return frame && *(const int32_t *)(frame + layout.result_count_offset) >= 0;
}

/* The interpreter does not reset the activity when it runs an instruction that has just been
 * recorded, nor when it raises the error with which a trace has ended. */
bool luajit_is_interpreting(lua_State *thread) {
    bool may_be_stale =
        has_activity(thread, ACTIVITY_RECORDER) || has_activity(thread, ACTIVITY_TRACE_EXIT);
    return has_activity(thread, ACTIVITY_LUA) || has_activity(thread, ACTIVITY_C) ||
           (may_be_stale && is_in_program(thread));
}

static size_t slots_up_to(lua_State *thread, const char *end) {
    return (size_t)(end - reference_at(thread, layout.stack_offset)) / SLOT_SIZE;
}

bool luajit_is_overflowing_at_exit(lua_State *thread) {
    return has_activity(thread, ACTIVITY_TRACE_EXIT) &&
           slots_up_to(thread, reference_at(thread, layout.limit_offset)) > SLOT_LIMIT;
}

unsigned luajit_running_trace(lua_State *thread) {
    int32_t activity = activity_at(global_state_of(thread), layout.activity_offset);
    return activity > 0 ? (unsigned)activity : 0;
}

void luajit_set_running_trace(lua_State *thread, int32_t number) {
    memcpy(global_state_of(thread) + layout.activity_offset, &number, sizeof number);
}

lua_State *luajit_running_thread(lua_State *thread) {
    return (lua_State *)reference_at(global_state_of(thread), layout.running_offset);
}

bool luajit_has_room(lua_State *thread) {
    const char *top = *(char **)((char *)thread + layout.top_offset);
    return slots_up_to(thread, top) < SAFE_SLOT_COUNT ||
           (reference_at(thread, layout.limit_offset) - top) / SLOT_SIZE >= NEEDED_SLOT_COUNT;
}

void luajit_mark_running(lua_State *thread) {
    memcpy(global_state_of(thread) + layout.running_offset, (const void *)&thread,
           layout.reference_size);
}

/* ---- Frames ---- */

/* A short link shares its slot with the function, and comes after it. */
static uintptr_t whole_link_at(lua_State *thread, size_t slot) {
    const char *end = reference_at(thread, layout.stack_offset) + (slot + 1) * SLOT_SIZE;
    return (uintptr_t)reference_at(end - layout.reference_size, 0);
}

static int link_at(lua_State *thread, size_t slot) {
    return (int)(whole_link_at(thread, slot) & LINK_KIND_MASK);
}

/* A link to a Lua function is the address after its call, so its two lowest bits are clear. */
static bool is_special(int link) {
    return link % sizeof(uint32_t) != 0;
}

static size_t frame_slots(void) {
    return layout.reference_size == SLOT_SIZE ? 2 : 1;
}

/* A special link holds the distance. Otherwise the call's second byte is the callee's register. */
static size_t slot_below(lua_State *thread, size_t slot) {
    uintptr_t link = whole_link_at(thread, slot);
    if (is_special(link_at(thread, slot))) {
        return slot - link / SLOT_SIZE;
    }
    return slot - frame_slots() - (((const uint32_t *)link)[-1] >> CHAR_BIT & UINT8_MAX);
}

#if LUA_VERSION_NUM == 501
/* The frame of a failed call has the coroutine in the place of a function. */
static bool is_failed_call(lua_State *thread, size_t slot) {
    const char *stack = reference_at(thread, layout.stack_offset);
    uint64_t function = (uintptr_t)reference_at(stack + (slot + 1 - frame_slots()) * SLOT_SIZE, 0);
    return (function & ((UINT64_C(1) << ADDRESS_BITS) - 1)) == (uintptr_t)thread;
}

bool luajit_next_frame(lua_State *thread, int level, lua_Debug *frame) {
    if (level < COUNTED_LEVEL_COUNT || !is_learned) {
        return lua_getstack(thread, level, frame);
    }
    size_t slot = layout_frame_slot(frame);
    size_t above;
    do {
        above = slot;
        slot = slot_below(thread, above);
        if (slot < frame_slots()) {
            return false;
        }
    } while (link_at(thread, above) == layout.vararg_link || is_failed_call(thread, slot));
    frame->i_ci = (int)((above - slot) << RECORD_SLOT_BITS | slot);
    return true;
}
#endif

static Catcher catcher_of(int link) {
    if (link == layout.pcall_link || link == layout.hooked_pcall_link) {
        return CATCHER_PCALL;
    }
    return link == layout.host_link ? CATCHER_HOST : CATCHER_NONE;
}

static bool is_running(lua_State *thread, int level, lua_CFunction code) {
    lua_Debug frame;
    if (!lua_getstack(thread, level, &frame)) {
        return false;
    }
    lua_getinfo(thread, "f", &frame);
    bool is_same = lua_tocfunction(thread, -1) == code;
    lua_pop(thread, 1);
    return is_same;
}

/* A failed call of a value that is no function has a frame, which lua_getstack passes over. */
Protection luajit_find_protection(lua_State *thread, lua_CFunction load) {
    lua_Debug frame;
    if (!lua_getstack(thread, 0, &frame)) {
        return (Protection){CATCHER_HOST, 0};
    }
    Protection found = {CATCHER_NONE, layout_frame_size(&frame) > 0 ? -1 : 0};
    size_t slot = layout_frame_slot(&frame) + layout_frame_size(&frame);
    for (; found.catcher == CATCHER_NONE && slot >= frame_slots();
         slot = slot_below(thread, slot)) {
        int link = link_at(thread, slot);
        found.level += link != layout.vararg_link;
        bool is_reader = link == layout.plain_link && is_running(thread, found.level, load);
        found.catcher = is_reader ? CATCHER_HOST : catcher_of(link);
    }
    return found;
}

/* ---- Learning the layout ---- */

static unsigned own_slot(lua_State *thread) {
    lua_Debug frame;
    lua_getstack(thread, 0, &frame);
    return layout_frame_slot(&frame);
}

static int sample_slot(lua_State *thread) {
    sample.slot = own_slot(thread);
    return 0;
}

static int sample_link(lua_State *thread) {
    sample.link = link_at(thread, own_slot(thread));
    return 0;
}

static int sample_global_state(lua_State *thread) {
    memcpy(sample.global_state, global_state_of(thread), GLOBAL_STATE_SIZE);
    return 0;
}

static void call(lua_State *thread, lua_CFunction function) {
    lua_pushcfunction(thread, function);
    lua_call(thread, 0, 0);
}

static int find_reference(const void *block, int size, const void *lowest, const void *highest) {
    for (int offset = 0; offset < size; offset += (int)layout.reference_size) {
        uintptr_t reference = (uintptr_t)reference_at(block, offset);
        if (reference >= (uintptr_t)lowest && reference <= (uintptr_t)highest) {
            return offset;
        }
    }
    return NOT_FOUND;
}

/* A frame takes two slots where references are long. The top is the pointer that a push moves. */
static bool find_stack(lua_State *scratch) {
    size_t used = own_slot(scratch) + 1 + (size_t)lua_gettop(scratch);
    call(scratch, sample_slot);
    layout.reference_size = sample.slot == used ? sizeof(uint32_t) : sizeof(void *);

    char *before[COROUTINE_SIZE / sizeof(char *)];
    char *after[COROUTINE_SIZE / sizeof(char *)];
    memcpy((void *)before, scratch, sizeof before);
    lua_pushnil(scratch);
    memcpy((void *)after, scratch, sizeof after);
    lua_pop(scratch, 1);
    layout.stack_offset = NOT_FOUND;
    for (size_t index = 0; index < COROUTINE_SIZE / sizeof(char *); index++) {
        if ((uintptr_t)after[index] - (uintptr_t)before[index] == SLOT_SIZE) {
            const char *stack = before[index] - used * SLOT_SIZE;
            layout.stack_offset = find_reference(scratch, COROUTINE_SIZE, stack, stack);
            layout.top_offset = (int)(index * sizeof(char *));
        }
    }
    return layout.stack_offset != NOT_FOUND;
}

/* It is the first reference to lie just past the room that was asked for. */
static bool find_limit(lua_State *scratch) {
    const size_t size = (size_t)SAMPLE_SLOT_COUNT * SLOT_SIZE;
    lua_checkstack(scratch, SAMPLE_SLOT_COUNT);
    const char *end = reference_at(scratch, layout.stack_offset) + size;
    layout.limit_offset = find_reference(scratch, COROUTINE_SIZE, end, end + size / 16);
    return layout.limit_offset != NOT_FOUND;
}

static int link_under_pcall(lua_State *scratch) {
    lua_getglobal(scratch, "pcall");
    lua_pushcfunction(scratch, sample_link);
    lua_call(scratch, 1, 0);
    return sample.link;
}

static void sample_in_hook(lua_State *scratch, lua_Debug *frame) {
    (void)frame;
    sample_global_state(scratch);
    layout.hooked_pcall_link = link_under_pcall(scratch);
}

/* It leaves a sample of the global state as the interpreter has it. */
static bool find_links(lua_State *scratch) {
    call(scratch, sample_link);
    layout.plain_link = sample.link;
    compat_protect(scratch, sample_link, NULL);
    layout.host_link = sample.link;
    layout.pcall_link = link_under_pcall(scratch);
    lua_sethook(scratch, sample_in_hook, LUA_MASKLINE, 0);
    bool has_run = !luaL_dostring(scratch, "return");
    lua_sethook(scratch, NULL, 0, 0);
    return has_run && is_special(layout.host_link) && is_special(layout.pcall_link) &&
           is_special(layout.hooked_pcall_link) && layout.plain_link != layout.host_link &&
           layout.plain_link != layout.pcall_link &&
           layout.plain_link != layout.hooked_pcall_link && layout.host_link != layout.pcall_link &&
           layout.host_link != layout.hooked_pcall_link;
}

static int sample_caller(lua_State *thread) {
    lua_Debug frame;
    lua_getstack(thread, 1, &frame);
    unsigned slot = layout_frame_slot(&frame);
    layout.vararg_link = link_at(thread, slot);
    lua_pushboolean(thread, slot_below(thread, own_slot(thread)) == slot &&
                                link_at(thread, slot_below(thread, slot)) == layout.host_link);
    return 1;
}

/* This also proves both ways from a frame to the one below it. */
static bool find_vararg_link(lua_State *scratch) {
    luaL_loadstring(scratch, "local a, b, probe = 1, 2, ... return (probe())");
    lua_pushcfunction(scratch, sample_caller);
    return lua_pcall(scratch, 1, 1, 0) == LUA_OK && lua_toboolean(scratch, -1) &&
           is_special(layout.vararg_link);
}

static bool is_activity(int32_t number) {
    return number < 0 && number > -ACTIVITY_COUNT;
}

static bool find_activity(lua_State *scratch) {
    int found = 0;
    for (int offset = 0; offset < GLOBAL_STATE_SIZE; offset += (int)sizeof(int32_t)) {
        int32_t in_lua = activity_at(sample.global_state, offset);
        int32_t in_c = activity_at(global_state_of(scratch), offset);
        if (is_activity(in_lua) && is_activity(in_c) && in_c == in_lua - ACTIVITY_C) {
            layout.activity_offset = offset;
            layout.in_lua = in_lua;
            found++;
        }
    }
    return found == 1;
}

static bool find_running(lua_State *scratch) {
    lua_State *coroutine = lua_newthread(scratch);
    call(coroutine, sample_global_state);
    call(scratch, sample_slot);
    int found = 0;
    for (int offset = 0; offset < GLOBAL_STATE_SIZE; offset += (int)layout.reference_size) {
        if (reference_at(sample.global_state, offset) == (char *)coroutine &&
            reference_at(global_state_of(scratch), offset) == (char *)scratch) {
            layout.running_offset = offset;
            found++;
        }
    }
    return found == 1;
}

/* The frame lies just above this one, and holds one more than the count that the call wants. */
__attribute__((no_sanitize("address"))) static int sample_native_frame(lua_State *thread) {
    uintptr_t own = (uintptr_t)__builtin_frame_address(0);
    for (int offset = 0; offset < COROUTINE_SIZE; offset += (int)sizeof(void *)) {
        const char *frame = native_frame_at(thread, offset);
        bool is_near = (uintptr_t)frame - own < NATIVE_FRAME_DISTANCE;
        for (int place = 0; is_near && place < NATIVE_FRAME_SIZE; place += (int)sizeof(int32_t)) {
            if (*(const int32_t *)(frame + place) == SAMPLE_RESULT_COUNT + 1) {
                layout.native_frame_offset = offset;
                layout.result_count_offset = place;
                return 0;
            }
        }
    }
    return 0;
}

static bool find_native_frame(lua_State *scratch) {
    layout.native_frame_offset = NOT_FOUND;
    luaL_checkstack(scratch, SAMPLE_RESULT_COUNT, NULL);
    lua_pushcfunction(scratch, sample_native_frame);
    lua_call(scratch, 0, SAMPLE_RESULT_COUNT);
    lua_pop(scratch, SAMPLE_RESULT_COUNT);
    return layout.native_frame_offset != NOT_FOUND;
}

static bool learn(lua_State *scratch) {
    if (!find_stack(scratch) || !find_limit(scratch)) {
        return false;
    }
    const char *start = (const char *)scratch;
    layout.global_offset =
        find_reference(scratch, COROUTINE_SIZE, start + 1, start + 2 * COROUTINE_SIZE);
    return layout.global_offset != NOT_FOUND && find_links(scratch) && find_activity(scratch) &&
           find_vararg_link(scratch) && find_running(scratch) && find_native_frame(scratch);
}

bool luajit_protection_learn(lua_State *scratch) {
    is_learned = is_learned || learn(scratch);
    return is_learned;
}
