/* Finds the values of variables that no function has captured, such as a module's own table. */
#include "core/reload/plan.h"

/* ---- The module ---- */

static const char *skip_this_folder(const char *path) {
    return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

/* Whether a template of package.path, which ends at a semicolon, turns the module into the file. */
static bool leads_to_file(const char *template, const char *module, const char *file) {
    for (template = skip_this_folder(template); *template && *template != ';'; template ++) {
        if (*template != '?' && *template != *file++) {
            return false;
        }
        for (const char *letter = module; *template == '?' && *letter; letter++) {
            if (*file++ != (*letter == '.' ? LUA_DIRSEP[0] : *letter)) {
                return false;
            }
        }
    }
    return *file == '\0';
}

/* A host's own searcher may name a chunk after its module, or its path from the host's folder. */
static bool is_module_of_file(const char *path, const char *module, const char *chunk_name) {
    const char *file =
        skip_this_folder(chunk_name + (chunk_name[0] == '@' || chunk_name[0] == '='));
    bool is_so = strcmp(module, file) == 0 || leads_to_file("?.lua", module, file) ||
                 leads_to_file("?/init.lua", module, file);
    for (; path && !is_so; path = strchr(path, ';')) {
        path += *path == ';';
        is_so = leads_to_file(path, module, file);
    }
    return is_so;
}

void holders_push_module(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_pushnil(thread);
    int found = lua_gettop(thread);
    compat_push_library_field(thread, "package", "path");
    const char *path = lua_type(thread, -1) == LUA_TSTRING ? lua_tostring(thread, -1) : NULL;
    bool has_modules = compat_raw_get_field(thread, LUA_REGISTRYINDEX, "_LOADED") == LUA_TTABLE;
    for (lua_pushnil(thread); has_modules && lua_next(thread, found + 2); lua_pop(thread, 1)) {
        if (lua_type(thread, -2) == LUA_TSTRING &&
            is_module_of_file(path, lua_tostring(thread, -2), plan->name.bytes)) {
            plan->has_instances |= lua_istable(thread, found) && !lua_rawequal(thread, found, -1);
            lua_pushvalue(thread, -1);
            lua_replace(thread, found);
        }
    }
    lua_settop(thread, found);
}

/* ---- Exports ---- */

static bool is_found(const Plan *plan, int variable) {
    return plan->variables[variables_index(plan, &plan->old, variable)].finding != FOUND_NOTHING;
}

/* As from `M.cache = cache` or `return M`. The text gives a plain value better than the field does.
 */
static bool follow_export(Plan *plan, const Definition *export) {
    const Place *alias = export->alias;
    const Definition *source = export->alias_definition;
    if (!alias || alias->parent || !source || source != alias->definition ||
        !definition_is_final(export) || !exits_allow_export(plan, export) ||
        (source->kind == VALUE_PLAIN && source->is_pure && alias->stored_at == 0) ||
        is_found(plan, alias->variable) || !is_found(plan, export->place->variable) ||
        places_is_reassigned(&plan->old.top, export->place) ||
        !stores_push(plan, &plan->old, export->place)) {
        return false;
    }
    bool is_usable =
        source->kind == VALUE_TABLE ? lua_istable(plan->thread, -1) : !lua_isnil(plan->thread, -1);
    if (is_usable) {
        variables_offer_value(plan, alias->variable);
        plan->variables[alias->variable].field = export->place->parent ? export->place : NULL;
    } else {
        lua_pop(plan->thread, 1);
    }
    return is_usable;
}

void holders_follow_exports(Plan *plan) {
    for (bool has_found = true; has_found;) {
        has_found = false;
        for (size_t index = plan->old.top.definitions.count; index-- > 0;) {
            has_found |= follow_export(plan, plan->old.top.definitions.items[index]);
        }
    }
}

/* ---- The heap ---- */

/* Counts the closures of the file that the value on top of the stack has where the old text put
 * them, in the place or in the tables inside it. Gives NONE if a key is missing. */
static int count_witnesses(Plan *plan, const Place *place, int depth) {
    lua_State *thread = plan->thread;
    const Definition *definition = place->definition;
    if (definition && definition->kind == VALUE_FUNCTION) {
        const FileClosure *closure = survey_find_closure(plan, -1);
        const Shape *shape = plan->old.functions.items[definition->function].shape;
        return closure && (!plan->knows_old_text || closure->origin.hash == shape->hash);
    }
    int count = 0;
    luaL_checkstack(thread, LUA_MINSTACK, NULL);
    for (Place *child = place->first_child; child && count != NONE && lua_istable(thread, -1);
         child = child->next) {
        if (!child->definition || !values_push_key(plan, &plan->old, child)) {
            continue;
        }
        lua_rawget(thread, -2);
        bool is_required = child->definition->kind == VALUE_FUNCTION && plan->knows_old_text &&
                           plan->old.functions.items[child->definition->function].closure_count > 0;
        int inner = depth < 2 || child->definition->kind == VALUE_FUNCTION
                        ? count_witnesses(plan, places_follow(child), depth + 1)
                        : 0;
        count = is_required && lua_isnil(thread, -1) ? NONE : count + (inner > 0 ? inner : 0);
        lua_pop(thread, 1);
    }
    return count;
}

/* A class that keeps its methods in other tables has more witnesses than any one of those. */
static int count_redirected_witnesses(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    int class = lua_gettop(thread);
    int count = 0;
    bool is_redirected = luaL_getmetafield(thread, class, "__newindex");
    for (int holder = 0; is_redirected && holder < 2; holder++) {
        lua_settop(thread, class);
        lua_getmetatable(thread, class);
        for (lua_pushnil(thread); lua_next(thread, class + holder); lua_pop(thread, 1)) {
            int inner = lua_istable(thread, -1) ? count_witnesses(plan, place, 0) : 0;
            count += inner > 0 ? inner + 1 : 0;
        }
    }
    lua_settop(thread, class);
    return count;
}

/* A table of plain data is known only by having all that the text gave it. */
static bool has_same_data(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    bool has_any = false;
    for (const Place *child = place->first_child; child; child = child->next) {
        if (!child->definition || !child->definition->is_pure ||
            !values_push_key(plan, &plan->old, child)) {
            continue;
        }
        lua_rawget(thread, -2);
        has_any |= !lua_isnil(thread, -1);
        bool matches = values_match(plan, child->definition);
        lua_pop(thread, 1);
        if (!matches) {
            return false;
        }
    }
    return has_any && (!place->definition || values_match(plan, place->definition));
}

static int rate_holder(Plan *plan, const Place *place) {
    if (!lua_istable(plan->thread, -1)) {
        return 0;
    }
    int count = count_witnesses(plan, place, 0);
    if (count > 0) {
        return count;
    }
    bool has_functions = place->inner_functions != 0 && plan->closures.count > 0;
    return has_functions ? count_redirected_witnesses(plan, place) : has_same_data(plan, place);
}

void holders_search(Plan *plan, const Place *place) {
    lua_State *thread = plan->thread;
    lua_pushnil(thread);
    if (!place->first_child) {
        return;
    }
    survey_list_tables(plan);
    int best = lua_gettop(thread);
    int best_count = 0;
    bool has_rival = false;
    for (int index = (int)compat_raw_length(thread, TABLES_SLOT); index > 0; index--) {
        lua_rawgeti(thread, TABLES_SLOT, index);
        int count = rate_holder(plan, place);
        if (count > best_count ||
            (count > 0 && count == best_count && copies_descends(thread, best, best + 1))) {
            has_rival &= count == best_count;
            best_count = count;
            lua_replace(thread, best);
        } else {
            has_rival |=
                count > 0 && count == best_count && !copies_descends(thread, best + 1, best);
        }
        lua_settop(thread, best);
    }
    if (has_rival) {
        lua_pushnil(thread);
        lua_replace(thread, best);
    }
}
