#include "compiler/parser.h"

#include <string.h>

#include "compiler/compiler.h"

void parser_descend(ChunkParser *parser) {
    if (++parser->nesting >= IMAGE_MAX_NESTING) {
        loader_fail(&parser->loader, LOAD_OVER_LIMIT, "C stack overflow");
    }
}

void parser_expect(ChunkParser *parser, int type) {
    if (!parser_accept(parser, type)) {
        lexer_fail_near(&parser->lexer, "%s expected", lexer_describe(&parser->lexer, type));
    }
}

void parser_expect_closer(ChunkParser *parser, int closer, int opener, int line) {
    Lexer *lexer = &parser->lexer;
    if (!parser_sees(parser, closer) && line != lexer->line) {
        const char *wanted = lexer_describe(lexer, closer);
        lexer_fail_near(lexer, "%s expected (to close %s at line %d)", wanted,
                        lexer_describe(lexer, opener), line);
    }
    parser_expect(parser, closer);
}

const ImageString *parser_expect_name(ChunkParser *parser) {
    const ImageString *name = parser->lexer.token.value.string;
    parser_expect(parser, TOKEN_NAME);
    return name;
}

const ImageString *parser_intern(ChunkParser *parser, const char *text) {
    return loader_intern(&parser->loader, text, strlen(text));
}

static FunctionImage *parse_chunk(void *context) {
    ChunkParser *parser = context;
    lexer_start(&parser->lexer);
    parser->source = parser_intern(parser, parser->chunk_name);
    OpenFunction *function = parser->function = function_open(&parser->lexer, NULL, 0);
    function->is_vararg = true;
    emit(function, encode_abc(OP_VARARGPREP, 0, 0, 0), parser_reached(parser));

    Block body;
    scope_start(&parser->scope, &parser->lexer, function);
    parser_enter_block(parser, &body, BLOCK_FUNCTION);
    parse_statements(parser);
    if (!parser_sees(parser, TOKEN_END_OF_INPUT)) {
        lexer_fail_near(&parser->lexer, "<eof> expected");
    }
    emit_return(function, function->local_top, 0, parser_reached(parser));
    scope_leave(&parser->scope);
    return function_finish(function, parser->source, 0);
}

LoadResult compile_chunk(Arena *arena, Input *input, const char *source, const char *short_source,
                         int nesting) {
    ChunkParser parser = {
        .loader = {.arena = arena},
        .lexer = {.loader = &parser.loader, .input = input, .short_source = short_source},
        .tree = {.loader = &parser.loader},
        .chunk_name = source,
        .nesting = nesting,
    };
    return loader_run(&parser.loader, parse_chunk, &parser);
}
