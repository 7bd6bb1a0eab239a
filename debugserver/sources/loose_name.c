#include "sources/loose_name.h"

#include <stdlib.h>
#include <string.h>

#include "platform/letter_case.h"
#include "sources/path.h"
#include "text/array.h"
#include "text/encoding.h"
#include "text/hash.h"
#include "text/text.h"

enum {
    /* A key only narrows the search, so the start of a word is enough. */
    KEY_LENGTH_LIMIT = 64,
};

/* Unity packs a script only under one of its own extensions. */
static const char *const endings[] = {".lua", ".lua.txt", ".lua.bytes"};

/* A module's name also stands for this file in a folder of that name. */
static const char package_stem[] = "/init";

static size_t length_without(const char *text, size_t length, const char *suffix) {
    size_t suffix_length = strlen(suffix);
    bool present = length > suffix_length &&
                   strncasecmp(text + length - suffix_length, suffix, suffix_length) == 0;
    return present ? length - suffix_length : length;
}

size_t loose_name_stem_length(const char *name) {
    size_t length = strlen(name);
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        size_t stem = length_without(name, length, endings[index]);
        if (stem < length) {
            return stem;
        }
    }
    return length;
}

bool loose_name_has_ending(const char *name) {
    return name[loose_name_stem_length(name)] != '\0';
}

bool loose_name_is_plausible(const char *name) {
    if (!*name || strpbrk(name, "\r\n") || strncmp(name, "return ", strlen("return ")) == 0) {
        return false;
    }
    return loose_name_has_ending(name) || !strpbrk(name, " \t=(\"'{[;?");
}

static uint64_t hash_last_word(const char *text, size_t end) {
    size_t start = end;
    while (start > 0 && text[start - 1] != '/' && text[start - 1] != '.') {
        start--;
    }
    char folded[KEY_LENGTH_LIMIT];
    size_t length = utf8_prefix_length(text + start, end - start, sizeof folded);
    memcpy(folded, text + start, length);
    letter_case_fold(folded, length);
    return hash_bytes(folded, length);
}

uint64_t loose_name_key(const char *name_or_path) {
    return hash_last_word(name_or_path, loose_name_stem_length(name_or_path));
}

uint64_t loose_name_package_key(const char *path) {
    return hash_last_word(path, length_without(path, loose_name_stem_length(path), package_stem));
}

static const char *fit_stem(const char *name, size_t name_length, const char *path,
                            size_t path_length) {
    if (name_length > path_length) {
        return NULL;
    }
    const char *start = path + path_length - name_length;
    if (start > path && start[-1] != '/') {
        return NULL;
    }
    for (size_t index = 0; index < name_length; index++) {
        if (name[index] != start[index] && !(name[index] == '.' && start[index] == '/')) {
            return NULL;
        }
    }
    return start;
}

const char *loose_name_fit(const char *name, const char *path) {
    size_t name_stem = loose_name_stem_length(name);
    size_t path_stem = loose_name_stem_length(path);
    if (!path[path_stem]) {
        /* Another extension, such as ".script" or ".tl", must be spelled out. */
        const char *start = fit_stem(name, strlen(name), path, path_stem);
        return start && strpbrk(name, "./") && strcasecmp(start, name) == 0 ? start : NULL;
    }
    const char *start = fit_stem(name, name_stem, path, path_stem);
    if (start || name[name_stem]) {
        return start;
    }
    return fit_stem(name, name_stem, path, length_without(path, path_stem, package_stem));
}

const char *loose_name_fit_any_case(const char *name, const char *path) {
    char *folded_name = path_copy_folded(name);
    char *folded_path = path_copy_folded(path);
    const char *start =
        folded_name && folded_path ? loose_name_fit(folded_name, folded_path) : NULL;
    start = start ? path + (start - folded_path) : NULL;
    free(folded_name);
    free(folded_path);
    return start;
}

const char *loose_name_fit_cut(const char *name, const char *path) {
    const char *base = path_base_name(path);
    size_t length = strlen(base);
    return strlen(name) <= length && strcmp(base + length - strlen(name), name) == 0 ? base : NULL;
}

char *loose_name_spelling(const char *name, size_t index) {
    if (index == 0) {
        return strdup(name);
    }
    size_t ending = (index - 1) % COUNT_OF(endings);
    size_t form = (index - 1) / COUNT_OF(endings);
    enum {
        AS_WRITTEN,
        DOTS_AS_FOLDERS,
        AS_PACKAGE
    };
    if (form > AS_PACKAGE) {
        return NULL;
    }
    Text spelling = {0};
    for (size_t at = 0, stem = loose_name_stem_length(name); at < stem; at++) {
        text_append(&spelling, name[at] == '.' && form != AS_WRITTEN ? "/" : name + at, 1);
    }
    text_format(&spelling, "%s%s", form == AS_PACKAGE ? package_stem : "", endings[ending]);
    return text_take(&spelling);
}
