#include <string.h>

#include "compiler/parser.h"

static StoreTarget parse_target(ChunkParser *parser, TreeNode *node) {
    bool is_variable = node->variable || node->kind == NODE_INDEX;
    if (!is_variable || node->is_grouped) {
        lexer_fail_near(&parser->lexer, "syntax error");
    }
    scope_check_assignable(&parser->scope, node);
    return generate_place(parser->function, node);
}

/* Makes `place` use register `copy` wherever it uses the variable, and says whether it did. */
static bool redirect(StoreTarget *place, StoreTarget variable, int copy) {
    if (place->store == OP_MOVE || place->store == OP_SETUPVAL) {
        return false;
    }
    bool is_local = variable.store == OP_MOVE;
    bool is_table = place->owner == variable.owner && is_local != (place->store == OP_SETTABUP);
    bool is_key = place->key == variable.owner && is_local && place->store == OP_SETTABLE;
    if (is_table) {
        place->store = is_local ? place->store : OP_SETFIELD;
        place->owner = copy;
    }
    if (is_key) {
        place->key = copy;
    }
    return is_table || is_key;
}

/* Stores go from right to left, so in `t[i], i = ...` the first target needs the old i. */
static void protect_earlier_targets(ChunkParser *parser, int first, StoreTarget variable,
                                    TreeNode *node) {
    bool is_needed = false;
    for (int index = first; index < parser->targets.count; index++) {
        is_needed |= redirect(&parser->targets.items[index], variable, parser->function->top);
    }
    if (is_needed) {
        generate_push(parser->function, parser_take(parser, node));
    }
}

static void store_in_last_target(ChunkParser *parser, TreeNode *value) {
    StoreTarget place = parser->targets.items[--parser->targets.count];
    place.at = location_near(place.at, parser_reached(parser));
    generate_store(parser->function, place, parser_take(parser, value));
}

static void parse_assignment(ChunkParser *parser, TreeNode *node) {
    OpenFunction *function = parser->function;
    int first = parser->targets.count;
    int nesting = parser->nesting;
    for (;;) {
        StoreTarget place = parse_target(parser, node);
        if (place.store == OP_MOVE || place.store == OP_SETUPVAL) {
            protect_earlier_targets(parser, first, place, node);
        }
        *VECTOR_ADD(&parser->loader, parser->targets) = place;
        if (!parser_accept(parser, ',')) {
            break;
        }
        node = parse_suffixed(parser);
        parser_descend(parser); /* Lua counts each further target as a level. */
    }
    parser_expect(parser, '=');
    NodeList values = parse_expression_list(parser, 0);
    parser->nesting = nesting;

    int count = parser->targets.count - first;
    parser_take(parser, values.last);
    if (values.count == count) {
        for (TreeNode *value = values.first; value != values.last; value = value->next) {
            generate_push(function, value);
        }
        store_in_last_target(parser, values.last);
    } else {
        generate_adjusted(function, values.first, count, parser_reached(parser));
    }
    while (parser->targets.count > first) {
        store_in_last_target(parser, &(TreeNode){.kind = NODE_TEMPORARY, .index = --function->top});
    }
}

static void parse_call_or_assignment(ChunkParser *parser) {
    TreeNode *node = parse_suffixed(parser);
    if (parser_sees(parser, '=') || parser_sees(parser, ',')) {
        parse_assignment(parser, node);
    } else if (node->kind == NODE_CALL && !node->is_grouped) {
        generate_multiple(parser->function, node, 0);
    } else {
        lexer_fail_near(&parser->lexer, "syntax error");
    }
}

static void parse_function_statement(ChunkParser *parser, TextPoint at) {
    OpenFunction *function = parser->function;
    TreeNode *name = parse_variable(parser);
    while (parser_sees(parser, '.')) {
        name = parse_member(parser, name);
    }
    bool is_method = parser_sees(parser, ':');
    if (is_method) {
        name = parse_member(parser, name);
    }
    StoreTarget place = generate_place(function, name);
    TreeNode *closure = parse_function(parser, is_method, at.line);
    scope_check_assignable(&parser->scope, name);
    place.at = closure->taken = location_near(place.at, at);
    generate_store(function, place, closure);
}

static void parse_local_function(ChunkParser *parser) {
    OpenFunction *function = parser->function;
    scope_declare(&parser->scope, parser_expect_name(parser), VARIABLE_PLAIN);
    scope_reveal(&parser->scope, 1);
    generate_push(function, parse_function(parser, false, parser->lexer.line));
    /* The body sees the name, but a debugger should not until it has its value. */
    function->locals.items[function->locals.count - 1].start = code_position(function);
}

static LocalAttribute parse_attribute(ChunkParser *parser) {
    if (!parser_accept(parser, '<')) {
        return VARIABLE_PLAIN;
    }
    const char *name = parser_expect_name(parser)->bytes;
    parser_expect(parser, '>');
    if (strcmp(name, "const") == 0) {
        return VARIABLE_CONST;
    }
    if (strcmp(name, "close") != 0) {
        lexer_fail(&parser->lexer, "unknown attribute '%s'", name);
    }
    return VARIABLE_CLOSE;
}

typedef struct Declarations {
    int count;
    LocalAttribute last_kind;
    int closing_register;
} Declarations;

static Declarations parse_declarations(ChunkParser *parser) {
    Declarations names = {.closing_register = NO_REGISTER};
    do {
        ScopeEntry *variable =
            scope_declare(&parser->scope, parser_expect_name(parser), VARIABLE_PLAIN);
        names.last_kind = variable->kind = parse_attribute(parser);
        if (variable->kind == VARIABLE_CLOSE) {
            if (names.closing_register != NO_REGISTER) {
                lexer_fail(&parser->lexer, "multiple to-be-closed variables in local list");
            }
            names.closing_register = parser->function->local_top + names.count;
        }
        names.count++;
    } while (parser_accept(parser, ','));
    return names;
}

static void parse_local(ChunkParser *parser) {
    OpenFunction *function = parser->function;
    Declarations names = parse_declarations(parser);
    NodeList values = {0};
    if (parser_accept(parser, '=')) {
        values = parse_expression_list(parser, 0);
        parser_take(parser, values.last);
    }
    /* As in Lua, only the last name can become a constant without a register. */
    if (values.last && values.last->kind == NODE_CONSTANT && values.count == names.count &&
        names.last_kind == VARIABLE_CONST) {
        for (TreeNode *value = values.first; value != values.last; value = value->next) {
            generate_push(function, value);
        }
        scope_reveal(&parser->scope, names.count - 1);
        scope_reveal_constant(&parser->scope, values.last->constant);
    } else {
        generate_adjusted(function, values.first, names.count, parser_reached(parser));
        scope_reveal(&parser->scope, names.count);
    }
    if (names.closing_register != NO_REGISTER) {
        scope_require_closing(&parser->scope);
        emit(function, encode_abc(OP_TBC, names.closing_register, 0, 0), parser_reached(parser));
    }
}

static bool sees_last_statement_end(const ChunkParser *parser) {
    return parser_sees_block_end(parser) || parser_sees(parser, TOKEN_UNTIL);
}

static void parse_return(ChunkParser *parser, TextPoint at) {
    OpenFunction *function = parser->function;
    int first = function->top;
    int count = 0;
    if (!sees_last_statement_end(parser) && !parser_sees(parser, ';')) {
        NodeList values = parse_expression_list(parser, 0);
        TreeNode *last = parser_take(parser, values.last);
        bool is_tail_call = values.count == 1 && last->kind == NODE_CALL && !last->is_grouped &&
                            !parser->scope.block->forbids_tail_call;
        if (values.count == 1 && !node_is_multiple(last)) {
            first = generate_register(function, last);
            count = 1;
        } else {
            count = generate_list(function, values.first);
        }
        if (is_tail_call) {
            Instruction *call = &function->code.instructions.items[code_position(function) - 1];
            *call = encode_abc(OP_TAILCALL, first, instruction_b(*call), 0);
        }
    }
    emit_return(function, first, count, location_near(at, parser_reached(parser)));
    parser_accept(parser, ';');
}

static void parse_statement(ChunkParser *parser);

static void parse_label(ChunkParser *parser, int line) {
    const ImageString *name = parser_expect_name(parser);
    parser_expect(parser, TOKEN_LABEL_MARK);
    while (parser_sees(parser, ';') || parser_sees(parser, TOKEN_LABEL_MARK)) {
        parse_statement(parser);
    }
    scope_label(&parser->scope, name, line, parser_sees_block_end(parser));
}

static void parse_goto(ChunkParser *parser) {
    int line = parser->lexer.line;
    scope_goto(&parser->scope, parser_expect_name(parser), line);
}

static void parse_break(ChunkParser *parser, TextPoint at) {
    Jumps jump = {0};
    emit_jump(parser->function, &jump, at);
    scope_break(&parser->scope, jump, at.line);
}

static void parse_do(ChunkParser *parser, int line) {
    parse_block(parser);
    parser_expect_closer(parser, TOKEN_END, TOKEN_DO, line);
}

static void dispatch_statement(ChunkParser *parser, TextPoint at) {
    if (parser_accept(parser, TOKEN_LOCAL)) {
        if (parser_accept(parser, TOKEN_FUNCTION)) {
            parse_local_function(parser);
        } else {
            parse_local(parser);
        }
    } else if (parser_accept(parser, TOKEN_IF)) {
        parse_if(parser, at.line);
    } else if (parser_accept(parser, TOKEN_RETURN)) {
        parse_return(parser, at);
    } else if (parser_accept(parser, TOKEN_FUNCTION)) {
        parse_function_statement(parser, at);
    } else if (parser_accept(parser, TOKEN_FOR)) {
        parse_for(parser, at.line);
    } else if (parser_accept(parser, TOKEN_WHILE)) {
        parse_while(parser, at.line);
    } else if (parser_accept(parser, TOKEN_REPEAT)) {
        parse_repeat(parser, at.line);
    } else if (parser_accept(parser, TOKEN_DO)) {
        parse_do(parser, at.line);
    } else if (parser_accept(parser, TOKEN_BREAK)) {
        parse_break(parser, at);
    } else if (parser_accept(parser, TOKEN_GOTO)) {
        parse_goto(parser);
    } else if (parser_accept(parser, TOKEN_LABEL_MARK)) {
        parse_label(parser, at.line);
    } else if (!parser_accept(parser, ';')) {
        parse_call_or_assignment(parser);
    }
}

static void parse_statement(ChunkParser *parser) {
    OpenFunction *function = parser->function;
    TextPoint at = parser->lexer.token.at;
    int start = code_position(function);
    TreeTop nodes = parser->tree.top;
    parser_descend(parser);
    dispatch_statement(parser, at);
    parser->nesting--;
    parser->tree.top = nodes;
    function->top = function->local_top;
    code_mark_statement(function, start, at);
}

void parse_statements(ChunkParser *parser) {
    for (bool has_returned = false; !has_returned && !sees_last_statement_end(parser);) {
        has_returned = parser_sees(parser, TOKEN_RETURN);
        parse_statement(parser);
    }
}

void parse_block(ChunkParser *parser) {
    Block block;
    parser_enter_block(parser, &block, BLOCK_PLAIN);
    parse_statements(parser);
    scope_leave(&parser->scope);
}
