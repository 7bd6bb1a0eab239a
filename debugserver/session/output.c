#include "session/output.h"

#include <string.h>

#include "inspect/activation.h"
#include "inspect/present.h"
#include "session/client.h"

enum {
    /* How many C functions, such as pcall, may stand between a write and its line. */
    CALLER_LEVEL_LIMIT = 8,
};

bool output_is_wanted(void *context) {
    (void)context;
    return client_is_attached() && client_flag("mirrorOutput", true);
}

static void add_caller(cJSON *body, lua_State *thread) {
    Activation caller;
    for (Frame frame = {thread, 1};
         frame.level <= CALLER_LEVEL_LIMIT && activation_open(&caller, frame); frame.level++) {
        if (caller.record.currentline <= 0)
            continue;
        if (strcmp(caller.record.source, "=" EVALUATE_CHUNK_NAME) != 0)
            present_location(body, &caller.record, caller.record.currentline);
        return;
    }
}

void output_send(void *context, lua_State *thread, FILE *stream, const char *bytes, size_t length) {
    (void)context;
    if (client_admits_output(length)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddStringToObject(body, "category", stream == stderr ? "stderr" : "stdout");
        json_add_bytes(body, "output", bytes, length);
        add_caller(body, thread);
        client_send_event("output", body);
    }
}
