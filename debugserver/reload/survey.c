/* Finds what is left of a file in a state: its closures, the tables that hold them, and the frames
 * in which its top level is still running. */
#include <limits.h>

#include "engine/compat/frames.h"
#include "engine/heap.h"
#include "reload/swap.h"
#include "text/hash.h"

void survey_push_closure(const Plan *plan, int closure) {
    lua_rawgeti(plan->thread, CLOSURES_SLOT, closure + 1);
}

int survey_find_closure(const Plan *plan, int index) {
    if (!lua_isfunction(plan->thread, index)) {
        return NONE;
    }
    lua_pushvalue(plan->thread, index);
    lua_rawget(plan->thread, CLOSURES_SLOT);
    int place = (int)lua_tointeger(plan->thread, -1);
    lua_pop(plan->thread, 1);
    return place - 1;
}

/* A host may give several scripts one name, so the name alone does not decide. */
static bool is_of_file(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_Debug function;
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">S", &function);
    lua_pushlstring(thread, function.source, compat_source_length(&function));
    lua_rawget(thread, NAMES_SLOT);
    bool has_name = lua_toboolean(thread, -1);
    lua_pop(thread, 1);
    const Code *code = has_name ? engine_function_code(plan->engine, thread, -1) : NULL;
    plan_check_memory(plan, code || !has_name || lua_iscfunction(thread, -1));
    return code && plan_has_unit(plan, code->unit);
}

static void add_closure(Plan *plan) {
    lua_State *thread = plan->thread;
    Shape *shape = shapes_read(&plan->old_shapes, thread);
    plan_check_memory(plan, shape && ARRAY_PUSH(&plan->closures, shape));
    int count = (int)plan->closures.count;
    if (shape->closure_count++ == 0) {
        shape->first_closure = count - 1;
    }
    lua_pushvalue(thread, -1);
    lua_rawseti(thread, CLOSURES_SLOT, count);
    lua_pushvalue(thread, -1);
    lua_pushinteger(thread, count);
    lua_rawset(thread, CLOSURES_SLOT);
}

static void visit_function(Plan *plan) {
    lua_pushvalue(plan->thread, -1);
    lua_rawget(plan->thread, LEFTOVERS_SLOT);
    bool is_leftover = !lua_isnil(plan->thread, -1);
    lua_pop(plan->thread, 1);
    if (!is_leftover && is_of_file(plan)) {
        add_closure(plan);
    }
}

static void visit_table(Plan *plan) {
    lua_State *thread = plan->thread;
    int count = 0;
    for (lua_pushnil(thread); lua_next(thread, -2); lua_pop(thread, 1)) {
        count += survey_find_closure(plan, -1) != NONE;
    }
    if (count > 0) {
        lua_pushvalue(thread, -1);
        lua_pushinteger(thread, count);
        lua_rawset(thread, HOLDERS_SLOT);
    }
}

/* A module's own table may hold nothing but its classes. */
static void visit_outer_table(Plan *plan) {
    lua_State *thread = plan->thread;
    int table = lua_gettop(thread);
    lua_pushvalue(thread, table);
    lua_rawget(thread, HOLDERS_SLOT);
    for (lua_pushnil(thread); lua_isnil(thread, table + 1) && lua_next(thread, table);
         lua_pop(thread, 1)) {
        lua_rawget(thread, HOLDERS_SLOT);
        if (lua_tointeger(thread, -1) > 0) {
            lua_pushvalue(thread, table);
            lua_pushinteger(thread, 0);
            lua_rawset(thread, HOLDERS_SLOT);
            break;
        }
    }
    lua_settop(thread, table);
}

static void visit_coroutine(Plan *plan) {
    lua_State *coroutine = lua_tothread(plan->thread, -1);
    lua_Debug frame;
    for (int level = 0; coroutine != plan->thread && compat_next_frame(coroutine, level, &frame) &&
                        lua_checkstack(coroutine, 1);
         level++) {
        lua_getinfo(coroutine, "Sf", &frame);
        lua_xmove(coroutine, plan->thread, 1);
        if (frame.linedefined == 0 && survey_find_closure(plan, -1) != NONE) {
            plan_check_memory(plan,
                              ARRAY_PUSH(&plan->top_levels, (RunningFrame){coroutine, level}));
        }
        lua_pop(plan->thread, 1);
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
    heap_push_all(plan->thread, LUA_TNONE);
    lua_replace(plan->thread, OBJECTS_SLOT);
    swap_push_leftovers(plan);
    lua_replace(plan->thread, LEFTOVERS_SLOT);
    visit_each(plan, LUA_TFUNCTION, visit_function);
    visit_each(plan, LUA_TTABLE, visit_table);
    visit_each(plan, LUA_TTABLE, visit_outer_table);
    visit_each(plan, LUA_TTHREAD, visit_coroutine);
}

/* In the old text. */
static int earliest_running_line(const Plan *plan) {
    int line = INT_MAX;
    for (size_t index = 0; index < plan->top_levels.count; index++) {
        RunningFrame top_level = plan->top_levels.items[index];
        lua_Debug frame;
        if (lua_getstack(top_level.thread, top_level.level, &frame) &&
            lua_getinfo(top_level.thread, "l", &frame) && frame.currentline < line) {
            line = frame.currentline;
        }
    }
    return line;
}

bool survey_is_being_defined(const Plan *plan, const Shape *shape) {
    int line = earliest_running_line(plan);
    return shape->first_line <= line && line <= shape->last_line;
}

bool survey_is_ahead(const Plan *plan, const Shape *shape) {
    return shape->closure_count == 0 && shape_is_outermost(shape) &&
           earliest_running_line(plan) <= shape->last_line;
}

/* An old line has moved as far as the end of the last function before it. */
static int line_in_new_text(const Plan *plan, int line) {
    const Shape *last = NULL;
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *shape = plan->old_shapes.all.items[index];
        if (shape_is_outermost(shape) && shape->match != NONE && shape->last_line <= line &&
            (!last || shape->last_line > last->last_line)) {
            last = shape;
        }
    }
    return last ? line + plan->shapes.items[last->match]->last_line - last->last_line : line;
}

static bool old_top_level_has_key(const Plan *plan, int token) {
    Token key = top_level_key(&plan->top, token);
    uint64_t hash = hash_bytes(key.start, key.length);
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        const Shape *shape = plan->old_shapes.all.items[index];
        if (shape_is_main(shape) && shape_has_word(shape, hash, WORD_OTHER)) {
            return true;
        }
    }
    return key.kind == TOKEN_NUMBER; /* A shape has no numbers. */
}

bool survey_will_define(const Plan *plan, const Definition *definition) {
    const Path *path = &definition->path;
    if (plan->top_levels.count == 0 || path->length == 0) {
        return false;
    }
    int key = path->keys[path->length - 1];
    int last_token = definition->value.end > key ? definition->value.end - 1 : key;
    /* A literal at the running line may have been put in above it, and does no harm if not. */
    int line = syntax_token(&plan->top.syntax, last_token)->line -
               top_level_is_literal(&plan->top, definition->value);
    return line >= line_in_new_text(plan, earliest_running_line(plan)) &&
           old_top_level_has_key(plan, key);
}
