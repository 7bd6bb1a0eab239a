/* The beginning and end of states and threads. */
#include "object/state.h"

#include <stdlib.h>

#include "execute/coroutine.h"
#include "execute/protect.h"
#include "execute/stack.h"
#include "execute/unwind.h"
#include "history/watch.h"
#include "memory/collector.h"
#include "memory/finalizer.h"
#include "memory/sweep.h"
#include "moonstep_rewind.h"
#include "object/table_size.h"
#include "platform/system.h"

static lua_State *thread_initialize(Global *global, Object *object) {
    lua_State *thread = (lua_State *)object;
    *thread = (lua_State){
        .header = *object,
        .hooks_allowed = true,
        .global = global,
        .next_with_upvalues = thread,
        .followed_depth = -1,
    };
    return thread;
}

lua_State *lua_newthread(lua_State *state) {
    Global *global = state->global;
    Object *object = heap_new_separate_object(state, TAG_THREAD, sizeof(lua_State));
    lua_State *thread = thread_initialize(global, object);
    memcpy(lua_getextraspace(thread), lua_getextraspace(global->main_thread), LUA_EXTRASPACE);
    stack_push_object(state, thread);
    stack_create(state, thread);
    thread->hook = state->hook;
    thread->hook_mask = state->hook_mask;
    thread->hook_period = thread->hook_countdown = state->hook_period;
    collector_check(state);
    return thread;
}

void thread_release(Global *global, lua_State *thread) {
    stack_free(&global->heap, thread);
    free(thread->kept_arguments);
}

void global_warn(Global *global, const char *piece, bool continues) {
    if (global->warn) {
        global->warn(global->warn_context, piece, continues);
    }
}

static void create_registry(lua_State *thread) {
    Global *global = thread->global;
    Table *registry = table_new(thread, &global->registry, LUA_RIDX_LAST, 0);
    registry->header.marks |= MARK_EXEMPT; /* It is C code's state, which is not rewound. */
    value_set_object(&registry->array[LUA_RIDX_MAINTHREAD - 1], thread);
    table_new(thread, &registry->array[LUA_RIDX_GLOBALS - 1], 0, 0);
}

static void populate(lua_State *thread, void *context) {
    (void)context;
    Global *global = thread->global;
    stack_create(thread, thread);
    string_create_set(thread);
    create_registry(thread);
    for (int method = 0; method < METAMETHOD_COUNT; method++) {
        global->metamethod_names[method] = string_from_name(thread, metamethod_text(method));
    }
    for (int type = 0; type < LUA_NUMTYPES; type++) {
        global->type_names[type] = string_from_name(thread, lua_typename(thread, type));
    }
    global->handler_message = string_from_name(thread, "error in error handling");
    global->memory_message = string_from_name(thread, "not enough memory");
}

static void destroy(Global *global) {
    assert(!global->journal.recording && !global->watches);
    string_free_set(global);
    sweep_everything(global);
    assert(heap_bytes(&global->heap) == sizeof *global);
    global->short_strings.count = 0; /* A reader of freed memory must see that it has closed. */
    global->heap.allocate(global->heap.allocator_context, global, sizeof *global, 0);
}

lua_State *lua_newstate(lua_Alloc allocate, void *context) {
    size_t thread_size = sizeof(SeparateObject) + sizeof(lua_State);
    SeparateObject *separate = allocate(context, NULL, LUA_TTHREAD, thread_size);
    Global *global = separate ? allocate(context, NULL, 0, sizeof *global) : NULL;
    if (!global) {
        if (separate) {
            allocate(context, separate, thread_size, 0);
        }
        return NULL;
    }
    *separate = (SeparateObject){0};
    *separate_object_body(separate) = (Object){.tag = TAG_THREAD, .marks = MARK_WHITE_EVEN};
    lua_State *thread = thread_initialize(global, separate_object_body(separate));
    thread->yield_blocks = 1;
    *global = (Global){
        .new_marks = MARK_WHITE_EVEN,
        .heap = {.allocate = allocate,
                 .allocator_context = context,
                 .young_separate = separate,
                 .debt = (ptrdiff_t)(thread_size + sizeof *global)},
        .hash_seed = system_random_seed(),
        .main_thread = thread,
        .running = thread,
        .throws_exceptions = unwind_is_expected(),
    };
    collector_initialize(&global->collector);
    if (protect(thread, populate, NULL) != LUA_OK) {
        destroy(global);
        return NULL;
    }
    collector_start(global);
    probe_state_created(thread);
    return thread;
}

void lua_close(lua_State *state) {
    Global *global = state->global;
    lua_State *thread = global->main_thread;
    global->running = thread;
    coroutine_reset(thread, LUA_OK);
    thread->top = thread->frame->base;
    finalizer_run_all(thread);
    const Probe *probe = &global->probe.handlers;
    if (probe->close) {
        probe->close(probe->context, thread);
    }
    watch_free_all(global);
    probe_record(thread, 0);
    destroy(global);
}
