/* Conditionals and loops. */
#include "compiler/parser.h"

/* The hidden locals that hold the state of a `for` loop. */
enum {
    NUMERIC_STATE_SIZE = 3,
    GENERIC_STATE_SIZE = 4,
    /* A generic loop copies its iterator and two arguments above its state to call them. */
    ITERATOR_CALL_SIZE = 3,
};

/* A debugger can stop at a condition as it can at a statement. */
static Jumps test_condition(ChunkParser *parser, TreeNode *condition, bool when,
                            TextPoint keyword) {
    int start = code_position(parser->function);
    Jumps jumps = generate_branch(parser->function, parser_take(parser, condition), when);
    code_mark_statement(parser->function, start, keyword);
    return jumps;
}

/* Starts after `if` or `elseif`. */
static void parse_branch(ChunkParser *parser, Jumps *to_end) {
    OpenFunction *function = parser->function;
    TextPoint keyword = parser_reached(parser);
    TreeTop nodes = parser->tree.top;
    TreeNode *condition = parse_expression(parser);
    parser_expect(parser, TOKEN_THEN);

    /* In `if c then break`, the jump of the test is the break itself. */
    bool breaks = parser_sees(parser, TOKEN_BREAK);
    Jumps to_next = test_condition(parser, condition, breaks, keyword);
    parser->tree.top = nodes;
    if (breaks) {
        scope_break(&parser->scope, to_next, parser->lexer.line);
        to_next = (Jumps){0};
        do {
            lexer_advance(&parser->lexer);
        } while (parser_sees(parser, ';'));
        if (parser_sees_block_end(parser)) {
            return;
        }
        emit_jump(function, &to_next, parser_reached(parser));
    }
    parse_block(parser);
    if (parser_sees(parser, TOKEN_ELSE) || parser_sees(parser, TOKEN_ELSEIF)) {
        emit_jump(function, to_end, parser_reached(parser));
    }
    jumps_land(function, to_next);
}

void parse_if(ChunkParser *parser, int line) {
    Jumps to_end = {0};
    do {
        parse_branch(parser, &to_end);
    } while (parser_accept(parser, TOKEN_ELSEIF));
    if (parser_accept(parser, TOKEN_ELSE)) {
        parse_block(parser);
    }
    parser_expect_closer(parser, TOKEN_END, TOKEN_IF, line);
    jumps_land(parser->function, to_end);
}

/* Gives the jumps that are taken when the condition is false. */
static Jumps parse_loop_condition(ChunkParser *parser) {
    TextPoint keyword = parser_reached(parser);
    return test_condition(parser, parse_expression(parser), false, keyword);
}

void parse_while(ChunkParser *parser, int line) {
    OpenFunction *function = parser->function;
    int start = code_label(function);
    Jumps to_end = parse_loop_condition(parser);
    Block loop;
    parser_enter_block(parser, &loop, BLOCK_LOOP);
    parser_expect(parser, TOKEN_DO);
    parse_block(parser);
    Jumps again = {0};
    emit_jump(function, &again, parser_reached(parser));
    jumps_aim(function, again, start);
    parser_expect_closer(parser, TOKEN_END, TOKEN_WHILE, line);
    scope_leave(&parser->scope);
    jumps_land(function, to_end);
}

/* The condition of `repeat` sees the body's locals, so going round again must close them too. */
static Jumps close_before_repeating(ChunkParser *parser, Jumps again, int first_register) {
    OpenFunction *function = parser->function;
    Jumps to_end = {0};
    Jumps after_closing = {0};
    emit_jump(function, &to_end, parser_reached(parser));
    jumps_land(function, again);
    emit(function, encode_abc(OP_CLOSE, first_register, 0, 0), parser_reached(parser));
    emit_jump(function, &after_closing, parser_reached(parser));
    jumps_land(function, to_end);
    return after_closing;
}

void parse_repeat(ChunkParser *parser, int line) {
    int start = code_label(parser->function);
    Block loop, body;
    parser_enter_block(parser, &loop, BLOCK_LOOP);
    parser_enter_block(parser, &body, BLOCK_PLAIN);
    parse_statements(parser);
    parser_expect_closer(parser, TOKEN_UNTIL, TOKEN_REPEAT, line);
    Jumps again = parse_loop_condition(parser);
    scope_leave(&parser->scope);
    if (body.needs_closing) {
        again = close_before_repeating(parser, again, body.first_register);
    }
    jumps_aim(parser->function, again, start);
    scope_leave(&parser->scope);
}

static void declare_loop(ChunkParser *parser, int state_size, const ImageString *first_name) {
    const ImageString *hidden = parser_intern(parser, "(for state)");
    for (int index = 0; index < state_size; index++) {
        scope_declare(&parser->scope, hidden, VARIABLE_PLAIN);
    }
    scope_declare(&parser->scope, first_name, VARIABLE_PLAIN);
}

static int require_loop_reach(ChunkParser *parser, int distance) {
    if (distance > OPERAND_MAX_BX) {
        lexer_fail_near(&parser->lexer, "control structure too long");
    }
    return distance;
}

/* Gives the position of the instruction that prepares the loop. */
static int parse_loop_body(ChunkParser *parser, Opcode prepare, int base, int variable_count) {
    OpenFunction *function = parser->function;
    parser_expect(parser, TOKEN_DO);
    int start = emit(function, encode_abx(prepare, base, 0), parser_reached(parser));
    Block variables;
    parser_enter_block(parser, &variables, BLOCK_PLAIN);
    scope_reveal(&parser->scope, variable_count);
    function_reserve(function, variable_count);
    parse_block(parser);
    scope_leave(&parser->scope);
    int length = require_loop_reach(parser, code_label(function) - start - 1);
    function->code.instructions.items[start] = encode_abx(prepare, base, length);
    return start;
}

static void emit_loop_end(ChunkParser *parser, Opcode opcode, int base, int start, TextPoint at) {
    int distance = require_loop_reach(parser, code_position(parser->function) - start);
    emit(parser->function, encode_abx(opcode, base, distance), at);
}

static void parse_pushed(ChunkParser *parser) {
    generate_push(parser->function, parser_take(parser, parse_expression(parser)));
}

static void parse_numeric_loop(ChunkParser *parser, const ImageString *name, TextPoint at) {
    OpenFunction *function = parser->function;
    int base = function->top;
    declare_loop(parser, NUMERIC_STATE_SIZE, name);
    parser_expect(parser, '=');
    parse_pushed(parser);
    parser_expect(parser, ',');
    parse_pushed(parser);
    if (parser_accept(parser, ',')) {
        parse_pushed(parser);
    } else {
        emit(function, encode_asbx(OP_LOADI, function_reserve(function, 1), 1),
             parser_reached(parser));
    }
    scope_reveal(&parser->scope, NUMERIC_STATE_SIZE);
    emit_loop_end(parser, OP_FORLOOP, base, parse_loop_body(parser, OP_FORPREP, base, 1), at);
}

static void parse_generic_loop(ChunkParser *parser, const ImageString *first_name) {
    OpenFunction *function = parser->function;
    int base = function->top;
    int variable_count = 1;
    declare_loop(parser, GENERIC_STATE_SIZE, first_name);
    for (; parser_accept(parser, ','); variable_count++) {
        scope_declare(&parser->scope, parser_expect_name(parser), VARIABLE_PLAIN);
    }
    parser_expect(parser, TOKEN_IN);
    TextPoint at = parser->lexer.token.at;
    NodeList values = parse_expression_list(parser, 0);
    parser_take(parser, values.last);
    generate_adjusted(function, values.first, GENERIC_STATE_SIZE, parser_reached(parser));
    scope_reveal(&parser->scope, GENERIC_STATE_SIZE);
    scope_require_closing(&parser->scope);
    function_make_room(function, ITERATOR_CALL_SIZE);
    int start = parse_loop_body(parser, OP_TFORPREP, base, variable_count);
    emit(function, encode_abc(OP_TFORCALL, base, 0, variable_count), at);
    emit_loop_end(parser, OP_TFORLOOP, base, start, at);
}

void parse_for(ChunkParser *parser, int line) {
    TextPoint keyword = parser_reached(parser);
    Block loop;
    parser_enter_block(parser, &loop, BLOCK_LOOP);
    const ImageString *name = parser_expect_name(parser);
    if (parser_sees(parser, '=')) {
        parse_numeric_loop(parser, name, keyword);
    } else if (parser_sees(parser, ',') || parser_sees(parser, TOKEN_IN)) {
        parse_generic_loop(parser, name);
    } else {
        lexer_fail_near(&parser->lexer, "'=' or 'in' expected");
    }
    parser_expect_closer(parser, TOKEN_END, TOKEN_FOR, line);
    scope_leave(&parser->scope);
}
