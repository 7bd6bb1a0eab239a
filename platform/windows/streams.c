#include "platform/streams.h"

#include "platform/system.h"

FILE *stream_open_bytes(const char *path) {
    return fopen(path, "rbN");
}

FILE *stream_open_command(const char *command, const char *mode) {
    return _popen(command, mode);
}

int stream_close_command(FILE *stream) {
    return _pclose(stream);
}

int64_t stream_seek(FILE *stream, int64_t offset, int origin) {
    return _fseeki64(stream, offset, origin) == 0 ? _ftelli64(stream) : -1;
}

/* "D" removes the file when it is closed. */
FILE *stream_open_temporary(void) {
    char name[TEMPORARY_NAME_CAPACITY];
    return system_create_temporary_file(name) ? fopen(name, "w+bD") : NULL;
}

void stream_lock(FILE *stream) {
    _lock_file(stream);
}

void stream_unlock(FILE *stream) {
    _unlock_file(stream);
}

int stream_get_byte(FILE *stream) {
    return getc(stream);
}

void stream_clear_error(FILE *stream) {
    clearerr(stream);
}

bool stream_has_error(FILE *stream) {
    return ferror(stream);
}
