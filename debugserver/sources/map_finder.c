#include "sources/map_finder.h"

#include <stdlib.h>

#include "platform/files.h"
#include "sources/path.h"
#include "text/encoding.h"

/* A name may hold spaces, so only another comment ends the URL. */
static char *copy_url(const char *url, const char *end) {
    const char *comment = memmem(url, (size_t)(end - url), " --", strlen(" --"));
    end = comment ? comment : end;
    while (end > url && strchr(" \t", end[-1])) {
        end--;
    }
    return strndup(url, (size_t)(end - url));
}

/* Only the comments after all the code count: elsewhere the words may be a string in a tool that
 * writes maps. */
static char *find_url(const Text *code) {
    static const char marker[] = "--# sourceMappingURL=";
    const char *text = text_string(code);
    for (const char *end = text + code->length; end > text;) {
        if (strchr(" \t\r\n", end[-1])) {
            end--;
            continue;
        }
        const char *line_break = memrchr(text, '\n', (size_t)(end - text));
        const char *line = line_break ? line_break + 1 : text;
        const char *start = line + strspn(line, " \t");
        if (strncmp(start, marker, strlen(marker)) == 0) {
            return copy_url(start + strlen(marker), end);
        }
        if (strncmp(start, "--", strlen("--")) != 0) {
            break;
        }
        end = line;
    }
    return NULL;
}

static bool decode_data_url(FoundMap *found, const char *url) {
    static const char marker[] = ";base64,";
    const char *comma = strchr(url, ',');
    if (!comma) {
        return false;
    }
    const char *data = comma + 1;
    if (!memmem(url, (size_t)(data - url), marker, strlen(marker))) {
        path_append_decoded(&found->json, data);
        return true;
    }
    Text digits = {0};
    path_append_decoded(&digits, data);
    bool is_decoded = text_decode_base64(&found->json, text_string(&digits), digits.length);
    text_free(&digits);
    return is_decoded;
}

/* Takes `path`. */
static bool read_file(FoundMap *found, char *path) {
    bool is_read = path && files_root_length(path) > 0 && disk_read(path, &found->json);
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

bool map_finder_find(FoundMap *found, const Text *code, const DiskLocation *location,
                     Text *reason) {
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
