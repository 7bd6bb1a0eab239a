/* Finds what is left of a file in a state: its closures, and the frames in which its top level is
 * still running. */
#include "core/reload/swap.h"
#include "engine/compat/frames.h"
#include "engine/heap.h"

void survey_push_closure(const Plan *plan, int closure) {
    lua_rawgeti(plan->thread, CLOSURES_SLOT, closure + 1);
}

FileClosure *survey_find_closure(const Plan *plan, int index) {
    if (!lua_isfunction(plan->thread, index)) {
        return NULL;
    }
    lua_pushvalue(plan->thread, index);
    lua_rawget(plan->thread, CLOSURES_SLOT);
    int position = (int)lua_tointeger(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return position > 0 ? &plan->closures.items[position - 1] : NULL;
}

/* Pops a value, and says whether it is a key of the table. */
static bool is_in_set(lua_State *thread, int set) {
    lua_rawget(thread, set);
    bool is_there = !lua_isnil(thread, -1);
    lua_pop(thread, 1);
    return is_there;
}

static bool has_name_of_file(lua_State *thread) {
    lua_Debug function;
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">S", &function);
    lua_pushlstring(thread, function.source, compat_source_length(&function));
    return is_in_set(thread, NAMES_SLOT);
}

/* A host may give several scripts one name, so the name alone does not decide. */
static bool has_code_of_file(Plan *plan) {
    const Code *code = engine_function_code(plan->engine, plan->thread, -1);
    plan_check_memory(plan, code);
    return plan_has_unit(plan, code->unit);
}

/* A leftover's frame may yet make closures, so its shape counts as live. */
static void visit_function(Plan *plan) {
    lua_State *thread = plan->thread;
    if (lua_iscfunction(thread, -1) || !has_name_of_file(thread)) {
        return;
    }
    lua_pushvalue(thread, -1);
    bool is_leftover = is_in_set(thread, LEFTOVERS_SLOT);
    if (!is_leftover && !has_code_of_file(plan)) {
        return;
    }
    Shape *shape = shapes_read(&plan->shapes, thread);
    plan_check_memory(plan, shape);
    if (is_leftover) {
        return;
    }
    plan_check_memory(plan,
                      ARRAY_PUSH(&plan->closures, (FileClosure){shape, .old = NONE, .new = NONE}));
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, CLOSURES_SLOT, (int)plan->closures.count);
    lua_pushvalue(thread, -1);
    lua_pushinteger(thread, (lua_Integer)plan->closures.count);
    lua_rawset(thread, CLOSURES_SLOT);
}

/* A generic `for` keeps its table in a hidden local, and its key in the next. A loop whose key is a
 * number may be one of `ipairs`, which no change upsets. */
static void find_loops(Plan *plan, lua_State *coroutine, lua_Debug *frame) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    const char *name;
    for (int number = 1; (name = compat_get_local(coroutine, frame, number)); number++) {
        lua_xmove(coroutine, thread, 1);
        if (lua_istable(thread, -1) && strcmp(name, "(for state)") == 0 &&
            compat_get_local(coroutine, frame, number + COMPAT_LOOP_KEY_DISTANCE)) {
            lua_xmove(coroutine, thread, 1);
            lua_pushboolean(thread, lua_type(thread, -1) != LUA_TNUMBER);
            lua_replace(thread, -2);
            lua_rawset(thread, LOOPS_SLOT);
        }
        lua_settop(thread, top);
    }
}

static void visit_coroutine(Plan *plan) {
    lua_State *coroutine = lua_tothread(plan->thread, -1);
    lua_Debug frame;
    for (int level = 0; coroutine != plan->thread && compat_next_frame(coroutine, level, &frame) &&
                        lua_checkstack(coroutine, 1);
         level++) {
        lua_getinfo(coroutine, "Slf", &frame);
        lua_xmove(coroutine, plan->thread, 1);
        if (frame.linedefined == 0 && survey_find_closure(plan, -1)) {
            plan_check_memory(
                plan,
                ARRAY_PUSH(&plan->top_levels, (RunningFrame){coroutine, level, frame.currentline}));
        }
        lua_pop(plan->thread, 1);
        if (!compat_is_lost_frame(&frame)) {
            find_loops(plan, coroutine, &frame);
        }
    }
}

static void visit_each(Plan *plan, int type, void (*visit)(Plan *plan)) {
    int count = (int)compat_raw_length(plan->thread, OBJECTS_SLOT);
    for (int index = 1; index <= count; index++) {
        lua_rawgeti(plan->thread, OBJECTS_SLOT, index);
        if (lua_type(plan->thread, -1) == type) {
            visit(plan);
        }
        lua_pop(plan->thread, 1);
    }
}

void survey_state(Plan *plan) {
    lua_pushnil(plan->thread);
    heap_push_holders(plan->thread, NAMES_SLOT);
    lua_replace(plan->thread, OBJECTS_SLOT);
    swap_push_leftovers(plan);
    lua_replace(plan->thread, LEFTOVERS_SLOT);
    visit_each(plan, LUA_TFUNCTION, visit_function);
    visit_each(plan, LUA_TTHREAD, visit_coroutine);
    plan->live_shape_count = plan->shapes.all.count;
}

bool survey_keeps_top_level(Plan *plan) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    bool may_keep =
        plan->old.functions.items[MAIN_FUNCTION].closure_count > 0 && plan->top_levels.count == 0;
    bool keeps = false;
    for (int index = may_keep ? (int)compat_raw_length(thread, OBJECTS_SLOT) : 0;
         index > 0 && !keeps; index--) {
        lua_rawgeti(thread, OBJECTS_SLOT, index);
        lua_pushnil(thread);
        while (!keeps && lua_istable(thread, top + 1) && lua_next(thread, top + 1)) {
            const FileClosure *closure = survey_find_closure(plan, -1);
            keeps = closure && closure->old == MAIN_FUNCTION;
            lua_pop(thread, 1);
        }
        lua_settop(thread, top);
    }
    return keeps;
}

/* The registry is always among them. */
void survey_list_tables(Plan *plan) {
    if (compat_raw_length(plan->thread, TABLES_SLOT) == 0) {
        luaL_checkstack(plan->thread, LUA_MINSTACK, NULL);
        heap_push_all(plan->thread, LUA_TTABLE);
        lua_replace(plan->thread, TABLES_SLOT);
    }
}
