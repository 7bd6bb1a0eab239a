#include "syntax/reader.h"

#include <assert.h>
#include <limits.h>
#include <string.h>

void reader_fail(SyntaxReader *reader, const char *problem) {
    Syntax *syntax = reader->syntax;
    if (!syntax->problem) {
        syntax->problem_line = syntax->tokens.count > 0 ? reader_peek(reader, 0)->line : 1;
        syntax->problem = problem;
    }
}

void reader_check_memory(SyntaxReader *reader, bool has_succeeded) {
    if (!has_succeeded) {
        reader_fail(reader, "not enough memory");
    }
}

/* ---- Tokens ---- */

const Token *reader_peek(const SyntaxReader *reader, int distance) {
    int last = (int)reader->syntax->tokens.count - 1;
    int index = reader->next + distance;
    return syntax_token(reader->syntax, reader->syntax->problem || index > last ? last : index);
}

bool reader_at(const SyntaxReader *reader, const char *spelling) {
    return token_is(reader_peek(reader, 0), spelling);
}

bool reader_at_name(const SyntaxReader *reader, int distance) {
    const Token *token = reader_peek(reader, distance);
    return token->kind == TOKEN_VARIABLE || token_is(token, "goto");
}

bool reader_accept(SyntaxReader *reader, const char *spelling) {
    bool is_there = reader_at(reader, spelling);
    reader->next += is_there;
    return is_there;
}

static void require(SyntaxReader *reader, bool is_as_expected) {
    if (!is_as_expected) {
        reader_fail(reader, "the debugger does not know this syntax");
    }
}

void reader_expect(SyntaxReader *reader, const char *spelling) {
    require(reader, reader_accept(reader, spelling));
}

/* ---- The tree ---- */

void reader_descend(SyntaxReader *reader) {
    if (++reader->depth > SYNTAX_DEPTH_LIMIT) {
        reader_fail(reader, "the text is nested too deeply");
    }
}

void reader_ascend(SyntaxReader *reader) {
    assert(reader->depth > 0);
    reader->depth--;
}

Branch reader_open(const SyntaxReader *reader) {
    return (Branch){reader->next, NONE, NONE};
}

void reader_add(SyntaxReader *reader, Branch *branch, int child) {
    if (child == NONE) {
        return;
    }
    if (branch->last_child == NONE) {
        branch->first_child = child;
    } else {
        reader->syntax->nodes.items[branch->last_child].next = child;
    }
    branch->last_child = child;
}

int reader_close(SyntaxReader *reader, Branch branch, NodeKind kind) {
    Syntax *syntax = reader->syntax;
    Node node = {kind, {branch.first_token, reader->next}, NONE, branch.first_child, NONE};
    reader_check_memory(reader, ARRAY_PUSH(&syntax->nodes, node));
    if (syntax->problem) {
        return NONE;
    }
    int index = (int)syntax->nodes.count - 1;
    for (int child = node.child; child != NONE; child = syntax->nodes.items[child].next) {
        syntax->nodes.items[child].parent = index;
    }
    return index;
}

int reader_leaf(SyntaxReader *reader, NodeKind kind) {
    Branch leaf = reader_open(reader);
    const Token *token = reader_peek(reader, 0);
    bool is_name = reader_at_name(reader, 0) || (kind == NODE_KEY && token->kind == TOKEN_FIELD);
    require(reader, is_name || (kind != NODE_NAME && kind != NODE_KEY));
    reader->next += !reader->syntax->problem;
    return reader_close(reader, leaf, kind);
}

/* ---- Scopes ---- */

static void add_variable(SyntaxReader *reader, char *name, int node) {
    SyntaxVariable variable = {.name = name, .owner = reader->function, .node = node};
    if (!name || !ARRAY_PUSH(&reader->syntax->variables, variable)) {
        free(name);
        reader_check_memory(reader, false);
    }
}

int reader_declare(SyntaxReader *reader) {
    int node = reader_leaf(reader, NODE_NAME);
    if (node != NONE) {
        Token *name = &reader->syntax->tokens.items[reader->next - 1];
        name->variable = reader_variable_count(reader);
        add_variable(reader, strndup(name->start, (size_t)name->length), node);
    }
    return reader->syntax->problem ? NONE : node;
}

void reader_declare_implicit(SyntaxReader *reader, const char *name) {
    int first = reader_variable_count(reader);
    add_variable(reader, strdup(name), NONE);
    reader_activate(reader, first, reader_variable_count(reader));
}

void reader_activate(SyntaxReader *reader, int first, int end) {
    for (int variable = first; variable < end && !reader->syntax->problem; variable++) {
        reader->syntax->variables.items[variable].scope = (Span){reader->next, INT_MAX};
        reader_check_memory(reader, ARRAY_PUSH(&reader->visible, variable));
        if (reader->visible.count > SYNTAX_SCOPE_LIMIT) {
            reader_fail(reader, "too many variables are in scope");
        }
    }
}

void reader_leave_scope(SyntaxReader *reader, size_t visible_count) {
    while (reader->visible.count > visible_count && !reader->syntax->problem) {
        int variable = reader->visible.items[--reader->visible.count];
        reader->syntax->variables.items[variable].scope.end = reader->next;
    }
}

static int find_visible(const SyntaxReader *reader, const char *name, size_t length) {
    for (size_t index = reader->visible.count; index-- > 0;) {
        const SyntaxVariable *variable =
            syntax_variable(reader->syntax, reader->visible.items[index]);
        if (tokens_is_spelled(name, length, variable->name)) {
            return variable->is_global ? NONE : reader->visible.items[index];
        }
    }
    return NONE;
}

static bool captures(const SyntaxFunction *function, int variable) {
    for (size_t index = 0; index < function->captures.count; index++) {
        if (function->captures.items[index] == variable) {
            return true;
        }
    }
    return false;
}

static void capture(SyntaxReader *reader, int variable) {
    SyntaxVariable *captured = &reader->syntax->variables.items[variable];
    for (int index = reader->function; index != captured->owner;) {
        SyntaxFunction *function = &reader->syntax->functions.items[index];
        if (captures(function, variable)) {
            return;
        }
        captured->is_captured = true;
        reader_check_memory(reader, ARRAY_PUSH(&function->captures, variable));
        index = function->parent;
    }
}

int reader_use_name(SyntaxReader *reader) {
    int node = reader_leaf(reader, NODE_NAME);
    if (node != NONE) {
        Token *name = &reader->syntax->tokens.items[reader->next - 1];
        name->variable = find_visible(reader, name->start, (size_t)name->length);
        int used =
            name->variable != NONE ? name->variable : find_visible(reader, "_ENV", strlen("_ENV"));
        capture(reader, used == NONE ? ENVIRONMENT_VARIABLE : used);
    }
    return node;
}

/* ---- The chunk ---- */

static void split(SyntaxReader *reader, const char *text, size_t length) {
    Syntax *syntax = reader->syntax;
    size_t preamble = tokens_preamble_length(text, length);
    Tokens tokens = tokens_open(text + preamble, length - preamble);
    do {
        tokens_next(&tokens);
        if (length > INT_MAX / 2 || syntax->tokens.count == SYNTAX_TOKEN_LIMIT) {
            reader_fail(reader, "the text has more than two million tokens");
            return;
        }
        int column = (int)(tokens.start - tokens.line_start) + 1;
        Token token = {tokens.start, (int)tokens.length, tokens.line, column, tokens.kind, NONE,
                       NONE};
        reader_check_memory(reader, ARRAY_PUSH(&syntax->tokens, token));
    } while (tokens.kind != TOKEN_END && !syntax->problem);
}

bool syntax_read(Syntax *syntax, const char *text, size_t length) {
    *syntax = (Syntax){0};
    SyntaxReader reader = {.syntax = syntax};
    reader_check_memory(&reader, ARRAY_PUSH(&syntax->functions, (SyntaxFunction){.parent = NONE}));
    split(&reader, text, length);
    if (!syntax->problem) {
        Branch chunk = reader_open(&reader);
        reader_declare_implicit(&reader, "_ENV");
        reader_add(&reader, &chunk, reader_block(&reader));
        require(&reader, reader_peek(&reader, 0)->kind == TOKEN_END);
        syntax->functions.items[MAIN_FUNCTION].node = reader_close(&reader, chunk, NODE_FUNCTION);
    }
    assert(reader.depth == 0);
    ARRAY_FREE(&reader.visible);
    return !syntax->problem;
}
