#include "reload/parser.h"

/* A place that a statement stores to. */
typedef struct Place {
    Path path;
    int last_token;
} Place;

static Variable *variable_at(const Parser *parser, int index) {
    return &parser->syntax->variables.items[index];
}

/* The statement from `first` to here does nothing but define, unless one of its values does more.
 */
static void mark_definition(Parser *parser, int first) {
    Syntax *syntax = parser->syntax;
    if (parser->is_single && !parser->failed &&
        syntax_find_effect(syntax, (Span){first, parser->next}) == NONE) {
        for (int token = first; token < parser->next; token++) {
            syntax->tokens.items[token].in_definition = true;
        }
    }
}

static void store(Parser *parser, Place place, Span value) {
    bool is_definition = parser->is_single && place.path.variable != NONE;
    parser->syntax->tokens.items[place.last_token].is_assigned = !is_definition;
    if (place.path.variable != NONE && place.path.length == 0) {
        Variable *variable = variable_at(parser, place.path.variable);
        variable->is_assigned = true;
        variable->is_changed |= !is_definition || syntax_function_of(parser->syntax, value) == NONE;
    }
    parser_define(parser, place.path, value);
}

static void parse_expressions(Parser *parser) {
    do {
        parser_expression(parser, NO_PATH);
    } while (parser_accept(parser, ","));
}

static void parse_assignment_or_call(Parser *parser) {
    int first = parser->next;
    ARRAY(Place) places = {0};
    bool is_definition = true;
    do {
        Path path = parser_suffixed(parser);
        is_definition &= path.variable != NONE;
        parser->failed |= !ARRAY_PUSH(&places, (Place){path, parser->next - 1});
    } while (parser_accept(parser, ","));
    if (parser_at(parser, "=")) {
        for (size_t index = 0; index < places.count; index++) {
            bool has_value = parser_accept(parser, index == 0 ? "=" : ",");
            Place place = places.items[index];
            store(parser, place, has_value ? parser_expression(parser, place.path) : (Span){0});
        }
        if (parser_accept(parser, ",")) {
            parse_expressions(parser);
        }
    }
    if (is_definition) {
        mark_definition(parser, first);
    }
    ARRAY_FREE(&places);
}

static void parse_function_statement(Parser *parser) {
    int keyword = parser_take(parser);
    Place place = {parser_use_name(parser), 0};
    bool is_method = false;
    while (parser_accept(parser, ".") || (!is_method && (is_method = parser_accept(parser, ":")))) {
        place.path = parser_extend(place.path, parser_take(parser));
    }
    place.last_token = parser->next - 1;
    store(parser, place, parser_function(parser, keyword, is_method));
    mark_definition(parser, keyword);
}

/* Says whether there is one, and it is <const>. */
static bool parse_attribute(Parser *parser) {
    if (!parser_accept(parser, "<")) {
        return false;
    }
    bool is_constant = parser_at(parser, "const");
    parser_take(parser);
    parser_take(parser);
    return is_constant;
}

static void parse_local_function(Parser *parser) {
    int keyword = parser_take(parser);
    int variable = parser_declare_next(parser);
    parser_activate(parser, variable);
    parser_define(parser, (Path){.variable = variable}, parser_function(parser, keyword, false));
}

static void parse_local_values(Parser *parser, int first, int end) {
    for (int index = first; index < end; index++) {
        Path path = {.variable = index};
        bool has_value = parser_accept(parser, index == first ? "=" : ",");
        Span value = has_value ? parser_expression(parser, path) : (Span){0};
        variable_at(parser, index)->value = value;
        if (has_value || tokens_at(&parser_peek(parser, -1)->text, ")") ||
            tokens_at(&parser_peek(parser, -1)->text, "...")) {
            parser_define(parser, path, value);
        }
    }
    if (parser_accept(parser, ",")) {
        parse_expressions(parser);
    }
}

static void parse_local(Parser *parser) {
    int first_token = parser->next;
    int first = (int)parser->syntax->variables.count;
    bool are_constant = parse_attribute(parser);
    do {
        int variable = parser_declare_next(parser);
        variable_at(parser, variable)->is_constant = parse_attribute(parser) || are_constant;
    } while (parser_accept(parser, ","));
    int end = (int)parser->syntax->variables.count;
    parse_local_values(parser, first, end);
    for (int index = first; index < end; index++) {
        parser_activate(parser, index);
    }
    mark_definition(parser, first_token);
}

/* Lua 5.5 declares globals, and takes the word for a name anywhere else. */
static bool is_at_global_declaration(const Parser *parser) {
    const Tokens *next = &parser_peek(parser, 1)->text;
    return parser_at(parser, "global") &&
           (next->kind == TOKEN_VARIABLE || tokens_at(next, "function") || tokens_at(next, "*") ||
            tokens_at(next, "<"));
}

/* What is left after the attribute reads as an assignment, or as a mere use of the names. */
static void parse_global_declaration(Parser *parser) {
    parser_take(parser);
    parse_attribute(parser);
    if (parser_accept(parser, "*") || parser_at(parser, "function")) {
        return;
    }
    while (tokens_at(&parser_peek(parser, 1)->text, "<")) {
        parser_take(parser);
        parse_attribute(parser);
        if (parser_accept(parser, "=")) {
            parse_expressions(parser);
        }
        if (!parser_accept(parser, ",")) {
            return;
        }
    }
    parse_assignment_or_call(parser);
}

static void parse_return(Parser *parser) {
    static const char *const followers[] = {"end", "else", "elseif", "until", ";"};
    for (size_t index = 0; index < COUNT_OF(followers); index++) {
        if (parser_at(parser, followers[index]) || parser_at_end(parser)) {
            return;
        }
    }
    Path result = {.variable = RESULT_VARIABLE};
    Span value = parser_expression(parser, result);
    parser_define(parser, result, value);
    int variable = syntax_token(parser->syntax, value.first)->variable;
    if (parser->is_single && value.end == value.first + 1 && variable != NONE) {
        parser->syntax->result = variable;
    }
    mark_definition(parser, value.first);
    if (parser_accept(parser, ",")) {
        parse_expressions(parser);
    }
}

/* ---- Blocks ---- */

static void parse_loop_header(Parser *parser) {
    int first = (int)parser->syntax->variables.count;
    do {
        parser_declare_next(parser);
    } while (parser_accept(parser, ","));
    int end = (int)parser->syntax->variables.count;
    parser_take(parser);
    parse_expressions(parser);
    for (int index = first; index < end; index++) {
        parser_activate(parser, index);
    }
}

/* Each part is a header, a word such as `then`, and statements. */
static void parse_block(Parser *parser) {
    bool was_single = parser->is_single;
    size_t visible_count = parser->visible.count;
    parser->is_single &= parser_at(parser, "do");
    do {
        if (parser_accept(parser, "for")) {
            parse_loop_header(parser);
        } else if (parser_accept(parser, "if") || parser_accept(parser, "elseif") ||
                   parser_accept(parser, "while")) {
            parser_expression(parser, NO_PATH);
        }
        parser_take(parser);
        parser_statements(parser);
        bool has_ended = parser_accept(parser, "end");
        if (!has_ended && parser_accept(parser, "until")) {
            parser_expression(parser, NO_PATH);
            has_ended = true;
        }
        parser_leave_scope(parser, visible_count);
        if (has_ended) {
            break;
        }
    } while (!parser_at_end(parser));
    parser->is_single = was_single;
}

static void parse_statement(Parser *parser) {
    if (parser_at(parser, "do") || parser_at(parser, "if") || parser_at(parser, "for") ||
        parser_at(parser, "while") || parser_at(parser, "repeat")) {
        parse_block(parser);
    } else if (parser_at(parser, "function")) {
        parse_function_statement(parser);
    } else if (parser_accept(parser, "local")) {
        (parser_at(parser, "function") ? parse_local_function : parse_local)(parser);
    } else if (parser_accept(parser, "return")) {
        parse_return(parser);
    } else if (is_at_global_declaration(parser)) {
        parse_global_declaration(parser);
    } else if (parser_accept(parser, "::") ||
               (parser_at(parser, "goto") && parser_peek(parser, 1)->text.kind == TOKEN_VARIABLE)) {
        parser_take(parser);
        parser_take(parser);
    } else if (!parser_accept(parser, ";") && !parser_accept(parser, "break")) {
        parse_assignment_or_call(parser);
    }
}

void parser_statements(Parser *parser) {
    while (!parser_at_end(parser) && !parser_at(parser, "end") && !parser_at(parser, "else") &&
           !parser_at(parser, "elseif") && !parser_at(parser, "until")) {
        parse_statement(parser);
    }
}
