/* The text is compiled as a chunk whose globals are a proxy. The proxy reads and writes the frame's
 * variables in place, so the text and the functions that it calls see each other's changes. */
#include "core/evaluate/evaluate.h"

#include <string.h>

#include "core/evaluate/console_locals.h"
#include "core/evaluate/error_text.h"
#include "core/evaluate/guard.h"
#include "core/evaluate/guard_text.h"
#include "core/evaluate/literals.h"
#include "core/evaluate/read_only.h"
#include "core/evaluate/variable.h"
#include "syntax/tokens.h"
#include "text/array.h"

enum {
    /* Editors evaluate watches and hovers unasked, and offer no way to cancel them. */
    EXPRESSION_MILLISECONDS = 3000,
    HOVER_INSTRUCTIONS = 1000 * 1000,
};

#define VARIABLES_UPVALUE lua_upvalueindex(1)
#define ENVIRONMENT_UPVALUE lua_upvalueindex(2)

typedef struct Evaluation {
    const Debuggee *debuggee;
    lua_State *thread;
    const char *text;
    EvaluationMode mode;
    Activation *activation; /* NULL among the globals. */

    /* Stack slots. */
    int environment;
    int console_locals;
    int variables; /* From each name that is not a global to its Variable or console closure. */
    int proxy;
} Evaluation;

static Variable *proxy_variable(lua_State *thread) {
    lua_pushvalue(thread, 2);
    lua_rawget(thread, VARIABLES_UPVALUE);
    Variable *variable = lua_touserdata(thread, -1);
    lua_pop(thread, 1);
    return variable;
}

static bool push_console_closure(lua_State *thread) {
    lua_pushvalue(thread, 2);
    lua_rawget(thread, VARIABLES_UPVALUE);
    if (lua_isfunction(thread, -1)) {
        return true;
    }
    lua_pop(thread, 1);
    return false;
}

static int proxy_index(lua_State *thread) {
    Variable *variable = proxy_variable(thread);
    if (variable) {
        variable_push(variable, thread, lua_tostring(thread, 2));
    } else if (push_console_closure(thread)) {
        lua_call(thread, 0, 1);
    } else {
        lua_gettable(thread, ENVIRONMENT_UPVALUE);
    }
    return 1;
}

static int proxy_assign(lua_State *thread) {
    Variable *variable = proxy_variable(thread);
    if (variable) {
        variable_set(variable, thread, lua_tostring(thread, 2));
    } else if (push_console_closure(thread)) {
        lua_insert(thread, -2);
        console_locals_set(thread, lua_tostring(thread, 2));
    } else {
        lua_settable(thread, ENVIRONMENT_UPVALUE);
    }
    return 0;
}

/* Outside the console a name is the frame's first, since editors take it from the source. */
static void push_binding(const Evaluation *evaluation, const char *name) {
    lua_State *thread = evaluation->thread;
    Variable variable = {.kind = VARIABLE_GLOBAL};
    if (evaluation->activation) {
        variable = variable_find(evaluation->debuggee, evaluation->activation, name);
    }
    if ((variable.kind == VARIABLE_GLOBAL || evaluation->mode == EVALUATE_CONSOLE) &&
        lua_istable(thread, evaluation->console_locals) &&
        compat_raw_get_field(thread, evaluation->console_locals, name) == LUA_TFUNCTION) {
        return;
    }
    if (variable.kind == VARIABLE_GLOBAL) {
        lua_pushboolean(thread, false);
    } else {
        *(Variable *)lua_newuserdata(thread, sizeof variable) = variable;
    }
}

static void bind_name(const Evaluation *evaluation, const Tokens *name) {
    lua_State *thread = evaluation->thread;
    int top = lua_gettop(thread);
    lua_pushlstring(thread, name->start, name->length);
    const char *string = lua_tostring(thread, -1);
    if (compat_raw_get_field(thread, evaluation->variables, string) == LUA_TNIL) {
        push_binding(evaluation, string);
        lua_setfield(thread, evaluation->variables, string);
    }
    lua_settop(thread, top);
}

static void push_variables(Evaluation *evaluation) {
    lua_newtable(evaluation->thread);
    evaluation->variables = lua_gettop(evaluation->thread);
    Tokens tokens = tokens_open(evaluation->text, strlen(evaluation->text));
    while (tokens_next(&tokens)) {
        if (tokens.kind == TOKEN_VARIABLE) {
            bind_name(evaluation, &tokens);
        }
    }
}

static void add_metamethod(const Evaluation *evaluation, const char *name, lua_CFunction function) {
    lua_pushvalue(evaluation->thread, evaluation->variables);
    lua_pushvalue(evaluation->thread, evaluation->environment);
    lua_pushcclosure(evaluation->thread, function, 2);
    lua_setfield(evaluation->thread, -2, name);
}

static void push_proxy(Evaluation *evaluation) {
    lua_State *thread = evaluation->thread;
    lua_newtable(thread);
    evaluation->proxy = lua_gettop(thread);
    if (COMPAT_HAS_ENV_VARIABLE) {
        compat_raw_get_field(thread, evaluation->variables, "_ENV");
        if (!lua_isuserdata(thread, -1)) {
            lua_pushvalue(thread, evaluation->environment);
            lua_setfield(thread, evaluation->proxy, "_ENV");
        }
        lua_pop(thread, 1);
    }
    lua_newtable(thread);
    add_metamethod(evaluation, "__index", proxy_index);
    add_metamethod(evaluation, "__newindex", proxy_assign);
    lua_setmetatable(thread, evaluation->proxy);
}

static bool is_readable(Variable *variable, lua_State *thread) {
    return variable && variable->kind != VARIABLE_UNREACHABLE &&
           (variable->kind != VARIABLE_LOCAL ||
            !activation_is_dropped(&variable->holder, thread, variable->index));
}

/* A function made by the text can outlive the frame. It keeps copies of the variables. */
static int copy_variables(lua_State *thread) {
    const int variables = 1;
    const int proxy = 2;
    for (lua_pushnil(thread); lua_next(thread, variables); lua_pop(thread, 1)) {
        Variable *variable = lua_touserdata(thread, -1);
        if (is_readable(variable, thread)) {
            lua_pushvalue(thread, -2);
            variable_push(variable, thread, lua_tostring(thread, -1));
            lua_rawset(thread, proxy);
        }
    }
    return 0;
}

/* Clearing a field allocates nothing, so no failure can leave the proxy tied to a frame. */
static void release_variables(const Evaluation *evaluation, int copier) {
    lua_State *thread = evaluation->thread;
    lua_pushvalue(thread, copier);
    lua_pushvalue(thread, evaluation->variables);
    lua_pushvalue(thread, evaluation->proxy);
    if (lua_pcall(thread, 2, 0, 0) != LUA_OK) {
        lua_pop(thread, 1);
    }
    lua_pushnil(thread);
    while (lua_next(thread, evaluation->variables)) {
        if (!lua_isfunction(thread, -1)) {
            lua_pushvalue(thread, -2);
            lua_pushnil(thread);
            lua_rawset(thread, evaluation->variables);
        }
        lua_pop(thread, 1);
    }
}

/* In the chunk _ENV is the proxy, so the text's own uses of it become _ENV._ENV. */
static int load(const Evaluation *evaluation, const char *prefix) {
    luaL_Buffer code;
    luaL_buffinit(evaluation->thread, &code);
    luaL_addstring(&code, prefix);
    const char *copied = evaluation->text;
    Tokens tokens = tokens_open(copied, strlen(copied));
    for (Tokens previous = tokens; COMPAT_HAS_ENV_VARIABLE && tokens_next(&tokens);
         previous = tokens) {
        if (tokens.kind != TOKEN_VARIABLE || !tokens_at(&tokens, "_ENV")) {
            continue;
        }
        if (tokens_at(&previous, "local")) {
            break;
        }
        luaL_addlstring(&code, copied, (size_t)(tokens.start - copied));
        luaL_addstring(&code, "_ENV.");
        copied = tokens.start;
    }
    luaL_addstring(&code, copied);
    luaL_pushresult(&code);

    size_t length;
    const char *bytes = lua_tolstring(evaluation->thread, -1, &length);
    int status = compat_load_text(evaluation->thread, bytes, length, "=" EVALUATE_CHUNK_NAME);
    lua_remove(evaluation->thread, -2);
    return status;
}

static bool looks_like_statement(const char *text) {
    Tokens first = tokens_open(text, strlen(text));
    tokens_next(&first);
    return tokens_contain(text, "=") || (first.kind == TOKEN_KEYWORD && !tokens_at(&first, "not"));
}

static bool runs_statements(EvaluationMode mode) {
    return mode == EVALUATE_CONSOLE || mode == EVALUATE_COMMAND;
}

/* Pushes the chunk, or the message of the reading that the user more likely meant. */
static bool compile(const Evaluation *evaluation) {
    if (load(evaluation, "return ") == LUA_OK) {
        return true;
    }
    bool is_statement = load(evaluation, "") == LUA_OK;
    if (is_statement && !runs_statements(evaluation->mode)) {
        lua_pushliteral(evaluation->thread, "expected an expression; the console runs statements");
        return false;
    }
    lua_remove(evaluation->thread,
               is_statement || looks_like_statement(evaluation->text) ? -2 : -1);
    return is_statement;
}

static bool has_loader_alias(const Evaluation *evaluation) {
    lua_State *thread = evaluation->thread;
    int name = lua_gettop(thread) + 1;
    bool is_found = false;
    for (lua_pushnil(thread); !is_found && lua_next(thread, evaluation->variables);
         lua_settop(thread, name)) {
        Variable *variable = lua_touserdata(thread, -1);
        if (is_readable(variable, thread)) {
            variable_push(variable, thread, lua_tostring(thread, name));
        } else if (lua_isfunction(thread, -1)) {
            lua_call(thread, 0, 1);
        } else if (lua_istable(thread, evaluation->environment)) {
            compat_raw_get_field(thread, evaluation->environment, lua_tostring(thread, name));
        }
        is_found = guard_text_is_loader(thread);
    }
    lua_settop(thread, name - 1);
    return is_found;
}

/* Replaces the chunk by one whose functions are guarded. That fails to compile only at Lua's
 * limits. */
static void guard_functions(Evaluator *evaluator, Evaluation evaluation, const char *text) {
    lua_State *thread = evaluation.thread;
    int chunk = lua_gettop(thread);
    guard_prepare(evaluator, thread);
    bool has_alias = has_loader_alias(&evaluation);
    bool is_expression = load(&evaluation, "return ") == LUA_OK;
    evaluation.text = guard_text_push(
        evaluator, thread, is_expression ? lua_pushfstring(thread, "return %s", text) : text,
        has_alias);
    if (evaluation.text && evaluation.mode == EVALUATE_CONSOLE) {
        evaluation.text = console_locals_prepare(evaluator, evaluation.text, evaluation.proxy);
    }
    /* Lua 5.2 gives no globals to a dumped function that has a second upvalue. */
    bool is_global = LUA_VERSION_NUM == 502 && !tokens_contain(text, "_ENV");
    const char *prefix = is_global ? "" : "local " GUARD_NAME " = " GUARD_NAME "; ";
    if (evaluation.text && load(&evaluation, prefix) == LUA_OK) {
        lua_replace(thread, chunk);
        lua_pushliteral(thread, GUARD_NAME);
        guard_push(evaluator, thread);
        lua_rawset(thread, evaluation.proxy);
    }
    lua_settop(thread, chunk);
}

/* Ends the nearest loop of a typed function. LuaJIT may have dropped the flag only where no round
 * will read it, so it is set unchecked. */
static void break_typed_loop(lua_State *thread, Frame frame) {
    if (engine_is_past(thread)) {
        luaL_error(thread, "a loop can be ended only in the present");
    }
    for (Activation activation; frame.thread && activation_open(&activation, frame);
         frame.level++) {
        Variable flag = variable_find_own(&activation, thread, GUARD_BREAK_NAME);
        if (flag.kind == VARIABLE_LOCAL && lua_checkstack(frame.thread, 1)) {
            lua_pushboolean(frame.thread, true);
            lua_setlocal(frame.thread, &activation.record, flag.index);
            return;
        }
    }
    luaL_error(thread, "break ends only a loop of a typed function, and none is running");
}

static bool is_break(const char *text) {
    Tokens tokens = tokens_open(text, strlen(text));
    return tokens_next(&tokens) && tokens_at(&tokens, "break") && !tokens_next(&tokens);
}

static int push_varargs(const Evaluation *evaluation) {
    Activation *activation = evaluation->activation;
    if (!activation || !tokens_contain(evaluation->text, "...")) {
        return 0;
    }
    const char *obstacle = compat_varargs_obstacle(activation->frame.thread, &activation->record);
    if (obstacle && !tokens_contain(evaluation->text, "function")) {
        luaL_error(evaluation->thread, "%s", obstacle);
    }
    int count = activation_vararg_count(activation, evaluation->thread);
    luaL_checkstack(evaluation->thread, count + LUA_MINSTACK, "too many varargs");
    for (int index = 1; index <= count; index++) {
        activation_push_local(activation, evaluation->thread, -index);
    }
    return count;
}

static int call(Evaluator *evaluator, EvaluationMode mode, int argument_count, ReadOnlyRun *run) {
    const Debuggee *debuggee = evaluator->debuggee;
    if (mode == EVALUATE_READ_ONLY) {
        return read_only_call(debuggee->engine, debuggee->spare_thread, argument_count, run);
    }
    evaluator->change_count++;
    return budget_call(&evaluator->budget, argument_count,
                       runs_statements(mode) ? 0 : EXPRESSION_MILLISECONDS);
}

/* The compiler took the frame's variables for globals, and says so in messages. */
static void correct_message(const Evaluation *evaluation) {
    lua_State *thread = evaluation->thread;
    static const char claim[] = "global '";
    const char *message = lua_tostring(thread, -1);
    const char *start = strstr(message, claim);
    if (!start || !evaluation->activation) {
        return;
    }
    const char *name = start + strlen(claim);
    lua_pushlstring(thread, name, strcspn(name, "'"));
    name = lua_tostring(thread, -1);
    VariableKind kind = variable_find_own(evaluation->activation, thread, name).kind;
    if (kind == VARIABLE_GLOBAL) {
        lua_pop(thread, 1);
    } else {
        luaL_gsub(thread, message, claim, kind == VARIABLE_LOCAL ? "local '" : "upvalue '");
    }
}

static int raise_message(Evaluator *evaluator, const Evaluation *evaluation) {
    text_free(&evaluator->message);
    evaluate_describe_error(evaluator, &evaluator->message);
    lua_pushstring(evaluation->thread, text_string(&evaluator->message));
    correct_message(evaluation);
    return lua_error(evaluation->thread);
}

static const char *push_encoded(Evaluator *evaluator, const char *text) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    Text *code = &evaluator->message;
    text_free(code);
    if (!literals_encode(code, &evaluator->encoding, text, strlen(text))) {
        luaL_error(thread, "a string has a character that %s lacks", evaluator->encoding.name);
    }
    if (code->failed) {
        luaL_error(thread, "not enough memory");
    }
    lua_pushstring(thread, text_string(code));
    return lua_tostring(thread, -1);
}

int evaluate(Evaluator *evaluator, Frame frame, const char *text, EvaluationMode mode) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    if (runs_statements(mode) && is_break(text)) {
        break_typed_loop(thread, frame);
        return 0;
    }
    Activation activation;
    if (frame.thread && !activation_open(&activation, frame)) {
        luaL_error(thread, "the frame has ended");
    }
    /* LuaJIT's record of a top frame is good only until something is called above it. */
    if (frame.thread && frame.level == 0 && compat_is_luajit(thread)) {
        activation.depth = engine_depth(frame.thread);
    }
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    Evaluation evaluation = {evaluator->debuggee,
                             thread,
                             text,
                             mode,
                             frame.thread ? &activation : NULL,
                             .environment = lua_gettop(thread) + 1};
    if (frame.thread) {
        variable_push_environment(evaluator->debuggee, &activation);
    } else {
        compat_push_globals(thread);
    }
    console_locals_push(evaluator);
    evaluation.console_locals = lua_gettop(thread);
    push_variables(&evaluation);
    push_proxy(&evaluation);
    const char *encoded = evaluation.text = push_encoded(evaluator, text);
    if (mode == EVALUATE_CONSOLE) {
        evaluation.text = console_locals_prepare(evaluator, evaluation.text, evaluation.proxy);
    }
    lua_pushcfunction(thread, copy_variables);
    int copier = lua_gettop(thread);

    if (!compile(&evaluation)) {
        return raise_message(evaluator, &evaluation);
    }
    if (mode != EVALUATE_READ_ONLY) {
        guard_functions(evaluator, evaluation, encoded);
    }
    lua_pushvalue(thread, evaluation.proxy);
    compat_set_chunk_environment(thread, -2);
    ReadOnlyRun run = {HOVER_INSTRUCTIONS, EXPRESSION_MILLISECONDS, .trusted = proxy_index,
                       .is_expression = true};
    int status = call(evaluator, mode, push_varargs(&evaluation), &run);
    if (!lua_checkstack(thread, LUA_MINSTACK)) {
        lua_settop(thread, copier);
        lua_pushliteral(thread, "too many results");
        status = LUA_ERRRUN;
    }
    release_variables(&evaluation, copier);
    if (mode == EVALUATE_READ_ONLY && run.refusal) {
        lua_settop(thread, evaluation.environment - 1);
        lua_pushstring(thread, run.refusal);
        return EVALUATE_REFUSED;
    }
    if (status != LUA_OK) {
        return raise_message(evaluator, &evaluation);
    }

    for (int slot = copier; slot >= evaluation.environment; slot--) {
        lua_remove(thread, slot);
    }
    return lua_gettop(thread) - evaluation.environment + 1;
}

const char *evaluate_spell_number(const char *text) {
    static const char *const spellings[][2] = {
        {"inf", "1/0"},
        {"-inf", "-1/0"},
        {"nan", "0/0"},
        {"-9223372036854775808", "-9223372036854775807 - 1"},
    };
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        if (strcmp(text, spellings[index][0]) == 0) {
            return spellings[index][1];
        }
    }
    return text;
}

void evaluate_value(Evaluator *evaluator, Frame frame, const char *text) {
    lua_State *thread = evaluator->debuggee->spare_thread;
    int count = evaluate(evaluator, frame, evaluate_spell_number(text), EVALUATE_EXPRESSION);
    if (count == 0) {
        luaL_error(thread, "the expression gives no value");
    }
    lua_pop(thread, count - 1);
}

void evaluate_describe_error(const Evaluator *evaluator, Text *text) {
    static const char position[] = EVALUATE_CHUNK_NAME ":1: ";
    size_t start = text->length;
    error_text_append(evaluator, text);
    if (strncmp(text_string(text) + start, position, strlen(position)) == 0) {
        size_t length = text->length - strlen(position);
        memmove(text->bytes + start, text->bytes + start + strlen(position), length - start);
        text_truncate(text, length);
    }
}
