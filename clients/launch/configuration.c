#include "launch/configuration.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "launch/env_file.h"
#include "launch/paths.h"
#include "launch/remote_editor.h"
#include "text/array.h"

enum {
    /* No more of a key is compared or quoted. */
    KEY_LIMIT = 64,
};

static const char SPACES[] = " \t\r\n";

typedef enum SettingKind {
    SETTING_OTHER,
    SETTING_NUMBER,
    SETTING_FLAG,
    SETTING_WORDS,
    SETTING_LIST,
} SettingKind;

typedef struct Setting {
    const char *name;
    SettingKind kind;
    const char *elsewhere; /* What other debuggers call it. */
} Setting;

/* VS Code's schema, in package.json, lists the same. */
static const Setting settings[] = {
    {"program", SETTING_OTHER, "script file"},
    {"command", SETTING_WORDS, "exec"},
    {"snapshot", SETTING_OTHER, "coreDumpPath coreFile"},
    {"args", SETTING_WORDS, "arguments"},
    {"cwd", SETTING_OTHER, "workingDirectory"},
    {"env", SETTING_OTHER, "environment"},
    {"envFile", SETTING_OTHER, ""},
    {"runtime", SETTING_OTHER, "runtimeExecutable interpreter lua luaexe"},
    {"runtimeArgs", SETTING_WORDS, ""},
    {"console", SETTING_OTHER, "terminal"},
    {"host", SETTING_OTHER, "address"},
    {"port", SETTING_NUMBER, ""},
    {"pid", SETTING_NUMBER, "processId"},
    {"workers", SETTING_FLAG, "subProcess autoAttachChildProcesses"},
    {"via", SETTING_WORDS, "pipeTransport ssh"},
    {"mirrorOutput", SETTING_FLAG, ""},
    {"stopOnEntry", SETTING_FLAG, ""},
    {"record", SETTING_FLAG, ""},
    {"recordLimit", SETTING_NUMBER, ""},
    {"stopTimeout", SETTING_NUMBER, ""},
    {"pathMappings", SETTING_LIST, "sourceFileMap"},
    {"skipFiles", SETTING_LIST, ""},
    {"skipLibraries", SETTING_FLAG, "justMyCode"},
    {"rawValues", SETTING_FLAG, ""},
    {"encoding", SETTING_OTHER, "sourceCoding charset"},
    {"reloadOnSave", SETTING_FLAG, ""},
};

/* The protocol's, a worker's session's, our extension's, VS Code's and dap-mode's. So is any that
 * starts with "__". */
static const char EDITOR_KEYS[] =
    "type request name noDebug restart workspaceFolder remoteEditor "
    "launched unbuffered invitation "
    "preLaunchTask postDebugTask preRestartTask postRestartTask presentation debugServer "
    "internalConsoleOptions serverReadyAction suppressMultipleSessionWarning linux osx windows "
    "dap-server-path dap-compilation dap-compilation-dir program-to-start environment-variables "
    "skip-debug-session wait-for-port output-filter-function startup-function cleanup-fn hostName";

/* ---- Unknown keys ---- */

/* Levenshtein's distance, in which case does not count. */
static size_t distance(const char *key, const char *name, size_t length) {
    size_t row[KEY_LIMIT + 1];
    for (size_t column = 0; column <= length; column++) {
        row[column] = column;
    }
    for (size_t line = 0; key[line] && line < KEY_LIMIT; line++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            size_t replaced = diagonal + (tolower((unsigned char)key[line]) !=
                                          tolower((unsigned char)name[column - 1]));
            size_t moved = 1 + (row[column] < row[column - 1] ? row[column] : row[column - 1]);
            diagonal = row[column];
            row[column] = replaced < moved ? replaced : moved;
        }
    }
    return row[length];
}

static size_t distance_to_any(const char *key, const char *names) {
    size_t least = SIZE_MAX;
    for (; *names; names += strspn(names, " ")) {
        size_t length = strcspn(names, " ");
        size_t next = distance(key, names, length);
        least = next < least ? next : least;
        names += length;
    }
    return least;
}

static size_t distance_to_setting(const char *key, const Setting *setting) {
    return distance_to_any(key, setting->elsewhere) == 0 ? 0 : distance_to_any(key, setting->name);
}

static const Setting *find_nearest(const char *key) {
    const Setting *nearest = settings;
    size_t least = SIZE_MAX;
    for (const Setting *setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        size_t next = distance_to_setting(key, setting);
        if (next < least) {
            least = next;
            nearest = setting;
        }
    }
    return nearest;
}

void configuration_describe_unknown(const cJSON *configuration, Text *warnings) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach(member, configuration) {
        const char *key = member->string;
        const Setting *nearest = find_nearest(key);
        if (strcmp(key, nearest->name) != 0 && strncmp(key, "__", 2) != 0 &&
            distance_to_any(key, EDITOR_KEYS) != 0) {
            text_format(warnings, "The unknown setting '%.*s' is ignored.", KEY_LIMIT, key);
            /* A name that differs in most of its letters would only mislead. */
            if (2 * distance_to_setting(key, nearest) <= strlen(key)) {
                text_format(warnings, " The nearest is '%s'.", nearest->name);
            }
            text_append_string(warnings, "\n");
        }
    }
}

/* ---- Types ---- */

static void replace(cJSON *object, const char *name, cJSON *value) {
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    json_add(object, name, value);
}

/* Reads one word as a shell does, and gives what follows it, or NULL after an open quote. A
 * backslash before an ordinary character stays, as in a Windows path. */
static const char *read_word(const char *next, Text *word) {
    if (next[0] == '~' && (next[1] == '/' || strchr(SPACES, next[1]))) {
        paths_append_expanded(word, "~");
        next++;
    }
    char quote = '\0';
    for (; *next && (quote || !strchr(SPACES, *next)); next++) {
        if (*next == '\\' && quote != '\'' && next[1] &&
            strchr(quote ? "\"\\" : "\"\\' ", next[1])) {
            text_append(word, ++next, 1);
        } else if (*next == quote) {
            quote = '\0';
        } else if (!quote && strchr("\"'", *next)) {
            quote = *next;
        } else {
            text_append(word, next, 1);
        }
    }
    return quote ? NULL : next;
}

static cJSON *split_words(const cJSON *line, Text *error) {
    cJSON *words = cJSON_CreateArray();
    const char *next = line->valuestring;
    while (next && *(next += strspn(next, SPACES))) {
        Text word = {0};
        next = read_word(next, &word);
        cJSON_AddItemToArray(words, cJSON_CreateString(text_string(&word)));
        text_free(&word);
    }
    if (!next && error->length == 0) {
        text_format(error, "'%s' has a quote that is not closed", line->string);
    }
    return words;
}

/* A number or a flag among arguments or variables stands for its text. */
static void spell_scalars(cJSON *container) {
    cJSON *item = NULL;
    cJSON_ArrayForEach(item, container) {
        char *text = cJSON_IsNumber(item) || cJSON_IsBool(item) ? cJSON_Print(item) : NULL;
        if (text) {
            item->type = cJSON_String;
            item->valuestring = text;
        }
    }
}

static void normalize_type(cJSON *configuration, const Setting *setting, Text *error) {
    cJSON *value = cJSON_GetObjectItemCaseSensitive(configuration, setting->name);
    const char *text = cJSON_GetStringValue(value);
    bool is_list = setting->kind == SETTING_WORDS || setting->kind == SETTING_LIST;
    cJSON *normal = NULL;
    if (is_list && cJSON_IsObject(value) && !value->child) {
        normal = cJSON_CreateArray(); /* An empty table of Lua's may be sent as either. */
    } else if (setting->kind == SETTING_LIST && (text || cJSON_IsObject(value))) {
        normal = cJSON_CreateArray();
        cJSON_AddItemToArray(normal, cJSON_Duplicate(value, true));
    } else if (setting->kind == SETTING_WORDS && text) {
        normal = split_words(value, error);
    } else if (setting->kind == SETTING_WORDS) {
        spell_scalars(value);
    } else if (setting->kind == SETTING_NUMBER && text) {
        char *end = NULL;
        double number = strtod(text, &end);
        bool is_number = end != text && !end[strspn(end, SPACES)] && isfinite(number);
        normal = is_number ? cJSON_CreateNumber(number) : NULL;
    } else if (setting->kind == SETTING_FLAG && text && distance_to_any(text, "true false") == 0) {
        normal = cJSON_CreateBool(tolower(text[0]) == 't');
    }
    if (normal) {
        replace(configuration, setting->name, normal);
    }
}

/* ---- Paths ---- */

/* A relative path starts at `folder`, or stays as it is if that is NULL. */
static void complete_path(cJSON *value, const char *folder) {
    if (cJSON_IsString(value) && value->valuestring[0]) {
        Text path = {0};
        paths_append_resolved(&path, folder, value->valuestring);
        cJSON_SetValuestring(value, text_string(&path));
        text_free(&path);
    }
}

/* A file may be named from where the program runs, or from the workspace. */
static void locate_file(cJSON *value, const char *folder, const char *workspace) {
    complete_path(value, NULL);
    if (cJSON_IsString(value) && !paths_exists(folder, value->valuestring) &&
        paths_exists(workspace, value->valuestring)) {
        complete_path(value, workspace);
    }
}

static cJSON *member(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static void merge_env_file(cJSON *configuration, const char *workspace, Text *error) {
    cJSON *file = member(configuration, "envFile");
    if (!file || cJSON_IsNull(file) || error->length > 0) {
        return;
    }
    if (!cJSON_IsString(file)) {
        text_append_string(error, "'envFile' must be a string");
        return;
    }
    locate_file(file, workspace, json_string(configuration, "cwd", workspace));
    complete_path(file, workspace);
    const cJSON *own = member(configuration, "env");
    if (!file->valuestring[0] || (own && !cJSON_IsObject(own) && !cJSON_IsNull(own))) {
        return;
    }
    cJSON *variables = env_file_read(file->valuestring, error);
    const cJSON *variable = NULL;
    cJSON_ArrayForEach(variable, own) {
        replace(variables, variable->string, cJSON_Duplicate(variable, true));
    }
    replace(configuration, "env", variables);
}

static void normalize_launch(cJSON *configuration, const char *workspace, Text *error) {
    const char *folder = json_string(configuration, "cwd", NULL);
    locate_file(member(configuration, "program"), folder, workspace);
    locate_file(member(configuration, "snapshot"), folder, workspace);
    complete_path(member(configuration, "snapshot"), folder);
    if (strchr(json_string(configuration, "runtime", ""), '/')) {
        locate_file(member(configuration, "runtime"), folder, workspace);
    }
    cJSON *host = cJSON_GetArrayItem(member(configuration, "command"), 0);
    if (cJSON_IsString(host) && strchr(host->valuestring, '/')) {
        locate_file(host, folder, workspace);
    }
    cJSON *variables = member(configuration, "env");
    if (cJSON_IsArray(variables) && !variables->child) {
        cJSON_DeleteItemFromObjectCaseSensitive(configuration, "env");
    }
    spell_scalars(member(configuration, "env"));
    merge_env_file(configuration, workspace, error);
}

/* With `via`, these paths are left for the far side. */
static void normalize_program_side(cJSON *configuration, bool is_launch, const char *workspace,
                                   Text *error) {
    complete_path(member(configuration, "cwd"), workspace);
    cJSON *item = NULL;
    cJSON_ArrayForEach(item, member(configuration, "skipFiles")) {
        complete_path(item, NULL);
    }
    if (is_launch) {
        normalize_launch(configuration, workspace, error);
    }
}

bool configuration_has_via(const cJSON *configuration) {
    const cJSON *via = json_member(configuration, "via");
    return via && !cJSON_IsNull(via);
}

bool configuration_has_command(const cJSON *configuration) {
    const cJSON *command = json_member(configuration, "command");
    return command && !cJSON_IsNull(command);
}

bool configuration_normalize(cJSON *configuration, bool is_launch, Text *error) {
    for (size_t index = 0; index < COUNT_OF(settings); index++) {
        normalize_type(configuration, &settings[index], error);
    }
    if (json_member(configuration, "remoteEditor")) {
        remote_editor_translate(configuration, is_launch, error);
    }
    Text workspace = {0};
    paths_append_own_folder(&workspace);
    const char *folder = json_string(configuration, "workspaceFolder", text_string(&workspace));
    cJSON *item = NULL;
    cJSON_ArrayForEach(item, member(configuration, "pathMappings")) {
        complete_path(member(item, "localRoot"), folder);
    }
    if (!configuration_has_via(configuration)) {
        normalize_program_side(configuration, is_launch, folder, error);
    } else if (!json_member(configuration, "workspaceFolder")) {
        cJSON_AddStringToObject(configuration, "workspaceFolder", folder);
    }
    text_free(&workspace);
    return error->length == 0;
}
