#include "library/local_source.h"

#include <inttypes.h>
#include <stdio.h>

#include "library/files.h"
#include "text/hash.h"

bool local_source_read(const cJSON *source, Text *text) {
    return json_integer(source, "sourceReference", 0) == 0 &&
           file_read_whole(json_string(source, "path", ""), SOURCE_FILE_LIMIT, text) == 0 &&
           text->length <= SOURCE_FILE_LIMIT;
}

void local_source_add_fingerprint(cJSON *source) {
    Text text = {0};
    if (!json_member(source, "fingerprint") && local_source_read(source, &text)) {
        char digits[sizeof "0123456789abcdef"];
        snprintf(digits, sizeof digits, "%" PRIx64, hash_code(text_string(&text), text.length));
        cJSON_AddStringToObject(source, "fingerprint", digits);
    }
    text_free(&text);
}

cJSON *local_source_comparison(const cJSON *frame, cJSON *told) {
    const char *path = json_string(json_member(frame, "source"), "path", NULL);
    if (!path || json_member(told, path)) {
        return NULL;
    }
    cJSON_AddTrueToObject(told, path);
    cJSON *arguments = cJSON_CreateObject();
    cJSON *source = cJSON_AddObjectToObject(arguments, "source");
    cJSON_AddStringToObject(source, "path", path);
    json_add_integer(arguments, "line", (int)json_integer(frame, "line", 1));
    local_source_add_fingerprint(source);
    if (!json_member(source, "fingerprint")) {
        cJSON_Delete(arguments);
        return NULL;
    }
    return arguments;
}
