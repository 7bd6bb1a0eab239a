#include "sources/command_line.h"

#include <string.h>

#include "platform/self.h"

typedef struct CommandLineScan {
    Text *code;
    int option_count;
    bool code_follows;
} CommandLineScan;

static void scan_word(void *context, const char *word) {
    CommandLineScan *scan = context;
    bool is_option = !scan->code_follows && strncmp(word, "-e", 2) == 0;
    if (scan->code_follows || is_option) {
        text_append_string(scan->code, is_option ? word + 2 : word);
    }
    scan->option_count += is_option;
    scan->code_follows = is_option && word[2] == '\0';
}

void command_line_code(Text *code) {
    CommandLineScan scan = {.code = code};
    self_visit_arguments(scan_word, &scan);
    if (scan.option_count != 1) {
        text_free(code);
    }
}
