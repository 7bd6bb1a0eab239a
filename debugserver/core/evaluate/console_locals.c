#include "core/evaluate/console_locals.h"

#include <string.h>

#include "engine/compat/compat.h"
#include "syntax/syntax.h"

#define KEEP_NAME "moonstep_keep_"

bool console_locals_push(const Evaluator *evaluator) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    return compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, &evaluator->has_console_locals) ==
           LUA_TTABLE;
}

void console_locals_release(Evaluator *evaluator) {
    if (evaluator->has_console_locals) {
        lua_State *thread = evaluator->debuggee->spare_thread;
        lua_pushnil(thread);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator->has_console_locals);
        evaluator->has_console_locals = false;
    }
}

/* The closure of a constant that the compiler has folded has no upvalue. */
void console_locals_set(lua_State *thread, const char *name) {
    if (!lua_getupvalue(thread, -2, 1)) {
        luaL_error(thread, "attempt to assign to const variable '%s'", name);
    }
    lua_pop(thread, 1);
    compat_set_upvalue(thread, -2, 1);
    lua_pop(thread, 1);
}

static int keep(lua_State *thread) {
    lua_settop(thread, 2);
    lua_rawset(thread, lua_upvalueindex(1));
    return 0;
}

static void append_keeping(Text *code, const Syntax *syntax, int statement) {
    for (int name = syntax_child(syntax, syntax_child(syntax, statement)); name != NONE;
         name = syntax_next(syntax, name)) {
        const Token *token = syntax_first_token(syntax, name);
        if (!token_is(token, "_ENV")) {
            text_format(code, " do " KEEP_NAME "('%.*s', function() return %.*s end) end ",
                        token->length, token->start, token->length, token->start);
        }
    }
}

/* Leaves the code empty if the text declares nothing, or is not valid. */
static void rewrite(Text *code, const char *text) {
    Syntax syntax = {0};
    const char *copied = text;
    int statement = NONE;
    if (syntax_read(&syntax, text, strlen(text))) {
        int block = syntax_child(&syntax, syntax_function(&syntax, MAIN_FUNCTION)->node);
        statement = syntax_child(&syntax, block);
    }
    for (; statement != NONE; statement = syntax_next(&syntax, statement)) {
        if (syntax_is(&syntax, statement, NODE_LOCAL)) {
            const Token *last =
                syntax_token(&syntax, syntax_node(&syntax, statement)->span.end - 1);
            text_append_string(code, copied == text ? "local " KEEP_NAME " = " KEEP_NAME " " : "");
            text_append(code, copied, (size_t)(last->start + last->length - copied));
            copied = last->start + last->length;
            append_keeping(code, &syntax, statement);
        }
    }
    text_append_string(code, copied == text ? "" : copied);
    syntax_free(&syntax);
}

const char *console_locals_prepare(Evaluator *evaluator, const char *text, int globals) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    Text *code = &evaluator->message;
    text_free(code);
    rewrite(code, text);
    if (code->length == 0 || code->failed) {
        return text;
    }
    lua_pushliteral(thread, KEEP_NAME);
    if (!console_locals_push(evaluator)) {
        lua_pop(thread, 1);
        lua_newtable(thread);
        lua_pushvalue(thread, -1);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &evaluator->has_console_locals);
        evaluator->has_console_locals = true;
    }
    lua_pushcclosure(thread, keep, 1);
    lua_rawset(thread, globals);
    lua_pushstring(thread, text_string(code));
    return lua_tostring(thread, -1);
}
