#include "core/evaluate/condition.h"

#include <string.h>

#include "core/evaluate/evaluate.h"
#include "core/evaluate/expression.h"
#include "core/evaluate/preview.h"
#include "engine/compat/compat.h"
#include "syntax/tokens.h"
#include "text/array.h"
#include "text/encoding.h"

enum {
    /* Bytes of one string in a log message. */
    LOGGED_STRING_LIMIT = 64 << 10,
};

/* Literal text, and the expression that follows it, if any. */
typedef struct Part {
    size_t start;
    size_t length;
    Expression *expression;
} Part;

struct Condition {
    Evaluator *evaluator;
    Expression *expression; /* NULL in a message. */
    char *message;
    ARRAY(Part) parts;
    Text text; /* The last failure, or the last message filled in. */
};

Condition *condition_create(Evaluator *evaluator, const char *expression, const char *subject) {
    Condition *condition = calloc(1, sizeof *condition);
    if (!condition) {
        return NULL;
    }
    condition->evaluator = evaluator;
    condition->expression = expression_create(evaluator, expression, strlen(expression), subject);
    if (condition->expression) {
        return condition;
    }
    free(condition);
    return NULL;
}

/* The brace that closes the one at `open`, or NULL if there is none or nothing is between them. */
static const char *find_closing_brace(const char *open) {
    Tokens tokens = tokens_open(open, strlen(open));
    for (int depth = 0, count = 1; tokens_next(&tokens); count++) {
        depth += tokens_at(&tokens, "{") - tokens_at(&tokens, "}");
        if (depth == 0) {
            return count > 2 ? tokens.start : NULL;
        }
    }
    return NULL;
}

static bool add_part(Condition *condition, const char *start, const char *end,
                     Expression *expression) {
    Part part = {(size_t)(start - condition->message), (size_t)(end - start), expression};
    if (ARRAY_PUSH(&condition->parts, part)) {
        return true;
    }
    expression_destroy(expression, NULL);
    return false;
}

static bool split_message(Condition *condition) {
    const char *start = condition->message;
    const char *cursor = start;
    for (; *cursor; cursor++) {
        const char *close = *cursor == '{' ? find_closing_brace(cursor) : NULL;
        if (*cursor == '\\' && (cursor[1] == '{' || cursor[1] == '}')) {
            if (!add_part(condition, start, cursor, NULL)) {
                return false;
            }
            start = ++cursor;
        } else if (close) {
            Expression *expression = expression_create(condition->evaluator, cursor + 1,
                                                       (size_t)(close - cursor - 1), NULL);
            if (!expression || !add_part(condition, start, cursor, expression)) {
                return false;
            }
            cursor = close;
            start = close + 1;
        }
    }
    return add_part(condition, start, cursor, NULL);
}

Condition *condition_create_message(Evaluator *evaluator, const char *message) {
    Condition *condition = calloc(1, sizeof *condition);
    if (condition) {
        condition->evaluator = evaluator;
    }
    if (condition && (condition->message = strdup(message)) && split_message(condition)) {
        return condition;
    }
    condition_destroy(condition, NULL);
    return NULL;
}

void condition_destroy(Condition *condition, lua_State *thread) {
    if (!condition) {
        return;
    }
    expression_destroy(condition->expression, thread);
    for (size_t index = 0; index < condition->parts.count; index++) {
        expression_destroy(condition->parts.items[index].expression, thread);
    }
    ARRAY_FREE(&condition->parts);
    free(condition->message);
    text_free(&condition->text);
    free(condition);
}

bool condition_names(const Condition *condition, uint64_t name_hash) {
    bool is_named = condition->expression && expression_names(condition->expression, name_hash);
    for (size_t index = 0; index < condition->parts.count; index++) {
        const Expression *expression = condition->parts.items[index].expression;
        is_named |= expression && expression_names(expression, name_hash);
    }
    return is_named;
}

/* A value on its way to the spare coroutine, where its __tostring can run under a budget. */
typedef struct Description {
    const Evaluator *evaluator;
    Text *text;
    lua_State *holder; /* The value is on top of its stack. */
    bool is_error;
} Description;

static int describe_protected(lua_State *thread) {
    const Description *description = lua_touserdata(thread, 1);
    lua_xmove(description->holder, thread, 1);
    Preview preview = preview_create(description->evaluator);
    preview.is_asked = true;
    if (description->is_error) {
        evaluate_describe_error(description->evaluator, description->text);
    } else {
        preview_value(&preview, description->text, thread, -1);
    }
    return 0;
}

static void append_string(Text *text, const Encoding *encoding, lua_State *thread) {
    size_t length;
    const char *bytes = lua_tolstring(thread, -1, &length);
    text_append_decoded(text, encoding, bytes,
                        encoding_prefix_length(encoding, bytes, length, LOGGED_STRING_LIMIT));
    if (length > LOGGED_STRING_LIMIT) {
        text_format(text, "… (%zu bytes)", length);
    }
}

/* Appends the value or error that a run has left on top of the stack. */
static void describe(Condition *condition, lua_State *thread, bool is_error) {
    Text *text = &condition->text;
    if (!is_error && lua_type(thread, -1) == LUA_TSTRING) {
        append_string(text, &condition->evaluator->encoding, thread);
        return;
    }
    lua_State *spare = condition->evaluator->debuggee->spare_thread;
    Description description = {condition->evaluator, text, thread, is_error};
    if (compat_protect(spare, describe_protected, &description) == LUA_OK) {
        return;
    }
    lua_pop(spare, 1);
    text_append_string(text, "not enough memory");
}

ConditionResult condition_test(Condition *condition, const Hit *hit) {
    lua_State *thread = hit->frame.thread;
    if (expression_is_given_up(condition->expression)) {
        return CONDITION_FALSE;
    }
    int top = lua_gettop(thread);
    ConditionResult result = CONDITION_FAILED;
    if (expression_run(condition->expression, hit)) {
        result = lua_toboolean(thread, -1) ? CONDITION_TRUE : CONDITION_FALSE;
    } else {
        text_free(&condition->text);
        describe(condition, thread, true);
        result = expression_is_given_up(condition->expression) ? CONDITION_GIVEN_UP : result;
    }
    lua_settop(thread, top);
    return result;
}

const char *condition_format(Condition *condition, const Hit *hit) {
    lua_State *thread = hit->frame.thread;
    int top = lua_gettop(thread);
    Text *text = &condition->text;
    text_free(text);
    for (size_t index = 0; index < condition->parts.count; index++) {
        const Part *part = &condition->parts.items[index];
        text_append_utf8(text, condition->message + part->start, part->length);
        if (!part->expression) {
            continue;
        }
        if (expression_is_given_up(part->expression)) {
            text_append_string(text, "<error: not evaluated, since it kept running too long>");
            continue;
        }
        bool failed = !expression_run(part->expression, hit);
        text_append_string(text, failed ? "<error: " : "");
        describe(condition, thread, failed);
        text_append_string(text, failed ? ">" : "");
        lua_settop(thread, top);
    }
    return text_string(text);
}

const char *condition_failure(const Condition *condition) {
    return text_string(&condition->text);
}
