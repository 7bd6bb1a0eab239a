#include "sources/map_finder.h"

#include <stdlib.h>

#include "sources/path.h"
#include "text/encoding.h"

/* Only the last line counts: elsewhere the words may be a string in a tool that writes maps. */
static char *find_url(const Text *code) {
    static const char marker[] = "--# sourceMappingURL=";
    const char *text = text_string(code);
    size_t end = code->length;
    while (end > 0 && strchr(" \t\r\n", text[end - 1])) {
        end--;
    }
    const char *line_break = memrchr(text, '\n', end);
    const char *line = line_break ? line_break + 1 : text;
    if (strncmp(line, marker, strlen(marker)) != 0) {
        return NULL;
    }
    const char *url = line + strlen(marker);
    return strndup(url, (size_t)(text + end - url));
}

static bool decode_data_url(FoundMap *found, const char *url) {
    static const char marker[] = ";base64,";
    const char *data = strstr(url, marker);
    if (!data) {
        return false;
    }
    data += strlen(marker);
    return text_decode_base64(&found->json, data, strlen(data));
}

/* Takes `path`. */
static bool read_file(FoundMap *found, char *path) {
    bool is_read = path && path[0] == '/' && disk_read(path, &found->json);
    if (is_read) {
        free(found->folder);
        found->folder = path_folder(path);
    }
    free(path);
    return is_read;
}

/* The comment holds a URL, so a space in a name may be written either way. */
static bool read_named(FoundMap *found, const char *url) {
    if (path_is_uri(url)) {
        return strncmp(url, "file:", strlen("file:")) == 0 &&
               read_file(found, path_from_editor(url));
    }
    if (read_file(found, path_join(found->folder, url))) {
        return true;
    }
    Text decoded = {0};
    path_append_decoded(&decoded, url);
    bool is_read = read_file(found, path_join(found->folder, text_string(&decoded)));
    text_free(&decoded);
    return is_read;
}

static bool read_beside(FoundMap *found, const char *path) {
    Text beside = {0};
    text_format(&beside, "%s.map", path);
    return read_file(found, text_take(&beside));
}

bool map_finder_find(FoundMap *found, const Text *code, const Location *location, Text *reason) {
    const char *path = location->real_path ? location->real_path : location->path;
    char *url = find_url(code);
    if (!url) {
        return location->real_path && read_beside(found, path);
    }

    found->folder = path ? path_folder(path) : NULL;
    bool is_inline = strncmp(url, "data:", strlen("data:")) == 0;
    bool is_read = is_inline ? decode_data_url(found, url) : read_named(found, url);
    if (!is_read && is_inline) {
        text_append_string(reason, "its data is not base64");
    } else if (!is_read) {
        text_format(reason, "%.200s cannot be read", url);
    }
    free(url);
    return is_read;
}

void found_map_free(FoundMap *found) {
    text_free(&found->json);
    free(found->folder);
}
