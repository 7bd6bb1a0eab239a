/* With no fork, the work is done in place. */
#include "platform/process_copy.h"

#include <stdlib.h>
#include <string.h>

struct ProcessCopy {
    char *bytes;
    size_t capacity;
    size_t sent;
    size_t taken;
    char *failure;
    bool has_failed;
};

static const char NO_MEMORY[] = "there is not enough memory";

bool process_copy_forks(void) {
    return false;
}

ProcessCopy *process_copy_start(CopyWork *work, void *context, const char **failure) {
    ProcessCopy *copy = calloc(1, sizeof *copy);
    if (!copy) {
        *failure = NO_MEMORY;
        return NULL;
    }
    const char *result = work(copy, context);
    copy->has_failed = result != NULL;
    copy->failure = result ? strdup(result) : NULL;
    return copy;
}

const char *process_copy_send(ProcessCopy *copy, const void *bytes, size_t length) {
    if (length > copy->capacity - copy->sent) {
        size_t capacity = copy->capacity + copy->capacity / 2 + length;
        char *grown = realloc(copy->bytes, capacity);
        if (!grown) {
            return NO_MEMORY;
        }
        copy->bytes = grown;
        copy->capacity = capacity;
    }
    memcpy(copy->bytes + copy->sent, bytes, length);
    copy->sent += length;
    return NULL;
}

/* Nobody can ask until the work is over. */
void process_copy_set_progress(ProcessCopy *copy, int percentage) {
    (void)copy;
    (void)percentage;
}

size_t process_copy_receive(ProcessCopy *copy, void *bytes, size_t capacity) {
    size_t count = copy->sent - copy->taken < capacity ? copy->sent - copy->taken : capacity;
    if (count > 0) {
        memcpy(bytes, copy->bytes + copy->taken, count);
    }
    copy->taken += count;
    return count;
}

CopyStatus process_copy_status(ProcessCopy *copy) {
    return (CopyStatus){
        .has_ended = copy->has_failed || copy->taken == copy->sent,
        .failure = copy->has_failed && !copy->failure ? NO_MEMORY : copy->failure,
        .percentage = copy->sent > 0 ? (int)(100.0 * (double)copy->taken / (double)copy->sent) : 0,
    };
}

void process_copy_free(ProcessCopy *copy) {
    if (copy) {
        free(copy->bytes);
        free(copy->failure);
    }
    free(copy);
}
