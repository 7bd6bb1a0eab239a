#include "core/inspect/debug_library.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "core/evaluate/evaluate.h"
#include "core/inspect/presenter.h"
#include "platform/c_locale.h"

/* ---- Subjects ---- */

static bool is_function(const Subject *subject) {
    return subject->reference || subject->expression;
}

static Frame find_frame(Inspector *inspector, const Subject *subject) {
    lua_State *thread = inspector->thread;
    const Stack *stack = inspector->evaluator->stack;
    if (!stack->stop) {
        luaL_error(thread, "a frame can be used only while the program is stopped");
    }
    if (subject->coroutine) {
        handle_find(inspector, subject->coroutine);
        if (!lua_isthread(thread, -1)) {
            luaL_error(thread, "reference %d is not a coroutine", subject->coroutine);
        }
        return (Frame){lua_tothread(thread, -1), subject->level};
    }
    if (subject->level == 0) {
        luaL_error(thread, "levels count from 1, the function that stopped");
    }
    if (subject->frame_id != NO_FRAME) {
        return stack_find_frame(stack, subject->frame_id);
    }
    Frame frame = stack_find_frame(stack, TOP_FRAME);
    frame.level += subject->level < INT_MAX / 2 ? subject->level - 1 : INT_MAX / 2;
    return frame;
}

static Activation open_frame(Inspector *inspector, Frame frame) {
    Activation activation;
    if (!activation_open(&activation, frame)) {
        luaL_error(inspector->thread, "level out of range");
    }
    return activation;
}

/* Gives the frame in which the subject's expressions are evaluated. */
static Frame push_function(Inspector *inspector, const Subject *subject) {
    lua_State *thread = inspector->thread;
    bool has_frame = !is_function(subject) || subject->frame_id != NO_FRAME;
    Frame frame = has_frame ? find_frame(inspector, subject) : (Frame){0};
    if (!is_function(subject)) {
        Activation activation = open_frame(inspector, frame);
        activation_push_function(&activation, thread);
        return frame;
    }
    if (subject->reference) {
        handle_find(inspector, subject->reference);
    } else {
        evaluate_value(inspector->evaluator, frame, subject->expression);
    }
    if (!lua_isfunction(thread, -1)) {
        luaL_error(thread, "expected a function, got %s", luaL_typename(thread, -1));
    }
    return frame;
}

/* ---- Exact values ---- */

static void push_integer(lua_State *thread, const char *digits) {
    char *end;
    errno = 0;
    long long integer = strtoll(digits, &end, 10);
    if (errno || end == digits || *end) {
        luaL_error(thread, "'%s' is not a 64-bit integer", digits);
    }
    if (!COMPAT_HAS_INTEGERS && (long double)(double)integer != (long double)integer) {
        luaL_error(thread, "this Lua cannot hold the integer %s exactly", digits);
    }
    lua_pushinteger(thread, (lua_Integer)integer);
}

static void push_float(lua_State *thread, const char *digits) {
    char *end;
    Locale locale = c_locale_enter();
    double number = strtod(digits, &end);
    c_locale_leave(locale);
    if (end == digits || *end) {
        luaL_error(thread, "'%s' is not a number", digits);
    }
    lua_pushnumber(thread, number);
}

static void push_exact(Inspector *inspector, const ExactValue *value, Frame frame) {
    lua_State *thread = inspector->thread;
    switch (value->kind) {
    case EXACT_NIL:
        lua_pushnil(thread);
        break;
    case EXACT_BOOLEAN:
        lua_pushboolean(thread, value->boolean);
        break;
    case EXACT_INTEGER:
        push_integer(thread, value->bytes);
        break;
    case EXACT_FLOAT:
        push_float(thread, value->bytes);
        break;
    case EXACT_STRING:
        lua_pushlstring(thread, value->bytes, value->length);
        break;
    case EXACT_OBJECT:
        handle_find(inspector, value->reference);
        break;
    case EXACT_EXPRESSION:
        evaluate_value(inspector->evaluator, frame, value->bytes);
        break;
    }
}

static ExactValue present_top(Inspector *inspector, const Subject *subject) {
    Presenter presenter = presenter_create(inspector, subject->format);
    return present_exact(&presenter, SCRATCH_EXACT_VALUE, -1);
}

/* ---- getinfo ---- */

static int compare_lines(const void *one, const void *other) {
    return *(const int *)one - *(const int *)other;
}

/* Some releases crash when they are asked for the lines of stripped code. */
static void find_lines(lua_State *thread, lua_Debug *record, int function, FunctionInfo *info) {
    if (strcmp(record->source, "=?") == 0) {
        lua_newtable(thread);
    } else {
        lua_pushvalue(thread, function);
        lua_getinfo(thread, ">L", record);
    }
    int table = lua_gettop(thread);
    for (lua_pushnil(thread); lua_next(thread, table); lua_pop(thread, 1)) {
        info->line_count++;
    }
    int *lines = lua_newuserdata(thread, info->line_count * sizeof *lines);
    int *next = lines;
    for (lua_pushnil(thread); lua_next(thread, table); lua_pop(thread, 1)) {
        *next++ = (int)lua_tointeger(thread, -2);
    }
    qsort(lines, info->line_count, sizeof *lines, compare_lines);
    info->lines = lines;
}

/* Leaves the function on top of the stack. False when there is no such level. */
static bool fill_record(Inspector *inspector, const Subject *subject, Activation *activation) {
    lua_State *thread = inspector->thread;
    if (is_function(subject)) {
        const char *letters = lua_pushfstring(thread, ">%s", COMPAT_INFO_LETTERS);
        push_function(inspector, subject);
        lua_pushvalue(thread, -1);
        return lua_getinfo(thread, letters, &activation->record);
    }
    if (!activation_open(activation, find_frame(inspector, subject))) {
        return false;
    }
    activation_push_function(activation, thread);
    return lua_getinfo(activation->frame.thread, COMPAT_INFO_LETTERS, &activation->record);
}

FunctionInfo debug_get_info(Inspector *inspector, const Subject *subject, const char *letters,
                            void (*visit)(void *context, const char *name, const ExactValue *value),
                            void *context) {
    lua_State *thread = inspector->thread;
    letters = letters ? letters : lua_pushfstring(thread, "%sf", COMPAT_INFO_LETTERS);
    for (const char *letter = letters; *letter; letter++) {
        if (!strchr(COMPAT_INFO_LETTERS, *letter) && !strchr("fL", *letter)) {
            luaL_error(thread, "'what' has an invalid option");
        }
    }
    Activation activation = {0};
    FunctionInfo info = {.exists = fill_record(inspector, subject, &activation)};
    if (!info.exists) {
        return info;
    }
    int function = lua_gettop(thread);
    lua_newtable(thread);
    for (const char *letter = letters; *letter; letter++) {
        compat_add_info(thread, &activation.record, *letter);
    }
    if (strchr(letters, 'f')) {
        lua_pushvalue(thread, function);
        lua_setfield(thread, -2, "func");
    }
    for (lua_pushnil(thread); lua_next(thread, -2); lua_pop(thread, 1)) {
        ExactValue value = present_top(inspector, subject);
        visit(context, lua_tostring(thread, -2), &value);
    }
    if (strchr(letters, 'L') && lua_isfunction(thread, function) &&
        !lua_iscfunction(thread, function)) {
        find_lines(thread, &activation.record, function, &info);
    }
    return info;
}

/* ---- Locals and upvalues ---- */

/* No frame has that many slots, and Lua's arithmetic on such an index could overflow. */
static int checked_index(int index) {
    return index < INT_MIN / 2 || index > INT_MAX / 2 ? 0 : index;
}

static int select_local(Inspector *inspector, Activation *activation, DebugVariable query) {
    return query.name ? activation_find_local(activation, inspector->thread, query.name)
                      : checked_index(query.index);
}

/* The function is on top of the stack. */
static int select_upvalue(lua_State *thread, DebugVariable query) {
    if (query.name) {
        return activation_find_upvalue(thread, -1, query.name);
    }
    return lua_isfunction(thread, -1) && query.index > 0 ? checked_index(query.index) : 0;
}

static DebugVariable with_value(Inspector *inspector, const Subject *subject, const char *name,
                                int index) {
    return (DebugVariable){name, index,
                           .value = name ? present_top(inspector, subject) : (ExactValue){0}};
}

DebugVariable debug_get_local(Inspector *inspector, const Subject *subject, DebugVariable query) {
    Activation activation = open_frame(inspector, find_frame(inspector, subject));
    int index = select_local(inspector, &activation, query);
    if (query.is_dropped && activation_is_dropped(&activation, inspector->thread, index)) {
        return (DebugVariable){activation_local_name(&activation, inspector->thread, index), index,
                               .is_dropped = true};
    }
    activation_check_kept(&activation, inspector->thread, index);
    const char *name = index ? activation_push_local(&activation, inspector->thread, index) : NULL;
    return with_value(inspector, subject, name, index);
}

DebugVariable debug_set_local(Inspector *inspector, const Subject *subject, DebugVariable query) {
    Activation activation = open_frame(inspector, find_frame(inspector, subject));
    int index = select_local(inspector, &activation, query);
    push_exact(inspector, &query.value, activation.frame);
    const char *name = index ? activation_set_local(&activation, inspector->thread, index) : NULL;
    return (DebugVariable){name, .index = index};
}

DebugVariable debug_get_upvalue(Inspector *inspector, const Subject *subject, DebugVariable query) {
    push_function(inspector, subject);
    int index = select_upvalue(inspector->thread, query);
    const char *name = index ? lua_getupvalue(inspector->thread, -1, index) : NULL;
    return with_value(inspector, subject, name, index);
}

DebugVariable debug_set_upvalue(Inspector *inspector, const Subject *subject, DebugVariable query) {
    Frame frame = push_function(inspector, subject);
    int index = select_upvalue(inspector->thread, query);
    push_exact(inspector, &query.value, frame);
    const char *name = index ? compat_set_upvalue(inspector->thread, -2, index) : NULL;
    return (DebugVariable){name, .index = index};
}

ExactValue debug_traceback(Inspector *inspector, const Subject *subject, const char *message) {
    Frame frame = find_frame(inspector, subject);
    compat_push_traceback(inspector->thread, frame.thread, message, frame.level);
    return present_top(inspector, subject);
}
