#include "platform/streams.h"

FILE *stream_open_bytes(const char *path) {
    return fopen(path, "re");
}

FILE *stream_open_command(const char *command, const char *mode) {
    return popen(command, mode); /* NOLINT(cert-env33-c): running a command is its purpose. */
}

int stream_close_command(FILE *stream) {
    return pclose(stream);
}

int64_t stream_seek(FILE *stream, int64_t offset, int origin) {
    return fseeko(stream, offset, origin) == 0 ? ftello(stream) : -1;
}

FILE *stream_open_temporary(void) {
    return tmpfile();
}

void stream_lock(FILE *stream) {
    flockfile(stream);
}

void stream_unlock(FILE *stream) {
    funlockfile(stream);
}

int stream_get_byte(FILE *stream) {
    return getc_unlocked(stream);
}

void stream_clear_error(FILE *stream) {
    clearerr_unlocked(stream);
}

bool stream_has_error(FILE *stream) {
    return ferror_unlocked(stream);
}
