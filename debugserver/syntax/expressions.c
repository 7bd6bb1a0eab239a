/* Expressions. Precedence does not matter to a debugger, so an operation only lists its operands.
 */
#include "syntax/reader.h"

static const char *const unary_operators[] = {"-", "not", "#", "~", "!", NULL};

static const char *const binary_operators[] = {
    "+",  "-",  "*",  "/", "//", "%", "^",  "..",  "&",  "|",  "~",  "<<", ">>", "~>>",
    "==", "~=", "!=", "<", "<=", ">", ">=", "and", "or", "&&", "||", "??", NULL,
};

static int parse_enclosed(SyntaxReader *reader, const char *opener, const char *closer,
                          NodeKind kind) {
    Branch branch = reader_open(reader);
    reader_expect(reader, opener);
    reader_add(reader, &branch, reader_expression(reader));
    reader_expect(reader, closer);
    return reader_close(reader, branch, kind);
}

static int parse_entry(SyntaxReader *reader) {
    Branch entry = reader_open(reader);
    if (reader_at(reader, "[")) {
        reader_add(reader, &entry, parse_enclosed(reader, "[", "]", NODE_KEY));
        reader_expect(reader, "=");
    } else if (token_is(reader_peek(reader, 1), "=")) {
        reader_add(reader, &entry, reader_leaf(reader, NODE_KEY));
        reader_expect(reader, "=");
    }
    reader_add(reader, &entry, reader_expression(reader));
    return reader_close(reader, entry, NODE_ENTRY);
}

static int parse_table(SyntaxReader *reader) {
    Branch table = reader_open(reader);
    reader_expect(reader, "{");
    while (!reader_at(reader, "}")) {
        reader_add(reader, &table, parse_entry(reader));
        if (!reader_accept(reader, ",") && !reader_accept(reader, ";")) {
            break;
        }
    }
    reader_expect(reader, "}");
    return reader_close(reader, table, NODE_TABLE);
}

static void add_expressions(SyntaxReader *reader, Branch *list) {
    do {
        reader_add(reader, list, reader_expression(reader));
    } while (reader_accept(reader, ","));
}

int reader_expressions(SyntaxReader *reader) {
    Branch list = reader_open(reader);
    add_expressions(reader, &list);
    return reader_close(reader, list, NODE_LIST);
}

static int parse_arguments(SyntaxReader *reader) {
    Branch arguments = reader_open(reader);
    if (reader_at(reader, "{")) {
        reader_add(reader, &arguments, parse_table(reader));
    } else if (!reader_accept(reader, "(")) {
        reader_add(reader, &arguments, reader_leaf(reader, NODE_LITERAL));
    } else if (!reader_accept(reader, ")")) {
        add_expressions(reader, &arguments);
        reader_expect(reader, ")");
    }
    return reader_close(reader, arguments, NODE_ARGUMENTS);
}

/* NONE at the end of the chain. LuaJIT's `?.` may come before any suffix, or stand for a dot. */
static int parse_suffix(SyntaxReader *reader) {
    bool is_safe = reader_accept(reader, "?.");
    if (reader_at(reader, "[")) {
        return parse_enclosed(reader, "[", "]", NODE_KEY);
    }
    if (reader_at(reader, "(") || reader_at(reader, "{") ||
        reader_peek(reader, 0)->kind == TOKEN_STRING) {
        return parse_arguments(reader);
    }
    bool has_separator = reader_peek(reader, 1)->kind == TOKEN_FIELD &&
                         (reader_accept(reader, ".") || reader_accept(reader, ":"));
    return has_separator || is_safe ? reader_leaf(reader, NODE_KEY) : NONE;
}

int reader_chain(SyntaxReader *reader) {
    Branch chain = reader_open(reader);
    int head = reader_at(reader, "(") ? parse_enclosed(reader, "(", ")", NODE_PARENTHESES)
                                      : reader_use_name(reader);
    for (int part = head; part != NONE; part = parse_suffix(reader)) {
        reader_add(reader, &chain, part);
    }
    return chain.last_child == head ? head : reader_close(reader, chain, NODE_CHAIN);
}

/* ---- Functions ---- */

/* Lua 5.5 allows a name after the dots. */
static void parse_parameters(SyntaxReader *reader, Branch *names, const char *closer) {
    while (!reader_at(reader, closer)) {
        if (!reader_accept(reader, "...") || reader_at_name(reader, 0)) {
            reader_add(reader, names, reader_declare(reader));
        }
        if (!reader_accept(reader, ",")) {
            break;
        }
    }
    reader_expect(reader, closer);
}

/* Says whether they are those of LuaJIT's `x ->`, `|x, y| ->` or `|| ->`. */
static bool parse_any_parameters(SyntaxReader *reader, Branch *names) {
    if (reader_accept(reader, "(")) {
        parse_parameters(reader, names, ")");
        return false;
    }
    if (reader_accept(reader, "|")) {
        parse_parameters(reader, names, "|");
    } else if (!reader_accept(reader, "||")) {
        reader_add(reader, names, reader_declare(reader));
    }
    reader_expect(reader, "->");
    return true;
}

/* Gives the last line. For a short function, LuaJIT takes that of the token after it. */
static int parse_body(SyntaxReader *reader, Branch *branch) {
    int first_parameter = reader_variable_count(reader);
    Branch names = reader_open(reader);
    bool is_short = parse_any_parameters(reader, &names);
    reader_add(reader, branch, reader_close(reader, names, NODE_LIST));
    reader_activate(reader, first_parameter, reader_variable_count(reader));
    if (is_short && !reader_accept(reader, "do")) {
        reader_add(reader, branch, reader_expression(reader));
        return reader_peek(reader, 0)->line;
    }
    reader_add(reader, branch, reader_block(reader));
    int last_line = reader_peek(reader, is_short)->line;
    reader_expect(reader, "end");
    return last_line;
}

int reader_function(SyntaxReader *reader, bool is_method) {
    Syntax *syntax = reader->syntax;
    Branch branch = reader_open(reader);
    reader_accept(reader, "function");
    SyntaxFunction function = {
        .parent = reader->function,
        .parameters = reader->next,
        .first_line = reader_peek(reader, 0)->line,
        .is_method = is_method,
    };
    reader_check_memory(reader, ARRAY_PUSH(&syntax->functions, function));
    if (syntax->problem) {
        return NONE;
    }
    int index = reader->function = (int)syntax->functions.count - 1;
    syntax->tokens.items[branch.first_token].function = index;
    size_t visible_count = reader->visible.count;
    if (is_method) {
        reader_declare_implicit(reader, "self");
    }
    int last_line = parse_body(reader, &branch);
    reader_leave_scope(reader, visible_count);
    reader->function = function.parent;
    syntax->functions.items[index].last_line = last_line;
    return syntax->functions.items[index].node = reader_close(reader, branch, NODE_FUNCTION);
}

/* ---- Operations ---- */

static int parse_operand(SyntaxReader *reader) {
    static const char *const constants[] = {"nil", "true", "false", NULL};
    static const char *const function_starts[] = {"function", "|", "||", NULL};
    const Token *token = reader_peek(reader, 0);
    if (token->kind == TOKEN_NUMBER || token->kind == TOKEN_STRING ||
        token_is_among(token, constants)) {
        return reader_leaf(reader, NODE_LITERAL);
    }
    if (token_is(token, "...")) {
        return reader_leaf(reader, NODE_VARARGS);
    }
    if (token_is(token, "{")) {
        return parse_table(reader);
    }
    if (token_is_among(token, function_starts) ||
        (reader_at_name(reader, 0) && token_is(reader_peek(reader, 1), "->"))) {
        return reader_function(reader, false);
    }
    return reader_chain(reader);
}

static bool accept_any(SyntaxReader *reader, const char *const *spellings) {
    bool is_there = token_is_among(reader_peek(reader, 0), spellings);
    reader->next += is_there;
    return is_there;
}

/* The middle of LuaJIT's `a ? b : c` is read as if it were in brackets. */
static bool accept_operator(SyntaxReader *reader, Branch *operation) {
    if (!reader_accept(reader, "?")) {
        return accept_any(reader, binary_operators);
    }
    reader_add(reader, operation, reader_expression(reader));
    reader_expect(reader, ":");
    return true;
}

int reader_expression(SyntaxReader *reader) {
    Branch operation = reader_open(reader);
    int last_start;
    reader_descend(reader);
    do {
        while (accept_any(reader, unary_operators)) {
        }
        last_start = reader->next;
        reader_add(reader, &operation, parse_operand(reader));
    } while (accept_operator(reader, &operation));
    reader_ascend(reader);
    return last_start == operation.first_token ? operation.first_child
                                               : reader_close(reader, operation, NODE_OPERATION);
}
