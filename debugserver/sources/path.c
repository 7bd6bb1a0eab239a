#include "sources/path.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "platform/files.h"
#include "platform/letter_case.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static bool has_drive(const char *path) {
    return strspn(path, LETTERS) == 1 && path[1] == ':' && strchr("/\\", path[2]) != NULL;
}

bool path_is_windows(const char *path) {
    return has_drive(path) || strncmp(path, "\\\\", 2) == 0;
}

bool path_is_absolute(const char *path) {
    return path[0] == '/' || path_is_windows(path);
}

bool path_is_uri(const char *path) {
    size_t scheme = strspn(path, LETTERS DIGITS "+-.");
    return scheme > 1 && strncmp(path + scheme, ":/", 2) == 0;
}

static void append_components(Text *clean, size_t root_length, const char *path) {
    for (size_t length = 0; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 0 || (length == 1 && path[0] == '.')) {
            continue;
        }
        if (length == 2 && strncmp(path, "..", 2) == 0) {
            const char *last = path_base_name(text_string(clean) + root_length);
            if (*last && strcmp(last, "..") != 0) {
                size_t kept = (size_t)(last - clean->bytes);
                text_truncate(clean, kept > root_length ? kept - 1 : kept);
                continue;
            }
            if (root_length > 0) {
                continue;
            }
        }
        if (clean->length > root_length) {
            text_append_string(clean, "/");
        }
        text_append(clean, path, length);
    }
}

char *path_join(const char *folder, const char *path) {
    if (!folder || path_is_absolute(path)) {
        folder = "";
    }
    Text clean = {0};
    const char *first = *folder ? folder : path;
    size_t root_length = files_root_length(first);
    text_append(&clean, first, root_length);
    append_components(&clean, root_length, first + root_length);
    append_components(&clean, root_length, *folder ? path : "");
    return text_take(&clean);
}

static const char *uri_path(const char *uri) {
    const char *rest = strchr(uri, ':') + 1;
    return strncmp(rest, "//", 2) == 0 ? rest + 2 + strcspn(rest + 2, "/") : rest;
}

void path_append_decoded(Text *path, const char *encoded) {
    while (*encoded) {
        char byte = *encoded++;
        if (byte == '%' && strspn(encoded, DIGITS "abcdefABCDEF") >= 2) {
            byte = (char)strtol((char[]){encoded[0], encoded[1], '\0'}, NULL, 16);
            encoded += 2;
        }
        text_append(path, &byte, 1);
    }
}

static void replace_all(char *text, char from, char to) {
    while ((text = strchr(text, from))) {
        *text++ = to;
    }
}

char *path_from_editor(const char *spelling) {
    Text text = {0};
    if (path_is_uri(spelling)) {
        path_append_decoded(&text, uri_path(spelling));
    } else {
        text_append_string(&text, spelling);
    }
    char *decoded = text_take(&text);
    if (!decoded) {
        return NULL;
    }
    char *path = decoded + (decoded[0] == '/' && has_drive(decoded + 1));
    /* A backslash is an ordinary character only in a path that is plainly POSIX. */
    if (path[0] != '/') {
        replace_all(path, '\\', '/');
    }
    if (has_drive(path)) {
        path[0] |= 'a' - 'A';
    }
    char *clean = path_join(NULL, path);
    free(decoded);
    return clean;
}

char *path_extend_in_style(const char *root, const char *rest) {
    bool is_uri = path_is_uri(root);
    char separator =
        path_is_windows(root) && (strchr(root, '\\') || !strchr(root, '/')) ? '\\' : '/';
    Text text = {0};
    text_append_string(&text, root);
    if (text.length > 0 && *rest && text.bytes[text.length - 1] != separator) {
        text_append(&text, &separator, 1);
    }
    for (; *rest; rest++) {
        if (is_uri && !strchr(LETTERS DIGITS "/-._~", *rest)) {
            text_format(&text, "%%%02X", (unsigned char)*rest);
        } else {
            text_append(&text, *rest == '/' ? &separator : rest, 1);
        }
    }
    return text_take(&text);
}

char *path_spell(const char *path, bool as_uri) {
    if (has_drive(path)) {
        return as_uri ? path_extend_in_style("file:///", path)
                      : path_extend_in_style((char[]){path[0], ':', '\\', '\0'}, path + 3);
    }
    if (files_root_length(path) == strlen("//")) {
        return path_extend_in_style(as_uri ? "file://" : "\\\\", path + 2);
    }
    return path_extend_in_style(as_uri ? "file:///" : "/", path + 1);
}

char *path_folder(const char *path) {
    return path_join(path, "..");
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_copy_folded(const char *path) {
    char *copy = strdup(path);
    if (copy) {
        letter_case_fold(copy, strlen(copy));
    }
    return copy;
}

static bool starts_with(const char *text, const char *start, size_t length, bool ignores_case) {
    bool is_same = strncmp(text, start, length) == 0;
    if (is_same || !ignores_case) {
        return is_same;
    }
    char *one = path_copy_folded(text);
    char *other = path_copy_folded(start);
    is_same = one && other && strncmp(one, other, length) == 0;
    free(one);
    free(other);
    return is_same;
}

const char *path_below(const char *path, const char *root) {
    size_t length = strlen(root);
    length -= length > 0 && length == files_root_length(root);
    if (!starts_with(path, root, length, has_drive(root))) {
        return NULL;
    }
    return path[length] == '/' ? path + length + 1 : path[length] ? NULL : path + length;
}

static const char *next_component(const char *path) {
    path += strcspn(path, "/");
    return path + (*path == '/');
}

static bool copy_component(char copy[NAME_MAX + 1], const char *path, bool folds) {
    size_t length = strcspn(path, "/");
    if (length > NAME_MAX) {
        return false;
    }
    memcpy(copy, path, length);
    copy[length] = '\0';
    letter_case_fold(copy, folds ? length : 0);
    return true;
}

/* An editor pastes its project's folder into a pattern unescaped, so equal text matches too. */
static bool component_matches(const char *path, const char *pattern, bool ignores_case) {
    char name[NAME_MAX + 1];
    char glob[NAME_MAX + 1];
    return copy_component(name, path, ignores_case) &&
           copy_component(glob, pattern, ignores_case) &&
           (strcmp(glob, name) == 0 || files_name_matches(name, glob));
}

bool path_matches_glob(const char *path, const char *pattern) {
    bool ignores_case = has_drive(pattern);
    /* A mismatch goes back to the latest `**` alone, which bounds the time. */
    const char *retry_pattern = path_is_absolute(pattern) ? NULL : pattern;
    const char *retry_path = path;
    while (*pattern) {
        if (strcspn(pattern, "/") == 2 && strncmp(pattern, "**", 2) == 0) {
            retry_pattern = pattern = next_component(pattern);
            retry_path = path;
        } else if (*path && component_matches(path, pattern, ignores_case)) {
            pattern = next_component(pattern);
            path = next_component(path);
        } else if (retry_pattern && *retry_path) {
            pattern = retry_pattern;
            path = retry_path = next_component(retry_path);
        } else {
            return false;
        }
    }
    return true;
}
