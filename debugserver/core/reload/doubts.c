/* Whether a table is the one that the old text made for a place. A table does not record where it
 * was made, so any sign that it is another one counts against it. */
#include "core/reload/plan.h"

static bool is_found(const Plan *plan, const Place *place) {
    return plan->variables[variables_index(plan, &plan->old, place->variable)].finding !=
           FOUND_NOTHING;
}

static bool is_reassigned(const Plan *plan, const Place *place) {
    return places_is_reassigned(&plan->old.top, place) &&
           (place->parent || syntax_variable(&plan->old.syntax, place->variable)->is_assigned);
}

/* The program may have sorted the list, or taken an item out. */
static bool is_other_record(Plan *plan, const Definition *table) {
    Definition *name = table->place->position > 0 ? lists_find_name(&plan->old, table) : NULL;
    return name && !values_is_held(plan, name);
}

static int count_keys(lua_State *thread, int limit) {
    int count = 0;
    for (lua_pushnil(thread); count <= limit && lua_next(thread, -2); lua_pop(thread, 1)) {
        count++;
    }
    return count;
}

/* A function of the text vouches for its table. So does having just the text's values, unless the
 * other file means this very place. */
static bool is_replaced_elsewhere(Plan *plan, const Place *place) {
    ReplacementSign replacement = replacements_find(plan, place);
    if (replacement == REPLACEMENT_NONE) {
        return false;
    }
    bool has_all = true;
    int count = 0;
    for (const Place *child = place->first_child; child; child = child->next) {
        Definition *field = child->definition;
        if (field && field->kind == VALUE_FUNCTION && values_is_held(plan, field)) {
            return false;
        }
        has_all &=
            !field || field->kind != VALUE_PLAIN || !field->is_pure || values_is_held(plan, field);
        count += field != NULL;
    }
    int top = lua_gettop(plan->thread);
    bool is_other =
        stores_push(plan, &plan->old, place) && lua_istable(plan->thread, -1) &&
        (replacement == REPLACEMENT_AIMED || !has_all || count_keys(plan->thread, count) > count);
    lua_settop(plan->thread, top);
    return is_other;
}

void doubts_find(Plan *plan) {
    lua_State *thread = plan->thread;
    replacements_read(plan);
    lua_newtable(thread);
    int owners = lua_gettop(thread);
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        const Definition *table = plan->old.top.definitions.items[index];
        Place *place = table->place;
        if (table->kind != VALUE_TABLE || !definition_is_final(table)) {
            continue;
        }
        place->is_in_doubt = is_reassigned(plan, place) ||
                             (is_found(plan, place) &&
                              (is_other_record(plan, table) || is_replaced_elsewhere(plan, place)));
        if (!place->is_in_doubt && is_found(plan, place) && stores_push(plan, &plan->old, place) &&
            lua_istable(thread, -1)) {
            lua_pushvalue(thread, -1);
            lua_rawget(thread, owners);
            Place *rival = lua_touserdata(thread, -1);
            if (rival) {
                rival->is_in_doubt = place->is_in_doubt = true;
            }
            lua_pop(thread, 1);
            lua_pushlightuserdata(thread, place);
            lua_rawset(thread, owners);
        }
        lua_settop(thread, owners);
    }
    lua_pop(thread, 1);
}

bool doubts_cover(const Plan *plan, const Place *place) {
    for (; place && !(place->definition && place->definition->is_stored); place = place->parent) {
        const Place *old = places_find(&plan->old.top, place->id);
        if (old && old->is_in_doubt) {
            return true;
        }
    }
    return false;
}

/* Whether the text does more with a local's table than index it, go through it, or put it in
 * itself. */
static bool is_handed_on(const Syntax *syntax, int variable) {
    Span scope = syntax_variable(syntax, variable)->scope;
    for (int index = scope.first; index < scope.end && index < (int)syntax->tokens.count; index++) {
        const Token *token = syntax_token(syntax, index);
        if (token->variable != variable || token_is(token + 1, ".") || token_is(token + 1, "[") ||
            token_is(token - 1, "function")) {
            continue;
        }
        bool is_traversed = token_is(token - 1, "(") &&
                            (token_is(token - 2, "pairs") || token_is(token - 2, "ipairs"));
        bool is_in_itself = token_is(token - 1, "=") && token_is(token - 2, "__index") &&
                            token[-2].kind == TOKEN_FIELD && token[-4].variable == variable;
        if (!is_traversed && !is_in_itself) {
            return true;
        }
    }
    return false;
}

/* Any table may happen to have the same data, so that counts only for what a file returns. A table
 * that went nowhere is gone, and whatever has its functions is a copy. */
bool doubts_allow_search(const Plan *plan, const Place *place) {
    Place *result = places_find_variable(&plan->old.top, RESULT_VARIABLE);
    if (result && places_follow(result) == place) {
        return true;
    }
    bool is_own =
        place->variable >= 0 && place->definition && place->definition->kind == VALUE_TABLE;
    return place->inner_functions != 0 && plan->closures.count > 0 &&
           (!is_own || is_handed_on(&plan->old.syntax, place->variable));
}

/* Whether the text makes a table for the place, or fills one there. */
static bool has_own_table(const Plan *plan, const Definition *old) {
    const Place *new = places_find(&plan->new.top, old->place->id);
    return old->kind == VALUE_TABLE ||
           (!old->alias && (old->place->last_inner > old->index ||
                            (new &&new->definition &&new->last_inner > new->definition->index)));
}

/* A copy is made after its original, and may have gained functions of its own. */
static bool has_later_function(Plan *plan, int table, const Place *place, const Definition *old) {
    const Place *owner = old->place->parent;
    if (old->kind != VALUE_FUNCTION || !owner || !owner->definition || !place->definition ||
        owner->definition->index < place->definition->index ||
        !values_push_key(plan, &plan->old, old->place)) {
        return false;
    }
    lua_rawget(plan->thread, table);
    return values_match(plan, old);
}

bool doubts_is_other_table(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    int table = lua_gettop(thread);
    bool is_other = false;
    for (size_t index = 0; index < plan->old.top.definitions.count && !is_other; index++) {
        const Definition *old = plan->old.top.definitions.items[index];
        if (!definition_is_final(old) || old->place->variable == place->variable) {
            continue;
        }
        is_other = is_found(plan, old->place)
                       ? has_own_table(plan, old) && stores_push(plan, &plan->old, old->place) &&
                             lua_rawequal(thread, -1, table)
                       : has_later_function(plan, table, place, old);
        lua_settop(thread, table);
    }
    return is_other;
}

bool doubts_is_recognized(Plan *plan, const Place *place) {
    bool has_all = !place->is_in_doubt;
    for (const Place *child = place->first_child; child; child = child->next) {
        Definition *field = child->definition;
        if (field && field->kind == VALUE_FUNCTION && values_is_held(plan, field)) {
            return true;
        }
        if (field && field->is_pure && child->stored_at == 0 &&
            (field->kind == VALUE_PLAIN || field->kind == VALUE_FUNCTION)) {
            has_all &= values_is_held(plan, field);
        }
    }
    return has_all;
}
