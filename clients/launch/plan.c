#include "launch/plan.h"

#include <ctype.h>
#include <string.h>

#include "library/files.h"

/* Where the other parts are, from the folder of this program. */
typedef struct Layout {
    const char *interpreter;
    const char *launcher;
    const char *module; /* With ? for the version of Lua. */
} Layout;

static const Layout installed = {
    .interpreter = "moonstep",
    .launcher = MOONSTEP_LIBDIR_FROM_BINDIR "/moonstep/launcher.lua",
    .module = MOONSTEP_LIBDIR_FROM_BINDIR "/lua/?/moonstep.so",
};

static const Layout in_build_tree = {
    .interpreter = "../debugserver/moonstep",
    .launcher = "launcher.lua",
    .module = "../debugserver/moonstep-?.so",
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
    const char *slash = strrchr(text_string(&path), '/');
    text_truncate(&path, slash ? (size_t)(slash - path.bytes) + 1 : 0);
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

static void add_part(cJSON *command, const char *part) {
    Text path = locate(part);
    add_word(command, text_string(&path));
    text_free(&path);
}

/* As a string of Lua's, in any version. */
static void append_quoted_part(Text *code, const char *part) {
    Text path = locate(part);
    text_append_string(code, "'");
    for (const char *byte = text_string(&path); *byte; byte++) {
        text_format(code, strchr("'\\\r\n", *byte) ? "\\%03d" : "%c", *byte);
    }
    text_append_string(code, "'");
    text_free(&path);
}

static void add_launcher(cJSON *command, const Layout *layout) {
    Text code = {0};
    text_append_string(&code, "return assert(loadfile(");
    append_quoted_part(&code, layout->launcher);
    text_append_string(&code, "))(");
    append_quoted_part(&code, layout->module);
    text_append_string(&code, ")");
    add_word(command, "-e");
    add_word(command, text_string(&code));
    text_free(&code);
}

static void add_interpreter(cJSON *command, const char *runtime, bool debugs) {
    const Layout *layout = find_layout();
    bool is_named = runtime[0] != '\0' && strcmp(runtime, "moonstep") != 0;
    if (is_named) {
        add_word(command, runtime);
    } else {
        add_part(command, layout->interpreter);
    }

    const char *slash = strrchr(runtime, '/');
    if (debugs && (!is_named || (slash && strcmp(slash, "/moonstep") == 0))) {
        add_word(command, "--listen");
        add_word(command, "0");
        add_word(command, "--wait");
    } else if (debugs) {
        add_launcher(command, layout);
    }
}

static void check_paths(const char *folder, const char *program, Text *error) {
    Text path = {0};
    if (folder && program[0] != '/') {
        text_format(&path, "%s/", folder);
    }
    text_append_string(&path, program);
    bool has_folder = !folder;
    bool is_folder = false;
    if (folder) {
        file_examine(folder, &has_folder);
    }
    int status = file_examine(text_string(&path), &is_folder);
    if (!has_folder) {
        text_format(error, "cannot run in %s: there is no such folder", folder);
    } else if (status < 0) {
        text_format(error, "cannot run %s: %c%s", text_string(&path), toupper(*uv_strerror(status)),
                    uv_strerror(status) + 1);
    } else if (is_folder) {
        text_format(error, "cannot run %s: it is a folder", text_string(&path));
    }
    text_free(&path);
}

static void check_environment(const cJSON *environment, Text *error) {
    const cJSON *variable = NULL;
    cJSON_ArrayForEach(variable, environment) {
        if (error->length == 0 && !cJSON_IsString(variable) && !cJSON_IsNull(variable)) {
            text_format(error, "'env.%s' must be a string or null", variable->string);
        }
    }
}

cJSON *plan_make(Arguments arguments) {
    const char *program = argument_required_string(arguments, "program");
    const char *runtime = argument_string(arguments, "runtime", "");
    const char *folder = argument_string(arguments, "cwd", "");
    const cJSON *words = argument_strings(arguments, "args");
    const cJSON *environment = argument_object(arguments, "env").object;
    bool debugs = !argument_boolean(arguments, "noDebug", false);
    check_environment(environment, arguments.error);
    if (!arguments_failed(arguments)) {
        check_paths(folder[0] ? folder : NULL, program, arguments.error);
    }
    if (arguments_failed(arguments)) {
        return NULL;
    }

    cJSON *plan = cJSON_CreateObject();
    cJSON *command = cJSON_AddArrayToObject(plan, "args");
    add_interpreter(command, runtime, debugs);
    if (program[0] == '-') {
        add_word(command, "--");
    }
    add_word(command, program);
    const cJSON *word = NULL;
    cJSON_ArrayForEach(word, words) {
        add_word(command, word->valuestring);
    }
    if (folder[0]) {
        cJSON_AddStringToObject(plan, "cwd", folder);
    }
    cJSON_AddItemToObject(plan, "env", cJSON_Duplicate(environment, true));
    return plan;
}
