#include "reload/reload_request.h"

#include "control/breakpoint_requests.h"
#include "evaluate/budget.h"
#include "reload/reload.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/session.h"

/* A definition may require a module, and so take a while. */
enum {
    DEFINITION_MILLISECONDS = 5000
};

static const char *const list_names[] = {
    [RELOAD_REPLACED] = "replaced",
    [RELOAD_ADDED] = "added",
    [RELOAD_CHANGED] = "changed",
    [RELOAD_LEFT_OUT] = "leftOut",
};

static int call_within_budget(void *target, lua_State *thread, int argument_count) {
    (void)thread;
    return budget_call(target, argument_count, DEFINITION_MILLISECONDS);
}

static void lift_breakpoints(void *target) {
    bindings_lift(target);
}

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

static void announce(const Target *target) {
    if (target_is_stopped(target) && client_flag("supportsInvalidatedEvent", false)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddNumberToObject(body, "threadId", target->id);
        client_send_event("invalidated", body);
    }
}

bool handle_reload(Request *request) {
    Target *target = request->target;
    Arguments arguments = request_arguments(request);
    Reload reload = {
        .thread = request->thread,
        .engine = target->engine,
        .sources = session.sources,
        .text = argument_string(arguments, "text", NULL),
        .is_past = rewind_is_past(request->thread),
        .call = call_within_budget,
        .lift_breakpoints = lift_breakpoints,
        .context = target,
    };
    reload.document = arguments_failed(arguments) ? 0 : request_document(request);
    if (!reload.document) {
        return false;
    }
    ReloadReport report = {0};
    ReloadOutcome outcome = reload_file(&reload, &report);
    if (outcome == RELOAD_DONE) {
        bindings_place(target);
        for (size_t kind = 0; kind < COUNT_OF(list_names); kind++) {
            add_changes(open_list(request->body, list_names[kind]), &report,
                        (ReloadChangeKind)kind);
        }
        cJSON_AddItemToArray(open_list(request->body, "threadIds"), cJSON_CreateNumber(target->id));
        announce(target);
    } else {
        request->is_irrelevant = outcome == RELOAD_NOT_LOADED;
        request_fail(request, "%s", text_string(&report.refusal));
    }
    reload_report_free(&report);
    return outcome == RELOAD_DONE;
}
