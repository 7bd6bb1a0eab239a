#include "engine/stock/luajit.h"

#include <stdlib.h>

#include "engine/stock/layout/frame_record.h"
#include "engine/stock/luajit_traps.h"
#include "engine/word_map.h"

enum {
    /* A frame that never goes on from a call leaves its record behind. One that is dropped with
     * those is recorded again when a Lua function returns to it. */
    CALLER_LIMIT = 1 << 16,
};

struct LuaJit {
    bool is_interpreting;
    bool keeps_traces; /* The compiler is off, but what it has made may still run. */
    bool is_switching;
    bool is_switch_due;
    bool was_compiling;
    const void *on_function;
    const void *off_function;
    int instructions_to_count;
    WordMap callers; /* The line on which each frame waits for a call. */
};

LuaJit *luajit_create(void) {
    return calloc(1, sizeof(LuaJit));
}

void luajit_destroy(LuaJit *luajit) {
    if (luajit) {
        word_map_free(&luajit->callers);
    }
    free(luajit);
}

/* Its address is the registry's key for an empty function. That takes varargs, so it never gets hot
 * and starts a recording of its own. */
static const char empty_function_key;

void luajit_prepare(lua_State *thread) {
    if (compat_load_text(thread, "", 0, "=moonstep") != LUA_OK) {
        lua_error(thread);
    }
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &empty_function_key);
}

void luajit_finish_recording(lua_State *thread) {
    compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &empty_function_key);
    if (lua_pcall(thread, 0, 0, 0) != LUA_OK) {
        lua_pop(thread, 1);
    }
}

static bool call_jit(lua_State *thread, const char *name) {
    if (compat_push_library_field(thread, "jit", name) != LUA_TFUNCTION) {
        return false;
    }
    lua_call(thread, 0, 1);
    return lua_toboolean(thread, -1);
}

static const void *find_jit(lua_State *thread, const char *name) {
    compat_push_library_field(thread, "jit", name);
    return lua_topointer(thread, -1);
}

/* Inside a finalizer, LuaJIT raises an error at the first switch. */
static int switch_compiler(lua_State *thread) {
    LuaJit *luajit = lua_touserdata(thread, 1);
    if (luajit->is_interpreting) {
        if (luajit->was_compiling) {
            call_jit(thread, "on");
        }
        luajit->is_interpreting = luajit->keeps_traces = false;
        return 0;
    }
    luajit->was_compiling = call_jit(thread, "status");
    call_jit(thread, "off");
    luajit->is_interpreting = true;
    luajit->keeps_traces = true;
    luajit->on_function = find_jit(thread, "on");
    luajit->off_function = find_jit(thread, "off");
    return 0;
}

static int drop_traces(lua_State *thread) {
    LuaJit *luajit = lua_touserdata(thread, 1);
    call_jit(thread, "flush"); /* Its wrapper first records what the traces have dropped. */
    luajit->keeps_traces = false;
    return 0;
}

static void run_switch(LuaJit *luajit, lua_State *thread, lua_CFunction step) {
    luajit_finish_recording(thread);
    luajit->is_switching = true;
    if (compat_protect(thread, step, luajit) != LUA_OK) {
        lua_pop(thread, 1);
    }
    luajit->is_switching = false;
}

static bool set_compiler(LuaJit *luajit, lua_State *thread, bool is_off, bool may_keep_traces) {
    luajit->is_switch_due = false;
    bool is_change = luajit->is_interpreting != is_off;
    if (is_change) {
        run_switch(luajit, thread, switch_compiler);
    }
    if (is_off && luajit->keeps_traces && !may_keep_traces) {
        is_change = true;
        run_switch(luajit, thread, drop_traces);
    }
    if (luajit->is_interpreting != is_off || (luajit->keeps_traces && !may_keep_traces)) {
        luajit->is_switch_due = true;
        engine_interrupt(engine_of(thread));
        return false;
    }
    if (is_change) {
        word_map_free(&luajit->callers); /* Without a hook, nothing keeps them current. */
    }
    return is_change;
}

bool luajit_set_interpreting(LuaJit *luajit, lua_State *thread, bool interpreting) {
    return set_compiler(luajit, thread, interpreting, false);
}

bool luajit_is_switch_due(const LuaJit *luajit) {
    return luajit->is_switch_due;
}

/* Near a stack's limit the traces stay, since only they give the overflow's message a position. */
void luajit_update_compiler(Engine *engine) {
    bool allows_traces =
        !engine_is_armed(engine) || (engine->luajit_traps && luajit_traps_can_serve(engine));
    bool is_deaf = engine->luajit_traps && luajit_traps_is_deaf(engine);
    set_compiler(engine->luajit, engine->base.spare_thread, !allows_traces || is_deaf,
                 allows_traces);
}

bool luajit_postpone_switch(LuaJit *luajit, bool is_on) {
    bool must_wait = luajit->is_interpreting && !luajit->is_switching;
    if (must_wait) {
        luajit->was_compiling = is_on;
    }
    return must_wait;
}

/* The line on which the frame was waiting for a call, or 0. It waits no longer. */
static int take_line(LuaJit *luajit, const lua_State *thread, const lua_Debug *frame) {
    uint64_t key = layout_frame_key(thread, frame);
    int line = (int)(intptr_t)word_map_get(&luajit->callers, key);
    if (line > 0) {
        word_map_remove(&luajit->callers, key);
    }
    return line;
}

/* The program may switch the compiler itself meanwhile, and then that is how it must be left. With
 * a first argument, these are about one function. */
static void notice_switch(LuaJit *luajit, lua_State *thread, lua_Debug *frame) {
    int top = lua_gettop(thread);
    lua_getinfo(thread, "f", frame);
    const void *callee = lua_topointer(thread, -1);
    bool is_switch = callee == luajit->on_function || callee == luajit->off_function;
    lua_pop(thread, 1);
    if (is_switch && (!lua_getlocal(thread, frame, 1) || lua_isnil(thread, -1))) {
        luajit->was_compiling = callee == luajit->on_function;
    }
    lua_settop(thread, top);
}

void luajit_notice_transfer(LuaJit *luajit, lua_State *thread, bool is_call) {
    luajit->instructions_to_count = 2;
    lua_Debug frame;
    if (is_call && lua_getstack(thread, 0, &frame)) {
        take_line(luajit, thread, &frame); /* An error may have ended the frame that was here. */
        notice_switch(luajit, thread, &frame);
    }
    if (luajit->callers.count == CALLER_LIMIT) {
        word_map_free(&luajit->callers);
    }
    if (lua_getstack(thread, 1, &frame) && lua_getinfo(thread, "l", &frame) &&
        frame.currentline > 0) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
        void *line = (void *)(intptr_t)frame.currentline;
        word_map_set(&luajit->callers, layout_frame_key(thread, &frame), line);
    }
}

bool luajit_needs_count(const LuaJit *luajit) {
    return luajit->instructions_to_count > 0;
}

void luajit_count(LuaJit *luajit, lua_State *thread, const lua_Debug *frame) {
    if (luajit->instructions_to_count > 0 && --luajit->instructions_to_count == 0) {
        take_line(luajit, thread, frame);
    }
}

bool luajit_is_repeated_line(LuaJit *luajit, lua_State *thread, const lua_Debug *frame) {
    luajit->instructions_to_count = 0;
    return take_line(luajit, thread, frame) == frame->currentline && frame->currentline > 0;
}
