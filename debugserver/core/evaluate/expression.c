#include "core/evaluate/expression.h"

#include <string.h>

#include "core/evaluate/comparison.h"
#include "core/evaluate/evaluate.h"
#include "core/evaluate/guard.h"
#include "core/evaluate/guard_text.h"
#include "core/evaluate/literals.h"
#include "core/evaluate/variable.h"
#include "engine/compat/final_locals.h"
#include "syntax/tokens.h"
#include "text/array.h"
#include "text/hash.h"

enum {
    /* The program waits for each run, and no user is there to cancel it. */
    RUN_MILLISECONDS = 1000,
    /* Each such run holds the program up, so an expression has only so many. */
    EXPIRED_RUN_LIMIT = 3,
    /* What a run may push without asking for more of LUA_MINSTACK. */
    FREE_ARGUMENT_SLOTS = 10,
};

typedef enum NameOrigin {
    ORIGIN_GLOBAL, /* Not a parameter. */
    ORIGIN_LOCAL,
    ORIGIN_UPVALUE,
    ORIGIN_OUTER, /* In an enclosing function's frame, which each run must search for. */
    ORIGIN_SUBJECT,
} NameOrigin;

typedef struct Name {
    char *spelling;
    NameOrigin origin;
    int index;
} Name;

/* What tells apart the scopes that can share one line. */
typedef struct Landmarks {
    int local_count;
    const char *last_local; /* Compared, and never read. */
} Landmarks;

struct Expression {
    Evaluator *evaluator;
    char *text;
    const char *subject;
    ARRAY(Name) names; /* With _ENV last, where there is one. */
    int expired_runs;
    bool has_varargs;

    /* The plan, whose function is in the registry under the expression's address. */
    bool is_planned;
    bool has_globals;
    bool has_upvalues;
    bool has_outer;
    int parameter_count;
    Landmarks landmarks;
    int first_line; /* Of the function that it was made in. */
    int last_line;
    uint64_t checked_site;      /* Where the plan was last found to fit, or 0. */
    PlainComparison comparison; /* Its constants are in the registry under its address. */
};

typedef enum Outcome {
    OUTCOME_VALUE,
    OUTCOME_ERROR,
    OUTCOME_REPLAN,
} Outcome;

/* What a protected step works on. */
typedef struct Task {
    Activation activation;
    Expression *expression;
    bool has_subject;
    const char *name;
} Task;

static bool add_name(Expression *expression, const char *bytes, size_t length) {
    for (size_t index = 0; index < expression->names.count; index++) {
        const char *spelling = expression->names.items[index].spelling;
        if (strncmp(spelling, bytes, length) == 0 && !spelling[length]) {
            return true;
        }
    }
    char *spelling = strndup(bytes, length);
    if (spelling && ARRAY_PUSH(&expression->names, (Name){.spelling = spelling})) {
        return true;
    }
    free(spelling);
    return false;
}

static bool read_names(Expression *expression) {
    Tokens tokens = tokens_open(expression->text, strlen(expression->text));
    while (tokens_next(&tokens)) {
        expression->has_varargs |= tokens_at(&tokens, "...");
        if (tokens.kind == TOKEN_VARIABLE && !tokens_at(&tokens, "_ENV") &&
            !add_name(expression, tokens.start, tokens.length)) {
            return false;
        }
    }
    return !COMPAT_HAS_ENV_VARIABLE || add_name(expression, "_ENV", strlen("_ENV"));
}

Expression *expression_create(Evaluator *evaluator, const char *text, size_t length,
                              const char *subject) {
    Expression *expression = calloc(1, sizeof *expression);
    if (expression) {
        *expression = (Expression){.evaluator = evaluator, .subject = subject};
        Text code = {0};
        literals_encode(&code, &evaluator->encoding, text, length);
        expression->text = text_take(&code);
    }
    if (expression && expression->text && read_names(expression)) {
        return expression;
    }
    expression_destroy(expression, NULL);
    return NULL;
}

static void unregister(lua_State *thread, const void *key) {
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, key) != LUA_TNIL) {
        lua_pushnil(thread);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, key);
    }
    lua_pop(thread, 1);
}

void expression_destroy(Expression *expression, lua_State *thread) {
    if (!expression) {
        return;
    }
    if (thread && lua_checkstack(thread, 3)) {
        unregister(thread, expression);
        unregister(thread, &expression->comparison);
    }
    for (size_t index = 0; index < expression->names.count; index++) {
        free(expression->names.items[index].spelling);
    }
    ARRAY_FREE(&expression->names);
    free(expression->text);
    free(expression);
}

bool expression_names(const Expression *expression, uint64_t name_hash) {
    for (size_t index = 0; index < expression->names.count; index++) {
        const char *spelling = expression->names.items[index].spelling;
        if (hash_bytes(spelling, strlen(spelling)) == name_hash) {
            return true;
        }
    }
    return false;
}

/* ---- Planning, in protected mode ---- */

static NameOrigin locate(Task *task, lua_State *thread, Name *name) {
    Expression *expression = task->expression;
    if (task->has_subject && strcmp(name->spelling, task->expression->subject) == 0) {
        return ORIGIN_SUBJECT;
    }
    bool is_environment = COMPAT_HAS_ENV_VARIABLE && strcmp(name->spelling, "_ENV") == 0;
    if (is_environment && !expression->has_globals && !tokens_contain(expression->text, "_ENV")) {
        return ORIGIN_GLOBAL;
    }

    Variable variable =
        variable_find(expression->evaluator->debuggee, &task->activation, name->spelling);
    name->index = variable.index;
    if (variable.is_outer && is_environment) {
        /* The usual case needs no search on each run: the chunk's own _ENV is the same table. */
        variable_push(&variable, thread, name->spelling);
        compat_push_globals(thread);
        bool is_default = lua_rawequal(thread, -1, -2);
        lua_pop(thread, 2);
        return is_default ? ORIGIN_GLOBAL : ORIGIN_OUTER;
    }
    if (variable.is_outer) {
        return ORIGIN_OUTER;
    }
    if (variable.kind == VARIABLE_GLOBAL) {
        expression->has_globals = true;
        return ORIGIN_GLOBAL;
    }
    return variable.kind == VARIABLE_LOCAL ? ORIGIN_LOCAL : ORIGIN_UPVALUE;
}

static void push_code(const Expression *expression, lua_State *thread, const char *body) {
    luaL_Buffer code;
    luaL_buffinit(thread, &code);
    luaL_addstring(&code, "local " GUARD_NAME " = ... return function(");
    const char *separator = "";
    for (size_t index = 0; index < expression->names.count; index++) {
        if (expression->names.items[index].origin != ORIGIN_GLOBAL) {
            luaL_addstring(&code, separator);
            luaL_addstring(&code, expression->names.items[index].spelling);
            separator = ", ";
        }
    }
    if (expression->has_varargs) {
        luaL_addstring(&code, separator);
        luaL_addstring(&code, "...");
    }
    luaL_addstring(&code, ") ");
    luaL_addstring(&code, body);
    luaL_addstring(&code, "\nend");
    luaL_pushresult(&code);
}

/* LuaJIT's compiled code would follow pointers unseen by the engine. */
static void keep_interpreted(lua_State *thread) {
    int function = lua_gettop(thread);
    if (compat_is_luajit(thread) &&
        compat_push_library_field(thread, "jit", "off") == LUA_TFUNCTION &&
        lua_iscfunction(thread, -1)) {
        lua_pushvalue(thread, function);
        lua_call(thread, 1, 0);
    }
    lua_settop(thread, function);
}

/* Pushes the function, or the message of a syntax error, which is kept so as to compile once. */
static void push_compiled(const Expression *expression, lua_State *thread) {
    /* Checked alone first, so that it cannot close the function around it. */
    const char *code = lua_pushfstring(thread, "return %s", expression->text);
    if (compat_load_text(thread, code, strlen(code), "=" EVALUATE_CHUNK_NAME) != LUA_OK) {
        return;
    }
    const char *guarded = guard_text_push(expression->evaluator, thread, code, false);
    guard_prepare(expression->evaluator, thread);
    push_code(expression, thread, guarded ? guarded : code);
    code = lua_tostring(thread, -1);
    if (compat_load_text(thread, code, strlen(code), "=" EVALUATE_CHUNK_NAME) == LUA_OK) {
        if (guarded) {
            guard_push(expression->evaluator, thread);
        }
        lua_call(thread, guarded ? 1 : 0, 1);
        keep_interpreted(thread);
    }
}

static bool has_environment_parameter(const Expression *expression) {
    return COMPAT_HAS_ENV_VARIABLE &&
           expression->names.items[expression->names.count - 1].origin != ORIGIN_GLOBAL;
}

/* The parameters are pushed in order, and then the environment, unless it is one of them. */
static void place_operand(const Expression *expression, PlainOperand *operand) {
    operand->is_global = true;
    operand->slot = expression->parameter_count + !has_environment_parameter(expression);
    int slot = 0;
    for (size_t index = 0; index < expression->names.count; index++) {
        const Name *name = &expression->names.items[index];
        slot += name->origin != ORIGIN_GLOBAL;
        if (name->origin != ORIGIN_GLOBAL &&
            tokens_is_spelled(operand->start, operand->length, name->spelling)) {
            operand->is_global = false;
            operand->slot = slot;
        }
    }
}

/* What push_compiled has given is on top of the stack. */
static void plan_comparison(Expression *expression, lua_State *thread) {
    expression->comparison = (PlainComparison){0};
    if (!lua_isfunction(thread, -1)) {
        return;
    }
    int top = lua_gettop(thread);
    PlainComparison comparison = comparison_read(thread, expression->text);
    if (comparison.relation != RELATION_NONE &&
        expression->names.count + (size_t)comparison.operands[1].last <= FREE_ARGUMENT_SLOTS) {
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, &expression->comparison);
        place_operand(expression, &comparison.operands[0]);
        place_operand(expression, &comparison.operands[1]);
        expression->comparison = comparison;
    }
    lua_settop(thread, top);
}

static Landmarks find_landmarks(Activation *activation, lua_State *thread) {
    Landmarks landmarks = {0};
    for (;;) {
        const char *name = activation_local_name(activation, thread, landmarks.local_count + 1);
        if (!name || activation_is_temporary(name)) {
            return landmarks;
        }
        landmarks.last_local = name;
        landmarks.local_count++;
    }
}

static int plan(lua_State *thread) {
    Task *task = lua_touserdata(thread, 1);
    Expression *expression = task->expression;
    const char *obstacle =
        compat_varargs_obstacle(task->activation.frame.thread, &task->activation.record);
    if (expression->has_varargs && obstacle) {
        luaL_error(thread, "%s", obstacle);
    }

    bool can_reuse = expression->is_planned;
    expression->is_planned = expression->has_globals = expression->has_upvalues = false;
    expression->has_outer = false;
    expression->checked_site = 0;
    expression->parameter_count = 0;
    for (size_t index = 0; index < expression->names.count; index++) {
        Name *name = &expression->names.items[index];
        NameOrigin origin = locate(task, thread, name);
        can_reuse &= (origin == ORIGIN_GLOBAL) == (name->origin == ORIGIN_GLOBAL);
        name->origin = origin;
        expression->parameter_count += origin != ORIGIN_GLOBAL;
        expression->has_upvalues |= origin == ORIGIN_UPVALUE;
        expression->has_outer |= origin == ORIGIN_OUTER;
    }
    expression->landmarks = find_landmarks(&task->activation, thread);
    if (!can_reuse) {
        push_compiled(expression, thread);
        plan_comparison(expression, thread);
        compat_raw_set_pointer(thread, LUA_REGISTRYINDEX, expression);
    }
    expression->is_planned = true;
    return 0;
}

/* ---- Running ---- */

/* Runs `function` in protected mode on the spare coroutine, and moves any error to `thread`. A call
 * on `thread` itself would spoil LuaJIT's record of its top frame. */
static bool protect(lua_State *thread, lua_Debug *frame, lua_CFunction function, Task task) {
    lua_State *spare = task.expression->evaluator->debuggee->spare_thread;
    task.activation = (Activation){.frame = {thread, 0}, .record = *frame};
    lua_getinfo(thread, "Sl", &task.activation.record);
    bool succeeded = compat_protect(spare, function, &task) == LUA_OK;
    if (!succeeded) {
        lua_xmove(spare, thread, 1);
    }
    return succeeded;
}

static int fetch_outer(lua_State *spare) {
    Task *task = lua_touserdata(spare, 1);
    Variable variable = variable_find_outer(&task->activation, spare, task->name);
    variable_push(&variable, spare, task->name);
    lua_xmove(spare, task->activation.frame.thread, 1);
    return 0;
}

static int check_locals_kept(lua_State *spare) {
    Task *task = lua_touserdata(spare, 1);
    for (size_t index = 0; index < task->expression->names.count; index++) {
        const Name *name = &task->expression->names.items[index];
        if (name->origin == ORIGIN_LOCAL) {
            activation_check_kept(&task->activation, spare, name->index);
        }
    }
    return 0;
}

/* An error, unlike a breakpoint, can come straight from code that drops locals. */
static bool may_read_dropped(const Expression *expression, const Hit *hit) {
    const Engine *engine = expression->evaluator->debuggee->engine;
    bool is_possible = hit->subject_index != 0;
    for (size_t index = 0; !is_possible && index < expression->names.count; index++) {
        const Name *name = &expression->names.items[index];
        is_possible = name->origin == ORIGIN_LOCAL &&
                      engine_is_local_in_doubt(engine, hit->frame.thread, hit->record, name->index);
    }
    return is_possible;
}

/* A parameter is checked by its name as it is fetched, which leaves the names that could have come
 * into scope since the plan was made. */
static bool is_same_scope(const Expression *expression, lua_State *thread, lua_Debug *frame) {
    const Landmarks *landmarks = &expression->landmarks;
    const char *next_local = lua_getlocal(thread, frame, landmarks->local_count + 1);
    if (next_local && !activation_is_temporary(next_local)) {
        return false;
    }
    if (!expression->has_globals && !expression->has_outer) {
        return true;
    }
    return frame->linedefined == expression->first_line &&
           frame->lastlinedefined == expression->last_line &&
           (landmarks->local_count == 0 ||
            compat_get_named_local(thread, frame, landmarks->local_count) == landmarks->last_local);
}

/* Names are so short that calling strcmp would take a tenth of a run. */
static bool is_same_name(const char *left, const char *right) {
    while (*left && *left == *right) {
        left++;
        right++;
    }
    return *left == *right;
}

/* `function` is the stack slot of the frame's function. */
__attribute__((always_inline)) static inline Outcome
push_parameters(Expression *expression, const Hit *hit, int function, bool is_checked) {
    lua_State *thread = hit->frame.thread;
    lua_Debug *frame = hit->record;
    for (size_t index = 0; index < expression->names.count; index++) {
        const Name *name = &expression->names.items[index];
        if (name->origin == ORIGIN_GLOBAL) {
            continue;
        }
        if (name->origin == ORIGIN_LOCAL && is_checked) {
            compat_push_hooked_local(thread, frame, name->index);
        } else if (name->origin == ORIGIN_LOCAL || name->origin == ORIGIN_UPVALUE) {
            const char *found = name->origin == ORIGIN_LOCAL
                                    ? compat_get_named_local(thread, frame, name->index)
                                    : lua_getupvalue(thread, function, name->index);
            if (!found || (!is_checked && !is_same_name(found, name->spelling))) {
                return OUTCOME_REPLAN;
            }
        } else if (name->origin == ORIGIN_SUBJECT) {
            lua_pushvalue(thread, hit->subject_index);
        } else if (!protect(thread, frame, fetch_outer,
                            (Task){.expression = expression, .name = name->spelling})) {
            return OUTCOME_ERROR;
        }
    }
    return OUTCOME_VALUE;
}

static int push_varargs(lua_State *thread, lua_Debug *frame) {
    int count = 0;
    while (lua_checkstack(thread, LUA_MINSTACK) && lua_getlocal(thread, frame, -(count + 1))) {
        count++;
    }
    return count;
}

static bool call(Expression *expression, lua_State *thread, int argument_count) {
    Evaluator *evaluator = expression->evaluator;
    if (budget_call_expression(&evaluator->budget, thread, argument_count, RUN_MILLISECONDS) ==
        LUA_OK) {
        return true;
    }
    expression->expired_runs += budget_has_expired(&evaluator->budget);
    return false;
}

/* It leaves `false` on top of the stack if so, and otherwise nothing. An outer local is too dear to
 * fetch twice. */
static bool is_plainly_false(Expression *expression, const Hit *hit, int function,
                             bool is_checked) {
    lua_State *thread = hit->frame.thread;
    if (expression->comparison.relation == RELATION_NONE || expression->has_outer ||
        (LUA_VERSION_NUM == 501 && may_read_dropped(expression, hit))) {
        return false;
    }
    int base = lua_gettop(thread);
    if (push_parameters(expression, hit, function, is_checked) == OUTCOME_VALUE) {
        if (expression->has_globals && !has_environment_parameter(expression)) {
            compat_push_default_environment(thread, function);
        }
        if (comparison_is_false(&expression->comparison, thread, base)) {
            expression->checked_site = hit->site;
            lua_pushboolean(thread, false);
            return true;
        }
    }
    lua_settop(thread, base);
    return false;
}

static Outcome attempt(Expression *expression, const Hit *hit) {
    lua_State *thread = hit->frame.thread;
    lua_Debug *frame = hit->record;
    bool is_checked = hit->site != 0 && hit->site == expression->checked_site;
    if (!is_checked && !is_same_scope(expression, thread, frame)) {
        return OUTCOME_REPLAN;
    }
    /* On Lua 5.1 the compiled function borrows the frame's environment for the call. */
    bool borrows = !COMPAT_HAS_ENV_VARIABLE && expression->has_globals;
    int function = 0;
    if (expression->has_upvalues || borrows) {
        lua_getinfo(thread, "f", frame);
        function = lua_gettop(thread);
    }
    if (is_plainly_false(expression, hit, function, is_checked)) {
        return OUTCOME_VALUE;
    }
    if (compat_raw_get_pointer(thread, LUA_REGISTRYINDEX, expression) != LUA_TFUNCTION) {
        return OUTCOME_ERROR;
    }
    if (borrows) {
        lua_pushvalue(thread, -1);
    }
    Outcome outcome = push_parameters(expression, hit, function, is_checked);
    if (outcome != OUTCOME_VALUE) {
        return outcome;
    }
    if (LUA_VERSION_NUM == 501 && may_read_dropped(expression, hit) &&
        !protect(thread, frame, check_locals_kept, (Task){.expression = expression})) {
        return OUTCOME_ERROR;
    }
    expression->checked_site = hit->site;
    int vararg_count = expression->has_varargs ? push_varargs(thread, frame) : 0;

    if (borrows) {
        compat_push_default_environment(thread, function);
        compat_set_chunk_environment(thread, function + 1);
    }
    bool has_value = call(expression, thread, expression->parameter_count + vararg_count);
    if (borrows) {
        compat_push_globals(thread);
        compat_set_chunk_environment(thread, function + 1);
    }
    return has_value ? OUTCOME_VALUE : OUTCOME_ERROR;
}

static bool make_room(const Expression *expression, lua_State *thread) {
    if (lua_checkstack(thread, (int)expression->names.count + LUA_MINSTACK)) {
        return true;
    }
    lua_pushnil(thread);
    return false;
}

bool expression_is_given_up(const Expression *expression) {
    return expression->expired_runs >= EXPIRED_RUN_LIMIT;
}

static bool replan(Expression *expression, const Hit *hit) {
    lua_State *thread = hit->frame.thread;
    Task task = {.expression = expression, .has_subject = hit->subject_index != 0};
    if (!make_room(expression, thread) || !protect(thread, hit->record, plan, task)) {
        return false;
    }
    expression->first_line = hit->record->linedefined;
    expression->last_line = hit->record->lastlinedefined;
    return true;
}

bool expression_run(Expression *expression, const Hit *hit) {
    if (expression->names.count > FREE_ARGUMENT_SLOTS &&
        !make_room(expression, hit->frame.thread)) {
        return false;
    }
    /* One call of `attempt` lets the compiler put it in line. */
    for (bool is_new_plan = false;; is_new_plan = true) {
        Outcome outcome = expression->is_planned ? attempt(expression, hit) : OUTCOME_REPLAN;
        if (outcome != OUTCOME_REPLAN || is_new_plan || !replan(expression, hit)) {
            return outcome == OUTCOME_VALUE;
        }
    }
}
