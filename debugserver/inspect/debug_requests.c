/* The moonstep/ requests, which give what Lua's debug library gives. See docs/protocol.md. */
#include <limits.h>
#include <string.h>

#include "evaluate/evaluate.h"
#include "inspect/exact.h"
#include "inspect/keys.h"
#include "inspect/requests.h"

/* What a request is about: a frame, or else the function on top of the stack. */
typedef struct Subject {
    Request *request;
    lua_State *thread;
    Arguments arguments;
    bool is_function;
    bool has_frame; /* A function has one if it came from an expression in a frame. */
    Frame frame;
} Subject;

static void find_frame(Subject *subject) {
    Request *request = subject->request;
    int level = argument_count(subject->arguments, "level", 1);
    int coroutine = argument_integer(subject->arguments, "coroutine", 0);
    inspector_check(request);
    if (!target_is_stopped(request->target))
        luaL_error(subject->thread, "a frame can be used only while the program is stopped");

    subject->has_frame = true;
    if (coroutine) {
        inspector_find(request, coroutine);
        if (!lua_isthread(subject->thread, -1))
            luaL_error(subject->thread, "reference %d is not a coroutine", coroutine);
        subject->frame = (Frame){lua_tothread(subject->thread, -1), level};
        return;
    }
    if (!request_frame(request, &subject->frame))
        inspector_check(request);
    if (level == 0)
        luaL_error(subject->thread, "levels count from 1, the function that stopped");
    if (!argument_is_present(subject->arguments, "frameId"))
        subject->frame.level += level < INT_MAX / 2 ? level - 1 : INT_MAX / 2;
}

static const Frame *scope_of(const Subject *subject) {
    return subject->has_frame ? &subject->frame : NULL;
}

static Subject find_frame_subject(Request *request) {
    Subject subject = {request, request->thread, request_arguments(request), false, false, {0}};
    find_frame(&subject);
    return subject;
}

static Subject find_subject(Request *request) {
    Subject subject = {request, request->thread, request_arguments(request), true, false, {0}};
    int reference = argument_integer(subject.arguments, "reference", 0);
    const char *expression = argument_string(subject.arguments, "expression", NULL);
    inspector_check(request);
    if (!reference && !expression)
        return find_frame_subject(request);

    if (argument_is_present(subject.arguments, "frameId"))
        find_frame(&subject);
    if (reference)
        inspector_find(request, reference);
    else
        evaluate_value(request, scope_of(&subject), expression);
    if (!lua_isfunction(subject.thread, -1))
        luaL_error(subject.thread, "expected a function, got %s",
                   luaL_typename(subject.thread, -1));
    return subject;
}

static Activation open_frame(const Subject *subject) {
    Activation activation;
    if (!activation_open(&activation, subject->frame))
        luaL_error(subject->thread, "level out of range");
    return activation;
}

static Presenter create_presenter(const Subject *subject) {
    Presenter presenter = presenter_create(subject->request, subject->arguments);
    inspector_check(subject->request);
    return presenter;
}

/* ---- getinfo ---- */

static void check_letters(lua_State *thread, const char *letters) {
    for (; *letters; letters++) {
        if (!strchr(COMPAT_INFO_LETTERS, *letters) && !strchr("fL", *letters))
            luaL_error(thread, "'what' has an invalid option");
    }
}

/* Some releases crash when they are asked for the lines of stripped code. */
static void add_active_lines(lua_State *thread, cJSON *info, lua_Debug *record, int function) {
    if (!lua_isfunction(thread, function) || lua_iscfunction(thread, function))
        return;
    cJSON *lines = cJSON_AddArrayToObject(info, "activelines");
    if (strcmp(record->source, "=?") == 0)
        return;
    lua_pushvalue(thread, function);
    lua_getinfo(thread, ">L", record);
    int table = lua_gettop(thread);
    int length = keys_sequence_length(thread, table);
    for (int line = 1; line <= length; line++) {
        lua_rawgeti(thread, table, line);
        if (!lua_isnil(thread, -1))
            cJSON_AddItemToArray(lines, cJSON_CreateNumber(line));
        lua_pop(thread, 1);
    }
    int count = keys_push_sorted(thread, table, INT_MAX, KEYS_PLAIN);
    for (int position = 1; position <= count; position++) {
        lua_rawgeti(thread, -1, position);
        cJSON_AddItemToArray(lines, cJSON_CreateNumber(lua_tonumber(thread, -1)));
        lua_pop(thread, 1);
    }
}

/* Leaves the function on top of the stack. False when there is no such level. */
static bool fill_record(const Subject *subject, Activation *activation) {
    if (subject->is_function) {
        const char *letters = lua_pushfstring(subject->thread, ">%s", COMPAT_INFO_LETTERS);
        lua_insert(subject->thread, -2);
        lua_pushvalue(subject->thread, -1);
        return lua_getinfo(subject->thread, letters, &activation->record);
    }
    if (!activation_open(activation, subject->frame))
        return false;
    activation_push_function(activation, subject->thread);
    return lua_getinfo(subject->frame.thread, COMPAT_INFO_LETTERS, &activation->record);
}

bool handle_getinfo(Request *request) {
    lua_State *thread = request->thread;
    Subject subject = find_subject(request);
    const char *letters = argument_string(subject.arguments, "what", NULL);
    Presenter presenter = create_presenter(&subject);
    check_letters(thread, letters ? letters : "");
    Activation activation = {0};
    if (!fill_record(&subject, &activation))
        return true;

    int function = lua_gettop(thread);
    lua_newtable(thread);
    for (const char *letter = letters ? letters : COMPAT_INFO_LETTERS; *letter; letter++)
        compat_add_info(thread, &activation.record, *letter);
    if (!letters || strchr(letters, 'f')) {
        lua_pushvalue(thread, function);
        lua_setfield(thread, -2, "func");
    }
    cJSON *info = cJSON_AddObjectToObject(request->body, "info");
    for (lua_pushnil(thread); lua_next(thread, -2); lua_pop(thread, 1))
        exact_encode(&presenter, cJSON_AddObjectToObject(info, lua_tostring(thread, -2)), -1);
    if (letters && strchr(letters, 'L'))
        add_active_lines(thread, info, &activation.record, function);
    return true;
}

/* ---- Locals and upvalues ---- */

/* A variable by its index, or else by its name. */
typedef struct Selector {
    int index;
    const char *name;
} Selector;

static Selector read_selector(const Subject *subject) {
    Selector selector = {0, argument_string(subject->arguments, "name", NULL)};
    if (!selector.name)
        selector.index = argument_required_integer(subject->arguments, "index");
    inspector_check(subject->request);
    /* No frame has that many slots, and Lua's arithmetic on such an index could overflow. */
    if (selector.index < INT_MIN / 2 || selector.index > INT_MAX / 2)
        selector.index = 0;
    return selector;
}

static int select_local(const Subject *subject, Activation *activation) {
    Selector selector = read_selector(subject);
    return selector.name ? activation_find_local(activation, subject->thread, selector.name)
                         : selector.index;
}

/* Leaves the function on top of the stack. */
static int select_upvalue(const Subject *subject) {
    if (!subject->is_function) {
        Activation activation = open_frame(subject);
        activation_push_function(&activation, subject->thread);
    }
    Selector selector = read_selector(subject);
    if (selector.name)
        return activation_find_upvalue(subject->thread, -1, selector.name);
    return lua_isfunction(subject->thread, -1) ? selector.index : 0;
}

static void push_new_value(const Subject *subject) {
    argument_require(subject->arguments, "value");
    exact_decode(subject->request, argument_object(subject->arguments, "value"), scope_of(subject));
}

/* `name` is NULL when there is no such variable. */
static bool report_name(const Subject *subject, const char *name, int index) {
    if (name) {
        cJSON_AddStringToObject(subject->request->body, "name", name);
        present_integer(subject->request->body, "index", index);
    }
    return true;
}

static bool report_value(const Subject *subject, const char *name, int index) {
    Presenter presenter = create_presenter(subject);
    report_name(subject, name, index);
    if (name)
        exact_encode(&presenter, cJSON_AddObjectToObject(subject->request->body, "value"), -1);
    return true;
}

bool handle_getlocal(Request *request) {
    Subject subject = find_frame_subject(request);
    Activation activation = open_frame(&subject);
    int index = select_local(&subject, &activation);
    const char *name = index ? activation_push_local(&activation, request->thread, index) : NULL;
    return report_value(&subject, name, index);
}

bool handle_setlocal(Request *request) {
    Subject subject = find_frame_subject(request);
    Activation activation = open_frame(&subject);
    int index = select_local(&subject, &activation);
    push_new_value(&subject);
    const char *name = index ? activation_set_local(&activation, request->thread, index) : NULL;
    return report_name(&subject, name, index);
}

bool handle_getupvalue(Request *request) {
    Subject subject = find_subject(request);
    int index = select_upvalue(&subject);
    const char *name = index > 0 ? lua_getupvalue(request->thread, -1, index) : NULL;
    return report_value(&subject, name, index);
}

bool handle_setupvalue(Request *request) {
    Subject subject = find_subject(request);
    int index = select_upvalue(&subject);
    push_new_value(&subject);
    const char *name = index > 0 ? compat_set_upvalue(request->thread, -2, index) : NULL;
    return report_name(&subject, name, index);
}

bool handle_traceback(Request *request) {
    Subject subject = find_frame_subject(request);
    const char *message = argument_string(subject.arguments, "message", NULL);
    Presenter presenter = create_presenter(&subject);
    compat_push_traceback(request->thread, subject.frame.thread, message, subject.frame.level);
    exact_encode(&presenter, cJSON_AddObjectToObject(request->body, "traceback"), -1);
    return true;
}
