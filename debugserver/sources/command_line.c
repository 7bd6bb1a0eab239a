#include "sources/command_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void command_line_code(Text *code) {
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    if (!arguments)
        return;
    char *argument = NULL;
    size_t capacity = 0;
    int count = 0;
    bool code_follows = false;
    while (getdelim(&argument, &capacity, '\0', arguments) > 0) {
        bool is_option = !code_follows && strncmp(argument, "-e", 2) == 0;
        if (code_follows || is_option)
            text_append_string(code, is_option ? argument + 2 : argument);
        count += is_option;
        code_follows = is_option && argument[2] == '\0';
    }
    free(argument);
    fclose(arguments);
    if (count != 1)
        text_free(code);
}
