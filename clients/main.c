/* moonstep-cli: reads the command line, and hands over to the terminal debugger or the adapter. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "adapter/adapter.h"
#include "launch/configuration.h"
#include "launch/unattended.h"
#include "launch/via.h"
#include "library/processes.h"
#include "multiplexer/multiplexer.h"
#include "platform/options.h"
#include "profile/sampling.h"
#include "snapshot/observer.h"
#include "stacks/report.h"
#include "terminal/terminal.h"
#include "transport/token.h"

enum {
    EXIT_USAGE = 2,
};

static const char USAGE[] =
    "Usage: moonstep-cli COMMAND\n"
    "Debugs Lua programs in a terminal, and connects editors to them.\n"
    "\n"
    "Commands:\n"
    "  run [OPTION]... SCRIPT [ARGUMENT]...  Start a program, stopped at its first line\n"
    "  exec [OPTION]... COMMAND [WORD]...    The same for any host of Lua, and its workers\n"
    "  attach [OPTION]... [HOST:]PORT        Debug a program that is listening\n"
    "  attach [OPTION]... --pid PID          Debug any process with Lua, as list shows them\n"
    "  stack --pid PID [--locals] [--json]   Print a process's Lua stacks, without stopping it\n"
    "  profile [OPTION]... [HOST:]PORT       Show where a running program's time goes\n"
    "  profile [OPTION]... --pid PID         The same for any process with Lua\n"
    "  snapshot [HOST:]PORT -o FILE          Save a program's state, without stopping it\n"
    "  snapshot --pid PID -o FILE            The same for any process with Lua\n"
    "  open [OPTION]... FILE                 Debug a saved state\n"
    "  heap [--json] FILE [LATER_FILE]       Show what holds its memory, or what has grown\n"
    "  list [--json]                         Show this user's debuggable processes\n"
    "  token                                 Print a new secret for MOONSTEP_TOKEN\n"
    "  adapter                               Speak DAP on standard input and output\n"
    "\n"
    "Options:\n"
    "  --runtime LUA       For run: a stock interpreter, such as luajit, in place of moonstep\n"
    "  --runtime-arg WORD  For run: pass this option to the interpreter\n"
    "  --env-file FILE     For run and exec: set the variables in this file\n"
    "  --crash-dir DIR     For exec: do not debug, but save a snapshot there at each crash\n"
    "  --no-workers        With --pid: leave the process's children alone\n"
    "  --seconds S         For profile: sample for this long, and not for 10 seconds\n"
    "  -o, --output FILE   The snapshot; for profile, also write a .cpuprofile or .folded file\n"
    "  --outside           For profile --pid: only read the process, which is less exact\n"
    "  --encoding NAME     The program's strings are in this encoding, such as GBK\n"
    "  --thread NUMBER     For snapshot: which of the process's Lua states\n"
    "  --retainers VALUE   For heap: show what keeps a value such as 'table: 0x55d0c8' alive\n"
    "  --record            Keep history, for stepping backwards\n"
    "  --record-limit MB   Keep this many megabytes of it at most\n"
    "  --stop-timeout S    Let no stop hold the program for more than S seconds\n"
    "  --skip GLOB         Never step into these files\n"
    "  --map LOCAL=REMOTE  The folder LOCAL here is REMOTE for the program\n"
    "  --via COMMAND       Work on the far side of a command, such as 'ssh HOST'\n"
    "  -h, --help          Show this help\n"
    "  --version           Show the version\n"
    "\n"
    "Environment:\n"
    "  MOONSTEP_TOKEN      The secret of a server that has one\n"
    "  MOONSTEP_TOKEN_FILE A file that holds it\n"
    "  NO_COLOR            Print no colours\n";

typedef struct Invocation {
    cJSON *options; /* As the arguments of a launch or attach request. */
    char **operands;
    int count;
    Text error;
} Invocation;

static int misuse(Invocation *invocation, const char *problem) {
    text_format(&invocation->error, "%s; try --help", problem);
    return EXIT_USAGE;
}

static int go_via(Invocation *invocation, bool launches) {
    return configuration_normalize(invocation->options, launches, &invocation->error)
               ? terminal_via(invocation->options, launches, &invocation->error)
               : EXIT_FAILURE;
}

static int attach_via(Invocation *invocation) {
    Address address;
    if (invocation->count > 0) {
        if (!address_parse(&address, invocation->operands[0], &invocation->error)) {
            return EXIT_FAILURE;
        }
        cJSON_AddStringToObject(invocation->options, "host", address.host);
        cJSON_AddNumberToObject(invocation->options, "port", address.port);
    }
    return go_via(invocation, false);
}

static void add_operands(Invocation *invocation, const char *name, int first) {
    cJSON *words = cJSON_AddArrayToObject(invocation->options, name);
    for (int index = first; index < invocation->count; index++) {
        cJSON_AddItemToArray(words, cJSON_CreateString(invocation->operands[index]));
    }
}

static int launch(Invocation *invocation, int (*debug)(const cJSON *launch, Text *error)) {
    if (configuration_has_via(invocation->options)) {
        return go_via(invocation, true);
    }
    return configuration_normalize(invocation->options, true, &invocation->error)
               ? debug(invocation->options, &invocation->error)
               : EXIT_FAILURE;
}

static int exec_unattended(Invocation *invocation, const char *crash_folder) {
    cJSON *chosen = invocation->options;
    if (!crash_folder[0]) {
        return misuse(invocation, "--crash-dir needs a folder");
    }
    if (cJSON_GetArraySize(chosen) > 1 + (json_member(chosen, "envFile") != NULL)) {
        return misuse(invocation, "--crash-dir starts no debugger, and goes only with --env-file");
    }
    add_operands(invocation, "command", 0);
    if (configuration_normalize(chosen, true, &invocation->error)) {
        unattended_execute((Arguments){chosen, &invocation->error}, crash_folder,
                           invocation->operands);
    }
    return EXIT_FAILURE;
}

static int exec(Invocation *invocation) {
    if (invocation->count == 0) {
        return misuse(invocation, "exec needs a command");
    }
    const char *crash_folder = json_string(invocation->options, "crashDir", NULL);
    if (crash_folder) {
        return exec_unattended(invocation, crash_folder);
    }
    add_operands(invocation, "command", 0);
    return launch(invocation, terminal_exec);
}

static int run(Invocation *invocation) {
    if (invocation->count == 0) {
        return misuse(invocation, "run needs a script");
    }
    cJSON_AddStringToObject(invocation->options, "program", invocation->operands[0]);
    add_operands(invocation, "args", 1);
    return launch(invocation, terminal_run);
}

static int attach(Invocation *invocation) {
    int pid = (int)json_integer(invocation->options, "pid", 0);
    if (invocation->count != (pid == 0)) {
        return misuse(invocation, "attach needs either [HOST:]PORT or --pid PID");
    }
    if (configuration_has_via(invocation->options)) {
        return attach_via(invocation);
    }
    if (pid != 0 && multiplexer_is_available()) {
        return terminal_attach_process(pid, invocation->options, &invocation->error);
    }
    const char *token = NULL;
    ServerRecord server = {0};
    Text *error = &invocation->error;
    bool is_found = pid != 0 ? process_find_server(pid, PROCESS_ANSWER_LIMIT, &server, error) &&
                                   process_choose_token(&server, &token, error)
                             : address_parse(&server.address, invocation->operands[0], error) &&
                                   token_from_environment(&token, error);
    return is_found ? terminal_attach(&server.address, token, invocation->options, error)
                    : EXIT_FAILURE;
}

static void list_table(const cJSON *processes) {
    say(STYLE_STRONG, "%-8s %-22s %-10s %s\n", "PID", "ADDRESS", "LUA", "COMMAND");
    const cJSON *process = NULL;
    cJSON_ArrayForEach(process, processes) {
        say(STYLE_PLAIN, "%-8d %-22s %-10s ", (int)json_integer(process, "pid", 0),
            json_string(process, "address", "-"), json_string(process, "lua", "-"));
        for (const char *line = json_string(process, "command", ""); line[0];) {
            int length = (int)strcspn(line, "\n");
            say(STYLE_PLAIN, "%.*s%s", length, line, line[length] ? "\\n" : "");
            line += length + (line[length] != '\0');
        }
        say(STYLE_PLAIN, "\n");
    }
}

static void print_json(const cJSON *value) {
    Text json = {0};
    json_print(&json, value);
    puts(text_string(&json));
    text_free(&json);
}

static cJSON *ask_far_side(Invocation *invocation, const char *const *words) {
    return configuration_normalize(invocation->options, false, &invocation->error)
               ? via_ask((Arguments){invocation->options, &invocation->error}, words)
               : NULL;
}

static int list(Invocation *invocation) {
    cJSON *processes = configuration_has_via(invocation->options)
                           ? ask_far_side(invocation, (const char *[]){"list", "--json", NULL})
                           : processes_describe(&invocation->error);
    if (!processes) {
        return EXIT_FAILURE;
    }
    if (json_is_true(invocation->options, "json")) {
        print_json(processes);
    } else {
        list_table(processes);
    }
    cJSON_Delete(processes);
    return EXIT_SUCCESS;
}

static int stack(Invocation *invocation) {
    int pid = (int)json_integer(invocation->options, "pid", 0);
    if (pid == 0) {
        return misuse(invocation, "stack needs --pid PID");
    }
    bool has_locals = json_is_true(invocation->options, "locals");
    char number[sizeof "--pid=-2147483648"];
    snprintf(number, sizeof number, "--pid=%d", pid);
    const char *words[] = {"stack", "--json", number, has_locals ? "--locals" : NULL, NULL};
    cJSON *report = configuration_has_via(invocation->options)
                        ? ask_far_side(invocation, words)
                        : report_read(pid, has_locals, &invocation->error);
    if (!report) {
        return EXIT_FAILURE;
    }
    if (json_is_true(invocation->options, "json")) {
        print_json(report);
    } else {
        Text lines = {0};
        report_format(report, &lines);
        fputs(text_string(&lines), stdout);
        text_free(&lines);
    }
    cJSON_Delete(report);
    return EXIT_SUCCESS;
}

static int profile(Invocation *invocation) {
    cJSON *target = invocation->options;
    bool has_pid = json_member(target, "pid") != NULL;
    if (invocation->count != !has_pid) {
        return misuse(invocation, "profile needs either [HOST:]PORT or --pid PID");
    }
    if (!has_pid && json_is_true(target, "outside")) {
        return misuse(invocation, "--outside needs --pid PID");
    }
    double seconds = 0;
    if (!profile_parse_seconds(json_string(target, "seconds", NULL), &seconds,
                               &invocation->error)) {
        return EXIT_USAGE;
    }
    if (!has_pid) {
        cJSON_AddStringToObject(target, "address", invocation->operands[0]);
    }
    return !configuration_has_via(target) ||
                   configuration_normalize(target, false, &invocation->error)
               ? terminal_profile(target, seconds, &invocation->error)
               : EXIT_FAILURE;
}

static int sample(Invocation *invocation) {
    return sampling_serve(&invocation->error);
}

static int token(Invocation *invocation) {
    Text secret = {0};
    if (token_generate(&secret)) {
        puts(text_string(&secret));
    } else {
        text_append_string(&invocation->error, "the system gave no random bytes");
    }
    text_free(&secret);
    return invocation->error.length > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int snapshot(Invocation *invocation) {
    cJSON *target = invocation->options;
    if (invocation->count != !json_member(target, "pid")) {
        return misuse(invocation, "snapshot needs either [HOST:]PORT or --pid PID");
    }
    if (!json_string(target, "output", "")[0]) {
        return misuse(invocation, "snapshot needs -o FILE");
    }
    if (invocation->count > 0) {
        cJSON_AddStringToObject(target, "address", invocation->operands[0]);
    }
    return configuration_normalize(target, false, &invocation->error)
               ? terminal_snapshot(target, &invocation->error)
               : EXIT_FAILURE;
}

static int open_snapshot(Invocation *invocation) {
    if (invocation->count != 1) {
        return misuse(invocation, "open needs one file");
    }
    cJSON_AddStringToObject(invocation->options, "snapshot", invocation->operands[0]);
    return launch(invocation, terminal_run);
}

static int heap(Invocation *invocation) {
    bool has_subject = json_member(invocation->options, "retainers") != NULL;
    if (invocation->count < 1 || invocation->count > (has_subject ? 1 : 2)) {
        return misuse(invocation,
                      has_subject ? "--retainers needs one file" : "heap needs one file, or two");
    }
    const char *later_path = invocation->count > 1 ? invocation->operands[1] : NULL;
    return terminal_heap(invocation->operands[0], later_path, invocation->options,
                         &invocation->error);
}

static int observe(Invocation *invocation) {
    return observer_relay(&invocation->error);
}

static int adapter(Invocation *invocation) {
    return adapter_main(&invocation->error);
}

static int supervise(Invocation *invocation) {
    if (invocation->count != 2) {
        return misuse(invocation, "supervise is for the adapter's own use");
    }
    return supervisor_main(invocation->operands[0], invocation->operands[1], &invocation->error);
}

typedef struct Subcommand {
    const char *name;
    const char *options; /* The codes of those that it takes. */
    bool takes_operands;
    int (*function)(Invocation *invocation);
} Subcommand;

static const Subcommand subcommands[] = {
    {"run", "lrbsmtafei", true, run},      {"attach", "prbsmteiw", true, attach},
    {"exec", "rbsmtfeiC", true, exec},     {"list", "ji", false, list},
    {"token", "", false, token},           {"adapter", "", false, adapter},
    {"supervise", "", true, supervise},    {"stack", "pjLi", false, stack},
    {"profile", "pjiwSoO", true, profile}, {"sample", "", false, sample},
    {"snapshot", "pioT", true, snapshot},  {"open", "ei", true, open_snapshot},
    {"observe", "", false, observe},       {"heap", "jR", true, heap},
};

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},
    {"runtime", required_argument, NULL, 'l'},
    {"runtime-arg", required_argument, NULL, 'a'},
    {"env-file", required_argument, NULL, 'f'},
    {"crash-dir", required_argument, NULL, 'C'},
    {"encoding", required_argument, NULL, 'e'},
    {"pid", required_argument, NULL, 'p'},
    {"thread", required_argument, NULL, 'T'},
    {"no-workers", no_argument, NULL, 'w'},
    {"record", no_argument, NULL, 'r'},
    {"skip", required_argument, NULL, 's'},
    {"map", required_argument, NULL, 'm'},
    {"via", required_argument, NULL, 'i'},
    {"locals", no_argument, NULL, 'L'},
    {"json", no_argument, NULL, 'j'},
    {"record-limit", required_argument, NULL, 'b'},
    {"stop-timeout", required_argument, NULL, 't'},
    {"seconds", required_argument, NULL, 'S'},
    {"output", required_argument, NULL, 'o'},
    {"retainers", required_argument, NULL, 'R'},
    {"outside", no_argument, NULL, 'O'},
    {0},
};

static cJSON *array_member(cJSON *object, const char *name) {
    cJSON *array = cJSON_GetObjectItemCaseSensitive(object, name);
    return array ? array : cJSON_AddArrayToObject(object, name);
}

static void add_mapping(Invocation *invocation, char *mapping) {
    char *remote = strchr(mapping, '=');
    if (!remote) {
        misuse(invocation, "--map takes LOCAL=REMOTE");
        return;
    }
    *remote++ = '\0';
    Text local = {0};
    client_source_path(&local, mapping);
    cJSON *entry = json_append_object(array_member(invocation->options, "pathMappings"));
    cJSON_AddStringToObject(entry, "localRoot", text_string(&local));
    cJSON_AddStringToObject(entry, "remoteRoot", remote);
    text_free(&local);
}

static void add_number(Invocation *invocation, const char *name, const char *complaint) {
    char *end = NULL;
    long number = strtol(optarg, &end, 10);
    if (*end != '\0' || number <= 0 || number > INT_MAX) {
        misuse(invocation, complaint);
    } else {
        cJSON_AddNumberToObject(invocation->options, name, (double)number);
    }
}

static void add_stop_timeout(Invocation *invocation) {
    char *end = NULL;
    double seconds = strtod(optarg, &end);
    if (*end == '\0' && seconds > 0 && seconds <= INT_MAX) {
        cJSON_AddNumberToObject(invocation->options, "stopTimeout", seconds);
    } else {
        misuse(invocation, "--stop-timeout takes a number of seconds above 0");
    }
}

static void add_option(Invocation *invocation, int code) {
    cJSON *chosen = invocation->options;
    if (code == 'l') {
        cJSON_AddStringToObject(chosen, "runtime", optarg);
    } else if (code == 'f' || code == 'e') {
        cJSON_AddStringToObject(chosen, code == 'f' ? "envFile" : "encoding", optarg);
    } else if (code == 's' || code == 'a') {
        cJSON_AddItemToArray(array_member(chosen, code == 's' ? "skipFiles" : "runtimeArgs"),
                             cJSON_CreateString(optarg));
    } else if (code == 'i' || code == 'C') {
        cJSON_AddStringToObject(chosen, code == 'i' ? "via" : "crashDir", optarg);
    } else if (code == 'S' || code == 'o') {
        cJSON_AddStringToObject(chosen, code == 'S' ? "seconds" : "output", optarg);
    } else if (code == 'R') {
        cJSON_AddStringToObject(chosen, "retainers", optarg);
    } else if (code == 'O') {
        cJSON_AddTrueToObject(chosen, "outside");
    } else if (code == 'w') {
        cJSON_AddFalseToObject(chosen, "workers");
    } else if (code == 'm') {
        add_mapping(invocation, optarg);
    } else if (code == 'p') {
        add_number(invocation, "pid", "--pid takes the number of a process");
    } else if (code == 'T') {
        add_number(invocation, "thread", "--thread takes the number of a Lua state");
    } else if (code == 't') {
        add_stop_timeout(invocation);
    } else if (code == 'b') {
        add_number(invocation, "recordLimit", "--record-limit takes a number of megabytes");
    } else {
        cJSON_AddTrueToObject(chosen, code == 'r' ? "record" : code == 'L' ? "locals" : "json");
    }
}

/* The word before `optind` may be the option's value, or precede a group such as -xy. */
static void refuse_option(Invocation *invocation, int code, const char *word) {
    const struct option *known = options;
    while (known->name && known->val != code) {
        known++;
    }
    Text *error = &invocation->error;
    if (known->name) {
        text_format(error, "--%s", known->name);
    } else if (optopt != 0 && strncmp(word, "--", strlen("--")) != 0) {
        text_format(error, "-%c", optopt);
    } else {
        text_append_string(error, word);
    }
    misuse(invocation, code == ':' ? " needs a value" : " is not an option here");
}

static int dispatch(Invocation *invocation, int count, char **words) {
    const Subcommand *subcommand = NULL;
    for (size_t index = 0; index < COUNT_OF(subcommands) && count > 1; index++) {
        if (strcmp(words[1], subcommands[index].name) == 0) {
            subcommand = &subcommands[index];
        }
    }
    /* What follows the script of `run`, or the command of `exec`, is that program's. */
    bool is_mixed = subcommand && subcommand->function != run && subcommand->function != exec;
    const char *letters = is_mixed ? ":ho:" : "+:h";
    count -= subcommand != NULL;
    words += subcommand != NULL;
    for (int code; (code = getopt_long(count, words, letters, options, NULL)) != -1;) {
        if (code == 'h' || code == 'v') {
            fputs(code == 'h' ? USAGE : "moonstep-cli " MOONSTEP_VERSION "\n", stdout);
            return EXIT_SUCCESS;
        }
        if (subcommand && strchr(subcommand->options, code)) {
            add_option(invocation, code);
        } else {
            refuse_option(invocation, code, words[optind - 1]);
        }
        if (invocation->error.length > 0) {
            return EXIT_USAGE;
        }
    }
    invocation->operands = words + optind;
    invocation->count = count - optind;
    if (!subcommand || (invocation->count > 0 && !subcommand->takes_operands)) {
        if (invocation->count > 0) {
            text_format(&invocation->error, "'%s' is ", invocation->operands[0]);
        }
        return misuse(invocation, invocation->count > 0 ? "not expected here" : "give a command");
    }
    return subcommand->function(invocation);
}

int main(int count, char **words) {
    /* This takes the token out of the environment that launched programs inherit. */
    token_capture_environment();
    Invocation invocation = {.options = cJSON_CreateObject()};
    int code = dispatch(&invocation, count, words);
    if (invocation.error.length > 0) {
        say(STYLE_ERROR, "moonstep-cli: %s\n", text_string(&invocation.error));
    }
    cJSON_Delete(invocation.options);
    text_free(&invocation.error);
    return code;
}
