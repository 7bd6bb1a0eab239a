/* Loading chunks from memory and from files. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "lauxlib.h"
#include "platform/streams.h"

typedef struct LoadedBytes {
    const char *bytes;
    size_t size;
} LoadedBytes;

static const char *read_bytes(lua_State *state, void *context, size_t *size) {
    (void)state;
    LoadedBytes *input = context;
    *size = input->size;
    input->size = 0;
    return *size == 0 ? NULL : input->bytes;
}

int luaL_loadbufferx(lua_State *state, const char *bytes, size_t size, const char *chunk_name,
                     const char *mode) {
    return lua_load(state, read_bytes, &(LoadedBytes){bytes, size}, chunk_name, mode);
}

int luaL_loadstring(lua_State *state, const char *text) {
    return luaL_loadbufferx(state, text, strlen(text), text, NULL);
}

typedef struct FileReader {
    FILE *file;
    int error;  /* The errno of a failed read. */
    char *next; /* The bytes of `block` that the parser has not been given yet. */
    char *end;
    char block[BUFSIZ];
} FileReader;

/* Says whether there are unread bytes. The block's first byte is kept free for skip_prelude. */
static bool refill(FileReader *reader) {
    if (reader->next == reader->end && !feof(reader->file) && reader->error == 0) {
        reader->next = reader->block + 1;
        reader->end = reader->next + fread(reader->next, 1, sizeof reader->block - 1, reader->file);
        reader->error = ferror(reader->file) ? errno : 0;
    }
    return reader->next != reader->end;
}

static bool skip_prefix(FileReader *reader, const char *prefix) {
    size_t length = strlen(prefix);
    if (!refill(reader) || (size_t)(reader->end - reader->next) < length ||
        memcmp(reader->next, prefix, length) != 0) {
        return false;
    }
    reader->next += length;
    return true;
}

/* Drops a byte order mark and a first line that starts with '#'. */
static void skip_prelude(FileReader *reader) {
    skip_prefix(reader, "\xEF\xBB\xBF");
    if (!skip_prefix(reader, "#")) {
        return;
    }
    while (refill(reader) && *reader->next != '\r' && *reader->next != '\n') {
        reader->next++;
    }
    skip_prefix(reader, "\r");
    char line_end = skip_prefix(reader, "\n") ? '\n' : '\r';
    /* Source code gets the line end back, to keep its line numbers. A binary chunk must not. */
    if (refill(reader) && *reader->next != LUA_SIGNATURE[0]) {
        *--reader->next = line_end;
    }
}

static const char *read_file(lua_State *state, void *context, size_t *size) {
    (void)state;
    FileReader *reader = context;
    if (!refill(reader)) {
        *size = 0;
        return NULL;
    }
    const char *bytes = reader->next;
    *size = (size_t)(reader->end - bytes);
    reader->next = reader->end;
    return bytes;
}

/* Replaces the value on top with the message. */
static int fail(lua_State *state, const char *action, const char *file_name, int error) {
    lua_pop(state, 1);
    lua_pushfstring(state, "cannot %s %s: %s", action, file_name, strerror(error));
    return LUA_ERRFILE;
}

int luaL_loadfilex(lua_State *state, const char *file_name, const char *mode) {
    bool is_named = file_name != NULL;
    const char *shown_name = is_named ? file_name : "stdin";
    /* Nothing may raise while the file is open, so the name is made first. */
    const char *chunk_name = lua_pushfstring(state, "%c%s", is_named ? '@' : '=', shown_name);

    FileReader reader = {.file = is_named ? stream_open_bytes(file_name) : stdin};
    if (reader.file == NULL) {
        return fail(state, "open", shown_name, errno);
    }
    skip_prelude(&reader);
    int status = lua_load(state, read_file, &reader, chunk_name, mode);
    if (is_named) {
        fclose(reader.file);
    }
    lua_replace(state, -2);
    return reader.error == 0 ? status : fail(state, "read", shown_name, reader.error);
}
