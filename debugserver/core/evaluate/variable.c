#include "core/evaluate/variable.h"

#include <string.h>

#include "syntax/syntax.h"

enum {
    /* Stock Lua takes longer to reach each further level. */
    OUTER_LEVEL_LIMIT = 1000,
};

Variable variable_find_own(Activation *activation, lua_State *thread, const char *name) {
    Variable variable = {.kind = VARIABLE_LOCAL, .holder = *activation};
    variable.index = activation_find_local(activation, thread, name);
    if (variable.index) {
        return variable;
    }
    activation_push_function(activation, thread);
    variable.index = activation_find_upvalue(thread, -1, name);
    lua_pop(thread, 1);
    variable.kind = variable.index ? VARIABLE_UPVALUE : VARIABLE_GLOBAL;
    return variable;
}

static bool is_main_chunk(const lua_Debug *record) {
    return record->linedefined == 0;
}

static bool encloses(const lua_Debug *outer, const lua_Debug *inner) {
    if (outer->source != inner->source && strcmp(outer->source, inner->source) != 0) {
        return false;
    }
    if (is_main_chunk(outer)) {
        return true;
    }
    return outer->linedefined <= inner->linedefined &&
           inner->lastlinedefined <= outer->lastlinedefined &&
           (outer->linedefined != inner->linedefined ||
            inner->lastlinedefined != outer->lastlinedefined);
}

static bool find_from(Frame frame, const lua_Debug *inner, lua_State *thread, const char *name,
                      Variable *variable) {
    Activation outer;
    for (int left = OUTER_LEVEL_LIMIT; left > 0 && activation_open(&outer, frame); left--) {
        if (encloses(&outer.record, inner)) {
            *variable = variable_find_own(&outer, thread, name);
            if (variable->kind != VARIABLE_GLOBAL) {
                return true;
            }
        }
        frame.level++;
    }
    return false;
}

Variable variable_find_outer(Activation *activation, lua_State *thread, const char *name) {
    const lua_Debug *inner = &activation->record;
    Frame main_frame = {compat_main_thread(thread), 0};
    bool in_coroutine = main_frame.thread && main_frame.thread != activation->frame.thread;

    Variable variable = {0};
    bool found = inner->linedefined > 0 &&
                 (find_from(activation->frame, inner, thread, name, &variable) ||
                  (in_coroutine && find_from(main_frame, inner, thread, name, &variable)));
    if (!found) {
        variable.kind = VARIABLE_UNREACHABLE;
    }
    variable.is_outer = true;
    return variable;
}

static bool is_defined_global(const Debuggee *debuggee, Activation *activation, const char *name) {
    lua_State *thread = debuggee->spare_thread;
    int top = lua_gettop(thread);
    variable_push_environment(debuggee, activation);
    bool defined = lua_istable(thread, -1) && compat_raw_get_field(thread, -1, name) != LUA_TNIL;
    lua_settop(thread, top);
    return defined;
}

typedef enum Declaration {
    DECLARATION_UNKNOWN,
    DECLARATION_NONE,
    DECLARATION_LOCAL,
} Declaration;

/* Lua keeps no record of a local that a function does not capture, nor of a compile-time constant.
 * Only the text can tell such a name from a global that is nil. */
static Declaration find_declaration(const Debuggee *debuggee, Activation *activation,
                                    const char *name) {
    CodePlace place = debuggee_place(debuggee, activation->frame);
    Text text = {0};
    Syntax syntax = {0};
    Declaration declaration = DECLARATION_UNKNOWN;
    if (place.code && place.line > 0 &&
        sources_loaded_text(debuggee->sources, place.code->unit->chunk, &text) != TEXT_UNKNOWN &&
        (syntax_read(&syntax, text_string(&text), text.length) ||
         place.line < syntax.problem_line)) {
        bool is_local = syntax_look_up_at_line(&syntax, name, place.line) != NONE;
        declaration = is_local ? DECLARATION_LOCAL : DECLARATION_NONE;
    }
    syntax_free(&syntax);
    text_free(&text);
    return declaration;
}

Variable variable_find(const Debuggee *debuggee, Activation *activation, const char *name) {
    lua_State *thread = debuggee->spare_thread;
    Variable own = variable_find_own(activation, thread, name);
    if (own.kind != VARIABLE_GLOBAL) {
        return own;
    }

    Variable outer = variable_find_outer(activation, thread, name);
    bool is_live = outer.kind != VARIABLE_UNREACHABLE;
    if (strcmp(name, "_ENV") == 0) {
        return is_live ? outer : own;
    }

    /* After `local print = print`, the global serves better than an error. */
    bool is_global = is_defined_global(debuggee, activation, name);
    if (is_global && !is_live) {
        return own;
    }

    /* A live outer frame may have declared the name only below this function. */
    Declaration declaration = find_declaration(debuggee, activation, name);
    if (declaration == DECLARATION_UNKNOWN) {
        return is_live && !is_global ? outer : own;
    }
    return declaration == DECLARATION_LOCAL ? outer : own;
}

static void check_reachable(const Variable *variable, lua_State *thread, const char *name) {
    if (variable->kind == VARIABLE_UNREACHABLE) {
        luaL_error(thread,
                   "local '%s' is not captured by this function, or is a compile-time constant",
                   name);
    }
}

void variable_push(Variable *variable, lua_State *thread, const char *name) {
    check_reachable(variable, thread, name);
    if (variable->kind == VARIABLE_LOCAL) {
        activation_check_kept(&variable->holder, thread, variable->index);
        if (!activation_push_local(&variable->holder, thread, variable->index)) {
            luaL_error(thread, "local '%s' has ended", name);
        }
        return;
    }
    activation_push_function(&variable->holder, thread);
    if (!lua_getupvalue(thread, -1, variable->index)) {
        luaL_error(thread, "the frame of upvalue '%s' has ended", name);
    }
    lua_remove(thread, -2);
}

void variable_set(Variable *variable, lua_State *thread, const char *name) {
    variable_push(variable, thread, name);
    lua_pop(thread, 1);
    if (variable->kind == VARIABLE_LOCAL) {
        activation_set_local(&variable->holder, thread, variable->index);
        return;
    }
    activation_push_function(&variable->holder, thread);
    lua_insert(thread, -2);
    compat_set_upvalue(thread, -2, variable->index);
    lua_pop(thread, 1);
}

void variable_push_environment(const Debuggee *debuggee, Activation *activation) {
    lua_State *thread = debuggee->spare_thread;
    if (COMPAT_HAS_ENV_VARIABLE) {
        Variable variable = variable_find(debuggee, activation, "_ENV");
        if (variable.kind != VARIABLE_GLOBAL) {
            variable_push(&variable, thread, "_ENV");
            return;
        }
    }
    activation_push_function(activation, thread);
    compat_push_default_environment(thread, -1);
    lua_remove(thread, -2);
}
