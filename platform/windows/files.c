#include "platform/files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "platform/windows/wide.h"

static bool is_separator(char byte) {
    return byte == '/' || byte == '\\';
}

static char lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? (char)(byte - 'A' + 'a') : byte;
}

static bool has_drive(const char *path) {
    return lower(path[0]) >= 'a' && lower(path[0]) <= 'z' && path[1] == ':';
}

/* Two separators begin the name of a share, and one means the root of the current drive. */
size_t files_root_length(const char *path) {
    if (has_drive(path)) {
        return is_separator(path[2]) ? strlen("c:/") : 0;
    }
    return is_separator(path[0]) ? 1 + is_separator(path[1]) : 0;
}

const char *files_base_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !is_separator(name[-1])) {
        name--;
    }
    return name;
}

/* What follows `start` in `path`, or NULL. */
static const char *skip_start(const char *path, const char *start) {
    for (; *start; start++, path++) {
        if (lower(*start) != lower(*path) && !(is_separator(*start) && is_separator(*path))) {
            return NULL;
        }
    }
    return path;
}

const char *files_below(const char *path, const char *folder) {
    const char *end = skip_start(path, folder);
    return end && is_separator(*end) ? end + 1 : NULL;
}

bool files_are_spelled_alike(const char *left, const char *right) {
    const char *end = skip_start(left, right);
    return end && *end == '\0';
}

/* CP_ACP will not do, since our manifest makes that UTF-8. */
bool files_fit_code_page(const char *path) {
    DWORD page = CP_UTF8;
    GetLocaleInfoW(LOCALE_SYSTEM_DEFAULT, LOCALE_IDEFAULTANSICODEPAGE | LOCALE_RETURN_NUMBER,
                   (wchar_t *)&page, sizeof page / sizeof(wchar_t));
    wchar_t *wide = wide_from(CP_UTF8, path);
    BOOL is_lossy = FALSE;
    if (wide && page != CP_UTF8 && page != CP_ACP) {
        WideCharToMultiByte(page, WC_NO_BEST_FIT_CHARS, wide, -1, NULL, 0, NULL, &is_lossy);
    }
    free(wide);
    return !is_lossy;
}

static bool is_ascii(const char *text) {
    while (*text && isascii((unsigned char)*text)) {
        text++;
    }
    return *text == '\0';
}

bool files_shorten_folder(char *folder, size_t capacity) {
    if (is_ascii(folder)) {
        return true;
    }
    wchar_t *wide = wide_from(CP_UTF8, folder);
    wchar_t brief[PATH_MAX];
    DWORD length = wide ? GetShortPathNameW(wide, brief, PATH_MAX) : 0;
    char *spelling = length > 0 && length < PATH_MAX ? wide_to(CP_UTF8, brief) : NULL;
    bool is_usable = spelling && is_ascii(spelling) && strlen(spelling) < capacity;
    if (is_usable) {
        memcpy(folder, spelling, strlen(spelling) + 1);
    }
    free(spelling);
    free(wide);
    return is_usable;
}

static void simplify(char *path) {
    for (char *next = path; (next = strchr(next, '\\'));) {
        *next = '/';
    }
    /* This prefix only lifts the limit on the length. */
    if (strncmp(path, "//?/", strlen("//?/")) == 0 && has_drive(path + strlen("//?/"))) {
        memmove(path, path + strlen("//?/"), strlen(path) - strlen("//?/") + 1);
    }
    if (has_drive(path)) {
        path[0] = lower(path[0]);
    }
}

/* A stock Lua names its files in the code page of its process. */
char *files_copy_path(const char *path) {
    wchar_t *wide = wide_from(CP_UTF8, path);
    wide = wide ? wide : wide_from(CP_ACP, path);
    char *copy = wide ? wide_to(CP_UTF8, wide) : strdup(path);
    free(wide);
    if (copy) {
        simplify(copy);
    }
    return copy;
}

bool files_current_folder(char *folder, size_t capacity) {
    wchar_t wide[PATH_MAX];
    DWORD length = GetCurrentDirectoryW(PATH_MAX, wide);
    if (length == 0 || length >= PATH_MAX ||
        !WideCharToMultiByte(CP_UTF8, 0, wide, -1, folder, (int)capacity, NULL, NULL)) {
        return false;
    }
    simplify(folder);
    return true;
}

/* ---- Patterns. Windows's own know no sets, and match "*.*" to a name without a dot. ---- */

/* Gives the pattern after its first item if that matches `byte`, or NULL. */
static const char *match_item(char byte, const char *pattern) {
    const char *first = pattern + 1 + (*pattern && (pattern[1] == '!' || pattern[1] == '^'));
    const char *end = *pattern == '[' && *first ? strchr(first + 1, ']') : NULL;
    if (!end) {
        bool matches = *pattern == '?' || byte == *pattern;
        return matches ? pattern + 1 : NULL;
    }
    bool is_in_set = false;
    for (const char *item = first; item < end; item++) {
        char low = *item;
        item += item[1] == '-' && item + 2 < end ? 2 : 0;
        is_in_set |= low <= byte && byte <= *item;
    }
    return is_in_set == (first == pattern + 1) ? end + 1 : NULL;
}

bool files_name_matches(const char *name, const char *pattern) {
    /* A mismatch goes back to the latest star alone, which bounds the time. */
    const char *retry_pattern = NULL;
    const char *retry_name = NULL;
    while (*name) {
        if (*pattern == '*') {
            retry_pattern = ++pattern;
            retry_name = name;
        } else if ((pattern = match_item(*name, pattern))) {
            name++;
        } else if (retry_pattern) {
            pattern = retry_pattern;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
