#include "engine/stock/call.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/callbacks.h"
#include "engine/compat/ffi_call.h"
#include "engine/compat/hooks.h"
#include "engine/stock/layout/interpreter.h"
#include "engine/stock/layout/luajit_layout.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/layout/tripwire.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/matches.h"
#include "engine/stock/nginx.h"
#include "engine/stock/wrappers.h"

enum {
    INSTRUCTIONS_PER_CHECK = 1000,
};

typedef struct Call {
    lua_State *thread;
    /* An expression can loop only inside a call, so it runs with call events alone until it makes
     * one to Lua. */
    bool is_counting;
    bool is_entered;
    Observer observer;
    bool has_hook;
    SavedHook saved_hook;
    CallbackWatch callbacks;
    bool has_called_host; /* One of the functions that may run callbacks. */
    WordMap new_blocks;   /* Those that the allocator has given out during an observed call. */
} Call;

static void hook_calling(lua_State *thread, lua_Debug *event);

bool call_owns_hook(lua_Hook hook) {
    return hook == hook_calling;
}

static void allow_hooks(const Engine *engine, lua_State *thread) {
    if (engine->has_tripwires) {
        tripwire_allow_hooks(thread);
    } else {
        compat_allow_nested_hooks(thread);
    }
}

void call_interrupt(Engine *engine, lua_State *thread, const char *reason) {
    if (engine->call && callbacks_must_wait(&engine->call->callbacks, thread)) {
        lua_sethook(thread, hook_calling, LUA_MASKCOUNT | LUA_MASKCALL, INSTRUCTIONS_PER_CHECK);
        return;
    }
    /* Failing at every instruction gets past any pcall. */
    lua_sethook(thread, hook_calling, LUA_MASKCOUNT, 1);
    lua_pushstring(thread, reason);
    allow_hooks(engine, thread);
    lua_error(thread);
}

/* Compiled code fires no hook, and LuaJIT compiles nothing while one fires all the time. Code that
 * must end makes no further call, which could block. */
static void start_counting(Engine *engine, lua_State *thread) {
    Call *call = engine->call;
    bool is_observed = call->observer.observe != NULL;
    call->is_counting = true;
    lua_sethook(thread, hook_calling, LUA_MASKCOUNT | LUA_MASKCALL,
                is_observed || engine->luajit ? 1 : INSTRUCTIONS_PER_CHECK);
}

static void stop_compiler(Engine *engine) {
    if (engine->luajit_traps && luajit_traps_drop_compiled_code(engine)) {
        return;
    }
    if (engine->luajit &&
        luajit_set_interpreting(engine->luajit, engine->base.spare_thread, true) &&
        engine->change == CHANGE_NONE) {
        engine->change = CHANGE_FOLLOWED;
    }
}

void call_keep_hook(Engine *engine, lua_State *thread) {
    if (engine->call && engine->call->has_hook) {
        start_counting(engine, thread);
    }
}

void call_reach_finalizer(Engine *engine) {
    lua_State *thread = engine->base.spare_thread;
    if (engine->call && engine->call->has_hook && engine->has_tripwires &&
        !(tripwire_mask(thread) & LUAJIT_IN_HANDLER) && call_interruption(engine) &&
        (tripwire_mask(thread) & LUAJIT_IN_FINALIZER)) {
        tripwire_allow_hooks(thread);
        lua_sethook(thread, hook_calling, LUA_MASKCOUNT, 1);
    }
}

bool engine_is_out_of_reach(Engine *engine, lua_State *thread) {
    if (!engine->has_tripwires || tripwire_can_run_hooks(thread) ||
        (engine->luajit && (tripwire_mask(thread) & LUAJIT_IN_HANDLER))) {
        return false;
    }
    if (!engine->call || !engine->call->has_hook) {
        return true;
    }
    tripwire_allow_hooks(thread);
    start_counting(engine, thread);
    return false;
}

bool engine_is_in_callback(const Engine *engine) {
    return engine->is_in_callback;
}

CallbackWatch *engine_callback_watch(Engine *engine) {
    return engine->call && engine->call->callbacks.thread ? &engine->call->callbacks : NULL;
}

/* No older frame can be luv's, so the watch may cover them all. */
void engine_notice_luv(Engine *engine) {
    Call *call = engine->call;
    engine->has_callbacks = true;
    if (call && !call->callbacks.thread) {
        call->callbacks = (CallbackWatch){call->thread, .main_thread = engine->base.main_thread};
    }
}

/* Only a C function can block, so it is enough to look at each call. */
static void notice_callbacks(Engine *engine, lua_State *thread, lua_Debug *event) {
    Call *call = engine->call;
    call->has_called_host = call->has_called_host || callbacks_may_run_in(thread, event);
    if (!call->has_called_host) {
        return;
    }
    lua_Debug caller;
    if (!lua_getstack(thread, 1, &caller) || callbacks_may_run_in(thread, &caller)) {
        call->callbacks.deadline = 0;
    }
    if (lua_getinfo(thread, "S", event) && event->what[0] == 'C') {
        engine->is_in_callback = callbacks_find(&call->callbacks, thread, 1) != CALLBACK_NONE;
    }
}

static bool is_lua_call(lua_State *thread, lua_Debug *event) {
    return lua_getinfo(thread, "S", event) && event->what[0] != 'C';
}

/* On LuaJIT, some calls would harm the program. Each use of an FFI value is a call. */
static const char *refuse_call(lua_State *thread, lua_Debug *event) {
    const char *refusal = nginx_refuse_call(thread, event);
    return refusal || event->what[0] != 'C' ? refusal : ffi_call_refuse(thread, event);
}

/* An observer has rules of its own, and a callback of the program's is never refused. */
static const char *refuse_match(const Call *call, lua_State *thread, lua_Debug *event) {
    if (call->observer.observe || is_lua_call(thread, event)) {
        return NULL;
    }
    const char *refusal = matches_refuse_call(thread, event);
    bool is_callback = refusal && call->callbacks.thread &&
                       callbacks_find(&call->callbacks, thread, 1) != CALLBACK_NONE;
    return is_callback ? NULL : refusal;
}

static void hook_calling(lua_State *thread, lua_Debug *event) {
    Engine *engine = engine_of(thread);
    Call *call = engine ? engine->call : NULL;
    if (!call) {
        /* The code made this coroutine, which inherited the hook and outlived the call. */
        lua_sethook(thread, NULL, 0, 0);
        return;
    }
    if (event->event != LUA_HOOKCOUNT && !(compat_event_mask(event->event) & LUA_MASKCALL)) {
        return;
    }
    if (!call->is_counting && !call->is_entered) {
        call->is_entered = true; /* This is the call of the expression's own function. */
        return;
    }
    if (call->callbacks.thread && !call->callbacks.is_ending_wait &&
        event->event != LUA_HOOKCOUNT) {
        notice_callbacks(engine, thread, event);
    }
    const char *refusal =
        engine->luajit && event->event != LUA_HOOKCOUNT ? refuse_call(thread, event) : NULL;
    if (!refusal && event->event != LUA_HOOKCOUNT) {
        refusal = refuse_match(call, thread, event);
    }
    if (refusal) {
        lua_pushstring(thread, refusal);
        allow_hooks(engine, thread);
        lua_error(thread);
    }
    if (!call->is_counting) {
        if (!is_lua_call(thread, event)) {
            return;
        }
        stop_compiler(engine);
        start_counting(engine, thread);
    } else if (!(lua_gethookmask(thread) & LUA_MASKCOUNT)) {
        start_counting(engine, thread); /* A coroutine that was made before counting began. */
    }
    const char *reason = call->observer.observe
                             ? call->observer.observe(call->observer.context, thread, event)
                             : call_interruption(engine);
    if (reason) {
        call_interrupt(engine, thread, reason);
    }
}

bool engine_can_call_on(const Engine *engine, lua_State *thread) {
    /* Near its limit, older releases of LuaJIT raise an error at a mere request for room. */
    return lua_status(thread) == LUA_OK && (engine->has_tripwires || engine->luajit) &&
           !(engine->luajit_traps && layout_is_deep(thread));
}

static void borrow_hook(Engine *engine, lua_State *thread) {
    SavedHook *saved = &engine->call->saved_hook;
    engine->call->has_hook = true;
    if (engine->has_tripwires) {
        tripwire_borrow_hook(thread, hook_calling, saved);
    } else {
        *saved = (SavedHook){lua_gethook(thread), lua_gethookmask(thread),
                             .count = lua_gethookcount(thread)};
        compat_allow_nested_hooks(thread);
        lua_sethook(thread, hook_calling, LUA_MASKCALL, 0);
    }
}

/* On LuaJIT, where any coroutine has the one hook: the expression is about to make a call. */
static void borrow_hook_late(Engine *engine) {
    engine->call->is_entered = true;
    borrow_hook(engine, engine->base.spare_thread);
}

static void return_hook(const Engine *engine, lua_State *thread, const SavedHook *saved) {
    if (engine->has_tripwires) {
        tripwire_return_hook(thread, saved);
    } else {
        lua_sethook(thread, saved->function, saved->mask, saved->count);
    }
}

static int run(Engine *engine, lua_State *thread, int argument_count, CallKind kind, Call *call) {
    assert(engine->is_muted && !engine->call);
    if (kind == CALL_CHUNK) {
        stop_compiler(engine);
    }
    if (kind == CALL_CHUNK && !call->observer.observe) {
        engine->has_callbacks = callbacks_prepare(engine->base.spare_thread);
    }
    if (engine->has_callbacks && !call->observer.observe) {
        call->callbacks = callbacks_watch(thread, engine->base.main_thread);
    }
    call->thread = thread;
    engine->call = call;
    bool is_guarded = kind == CALL_EXPRESSION && engine->luajit_traps &&
                      luajit_traps_guard_calls(engine, borrow_hook_late);
    if (!is_guarded) {
        borrow_hook(engine, thread);
    }
    if (kind == CALL_CHUNK) {
        start_counting(engine, thread);
    }
    int status = lua_pcall(thread, argument_count, kind == CALL_CHUNK ? LUA_MULTRET : 1, 0);
    engine->call = NULL;
    callbacks_end_watch(&call->callbacks);
    atomic_store_explicit(&engine->is_in_callback, false, memory_order_relaxed);
    if (call->has_hook) {
        return_hook(engine, thread, &call->saved_hook);
    } else {
        luajit_traps_end_guard(engine);
    }
    return status;
}

int engine_call(Engine *engine, lua_State *thread, int argument_count, CallKind kind) {
    return run(engine, thread, argument_count, kind, &(Call){0});
}

/* Neovim ends a wait when its condition fails, so an evaluation's gets one that counts as typed. */
static int wait_in_neovim(lua_State *thread) {
    static const char condition[] =
        "local given = ... return function() "
        "if given then return (function(...) return ... end)(given()) end end";
    const Engine *engine = engine_of(thread);
    const Call *call = engine ? engine->call : NULL;
    if (call && call->callbacks.thread && lua_gettop(thread) > 0 &&
        (lua_isnoneornil(thread, 2) || lua_isfunction(thread, 2)) &&
        callbacks_find(&call->callbacks, thread, 1) == CALLBACK_NONE) {
        lua_settop(thread, lua_gettop(thread) > 2 ? lua_gettop(thread) : 2);
        if (compat_load_text(thread, condition, sizeof condition - 1, "=" EVALUATE_CHUNK_NAME) !=
            LUA_OK) {
            return lua_error(thread);
        }
        lua_pushvalue(thread, 2);
        lua_call(thread, 1, 1);
        lua_replace(thread, 2);
    }
    return wrappers_original(thread, wait_in_neovim)(thread);
}

void call_install_wrappers(lua_State *thread) {
    wrappers_wrap_field(thread, "vim", "wait", wait_in_neovim);
}

/* What the state's allocator is replaced by during an observed call. Lua 5.5 keeps a string's
 * allocator with the string, which may outlive the engine, so these are never freed. */
typedef struct AllocatorWrapper {
    lua_Alloc allocate;
    void *data;
    WordMap *new_blocks; /* NULL between calls. */
    struct AllocatorWrapper *older;
} AllocatorWrapper;

/* A block that cannot be listed counts as old, which is the safe mistake. */
static void *allocate_and_list(void *context, void *block, size_t old_size, size_t new_size) {
    AllocatorWrapper *wrapper = context;
    void *result = wrapper->allocate(wrapper->data, block, old_size, new_size);
    if (result && !block && wrapper->new_blocks) {
        word_map_set(wrapper->new_blocks, (uintptr_t)result, wrapper);
    }
    return result;
}

static AllocatorWrapper *find_wrapper(Engine *engine, lua_State *thread) {
    static AllocatorWrapper *_Atomic newest;
    void *data;
    lua_Alloc allocate = lua_getallocf(thread, &data);
    AllocatorWrapper *wrapper = engine->allocator_wrapper;
    if (!wrapper || wrapper->allocate != allocate || wrapper->data != data) {
        wrapper = engine->allocator_wrapper = malloc(sizeof *wrapper);
        if (!wrapper) {
            luaL_error(thread, "not enough memory");
            return NULL;
        }
        *wrapper = (AllocatorWrapper){allocate, .data = data};
        wrapper->older = atomic_exchange(&newest, wrapper);
    }
    return wrapper;
}

int engine_call_observed(Engine *engine, lua_State *thread, int argument_count, Observer observer) {
    Call call = {.observer = observer};
    AllocatorWrapper *wrapper = find_wrapper(engine, thread);
    wrapper->new_blocks = &call.new_blocks;
    lua_setallocf(thread, allocate_and_list, wrapper);
    size_t bytes = observer.is_outside_allowance ? collector_suspend_hold(&engine->collector) : 0;
    int status = run(engine, thread, argument_count, CALL_CHUNK, &call);
    collector_excuse_growth(&engine->collector, bytes);
    lua_setallocf(thread, wrapper->allocate, wrapper->data);
    wrapper->new_blocks = NULL;
    word_map_free(&call.new_blocks);
    return status;
}

int engine_observed_position(const Engine *engine, lua_State *thread, const lua_Debug *event) {
    if (!engine->puc) {
        return -1;
    }
    Bytecode code = objects_view_body(objects_body_of(thread, -1)).code;
    size_t position = (size_t)(interpreter_hooked(thread, event) - code.instructions);
    return position < code.count ? (int)position : -1;
}

/* Tables, closures and upvalues each start a block of their own, in every stock Lua. */
bool engine_is_new(const Engine *engine, const void *object) {
    assert(engine->call && engine->call->observer.observe);
    return word_map_get(&engine->call->new_blocks, (uintptr_t)object) != NULL;
}
