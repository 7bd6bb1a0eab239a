#include "sources/command_line.h"

#include <string.h>

#include "platform/self.h"

typedef struct Scan {
    Text *code;
    int option_count;
    bool code_follows;
} Scan;

static void scan_word(void *context, const char *word) {
    Scan *scan = context;
    bool is_option = !scan->code_follows && strncmp(word, "-e", 2) == 0;
    if (scan->code_follows || is_option) {
        text_append_string(scan->code, is_option ? word + 2 : word);
    }
    scan->option_count += is_option;
    scan->code_follows = is_option && word[2] == '\0';
}

void command_line_code(Text *code) {
    Scan scan = {.code = code};
    self_visit_arguments(scan_word, &scan);
    if (scan.option_count != 1) {
        text_free(code);
    }
}
