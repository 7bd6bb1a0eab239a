/* Parses the command line. Main OS thread only. */
#ifndef MOONSTEP_COMMAND_OPTIONS_H
#define MOONSTEP_COMMAND_OPTIONS_H

#include <stdbool.h>

#include "moonstep_command.h"

/* An -e, -l or -W. They take effect in the order given, once the state exists. */
typedef struct Action {
    char letter;
    const char *value;
} Action;

typedef struct ParsedOptions {
    const char *program;
    char **words;
    int word_count;
    int script; /* The index of its word, or 0 if there is none. */
    bool script_is_stdin;
    bool is_interactive;
    bool shows_version;
    bool ignores_environment;
    bool has_statement;
    Action *actions; /* Owned by the caller of options_parse. */
    int action_count;
} ParsedOptions;

/* Exits after --help and --version, and with a message on any mistake. */
ParsedOptions options_parse(int argc, char **argv, const CommandExtension *extension);

#endif
