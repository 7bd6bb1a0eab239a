#include "launch/remote_editor.h"

#include <ctype.h>
#include <string.h>

#include "launch/paths.h"
#include "library/files.h"
#include "text/array.h"

/* With any mapping, the server sends the text of the files that none covers. */
static const char NO_FOLDER[] = "/dev/null";

static bool is_windows(const char *path) {
    return path[0] == '\\' || (isalpha((unsigned char)path[0]) && path[1] == ':');
}

static int fold(char byte, bool on_windows) {
    if (!on_windows) {
        return byte;
    }
    return byte == '\\' ? '/' : tolower((unsigned char)byte);
}

/* What follows `root` in `path`, from the separator on, or NULL if the path is not inside it. */
static const char *below(const char *path, const char *root) {
    bool on_windows = is_windows(root);
    size_t length = strlen(root);
    while (length > 0 && fold(root[length - 1], on_windows) == '/') {
        length--;
    }
    for (size_t index = 0; index < length; index++) {
        if (fold(path[index], on_windows) != fold(root[index], on_windows)) {
            return NULL;
        }
    }
    bool is_whole = !path[length] || fold(path[length], on_windows) == '/';
    return root[0] && is_whole ? path + length : NULL;
}

/* The deepest root decides, as in the server. A path that none covers is already this machine's. */
static void translate(cJSON *value, const cJSON *mappings) {
    const char *path = cJSON_GetStringValue(value);
    const char *deepest = NULL;
    const char *remote = NULL;
    for (const cJSON *each = path && mappings ? mappings->child : NULL; each; each = each->next) {
        const char *ending = below(path, json_string(each, "localRoot", ""));
        if (ending && (!deepest || ending > deepest)) {
            deepest = ending;
            remote = json_string(each, "remoteRoot", "");
        }
    }
    if (!deepest) {
        return;
    }
    Text result = {0};
    text_append_string(&result, remote);
    for (const char *byte = deepest; *byte; byte++) {
        text_append(&result, *byte == '\\' && is_windows(path) ? "/" : byte, 1);
    }
    cJSON_SetValuestring(value, text_string(&result));
    text_free(&result);
}

static void add_default_mapping(cJSON *settings) {
    const char *local = json_string(settings, "workspaceFolder", NO_FOLDER);
    const char *folder = json_string(settings, "cwd", "");
    bool is_far = (folder[0] == '/' || folder[0] == '~' || is_windows(folder)) &&
                  local != NO_FOLDER && !below(folder, local);
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "pathMappings");
    cJSON *mapping = json_append_object(cJSON_AddArrayToObject(settings, "pathMappings"));
    cJSON_AddStringToObject(mapping, "localRoot", local);
    cJSON_AddStringToObject(mapping, "remoteRoot", is_far ? folder : local);
}

static void expand_remote_roots(const cJSON *mappings) {
    const cJSON *mapping = NULL;
    cJSON_ArrayForEach(mapping, mappings) {
        cJSON *root = cJSON_GetObjectItemCaseSensitive(mapping, "remoteRoot");
        if (cJSON_IsString(root)) {
            Text path = {0};
            paths_append_expanded(&path, root->valuestring);
            cJSON_SetValuestring(root, text_string(&path));
            text_free(&path);
        }
    }
}

void remote_editor_translate(cJSON *settings, bool is_launch, Text *error) {
    static const char *const names[] = {"workspaceFolder", "cwd",     "program",
                                        "runtime",         "envFile", "snapshot"};
    if (strcmp(json_string(settings, "console", "internalConsole"), "internalConsole") != 0) {
        text_append_string(error, "with 'via', 'console' must be internalConsole");
        return;
    }
    const cJSON *mappings = json_member(settings, "pathMappings");
    if (!mappings || cJSON_IsNull(mappings) || (cJSON_IsArray(mappings) && !mappings->child)) {
        add_default_mapping(settings);
        mappings = json_member(settings, "pathMappings");
    }
    expand_remote_roots(mappings);
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        translate(cJSON_GetObjectItemCaseSensitive(settings, names[index]), mappings);
    }
    const char *workspace = json_string(settings, "workspaceFolder", "");
    if (!file_exists(workspace)) {
        cJSON_DeleteItemFromObjectCaseSensitive(settings, "workspaceFolder");
    } else if (is_launch && !json_member(settings, "cwd")) {
        cJSON_AddStringToObject(settings, "cwd", workspace);
    }
}
