#include "launch/paths.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "library/files.h"

static bool is_separator(char byte) {
    return byte == '/' || byte == '\\';
}

/* An editor may also name a drive, or give a URI. */
static bool is_absolute(const char *path) {
    const char *end = path;
    while (isalnum((unsigned char)*end) || (*end && strchr("+-.", *end))) {
        end++;
    }
    return is_separator(path[0]) || (end > path && end[0] == ':' && is_separator(end[1]));
}

static bool starts_at_home(const char *path) {
    return path[0] == '~' && (!path[1] || is_separator(path[1]));
}

static bool append_folder(Text *text, int (*find)(char *buffer, size_t *size)) {
    char folder[FILENAME_MAX];
    size_t length = sizeof folder;
    bool is_found = find(folder, &length) == 0;
    text_append(text, folder, is_found ? length : 0);
    return is_found;
}

void paths_append_own_folder(Text *text) {
    append_folder(text, uv_cwd);
}

void paths_append_expanded(Text *text, const char *path) {
    text_append_string(text, path + (starts_at_home(path) && append_folder(text, uv_os_homedir)));
}

void paths_append_resolved(Text *text, const char *folder, const char *path) {
    if (!folder || !folder[0] || is_absolute(path) || starts_at_home(path)) {
        paths_append_expanded(text, path);
        return;
    }
    text_append_string(text, folder);
    while (path[0] == '.' && (!path[1] || is_separator(path[1]))) {
        path += 1 + strspn(path + 1, "/\\");
    }
    if (path[0]) {
        text_format(text, "%s%s", is_separator(folder[strlen(folder) - 1]) ? "" : "/", path);
    }
}

bool paths_exists(const char *folder, const char *path) {
    Text whole = {0};
    paths_append_resolved(&whole, folder, path);
    bool exists = file_exists(text_string(&whole));
    text_free(&whole);
    return exists;
}

bool paths_search(Text *text, const char *folder, const char *list, const char *name) {
    /* Where paths have drives, a colon cannot separate them. */
    const char *separator = strchr(list, ';') ? ";" : ":";
    size_t start = text->length;
    for (; *list; list += strspn(list, separator)) {
        int length = (int)strcspn(list, separator);
        Text candidate = {0};
        text_format(&candidate, "%.*s%s%s", length, list, length ? "/" : "", name);
        paths_append_resolved(text, folder, text_string(&candidate));
        text_free(&candidate);
        bool is_folder = false;
        if (file_examine(text_string(text) + start, &is_folder) == 0 && !is_folder) {
            return true;
        }
        text_truncate(text, start);
        list += length;
    }
    return false;
}
