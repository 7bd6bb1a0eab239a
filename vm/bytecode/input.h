/* The bytes of a chunk, pulled from a callback only when they are needed. One thread at a time. */
#ifndef MOONSTEP_BYTECODE_INPUT_H
#define MOONSTEP_BYTECODE_INPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Like lua_Reader: gives the next piece, which stays valid until the next call. NULL or a size of 0
 * ends the input. It may leave by longjmp. */
typedef const char *InputReader(void *context, size_t *size);

/* Start one as (Input){.read = ..., .context = ...}. */
typedef struct Input {
    InputReader *read; /* NULL once the input has ended. */
    void *context;
    const char *next; /* The unread part of the current piece. */
    const char *end;
    size_t total; /* The size of all pieces so far. */
} Input;

enum {
    INPUT_END = -1
};

/* Replaces the exhausted piece, and says whether there was another. */
bool input_refill(Input *input);

/* The next byte, which stays unread, or INPUT_END. */
static inline int input_peek(Input *input) {
    if (input->next == input->end && !input_refill(input)) {
        return INPUT_END;
    }
    return (unsigned char)*input->next;
}

/* How many bytes have been read. */
static inline size_t input_offset(const Input *input) {
    return input->total - (size_t)(input->end - input->next);
}

#endif
