#include "platform/host.h"

bool host_bind(void *state, const void *caller) {
    (void)state;
    (void)caller;
    return true;
}

FILE *host_translate_stream(FILE *stream) {
    return stream;
}

void host_unbuffer_output(void) {
    (void)setvbuf(stdout, NULL, _IONBF, 0);
}

void host_restore_text_streams(void) {
}
