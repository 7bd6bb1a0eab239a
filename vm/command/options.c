#include "command/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 22
};

static const CommandOption standard_options[] = {
    {"-e", "stat", "execute string 'stat'", NULL},
    {"-i", NULL, "enter interactive mode after executing 'script'", NULL},
    {"-l", "mod", "require library 'mod' into global 'mod'", NULL},
    {"-l", "g=mod", "require library 'mod' into global 'g'", NULL},
    {"-v", NULL, "show version information", NULL},
    {"-E", NULL, "ignore environment variables", NULL},
    {"-W", NULL, "turn warnings on", NULL},
    {"--", NULL, "stop handling options", NULL},
    {"-", NULL, "stop handling options and execute stdin", NULL},
    {"--help", NULL, "show this help and exit", NULL},
    {"--version", NULL, "show the program's version and exit", NULL},
    {NULL, NULL, NULL, NULL},
};

typedef struct OptionParser {
    ParsedOptions options;
    const CommandExtension *extension;
    int next;
} OptionParser;

static void list_options(FILE *stream, const CommandOption *option) {
    for (; option != NULL && option->name != NULL; option++) {
        fprintf(stream, "  %s %-*s %s\n", option->name, HELP_COLUMN - (int)strlen(option->name),
                option->value_name == NULL ? "" : option->value_name, option->help);
    }
}

static _Noreturn void exit_with_usage(const OptionParser *parser, FILE *stream, int code) {
    fprintf(stream, "usage: %s [options] [script [args]]\nAvailable options are:\n",
            parser->options.program);
    list_options(stream, standard_options);
    list_options(stream, parser->extension->options);
    exit(code);
}

static _Noreturn void refuse_unknown(const OptionParser *parser, const char *word) {
    fprintf(stderr, "%s: unrecognized option '%s'\n", parser->options.program, word);
    exit_with_usage(parser, stderr, EXIT_FAILURE);
}

static const char *take_value(OptionParser *parser, const char *option) {
    if (parser->next == parser->options.word_count ||
        parser->options.words[parser->next][0] == '-') {
        fprintf(stderr, "%s: '%s' needs argument\n", parser->options.program, option);
        exit_with_usage(parser, stderr, EXIT_FAILURE);
    }
    return parser->options.words[parser->next++];
}

static const CommandOption *find_long_option(const OptionParser *parser, const char *word,
                                             size_t length) {
    const CommandOption *option = parser->extension->options;
    for (; option != NULL && option->name != NULL; option++) {
        if (strlen(option->name) == length && memcmp(option->name, word, length) == 0) {
            return option;
        }
    }
    refuse_unknown(parser, word);
}

static void parse_long_option(OptionParser *parser, const char *word) {
    if (strcmp(word, "--help") == 0) {
        exit_with_usage(parser, stdout, EXIT_SUCCESS);
    }
    if (strcmp(word, "--version") == 0) {
        puts(parser->extension->version == NULL ? LUA_RELEASE : parser->extension->version);
        exit(EXIT_SUCCESS);
    }
    size_t length = strcspn(word, "=");
    const CommandOption *option = find_long_option(parser, word, length);
    const char *value = word[length] == '=' ? word + length + 1 : NULL;
    if (value == NULL && option->value_name != NULL) {
        value = take_value(parser, word);
    }
    bool is_unwanted = value != NULL && option->value_name == NULL;
    const char *problem =
        is_unwanted ? "takes no argument" : option->apply(parser->extension->context, value);
    if (problem != NULL) {
        fprintf(stderr, "%s: %s: %s\n", parser->options.program, option->name, problem);
        exit(EXIT_FAILURE);
    }
}

static void parse_short_option(OptionParser *parser, const char *word) {
    ParsedOptions *options = &parser->options;
    char letter = word[1];
    const char *rest = word + 2;
    if (letter == 'e' || letter == 'l') {
        const char *value = *rest == '\0' ? take_value(parser, word) : rest;
        options->actions[options->action_count++] = (Action){letter, value};
    } else if (*rest != '\0' || strchr("ivEW", letter) == NULL) {
        refuse_unknown(parser, word);
    } else if (letter == 'W') {
        options->actions[options->action_count++] = (Action){letter, NULL};
    }
    options->has_statement |= letter == 'e';
    options->is_interactive |= letter == 'i';
    options->shows_version |= letter == 'i' || letter == 'v';
    options->ignores_environment |= letter == 'E';
}

/* Long options are not lua5.4's, and a script that reads `arg` must find what a plain run gives. */
static void remove_words_from(OptionParser *parser, int first) {
    ParsedOptions *options = &parser->options;
    memmove((void *)(options->words + first), (void *)(options->words + parser->next),
            (size_t)(options->word_count - parser->next) * sizeof *options->words);
    options->word_count -= parser->next - first;
    parser->next = first;
}

ParsedOptions options_parse(int argc, char **argv, const CommandExtension *extension) {
    OptionParser parser = {.extension = extension, .next = 1};
    ParsedOptions *options = &parser.options;
    options->program = argc > 0 && argv[0][0] != '\0' ? argv[0] : "moonstep";
    options->words = argv;
    options->word_count = argc;
    options->actions = calloc((size_t)argc + 1, sizeof(Action));
    if (options->actions == NULL) {
        perror(options->program);
        exit(EXIT_FAILURE);
    }
    while (parser.next < options->word_count && argv[parser.next][0] == '-') {
        const char *word = argv[parser.next];
        options->script_is_stdin = word[1] == '\0';
        if (options->script_is_stdin) {
            break;
        }
        parser.next++;
        if (strcmp(word, "--") == 0) {
            break;
        }
        int first = parser.next - 1;
        if (word[1] == '-') {
            parse_long_option(&parser, word);
            remove_words_from(&parser, first);
        } else {
            parse_short_option(&parser, word);
        }
    }
    options->script = parser.next < options->word_count ? parser.next : 0;
    return *options;
}
