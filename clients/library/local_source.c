#include "library/local_source.h"

#include <inttypes.h>
#include <stdio.h>

#include "library/files.h"
#include "text/hash.h"

enum {
    /* The server reads no larger file. */
    SOURCE_LIMIT = 64 << 20,
};

bool local_source_read(const cJSON *source, Text *text) {
    return json_integer(source, "sourceReference", 0) == 0 &&
           file_read_whole(json_string(source, "path", ""), SOURCE_LIMIT, text) == 0 &&
           text->length <= SOURCE_LIMIT;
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
