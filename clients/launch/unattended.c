#include "launch/unattended.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "launch/paths.h"
#include "launch/plan.h"
#include "platform/files.h"
#include "platform/preload.h"
#include "transport/token.h"

/* The command takes this process's place, and so is owed the token that was meant for it. */
static void restore_token(void) {
    const char *token = NULL;
    Text ignored = {0};
    const char *file = getenv("MOONSTEP_TOKEN_FILE");
    if (!(file && file[0]) && token_from_environment(&token, &ignored) && token) {
        uv_os_setenv("MOONSTEP_TOKEN", token);
    }
    text_free(&ignored);
}

void unattended_execute(Arguments launch, const char *crash_folder, char *const *words) {
    cJSON *plan = plan_make_command(launch, "");
    if (!plan) {
        return;
    }
    restore_token();
    const cJSON *variable = NULL;
    cJSON_ArrayForEach(variable, json_member(plan, "env")) {
        if (cJSON_IsString(variable)) {
            uv_os_setenv(variable->string, variable->valuestring);
        }
    }
    cJSON_Delete(plan);
    /* The command's children may start in other folders. */
    char base[FILENAME_MAX];
    Text folder = {0};
    paths_append_resolved(&folder, files_current_folder(base, sizeof base) ? base : NULL,
                          crash_folder);
    uv_os_setenv(PRELOAD_CRASH_VARIABLE, text_string(&folder));
    text_free(&folder);
    text_format(launch.error, "cannot start %s: %s", words[0], preload_execute(words));
}
