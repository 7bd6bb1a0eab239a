/* Subclasses that are copies. Penlight and others make a subclass by copying its base, so what a
 * reload stores in the base must go to each copy that has not overridden it.
 *
 * A table counts as a copy if it has a value for every method of the class, shares one of them, and
 * either names the class in a field or shares a function that the file defines on the class.
 * For a new metamethod it is enough that this holds of the metamethods, since some libraries copy
 * only those. One that the file makes need have only the methods that come before it, and
 * copy_order.c decides on the fields that come after.
 */
#include "core/reload/plan.h"

enum {
    ANCESTOR_LIMIT = 16,
    /* A key in a list of copies: the class has a subclass, but no metamethod by which to tell
     * whether its library copies those. */
    UNTOLD_SUBCLASS = 0,
};

/* The fields in which libraries keep a class's base. */
static const char *const base_fields[] = {"_base",    "base",       "__base", "super",
                                          "_super",   "__super",    "parent", "_parent",
                                          "__parent", "superclass", NULL};

static bool is_metamethod(lua_State *thread, int key) {
    return lua_type(thread, key) == LUA_TSTRING && strncmp(lua_tostring(thread, key), "__", 2) == 0;
}

bool copies_replace_with_base(lua_State *thread) {
    for (const char *const *field = base_fields; *field; field++) {
        if (compat_raw_get_field(thread, -1, *field) == LUA_TTABLE) {
            lua_replace(thread, -2);
            return true;
        }
        lua_pop(thread, 1);
    }
    lua_pushnil(thread);
    lua_replace(thread, -2);
    return false;
}

bool copies_descends(lua_State *thread, int table, int base) {
    bool descends = false;
    lua_pushvalue(thread, table);
    for (int step = 0; step < ANCESTOR_LIMIT && !descends && copies_replace_with_base(thread);
         step++) {
        descends = lua_rawequal(thread, -1, base);
    }
    lua_pop(thread, 1);
    return descends;
}

/* Pushes a table of the class's methods, or of its metamethods. Each is mapped to the index of
 * its definition if the file defines it on the class, and otherwise to false. */
static void push_methods(Plan *plan, int class, bool are_metamethods, const Place *old_class) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    int methods = lua_gettop(thread);
    for (lua_pushnil(thread); lua_next(thread, class); lua_settop(thread, methods + 1)) {
        if (lua_isfunction(thread, -1) && is_metamethod(thread, -2) == are_metamethods) {
            lua_pushvalue(thread, -2);
            lua_pushboolean(thread, false);
            lua_rawset(thread, methods);
        }
    }
    for (const Place *child = old_class ? old_class->first_child : NULL; child;
         child = child->next) {
        if (child->definition && child->definition->kind == VALUE_FUNCTION &&
            values_push_key(plan, &plan->old, child)) {
            lua_pushvalue(thread, -1);
            lua_rawget(thread, methods);
            if (!lua_isnil(thread, -1)) {
                lua_pop(thread, 1);
                lua_pushinteger(thread, child->definition->index);
                lua_rawset(thread, methods);
            }
            lua_settop(thread, methods);
        }
    }
}

/* A library may keep these from a subclass. */
static bool is_constructor(lua_State *thread, int key) {
    return lua_type(thread, key) == LUA_TSTRING &&
           callees_is_constructor(lua_tostring(thread, key));
}

typedef struct Likeness {
    int first_lacking; /* The definition of a method, or INT_MAX if it has them all. */
    bool shares_any;
    bool shares_own;
} Likeness;

static Likeness compare_methods(lua_State *thread, int table, int class, int methods,
                                bool may_lack_own) {
    int top = lua_gettop(thread);
    Likeness likeness = {.first_lacking = INT_MAX};
    for (lua_pushnil(thread); lua_next(thread, methods); lua_settop(thread, top + 1)) {
        lua_pushvalue(thread, top + 1);
        lua_rawget(thread, table);
        if (lua_isnil(thread, -1) && !is_constructor(thread, top + 1)) {
            int index = (int)lua_tointeger(thread, top + 2);
            likeness.first_lacking =
                index < likeness.first_lacking ? index : likeness.first_lacking;
            if (!may_lack_own || !lua_toboolean(thread, top + 2)) {
                lua_settop(thread, top);
                return (Likeness){0};
            }
        }
        lua_pushvalue(thread, top + 1);
        lua_rawget(thread, class);
        likeness.shares_any |= lua_rawequal(thread, -1, -2);
        likeness.shares_own |= lua_rawequal(thread, -1, -2) && lua_toboolean(thread, top + 2);
    }
    return lua_rawequal(thread, table, class) ? (Likeness){0} : likeness;
}

static bool is_copy(lua_State *thread, int table, int class, int methods) {
    Likeness likeness = compare_methods(thread, table, class, methods, false);
    return likeness.shares_own || (likeness.shares_any && copies_descends(thread, table, class));
}

/* Whether the table has a function of the other's, which that has not from the class. */
static bool shares_override(lua_State *thread, int table, int other, int class) {
    int top = lua_gettop(thread);
    bool shares = false;
    for (lua_pushnil(thread); !shares && lua_next(thread, other); lua_settop(thread, top + 1)) {
        lua_pushvalue(thread, top + 1);
        lua_rawget(thread, table);
        lua_pushvalue(thread, top + 1);
        lua_rawget(thread, class);
        shares = lua_isfunction(thread, top + 2) && lua_rawequal(thread, top + 2, top + 3) &&
                 !lua_rawequal(thread, top + 2, top + 4);
    }
    lua_settop(thread, top);
    return shares;
}

/* Pushes a list of the tables that the old text has from a call which names the class, each
 * followed by its definition. */
static void push_makers(Plan *plan, int class, const Place *place) {
    lua_State *thread = plan->thread;
    lua_newtable(thread);
    int makers = lua_gettop(thread);
    int count = 0;
    for (size_t index = 0; index < plan->old.top.definitions.count; index++) {
        Definition *old = plan->old.top.definitions.items[index];
        if (!old->is_pure && old->kind != VALUE_TABLE && old->value != NONE &&
            uses_name(&plan->old.top, syntax_node(&plan->old.syntax, old->value)->span, place) &&
            stores_push(plan, &plan->old, old->place) && lua_istable(thread, -1) &&
            !lua_rawequal(thread, -1, class)) {
            lua_rawseti(thread, makers, ++count);
            lua_pushlightuserdata(thread, old);
            lua_rawseti(thread, makers, ++count);
        }
        lua_settop(thread, makers);
    }
}

/* The slots of a search for copies. */
typedef struct CopySearch {
    int table;
    int class;
    int methods;
    int makers;
} CopySearch;

/* Whether a table that names no base comes from the one at `made`, as far as that shows. */
static bool takes_after(lua_State *thread, CopySearch search, int made, int first_lacking) {
    return shares_override(thread, search.table, made, search.class) ||
           (first_lacking != INT_MAX &&
            first_lacking ==
                compare_methods(thread, made, search.class, search.methods, true).first_lacking);
}

/* The definition that made the table or the first of its ancestors, or NULL. */
static Definition *find_maker(lua_State *thread, CopySearch search, int first_lacking,
                              bool is_by_likeness) {
    int made = lua_gettop(thread) + 1;
    Definition *found = NULL;
    for (int index = 1; !found && index < (int)compat_raw_length(thread, search.makers);
         index += 2) {
        lua_rawgeti(thread, search.makers, index);
        lua_rawgeti(thread, search.makers, index + 1);
        Definition *maker = lua_touserdata(thread, -1);
        bool is_so = is_by_likeness ? takes_after(thread, search, made, first_lacking)
                                    : lua_rawequal(thread, search.table, made) ||
                                          copies_descends(thread, search.table, made);
        found = is_so && maker->index < first_lacking ? maker : NULL;
        lua_pop(thread, 2);
    }
    return found;
}

/* Pushes the table's entry in the list of copies: its maker, or else whether it has all the
 * methods. It is nil for a table that is no copy. */
static void push_entry(lua_State *thread, CopySearch search) {
    Likeness likeness = compare_methods(thread, search.table, search.class, search.methods, true);
    if (!likeness.shares_any) {
        lua_pushnil(thread);
        return;
    }
    bool has_all = likeness.first_lacking == INT_MAX;
    bool descends = copies_descends(thread, search.table, search.class);
    Definition *maker = find_maker(thread, search, likeness.first_lacking, false);
    if (!maker && !descends && likeness.shares_own) {
        maker = find_maker(thread, search, likeness.first_lacking, true);
    }
    if (maker) {
        lua_pushlightuserdata(thread, maker);
    } else if (descends || (has_all && likeness.shares_own)) {
        lua_pushboolean(thread, has_all);
    } else {
        lua_pushnil(thread);
    }
}

/* The list is kept, since each store changes what they share. */
void copies_push_list(Plan *plan, int class, int key, const Place *place) {
    lua_State *thread = plan->thread;
    const Place *old_class = places_find(&plan->old.top, place->id);
    const char *kind = (const char *)old_class + is_metamethod(thread, key);
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    if (compat_raw_get_pointer(thread, VALUES_SLOT, kind) == LUA_TTABLE) {
        return;
    }
    int copies = lua_gettop(thread);
    int makers = copies + 3;
    int table = copies + 4;
    lua_newtable(thread);
    lua_replace(thread, copies);
    push_methods(plan, class, false, old_class);
    push_methods(plan, class, true, old_class);
    lua_pushnil(thread);
    bool is_first_metamethod = !lua_next(thread, copies + 2) && is_metamethod(thread, key);
    lua_settop(thread, copies + 2);
    push_makers(plan, class, old_class);
    survey_list_tables(plan);
    int count = 0;
    for (int index = (int)compat_raw_length(thread, TABLES_SLOT); index > 0; index--) {
        lua_rawgeti(thread, TABLES_SLOT, index);
        push_entry(thread, (CopySearch){table, class, copies + 1, makers});
        if (lua_isnil(thread, -1) && is_metamethod(thread, key)) {
            push_entry(thread, (CopySearch){table, class, copies + 2, makers});
        }
        if (lua_isnil(thread, -1) && is_first_metamethod && copies_descends(thread, table, class)) {
            lua_pushboolean(thread, true);
            lua_rawseti(thread, copies, UNTOLD_SUBCLASS);
        }
        if (!lua_isnil(thread, -1)) {
            lua_pushvalue(thread, table);
            lua_rawseti(thread, copies, ++count);
            lua_pushvalue(thread, table);
            lua_insert(thread, -2);
            lua_rawset(thread, copies);
        }
        lua_settop(thread, makers);
    }
    lua_settop(thread, copies);
    lua_pushvalue(thread, copies);
    compat_raw_set_pointer(thread, VALUES_SLOT, kind);
}

bool copies_have_own_value(Plan *plan, int copy, int class, const Version *version,
                           const Place *place) {
    lua_State *thread = plan->thread;
    uint64_t word = places_word(&version->top, place);
    int top = lua_gettop(thread);
    bool has = false;
    for (size_t index = 0; index < plan->old.top.definitions.count && !has && word != 0; index++) {
        const Place *other = plan->old.top.definitions.items[index]->place;
        if (other->parent && other->id != place->id && places_word(&plan->old.top, other) == word &&
            stores_push(plan, &plan->old, other->parent)) {
            has = lua_istable(thread, -1) &&
                  (lua_rawequal(thread, -1, copy) || (copies_descends(thread, copy, top + 1) &&
                                                      copies_descends(thread, top + 1, class)));
        }
        lua_settop(thread, top);
    }
    return has;
}

/* Whether a table's metatables give it a value for the key, other than the one at `value`. */
static bool inherits_other(lua_State *thread, int table, int key, int value) {
    int top = lua_gettop(thread);
    bool inherits = false;
    lua_pushvalue(thread, table);
    for (int step = 0; step < ANCESTOR_LIMIT && luaL_getmetafield(thread, top + 1, "__index") &&
                       lua_istable(thread, -1);
         step++) {
        lua_replace(thread, top + 1);
        lua_pushvalue(thread, key);
        lua_rawget(thread, top + 1);
        if (!lua_isnil(thread, -1)) {
            inherits = !values_are_same(thread, -1, value);
            break;
        }
        lua_pop(thread, 1);
    }
    lua_settop(thread, top);
    return inherits;
}

/* Whether the old text has a place for the table. */
static bool is_of_file(Plan *plan, int table) {
    lua_State *thread = plan->thread;
    int top = lua_gettop(thread);
    bool is_so = false;
    for (size_t index = 0; index < plan->old.top.definitions.count && !is_so; index++) {
        const Definition *old = plan->old.top.definitions.items[index];
        is_so = (!old->is_pure || old->kind == VALUE_TABLE) && !old->outer &&
                stores_push(plan, &plan->old, old->place) && lua_rawequal(thread, -1, table);
        lua_settop(thread, top);
    }
    return is_so;
}

typedef struct CopyOutcome {
    bool has_conflict;
    bool is_untold;
    bool has_kept;     /* A copy has kept a value that another file may have given it. */
    int foreign_count; /* Of the copies that the file does not make, and whose value has changed. */
    int statement_line; /* Of one that may have made a copy too early to have the value, or 0. */
} CopyOutcome;

static void report(Plan *plan, const Version *version, const Place *place, CopyOutcome outcome) {
    int line = place->definition ? place->definition->line : 0;
    if (outcome.has_conflict && line > 0) {
        plan_push_place_name(plan, version, place);
        plan_leave_out(plan, line,
                       "a class that has copied its table inherits another value, and keeps that");
    }
    if (outcome.is_untold) {
        plan_push_place_name(plan, version, place);
        plan_leave_out(plan, line,
                       "nothing shows whether subclasses copy metamethods, so the existing ones do "
                       "not get it");
    }
    if (outcome.statement_line > 0) {
        plan_push_place_name(plan, version, place);
        plan_leave_out(
            plan, line,
            "line %d may copy its class before it is set, so the classes that are copies "
            "do not get it",
            outcome.statement_line);
    }
    if (outcome.has_kept) {
        plan_push_place_name(plan, version, place);
        plan_leave_out(plan, line,
                       "another file gives a field of that name the same value, so the classes "
                       "that other files have copied from its table keep theirs");
    }
    if (outcome.foreign_count > 0) {
        lua_pushfstring(plan->thread, "%s in %d %s of its class",
                        plan_push_place_name(plan, version, place), outcome.foreign_count,
                        outcome.foreign_count == 1 ? "copy" : "copies");
        plan_report(plan, RELOAD_CHANGED);
        lua_pop(plan->thread, 1);
    }
}

void copies_update(Plan *plan, Version *version, const Place *place) {
    lua_State *thread = plan->thread;
    int class = lua_gettop(thread) - 3;
    int key = class + 1;
    const Place *old_class = places_find(&plan->old.top, place->parent->id);
    bool is_class =
        place->parent->is_class || compat_raw_get_field(thread, class, "__index") != LUA_TNIL;
    lua_settop(thread, class + 3);
    if (!is_class || !old_class) {
        return;
    }
    copies_push_list(plan, class, key, place->parent);
    int copies = lua_gettop(thread);
    /* Data that equals the class's may still be a copy's own. */
    const Definition *old = changes_find_counterpart(&plan->old, place);
    bool is_data = old && !lua_isnil(thread, class + 2) && !lua_isfunction(thread, class + 2);
    bool may_be_own =
        is_data && compat_raw_length(thread, copies) > 0 && replacements_may_repeat(plan, old);
    lua_rawgeti(thread, copies, UNTOLD_SUBCLASS);
    CopyOutcome outcome = {.is_untold = lua_toboolean(thread, -1) && lua_isnil(thread, class + 2)};
    lua_pop(thread, 1);
    for (int index = (int)compat_raw_length(thread, copies); index > 0; index--) {
        lua_rawgeti(thread, copies, index);
        lua_pushvalue(thread, -1);
        lua_rawget(thread, copies);
        const Definition *maker = lua_touserdata(thread, -1);
        bool has_all_methods = lua_toboolean(thread, -1);
        lua_pop(thread, 1);
        lua_pushvalue(thread, key);
        lua_pushvalue(thread, key);
        lua_rawget(thread, copies + 1);
        bool follows = values_are_same(thread, -1, class + 2) ||
                       (lua_isnil(thread, -1) && is_metamethod(thread, key));
        follows &= !maker || !copy_order_is_late(plan, maker, place);
        int statement_line = follows && !maker && lua_isnil(thread, -1)
                                 ? copy_order_find_statement(plan, place, has_all_methods)
                                 : 0;
        if (statement_line > 0) {
            outcome.statement_line = statement_line;
        } else if (follows && lua_isnil(thread, -1) && !is_metamethod(thread, key) &&
                   inherits_other(thread, copies + 1, key, class + 3)) {
            /* Some libraries let a mixin override what is inherited, and others do not. */
            outcome.has_conflict = true;
        } else if (follows && !copies_have_own_value(plan, copies + 1, class, version, place)) {
            bool is_foreign = is_data && !is_of_file(plan, copies + 1);
            outcome.has_kept |= is_foreign && may_be_own;
            if (!is_foreign || !may_be_own) {
                outcome.foreign_count += is_foreign;
                lua_pushvalue(thread, class + 3);
                lua_replace(thread, -2);
                stores_set_field(plan);
            }
        }
        lua_settop(thread, copies);
    }
    lua_pop(thread, 1);
    report(plan, version, place, outcome);
}

bool copies_push_inherited(Plan *plan, int table, int key) {
    lua_State *thread = plan->thread;
    int base = lua_gettop(thread) + 1;
    lua_pushvalue(thread, table);
    if (lua_istable(thread, table) && copies_replace_with_base(thread)) {
        push_methods(plan, base, is_metamethod(thread, key), NULL);
        lua_pushvalue(thread, key);
        lua_rawget(thread, base);
        if (!lua_isnil(thread, -1) && is_copy(thread, table, base, base + 1)) {
            lua_replace(thread, base);
            lua_settop(thread, base);
            return true;
        }
    }
    lua_settop(thread, base - 1);
    return false;
}
