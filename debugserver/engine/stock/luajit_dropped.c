#include "engine/stock/luajit_dropped.h"

#include "engine/compat/frames.h"
#include "engine/heap.h"
#include "engine/stock/layout/frame_record.h"
#include "engine/stock/layout/luajit_traces.h"
#include "engine/stock/luajit_liveness.h"
#include "engine/stock/luajit_state.h"
#include "engine/stock/wrappers.h"
#include "text/hash.h"

/* Without the library that tells, there may be some. */
static bool has_any_trace(lua_State *thread) {
    int top = lua_gettop(thread);
    if (compat_push_library_field(thread, "jit.util", "traceinfo") != LUA_TFUNCTION &&
        compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_PRELOAD") == LUA_TTABLE &&
        compat_raw_get_field(thread, -1, "jit.util") == LUA_TFUNCTION &&
        lua_iscfunction(thread, -1)) {
        lua_call(thread, 0, 1);
        lua_getfield(thread, -1, "traceinfo");
    }
    bool has_trace = true;
    if (lua_iscfunction(thread, -1)) {
        lua_pushinteger(thread, 1);
        lua_call(thread, 1, 1);
        has_trace = !lua_isnil(thread, -1);
    }
    lua_settop(thread, top);
    return has_trace;
}

static bool knows_traces(const Engine *engine) {
    return engine->luajit_traps && luajit_layout.traces_offset != 0;
}

static bool keeps_locals(const Engine *engine) {
    return engine->luajit_traps && engine->luajit_traps->is_attached;
}

/* Whether traces have gone with no record of the frames that they ran in. Any frame may be one. */
static bool has_lost_traces(const Engine *engine) {
    return !keeps_locals(engine) &&
           (engine->has_lost_traces ||
            (knows_traces(engine) && traces_have_existed(engine->luajit_traps->words) &&
             !*layout_flush_mark(engine->luajit_traps->words)));
}

void dropped_trust_traces(Engine *engine) {
    engine->has_lost_traces = false;
    if (knows_traces(engine)) {
        *layout_flush_mark(engine->luajit_traps->words) = true;
    }
}

static bool has_dropping_traces(const Engine *engine, lua_State *thread) {
    if (keeps_locals(engine)) {
        return false;
    }
    /* Evaluated code has dropped all traces, and the library's answer would be one of its calls. */
    return has_lost_traces(engine) ||
           (knows_traces(engine) ? traces_include(engine->luajit_traps->words, NULL)
                                 : !engine->call && has_any_trace(thread));
}

/* For the Lua function on top of the stack, given that there are traces. */
static bool may_be_in_trace(const Engine *engine, lua_State *thread) {
    return !knows_traces(engine) || has_lost_traces(engine) ||
           traces_include(engine->luajit_traps->words, layout_top_object(thread));
}

static void push_function(lua_State *thread, lua_State *owner, lua_Debug *frame) {
    lua_getinfo(owner, "f", frame);
    lua_xmove(owner, thread, 1);
}

static uint64_t key_of(const lua_State *owner, const lua_Debug *frame, int number) {
    return layout_frame_key(owner, frame) + (uint64_t)number;
}

/* Stands for the frame's function and the local's value. NULL if there is no such local. */
static void *fingerprint(lua_State *owner, lua_Debug *frame, int number) {
    const char *name = lua_getlocal(owner, frame, number);
    if (!name) {
        return NULL;
    }
    int type = lua_type(owner, -1);
    uint64_t bits = (uintptr_t)lua_topointer(owner, -1) + (uint64_t)lua_toboolean(owner, -1);
    if (type == LUA_TNUMBER) {
        double value = lua_tonumber(owner, -1);
        memcpy(&bits, &value, sizeof bits);
    } else if (type == LUA_TSTRING) {
        bits = (uintptr_t)lua_tostring(owner, -1);
    }
    lua_pop(owner, 1);
    lua_getinfo(owner, "f", frame);
    uint64_t parts[] = {bits, (uint64_t)type, (uintptr_t)lua_topointer(owner, -1)};
    lua_pop(owner, 1);
    uintptr_t hash = (uintptr_t)hash_bytes((const char *)parts, sizeof parts) | 1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
    return strcmp(name, "(*temporary)") == 0 ? NULL : (void *)hash;
}

bool engine_is_local_in_doubt(const Engine *engine, const lua_State *owner, const lua_Debug *record,
                              int number) {
    return engine->doubted_locals.count > 0 &&
           word_map_get(&engine->doubted_locals, key_of(owner, record, number));
}

bool engine_is_local_dropped(lua_State *thread, lua_State *owner, const lua_Debug *record,
                             int number) {
    Engine *engine = engine_of(thread);
    if (!engine || !engine->luajit || number < 1) {
        return false;
    }
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    if (has_lost_traces(engine)) {
        dropped_record_frames(engine, thread); /* Later calls are then trusted again. */
    }
    lua_Debug frame = *record;
    lua_getinfo(owner, "l", &frame);
    void *value_hash = frame.currentline > 0 ? fingerprint(owner, &frame, number) : NULL;
    if (!value_hash) {
        return false;
    }
    push_function(thread, owner, &frame);
    bool is_in_doubt =
        word_map_get(&engine->doubted_locals, key_of(owner, &frame, number)) == value_hash ||
        (has_dropping_traces(engine, thread) && may_be_in_trace(engine, thread));
    bool is_dropped =
        (is_in_doubt && !liveness_is_live(thread, frame.currentline, (unsigned)number - 1)) ||
        (engine->unsynced_frame == layout_frame_key(owner, &frame) &&
         liveness_may_be_assigned(thread, (unsigned)number - 1));
    lua_pop(thread, 1);
    if (!is_dropped) {
        word_map_remove(&engine->doubted_locals, key_of(owner, &frame, number));
    }
    return is_dropped;
}

/* ---- Before a flush ---- */

/* The table on top of the stack remembers the answers, since many frames are alike. */
static bool may_be_dropped(const Engine *engine, lua_State *thread, lua_State *owner,
                           lua_Debug *frame, int number) {
    int answers = lua_gettop(thread);
    push_function(thread, owner, frame);
    uintptr_t question[] = {(uintptr_t)lua_topointer(thread, -1), (uintptr_t)frame->currentline,
                            (uintptr_t)number};
    lua_pushlstring(thread, (const char *)question, sizeof question);
    lua_pushvalue(thread, -1);
    lua_rawget(thread, answers);
    bool answer = lua_toboolean(thread, -1);
    if (lua_isnil(thread, -1)) {
        lua_pushvalue(thread, answers + 1);
        answer = may_be_in_trace(engine, thread) &&
                 !liveness_is_live(thread, frame->currentline, (unsigned)number - 1);
        lua_settop(thread, answers + 2);
        lua_pushboolean(thread, answer);
        lua_rawset(thread, answers);
    }
    lua_settop(thread, answers);
    return answer;
}

static void record_coroutine(Engine *engine, lua_State *thread, lua_State *owner) {
    lua_Debug frame;
    for (int level = 0; compat_next_frame(owner, level, &frame); level++) {
        lua_getinfo(owner, "l", &frame);
        void *value_hash;
        for (int number = 1;
             frame.currentline > 0 && (value_hash = fingerprint(owner, &frame, number)); number++) {
            if (may_be_dropped(engine, thread, owner, &frame, number)) {
                word_map_set(&engine->doubted_locals, key_of(owner, &frame, number), value_hash);
            }
        }
    }
}

void dropped_record_coroutines(Engine *engine, lua_State *thread) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    if (!has_dropping_traces(engine, thread)) {
        return;
    }
    lua_newtable(thread);
    for (int index = (int)compat_raw_length(thread, -2); index > 0; index--) {
        lua_rawgeti(thread, -2, index);
        lua_State *owner = lua_tothread(thread, -1);
        lua_pop(thread, 1);
        if (owner != engine->base.spare_thread && lua_checkstack(owner, 1)) {
            record_coroutine(engine, thread, owner);
        }
    }
    lua_pop(thread, 1);
    dropped_trust_traces(engine);
}

/* A pass over the collector's list is far quicker than a walk of the heap. */
void dropped_record_frames(Engine *engine, lua_State *thread) {
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    if (!has_dropping_traces(engine, thread)) {
        return;
    }
    if (engine->luajit_traps) {
        prototypes_push_coroutines(thread);
    } else {
        heap_push_all(thread, LUA_TTHREAD);
    }
    dropped_record_coroutines(engine, thread);
    lua_pop(thread, 1);
}

/* ---- The program's flushes ---- */

static size_t count_dropping_traces(const Engine *engine, lua_State *thread) {
    if (keeps_locals(engine)) {
        return 0;
    }
    return knows_traces(engine) ? traces_count_entries(engine->luajit_traps->words)
                                : has_any_trace(thread);
}

/* The original runs in the wrapper's own frame. A record of the frames would take too long here. */
static int call_flushing(lua_State *thread, lua_CFunction wrapper) {
    lua_CFunction original = wrappers_original(thread, wrapper);
    Engine *engine = engine_of(thread);
    if (!engine) {
        return original(thread);
    }
    if (engine->luajit_traps) {
        compiler_wrap_function(&original); /* The scan of closures finds only this wrapper. */
    }
    bool has_lost = has_lost_traces(engine);
    size_t count = count_dropping_traces(engine, thread);
    int result_count = original(thread);
    dropped_trust_traces(engine);
    engine->has_lost_traces = has_lost || count_dropping_traces(engine, thread) < count;
    return result_count;
}

static int wrapped_off(lua_State *thread) {
    return call_flushing(thread, wrapped_off);
}

/* The debugger itself flushes so, for a step or a reload, and can take the time. */
static int wrapped_flush(lua_State *thread) {
    Engine *engine = engine_of(thread);
    bool is_recorded = engine && engine->is_muted && lua_gettop(thread) == 0 &&
                       (knows_traces(engine) || !engine->call);
    if (is_recorded) {
        dropped_record_frames(engine, thread);
    }
    int result_count = call_flushing(thread, wrapped_flush);
    if (is_recorded) {
        dropped_trust_traces(engine);
    }
    return result_count;
}

/* Nothing shows whether traces were flushed before the engine came. */
int dropped_prepare(lua_State *thread) {
    Engine *engine = lua_touserdata(thread, 1);
    wrappers_wrap_field(thread, "jit", "flush", wrapped_flush);
    if (knows_traces(engine)) {
        wrappers_wrap_field(thread, "jit", "off", wrapped_off);
        dropped_record_frames(engine, thread);
        dropped_trust_traces(engine);
    }
    return 0;
}
