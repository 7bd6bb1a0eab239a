#include "sources/line_check.h"

#include <ctype.h>
#include <string.h>

#include "sources/loose_name.h"
#include "syntax/tokens.h"
#include "text/encoding.h"
#include "text/hash.h"
#include "text/line_map.h"

enum {
    /* A host may wrap the code in a function, whose `end` comes after the file's last line. */
    WRAPPER_LINES = 2,
    BINARY_CHUNK_MARK = '\033',
};

/* What looks like a comment may be the end of a string or of a long comment, with code after it. */
static bool has_no_code(Line line, const char *comment) {
    size_t indent = strspn(line.start, " \t");
    return indent >= line.length ||
           (strncmp(line.start + indent, comment, strlen(comment)) == 0 &&
            indent + strcspn(line.start + indent, "]\"'\r\n") >= line.length);
}

int line_check_numbers(const Text *file, const char *path, const LineNumbers *lines) {
    if (text_string(file)[0] == BINARY_CHUNK_MARK) {
        return 0;
    }
    const char *extension = strrchr(path, '.');
    const char *comment = extension && strcmp(extension, ".fnl") == 0 ? ";" : "--";
    Lines known = lines_split(text_string(file), file->length);
    size_t last = known.count + (loose_name_has_ending(path) ? WRAPPER_LINES : 0);
    int first = 0;
    for (size_t index = 0; known.count > 0 && index < lines->count; index++) {
        /* Hosts and transpilers put code of their own on the first line. */
        size_t line = (size_t)lines->items[index];
        bool is_missing = line > last || (line > 1 && line < known.count &&
                                          has_no_code(known.items[line - 1], comment));
        if (is_missing && (first == 0 || (int)line < first)) {
            first = (int)line;
        }
    }
    ARRAY_FREE(&known);
    return first;
}

/* ---- By their words ---- */

typedef struct Word {
    uint64_t hash;
    size_t line;
} Word;

typedef ARRAY(Word) Words;

/* Transpilers change the punctuation in a name, so a word is only letters and digits. They add
 * keywords and numbered names anywhere, so those are left out. */
static Words list_words(const char *text, size_t length) {
    Words words = {0};
    Lines lines = lines_split(text, length);
    for (size_t index = 0; index < lines.count; index++) {
        Line line = lines.items[index];
        for (size_t start = 0, end = 0; start < line.length; start = ++end) {
            while (end < line.length && isalnum((unsigned char)line.start[end])) {
                end++;
            }
            const char *word = line.start + start;
            if (isalpha((unsigned char)*word) &&
                !tokens_is_among(word, end - start, tokens_keywords)) {
                (void)ARRAY_PUSH(&words, ((Word){hash_bytes(word, end - start), index + 1}));
            }
        }
    }
    ARRAY_FREE(&lines);
    return words;
}

static int compare_spellings(const void *first, const void *second) {
    uint64_t one = ((const Word *)first)->hash;
    uint64_t other = ((const Word *)second)->hash;
    return (one > other) - (one < other);
}

static int compare_words(const void *first, const void *second) {
    size_t one = ((const Word *)first)->line;
    size_t other = ((const Word *)second)->line;
    int order = compare_spellings(first, second);
    return order != 0 ? order : (one > other) - (one < other);
}

static bool has_word(const Words *words, Word word, int (*compare)(const void *, const void *)) {
    return bsearch(&word, words->items, words->count, sizeof word, compare) != NULL;
}

static bool has_equal_line(const Lines *lines, size_t index, Line line) {
    return index < lines->count && lines->items[index].length == line.length &&
           memcmp(lines->items[index].start, line.start, line.length) == 0;
}

/* The first of the file's lines with code that the loader has put at another number, or 0. */
static int find_moved_line(const Text *file, const char *code, size_t length) {
    Text loaded = {0};
    text_append(&loaded, code, length);
    LineMap map = line_map_between(file, &loaded);
    Lines own = lines_split(text_string(file), file->length);
    Lines other = lines_split(code, length);
    int moved = 0;
    for (size_t index = 0; moved == 0 && index < own.count; index++) {
        int number = (int)index + 1;
        int later = line_map_follow(&map.later, number);
        Line line = own.items[index];
        if (later != 0 && later != number && !has_no_code(line, "--") &&
            !has_equal_line(&other, index, line)) {
            moved = number;
        }
    }
    ARRAY_FREE(&own);
    ARRAY_FREE(&other);
    line_map_free(&map);
    text_free(&loaded);
    return moved;
}

int line_check_text(const Text *file, const char *path, const char *code, size_t length) {
    if (length == 0 || code[0] == BINARY_CHUNK_MARK ||
        (length == file->length && memcmp(code, file->bytes, length) == 0)) {
        return 0;
    }
    Words known = list_words(text_string(file), file->length);
    if (known.count == 0) {
        return 0;
    }
    qsort(known.items, known.count, sizeof(Word), compare_words);
    Words words = list_words(code, length);
    size_t first_misplaced = 0;
    bool is_lua = loose_name_has_ending(path);
    long balance = 0;
    for (size_t index = 0; index < words.count;) {
        size_t line = words.items[index].line;
        bool is_shared = false;
        bool is_in_place = false;
        for (; index < words.count && words.items[index].line == line; index++) {
            is_shared |= has_word(&known, words.items[index], compare_spellings);
            is_in_place |= has_word(&known, words.items[index], compare_words);
        }
        bool counts = is_shared || is_lua;
        balance += is_in_place ? 1 : counts ? -1 : 0;
        if (counts && !is_in_place && first_misplaced == 0) {
            first_misplaced = line;
        }
    }
    ARRAY_FREE(&known);
    ARRAY_FREE(&words);
    if (balance < 0) {
        return (int)first_misplaced;
    }
    return is_lua ? find_moved_line(file, code, length) : 0;
}
