#include <limits.h>
#include <string.h>

#include "core/evaluate/evaluate.h"
#include "core/inspect/presenter.h"
#include "core/inspect/table_source.h"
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
static const char *path_of(Inspector *inspector, const char *expression) {
    Tokens tokens = tokens_open(expression, strlen(expression));
    if (!tokens_next(&tokens) || tokens.kind != TOKEN_VARIABLE) {
        return "";
    }
    Text *path = inspector_scratch(inspector, SCRATCH_PATH);
    int depth = 0;
    do {
        depth += tokens_at(&tokens, "[") - tokens_at(&tokens, "]");
        bool is_literal = tokens.kind == TOKEN_STRING || tokens.kind == TOKEN_NUMBER;
        bool is_name = tokens.kind == TOKEN_VARIABLE || tokens.kind == TOKEN_FIELD;
        if (!is_name && !(is_literal && depth > 0) && !tokens_at(&tokens, ".") &&
            !tokens_at(&tokens, "[") && !tokens_at(&tokens, "]")) {
            return "";
        }
        text_append(path, tokens.start, tokens.length);
    } while (tokens_next(&tokens));
    return text_string(path);
}

/* The results are the whole stack. */
static ValueView present_several(Presenter *presenter, Frame frame, int count) {
    Inspector *inspector = presenter->inspector;
    lua_State *thread = inspector->thread;
    Text *text = inspector_scratch(inspector, SCRATCH_VALUE);
    if (presenter->preview.string_limit > CONSOLE_STRING_LIMIT) {
        presenter->preview.string_limit = CONSOLE_STRING_LIMIT;
    }
    lua_createtable(thread, count, 0);
    for (int index = 1; index <= count; index++) {
        lua_pushvalue(thread, index);
        lua_rawseti(thread, -2, index);
        if (index <= SHOWN_RESULT_LIMIT) {
            text_append_string(text, index > 1 ? ", " : "");
            preview_value(&presenter->preview, text, thread, index);
        }
    }
    if (count > SHOWN_RESULT_LIMIT) {
        text_format(text, ", … (%d values)", count);
    }
    if (text->failed) {
        luaL_error(thread, "not enough memory");
    }
    int reference = count ? handle_add(inspector, (Handle){.frame = frame}, -1) : 0;
    lua_pop(thread, 1);
    return (ValueView){text_string(text), .reference = reference, .has_children = count > 0};
}

static ValueView present_result(Presenter *presenter, Frame frame, const char *text) {
    Handle handle = {.frame = frame, .path = path_of(presenter->inspector, text)};
    return present_value(presenter, handle, -1);
}

/* The reason for not running the expression is on top of the stack. */
static ValueView present_deferred(Inspector *inspector, Frame frame, const EvaluationQuery *query) {
    const char *reason = lua_tostring(inspector->thread, -1);
    Handle handle = {.kind = query->nests_lazy_result ? HANDLE_OFFER : HANDLE_DEFERRED,
                     .frame = frame,
                     .path = path_of(inspector, query->text)};
    lua_pushstring(inspector->thread, query->text);
    return (ValueView){reason, .reference = handle_add(inspector, handle, -1), .has_children = true,
                       .is_lazy = !query->nests_lazy_result};
}

static const char *table_source(const Presenter *presenter) {
    Inspector *inspector = presenter->inspector;
    Text *text = inspector_scratch(inspector, SCRATCH_VALUE);
    table_source_append(&presenter->preview, text, inspector->thread, -1);
    if (text->failed) {
        luaL_error(inspector->thread, "not enough memory");
    }
    return text_string(text);
}

static EvaluationMode apply_context(Preview *preview, EvaluationContext context) {
    if (context == CONTEXT_HOVER) {
        return EVALUATE_READ_ONLY;
    }
    if (context == CONTEXT_WATCH) {
        return EVALUATE_EXPRESSION;
    }
    bool is_copy = context == CONTEXT_CLIPBOARD;
    preview->string_limit = is_copy ? WHOLE_STRING_LIMIT : CONSOLE_STRING_LIMIT;
    preview->keys_left = INT_MAX / 2;
    return is_copy ? EVALUATE_EXPRESSION : EVALUATE_CONSOLE;
}

ValueView inspector_evaluate(Inspector *inspector, const EvaluationQuery *query,
                             void (*visit)(void *context, const ExactValue *result),
                             void *context) {
    Presenter presenter = presenter_create(inspector, query->format);
    EvaluationMode mode = apply_context(&presenter.preview, query->context);
    Frame frame = stack_find_frame(inspector->evaluator->stack, query->frame_id);
    lua_settop(inspector->thread, 0);
    int count = evaluate(inspector->evaluator, frame, query->text, mode);
    if (count == EVALUATE_REFUSED) {
        return present_deferred(inspector, frame, query);
    }
    ValueView view = count == 1 ? present_result(&presenter, frame, query->text)
                                : present_several(&presenter, frame, count);
    if (query->context == CONTEXT_CLIPBOARD && count == 1 && lua_istable(inspector->thread, -1)) {
        view.text = table_source(&presenter);
    }
    if (presenter.is_exact && count > EXACT_RESULT_LIMIT) {
        luaL_error(inspector->thread, "more than %d results", EXACT_RESULT_LIMIT);
    }
    for (int index = 1; presenter.is_exact && index <= count; index++) {
        ExactValue result = present_exact(&presenter, SCRATCH_EXACT_VALUE, index);
        visit(context, &result);
    }
    return view;
}

ValueView inspector_assign(Inspector *inspector, const EvaluationQuery *query, const char *value) {
    /* Each side is evaluated once. The newlines end any comment in them. */
    const char *assignment = lua_pushfstring(
        inspector->thread,
        "local assigned_value_ = (%s\n); %s\n= assigned_value_ return assigned_value_",
        evaluate_spell_number(value), query->text);
    Frame frame = stack_find_frame(inspector->evaluator->stack, query->frame_id);
    if (evaluate(inspector->evaluator, frame, assignment, EVALUATE_COMMAND) != 1) {
        luaL_error(inspector->thread, "'%s' cannot be assigned to", query->text);
    }
    Presenter presenter = presenter_create(inspector, query->format);
    return present_result(&presenter, frame, query->text);
}
