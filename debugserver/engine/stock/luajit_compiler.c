/* Keeps LuaJIT's compiler away from the sites, and undoes what that costs it. */
#include <uv.h>

#include "engine/stock/luajit_dropped.h"
#include "engine/stock/luajit_state.h"

enum {
    /* A loop that fails is then tried again every few thousand rounds, and is never given up. */
    PENALTY_LIMIT = 16000,
    /* After so many flushes for evaluations, each soon after the last, compiling does not pay. */
    QUICK_FLUSH_LIMIT = 8,
    QUICK_FLUSH_NANOSECONDS = 50 * 1000 * 1000,
};

/* Where the events have their arguments. A position follows each function. */
enum {
    ACTION_INDEX = 1,
    RECORDED_FUNCTION_INDEX = 2,
    STARTING_FUNCTION_INDEX = 3,
};

/* Its address is the registry's key for the function that has disguises. */
static const char recorded_key;

static LuaJitTraps *attached_traps(lua_State *thread) {
    Engine *engine = engine_of(thread);
    return engine && engine->luajit_traps && engine->luajit_traps->is_attached
               ? engine->luajit_traps
               : NULL;
}

/* ---- Barriers ---- */

/* The compiler gives up at a closure's creation, and keeps every local alive on the way to one. */
static void raise_barrier(LuajitPrototype *prototype, LuajitSite *site) {
    (void)prototype;
    if ((site->roles & ROLE_BARRIER) && !site->is_raised) {
        site->is_raised = true;
        site->hidden_opcode = (unsigned char)layout_opcode(*site->instruction);
        layout_set_opcode(site->instruction, luajit_layout.opcodes[OP_CLOSURE]);
    }
}

/* The compiler may have written an opcode of its own there meanwhile. */
void compiler_lower_barrier(LuajitPrototype *prototype, LuajitSite *site) {
    (void)prototype;
    if (site->is_raised && layout_kind(*site->instruction) == OP_CLOSURE) {
        layout_set_opcode(site->instruction, site->hidden_opcode);
    }
    site->is_raised = false;
}

void compiler_lower_barriers(LuaJitTraps *traps, lua_State *thread) {
    locals_remove_disguises(traps);
    if (traps->has_barriers) {
        traps->has_barriers = false;
        traps_visit_sites(traps, thread, compiler_lower_barrier);
    }
}

/* ---- Events ---- */

/* Each of our handlers has the program's, or nil, as its upvalue. */
static int pass_on(lua_State *thread) {
    if (!lua_isnil(thread, lua_upvalueindex(1))) {
        lua_pushvalue(thread, lua_upvalueindex(1));
        lua_insert(thread, 1);
        lua_call(thread, lua_gettop(thread) - 1, 0);
    }
    return 0;
}

static int handle_load(lua_State *thread) {
    LuaJitTraps *traps = attached_traps(thread);
    if (traps) {
        traps_notice_load(traps);
    }
    return traps && traps->engine->is_muted ? 0 : pass_on(thread);
}

/* NULL in a C function. */
static uint32_t *find_instruction(lua_State *thread, int function_index) {
    if (!lua_isfunction(thread, function_index) || lua_iscfunction(thread, function_index)) {
        return NULL;
    }
    lua_pushvalue(thread, function_index);
    uint32_t *bytecode = *layout_closure_bytecode(layout_top_object(thread));
    lua_pop(thread, 1);
    return bytecode + lua_tointeger(thread, function_index + 1);
}

static void release_recorded_function(lua_State *thread) {
    lua_pushboolean(thread, false);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &recorded_key);
}

static int handle_record(lua_State *thread) {
    LuaJitTraps *traps = attached_traps(thread);
    if (!traps) {
        return pass_on(thread);
    }
    locals_remove_disguises(traps);
    calls_watch_native(traps);
    uint32_t *instruction = find_instruction(thread, RECORDED_FUNCTION_INDEX);
    lua_pushvalue(thread, RECORDED_FUNCTION_INDEX);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &recorded_key);
    if (!traps->is_recording_refused) {
        pass_on(thread);
    }
    if (instruction) {
        locals_keep(traps, instruction);
    }
    return 0;
}

static void start_recording(LuaJitTraps *traps, lua_State *thread) {
    traps->recording_start = find_instruction(thread, STARTING_FUNCTION_INDEX);
    traps->is_recording = traps->has_barriers = true;
    traps_visit_sites(traps, thread, raise_barrier);
    calls_watch_native(traps);
    traps->is_recording_refused =
        traps->engine->is_muted || traps->quick_flush_count >= QUICK_FLUSH_LIMIT;
    if (traps->is_recording_refused) {
        gates_set_hook_again(traps, 0);
    }
}

static void end_recording(LuaJitTraps *traps, lua_State *thread, bool has_succeeded) {
    traps->is_recording = false;
    calls_unwatch_native(traps);
    compiler_lower_barriers(traps, thread);
    release_recorded_function(thread);
    traps->has_compiled_code |= has_succeeded;
    traps->has_compiled_unreviewed |= has_succeeded && traps->is_review_due;
    if (!has_succeeded && (traps->has_interfered || traps->is_recording_refused)) {
        layout_limit_penalty(traps->words, traps->recording_start, PENALTY_LIMIT);
    }
}

static int handle_trace(lua_State *thread) {
    LuaJitTraps *traps = attached_traps(thread);
    const char *action = lua_tostring(thread, ACTION_INDEX);
    if (!traps || !action) {
        return pass_on(thread);
    }
    if (strcmp(action, "flush") == 0) {
        end_recording(traps, thread, false); /* One that was failing is never reported. */
        return pass_on(thread);
    }
    if (strcmp(action, "start") == 0) {
        start_recording(traps, thread);
    } else {
        end_recording(traps, thread, strcmp(action, "stop") == 0);
    }
    return traps->is_recording_refused ? 0 : pass_on(thread);
}

/* ---- Sharing the events with the program ---- */

static const lua_CFunction handlers[COMPILER_EVENT_COUNT] = {handle_load, handle_trace,
                                                             handle_record};

/* Their addresses are the registry's keys for our handlers. */
static const char handler_keys[COMPILER_EVENT_COUNT];

/* LuaJIT has one handler for each event. Whatever is in the place of ours becomes its upvalue. */
static void take_place(lua_State *thread, CompilerEvent event) {
    int top = lua_gettop(thread);
    compat_raw_get_field(thread, LUA_REGISTRYINDEX, LUAJIT_HANDLERS_NAME);
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &handler_keys[event]);
    lua_rawgeti(thread, -2, luajit_layout.event_keys[event]);
    if (!lua_rawequal(thread, -1, -2)) {
        lua_setupvalue(thread, -2, 1);
        lua_rawseti(thread, -2, luajit_layout.event_keys[event]);
    }
    lua_settop(thread, top);
}

void compiler_attach(LuaJitTraps *traps, lua_State *thread) {
    traps->is_recording = traps->is_recording_refused = false;
    release_recorded_function(thread);
    compiler_flush(traps, thread); /* Code that was compiled before may have dropped locals. */
    for (CompilerEvent event = 0; event < COMPILER_EVENT_COUNT; event++) {
        int top = lua_gettop(thread);
        if (compat_raw_get_field(thread, LUA_REGISTRYINDEX, LUAJIT_HANDLERS_NAME) == LUA_TTABLE) {
            lua_rawgeti(thread, -1, luajit_layout.event_keys[event]);
        }
        lua_pushcclosure(thread, handlers[event], 1);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &handler_keys[event]);
        lua_pushcfunction(thread, luajit_layout.attach);
        lua_insert(thread, -2);
        lua_pushstring(thread, compiler_event_names[event]);
        lua_call(thread, 2, 0);
        lua_settop(thread, top);
    }
}

void compiler_detach(LuaJitTraps *traps, lua_State *thread) {
    release_recorded_function(thread);
    for (CompilerEvent event = 0; event < COMPILER_EVENT_COUNT; event++) {
        compat_raw_get_field(thread, LUA_REGISTRYINDEX, LUAJIT_HANDLERS_NAME);
        compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &handler_keys[event]);
        lua_getupvalue(thread, -1, 1);
        lua_rawseti(thread, -3, luajit_layout.event_keys[event]);
        lua_pop(thread, 2);
    }
    traps->is_recording = false;
    calls_unwatch_native(traps);
}

/* Without the name of an event, the original removes the handler wherever it finds it. */
static void forget_handler(lua_State *thread, CompilerEvent event) {
    int top = lua_gettop(thread);
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &handler_keys[event]);
    lua_getupvalue(thread, -1, 1);
    if (lua_rawequal(thread, -1, 1)) {
        lua_pushnil(thread);
        lua_setupvalue(thread, top + 1, 1);
    }
    lua_settop(thread, top);
}

/* The originals run in their wrappers' own frames, so their errors are the usual ones. */
static int wrapped_attach(lua_State *thread) {
    bool is_removing = lua_isnoneornil(thread, 2);
    int result_count = luajit_layout.attach(thread);
    const LuaJitTraps *traps = attached_traps(thread);
    for (CompilerEvent event = 0; traps && !traps->is_deaf && event < COMPILER_EVENT_COUNT;
         event++) {
        if (is_removing) {
            forget_handler(thread, event);
        }
        take_place(thread, event);
    }
    return result_count;
}

static void interpret_loop(LuajitPrototype *prototype, LuajitSite *site) {
    if (site->roles & ROLE_LOOP) {
        site->was_compilable |= layout_is_loop(*site->instruction);
        layout_interpret_loop(prototype->bytecode, site->instruction);
    }
}

/* With a first argument, jit.on and jit.off are about one function. */
static bool postpone_switch(lua_State *thread, bool is_on) {
    Engine *engine = engine_of(thread);
    return engine && lua_isnoneornil(thread, 1) && luajit_postpone_switch(engine->luajit, is_on);
}

static int wrapped_turn_off(lua_State *thread) {
    return postpone_switch(thread, false) ? 0 : luajit_layout.turn_off(thread);
}

/* For one function, the original makes every loop compilable again. */
static int wrapped_turn_on(lua_State *thread) {
    if (postpone_switch(thread, true)) {
        return 0;
    }
    int result_count = luajit_layout.turn_on(thread);
    LuaJitTraps *traps = attached_traps(thread);
    if (traps) {
        traps_visit_sites(traps, thread, interpret_loop);
    }
    return result_count;
}

void compiler_wrap_function(lua_CFunction *function) {
    if (*function == luajit_layout.attach) {
        *function = wrapped_attach;
    } else if (*function == luajit_layout.turn_on) {
        *function = wrapped_turn_on;
    } else if (*function == luajit_layout.turn_off) {
        *function = wrapped_turn_off;
    }
}

/* ---- Flushing ---- */

void compiler_end_recording(LuaJitTraps *traps, lua_State *thread) {
    gates_set_hook_again(traps, 0);
    compiler_lower_barriers(traps, thread);
    luajit_finish_recording(thread);
}

void compiler_flush(LuaJitTraps *traps, lua_State *thread) {
    compiler_end_recording(traps, thread);
    lua_pushcfunction(thread, luajit_layout.flush);
    lua_call(thread, 0, 0);
    dropped_trust_traces(traps->engine);
    traps->has_compiled_code = traps->has_interfered = false;
}

static int flush_protected(lua_State *thread) {
    compiler_flush(lua_touserdata(thread, 1), thread);
    return 0;
}

/* Nothing is compiled while the engine is muted. */
bool luajit_traps_drop_compiled_code(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (!traps->is_attached || !traps->has_compiled_code) {
        return traps->is_attached;
    }
    uint64_t now = uv_hrtime();
    bool is_quick = now - traps->last_flush_time < QUICK_FLUSH_NANOSECONDS;
    traps->quick_flush_count = is_quick ? traps->quick_flush_count + 1 : 0;
    traps->last_flush_time = now;
    bool is_flushed = compat_protect(engine->base.spare_thread, flush_protected, traps) == LUA_OK;
    if (!is_flushed) {
        lua_pop(engine->base.spare_thread, 1);
    }
    traps->has_interfered = true;
    return is_flushed;
}
