#include "core/reload/plan.h"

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

bool plan_obstruct(Plan *plan, const Version *version, const Place *place, const char *format,
                   ...) {
    Text *obstacle = &plan->obstacle;
    text_truncate(obstacle, 0);
    text_append_string(obstacle, place->parent || place->variable < 0 ? "'" : "the local '");
    places_format(&version->top, place, obstacle);
    text_append_string(obstacle, "', ");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(obstacle, format, arguments);
    va_end(arguments);
    return false;
}

bool plan_evaluate(Plan *plan, const char *text, size_t length, int argument_count) {
    lua_State *thread = plan->thread;
    int result = lua_gettop(thread) - argument_count + 1;
    plan->has_run_code = true;
    int status = compat_load_text(thread, text, length, "=moonstep");
    if (status == LUA_OK) {
        lua_pushvalue(thread, GLOBALS_SLOT);
        compat_set_chunk_environment(thread, lua_gettop(thread) - 1);
        lua_insert(thread, result);
        status = plan->reload->call(plan->reload->context, thread, argument_count);
    }
    plan->has_run_short |= status == LUA_ERRMEM;
    if (status != LUA_OK) {
        lua_insert(thread, result);
    }
    lua_settop(thread, result);
    return status == LUA_OK;
}

/* ---- The report ---- */

const char *plan_push_place_name(Plan *plan, const Version *version, const Place *place) {
    text_truncate(&plan->scratch, 0);
    places_format(&version->top, place, &plan->scratch);
    lua_pushstring(plan->thread, text_string(&plan->scratch));
    return lua_tostring(plan->thread, -1);
}

const char *plan_push_function_name(Plan *plan, const Version *version, int function) {
    for (size_t index = 0; version->identities.functions[function].is_single &&
                           index < version->top.definitions.count;
         index++) {
        const Definition *definition = version->top.definitions.items[index];
        const Place *place = definition->place;
        if (definition->kind == VALUE_FUNCTION && definition->function == function &&
            (place->parent || place->variable != RESULT_VARIABLE)) {
            return plan_push_place_name(plan, version, place);
        }
    }
    text_truncate(&plan->scratch, 0);
    syntax_function_name(&version->syntax, function, &plan->scratch);
    if (plan->scratch.length == 0) {
        text_format(&plan->scratch, "the function %sat line %d",
                    version == &plan->old ? "that was " : "",
                    syntax_function(&version->syntax, function)->first_line);
    }
    lua_pushstring(plan->thread, text_string(&plan->scratch));
    return lua_tostring(plan->thread, -1);
}

static ReloadChange *add_change(Plan *plan, ReloadChangeKind kind) {
    plan_check_memory(plan, ARRAY_PUSH(&plan->report->changes, (ReloadChange){.kind = kind}));
    ReloadChange *change = &plan->report->changes.items[plan->report->changes.count - 1];
    change->name = strdup(lua_tostring(plan->thread, -1));
    plan_check_memory(plan, change->name);
    lua_pop(plan->thread, 1);
    return change;
}

bool plan_has_reported_value(const Plan *plan) {
    for (size_t index = 0; index < plan->report->changes.count; index++) {
        const ReloadChange *change = &plan->report->changes.items[index];
        if ((change->kind == RELOAD_ADDED || change->kind == RELOAD_CHANGED) &&
            strcmp(change->name, lua_tostring(plan->thread, -1)) == 0) {
            return true;
        }
    }
    return false;
}

void plan_report(Plan *plan, ReloadChangeKind kind) {
    add_change(plan, kind);
}

void plan_leave_out(Plan *plan, int line, const char *format, ...) {
    ReloadChange *change = add_change(plan, RELOAD_LEFT_OUT);
    Text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&reason, format, arguments);
    va_end(arguments);
    const char *ending = strstr(text_string(&reason), "the top level does not run again");
    if (ending && plan->keeps_top_level) {
        text_truncate(&reason, (size_t)(ending - text_string(&reason)));
        text_append_string(&reason, "it takes effect when the program next runs the file");
    }
    change->line = line;
    change->reason = text_take(&reason);
    plan_check_memory(plan, change->reason);
}

/* ---- The state ---- */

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

bool plan_is_ahead(const Plan *plan, int line) {
    return plan->top_levels.count > 0 && plan->top_levels.items[0].line <= line;
}

const char *version_code(const Version *version, size_t *length) {
    size_t preamble = tokens_preamble_length(text_string(&version->text), version->text.length);
    *length = version->text.length - preamble;
    return text_string(&version->text) + preamble;
}
