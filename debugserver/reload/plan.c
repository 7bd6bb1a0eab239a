#include "reload/plan.h"

#include "engine/heap.h"

void plan_refuse(Plan *plan, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_truncate(&plan->scratch, 0);
    text_format_list(&plan->scratch, format, arguments);
    va_end(arguments);
    lua_pushstring(plan->thread, text_string(&plan->scratch));
    lua_error(plan->thread);
    abort();
}

void plan_check_memory(Plan *plan, bool has_succeeded) {
    if (!has_succeeded) {
        plan_refuse(plan, "not enough memory");
    }
}

bool plan_evaluate(Plan *plan) {
    lua_State *thread = plan->thread;
    int result = lua_gettop(thread);
    int status = compat_load_text(thread, plan->scratch.bytes, plan->scratch.length, "=moonstep");
    if (status == LUA_OK) {
        lua_pushvalue(thread, GLOBALS_SLOT);
        compat_set_chunk_environment(thread, result + 1);
        lua_insert(thread, result);
        status = plan->reload->call(plan->reload->context, thread, 1);
    }
    if (status == LUA_OK) {
        lua_settop(thread, result);
    }
    return status == LUA_OK;
}

const char *plan_push_path_name(Plan *plan, const Path *path) {
    text_truncate(&plan->scratch, 0);
    top_level_format_path(&plan->top, path, &plan->scratch);
    lua_pushstring(plan->thread, text_string(&plan->scratch));
    return lua_tostring(plan->thread, -1);
}

const char *plan_push_function_name(Plan *plan, int function) {
    int definition = plan->top.functions[function].definition;
    const Path *path = definition == NONE ? NULL : &plan->top.definitions.items[definition].path;
    if (path && (path->variable != plan->top.returned || path->length > 0)) {
        return plan_push_path_name(plan, path);
    }
    return lua_pushfstring(plan->thread, "the function at line %d",
                           plan->shapes.items[function]->first_line);
}

/* Several closures may have the same to say. */
static void add_change(Plan *plan, ReloadChangeKind kind, const char *reason) {
    const char *name = lua_tostring(plan->thread, -1);
    bool is_known = false;
    for (size_t index = 0; index < plan->report->changes.count; index++) {
        const ReloadChange *other = &plan->report->changes.items[index];
        is_known |= other->kind == kind && strcmp(other->name, name) == 0;
    }
    if (!is_known) {
        plan_check_memory(plan,
                          ARRAY_RESERVE(&plan->report->changes, plan->report->changes.count + 1));
        ReloadChange change = {kind, strdup(name), reason ? strdup(reason) : NULL};
        plan->report->changes.items[plan->report->changes.count++] = change;
        plan_check_memory(plan, change.name && (change.reason || !reason));
    }
    lua_pop(plan->thread, 1);
}

void plan_report(Plan *plan, ReloadChangeKind kind) {
    add_change(plan, kind, NULL);
}

void plan_leave_out(Plan *plan, const char *reason) {
    add_change(plan, RELOAD_LEFT_OUT, reason);
}

void plan_push_table(Plan *plan, const void *key) {
    if (compat_raw_get_pointer(plan->thread, LUA_REGISTRYINDEX, key) != LUA_TTABLE) {
        lua_pop(plan->thread, 1);
        lua_newtable(plan->thread);
        lua_pushvalue(plan->thread, -1);
        compat_raw_set_pointer(plan->thread, LUA_REGISTRYINDEX, key);
    }
}

/* The metatable is set once, before the collector can see the table. Lua 5.2 and 5.3 visit a table
 * with weak keys and values once in a cycle and have no barrier for it, so they would free a
 * metatable that was set after that visit. */
void plan_push_weak_table(Plan *plan, const void *key, const char *mode) {
    lua_State *thread = plan->thread;
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, key) == LUA_TTABLE) {
        return;
    }
    lua_pop(thread, 1);
    lua_newtable(thread);
    heap_hide(thread);
    lua_newtable(thread);
    lua_pushstring(thread, mode);
    lua_setfield(thread, -2, "__mode");
    lua_setmetatable(thread, -2);
    lua_pushvalue(thread, -1);
    compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, key);
}

bool plan_has_unit(const Plan *plan, const Unit *unit) {
    for (size_t index = 0; index < plan->chunks.count; index++) {
        if (plan->chunks.chunks[index] == unit->chunk) {
            return true;
        }
    }
    return false;
}
