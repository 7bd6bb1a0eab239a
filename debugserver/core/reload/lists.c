/* Lists whose items have come, gone or moved. Positions then do not say which item is which, so the
 * list is rearranged as a whole, if the program has not changed that part of it. */
#include "core/reload/plan.h"

/* NULL if a later statement has defined that position. */
static Definition *find_item(const Version *version, const Definition *list, int position) {
    const Place *place = places_find_item(&version->top, list->place, position);
    return place && place->definition && place->definition->outer == list ? place->definition
                                                                          : NULL;
}

Definition *lists_find_name(const Version *version, const Definition *record) {
    for (int index = record->index + 1; index <= record->last_field; index++) {
        Definition *field = version->top.definitions.items[index];
        if (field->outer == record && definition_is_final(field) &&
            syntax_is(&version->syntax, field->value, NODE_LITERAL) &&
            (syntax_first_token(&version->syntax, field->value)->kind == TOKEN_STRING ||
             places_word(&version->top, field->place) == digest_name("id"))) {
            return field;
        }
    }
    return NULL;
}

static uint64_t text_of(const Version *version, const Definition *list, int position,
                        bool is_name) {
    const Definition *item =
        position <= list->item_count ? find_item(version, list, position) : NULL;
    item = item && is_name ? lists_find_name(version, item) : item;
    return item ? item->text : 0;
}

/* The first position that differs if some item has moved, by its text or its name, or else 0. */
static int find_move(Plan *plan, const Definition *old, const Definition *new, bool is_name) {
    int first_edit = 0;
    bool has_moved = false;
    WordMap displaced = {0};
    bool is_complete = true;
    for (int position = 1; position <= old->item_count; position++) {
        uint64_t text = text_of(&plan->old, old, position, is_name);
        if (text != text_of(&plan->new, new, position, is_name) && text != 0) {
            first_edit = first_edit ? first_edit : position;
            is_complete &= word_map_set(&displaced, text, plan);
        }
    }
    for (int position = 1; position <= new->item_count &&first_edit && !has_moved; position++) {
        uint64_t text = text_of(&plan->new, new, position, is_name);
        has_moved = text != 0 && text != text_of(&plan->old, old, position, is_name) &&
                    word_map_get(&displaced, text);
    }
    word_map_free(&displaced);
    plan_check_memory(plan, is_complete);
    return has_moved ? first_edit : 0;
}

/* The first position from which the list is rearranged, or 0 if every item has kept its own. */
static int find_first_shift(Plan *plan, const Definition *old, const Definition *new) {
    int shorter = old->item_count < new->item_count ? old->item_count : new->item_count;
    int first = find_move(plan, old, new, false);
    first = first ? first : find_move(plan, old, new, true);
    return first ? first : old->item_count != new->item_count ? shorter + 1 : 0;
}

static void settle_items(const Version *version, const Definition *list, int first) {
    for (int position = first; position <= list->item_count; position++) {
        const Definition *item = find_item(version, list, position);
        for (int index = item ? item->index : 0; item && index <= item->place->last_inner;
             index++) {
            Definition *inner = version->top.definitions.items[index];
            inner->is_settled |= place_is_within(inner->place, item->place);
        }
    }
}

/* The list is on top of the stack. */
static bool has_old_length(lua_State *thread, const Definition *old) {
    lua_rawgeti(thread, -1, old->item_count);
    lua_rawgeti(thread, -2, old->item_count + 1);
    bool has = (old->item_count == 0 || !lua_isnil(thread, -2)) && lua_isnil(thread, -1);
    lua_pop(thread, 2);
    return has;
}

void lists_judge(Plan *plan, Definition *old, const Definition *new) {
    int top = lua_gettop(plan->thread);
    int first = old->is_settled ? 0 : find_first_shift(plan, old, new);
    if (first == 0) {
        return;
    }
    bool is_held = !plan->has_instances && !doubts_cover(plan, old->place) &&
                   stores_push(plan, &plan->old, old->place) && lua_istable(plan->thread, -1) &&
                   has_old_length(plan->thread, old);
    for (int position = first; is_held && position <= old->item_count; position++) {
        Definition *item = find_item(&plan->old, old, position);
        is_held = item && values_is_held(plan, item);
    }
    old->first_shift = first;
    old->has_old_items = is_held;
    settle_items(&plan->old, old, first);
    lua_settop(plan->thread, top);
}

/* Pushes a table of the old items that are tables, by their text, since other code may hold them.
 */
static void push_reusable(Plan *plan, const Definition *old, int list) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    for (int position = old->first_shift; position <= old->item_count; position++) {
        const Definition *item = find_item(&plan->old, old, position);
        if (item->kind == VALUE_TABLE) {
            lua_pushlstring(thread, (const char *)&item->whole_signature,
                            sizeof item->whole_signature);
            lua_rawgeti(thread, list, position);
            lua_rawset(thread, -3);
        }
    }
}

static bool push_item(Plan *plan, const Definition *item, int reusable) {
    lua_State *thread = plan->thread;
    lua_pushlstring(thread, (const char *)&item->whole_signature, sizeof item->whole_signature);
    lua_pushvalue(thread, -1);
    lua_rawget(thread, reusable);
    lua_insert(thread, -2);
    lua_pushnil(thread);
    lua_rawset(thread, reusable);
    if (!lua_isnil(thread, -1)) {
        return true;
    }
    lua_pop(thread, 1);
    return values_push(plan, &plan->new, item);
}

static bool rearrange(Plan *plan, const Definition *old, const Definition *new) {
    lua_State *thread = plan->thread;
    if (!stores_push(plan, &plan->new, new->place)) {
        return false;
    }
    int list = lua_gettop(thread);
    push_reusable(plan, old, list);
    lua_newtable(thread);
    for (int position = old->first_shift; position <= new->item_count; position++) {
        const Definition *item = find_item(&plan->new, new, position);
        if (!item || item->place->last_inner > new->last_field) {
            return plan_obstruct(plan, &plan->new, new->place, "which a later statement fills");
        }
        if (!push_item(plan, item, list + 1)) {
            return false;
        }
        lua_rawseti(thread, list + 2, position);
    }
    for (int position = old->first_shift;
         position <= new->item_count || position <= old->item_count; position++) {
        lua_pushvalue(thread, list);
        lua_pushinteger(thread, position);
        lua_rawgeti(thread, list + 2, position);
        stores_set_field(plan);
    }
    return true;
}

void lists_apply(Plan *plan, Definition *old, Definition *new) {
    if (old->first_shift == 0) {
        return;
    }
    settle_items(&plan->new, new, old->first_shift);
    int root = new->place->variable;
    bool is_unused = !variables_locate(plan, &plan->new, root) && variables_can_make(plan, root);
    bool is_done = is_unused || (old->has_old_items && rearrange(plan, old, new));
    plan_push_place_name(plan, &plan->new, new->place);
    if (is_done) {
        plan_report(plan, RELOAD_CHANGED);
    } else if (old->has_old_items) {
        plan_leave_out(plan, new->line, "its new items need %s", text_string(&plan->obstacle));
    } else if (doubts_cover(plan, old->place)) {
        plan_leave_out(plan, new->line,
                       "its items have changed, but the program may have replaced the list");
    } else if (!variables_locate(plan, &plan->new, root)) {
        plan_leave_out(plan, new->line, "its items have changed, but the list cannot be found");
    } else {
        plan_leave_out(plan, new->line,
                       "its items have changed, but the program no longer holds the old ones");
    }
}
