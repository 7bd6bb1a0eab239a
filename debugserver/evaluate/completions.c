#include <limits.h>
#include <string.h>

#include "evaluate/evaluate.h"
#include "evaluate/requests.h"
#include "evaluate/variable.h"
#include "inspect/keys.h"
#include "inspect/present.h"
#include "session/client.h"
#include "syntax/tokens.h"
#include "text/array.h"

enum {
    /* More than anyone scrolls through; typing on narrows the list. */
    COMPLETION_LIMIT = 500,
    /* An __index chain can be a cycle. */
    INHERITANCE_LIMIT = 16,
};

/* Editors count columns in different units. */
typedef enum ColumnUnit {
    UNIT_UTF16,
    UNIT_BYTE,
    UNIT_CHARACTER,
} ColumnUnit;

typedef struct Completion {
    Request *request;
    lua_State *thread;
    const char *prefix; /* The part of the name that has been typed. */
    size_t prefix_length;
    bool wants_method;
    int found; /* The stack slot of a table from each name to its kind. */
} Completion;

static int width_of(char byte, ColumnUnit unit) {
    if (unit == UNIT_BYTE)
        return 1;
    if ((byte & 0xC0) == 0x80)
        return 0;
    return unit == UNIT_UTF16 && (byte & 0xF8) == 0xF0 ? 2 : 1;
}

static int measure(const char *start, const char *end, ColumnUnit unit) {
    int width = 0;
    for (; start < end; start++)
        width += width_of(*start, unit);
    return width;
}

/* The cursor is nearly always at the end of the line, which gives the unit away. */
static const char *find_cursor(const char *line, int column, ColumnUnit *unit) {
    const char *end = line + strcspn(line, "\r\n");
    for (*unit = UNIT_UTF16; *unit <= UNIT_CHARACTER; ++*unit) {
        if (measure(line, end, *unit) == column)
            return end;
    }
    *unit = UNIT_UTF16;
    const char *cursor = line;
    for (; cursor < end && column >= width_of(*cursor, *unit); cursor++)
        column -= width_of(*cursor, *unit);
    return cursor;
}

static const char *find_line(const char *text, int line) {
    for (; line > 1 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    return text;
}

/* The start of a path such as a.b[1].c that ends at `end`. */
static const char *find_path(const char *line, const char *end) {
    int depth = 0;
    for (; end > line; end--) {
        char byte = end[-1];
        bool is_concatenation = byte == '.' && end - line > 1 && end[-2] == '.';
        depth += (byte == ']') - (byte == '[');
        if (depth < 0 || (depth == 0 && byte != '[' && !tokens_is_name_byte(byte) &&
                          (byte != '.' || is_concatenation)))
            break;
    }
    return end;
}

/* Pops the value that the name has. The first offer of a name wins, as the innermost does. */
static void offer(const Completion *completion, const char *name, size_t length, const char *kind) {
    lua_State *thread = completion->thread;
    bool is_function = lua_isfunction(thread, -1);
    lua_pop(thread, 1);
    if (strncmp(name, completion->prefix, completion->prefix_length) != 0 ||
        !tokens_is_name(name, length) || (completion->wants_method && !is_function))
        return;
    if (compat_raw_get_field(thread, completion->found, name) == LUA_TNIL) {
        lua_pushstring(thread, !is_function               ? kind
                               : completion->wants_method ? "method"
                                                          : "function");
        lua_setfield(thread, completion->found, name);
    }
    lua_pop(thread, 1);
}

/* Offers the keys of the value on top of the stack, and of the tables that it inherits from. */
static void offer_fields(const Completion *completion, const char *kind) {
    lua_State *thread = completion->thread;
    for (int depth = 0; depth < INHERITANCE_LIMIT; depth++) {
        int table = lua_gettop(thread);
        for (lua_pushnil(thread); lua_istable(thread, table) && lua_next(thread, table);) {
            size_t length = 0;
            bool is_string = lua_type(thread, -2) == LUA_TSTRING;
            const char *name = is_string ? lua_tolstring(thread, -2, &length) : "";
            offer(completion, name, length, kind);
        }
        lua_settop(thread, table);
        if (!luaL_getmetafield(thread, table, "__index"))
            return;
        lua_replace(thread, table);
    }
}

static void offer_keywords(const Completion *completion) {
    for (const char *const *keyword = tokens_keywords; *keyword; keyword++) {
        if (completion->prefix_length > 0 &&
            strncmp(*keyword, completion->prefix, completion->prefix_length) == 0) {
            lua_pushliteral(completion->thread, "keyword");
            lua_setfield(completion->thread, completion->found, *keyword);
        }
    }
}

static void offer_variables(const Completion *completion, const Frame *scope) {
    lua_State *thread = completion->thread;
    Activation activation;
    if (!scope || !activation_open(&activation, *scope)) {
        compat_push_globals(thread);
        offer_fields(completion, "variable");
        return;
    }
    const char *name;
    for (int index = 1; (name = activation_push_local(&activation, thread, index)); index++)
        offer(completion, name, strlen(name), "variable");
    activation_push_function(&activation, thread);
    for (int index = 1; lua_isfunction(thread, -1) && (name = lua_getupvalue(thread, -1, index));
         index++)
        offer(completion, name, strlen(name), "variable");
    variable_push_environment(&activation, thread);
    offer_fields(completion, "variable");
}

static int offer_members_unprotected(lua_State *thread) {
    Completion completion = *(const Completion *)lua_touserdata(thread, 1);
    const Frame *scope = lua_touserdata(thread, 2);
    completion.found = 4;
    if (evaluate(completion.request, scope, lua_tostring(thread, 3), EVALUATE_READ_ONLY) == 1)
        offer_fields(&completion, "field");
    return 0;
}

/* A path that cannot be evaluated has no members, which is no error while typing. */
static void offer_members(Completion *completion, Frame *scope, const char *line) {
    lua_State *thread = completion->thread;
    const char *end = completion->prefix - 1;
    const char *start = find_path(line, end);
    lua_pushcfunction(thread, offer_members_unprotected);
    lua_pushlightuserdata(thread, completion);
    lua_pushlightuserdata(thread, scope);
    lua_pushlstring(thread, start, (size_t)(end - start));
    lua_pushvalue(thread, completion->found);
    (void)lua_pcall(thread, 4, 0, 0);
}

static void add_targets(const Completion *completion, int start) {
    lua_State *thread = completion->thread;
    cJSON *targets = cJSON_AddArrayToObject(completion->request->body, "targets");
    int count = keys_push_sorted(thread, completion->found, INT_MAX, KEYS_PLAIN);
    for (int position = 1; position <= count && position <= COMPLETION_LIMIT; position++) {
        cJSON *target = json_append_object(targets);
        lua_rawgeti(thread, -1, position);
        cJSON_AddStringToObject(target, "label", lua_tostring(thread, -1));
        lua_rawget(thread, completion->found);
        cJSON_AddStringToObject(target, "type", lua_tostring(thread, -1));
        present_integer(target, "start", start);
        present_integer(target, "length", (int)completion->prefix_length);
        lua_pop(thread, 1);
    }
}

bool handle_completions(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *text = argument_required_string(arguments, "text");
    argument_require(arguments, "column");
    int first_column = 1 + client_column_offset();
    int column = argument_count(arguments, "column", 0) - first_column;
    int line_number = argument_count(arguments, "line", 0);
    inspector_check(request);
    Frame frame;
    bool has_frame = evaluate_scope(request, &frame);

    ColumnUnit unit;
    const char *line =
        find_line(text, line_number < INT_MAX ? line_number - client_line_offset() : 1);
    const char *cursor = find_cursor(line, column, &unit);
    const char *prefix = cursor;
    while (prefix > line && tokens_is_name_byte(prefix[-1]))
        prefix--;
    bool after_colon = prefix > line && prefix[-1] == ':';
    bool after_dot = prefix > line && prefix[-1] == '.' && (prefix - line < 2 || prefix[-2] != '.');

    lua_newtable(request->thread);
    Completion completion = {request,     request->thread,
                             prefix,      (size_t)(cursor - prefix),
                             after_colon, lua_gettop(request->thread)};
    if (after_dot || after_colon) {
        offer_members(&completion, has_frame ? &frame : NULL, line);
    } else {
        offer_variables(&completion, has_frame ? &frame : NULL);
        offer_keywords(&completion);
    }
    add_targets(&completion, measure(line, prefix, unit) + first_column);
    return true;
}
