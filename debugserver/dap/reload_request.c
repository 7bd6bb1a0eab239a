/* moonstep/reload, which visits each state and gathers what they report. */
#include <stdlib.h>

#include "dap/handlers.h"

static const char *const list_names[] = {
    [RELOAD_REPLACED] = "replaced",
    [RELOAD_ADDED] = "added",
    [RELOAD_CHANGED] = "changed",
    [RELOAD_LEFT_OUT] = "leftOut",
};

static cJSON *open_list(cJSON *body, const char *name) {
    cJSON *list = cJSON_GetObjectItemCaseSensitive(body, name);
    return list ? list : cJSON_AddArrayToObject(body, name);
}

static cJSON *describe(const ReloadChange *change) {
    if (change->kind != RELOAD_LEFT_OUT) {
        return cJSON_CreateString(change->name);
    }
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "name", change->name);
    cJSON_AddNumberToObject(item, "line", change->line);
    cJSON_AddStringToObject(item, "reason", change->reason);
    return item;
}

/* Several states may have the same to say. */
static void add_changes(cJSON *list, const ReloadReport *report, ReloadChangeKind kind) {
    bool is_first_state = cJSON_GetArraySize(list) == 0;
    for (size_t index = 0; index < report->changes.count; index++) {
        if (report->changes.items[index].kind != kind) {
            continue;
        }
        cJSON *item = describe(&report->changes.items[index]);
        const cJSON *twin = is_first_state ? NULL : list->child;
        while (twin && !cJSON_Compare(twin, item, true)) {
            twin = twin->next;
        }
        if (twin || !cJSON_AddItemToArray(list, item)) {
            cJSON_Delete(item);
        }
    }
}

static void announce(const Request *request) {
    if (state_stack(request->state)->stop && request->client->takes_invalidated_events) {
        cJSON *body = cJSON_CreateObject();
        json_add_integer(body, "threadId", request->target->id);
        /* The frames stay as they were, and VS Code would move the cursor to fetch them again. */
        json_add(body, "areas", cJSON_CreateStringArray(&(const char *){"variables"}, 1));
        client_send_event(request->client, "invalidated", body);
    }
}

bool handle_reload(Request *request) {
    ReloadEdit edit = {.text = argument_string(request_arguments(request), "text", NULL)};
    const cJSON *bases = argument_strings(request_arguments(request), "editedFrom");
    DocumentId document = request_document(request);
    if (request_has_failed(request)) {
        return false;
    }
    uint64_t *fingerprints = calloc((size_t)cJSON_GetArraySize(bases) + 1, sizeof *fingerprints);
    if (!fingerprints) {
        return request_fail(request, "not enough memory");
    }
    for (const cJSON *base = bases ? bases->child : NULL; base; base = base->next) {
        fingerprints[edit.base_count++] = strtoull(base->valuestring, NULL, 16);
    }
    edit.bases = bases ? fingerprints : NULL;
    ReloadReport report = {0};
    ReloadOutcome outcome = state_reload(request->state, document, edit, &report);
    free(fingerprints);
    if (outcome == RELOAD_DONE) {
        for (size_t kind = 0; kind < COUNT_OF(list_names); kind++) {
            add_changes(open_list(request->body, list_names[kind]), &report,
                        (ReloadChangeKind)kind);
        }
        cJSON_AddItemToArray(open_list(request->body, "threadIds"),
                             cJSON_CreateNumber(request->target->id));
        announce(request);
    } else {
        request->is_irrelevant = outcome == RELOAD_NOT_LOADED;
        request_fail(request, "%s", text_string(&report.refusal));
    }
    reload_report_free(&report);
    return outcome == RELOAD_DONE;
}
