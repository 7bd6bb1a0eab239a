/* Tells of a definition whose place holds another value, since an edited setting would otherwise
 * seem to have been taken. Only a value that the text alone decides can be compared. */
#include <math.h>

#include "reload/plan.h"

/* Each use of a local is written out in full. */
enum {
    NESTING_LIMIT = 20,
    LENGTH_LIMIT = 1 << 16,
};

/* Writes the expression with each local replaced by its definition, and each function by a table.
 * False if it depends on anything that the program can change. */
static bool write_constant(Plan *plan, Span value, int depth) {
    const Syntax *syntax = &plan->top.syntax;
    Text *text = &plan->scratch;
    bool is_constant = value.first < value.end && depth < NESTING_LIMIT &&
                       top_level_find_effect(&plan->top, value) == NONE;
    for (int index = value.first; is_constant && index < value.end;
         index = syntax_skip(syntax, index)) {
        const Token *token = syntax_token(syntax, index);
        if (token->function != NONE) {
            text_append_string(text, " {} ");
        } else if (token->variable != NONE) {
            const SyntaxVariable *variable = plan_variable(plan, token->variable);
            text_append_string(text, " (");
            is_constant =
                !variable->is_assigned && text->length < LENGTH_LIMIT &&
                write_constant(plan, plan->top.variables[token->variable].value, depth + 1);
            text_append_string(text, ") ");
        } else {
            is_constant = token->kind == TOKEN_VARIABLE
                              ? token_is(&token[1], "=") || top_level_is_pure_library(token)
                              : depth == 0 || !token_is(token, "{");
            top_level_write_token(token, text);
        }
    }
    return is_constant;
}

/* A table of the text stands for any object. */
static bool is_same_value(lua_State *thread, int defined, int held) {
    int type = lua_type(thread, held);
    if (lua_istable(thread, defined)) {
        return type == LUA_TTABLE || type == LUA_TFUNCTION || type == LUA_TUSERDATA;
    }
    if (type != LUA_TNUMBER || lua_type(thread, defined) != LUA_TNUMBER) {
        return lua_rawequal(thread, defined, held);
    }
    return compat_is_integer(thread, defined) == compat_is_integer(thread, held) &&
           (lua_rawequal(thread, defined, held) ||
            (isnan(lua_tonumber(thread, defined)) && isnan(lua_tonumber(thread, held))));
}

/* Named fields have definitions of their own, and an empty list is there to be filled. */
static bool have_same_items(lua_State *thread, int defined, int held) {
    bool are_lists = lua_istable(thread, defined) && lua_istable(thread, held);
    int count = are_lists ? (int)compat_raw_length(thread, defined) : 0;
    bool are_same = true;
    for (int index = 1; are_same && count > 0 && index <= count + 1; index++) {
        lua_rawgeti(thread, defined, index);
        lua_rawgeti(thread, held, index);
        are_same = is_same_value(thread, -2, -1);
        lua_pop(thread, 2);
    }
    return are_same;
}

static bool differs(Plan *plan, const Definition *definition) {
    lua_State *thread = plan->thread;
    const Path *path = &definition->path;
    variables_push_path(plan, path, path->length);
    int held = lua_gettop(thread);
    text_truncate(&plan->scratch, 0);
    text_append_string(&plan->scratch, "return ");
    lua_pushnil(thread);
    bool result =
        write_constant(plan, definition->value, 0) && plan_evaluate(plan) &&
        (!is_same_value(thread, held + 1, held) || (!have_same_items(thread, held + 1, held) &&
                                                    !top_level_may_change_items(&plan->top, path)));
    lua_settop(thread, held - 1);
    return result;
}

static bool is_folded(const Plan *plan, int variable) {
    bool is_upvalue = false;
    for (int function = 0; function < (int)plan->top.syntax.functions.count; function++) {
        is_upvalue |= plan_is_upvalue(plan, function, variable);
    }
    return plan_variable(plan, variable)->is_constant && !is_upvalue;
}

void kept_values_report(Plan *plan, const Definition *definition) {
    const Path *path = &definition->path;
    if (!plan->has_instances && differs(plan, definition) &&
        !top_level_is_reassigned(&plan->top, path) &&
        !top_level_is_overwritten(&plan->top, definition) &&
        !survey_will_define(plan, definition) &&
        !(path->length == 0 && is_folded(plan, path->variable))) {
        plan_push_path_name(plan, path);
        plan_leave_out(plan, "it keeps its value, since the top level does not run again");
    }
}
