#include "launch/plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "launch/paths.h"
#include "library/files.h"
#include "library/parts.h"
#include "platform/files.h"
#include "platform/preload.h"
#include "snapshots/reader.h"
#include "text/array.h"

enum {
    FIRST_LINE_CAPACITY = 256,
};

/* Where the other parts are, from the folder of this program. */
typedef struct Layout {
    const char *interpreter;
    const char *launcher;
    const char *preload;
    const char *module; /* With ? for the version of Lua. */
} Layout;

static const Layout installed = {
    .interpreter = "moonstep" PROGRAM_ENDING,
    .launcher = MOONSTEP_LIBDIR_FROM_BINDIR "/moonstep/launcher.lua",
    .preload = MOONSTEP_LIBDIR_FROM_BINDIR "/moonstep/preload" MODULE_ENDING,
    .module = INSTALLED_MODULE,
};

static const Layout in_build_tree = {
    .interpreter = "../debugserver/moonstep" PROGRAM_ENDING,
    .launcher = "launcher.lua",
    .preload = "../platform/linux/preloaded/preload" MODULE_ENDING,
    .module = BUILT_MODULE,
};

void plan_append_own_path(Text *path) {
    char own[FILENAME_MAX];
    size_t length = sizeof own;
    if (uv_exepath(own, &length) == 0) {
        text_append(path, own, length);
    }
}

static Text locate(const char *part) {
    Text path = {0};
    if (part[0] != '/') {
        plan_append_own_path(&path);
    }
    text_truncate(&path, path.length - strlen(files_base_name(text_string(&path))));
    text_append_string(&path, part);
    return path;
}

static const Layout *find_layout(void) {
    Text launcher = locate(in_build_tree.launcher);
    bool is_built_here = file_exists(text_string(&launcher));
    text_free(&launcher);
    return is_built_here ? &in_build_tree : &installed;
}

static void add_word(cJSON *command, const char *word) {
    cJSON_AddItemToArray(command, cJSON_CreateString(word));
}

static void add_words(cJSON *command, const cJSON *words) {
    const cJSON *word = NULL;
    cJSON_ArrayForEach(word, words) {
        add_word(command, word->valuestring);
    }
}

static void add_part(cJSON *command, const char *part) {
    Text path = locate(part);
    add_word(command, text_string(&path));
    text_free(&path);
}

/* As a string of Lua's, in any version. Gives whether any Lua can open that path. */
static bool append_quoted_part(Text *code, const char *part) {
    Text located = locate("");
    char folder[FILENAME_MAX];
    (void)snprintf(folder, sizeof folder, "%s", part[0] == '/' ? "" : text_string(&located));
    bool is_portable = files_shorten_folder(folder, sizeof folder);
    Text path = {0};
    text_format(&path, "%s%s", folder, part);
    text_append_string(code, "'");
    for (const char *byte = text_string(&path); *byte; byte++) {
        text_format(code, strchr("'\\\r\n", *byte) ? "\\%03d" : "%c", *byte);
    }
    text_append_string(code, "'");
    text_free(&path);
    text_free(&located);
    return is_portable;
}

static void add_launcher(cJSON *command, const Layout *layout, bool debugs) {
    Text code = {0};
    text_append_string(&code, "return assert(loadfile(");
    bool is_portable = append_quoted_part(&code, layout->launcher);
    text_append_string(&code, is_portable
                                  ? "))("
                                  : "), 'this Lua cannot open the folder of Moonstep, whose "
                                    "name is outside its code page: move Moonstep to a "
                                    "folder with an ASCII name')(");
    if (debugs) {
        append_quoted_part(&code, layout->module);
    }
    text_append_string(&code, ")");
    add_word(command, "-e");
    add_word(command, text_string(&code));
    text_free(&code);
}

static bool is_stock(const char *runtime) {
    const char *name = files_base_name(runtime);
    return runtime[0] != '\0' && strcmp(name, "moonstep") != 0 &&
           strcmp(name, installed.interpreter) != 0;
}

/* The folder may be the user's own, or the extension's, in any script. */
static void add_script(cJSON *command, const char *runtime, const char *program) {
    const char *name = files_base_name(program);
    char folder[FILENAME_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(name - program), program);
    Text path = {0};
    if (is_stock(runtime) && !files_fit_code_page(folder) &&
        files_shorten_folder(folder, sizeof folder)) {
        text_format(&path, "%s%s", folder, name);
    }
    add_word(command, path.length > 0 ? text_string(&path) : program);
    text_free(&path);
}

/* Our options come last, since the launcher takes the next chunk that runs for the script. */
static void add_interpreter(cJSON *command, const char *runtime, const cJSON *options, bool debugs,
                            bool is_piped) {
    const Layout *layout = find_layout();
    bool is_named = runtime[0] != '\0' && strcmp(runtime, "moonstep") != 0;
    if (is_named) {
        add_word(command, runtime);
    } else {
        add_part(command, layout->interpreter);
    }
    add_words(command, options);

    if (debugs && !is_stock(runtime)) {
        add_word(command, "--listen");
        add_word(command, "0");
        add_word(command, "--wait");
    } else if (debugs || is_piped) {
        add_launcher(command, layout, debugs);
    }
}

static bool check_folder(const char *folder, Text *error) {
    bool has_folder = !folder;
    if (folder) {
        file_examine(folder, &has_folder);
    }
    if (!has_folder) {
        text_format(error, "cannot run in %s: there is no such folder", folder);
    }
    return has_folder;
}

static void check_paths(const char *folder, const char *program, Text *error) {
    if (!check_folder(folder, error)) {
        return;
    }
    Text path = {0};
    if (folder && files_root_length(program) == 0) {
        text_format(&path, "%s/", folder);
    }
    text_append_string(&path, program);
    bool is_folder = false;
    int status = file_examine(text_string(&path), &is_folder);
    if (status < 0) {
        text_format(error, "cannot run %s: %c%s", text_string(&path), toupper(*uv_strerror(status)),
                    uv_strerror(status) + 1);
    } else if (is_folder) {
        text_format(error, "cannot run %s: it is a folder", text_string(&path));
    }
    text_free(&path);
}

/* A command may be a binary, or a shell script around the Lua one, as those of LuaRocks are. */
static void check_is_lua(const char *path, Text *error) {
    char start[FIRST_LINE_CAPACITY] = {0};
    uv_file file = file_open(path, UV_FS_O_RDONLY | UV_FS_O_NONBLOCK);
    if (file >= 0) {
        file_read(file, start, sizeof start - 1);
        file_close(file);
    }
    start[strcspn(start, "\n")] = '\0';
    bool is_script = strncmp(start, "#!", 2) == 0;
    if (is_script ? !strstr(start, "lua") && !strstr(start, "moonstep")
                  : strncmp(start, "\177ELF", 4) == 0) {
        text_format(error,
                    "cannot run %s: it is not written in Lua; name the Lua file that it runs, or "
                    "start it with exec or the setting 'command'",
                    path);
    }
}

/* A bare name that is no file in the folder is looked for on the program's PATH. */
static void find_program(Text *path, const char *folder, const char *program,
                         const cJSON *environment, Text *error) {
    const char *list = json_string(environment, "PATH", getenv("PATH"));
    bool is_folder = false;
    paths_append_resolved(path, folder, program);
    bool is_here = file_examine(text_string(path), &is_folder) == 0 && !is_folder;
    text_truncate(path, 0);
    if (!is_here && list && !strchr(program, '/') && paths_search(path, folder, list, program)) {
        check_is_lua(text_string(path), error);
    } else {
        text_append_string(path, program);
    }
}

static void check_environment(const cJSON *environment, Text *error) {
    const cJSON *variable = NULL;
    cJSON_ArrayForEach(variable, environment) {
        if (error->length == 0 && !cJSON_IsString(variable) && !cJSON_IsNull(variable)) {
            text_format(error, "'env.%s' must be a string or null", variable->string);
        }
    }
}

/* Our VM opens it, whichever Lua has written it. */
static cJSON *plan_snapshot(Arguments arguments) {
    static const char *const others[] = {"program", "runtime", "record"};
    const char *path = argument_required_string(arguments, "snapshot");
    for (size_t index = 0; index < COUNT_OF(others) && !arguments_failed(arguments); index++) {
        if (argument_is_present(arguments, others[index])) {
            text_format(arguments.error, "'snapshot' runs nothing, and cannot go with '%s'",
                        others[index]);
        }
    }
    if (!arguments_failed(arguments) && json_is_true(arguments.object, "noDebug")) {
        text_append_string(arguments.error, "a snapshot cannot run: open it with debugging");
    }
    if (arguments_failed(arguments) || !snapshot_check_file(path, arguments.error)) {
        return NULL;
    }
    cJSON *plan = cJSON_CreateObject();
    cJSON *command = cJSON_AddArrayToObject(plan, "args");
    add_interpreter(command, "", NULL, true, false);
    add_word(command, "--snapshot");
    add_word(command, path);
    json_add(plan, "env", cJSON_Duplicate(argument_object(arguments, "env").object, true));
    return plan;
}

cJSON *plan_make(Arguments arguments) {
    if (argument_is_present(arguments, "snapshot")) {
        return plan_snapshot(arguments);
    }
    const char *program = argument_required_string(arguments, "program");
    const char *runtime = argument_string(arguments, "runtime", "");
    const char *folder = argument_string(arguments, "cwd", "");
    const cJSON *words = argument_strings(arguments, "args");
    const cJSON *options = argument_strings(arguments, "runtimeArgs");
    const cJSON *environment = argument_object(arguments, "env").object;
    bool debugs = !argument_boolean(arguments, "noDebug", false);
    check_environment(environment, arguments.error);
    Text path = {0};
    if (!arguments_failed(arguments)) {
        find_program(&path, folder, program, environment, arguments.error);
        program = text_string(&path);
    }
    if (!arguments_failed(arguments)) {
        check_paths(folder[0] ? folder : NULL, program, arguments.error);
    }
    if (arguments_failed(arguments)) {
        text_free(&path);
        return NULL;
    }

    cJSON *plan = cJSON_CreateObject();
    cJSON *command = cJSON_AddArrayToObject(plan, "args");
    const char *console = json_string(arguments.object, "console", "internalConsole");
    add_interpreter(command, runtime, options, debugs, strcmp(console, "internalConsole") == 0);
    if (program[0] == '-') {
        add_word(command, "--");
    }
    add_script(command, runtime, program);
    text_free(&path);
    add_words(command, words);
    if (folder[0]) {
        cJSON_AddStringToObject(plan, "cwd", folder);
    }
    cJSON_AddItemToObject(plan, "env", cJSON_Duplicate(environment, true));
    return plan;
}

/* ---- Any command ---- */

static const char *get_variable(void *changes, const char *name) {
    return json_member(changes, name) ? json_string(changes, name, NULL) : getenv(name);
}

static void set_variable(void *changes, const char *name, const char *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(changes, name);
    cJSON_AddStringToObject(changes, name, value);
}

static void add_debugger(cJSON *changes, const char *invitation, Text *error) {
    const Layout *layout = find_layout();
    Text library = locate(layout->preload);
    Text modules = locate(layout->module);
    const char *cause = preload_arrange(text_string(&library),
                                        &(PreloadEnvironment){get_variable, set_variable, changes});
    if (cause) {
        text_format(error, "cannot preload %s: %s", text_string(&library), cause);
    }
    set_variable(changes, PRELOAD_MODULES_VARIABLE, text_string(&modules));
    set_variable(changes, PRELOAD_INVITATION_VARIABLE, invitation);
    text_free(&library);
    text_free(&modules);
}

static void check_command(Arguments arguments, const cJSON *command) {
    static const char *const others[] = {"program", "runtime", "runtimeArgs", "snapshot"};
    for (size_t index = 0; index < COUNT_OF(others) && !arguments_failed(arguments); index++) {
        if (argument_is_present(arguments, others[index])) {
            text_format(arguments.error, "'command' keeps its own Lua, and cannot go with '%s'",
                        others[index]);
        }
    }
    if (!arguments_failed(arguments) && cJSON_GetArraySize(command) == 0) {
        text_append_string(arguments.error, "'command' is empty");
    }
}

cJSON *plan_make_command(Arguments arguments, const char *invitation) {
    const cJSON *command = argument_strings(arguments, "command");
    const cJSON *words = argument_strings(arguments, "args");
    const char *folder = argument_string(arguments, "cwd", "");
    const cJSON *environment = argument_object(arguments, "env").object;
    check_environment(environment, arguments.error);
    check_command(arguments, command);
    if (arguments_failed(arguments) || !check_folder(folder[0] ? folder : NULL, arguments.error)) {
        return NULL;
    }
    cJSON *plan = cJSON_CreateObject();
    cJSON *line = cJSON_AddArrayToObject(plan, "args");
    add_words(line, command);
    add_words(line, words);
    if (folder[0]) {
        cJSON_AddStringToObject(plan, "cwd", folder);
    }
    cJSON *changes = environment ? cJSON_Duplicate(environment, true) : cJSON_CreateObject();
    if (invitation) {
        add_debugger(changes, invitation, arguments.error);
    }
    json_add(plan, "env", changes);
    if (arguments_failed(arguments)) {
        cJSON_Delete(plan);
        return NULL;
    }
    return plan;
}
