/* Evaluates the expressions of either text, as its top level did or would. A place that the text
 * gives a plain value has that value here, whatever the program has since put there. */
#include <math.h>

#include "core/reload/cell.h"
#include "core/reload/swap.h"

enum {
    /* How many values may wait for one another. Each takes some C stack. */
    DEPTH_LIMIT = 100,
};

/* Stands for nil in VALUES_SLOT. */
static const char nil_mark;

/* A function that has a closure already keeps that one. */
static bool push_function(Plan *plan, Version *version, int function) {
    lua_State *thread = plan->thread;
    TextFunction *wanted = &version->functions.items[function];
    if (wanted->closure_count > 0) {
        survey_push_closure(plan, wanted->closure);
        return true;
    }
    if (version == &plan->old) {
        return false;
    }
    lua_rawgeti(thread, ADDED_SLOT, function);
    if (lua_isnil(thread, -1)) {
        lua_pop(thread, 1);
        plan_check_memory(plan, ARRAY_PUSH(&plan->added, function));
        wanted->is_new_code = true;
        swap_push_function(plan, function);
        lua_pushvalue(thread, -1);
        lua_rawseti(thread, ADDED_SLOT, function);
    }
    return true;
}

static bool push_variable(Plan *plan, Version *version, int variable) {
    if (version == &plan->old && !variables_locate(plan, version, variable)) {
        /* A table that nothing holds is as its constructor made it. */
        const Place *place = places_find_variable(&version->top, variable);
        const Definition *definition = place->definition;
        return definition && !place->is_shared && !place->used_at && !place->stored_at &&
               place->last_inner == definition->last_field &&
               values_push(plan, version, definition);
    }
    if (version == &plan->new && !variables_provide(plan, variable)) {
        return false;
    }
    lua_rawgeti(plan->thread, CELLS_SLOT, variables_index(plan, version, variable));
    cell_read(plan->thread);
    return true;
}

/* The end of the operand that starts at a token, or the token itself if it is only text. */
static int find_operand_end(const Version *version, int index) {
    const Token *token = syntax_token(&version->syntax, index);
    if (token->function != NONE) {
        return syntax_skip(&version->syntax, index);
    }
    int end = version->top.uses[index].operand_end;
    return end > 0 ? end : index + (token->variable != NONE);
}

static bool push_operand(Plan *plan, Version *version, int index) {
    const Token *token = syntax_token(&version->syntax, index);
    const Use *use = &version->top.uses[index];
    if (token->function != NONE) {
        return push_function(plan, version, token->function);
    }
    const EarlyExit *exit = use->definition ? use->definition->exit : NULL;
    if (exit && !exit_skips(exit, index)) {
        return plan_obstruct(plan, version, use->definition->place,
                             "whose value depends on the '%s' of line %d", exit->word, exit->line);
    }
    if (use->definition) {
        return values_push(plan, version, use->definition);
    }
    if (use->operand_end > 0) {
        lua_pushnil(plan->thread);
        return true;
    }
    return push_variable(plan, version, token->variable);
}

static bool reads_nothing_missing(Plan *plan, const Version *version, int index) {
    const Use *use = &version->top.uses[index];
    bool is_from_text = use->operand_end == use->path_end;
    for (const Place *place = is_from_text ? NULL : use->place; place; place = place->parent) {
        if (place->is_missing && place->parent) {
            return plan_obstruct(plan, version, place, "which is left out");
        }
    }
    return true;
}

/* Fills the table on top of the stack with the expression's operands, by their tokens. */
static bool gather_operands(Plan *plan, Version *version, Span span) {
    for (int index = span.first, end; index<span.end; index = end> index ? end : index + 1) {
        end = find_operand_end(version, index);
        if (!reads_nothing_missing(plan, version, index) ||
            (end > index && !push_operand(plan, version, index))) {
            return false;
        }
        if (end > index) {
            lua_rawseti(plan->thread, -2, index);
        }
    }
    return true;
}

static void write_expression(Plan *plan, const Version *version, Span span) {
    Text *text = &plan->scratch;
    text_truncate(text, 0);
    text_append_string(text, "local _OPERANDS = ... return ");
    for (int index = span.first, end; index<span.end; index = end> index ? end : index + 1) {
        const Token *token = syntax_token(&version->syntax, index);
        end = find_operand_end(version, index);
        if (end > index) {
            text_format(text, "_OPERANDS[%d]", index);
        } else {
            text_append(text, token->start, (size_t)token->length);
            plan->has_made_objects |= token_is(token, "{") || token_is(token, "require");
        }
        text_append_string(text, " ");
    }
    plan_check_memory(plan, !text->failed);
}

/* An error in the new text is the user's to correct. One in the old only leaves its value unknown.
 */
static bool evaluate(Plan *plan, Version *version, int node, const Definition *definition) {
    lua_State *thread = plan->thread;
    Span span = syntax_node(&version->syntax, node)->span;
    lua_newtable(thread);
    if (!gather_operands(plan, version, span)) {
        return false;
    }
    write_expression(plan, version, span);
    if (plan_evaluate(plan, plan->scratch.bytes, plan->scratch.length, 1)) {
        return true;
    }
    if (version == &plan->new) {
        const char *error = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : "?";
        const char *reason =
            strncmp(error, "moonstep:", strlen("moonstep:")) == 0 ? strchr(error, ' ') : NULL;
        plan_refuse(plan, "the definition of '%s' at line %d failed: %s",
                    definition ? plan_push_place_name(plan, version, definition->place) : "a key",
                    syntax_token(&version->syntax, span.first)->line, reason ? reason + 1 : error);
    }
    return false;
}

static bool push_node(Plan *plan, Version *version, int node, const Definition *definition) {
    lua_State *thread = plan->thread;
    const Node *key = syntax_node(&version->syntax, node);
    int top = lua_gettop(thread);
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    if (compat_raw_get_pointer(thread, VALUES_SLOT, key) != LUA_TNIL) {
        if (lua_touserdata(thread, -1) == &nil_mark) {
            lua_pushnil(thread);
            lua_replace(thread, -2);
        }
        return true;
    }
    lua_pop(thread, 1);
    if (plan->depth >= DEPTH_LIMIT) {
        return definition && plan_obstruct(plan, version, definition->place,
                                           "at the end of too long a chain of definitions");
    }
    plan->depth++;
    bool is_known = evaluate(plan, version, node, definition);
    plan->depth--;
    lua_settop(thread, top + is_known);
    if (is_known) {
        lua_pushlightuserdata(thread, (void *)&nil_mark);
        lua_pushvalue(thread, lua_isnil(thread, -2) ? -1 : -2);
        lua_remove(thread, -2);
        compat_raw_set_pointer(thread, VALUES_SLOT, key);
    }
    return is_known;
}

bool values_push(Plan *plan, Version *version, const Definition *definition) {
    if (!definition->is_pure) {
        return plan_obstruct(plan, version, definition->place,
                             "whose value comes from a call: the top level does not run again");
    }
    if (definition->value == NONE) {
        lua_pushnil(plan->thread);
        return true;
    }
    return definition->kind == VALUE_FUNCTION
               ? push_function(plan, version, definition->function)
               : push_node(plan, version, definition->value, definition);
}

bool values_push_key(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    int inner = place->key == NONE ? NONE : syntax_child(&version->syntax, place->key);
    if (place->key == NONE) {
        lua_pushinteger(thread, place->position);
    } else if (inner == NONE) {
        const Token *name = syntax_first_token(&version->syntax, place->key);
        lua_pushlstring(thread, name->start, (size_t)name->length);
    } else if (!push_node(plan, version, inner, NULL)) {
        return plan_obstruct(plan, version, place, "whose key cannot be evaluated");
    } else if (lua_isnil(thread, -1) || !lua_rawequal(thread, -1, -1)) {
        lua_pop(thread, 1);
        return plan_obstruct(plan, version, place, "whose key has no value");
    }
    return true;
}

/* ---- Comparing ---- */

bool values_are_same(lua_State *thread, int first, int second) {
    if (lua_type(thread, first) != LUA_TNUMBER || lua_type(thread, second) != LUA_TNUMBER) {
        return lua_rawequal(thread, first, second);
    }
    lua_Number one = lua_tonumber(thread, first);
    lua_Number other = lua_tonumber(thread, second);
    return compat_is_integer(thread, first) == compat_is_integer(thread, second) &&
           ((lua_rawequal(thread, first, second) && !signbit(one) == !signbit(other)) ||
            (isnan(one) && isnan(other)));
}

/* The table is on top of the stack. */
static bool has_only_defined_fields(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    int count = 0;
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    for (const Place *child = place->first_child; child; child = child->next) {
        if (!child->definition) {
            continue;
        }
        if (!values_push_key(plan, &plan->old, child)) {
            return false;
        }
        lua_rawget(thread, -2);
        count += !lua_isnil(thread, -1);
        bool matches = values_match(plan, child->definition);
        lua_pop(thread, 1);
        if (!matches) {
            return false;
        }
    }
    for (lua_pushnil(thread); lua_next(thread, -2); lua_pop(thread, 1)) {
        if (count-- == 0) {
            lua_pop(thread, 2);
            return false;
        }
    }
    return true;
}

bool values_match(Plan *plan, const Definition *definition) {
    lua_State *thread = plan->thread;
    uint64_t signature;
    bool is_in_force = !memory_get_word(plan, MEMORY_SIGNATURES, definition->place->id, &signature);
    if (is_in_force && definition->kind == VALUE_TABLE) {
        return lua_istable(thread, -1) && has_only_defined_fields(plan, definition->place);
    }
    if (is_in_force && definition->kind == VALUE_FUNCTION) {
        const FileClosure *closure = survey_find_closure(plan, -1);
        return closure && closure->old == definition->function;
    }
    int top = lua_gettop(thread);
    bool is_known =
        is_in_force ? definition->kind == VALUE_PLAIN && values_push(plan, &plan->old, definition)
                    : memory_push(plan, MEMORY_VALUES, definition->place->id);
    bool matches = is_known && values_are_same(thread, top, top + 1);
    lua_settop(thread, top);
    return matches;
}

/* A table may have changed since it was read, and an operator or `1LL` makes another object each
 * time. */
static bool can_be_repeated(Plan *plan, const Definition *definition) {
    if (!values_push(plan, &plan->old, definition)) {
        return false;
    }
    int type = lua_type(plan->thread, -1);
    return definition->alias || (!definition->reads_table && type <= LUA_TSTRING);
}

bool values_is_held(Plan *plan, Definition *definition) {
    if (!definition->is_judged && stores_push(plan, &plan->old, definition->place)) {
        int held = lua_gettop(plan->thread);
        definition->is_held = values_match(plan, definition);
        definition->is_unknown =
            !definition->is_held &&
            (definition->kind == VALUE_OTHER ||
             (definition->kind == VALUE_PLAIN && !can_be_repeated(plan, definition)));
        lua_settop(plan->thread, held - 1);
    }
    definition->is_judged = true;
    return definition->is_held;
}
