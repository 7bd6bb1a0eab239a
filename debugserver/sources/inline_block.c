#include "sources/inline_block.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "syntax/tokens.h"

static const char directive_mark[] = "_by_lua";

char *inline_block_file(const char *name, int *line, bool *is_cut) {
    const char *open = strchr(name, '(');
    const char *colon = strrchr(name, ':');
    const char *mark = strstr(name, directive_mark);
    if (!open || !colon || !mark || mark > open || colon < open) {
        return NULL;
    }
    char *end;
    long number = strtol(colon + 1, &end, 10);
    if (number < 1 || number > INT_MAX / 2 || strcmp(end, ")") != 0) {
        return NULL;
    }
    const char *file = open + 1;
    /* A long path has lost its start, and perhaps part of a folder's name. */
    if (strncmp(file, "...", strlen("...")) == 0) {
        const char *slash = memchr(file, '/', (size_t)(colon - file));
        *is_cut = !slash;
        file = slash ? slash + 1 : file + strlen("...");
    }
    *line = (int)number;
    return strndup(file, (size_t)(colon - file));
}

/* ---- nginx's syntax ---- */

static const char spaces[] = " \t\r\n";

typedef struct BlockReader {
    const char *next;
    const char *end;
    int line;
} BlockReader;

static void advance(BlockReader *reader, const char *target) {
    for (; reader->next < target; reader->next++) {
        reader->line += *reader->next == '\n';
    }
}

static bool is_quote(char character) {
    return character == '"' || character == '\'';
}

/* Moves to the next word or sign, and gives its first character, or NUL at the end. */
static char skip_blanks(BlockReader *reader) {
    for (;;) {
        advance(reader, reader->next + strspn(reader->next, spaces));
        if (*reader->next != '#') {
            return *reader->next;
        }
        reader->next += strcspn(reader->next, "\n");
    }
}

/* A brace after a dollar sign is part of a variable's name. */
static void skip_word(BlockReader *reader) {
    const char *start = reader->next;
    const char *end = start + 1;
    bool is_quoted = is_quote(*start);
    end += *start == '\\' && *end;
    while (*end && (is_quoted ? *end != *start
                              : !strchr(" \t\r\n;", *end) && (*end != '{' || end[-1] == '$'))) {
        end += *end == '\\' && end[1] ? 2 : 1;
    }
    advance(reader, end + (is_quoted && *end));
}

/* The older form of a directive takes its code as a string. */
static void read_string(BlockReader *reader, InlineBlock *block) {
    static const char escapes[] = "\"'\\trn";
    static const char meanings[] = "\"'\\\t\r\n";
    const char *next = reader->next;
    block->first_line = reader->line;
    skip_word(reader);
    block->last_line = reader->line;
    const char *end = reader->next - is_quote(*next);
    for (next += is_quote(*next); next < end; next++) {
        const char *escape = *next == '\\' && next + 1 < end ? strchr(escapes, next[1]) : NULL;
        text_append(&block->code, escape ? meanings + (escape - escapes) : next, 1);
        block->keeps_lines &= !escape || (*escape != 'n' && *escape != 'r');
        next += escape != NULL;
    }
}

static bool read_braces(BlockReader *reader, InlineBlock *block) {
    const char *start = reader->next;
    block->first_line = block->named_line = reader->line;
    Tokens tokens = tokens_open(start, (size_t)(reader->end - start));
    for (int depth = 0; tokens_next(&tokens);) {
        depth += tokens_at(&tokens, "{") - tokens_at(&tokens, "}");
        if (depth == 0) {
            text_append(&block->code, start + 1, (size_t)(tokens.start - start - 1));
            advance(reader, tokens.start + 1);
            block->last_line = reader->line;
            return true;
        }
    }
    advance(reader, start + 1);
    return false;
}

static bool has_just_read(const BlockReader *reader, const char *word, const char *ending) {
    size_t length = strlen(ending);
    return (size_t)(reader->next - word) > length &&
           memcmp(reader->next - length, ending, length) == 0;
}

/* Reads one directive, up to its semicolon or brace. Gives whether it holds Lua. */
static bool read_directive(BlockReader *reader, InlineBlock *block) {
    text_free(&block->code);
    *block = (InlineBlock){.directive = reader->next, .keeps_lines = true};
    skip_word(reader);
    bool takes_braces = has_just_read(reader, block->directive, "_by_lua_block");
    bool takes_string = has_just_read(reader, block->directive, directive_mark);
    /* The name of a variable comes before the code that sets it. */
    int code_argument = strncmp(block->directive, "set_by_lua", strlen("set_by_lua")) == 0;
    for (int argument = 0; !strchr(";{}", skip_blanks(reader)); argument++) {
        if (takes_string && argument == code_argument) {
            read_string(reader, block);
        } else {
            skip_word(reader);
        }
    }
    block->named_line = reader->line;
    return takes_braces ? *reader->next == '{' && read_braces(reader, block)
                        : block->first_line > 0;
}

static bool read_next_block(BlockReader *reader, InlineBlock *block) {
    while (skip_blanks(reader)) {
        if (strchr(";{}", *reader->next)) {
            reader->next++;
        } else if (read_directive(reader, block)) {
            return true;
        }
    }
    text_free(&block->code);
    return false;
}

static BlockReader open_reader(const Text *file) {
    return (BlockReader){text_string(file), text_string(file) + file->length, 1};
}

/* ---- Finding a block ---- */

bool inline_block_has_directive(const InlineBlock *block, const char *name) {
    return strncmp(block->directive, name, strcspn(name, "(")) == 0;
}

bool inline_block_named(const Text *file, const char *name, int line, InlineBlock *block) {
    for (BlockReader reader = open_reader(file); read_next_block(&reader, block);) {
        if (block->named_line == line && inline_block_has_directive(block, name)) {
            return true;
        }
    }
    return false;
}

bool inline_block_at(const Text *file, int line, InlineBlock *block) {
    for (BlockReader reader = open_reader(file); read_next_block(&reader, block);) {
        if (block->first_line <= line && line <= block->last_line) {
            return true;
        }
    }
    return false;
}
