#include "launch/exit_code.h"

#include <uv.h>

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

void exit_code_describe(int code, Text *line) {
    const char *meaning = describe_code(code);
    text_format(line, "The program exited with code %d", code);
    if (meaning) {
        text_format(line, ", which stands for %s", meaning);
    }
}
