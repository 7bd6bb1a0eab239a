#include "syntax/reader.h"

static bool is_block_end(const Token *token) {
    static const char *const words[] = {"end", "else", "elseif", "until", NULL};
    return token->kind == TOKEN_END || token_is_among(token, words);
}

/* NONE gives an empty list. */
static int list_of(SyntaxReader *reader, int first_token, int node) {
    Branch list = {first_token, NONE, NONE};
    reader_add(reader, &list, node);
    return reader_close(reader, list, NODE_LIST);
}

static void mark_assigned(SyntaxReader *reader, int place) {
    Syntax *syntax = reader->syntax;
    if (place != NONE && syntax_node(syntax, place)->kind == NODE_NAME &&
        syntax_first_token(syntax, place)->variable != NONE) {
        syntax->variables.items[syntax_first_token(syntax, place)->variable].is_assigned = true;
    }
}

static NodeKind parse_assignment_or_call(SyntaxReader *reader, Branch *statement) {
    static const char *const update_operators[] = {"+", "-",  "*",  "/",   "%",  "&",
                                                   "|", "<<", ">>", "~>>", "..", NULL};
    Branch places = reader_open(reader);
    int place = reader_chain(reader);
    bool is_update = token_is_among(reader_peek(reader, 0), update_operators);
    if (!is_update && !reader_at(reader, "=") && !reader_at(reader, ",") &&
        !reader_at(reader, "~=")) {
        if (place != NONE && syntax_node(reader->syntax, place)->kind != NODE_CHAIN) {
            reader_expect(reader, "=");
        }
        reader_add(reader, statement, place);
        return NODE_CALL;
    }
    for (; place != NONE; place = reader_accept(reader, ",") ? reader_chain(reader) : NONE) {
        mark_assigned(reader, place);
        reader_add(reader, &places, place);
    }
    reader_add(reader, statement, reader_close(reader, places, NODE_LIST));
    reader->next += is_update;
    if (reader_accept(reader, "~=")) {
        is_update = true;
    } else {
        reader_expect(reader, "=");
    }
    reader_add(reader, statement, reader_expressions(reader));
    return is_update ? NODE_UPDATE : NODE_ASSIGNMENT;
}

static void add_function(SyntaxReader *reader, Branch *statement, bool is_method) {
    int first_token = reader->next;
    if (!reader_at(reader, "(")) {
        reader_expect(reader, "(");
    }
    reader_add(reader, statement, list_of(reader, first_token, reader_function(reader, is_method)));
}

/* Lua counts such a function from its keyword, and any other from its parameters. */
static NodeKind parse_function_statement(SyntaxReader *reader, Branch *statement) {
    Syntax *syntax = reader->syntax;
    Branch chain = reader_open(reader);
    int place = reader_use_name(reader);
    bool is_method = false;
    reader_add(reader, &chain, place);
    while (!is_method && (reader_accept(reader, ".") || (is_method = reader_accept(reader, ":")))) {
        reader_add(reader, &chain, reader_leaf(reader, NODE_KEY));
    }
    place = chain.last_child == place ? place : reader_close(reader, chain, NODE_CHAIN);
    mark_assigned(reader, place);
    reader_add(reader, statement, list_of(reader, chain.first_token, place));
    size_t function = syntax->functions.count;
    add_function(reader, statement, is_method);
    if (!syntax->problem) {
        syntax->functions.items[function].first_line =
            syntax_token(syntax, statement->first_token)->line;
    }
    return NODE_ASSIGNMENT;
}

/* ---- Declarations ---- */

/* Says whether there is one, and it is <const>. */
static bool parse_attribute(SyntaxReader *reader) {
    if (!reader_accept(reader, "<")) {
        return false;
    }
    bool is_constant = reader_accept(reader, "const");
    if (!is_constant) {
        reader_expect(reader, "close");
    }
    reader_expect(reader, ">");
    return is_constant;
}

static int parse_names(SyntaxReader *reader, bool is_global, bool are_constant) {
    Syntax *syntax = reader->syntax;
    Branch names = reader_open(reader);
    do {
        int name = reader_declare(reader);
        bool is_constant = parse_attribute(reader) || are_constant;
        if (name != NONE) {
            SyntaxVariable *variable = &syntax->variables.items[syntax->variables.count - 1];
            variable->is_global = is_global;
            variable->is_constant = is_constant;
            syntax->tokens.items[syntax_node(syntax, name)->span.first].variable =
                is_global ? NONE : reader_variable_count(reader) - 1;
        }
        reader_add(reader, &names, name);
    } while (reader_accept(reader, ","));
    return reader_close(reader, names, NODE_LIST);
}

/* After `local`, LuaJIT's `const`, or Lua 5.5's `global`. */
static NodeKind parse_declaration(SyntaxReader *reader, Branch *statement, bool is_global) {
    bool are_constant = parse_attribute(reader);
    if (is_global && reader_accept(reader, "*")) {
        return NODE_DIRECTIVE;
    }
    bool is_function = reader_accept(reader, "function");
    int first = reader_variable_count(reader);
    reader_add(reader, statement, parse_names(reader, is_global, are_constant));
    int end = reader_variable_count(reader);
    if (is_function) {
        reader_activate(reader, first, end);
        add_function(reader, statement, false);
        return is_global ? NODE_ASSIGNMENT : NODE_LOCAL;
    }
    bool has_values = reader_accept(reader, "=");
    reader_add(reader, statement,
               has_values ? reader_expressions(reader) : list_of(reader, reader->next, NONE));
    reader_activate(reader, first, end);
    return !is_global ? NODE_LOCAL : has_values ? NODE_ASSIGNMENT : NODE_DIRECTIVE;
}

/* ---- Blocks ---- */

static void add_block_to_end(SyntaxReader *reader, Branch *statement, size_t visible_count) {
    reader_expect(reader, "do");
    reader_add(reader, statement, reader_block(reader));
    reader_expect(reader, "end");
    reader_leave_scope(reader, visible_count);
}

static NodeKind parse_if(SyntaxReader *reader, Branch *statement) {
    size_t visible_count = reader->visible.count;
    bool has_condition = true;
    do {
        if (has_condition) {
            reader_add(reader, statement, reader_expression(reader));
            reader_expect(reader, "then");
        }
        reader_add(reader, statement, reader_block(reader));
        reader_leave_scope(reader, visible_count);
    } while (has_condition &&
             ((has_condition = reader_accept(reader, "elseif")) || reader_accept(reader, "else")));
    reader_expect(reader, "end");
    return NODE_IF;
}

static NodeKind parse_loop(SyntaxReader *reader, Branch *statement) {
    size_t visible_count = reader->visible.count;
    if (reader_accept(reader, "repeat")) {
        reader_add(reader, statement, reader_block(reader));
        reader_expect(reader, "until");
        reader_add(reader, statement, reader_expression(reader));
        reader_leave_scope(reader, visible_count);
        return NODE_LOOP;
    }
    if (reader_accept(reader, "while")) {
        reader_add(reader, statement, reader_expression(reader));
    } else {
        reader_expect(reader, "for");
        int first = reader_variable_count(reader);
        reader_add(reader, statement, parse_names(reader, false, false));
        int end = reader_variable_count(reader);
        reader_expect(reader, reader_at(reader, "=") ? "=" : "in");
        reader_add(reader, statement, reader_expressions(reader));
        reader_activate(reader, first, end);
    }
    add_block_to_end(reader, statement, visible_count);
    return NODE_LOOP;
}

static NodeKind parse_return(SyntaxReader *reader, Branch *statement) {
    bool is_empty = is_block_end(reader_peek(reader, 0)) || reader_at(reader, ";");
    reader_add(reader, statement,
               is_empty ? list_of(reader, reader->next, NONE) : reader_expressions(reader));
    return NODE_RETURN;
}

/* `const`, `continue`, `global` and `goto` are names too, except where no name could stand. */
static bool accept_soft_keyword(SyntaxReader *reader, const char *word, bool fits) {
    return fits && reader_accept(reader, word);
}

static NodeKind parse_statement(SyntaxReader *reader, Branch *statement) {
    const Token *second = reader_peek(reader, 1);
    bool declares = reader_at_name(reader, 1) || token_is(second, "function");
    if (reader_accept(reader, "local") || accept_soft_keyword(reader, "const", declares)) {
        return parse_declaration(reader, statement, false);
    }
    if (accept_soft_keyword(
            reader, "global",
            declares || token_is(second, "<") ||
                (token_is(second, "*") && !token_is(reader_peek(reader, 2), "=")))) {
        return parse_declaration(reader, statement, true);
    }
    if (reader_accept(reader, "function")) {
        return parse_function_statement(reader, statement);
    }
    if (reader_accept(reader, "if")) {
        return parse_if(reader, statement);
    }
    if (reader_at(reader, "for") || reader_at(reader, "while") || reader_at(reader, "repeat")) {
        return parse_loop(reader, statement);
    }
    if (reader_at(reader, "do")) {
        add_block_to_end(reader, statement, reader->visible.count);
        return NODE_DO;
    }
    if (reader_accept(reader, "return")) {
        return parse_return(reader, statement);
    }
    if (reader_accept(reader, "break") ||
        accept_soft_keyword(reader, "continue", is_block_end(second))) {
        return NODE_JUMP;
    }
    if (accept_soft_keyword(reader, "goto", reader_at_name(reader, 1))) {
        reader->next++;
        return NODE_JUMP;
    }
    if (reader_accept(reader, "::")) {
        reader->next += reader_at_name(reader, 0);
        reader_expect(reader, "::");
        return NODE_DIRECTIVE;
    }
    return parse_assignment_or_call(reader, statement);
}

int reader_block(SyntaxReader *reader) {
    Branch block = reader_open(reader);
    reader_descend(reader);
    while (!is_block_end(reader_peek(reader, 0))) {
        if (!reader_accept(reader, ";")) {
            Branch statement = reader_open(reader);
            NodeKind kind = parse_statement(reader, &statement);
            reader_add(reader, &block, reader_close(reader, statement, kind));
        }
    }
    reader_ascend(reader);
    return reader_close(reader, block, NODE_BLOCK);
}
