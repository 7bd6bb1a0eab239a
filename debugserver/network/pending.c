#include "network/pending.h"

#include <assert.h>
#include <string.h>

static size_t size_of_string(const char *string) {
    return string ? strlen(string) + 1 : 0;
}

/* The parser has bounded the depth. */
size_t pending_size_of(const cJSON *request) {
    size_t size =
        sizeof *request + size_of_string(request->string) + size_of_string(request->valuestring);
    const cJSON *child = NULL;
    cJSON_ArrayForEach(child, request) {
        size += pending_size_of(child);
    }
    return size;
}

bool pending_add(Pending *pending, PendingRequest request, Text *reason) {
    if (pending->requests.count == PENDING_REQUEST_LIMIT) {
        text_format(reason, "too many pending requests: the limit is %d", PENDING_REQUEST_LIMIT);
        return false;
    }
    if (pending->total_size + request.size > PENDING_MEMORY_LIMIT) {
        text_format(reason, "too many pending requests: the limit is %d MiB in all",
                    PENDING_MEMORY_LIMIT >> 20);
        return false;
    }
    if (!ARRAY_PUSH(&pending->requests, request)) {
        text_append_string(reason, "not enough memory");
        return false;
    }
    pending->total_size += request.size;
    return true;
}

void pending_remove(Pending *pending, int64_t sequence) {
    for (size_t index = 0; index < pending->requests.count; index++) {
        if (pending->requests.items[index].sequence == sequence) {
            pending->total_size -= pending->requests.items[index].size;
            ARRAY_REMOVE(&pending->requests, index);
            assert(pending->requests.count > 0 || pending->total_size == 0);
            return;
        }
    }
}
