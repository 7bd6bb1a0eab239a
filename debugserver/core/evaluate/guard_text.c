#include "core/evaluate/guard_text.h"

#include <string.h>

#include "core/evaluate/guard.h"
#include "syntax/syntax.h"

enum {
    /* For a loop with no call and no loop in it, whose rounds are therefore quick. */
    ROUNDS_PER_CHECK = 1000,
};

#define RUNNER ACTIVATION_HIDDEN_PREFIX "runner"
#define ROUNDS ACTIVATION_HIDDEN_PREFIX "rounds"
#define SINCE ACTIVATION_HIDDEN_PREFIX "since"
#define JUMPING_SINCE ACTIVATION_HIDDEN_PREFIX "jumping_since"

typedef struct Rewriter {
    const Syntax *syntax;
    Text *code;
    const char *copied; /* The text before this is in the code. */
    bool may_load;
} Rewriter;

static void copy_until(Rewriter *rewriter, const char *end) {
    text_append(rewriter->code, rewriter->copied, (size_t)(end - rewriter->copied));
    rewriter->copied = end;
}

static void copy_through(Rewriter *rewriter, int token_index) {
    const Token *token = syntax_token(rewriter->syntax, token_index);
    copy_until(rewriter, token->start + token->length);
}

static bool contains(const Syntax *syntax, int node, bool (*matches)(const Syntax *, int)) {
    bool is_found = false;
    for (int child = syntax_child(syntax, node); child != NONE && !is_found;
         child = syntax_next(syntax, child)) {
        is_found = matches(syntax, child) || contains(syntax, child, matches);
    }
    return is_found;
}

static bool is_call(const Syntax *syntax, int node) {
    return syntax_is(syntax, node, NODE_ARGUMENTS);
}

/* The label that is meant is the one in the nearest block. */
static bool jumps_back(const Syntax *syntax, int node) {
    const Token *jump = syntax_first_token(syntax, node);
    if (!syntax_is(syntax, node, NODE_JUMP) || !token_is(jump, "goto")) {
        return false;
    }
    for (int outer = node; outer != NONE; outer = syntax_node(syntax, outer)->parent) {
        for (int child = syntax_child(syntax, outer); child != NONE;
             child = syntax_next(syntax, child)) {
            const Token *label = syntax_first_token(syntax, child);
            if (syntax_is(syntax, child, NODE_DIRECTIVE) && token_is(label, "::") &&
                label[1].length == jump[1].length &&
                memcmp(label[1].start, jump[1].start, (size_t)jump[1].length) == 0) {
                return label < jump;
            }
        }
    }
    return false;
}

static bool is_any_loop(const Syntax *syntax, int node) {
    return syntax_is(syntax, node, NODE_LOOP) || jumps_back(syntax, node);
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
    if (contains(syntax, block, jumps_back)) {
        text_append_string(rewriter->code, "local " JUMPING_SINCE ", " GUARD_BREAK_NAME " = nil ");
    }
}

/* ---- Loops ---- */

/* A generic `for` calls its iterator. */
static bool makes_calls(const Syntax *syntax, int loop) {
    const Token *first = syntax_first_token(syntax, loop);
    return (token_is(first, "for") && !token_is(first + 2, "=")) || contains(syntax, loop, is_call);
}

static void guard_round(Rewriter *rewriter, int loop, int block) {
    const Syntax *syntax = rewriter->syntax;
    copy_through(rewriter, syntax_node(syntax, block)->span.first - 1);
    bool calls = makes_calls(syntax, loop);
    text_format(rewriter->code,
                " if " GUARD_BREAK_NAME " then break end " ROUNDS " = " ROUNDS " + 1 if " ROUNDS
                " >= %d and " GUARD_NAME " then " ROUNDS ", " SINCE " = 0, " GUARD_NAME "(" SINCE
                ", %s) end ",
                calls || contains(syntax, loop, is_any_loop) ? 1 : ROUNDS_PER_CHECK,
                calls ? "true" : "false");
}

/* Such a loop is ended by passing over the jump once. */
static void guard_jump(Rewriter *rewriter, int jump) {
    const Syntax *syntax = rewriter->syntax;
    copy_until(rewriter, syntax_first_token(syntax, jump)->start);
    text_append_string(rewriter->code, " if " GUARD_BREAK_NAME " then " GUARD_BREAK_NAME
                                       " = nil else " JUMPING_SINCE " = " GUARD_NAME
                                       " and " GUARD_NAME "(" JUMPING_SINCE ", true) ");
    copy_through(rewriter, syntax_node(syntax, jump)->span.end - 1);
    text_append_string(rewriter->code, " end ");
}

/* ---- Calls that may be of `load` ---- */

/* Only what is called goes through the guard, so a text that keeps or compares `load` finds the
 * original. */
static void begin_callee(Rewriter *rewriter, int node) {
    copy_until(rewriter, syntax_first_token(rewriter->syntax, node)->start);
    text_append_string(rewriter->code, " (" GUARD_NAME " or function(_, f) return f end)(true, ");
}

static void end_callee(Rewriter *rewriter, int last_token) {
    copy_through(rewriter, last_token);
    text_append_string(rewriter->code, ")");
}

static bool is_plain_call(const Syntax *syntax, int node) {
    int first = syntax_node(syntax, node)->span.first;
    return is_call(syntax, node) && (first < 2 || !token_is(syntax_token(syntax, first - 2), ":"));
}

static bool is_called_by_pcall(const Syntax *syntax, int node) {
    static const char *const callers[] = {"pcall", "xpcall", NULL};
    int parent = syntax_node(syntax, node)->parent;
    return is_call(syntax, parent) && syntax_child(syntax, parent) == node &&
           syntax_next(syntax, node) != NONE &&
           token_is_among(syntax_first_token(syntax, parent) - 1, callers);
}

static void begin_callees(Rewriter *rewriter, int node) {
    const Syntax *syntax = rewriter->syntax;
    if (syntax_is(syntax, node, NODE_CALL) || syntax_is(syntax, node, NODE_ASSIGNMENT) ||
        syntax_is(syntax, node, NODE_UPDATE)) {
        /* A parenthesis would continue the statement before. */
        copy_until(rewriter, syntax_first_token(syntax, node)->start);
        text_append_string(rewriter->code, " do end ");
    }
    if (is_called_by_pcall(syntax, node)) {
        begin_callee(rewriter, node);
    }
    for (int child = syntax_child(syntax, node); child != NONE;
         child = syntax_next(syntax, child)) {
        if (is_plain_call(syntax, child)) {
            begin_callee(rewriter, node);
        }
    }
}

/* ---- The whole text ---- */

/* What lies outside all functions runs only in the evaluation itself. */
static void rewrite(Rewriter *rewriter, int node, bool is_in_function) {
    const Syntax *syntax = rewriter->syntax;
    bool is_function = syntax_is(syntax, node, NODE_FUNCTION);
    bool is_loop = is_in_function && syntax_is(syntax, node, NODE_LOOP);
    if (is_in_function && jumps_back(syntax, node)) {
        guard_jump(rewriter, node);
    }
    if (rewriter->may_load) {
        begin_callees(rewriter, node);
    }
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
        } else if (rewriter->may_load && is_plain_call(syntax, child)) {
            end_callee(rewriter, syntax_node(syntax, child)->span.first - 1);
        }
        rewrite(rewriter, child, is_in_function || is_function);
    }
    if (is_loop) {
        copy_through(rewriter, syntax_node(syntax, node)->span.end - 1);
        text_append_string(rewriter->code, " end ");
    }
    if (rewriter->may_load && is_called_by_pcall(syntax, node)) {
        end_callee(rewriter, syntax_node(syntax, node)->span.end - 1);
    }
}

static bool names_loader(const char *text) {
    static const char *const spellings[] = {
        "load", "'load'", "\"load\"", "loadstring", "'loadstring'", "\"loadstring\"", NULL};
    Tokens tokens = tokens_open(text, strlen(text));
    bool is_found = false;
    while (!is_found && tokens_next(&tokens)) {
        is_found = tokens_is_among(tokens.start, tokens.length, spellings);
    }
    return is_found;
}

const char *guard_text_push(Evaluator *evaluator, lua_State *thread, const char *text,
                            bool has_alias) {
    /* A text that dumps a function must get the code that it asked for. */
    bool may_load = (has_alias || names_loader(text)) && !tokens_contain(text, "dump");
    if (!may_load && !tokens_contain(text, "function")) {
        return NULL;
    }
    Syntax syntax = {0};
    Rewriter rewriter = {&syntax, &evaluator->message, text, may_load};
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
                                        tokens_contain(text, "...") ? "..." : "", text),
                        false);
    code = code ? lua_pushfstring(thread, "local " GUARD_NAME " = ... %s", code) : NULL;
    if (!code || compat_load_text(thread, code, strlen(code), "=" EVALUATE_CHUNK_NAME) != LUA_OK) {
        return;
    }
    if (!COMPAT_HAS_ENV_VARIABLE || !lua_getupvalue(thread, chunk, 1)) {
        compat_push_default_environment(thread, chunk);
    }
    compat_set_chunk_environment(thread, -2);
    guard_push(evaluator, thread);
    lua_call(thread, 1, 1);
    lua_replace(thread, chunk);
}

/* Its upvalue is the original. A text with the name of a file is the program's. */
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

bool guard_text_is_loader(lua_State *thread) {
    int value = lua_gettop(thread);
    if (!lua_iscfunction(thread, value)) {
        return false;
    }
    compat_push_library_field(thread, "_G", "load");
    bool is_loader = lua_rawequal(thread, value, -1);
    compat_push_library_field(thread, "_G", "loadstring");
    is_loader = is_loader || lua_rawequal(thread, value, -1);
    lua_settop(thread, value);
    return is_loader;
}

void guard_text_wrap_loader(lua_State *thread) {
    const Evaluator *evaluator = guard_evaluator(thread);
    if (evaluator && budget_is_running(&evaluator->budget) && guard_text_is_loader(thread)) {
        lua_pushcclosure(thread, load_guarded, 1);
    }
}
