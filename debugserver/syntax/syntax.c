#include "syntax/syntax.h"

#include <string.h>

#include "text/encoding.h"

void syntax_free(Syntax *syntax) {
    for (size_t index = 0; index < syntax->variables.count; index++) {
        free(syntax->variables.items[index].name);
    }
    for (size_t index = 0; index < syntax->functions.count; index++) {
        ARRAY_FREE(&syntax->functions.items[index].captures);
    }
    ARRAY_FREE(&syntax->tokens);
    ARRAY_FREE(&syntax->nodes);
    ARRAY_FREE(&syntax->variables);
    ARRAY_FREE(&syntax->functions);
}

Extent syntax_extent(const Syntax *syntax, int node) {
    const Node *whole = syntax_node(syntax, node);
    const Token *first = syntax_token(syntax, whole->span.first);
    if (whole->kind == NODE_FUNCTION && whole->parent != NONE && token_is(first, "(")) {
        while (!token_is(first, "function")) {
            first--;
        }
    }
    if (whole->span.end == whole->span.first) {
        return (Extent){first->line, first->column, first->line, first->column};
    }
    const Token *last = syntax_token(syntax, whole->span.end - 1);
    Extent extent = {first->line, first->column, last->line, last->column};
    for (size_t at = 0, length = (size_t)last->length; at < length;) {
        size_t width = line_break_length(last->start + at, length - at);
        extent.end_line += width > 0;
        extent.end_column = width > 0 ? 1 : extent.end_column + 1;
        at += width > 0 ? width : 1;
    }
    return extent;
}

int syntax_skip(const Syntax *syntax, int token) {
    int function = syntax_token(syntax, token)->function;
    return function == NONE
               ? token + 1
               : syntax_node(syntax, syntax_function(syntax, function)->node)->span.end;
}

int syntax_look_up(const Syntax *syntax, const char *name, int token) {
    int found = NONE;
    for (int index = 0, innermost = 0; index < (int)syntax->variables.count; index++) {
        const SyntaxVariable *variable = syntax_variable(syntax, index);
        if (innermost <= variable->scope.first && variable->scope.first <= token &&
            token < variable->scope.end && strcmp(variable->name, name) == 0) {
            innermost = variable->scope.first;
            found = variable->is_global ? NONE : index;
        }
    }
    return found;
}

int syntax_look_up_at_line(const Syntax *syntax, const char *name, int line) {
    int token = 0;
    while (token + 1 < (int)syntax->tokens.count && syntax_token(syntax, token)->line < line) {
        token++;
    }
    return syntax_look_up(syntax, name, token);
}

static bool is_store(const Syntax *syntax, int list) {
    int statement = syntax_is(syntax, list, NODE_LIST) ? syntax_node(syntax, list)->parent : NONE;
    return syntax_is(syntax, statement, NODE_LOCAL) ||
           syntax_is(syntax, statement, NODE_ASSIGNMENT);
}

/* The item of another list that has the position which `item` has in its own. */
static int find_opposite(const Syntax *syntax, int item, int list) {
    int opposite = syntax_child(syntax, list);
    for (int other = syntax_child(syntax, syntax_node(syntax, item)->parent);
         other != item && opposite != NONE; other = syntax_next(syntax, other)) {
        opposite = syntax_next(syntax, opposite);
    }
    return opposite;
}

int syntax_target(const Syntax *syntax, int value) {
    int holder = syntax_node(syntax, value)->parent;
    if (syntax_is(syntax, holder, NODE_ENTRY)) {
        return syntax_child(syntax, holder) == value ? NONE : syntax_child(syntax, holder);
    }
    return is_store(syntax, holder) && syntax_next(syntax, holder) == NONE
               ? find_opposite(syntax, value,
                               syntax_child(syntax, syntax_node(syntax, holder)->parent))
               : NONE;
}

int syntax_value(const Syntax *syntax, int target) {
    int list = syntax_node(syntax, target)->parent;
    return is_store(syntax, list) && syntax_next(syntax, list) != NONE
               ? find_opposite(syntax, target, syntax_next(syntax, list))
               : NONE;
}

/* Of `list[1].owner.run`, the name is `owner.run`. */
void syntax_function_name(const Syntax *syntax, int function, Text *name) {
    int target = syntax_target(syntax, syntax_function(syntax, function)->node);
    if (target == NONE) {
        return;
    }
    Span span = syntax_node(syntax, target)->span;
    int first = span.end;
    for (int index = span.end - 1; index >= span.first; index -= 2) {
        const Token *token = syntax_token(syntax, index);
        if (token->kind == TOKEN_SYMBOL || token->kind == TOKEN_STRING) {
            break;
        }
        first = index;
    }
    for (; first < span.end; first++) {
        text_append(name, syntax_token(syntax, first)->start,
                    (size_t)syntax_token(syntax, first)->length);
    }
}
