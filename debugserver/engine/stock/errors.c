#include "engine/stock/errors.h"

#include <string.h>
#include <uv.h>

#include "engine/compat/frames.h"
#include "engine/stock/layout/frame_record.h"
#include "engine/stock/layout/luajit_protection.h"
#include "engine/stock/layout/puc_protection.h"
#include "engine/stock/layout/raising.h"
#include "engine/stock/layout/tripwire.h"
#include "engine/stock/loaders.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/standalone.h"
#include "platform/call_sites.h"
#include "platform/environment.h"
#include "platform/host.h"

enum {
    /* The interpreter runs its own main function protected, and that runs the script so. */
    INTERPRETER_CALL_COUNT = 2,
    OVERFLOW_REPEAT_LIMIT = 2,
};

/* None of this changes once errors_prepare has returned. */
static struct {
    bool is_proved;
    bool is_luajit;
    lua_CFunction usual_panic;
    /* The C code of the library's functions. On LuaJIT only the first has any. */
    lua_CFunction load;
    lua_CFunction pcall;
    lua_CFunction xpcall;
    lua_CFunction resume;
    lua_CFunction wrapped;
} known;

/* While no state wants errors, they cost one test. */
static atomic_int selecting_count;

/* How often LuaJIT may yet raise the stack overflow that has been reported. */
static _Thread_local int overflow_repeats;

void errors_select(Engine *engine, bool selected) {
    selected &= engine_has(engine, FEATURE_ERRORS);
    selecting_count += selected - engine->selects_errors;
    engine->selects_errors = selected;
}

/* ---- The event ---- */

/* The compiler may be recording the code that has failed, and would go on into the debugger's.
 * Setting a hook ends that, even the same one. */
static void end_recording(Engine *engine, lua_State *thread) {
    if (engine->has_tripwires && lua_gethookcount(thread) != 0) {
        SavedHook saved;
        tripwire_borrow_hook(thread, lua_gethook(thread), &saved);
        tripwire_return_hook(thread, &saved);
    } else {
        lua_sethook(thread, lua_gethook(thread), lua_gethookmask(thread), lua_gethookcount(thread));
    }
    if (engine->luajit_traps) {
        luajit_traps_notice_hook(engine);
    }
}

/* The compiler is in the middle of its work while a handler of jit.attach runs. */
static void report_on_luajit(Engine *engine, lua_State *thread) {
    if (!engine->has_tripwires || !(tripwire_mask(thread) & LUAJIT_IN_HANDLER)) {
        lua_Debug frame;
        bool is_at_exit = luajit_is_overflowing_at_exit(thread) && lua_getstack(thread, 0, &frame);
        engine->unsynced_frame = is_at_exit ? layout_frame_key(thread, &frame) : 0;
        end_recording(engine, thread);
        engine_inject(engine, thread, EVENT_ERROR);
        engine->unsynced_frame = 0;
        overflow_repeats = is_at_exit ? OVERFLOW_REPEAT_LIMIT : 0;
        luajit_mark_running(thread);
    }
}

/* At the limit of its stack, PUC Lua refuses once, and then adds the room that a handler gets. */
static bool can_use_stack(lua_State *thread) {
    if (known.is_luajit) {
        return (luajit_is_interpreting(thread) || luajit_is_overflowing_at_exit(thread)) &&
               luajit_has_room(thread);
    }
    lua_checkstack(thread, LUA_MINSTACK);
    return lua_checkstack(thread, LUA_MINSTACK);
}

/* Compiled code's overflow is raised again at once, and may be once more for want of room for the
 * message handler. */
static bool is_repeated_overflow(lua_State *thread) {
    if (overflow_repeats == 0) {
        return false;
    }
    bool is_repeat = !luajit_is_overflowing_at_exit(thread) &&
                     (overflow_repeats == OVERFLOW_REPEAT_LIMIT || raising_is_nested()) &&
                     lua_type(thread, -1) == LUA_TSTRING &&
                     strstr(lua_tostring(thread, -1), "stack overflow");
    overflow_repeats = is_repeat ? overflow_repeats - 1 : 0;
    return is_repeat;
}

static void on_raise(lua_State *thread) {
    if ((known.is_luajit && is_repeated_overflow(thread)) ||
        atomic_load_explicit(&selecting_count, memory_order_relaxed) == 0 ||
        !can_use_stack(thread)) {
        return;
    }
    Engine *engine = engine_look_up(thread);
    if (!engine || !engine->selects_errors || engine->is_muted ||
        thread == engine->base.spare_thread) {
        return;
    }
    if (known.is_luajit) {
        report_on_luajit(engine, thread);
    } else {
        engine_inject(engine, thread, EVENT_ERROR);
    }
}

/* ---- Who will catch it ---- */

static lua_CFunction code_of(lua_State *thread, lua_Debug *frame) {
    lua_getinfo(thread, "f", frame);
    lua_CFunction code = lua_tocfunction(thread, -1);
    lua_pop(thread, 1);
    return code;
}

/* LuaJIT's built-in functions have no C code, so they are told by where they keep the coroutine. */
static Catcher find_luajit_resumption(lua_State *thread, lua_Debug *frame) {
    int top = lua_gettop(thread);
    lua_getinfo(thread, "f", frame);
    Catcher catcher = CATCHER_NONE;
    if (lua_iscfunction(thread, -1) && !lua_tocfunction(thread, -1)) {
        bool is_wrapped = lua_getupvalue(thread, -1, 1) && lua_isthread(thread, -1);
        catcher = is_wrapped ? CATCHER_WRAP : CATCHER_RESUME;
    }
    lua_settop(thread, top);
    return catcher;
}

Catcher engine_resumption(lua_State *thread) {
    lua_Debug frame;
    if (!lua_getstack(thread, 0, &frame) || !(known.is_luajit || lua_checkstack(thread, 1))) {
        return CATCHER_NONE;
    }
    if (known.is_luajit) {
        return find_luajit_resumption(thread, &frame);
    }
    lua_CFunction code = code_of(thread, &frame);
    if (code == known.wrapped) {
        return CATCHER_WRAP;
    }
    return code == known.resume ? CATCHER_RESUME : CATCHER_NONE;
}

/* Whether the lowest level is the interpreter's main function, which exits after an error. */
static bool is_interpreter(const Engine *engine, lua_State *thread) {
    lua_Debug frame;
    return thread == engine->base.main_thread &&
           lua_getstack(thread, engine_depth(thread) - 1, &frame) &&
           standalone_is_running_script(code_of(thread, &frame));
}

static lua_CFunction panic_of(lua_State *thread) {
    lua_CFunction panic = lua_atpanic(thread, NULL);
    lua_atpanic(thread, panic);
    return panic;
}

/* A host's own panic function may jump out, and go on. */
static bool is_panic_fatal(lua_State *thread) {
    return !panic_of(thread) || panic_of(thread) == known.usual_panic;
}

static Protection find_puc_protection(const Engine *engine, lua_State *thread) {
    lua_Debug frame;
    ProtectedCalls calls = puc_protected_calls(thread);
    bool is_main = thread == engine->base.main_thread;
    bool is_only_resumed = !is_main && calls.count <= 1;
    if (!calls.is_newest_pcall && !is_only_resumed) {
        bool ends = calls.count == 0
                        ? is_panic_fatal(thread)
                        : calls.count == INTERPRETER_CALL_COUNT && is_interpreter(engine, thread);
        bool is_caller = !ends && lua_getstack(thread, 1, &frame) &&
                         puc_has_protected(thread, code_of(thread, &frame));
        return (Protection){ends ? CATCHER_EXIT : CATCHER_HOST, is_caller};
    }
    for (int level = 0; compat_next_frame(thread, level, &frame); level++) {
        lua_CFunction code = code_of(thread, &frame);
        if (code == known.pcall || code == known.xpcall) {
            return (Protection){CATCHER_PCALL, level};
        }
    }
    return (Protection){CATCHER_NONE, 0};
}

static Protection find_luajit_protection(const Engine *engine, lua_State *thread) {
    lua_Debug frame;
    lua_CFunction load = loaders_code_of_load(thread, known.load);
    Protection found = luajit_find_protection(thread, load);
    if (found.catcher == CATCHER_PCALL) {
        return found;
    }
    if (thread != engine->base.main_thread) {
        return lua_getstack(thread, found.level, &frame) ? found : (Protection){CATCHER_NONE, 0};
    }
    bool is_lowest =
        lua_getstack(thread, found.level, &frame) && !lua_getstack(thread, found.level + 1, &frame);
    bool ends = found.catcher == CATCHER_NONE ? is_panic_fatal(thread)
                                              : is_lowest && is_interpreter(engine, thread);
    /* An error of `load` itself may be inside the parser, which catches it. */
    ends = ends && !(lua_getstack(thread, 0, &frame) && code_of(thread, &frame) == load);
    return (Protection){ends ? CATCHER_EXIT : CATCHER_HOST, ends ? 0 : found.level};
}

Protection engine_protection(const Engine *engine, lua_State *thread) {
    assert(engine_has(engine, FEATURE_ERRORS));
    if (known.is_luajit) {
        return find_luajit_protection(engine, thread);
    }
    return lua_checkstack(thread, 1) ? find_puc_protection(engine, thread)
                                     : (Protection){CATCHER_HOST, 0};
}

/* ---- The proof ---- */

#if LUA_VERSION_NUM == 501
extern int luaopen_jit(lua_State *thread) HOST_OPTIONAL;
#endif

/* A host may have left a library out, or changed what luaL_openlibs opens. */
static void open_library(lua_State *scratch, const char *name, lua_CFunction open) {
    if (!open) {
        luaL_error(scratch, "no library '%s'", name);
    }
    lua_pushcfunction(scratch, open);
    lua_pushstring(scratch, name);
    lua_call(scratch, 1, 1);
    lua_setglobal(scratch, name);
}

static void open_libraries(lua_State *scratch) {
    open_library(scratch, "_G", luaopen_base);
#if LUA_VERSION_NUM >= 502
    open_library(scratch, "coroutine", luaopen_coroutine);
#else
    if (known.is_luajit) {
        open_library(scratch, "compiler", luaopen_jit);
    }
#endif
}

static bool find_library_code(lua_State *scratch) {
    static const char text[] =
        "return load, pcall, xpcall, coroutine.resume, coroutine.wrap(function() end)";
    lua_CFunction *const slots[] = {&known.load, &known.pcall, &known.xpcall, &known.resume,
                                    &known.wrapped};
    int count = sizeof slots / sizeof *slots;
    compat_load_text(scratch, text, strlen(text), "=library");
    lua_call(scratch, 0, count);
    bool is_found = true;
    for (int index = 0; index < count; index++) {
        *slots[index] = lua_tocfunction(scratch, index - count);
        is_found &= *slots[index] || (known.is_luajit && index > 0);
    }
    return is_found;
}

static int prove_on_scratch(lua_State *scratch) {
    known.is_luajit = compat_is_luajit(scratch);
    known.usual_panic = panic_of(scratch);
    open_libraries(scratch);
    known.is_proved =
        (known.is_luajit ? luajit_protection_learn(scratch) : puc_protection_learn(scratch)) &&
        find_library_code(scratch) && raising_intercept(scratch, on_raise);
    return 0;
}

static void prove(void) {
    const char *choice = environment_get("MOONSTEP_ERRORS");
    bool is_allowed = !choice || strcmp(choice, "off") != 0;
    const void *site;
    bool is_possible = call_sites_trace(&site, 1) > 0 && HOST_HAS(luaL_newstate, "luaL_newstate");
    lua_State *scratch = is_allowed && is_possible ? luaL_newstate() : NULL;
    if (scratch) {
        compat_protect(scratch, prove_on_scratch, NULL);
        lua_close(scratch);
    }
}

bool errors_prepare(void) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, prove);
    return known.is_proved;
}
