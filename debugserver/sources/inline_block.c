#include "sources/inline_block.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "syntax/tokens.h"

static const char directive_mark[] = "_by_lua";

char *inline_block_file(const char *name, int *line) {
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
        file = slash ? slash + 1 : file + strlen("...");
    }
    *line = (int)number;
    return strndup(file, (size_t)(colon - file));
}

bool inline_block_read(const char *name, int line, const Text *file, Text *code) {
    const char *start = text_string(file);
    for (; start && line > 1; line--) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    start = start ? memmem(start, strcspn(start, "\n"), name, strcspn(name, "(")) : NULL;
    start = start ? start + strcspn(start, "{'\"") : NULL;
    if (!start || !*start) {
        return false;
    }
    size_t rest = file->length - (size_t)(start - file->bytes);
    if (*start != '{') {
        /* The older form of the directive takes a string. */
        size_t length = 1;
        while (length < rest && start[length] != *start) {
            length += start[length] == '\\' ? 2 : 1;
        }
        text_append(code, start + 1, length < rest ? length - 1 : 0);
        return length < rest;
    }
    Tokens tokens = tokens_open(start, rest);
    for (int depth = 0; tokens_next(&tokens);) {
        depth += tokens_at(&tokens, "{") - tokens_at(&tokens, "}");
        if (depth == 0) {
            text_append(code, start + 1, (size_t)(tokens.start - start - 1));
            return true;
        }
    }
    return false;
}
