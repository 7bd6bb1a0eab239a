#include "core/evaluate/guard_text.h"

#include <string.h>

#include "core/evaluate/guard.h"
#include "syntax/syntax.h"

enum {
    /* For a loop that makes no call, and whose rounds are therefore quick. */
    ROUNDS_PER_CHECK = 1000,
};

#define RUNNER ACTIVATION_HIDDEN_PREFIX "runner"
#define ROUNDS ACTIVATION_HIDDEN_PREFIX "rounds"
#define SINCE ACTIVATION_HIDDEN_PREFIX "since"

typedef struct Rewriter {
    const Syntax *syntax;
    Text *code;
    const char *copied; /* The text before this is in the code. */
} Rewriter;

static void copy_until(Rewriter *rewriter, const char *end) {
    text_append(rewriter->code, rewriter->copied, (size_t)(end - rewriter->copied));
    rewriter->copied = end;
}

static void copy_through(Rewriter *rewriter, int token_index) {
    const Token *token = syntax_token(rewriter->syntax, token_index);
    copy_until(rewriter, token->start + token->length);
}

/* ---- Functions ---- */

/* The guard must be the last upvalue. The others then keep their numbers, and a copy that is made
 * with string.dump finds nil in its place, and runs as it was typed. */
static void mention_upvalues(Rewriter *rewriter, const SyntaxFunction *function) {
    text_append_string(rewriter->code, " if false then local _ = {");
    for (size_t index = 0; index < function->captures.count; index++) {
        int variable = function->captures.items[index];
        if (COMPAT_HAS_ENV_VARIABLE || variable != ENVIRONMENT_VARIABLE) {
            text_format(rewriter->code, "%s,", syntax_variable(rewriter->syntax, variable)->name);
        }
    }
    text_format(rewriter->code, "%s} end", COMPAT_HAS_ENV_VARIABLE ? "_ENV" : "");
}

static void guard_function(Rewriter *rewriter, int node, int block) {
    const Syntax *syntax = rewriter->syntax;
    const SyntaxFunction *function =
        syntax_function(syntax, syntax_first_token(syntax, node)->function);
    int body = syntax_node(syntax, block)->span.first;
    copy_through(rewriter, body - 1);
    mention_upvalues(rewriter, function);
    text_format(rewriter->code,
                " do local " RUNNER " = " GUARD_NAME " and " GUARD_NAME "() if " RUNNER
                " then return " RUNNER "(%s",
                function->is_method ? "self" : "");
    const char *separator = function->is_method ? "," : "";
    /* In Lua 5.5 a name may follow the dots. */
    bool is_last = false;
    for (int index = function->parameters; index < body && !is_last; index++) {
        const Token *token = syntax_token(syntax, index);
        is_last = token_is(token, "...");
        if (is_last || token->kind == TOKEN_VARIABLE) {
            text_format(rewriter->code, "%s%.*s", separator, token->length, token->start);
            separator = ",";
        }
    }
    text_append_string(rewriter->code, ") end end ");
}

/* ---- Loops ---- */

static bool makes_calls(const Syntax *syntax, int node) {
    bool is_found = syntax_is(syntax, node, NODE_ARGUMENTS);
    for (int child = syntax_child(syntax, node); child != NONE && !is_found;
         child = syntax_next(syntax, child)) {
        is_found = makes_calls(syntax, child);
    }
    return is_found;
}

/* A `for` does, unless it counts to math.huge or math.maxinteger. */
static bool has_own_end(const Syntax *syntax, int loop, int block) {
    static const char *const endless_limits[] = {"huge", "maxinteger", NULL};
    bool has_end = token_is(syntax_first_token(syntax, loop), "for");
    for (int index = syntax_node(syntax, loop)->span.first;
         has_end && index < syntax_node(syntax, block)->span.first; index++) {
        has_end = !token_is_among(syntax_token(syntax, index), endless_limits);
    }
    return has_end;
}

static void guard_round(Rewriter *rewriter, int loop, int block) {
    const Syntax *syntax = rewriter->syntax;
    copy_through(rewriter, syntax_node(syntax, block)->span.first - 1);
    text_append_string(rewriter->code, " if " GUARD_BREAK_NAME " then break end ");
    if (has_own_end(syntax, loop, block)) {
        return;
    }
    bool calls = makes_calls(syntax, loop);
    text_format(rewriter->code,
                ROUNDS " = " ROUNDS " + 1 if " ROUNDS " >= %d and " GUARD_NAME " then " ROUNDS
                       ", " SINCE " = 0, " GUARD_NAME "(" SINCE ", %s) end ",
                calls ? 1 : ROUNDS_PER_CHECK, calls ? "true" : "false");
}

/* ---- The whole text ---- */

/* What lies outside all functions runs only in the evaluation itself. */
static void rewrite(Rewriter *rewriter, int node, bool is_in_function) {
    const Syntax *syntax = rewriter->syntax;
    bool is_function = syntax_is(syntax, node, NODE_FUNCTION);
    bool is_loop = is_in_function && syntax_is(syntax, node, NODE_LOOP);
    if (is_loop) {
        copy_until(rewriter, syntax_first_token(syntax, node)->start);
        text_append_string(rewriter->code,
                           " do local " ROUNDS ", " SINCE ", " GUARD_BREAK_NAME " = 0 ");
    }
    for (int child = syntax_child(syntax, node); child != NONE;
         child = syntax_next(syntax, child)) {
        if (is_function && syntax_is(syntax, child, NODE_BLOCK)) {
            guard_function(rewriter, node, child);
        } else if (is_loop && syntax_is(syntax, child, NODE_BLOCK)) {
            guard_round(rewriter, node, child);
        }
        rewrite(rewriter, child, is_in_function || is_function);
    }
    if (is_loop) {
        copy_through(rewriter, syntax_node(syntax, node)->span.end - 1);
        text_append_string(rewriter->code, " end ");
    }
}

const char *guard_text_push(Evaluator *evaluator, lua_State *thread, const char *text) {
    if (!tokens_contain(text, "function")) {
        return NULL;
    }
    Syntax syntax = {0};
    Rewriter rewriter = {&syntax, &evaluator->message, text};
    text_free(rewriter.code);
    bool is_valid = syntax_read(&syntax, text, strlen(text));
    if (is_valid) {
        rewrite(&rewriter, syntax_child(&syntax, syntax_function(&syntax, MAIN_FUNCTION)->node),
                false);
        text_append_string(rewriter.code, rewriter.copied);
    }
    syntax_free(&syntax);
    if (rewriter.code->failed) {
        luaL_error(thread, "not enough memory");
    }
    if (!is_valid) {
        return NULL;
    }
    lua_pushstring(thread, text_string(rewriter.code));
    return lua_tostring(thread, -1);
}

/* ---- Text that is given to `load` ---- */

/* Replaces the function at `chunk`, which was loaded from this text, by a guarded one. */
static void guard_loaded(Evaluator *evaluator, lua_State *thread, int chunk, const char *text) {
    const char *code =
        guard_text_push(evaluator, thread,
                        lua_pushfstring(thread, "return function(%s) %s\nend",
                                        tokens_contain(text, "...") ? "..." : "", text));
    code = code ? lua_pushfstring(thread, "local " GUARD_NAME " = ... %s", code) : NULL;
    if (!code || compat_load_text(thread, code, strlen(code), "=" EVALUATE_CHUNK_NAME) != LUA_OK) {
        return;
    }
    if (!COMPAT_HAS_ENV_VARIABLE || !lua_getupvalue(thread, chunk, 1)) {
        compat_push_default_environment(thread, chunk);
    }
    compat_set_chunk_environment(thread, -2);
    lua_pushvalue(thread, lua_upvalueindex(2));
    lua_call(thread, 1, 1);
    lua_replace(thread, chunk);
}

/* Its upvalues are the original and the guard. A text with the name of a file is the program's. */
static int load_guarded(lua_State *thread) {
    luaL_checkany(thread, 1);
    bool is_file = lua_type(thread, 2) == LUA_TSTRING && lua_tostring(thread, 2)[0] == '@';
    int argument_count = lua_gettop(thread);
    lua_pushvalue(thread, lua_upvalueindex(1));
    lua_insert(thread, 1);
    lua_pushvalue(thread, 2);
    lua_insert(thread, 1);
    lua_call(thread, argument_count, LUA_MULTRET);
    int result_count = lua_gettop(thread) - 1;
    Evaluator *evaluator = guard_evaluator(thread);
    if (evaluator && budget_is_running(&evaluator->budget) && !is_file &&
        lua_type(thread, 1) == LUA_TSTRING && lua_isfunction(thread, 2) &&
        strlen(lua_tostring(thread, 1)) == compat_raw_length(thread, 1)) {
        guard_loaded(evaluator, thread, 2, lua_tostring(thread, 1));
    }
    lua_settop(thread, 1 + result_count);
    return result_count;
}

void guard_text_wrap_loader(Evaluator *evaluator, lua_State *thread) {
    guard_push(evaluator, thread);
    lua_pushcclosure(thread, load_guarded, 2);
}
