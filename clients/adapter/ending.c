#include "adapter/ending.h"

#include "adapter/console.h"
#include "launch/exit_code.h"

/* An editor also shows what is "important" outside its console, which may be closed. */
static cJSON *make_event(Text *line) {
    text_append_string(line, ".\n");
    cJSON *event = console_event("important", text_string(line), line->length);
    text_free(line);
    return event;
}

cJSON *ending_exit_event(int code) {
    Text line = {0};
    exit_code_describe(code, &line);
    cJSON *event = make_event(&line);
    cJSON *body = cJSON_GetObjectItemCaseSensitive(event, "body");
    cJSON_AddNumberToObject(cJSON_AddObjectToObject(body, "data"), "exitCode", code);
    return event;
}

cJSON *ending_loss_event(const char *reason) {
    Text line = {0};
    text_format(&line, "The connection to the program was lost: %s",
                reason ? reason : "it crashed, was killed, or is out of reach");
    return make_event(&line);
}
