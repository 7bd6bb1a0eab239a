/* Reads and writes the places of a top level in the live state.
 *
 * A class library may keep what is stored in its class somewhere else, by way of __newindex. Such a
 * store is made as the top level would make it, and such a place is read through __index.
 */
#include "core/reload/cell.h"
#include "core/reload/plan.h"
#include "core/reload/undo.h"

/* The fields of an entry in DEFERRED_SLOT. */
enum {
    DEFERRED_TABLE = 1,
    DEFERRED_KEY,
    DEFERRED_OLD,
    DEFERRED_NEW,
    DEFERRED_LINE,
};

static const char read_text[] = "local table, key = ... return table[key]";
static const char write_text[] = "local table, key, value = ... table[key] = value";

/* The stack ends with a table or a userdata, and a key. */
static bool goes_to_metamethod(lua_State *thread) {
    int top = lua_gettop(thread);
    if (lua_istable(thread, top - 1)) {
        lua_pushvalue(thread, top);
        lua_rawget(thread, top - 1);
    } else {
        lua_pushnil(thread);
    }
    bool goes = lua_isnil(thread, -1) && luaL_getmetafield(thread, top - 1, "__newindex");
    lua_settop(thread, top);
    return goes;
}

/* Pushes the table and the key of a place that is no variable. */
static bool push_field(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    if (doubts_cover(plan, place->parent)) {
        return plan_obstruct(plan, version, place->parent, "which may be another table by now");
    }
    bool is_found =
        stores_push(plan, version, place->parent) && values_push_key(plan, version, place);
    if (is_found && !lua_istable(thread, -2) && !goes_to_metamethod(thread)) {
        is_found = plan_obstruct(plan, version, place->parent, "which is not a table now");
    }
    lua_settop(thread, is_found ? top + 2 : top);
    return is_found;
}

/* Pushes the value of the table and key that end the stack. */
static void read_field(Plan *plan) {
    lua_State *thread = plan->thread;
    if (!goes_to_metamethod(thread)) {
        lua_pushvalue(thread, -1);
        lua_rawget(thread, -3);
        return;
    }
    lua_pushvalue(thread, -2);
    lua_pushvalue(thread, -2);
    if (!plan_evaluate(plan, read_text, strlen(read_text), 2)) {
        lua_pushnil(thread);
        lua_replace(thread, -2);
    }
}

bool stores_push(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    if (place->definition && place->definition->is_stored && place->parent) {
        return values_push(plan, version, place->definition);
    }
    if (!place->parent) {
        if (!variables_locate(plan, version, place->variable)) {
            /* As in `local text = require("text")`, which gives the same table again. */
            const Definition *definition = place->definition;
            return (definition && definition->kind == VALUE_PLAIN && definition->is_pure &&
                    place->first_child && values_push(plan, version, definition)) ||
                   plan_obstruct(plan, version, place, "which cannot be found");
        }
        lua_rawgeti(thread, CELLS_SLOT, variables_index(plan, version, place->variable));
        cell_read(thread);
        return true;
    }
    if (!push_field(plan, version, place)) {
        return false;
    }
    read_field(plan);
    lua_replace(thread, -3);
    lua_pop(thread, 1);
    return true;
}

bool stores_is_redirected(Plan *plan, Version *version, const Place *place) {
    int top = lua_gettop(plan->thread);
    bool is_so =
        place->parent && push_field(plan, version, place) && goes_to_metamethod(plan->thread);
    lua_settop(plan->thread, top);
    return is_so;
}

bool stores_is_inherited(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    bool is_so = place->parent && push_field(plan, version, place) && goes_to_metamethod(thread) &&
                 lua_istable(thread, top + 1);
    if (is_so) {
        read_field(plan);
        lua_pushvalue(thread, top + 1);
        is_so = copies_replace_with_base(thread);
    }
    if (is_so) {
        lua_pushvalue(thread, top + 2);
        read_field(plan);
        is_so = values_are_same(thread, top + 3, -1);
    }
    lua_settop(thread, top);
    return is_so;
}

/* The stack ends with the parts of the entry. */
static void defer(Plan *plan, int line) {
    lua_State *thread = plan->thread;
    lua_createtable(thread, DEFERRED_LINE, 0);
    for (int part = DEFERRED_TABLE; part <= DEFERRED_NEW; part++) {
        lua_pushvalue(thread, part - DEFERRED_NEW - 2);
        lua_rawseti(thread, -2, part);
    }
    lua_pushinteger(thread, line);
    lua_rawseti(thread, -2, DEFERRED_LINE);
    lua_rawseti(thread, DEFERRED_SLOT, (int)compat_raw_length(thread, DEFERRED_SLOT) + 1);
}

void stores_set_field(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_pushvalue(thread, -3);
    lua_rawget(thread, LOOPS_SLOT);
    lua_pushvalue(thread, -3);
    lua_rawget(thread, -5);
    if (lua_toboolean(thread, -2) && lua_isnil(thread, -1)) {
        plan_refuse(plan, "a loop is going through a table that would gain a key: reload once the "
                          "loop has ended");
    }
    lua_pop(thread, 2);
    lua_pushvalue(thread, -3); /* It may come to hold a closure of the file. */
    lua_rawseti(thread, OBJECTS_SLOT, (int)compat_raw_length(thread, OBJECTS_SLOT) + 1);
    undo_set_field(thread, UNDO_SLOT);
}

void stores_set(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    int value = lua_gettop(thread);
    if (plan->has_made_objects) {
        survey_list_tables(plan); /* A later search must not take a new table for an old one. */
    }
    if (!place->parent) {
        int index = variables_index(plan, version, place->variable);
        plan->variables[index].is_written = true;
        lua_rawgeti(thread, CELLS_SLOT, index);
        undo_write_cell(thread, UNDO_SLOT);
        return;
    }
    if (!push_field(plan, version, place)) {
        plan_refuse(plan, "the new text needs %s", text_string(&plan->obstacle));
    }
    bool is_redirected = goes_to_metamethod(thread);
    read_field(plan);
    lua_pushvalue(thread, value);
    if (is_redirected) {
        defer(plan, place->definition ? place->definition->line : 0);
    } else if (!values_are_same(thread, -2, -1)) {
        copies_update(plan, version, place);
        lua_remove(thread, -2);
        stores_set_field(plan);
    }
    lua_settop(thread, value - 1);
}

/* ---- Definitions ---- */

static bool fills(const Definition *inner, const Definition *table) {
    return definition_is_final(inner) && place_is_within(inner->place, table->place);
}

/* A statement that does not run again may have had a part in the value. */
static bool is_complete(Plan *plan, const Definition *definition) {
    const Place *place = definition->place;
    for (int index = definition->index; index <= place->last_inner; index++) {
        const Definition *inner = plan->new.top.definitions.items[index];
        if (!fills(inner, definition)) {
            continue;
        }
        int line = inner->place->stored_at ? inner->place->stored_at
                   : inner->kind == VALUE_TABLE || inner->kind == VALUE_OTHER
                       ? inner->place->used_at
                       : 0;
        if (!inner->is_pure) {
            return plan_obstruct(plan, &plan->new, place,
                                 "whose value comes from a call: the top level does not run again");
        }
        line = inner->exit && inner->exit != definition->exit ? inner->exit->line : line;
        if (line > 0) {
            return plan_obstruct(plan, &plan->new, place,
                                 "which depends on line %d: the top level does not run again",
                                 line);
        }
    }
    return true;
}

bool stores_define(Plan *plan, Definition *definition) {
    if (!is_complete(plan, definition) || !values_push(plan, &plan->new, definition)) {
        return false;
    }
    stores_set(plan, &plan->new, definition->place);
    definition->is_stored = definition->is_settled = true;
    for (int index = definition->index + 1; index <= definition->place->last_inner; index++) {
        Definition *inner = plan->new.top.definitions.items[index];
        if (!fills(inner, definition)) {
            continue;
        }
        inner->is_settled = true;
        if (inner->outer) {
            continue;
        }
        if (!values_push(plan, &plan->new, inner)) {
            plan_refuse(plan, "line %d needs %s", inner->line, text_string(&plan->obstacle));
        }
        stores_set(plan, &plan->new, inner->place);
    }
    return true;
}

/* Pushes the store's result or its error. */
static bool make_deferred(Plan *plan, int index, int value_part) {
    lua_State *thread = plan->thread;
    lua_rawgeti(thread, DEFERRED_SLOT, index);
    lua_rawgeti(thread, -1, DEFERRED_TABLE);
    lua_rawgeti(thread, -2, DEFERRED_KEY);
    lua_rawgeti(thread, -3, value_part);
    lua_remove(thread, -4);
    return plan_evaluate(plan, write_text, strlen(write_text), 3);
}

void stores_finish(Plan *plan) {
    lua_State *thread = plan->thread;
    for (int index = 1; index <= (int)compat_raw_length(thread, DEFERRED_SLOT); index++) {
        if (make_deferred(plan, index, DEFERRED_NEW)) {
            lua_pop(thread, 1);
            continue;
        }
        const char *error = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : "?";
        for (int earlier = index - 1; earlier > 0; earlier--) {
            make_deferred(plan, earlier, DEFERRED_OLD);
            lua_pop(thread, 1);
        }
        lua_rawgeti(thread, DEFERRED_SLOT, index);
        lua_rawgeti(thread, -1, DEFERRED_LINE);
        plan_refuse(plan, "the table rejects the store of line %d: %s",
                    (int)lua_tointeger(thread, -1), error);
    }
}
