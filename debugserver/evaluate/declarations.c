#include "evaluate/declarations.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "evaluate/tokens.h"
#include "text/encoding.h"
#include "text/text.h"

enum {
    /* A larger file is generated data, and would take too long to scan for each name. */
    SOURCE_SIZE_LIMIT = 16 << 20,
    NOT_DECLARED = INT_MAX,
};

typedef struct Scan {
    Tokens tokens;
    const char *name;
    int depth;          /* How many blocks are open. */
    int declared_depth; /* That of the outermost open block that declares the name. */
    int loop_depth;     /* That of a `for` which will declare it at its `do`. */
} Scan;

static void declare_if(Scan *scan, bool is_named) {
    if (is_named && scan->depth < scan->declared_depth)
        scan->declared_depth = scan->depth;
}

static void close_block(Scan *scan) {
    if (scan->declared_depth >= scan->depth)
        scan->declared_depth = NOT_DECLARED;
    scan->depth--;
}

/* Looks ahead over a list such as `a <const>, b, c` for the name. */
static bool list_has_name(const Scan *scan) {
    Tokens ahead = scan->tokens;
    do {
        tokens_next(&ahead);
        if (tokens_at(&ahead, "function"))
            tokens_next(&ahead);
        if (tokens_at(&ahead, scan->name))
            return true;
        tokens_next(&ahead);
        if (tokens_at(&ahead, "<")) {
            for (int skipped = 0; skipped < 3; skipped++)
                tokens_next(&ahead);
        }
    } while (tokens_at(&ahead, ","));
    return false;
}

static void open_function(Scan *scan) {
    scan->depth++;
    while (tokens_next(&scan->tokens) && !tokens_at(&scan->tokens, "("))
        declare_if(scan, tokens_at(&scan->tokens, ":") && strcmp(scan->name, "self") == 0);
    declare_if(scan, list_has_name(scan));
}

static void open_do_block(Scan *scan) {
    bool is_loop_body = scan->loop_depth == scan->depth;
    if (is_loop_body)
        scan->loop_depth = NOT_DECLARED;
    scan->depth++;
    declare_if(scan, is_loop_body);
}

static void scan_keyword(Scan *scan) {
    const Tokens *keyword = &scan->tokens;
    if (tokens_at(keyword, "local")) {
        declare_if(scan, list_has_name(scan));
    } else if (tokens_at(keyword, "for") && list_has_name(scan)) {
        scan->loop_depth = scan->depth;
    } else if (tokens_at(keyword, "function")) {
        open_function(scan);
    } else if (tokens_at(keyword, "do")) {
        open_do_block(scan);
    } else if (tokens_at(keyword, "if") || tokens_at(keyword, "repeat")) {
        scan->depth++;
    } else if (tokens_at(keyword, "end") || tokens_at(keyword, "until")) {
        close_block(scan);
    } else if (tokens_at(keyword, "else") || tokens_at(keyword, "elseif")) {
        close_block(scan);
        scan->depth++;
    }
}

bool declarations_in_text(const char *text, size_t length, int line, const char *name) {
    size_t start = byte_order_mark_length(text, length);
    Scan scan = {tokens_open(text + start, length - start), name, 0, NOT_DECLARED, NOT_DECLARED};
    while (tokens_next(&scan.tokens) && scan.tokens.line < line) {
        if (scan.tokens.kind == TOKEN_KEYWORD)
            scan_keyword(&scan);
    }
    return scan.declared_depth != NOT_DECLARED;
}

/* A chunk name can name a pipe or a device, whose contents belong to the program. */
static bool read_regular_file(const char *path, Text *text) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > SOURCE_SIZE_LIMIT)
        return false;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    char *bytes = text_extend(text, (size_t)status.st_size);
    bool complete = bytes && read(file, bytes, text->length) == status.st_size;
    close(file);
    return complete;
}

Declaration declarations_find(const char *chunk_name, int line, const char *name) {
    Text source = {0};
    bool readable = chunk_name[0] == '@' && read_regular_file(chunk_name + 1, &source);
    if (chunk_name[0] != '@' && strchr(chunk_name, '\n')) {
        text_append_string(&source, chunk_name);
        readable = true;
    }
    bool declared =
        readable && declarations_in_text(text_string(&source), source.length, line, name);
    text_free(&source);
    if (!readable)
        return DECLARATION_UNKNOWN;
    return declared ? DECLARATION_LOCAL : DECLARATION_NONE;
}
