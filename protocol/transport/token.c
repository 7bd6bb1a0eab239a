#include "transport/token.h"

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "platform/environment.h"
#include "text/encoding.h"

enum {
    GENERATED_BYTES = 32,
    /* Randomness cannot be measured, but "aaaa..." can be caught. Random hexadecimal of the least
     * length has fewer different characters than this about once in a billion billion. */
    MINIMUM_VARIETY = 4,
    FILE_SIZE_LIMIT = 4096,
    WAIT_MILLISECONDS = 2000,
    ID_CAPACITY = sizeof "-9223372036854775808",
};

bool token_generate(Text *token) {
    unsigned char bytes[GENERATED_BYTES];
    if (uv_random(NULL, NULL, bytes, sizeof bytes, 0, NULL) != 0) {
        return false;
    }
    for (size_t index = 0; index < sizeof bytes; index++) {
        text_format(token, "%02x", bytes[index]);
    }
    return !token->failed;
}

static int count_different_characters(const char *token) {
    bool seen[UCHAR_MAX + 1] = {false};
    int count = 0;
    for (const unsigned char *each = (const unsigned char *)token; *each; each++) {
        count += !seen[*each];
        seen[*each] = true;
    }
    return count;
}

bool token_check(const char *token, Text *error) {
    if (strlen(token) >= TOKEN_MINIMUM_LENGTH &&
        count_different_characters(token) >= MINIMUM_VARIETY) {
        return true;
    }
    text_format(error,
                "the token is too weak: it needs 128 random bits, in at least %d characters; "
                "`moonstep-cli token` makes one",
                TOKEN_MINIMUM_LENGTH);
    return false;
}

/* Gives NULL, or what is wrong with the file's content. */
static const char *parse_file(char *bytes, size_t length, Text *token) {
    static const char SPACE[] = " \t\r\n";
    if (length > FILE_SIZE_LIMIT) {
        return "it is longer than 4096 bytes";
    }
    bytes[length] = '\0';
    const char *start = bytes + byte_order_mark_length(bytes, length);
    start += strspn(start, SPACE);
    const char *end = start + strcspn(start, "\r\n");
    if (end + strspn(end, SPACE) != bytes + length) {
        return "it is not one line of UTF-8";
    }
    while (end > start && strchr(SPACE, end[-1])) {
        end--;
    }
    text_append(token, start, (size_t)(end - start));
    return end == start ? "it is empty" : token->failed ? "out of memory" : NULL;
}

bool token_read_file(const char *path, Text *token, Text *error) {
    char bytes[FILE_SIZE_LIMIT + 1];
    FILE *file = fopen(path, "rb");
    size_t length = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    const char *cause = !file || ferror(file) ? strerror(errno) : parse_file(bytes, length, token);
    if (file) {
        (void)fclose(file);
    }
    if (cause) {
        text_format(error, "cannot read the token file '%s': %s", path, cause);
    }
    return !cause;
}

/* The environment is the process's, and so is what was taken out of it. */
static struct {
    /* It guards the rest. A mutex would need libuv, and could be left locked by a fork. */
    atomic_bool is_busy;
    bool has_looked;
    bool has_taken; /* A token, since the last exec. */
    Text token;
    Text path;
    Text file_token; /* Empty until `path` has been read. */
} captured;

/* Gives whether the value has changed. A host may have cleared its environment before we came. */
static bool capture_variable(const char *name, Text *kept) {
    const char *value = environment_get(name);
    char *original = value || captured.has_looked ? NULL : environment_get_original(name);
    value = value ? value : original;
    bool has_changed = value && strcmp(value, text_string(kept)) != 0;
    if (has_changed) {
        text_free(kept);
        text_append_string(kept, value);
    }
    free(original);
    return has_changed;
}

/* It names the process that has taken a token out of the environment, which `exec` would lose. */
static const char HOLDER_VARIABLE[] = "MOONSTEP_GUARDED_PROCESS";

static const char *own_id(char id[ID_CAPACITY]) {
    snprintf(id, ID_CAPACITY, "%ld", (long)uv_os_getpid());
    return id;
}

static bool capture(const char **token, Text *error) {
    char id[ID_CAPACITY];
    capture_variable("MOONSTEP_TOKEN", &captured.token);
    if (environment_get("MOONSTEP_TOKEN")) {
        environment_unset("MOONSTEP_TOKEN");
        if (captured.token.length > 0) {
            captured.has_taken = true;
            uv_os_setenv(HOLDER_VARIABLE, own_id(id));
        }
    }
    if (capture_variable("MOONSTEP_TOKEN_FILE", &captured.path)) {
        text_free(&captured.file_token);
    }
    captured.has_looked = true;
    if (captured.token.failed || captured.path.failed) {
        text_append_string(error, "there is no memory for the token");
        return false;
    }
    if (captured.path.length > 0 && captured.file_token.length == 0 &&
        !token_read_file(captured.path.bytes, &captured.file_token, error)) {
        return false;
    }
    const char *direct = captured.token.length > 0 ? captured.token.bytes : NULL;
    *token = captured.file_token.length > 0 ? captured.file_token.bytes : direct;
    const char *holder = environment_get(HOLDER_VARIABLE);
    if (!*token && !captured.has_taken && holder && strcmp(holder, own_id(id)) == 0) {
        text_append_string(error, "MOONSTEP_TOKEN was lost when this process called exec: use "
                                  "MOONSTEP_TOKEN_FILE, which lasts");
        return false;
    }
    if (direct && strcmp(direct, *token) != 0) {
        text_append_string(error, "MOONSTEP_TOKEN and MOONSTEP_TOKEN_FILE give different tokens");
        return false;
    }
    return true;
}

bool token_from_environment(const char **token, Text *error) {
    for (int waited = 0; atomic_exchange(&captured.is_busy, true); waited++) {
        if (waited == WAIT_MILLISECONDS) {
            text_append_string(error, "another thread has not finished reading the token");
            return false;
        }
        uv_sleep(1);
    }
    bool is_known = capture(token, error);
    captured.is_busy = false;
    return is_known;
}

/* A failure comes again when the token is needed. A thread that is busy does the same work. */
void token_capture_environment(void) {
    if (atomic_exchange(&captured.is_busy, true)) {
        return;
    }
    const char *token = NULL;
    Text error = {0};
    capture(&token, &error);
    text_free(&error);
    captured.is_busy = false;
}
