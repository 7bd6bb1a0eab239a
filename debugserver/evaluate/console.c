#include <limits.h>
#include <string.h>

#include "evaluate/evaluate.h"
#include "evaluate/requests.h"
#include "inspect/exact.h"
#include "inspect/requests.h"
#include "syntax/tokens.h"

enum {
    /* Bytes of a string that the console shows. The clipboard gets all of it. */
    CONSOLE_STRING_LIMIT = 64 << 10,
    /* Results that are spelled out in one line. All of them are its children. */
    SHOWN_RESULT_LIMIT = 32,
    /* The most results that a response carries as exact values. */
    EXACT_RESULT_LIMIT = 100 * 1000,
};

/* The expression in a form that `.name` can follow, or "" if reading it again could have effects.
 */
static const char *path_of(Request *request, const char *expression) {
    Tokens tokens = tokens_open(expression, strlen(expression));
    if (!tokens_next(&tokens) || tokens.kind != TOKEN_VARIABLE)
        return "";
    Text *path = inspector_scratch(request, SCRATCH_PATH);
    int depth = 0;
    do {
        depth += tokens_at(&tokens, "[") - tokens_at(&tokens, "]");
        bool is_literal = tokens.kind == TOKEN_STRING || tokens.kind == TOKEN_NUMBER;
        bool is_name = tokens.kind == TOKEN_VARIABLE || tokens.kind == TOKEN_FIELD;
        if (!is_name && !(is_literal && depth > 0) && !tokens_at(&tokens, ".") &&
            !tokens_at(&tokens, "[") && !tokens_at(&tokens, "]"))
            return "";
        text_append(path, tokens.start, tokens.length);
    } while (tokens_next(&tokens));
    return text_string(path);
}

static Handle handle_in(const Frame *scope, const char *path) {
    return (Handle){.kind = HANDLE_VALUE, .frame = scope ? *scope : (Frame){0}, .path = path};
}

/* The results are the whole stack. */
static void present_several(Presenter *presenter, const Frame *scope, int count) {
    Request *request = presenter->request;
    lua_State *thread = request->thread;
    Text *text = inspector_scratch(request, SCRATCH_VALUE);
    if (presenter->preview.string_limit > CONSOLE_STRING_LIMIT)
        presenter->preview.string_limit = CONSOLE_STRING_LIMIT;
    lua_createtable(thread, count, 0);
    for (int index = 1; index <= count; index++) {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, -2, index);
        if (index <= SHOWN_RESULT_LIMIT) {
            text_append_string(text, index > 1 ? ", " : "");
            preview_value(&presenter->preview, text, thread, index);
        }
    }
    if (count > SHOWN_RESULT_LIMIT)
        text_format(text, ", … (%d values)", count);
    cJSON_AddStringToObject(request->body, "result", text_string(text));
    present_integer(request->body, "variablesReference",
                    count ? inspector_add(request, handle_in(scope, ""), -1) : 0);
    lua_pop(thread, 1);
}

static void add_exact_results(Presenter *presenter, int count) {
    if (count > EXACT_RESULT_LIMIT)
        luaL_error(presenter->request->thread, "more than %d results", EXACT_RESULT_LIMIT);
    cJSON *values = cJSON_AddArrayToObject(presenter->request->body, "values");
    for (int index = 1; index <= count; index++)
        exact_encode(presenter, json_append_object(values), index);
}

static EvaluationMode apply_context(Preview *preview, const char *context) {
    if (strcmp(context, "hover") == 0)
        return EVALUATE_READ_ONLY;
    if (strcmp(context, "watch") == 0)
        return EVALUATE_EXPRESSION;
    bool is_copy = strcmp(context, "clipboard") == 0 || strcmp(context, "variables") == 0;
    preview->string_limit = is_copy ? WHOLE_STRING_LIMIT : CONSOLE_STRING_LIMIT;
    preview->keys_left = INT_MAX / 2;
    return is_copy ? EVALUATE_EXPRESSION : EVALUATE_COMMAND;
}

bool handle_evaluate(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *expression = argument_required_string(arguments, "expression");
    Presenter presenter = presenter_create(request, arguments);
    EvaluationMode mode =
        apply_context(&presenter.preview, argument_string(arguments, "context", "repl"));
    inspector_check(request);

    Frame frame;
    const Frame *scope = evaluate_scope(request, &frame);
    lua_settop(request->thread, 0);
    int count = evaluate(request, scope, expression, mode);
    if (count == 1)
        present_value(&presenter, request->body, "result",
                      handle_in(scope, path_of(request, expression)), -1);
    else
        present_several(&presenter, scope, count);
    if (presenter.exact)
        add_exact_results(&presenter, count);
    return true;
}

bool handle_set_expression(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *expression = argument_required_string(arguments, "expression");
    const char *value = argument_required_string(arguments, "value");
    Presenter presenter = presenter_create(request, arguments);
    inspector_check(request);

    /* Each side is evaluated once. The newlines end any comment in them. */
    const char *assignment = lua_pushfstring(
        request->thread,
        "local assigned_value_ = (%s\n); %s\n= assigned_value_ return assigned_value_",
        evaluate_spell_number(value), expression);
    Frame frame;
    const Frame *scope = evaluate_scope(request, &frame);
    if (evaluate(request, scope, assignment, EVALUATE_COMMAND) != 1)
        return request_fail(request, "'%s' cannot be assigned to", expression);
    present_value(&presenter, request->body, "value",
                  handle_in(scope, path_of(request, expression)), -1);
    request->after_response = variables_invalidate;
    return true;
}
