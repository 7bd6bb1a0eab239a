/* The C API: a state's allocator, handlers, hooks and collector. */
#include "execute/call.h"
#include "memory/collector.h"
#include "memory/heap.h"

lua_Number lua_version(lua_State *state) {
    (void)state;
    return LUA_VERSION_NUM;
}

lua_CFunction lua_atpanic(lua_State *state, lua_CFunction panic) {
    lua_CFunction old = state->global->panic;
    state->global->panic = panic;
    return old;
}

lua_Alloc lua_getallocf(lua_State *state, void **context) {
    if (context) {
        *context = state->global->heap.allocator_context;
    }
    return state->global->heap.allocate;
}

void lua_setallocf(lua_State *state, lua_Alloc allocate, void *context) {
    state->global->heap.allocate = allocate;
    state->global->heap.allocator_context = context;
}

/* Lua 5.4 has retired this setting, and answers with its fixed limit. */
int lua_setcstacklimit(lua_State *state, unsigned int limit) {
    (void)state;
    (void)limit;
    return C_DEPTH_LIMIT;
}

void lua_setwarnf(lua_State *state, lua_WarnFunction warn, void *context) {
    state->global->warn = warn;
    state->global->warn_context = context;
}

void lua_warning(lua_State *state, const char *piece, int continues) {
    global_warn(state->global, piece, continues != 0);
}

/* It touches no frame, so a signal handler may call it. */
void lua_sethook(lua_State *thread, lua_Hook hook, int mask, int count) {
    bool is_on = hook && mask;
    thread->hook = is_on ? hook : NULL;
    thread->hook_period = thread->hook_countdown = count;
    thread->hook_mask = is_on ? (uint8_t)mask : 0;
    if (is_on) {
        global_call_attention(thread->global);
    }
}

lua_Hook lua_gethook(lua_State *thread) {
    return thread->hook;
}

int lua_gethookmask(lua_State *thread) {
    return thread->hook_mask;
}

int lua_gethookcount(lua_State *thread) {
    return thread->hook_period;
}

static int exchange(int *setting, int value) {
    int old = *setting;
    *setting = value;
    return old;
}

/* Zero leaves a setting as it is. */
static void update(int *setting, int value) {
    *setting = value ? value : *setting;
}

static int change_mode(lua_State *state, bool generational, va_list *arguments) {
    Collector *collector = &state->global->collector;
    int old = collector->generational ? LUA_GCGEN : LUA_GCINC;
    update(generational ? &collector->minor_multiplier : &collector->pause,
           va_arg(*arguments, int));
    update(generational ? &collector->major_multiplier : &collector->step_multiplier,
           va_arg(*arguments, int));
    if (!generational) {
        update(&collector->step_size_log, va_arg(*arguments, int));
    }
    collector_set_generational(state, generational);
    return old;
}

static int control_collector(lua_State *state, int request, va_list *arguments) {
    Collector *collector = &state->global->collector;
    Heap *heap = &state->global->heap;
    switch (request) {
    case LUA_GCSTOP:
        collector->stopped = true;
        return 0;
    case LUA_GCRESTART:
        collector->stopped = false;
        heap_allow(heap, 0);
        return 0;
    case LUA_GCCOLLECT:
        collector_run_fully(state);
        return 0;
    case LUA_GCCOUNT:
        return (int)(collector_program_bytes(state->global) / 1024);
    case LUA_GCCOUNTB:
        return (int)(collector_program_bytes(state->global) % 1024);
    case LUA_GCSTEP: {
        int kilobytes = va_arg(*arguments, int);
        return kilobytes >= 0 && collector_step_by(state, (size_t)kilobytes * 1024);
    }
    case LUA_GCSETPAUSE:
        return exchange(&collector->pause, va_arg(*arguments, int));
    case LUA_GCSETSTEPMUL:
        return exchange(&collector->step_multiplier, va_arg(*arguments, int));
    case LUA_GCISRUNNING:
        return !collector->stopped;
    case LUA_GCGEN:
    case LUA_GCINC:
        return change_mode(state, request == LUA_GCGEN, arguments);
    default:
        return -1;
    }
}

int lua_gc(lua_State *state, int request, ...) {
    const Collector *collector = &state->global->collector;
    if (collector->finalizing || collector->closing || collector->holds) {
        return -1;
    }
    va_list arguments;
    va_start(arguments, request);
    int result = control_collector(state, request, &arguments);
    va_end(arguments);
    return result;
}
