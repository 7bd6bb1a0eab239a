/* The client's breakpoints have ids of ours. Each is verified if any worker has verified it. */
#include <string.h>

#include "multiplexer/state.h"

bool breakpoints_are_set_by(const cJSON *request) {
    static const char *const commands[] = {
        "setBreakpoints",     "setFunctionBreakpoints",    "setExceptionBreakpoints",
        "setDataBreakpoints", "setInstructionBreakpoints",
    };
    bool is_among = false;
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        is_among |= message_is(request, "request", commands[index]);
    }
    return is_among;
}

static int id_of(const cJSON *status) {
    return (int)json_integer(status, "id", 0);
}

static const cJSON *argument_of(const cJSON *request, const char *name) {
    return json_member(json_member(request, "arguments"), name);
}

static bool is_same_group(const cJSON *one, const cJSON *other) {
    const cJSON *source = argument_of(one, "source");
    const cJSON *other_source = argument_of(other, "source");
    return message_is(one, "request", json_string(other, "command", "")) &&
           json_integer(source, "sourceReference", 0) ==
               json_integer(other_source, "sourceReference", 0) &&
           strcmp(json_string(source, "path", ""), json_string(other_source, "path", "")) == 0;
}

/* ---- What the client knows ---- */

static cJSON *find_status(const BreakpointGroup *group, int id) {
    cJSON *status = group->statuses ? group->statuses->child : NULL;
    while (status && id_of(status) != id) {
        status = status->next;
    }
    return status;
}

static cJSON *with_id(const cJSON *status, int id) {
    cJSON *copy = cJSON_Duplicate(status, true);
    cJSON_DeleteItemFromObjectCaseSensitive(copy, "id");
    cJSON_AddNumberToObject(copy, "id", id);
    return copy;
}

static void send_change(Multiplexer *multiplexer, const char *reason, const cJSON *status) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reason);
    json_add(body, "breakpoint", cJSON_Duplicate(status, true));
    multiplexer_send(multiplexer, message_event("breakpoint", body));
}

static WorkerBreakpoint *find_in_worker(const Worker *worker, int id) {
    for (size_t index = 0; index < worker->breakpoints.count; index++) {
        if (worker->breakpoints.items[index].id == id) {
            return &worker->breakpoints.items[index];
        }
    }
    return NULL;
}

/* A worker that has loaded the code knows more than one that still waits for it. */
static bool has_failed(const cJSON *status) {
    return strcmp(json_string(status, "reason", ""), "failed") == 0;
}

static const cJSON *best_status(const Multiplexer *multiplexer, int id) {
    const cJSON *best = NULL;
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        const WorkerBreakpoint *known = find_in_worker(multiplexer->workers.items[index], id);
        if (known && json_is_true(known->status, "verified")) {
            return known->status;
        }
        if (known && (!best || (has_failed(known->status) && !has_failed(best)))) {
            best = known->status;
        }
    }
    return best;
}

/* A new worker that has yet to load the file takes nothing away from what the client knows. */
static void review(Multiplexer *multiplexer, int id, bool was_lost) {
    const cJSON *best = best_status(multiplexer, id);
    for (size_t index = 0; best && index < multiplexer->groups.count; index++) {
        const BreakpointGroup *group = &multiplexer->groups.items[index];
        cJSON *known = find_status(group, id);
        if (!known ||
            (json_is_true(known, "verified") && !json_is_true(best, "verified") && !was_lost)) {
            continue;
        }
        cJSON *status = with_id(best, id);
        if (!group->fanout && !cJSON_Compare(known, status, true)) {
            send_change(multiplexer, "changed", status);
        }
        cJSON_ReplaceItemViaPointer(group->statuses, known, status);
    }
}

/* ---- What the workers say ---- */

static WorkerBreakpoint *find_by_own_id(const Worker *worker, int own_id) {
    for (size_t index = worker->breakpoints.count; own_id != 0 && index-- > 0;) {
        if (id_of(worker->breakpoints.items[index].status) == own_id) {
            return &worker->breakpoints.items[index];
        }
    }
    return NULL;
}

static void record(Worker *worker, int id, const cJSON *status) {
    if (!find_in_worker(worker, id) &&
        !ARRAY_PUSH(&worker->breakpoints, (WorkerBreakpoint){id, NULL})) {
        return;
    }
    WorkerBreakpoint *known = find_in_worker(worker, id);
    bool was_verified = json_is_true(known->status, "verified");
    cJSON_Delete(known->status);
    known->status = cJSON_Duplicate(status, true);
    review(worker->multiplexer, id, was_verified);
}

void breakpoints_take_response(Worker *worker, const cJSON *ids, const cJSON *response) {
    const cJSON *statuses = json_member(json_member(response, "body"), "breakpoints");
    const cJSON *status = statuses ? statuses->child : NULL;
    for (const cJSON *id = ids ? ids->child : NULL; id && status; id = id->next) {
        record(worker, id->valueint, status);
        status = status->next;
    }
}

void breakpoints_take_event(Worker *worker, const cJSON *body) {
    const cJSON *status = json_member(body, "breakpoint");
    const WorkerBreakpoint *known = find_by_own_id(worker, id_of(status));
    if (known && strcmp(json_string(body, "reason", ""), "removed") == 0) {
        cJSON *removed = with_id(status, known->id);
        send_change(worker->multiplexer, "removed", removed);
        cJSON_Delete(removed);
    } else if (known) {
        record(worker, known->id, status);
    }
}

void breakpoints_export_hits(const Worker *worker, cJSON *stop) {
    cJSON *hits = cJSON_GetObjectItemCaseSensitive(stop, "hitBreakpointIds");
    for (int index = cJSON_GetArraySize(hits); index-- > 0;) {
        cJSON *hit = cJSON_GetArrayItem(hits, index);
        const WorkerBreakpoint *known = find_by_own_id(worker, hit->valueint);
        if (known) {
            cJSON_SetNumberHelper(hit, known->id);
        } else {
            cJSON_DeleteItemFromArray(hits, index);
        }
    }
}

/* Each process counts its own hits, so the first to reach the last one ends the capture for all. */
bool breakpoints_admit_capture(Worker *worker, cJSON *body) {
    Multiplexer *multiplexer = worker->multiplexer;
    breakpoints_export_hits(worker, body);
    const cJSON *hit = cJSON_GetArrayItem(json_member(body, "hitBreakpointIds"), 0);
    bool is_wanted = hit != NULL;
    for (size_t index = 0; is_wanted && index < multiplexer->spent_captures.count; index++) {
        is_wanted = multiplexer->spent_captures.items[index] != hit->valueint;
    }
    if (!is_wanted) {
        cJSON *arguments = cJSON_CreateObject();
        json_add_integer(arguments, "captureId", json_integer(body, "captureId", 0));
        cJSON_AddTrueToObject(arguments, "cancel");
        worker_ask(worker, "moonstep/readSnapshot", arguments, NULL, NULL);
    } else if (json_is_true(body, "isLast")) {
        (void)ARRAY_PUSH(&multiplexer->spent_captures, hit->valueint);
    }
    return is_wanted;
}

/* ---- Setting them ---- */

static bool import_for(Worker *worker, cJSON *value) {
    int owner = ids_import(&worker->multiplexer->ids, value);
    return owner == IDS_NO_OWNER || owner == worker->number;
}

/* A watch, an instruction and a chunk that has no file are each in one process only. */
static void send_group(Worker *worker, const BreakpointGroup *group, Fanout *fanout) {
    cJSON *arguments = cJSON_Duplicate(json_member(group->request, "arguments"), true);
    cJSON *source = cJSON_GetObjectItemCaseSensitive(arguments, "source");
    if (!fanout) {
        /* The client's copy may have changed by the time that a later worker joins. */
        cJSON_DeleteItemFromObjectCaseSensitive(source, "fingerprint");
    }
    if (!import_for(worker, source)) {
        cJSON_Delete(arguments);
        return;
    }
    cJSON *ids = cJSON_CreateArray();
    cJSON *entries = cJSON_GetObjectItemCaseSensitive(arguments, "breakpoints");
    cJSON *entry = cJSON_IsArray(entries) ? entries->child : NULL;
    const cJSON *status = NULL;
    cJSON_ArrayForEach(status, group->statuses) {
        cJSON *next = entry ? entry->next : NULL;
        if (import_for(worker, entry)) {
            cJSON_AddItemToArray(ids, cJSON_CreateNumber(id_of(status)));
        } else {
            cJSON_Delete(cJSON_DetachItemViaPointer(entries, entry));
        }
        entry = next;
    }
    worker_ask(worker, json_string(group->request, "command", ""), arguments, fanout, ids);
}

void breakpoints_replay(Worker *worker) {
    for (size_t index = 0; index < worker->multiplexer->groups.count; index++) {
        send_group(worker, &worker->multiplexer->groups.items[index], NULL);
    }
}

/* A breakpoint that is set again keeps its id, since a stop that names it may be on its way. */
static int choose_id(Multiplexer *multiplexer, const BreakpointGroup *group, const cJSON *entry) {
    for (size_t index = 0; index < multiplexer->groups.count; index++) {
        const BreakpointGroup *earlier = &multiplexer->groups.items[index];
        const cJSON *entries = argument_of(earlier->request, "breakpoints");
        const cJSON *twin =
            entries && is_same_group(earlier->request, group->request) ? entries->child : NULL;
        for (const cJSON *status = twin && earlier->statuses ? earlier->statuses->child : NULL;
             twin && status; twin = twin->next, status = status->next) {
            if (cJSON_Compare(twin, entry, true) && !find_status(group, id_of(status))) {
                return id_of(status);
            }
        }
    }
    return ++multiplexer->last_breakpoint;
}

void breakpoints_set(Multiplexer *multiplexer, Fanout *fanout) {
    static const char *const lists[] = {"breakpoints", "filters", "filterOptions"};
    BreakpointGroup group = {fanout, cJSON_Duplicate(fanout->request, true), cJSON_CreateArray()};
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        const cJSON *entry = NULL;
        cJSON_ArrayForEach(entry, argument_of(group.request, lists[index])) {
            int id = choose_id(multiplexer, &group, entry);
            cJSON *status = json_append_object(group.statuses);
            cJSON_AddNumberToObject(status, "id", id);
            cJSON_AddFalseToObject(status, "verified");
            cJSON_AddStringToObject(status, "reason", "pending");
            cJSON_AddStringToObject(status, "message", "no process is running Lua now");
        }
    }
    if (!ARRAY_PUSH(&multiplexer->groups, group)) {
        cJSON_Delete(group.request);
        cJSON_Delete(group.statuses);
        fanout->refusal = message_error(fanout->request, "out of memory");
        return;
    }
    fanout->is_for_all = true;
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        send_group(multiplexer->workers.items[index], &group, fanout);
    }
}

static void remove_group(Multiplexer *multiplexer, size_t index) {
    cJSON_Delete(multiplexer->groups.items[index].request);
    cJSON_Delete(multiplexer->groups.items[index].statuses);
    ARRAY_REMOVE(&multiplexer->groups, index);
}

static void forget_removed(Worker *worker) {
    const Multiplexer *multiplexer = worker->multiplexer;
    for (size_t index = worker->breakpoints.count; index-- > 0;) {
        bool is_set = false;
        for (size_t each = 0; !is_set && each < multiplexer->groups.count; each++) {
            is_set =
                find_status(&multiplexer->groups.items[each], worker->breakpoints.items[index].id);
        }
        if (!is_set) {
            cJSON_Delete(worker->breakpoints.items[index].status);
            ARRAY_REMOVE(&worker->breakpoints, index);
        }
    }
}

/* A request that is refused leaves the earlier breakpoints as they are, here as in a server. */
cJSON *breakpoints_finish(Multiplexer *multiplexer, const Fanout *fanout, bool has_succeeded) {
    cJSON *body = NULL;
    for (size_t index = multiplexer->groups.count; index-- > 0;) {
        BreakpointGroup *group = &multiplexer->groups.items[index];
        if (group->fanout == fanout && has_succeeded) {
            group->fanout = NULL;
            body = cJSON_CreateObject();
            json_add(body, "breakpoints", cJSON_Duplicate(group->statuses, true));
        } else if (group->fanout == fanout ||
                   (body && !group->fanout && is_same_group(group->request, fanout->request))) {
            remove_group(multiplexer, index);
        }
    }
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        forget_removed(multiplexer->workers.items[index]);
    }
    return body;
}

void breakpoints_forget_worker(Worker *worker) {
    for (size_t index = 0; index < worker->breakpoints.count; index++) {
        cJSON_Delete(worker->breakpoints.items[index].status);
    }
    ARRAY_FREE(&worker->breakpoints);
}

void breakpoints_forget_all(Multiplexer *multiplexer) {
    while (multiplexer->groups.count > 0) {
        remove_group(multiplexer, 0);
    }
    ARRAY_FREE(&multiplexer->groups);
    ARRAY_FREE(&multiplexer->spent_captures);
}
