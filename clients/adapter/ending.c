#include "adapter/ending.h"

#include "adapter/console.h"

enum {
    SIGNALLED_CODE_BASE = 128,
};

static const char *describe_code(int code) {
    switch ((unsigned)code) {
    case SIGNALLED_CODE_BASE + SIGSEGV:
        return "a segmentation fault (SIGSEGV)";
    case SIGNALLED_CODE_BASE + SIGABRT:
        return "an abort (SIGABRT)";
    case SIGNALLED_CODE_BASE + SIGILL:
        return "an illegal instruction (SIGILL)";
    case SIGNALLED_CODE_BASE + SIGFPE:
        return "an arithmetic fault (SIGFPE)";
    case SIGNALLED_CODE_BASE + SIGKILL:
        return "being killed (SIGKILL), as when memory runs out";
    case SIGNALLED_CODE_BASE + SIGTERM:
        return "being told to end (SIGTERM)";
    case 0xC0000005:
        return "an access violation";
    default:
        return NULL;
    }
}

/* An editor also shows what is "important" outside its console, which may be closed. */
static cJSON *make_event(Text *line) {
    text_append_string(line, ".\n");
    cJSON *event = console_event("important", text_string(line), line->length);
    text_free(line);
    return event;
}

cJSON *ending_exit_event(int code) {
    const char *meaning = describe_code(code);
    Text line = {0};
    text_format(&line, "The program exited with code %d", code);
    if (meaning) {
        text_format(&line, ", which stands for %s", meaning);
    }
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
