#include <limits.h>
#include <string.h>

#include "core/evaluate/cdata.h"
#include "core/evaluate/console_locals.h"
#include "core/evaluate/evaluate.h"
#include "core/evaluate/keys.h"
#include "core/evaluate/variable.h"
#include "core/inspect/inspector.h"
#include "engine/compat/ffi_type.h"
#include "syntax/tokens.h"

enum {
    /* VS Code asks once, and narrows that list as the user types on, so it should be whole. */
    COMPLETION_LIMIT = 30 * 1000,
    /* Of more names than that. It asks again once none of these fits. */
    SAMPLE_SIZE = 100,
    /* An __index chain can be a cycle. */
    INHERITANCE_LIMIT = 16,
};

typedef struct Completion {
    Evaluator *evaluator;
    lua_State *thread;
    Frame frame;
    const char *prefix; /* The part of the name that has been typed. */
    size_t prefix_length;
    bool wants_method;
    int *found_count;
    int found; /* The stack slot of a table from each name to its kind. */
} Completion;

/* The start of a path such as a.b[1].c that ends at `end`. */
static const char *find_path(const char *line, const char *end) {
    int depth = 0;
    for (; end > line; end--) {
        char byte = end[-1];
        bool is_concatenation = byte == '.' && end - line > 1 && end[-2] == '.';
        depth += (byte == ']') - (byte == '[');
        if (depth < 0 || (depth == 0 && byte != '[' && !tokens_is_name_byte(byte) &&
                          (byte != '.' || is_concatenation))) {
            break;
        }
    }
    return end;
}

/* Pops the value that the name has. The first offer of a name wins, as the innermost does. */
static void offer(const Completion *completion, const char *name, size_t length, const char *kind) {
    lua_State *thread = completion->thread;
    bool is_function = lua_isfunction(thread, -1);
    lua_pop(thread, 1);
    if (strncmp(name, completion->prefix, completion->prefix_length) != 0 ||
        !tokens_is_name(name, length) || (completion->wants_method && !is_function)) {
        return;
    }
    if (compat_raw_get_field(thread, completion->found, name) == LUA_TNIL) {
        lua_pushstring(thread, !is_function               ? kind
                               : completion->wants_method ? "method"
                                                          : "function");
        lua_setfield(thread, completion->found, name);
        ++*completion->found_count;
    }
    lua_pop(thread, 1);
}

/* Offers the keys of the value on top of the stack, and of the tables that it inherits from. */
static void offer_fields(const Completion *completion, const char *kind) {
    lua_State *thread = completion->thread;
    int record = lua_type(thread, -1) == COMPAT_TYPE_CDATA ? cdata_examine(thread, -1).record : 0;
    if (record) {
        ffi_type_push_fields(thread, record);
    }
    for (int depth = 0; depth < INHERITANCE_LIMIT; depth++) {
        int table = lua_gettop(thread);
        for (lua_pushnil(thread); lua_istable(thread, table) &&
                                  *completion->found_count <= COMPLETION_LIMIT &&
                                  lua_next(thread, table);) {
            size_t length = 0;
            bool is_string = lua_type(thread, -2) == LUA_TSTRING;
            const char *name = is_string ? lua_tolstring(thread, -2, &length) : "";
            offer(completion, name, length, kind);
        }
        lua_settop(thread, table);
        if (!luaL_getmetafield(thread, table, "__index")) {
            return;
        }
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

static void offer_console_locals(const Completion *completion) {
    lua_State *thread = completion->thread;
    bool has_any = console_locals_push(completion->evaluator);
    for (lua_pushnil(thread); has_any && lua_next(thread, -2);) {
        lua_call(thread, 0, 1);
        const char *name = lua_tostring(thread, -2);
        offer(completion, name, strlen(name), "variable");
    }
}

static void offer_variables(const Completion *completion) {
    lua_State *thread = completion->thread;
    offer_console_locals(completion);
    Activation activation;
    if (!completion->frame.thread || !activation_open(&activation, completion->frame)) {
        compat_push_globals(thread);
        offer_fields(completion, "variable");
        return;
    }
    const char *name;
    for (int index = 1; (name = activation_push_local(&activation, thread, index)); index++) {
        offer(completion, name, strlen(name), "variable");
    }
    activation_push_function(&activation, thread);
    for (int index = 1; lua_isfunction(thread, -1) && (name = lua_getupvalue(thread, -1, index));
         index++) {
        offer(completion, name, strlen(name), "variable");
    }
    variable_push_environment(completion->evaluator->debuggee, &activation);
    offer_fields(completion, "variable");
}

static int offer_members_unprotected(lua_State *thread) {
    Completion completion = *(const Completion *)lua_touserdata(thread, 1);
    completion.found = 3;
    if (evaluate(completion.evaluator, completion.frame, lua_tostring(thread, 2),
                 EVALUATE_READ_ONLY) == 1) {
        offer_fields(&completion, "field");
    }
    return 0;
}

/* A path that cannot be evaluated has no members, which is no error while typing. */
static void offer_members(Completion *completion, const char *line) {
    lua_State *thread = completion->thread;
    const char *end = completion->prefix - 1;
    const char *start = find_path(line, end);
    lua_pushcfunction(thread, offer_members_unprotected);
    lua_pushlightuserdata(thread, completion);
    lua_pushlstring(thread, start, (size_t)(end - start));
    lua_pushvalue(thread, completion->found);
    (void)lua_pcall(thread, 3, 0, 0);
}

static void visit_found(const Completion *completion, CompletionVisitor *visit, void *context) {
    lua_State *thread = completion->thread;
    int limit = *completion->found_count > COMPLETION_LIMIT ? SAMPLE_SIZE : INT_MAX;
    int count = keys_push_sorted(thread, completion->found, limit, KEYS_PLAIN);
    for (int position = 1; position <= count; position++) {
        lua_rawgeti(thread, -1, position);
        const char *name = lua_tostring(thread, -1);
        lua_rawget(thread, completion->found);
        visit(context, completion->prefix, name, lua_tostring(thread, -1));
        lua_pop(thread, 1);
    }
}

void inspector_complete(Inspector *inspector, int frame_id, const char *line, const char *cursor,
                        CompletionVisitor *visit, void *context) {
    const char *prefix = cursor;
    while (prefix > line && tokens_is_name_byte(prefix[-1])) {
        prefix--;
    }
    bool after_colon = prefix > line && prefix[-1] == ':';
    bool after_dot = prefix > line && prefix[-1] == '.' && (prefix - line < 2 || prefix[-2] != '.');

    lua_newtable(inspector->thread);
    Completion completion = {
        .evaluator = inspector->evaluator,
        .thread = inspector->thread,
        .frame = stack_find_frame(inspector->evaluator->stack, frame_id),
        .prefix = prefix,
        .prefix_length = (size_t)(cursor - prefix),
        .wants_method = after_colon,
        .found_count = &(int){0},
        .found = lua_gettop(inspector->thread),
    };
    if (after_dot || after_colon) {
        offer_members(&completion, line);
    } else {
        offer_variables(&completion);
        offer_keywords(&completion);
    }
    visit_found(&completion, visit, context);
}
