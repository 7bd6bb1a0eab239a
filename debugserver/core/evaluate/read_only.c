/* Each store is judged just before it runs, by what its register or upvalue holds. Where the engine
 * knows only the line of the next instruction, all the stores of that line are judged. */
#include "core/evaluate/read_only.h"

#include <limits.h>
#include <uv.h>

#include "core/evaluate/guard.h"
#include "core/evaluate/harmless.h"
#include "engine/compat/stores.h"
#include "engine/word_map.h"

enum {
    INSTRUCTIONS_PER_CLOCK_READING = 256,
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    /* A few dozen instructions can double a string until memory is gone. */
    GROWTH_LIMIT_KILOBYTES = 16 * 1024,
    /* Once unasked code has left this much garbage, a run may allocate only a little. At twice as
     * much it may call nothing. */
    GARBAGE_LIMIT_KILOBYTES = 32 * 1024,
    LITTLE_GROWTH_KILOBYTES = 64,
    /* A host's thread may have little C stack, and LuaJIT sets no limit of its own. */
    C_STACK_LIMIT = 32 * 1024,
};

static const char writes[] = "not evaluated, since it could change the program";
static const char too_long[] = "stopped, since it ran too long";
static const char too_large[] = "stopped, since it took too much memory";
static const char calls[] =
    "not evaluated, since it calls a function that could change the program";

typedef struct Judge {
    Engine *engine;
    ReadOnlyRun *run;
    uint64_t deadline;
    uintptr_t stack_start;
    int kilobyte_limit;
    int calls_left;          /* Of any but the trusted functions. */
    WordMap known_functions; /* Those whose stores are in the list. */
    StoreList stores;
} Judge;

/* A new closure may have taken the address of one that has been collected. */
static void forget_stores(StoreList *stores, const void *function) {
    size_t kept = 0;
    for (size_t index = 0; index < stores->count; index++) {
        if (stores->items[index].function != function) {
            stores->items[kept++] = stores->items[index];
        }
    }
    stores->count = kept;
}

static bool learn_stores(Judge *judge, lua_State *thread) {
    const void *function = lua_topointer(thread, -1);
    if (word_map_get(&judge->known_functions, (uintptr_t)function) &&
        !engine_is_new(judge->engine, function)) {
        return true;
    }
    forget_stores(&judge->stores, function);
    return stores_find(thread, &judge->stores) &&
           word_map_set(&judge->known_functions, (uintptr_t)function, judge);
}

/* The function is on top of the stack. LuaJIT has library functions in bytecode with no lines. */
static const char *judge_call(Judge *judge, lua_State *thread, lua_Debug *event) {
    if (judge->stack_start - (uintptr_t)__builtin_frame_address(0) > C_STACK_LIMIT) {
        return "stopped, since its calls nest too deeply";
    }
    if (uv_hrtime() > judge->deadline) {
        return too_long;
    }
    lua_CFunction code = lua_tocfunction(thread, -1);
    if (code && (code == judge->run->trusted || code == guard_check)) {
        return NULL;
    }
    if (judge->calls_left-- <= 0) {
        return "not evaluated, since previews have taken too much memory";
    }
    lua_getinfo(thread, "S", event);
    if (event->linedefined >= 0) {
        return learn_stores(judge, thread) ? NULL : calls;
    }
    return harmless_is_call(judge->engine, thread, event) ? NULL : calls;
}

/* The function is on top of the stack. */
static bool is_harmless_store(Judge *judge, lua_State *thread, lua_Debug *event,
                              const Store *store) {
    const char *name = NULL;
    switch (store->kind) {
    case STORE_FIELD:
        /* A register past the top belongs to another instruction of the line. */
        name = lua_getlocal(thread, event, store->number);
        return !name || (store->follows_constructor && name[0] == '(') ||
               harmless_is_writable(judge->engine, thread, -1);
    case STORE_UPVALUE_FIELD:
        return lua_getupvalue(thread, -1, store->number) &&
               harmless_is_writable(judge->engine, thread, -1);
    case STORE_UPVALUE: {
        const void *upvalue = compat_upvalue_id(thread, -1, store->number);
        return upvalue && engine_is_new(judge->engine, upvalue);
    }
    default:
        return false;
    }
}

static const char *judge_instruction(Judge *judge, lua_State *thread, lua_Debug *event) {
    int top = lua_gettop(thread);
    const void *function = lua_topointer(thread, top);
    int position = engine_observed_position(judge->engine, thread, event);
    lua_getinfo(thread, "l", event);
    for (size_t index = 0; index < judge->stores.count; index++) {
        const Store *store = &judge->stores.items[index];
        bool may_be_next = position >= 0 ? store->position == position
                                         : store->line == 0 || store->line == event->currentline;
        if (store->function == function && may_be_next &&
            !is_harmless_store(judge, thread, event, store)) {
            return writes;
        }
        lua_settop(thread, top);
    }
    return NULL;
}

static const char *judge_progress(Judge *judge, lua_State *thread) {
    if (--judge->run->instructions_left < 0) {
        return "stopped, since it ran too many instructions";
    }
    if (lua_gc(thread, LUA_GCCOUNT, 0) > judge->kilobyte_limit) {
        return too_large;
    }
    bool is_late = judge->run->instructions_left % INSTRUCTIONS_PER_CLOCK_READING == 0 &&
                   uv_hrtime() > judge->deadline;
    return is_late ? too_long : NULL;
}

/* A refusal is repeated at every instruction, which gets it past any pcall. */
static const char *observe(void *context, lua_State *thread, lua_Debug *event) {
    Judge *judge = context;
    ReadOnlyRun *run = judge->run;
    if (run->refusal) {
        return run->refusal;
    }
    run->refusal = "not enough memory"; /* It stands if judging raises. */
    int top = lua_gettop(thread);
    lua_getinfo(thread, "f", event);
    if (event->event != LUA_HOOKCOUNT) {
        run->refusal = judge_call(judge, thread, event);
    } else {
        const char *refusal = judge_instruction(judge, thread, event);
        run->refusal = refusal ? refusal : judge_progress(judge, thread);
    }
    lua_settop(thread, top);
    return run->refusal;
}

/* The kilobytes of garbage that unasked code has left. The count is kept in an object that is
 * garbage itself, so it starts again when the program's collector has done its work. */
static int *push_garbage_count(lua_State *thread) {
    static const char key;
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &key) == LUA_TNIL) {
        lua_pop(thread, 1);
        lua_createtable(thread, 1, 1);
        lua_pushliteral(thread, "v");
        lua_setfield(thread, -2, "__mode");
        lua_pushvalue(thread, -1);
        lua_setmetatable(thread, -2);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &key);
    }
    lua_rawgeti(thread, -1, 1);
    int *count = lua_touserdata(thread, -1);
    if (!count) {
        lua_pop(thread, 1);
        count = lua_newuserdata(thread, sizeof *count);
        *count = 0;
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, -3, 1);
    }
    lua_remove(thread, -2);
    return count;
}

static int allowed_growth(int garbage) {
    int room = GARBAGE_LIMIT_KILOBYTES - garbage;
    room = room > LITTLE_GROWTH_KILOBYTES ? room : LITTLE_GROWTH_KILOBYTES;
    return room < GROWTH_LIMIT_KILOBYTES ? room : GROWTH_LIMIT_KILOBYTES;
}

int read_only_call(Engine *engine, lua_State *thread, int argument_count, ReadOnlyRun *run) {
    harmless_prepare(thread);
    int base = lua_gettop(thread) - argument_count - 1;
    int *garbage = push_garbage_count(thread);
    lua_insert(thread, base + 1);
    bool is_exhausted = !run->is_asked && *garbage >= 2 * GARBAGE_LIMIT_KILOBYTES;
    int kilobytes = lua_gc(thread, LUA_GCCOUNT, 0);
    Judge judge = {
        .engine = engine,
        .run = run,
        .stack_start = (uintptr_t)__builtin_frame_address(0),
        .deadline = uv_hrtime() + (uint64_t)run->milliseconds * NANOSECONDS_PER_MILLISECOND,
        .kilobyte_limit = kilobytes + allowed_growth(run->is_asked ? 0 : *garbage),
        .calls_left = is_exhausted ? run->is_expression : INT_MAX,
    };
    run->refusal = NULL;
    Observer observer = {observe, &judge, .is_outside_allowance = !run->is_asked && !is_exhausted};
    int status = engine_call_observed(engine, thread, argument_count, observer);
    int growth = lua_gc(thread, LUA_GCCOUNT, 0) - kilobytes;
    *garbage += observer.is_outside_allowance && growth > 0 ? growth : 0;
    lua_remove(thread, base + 1);
    word_map_free(&judge.known_functions);
    ARRAY_FREE(&judge.stores);
    /* A pcall in tail position has no instruction after it. */
    if (run->refusal && status == LUA_OK) {
        lua_settop(thread, base);
        lua_pushstring(thread, run->refusal);
        return LUA_ERRRUN;
    }
    return status;
}
