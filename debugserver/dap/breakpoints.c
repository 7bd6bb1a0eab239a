#include "dap/breakpoints.h"

#include <string.h>

#include "dap/target.h"

enum {
    /* Explaining compares a file's name with every chunk's, so a burst of loads is explained once.
     */
    REVIEW_DELAY_MILLISECONDS = 100,
};

typedef struct BreakpointStatus {
    int id;
    Breakpoint *breakpoint;
    bool has_twin;     /* nginx runs an equal block in place of its own. */
    bool is_announced; /* The client has had its response, so changes go by events. */
    bool is_verified;
    /* In the document. For a function breakpoint it is in the chunk, which it keeps. */
    Location location;
    const char *problem; /* Why it cannot be armed, though its code is loaded. */
    char *explanation;   /* What the client was last told of why it is not verified. */
} BreakpointStatus;

static void status_free(const Client *client, BreakpointStatus *status) {
    if (status->location.chunk) {
        sources_release(client->server->sources, status->location.chunk);
    }
    free(status->explanation);
    breakpoint_release(status->breakpoint);
}

static int compare_ids(const void *one, const void *other) {
    return ((const BreakpointStatus *)one)->id - ((const BreakpointStatus *)other)->id;
}

static BreakpointStatus *find_status(const Client *client, int id) {
    if (!client || client->breakpoints.count == 0) {
        return NULL;
    }
    return bsearch(&(BreakpointStatus){.id = id}, client->breakpoints.items,
                   client->breakpoints.count, sizeof(BreakpointStatus), compare_ids);
}

/* ---- The list ---- */

BreakpointList breakpoints_retain_all(const Client *client) {
    BreakpointList list = {0};
    if (ARRAY_RESERVE(&list, client->breakpoints.count)) {
        for (; list.count < client->breakpoints.count; list.count++) {
            list.items[list.count] =
                breakpoint_retain(client->breakpoints.items[list.count].breakpoint);
        }
    }
    return list;
}

void breakpoints_clear(Client *client) {
    for (size_t index = 0; index < client->breakpoints.count; index++) {
        status_free(client, &client->breakpoints.items[index]);
    }
    ARRAY_FREE(&client->breakpoints);
}

typedef ARRAY(BreakpointStatus) StatusList;

/* `taken` must have room. */
static void take_group(Client *client, BreakpointKind kind, DocumentId document,
                       StatusList *taken) {
    size_t kept = 0;
    for (size_t index = 0; index < client->breakpoints.count; index++) {
        BreakpointStatus status = client->breakpoints.items[index];
        const BreakpointSetting *setting = &status.breakpoint->setting;
        if (setting->kind == kind && setting->document == document) {
            status.is_announced = false;
            taken->items[taken->count++] = status;
        } else {
            client->breakpoints.items[kept++] = status;
        }
    }
    client->breakpoints.count = kept;
}

/* Its breakpoint is NULL when memory is short. */
static BreakpointStatus take_or_create(Client *client, StatusList *previous,
                                       const BreakpointSetting *setting) {
    for (size_t index = 0; index < previous->count; index++) {
        BreakpointStatus status = previous->items[index];
        if (breakpoint_has_setting(status.breakpoint, setting)) {
            ARRAY_REMOVE(previous, index);
            return status;
        }
    }
    int id = ++client->server->last_breakpoint_id;
    Breakpoint *breakpoint = breakpoint_create(id, client->id, *setting);
    return (BreakpointStatus){
        .id = id,
        .breakpoint = breakpoint,
        .is_verified = breakpoint && setting->kind == BREAKPOINT_ERROR && !breakpoint->refusal,
        .location = {NULL, setting->position},
        .problem = breakpoint ? breakpoint->refusal : NULL,
    };
}

bool breakpoints_replace(Client *client, BreakpointKind kind, DocumentId document,
                         const BreakpointSetting *settings, size_t count, cJSON *described) {
    StatusList previous = {0};
    if (!ARRAY_RESERVE(&client->breakpoints, client->breakpoints.count + count + 1) ||
        !ARRAY_RESERVE(&previous, client->breakpoints.count + 1)) {
        return false;
    }
    take_group(client, kind, document, &previous);
    size_t done = 0;
    for (; done < count; done++) {
        BreakpointStatus status = take_or_create(client, &previous, &settings[done]);
        if (!status.breakpoint) {
            break;
        }
        client->breakpoints.items[client->breakpoints.count++] = status;
        cJSON_AddNumberToObject(json_append_object(described), "id", status.id);
    }
    qsort(client->breakpoints.items, client->breakpoints.count, sizeof(BreakpointStatus),
          compare_ids);
    for (size_t index = 0; index < previous.count; index++) {
        status_free(client, &previous.items[index]);
    }
    ARRAY_FREE(&previous);
    server_settings_changed(client->server);
    return done == count;
}

/* ---- Status ---- */

/* A process that was blocked when it was attached to has no state yet. */
static bool is_applied_everywhere(const Server *server) {
    for (size_t index = 0; index < server->targets.count; index++) {
        if (server->targets.items[index]->is_idle) {
            return false;
        }
    }
    return server->targets.count > 0;
}

static char *explain(const Server *server, const BreakpointStatus *status) {
    const BreakpointSetting *setting = &status->breakpoint->setting;
    if (status->problem) {
        return strdup(status->problem);
    }
    if (!is_applied_everywhere(server)) {
        return strdup("It will be set when the program next runs Lua.");
    }
    if (setting->kind == BREAKPOINT_SOURCE) {
        return sources_explain_unbound(server->sources, setting->document);
    }
    if (setting->kind == BREAKPOINT_DATA) {
        return strdup("This dataId is not from this session.");
    }
    return strdup(setting->kind == BREAKPOINT_FUNCTION
                      ? "No Lua function of this name is loaded yet."
                      : "No loaded function has an instruction at this address.");
}

/* Returns whether the explanation has changed. `like` was brought up to date just before, and saves
 * the work when it is unbound for the same reason. */
static bool update_explanation(const Server *server, BreakpointStatus *status,
                               const BreakpointStatus *like) {
    if (status->is_verified) {
        return false;
    }
    const BreakpointSetting *setting = &status->breakpoint->setting;
    bool is_alike = like && !like->is_verified && like->explanation &&
                    like->breakpoint->setting.kind == setting->kind &&
                    like->breakpoint->setting.document == setting->document &&
                    like->problem == status->problem && !like->has_twin;
    char *previous = status->explanation;
    status->explanation =
        setting->kind == BREAKPOINT_SOURCE
            ? sources_explain_twin(server->sources, setting->document, setting->position.line)
            : NULL;
    status->has_twin = status->explanation != NULL;
    if (!status->has_twin) {
        status->explanation = is_alike ? strdup(like->explanation) : explain(server, status);
    }
    bool has_changed =
        status->explanation && (!previous || strcmp(previous, status->explanation) != 0);
    free(previous);
    return has_changed;
}

static void add_status(const Client *client, cJSON *description, const BreakpointStatus *status) {
    cJSON_AddBoolToObject(description, "verified", status->is_verified);
    if (status->location.chunk) {
        client_add_location(client, description, "source", status->location);
    } else if (status->location.position.line > 0) {
        client_add_position(client, description, status->location.position);
    }
    if (!status->is_verified) {
        cJSON_AddStringToObject(description, "reason",
                                status->problem || status->has_twin ? "failed" : "pending");
        cJSON_AddStringToObject(description, "message", status->explanation);
    }
}

void breakpoints_describe(Client *client, cJSON *described) {
    const BreakpointStatus *previous = NULL;
    cJSON *description;
    cJSON_ArrayForEach(description, described) {
        BreakpointStatus *status = find_status(client, (int)json_integer(description, "id", 0));
        if (!status) {
            cJSON_AddFalseToObject(description, "verified");
            continue;
        }
        update_explanation(client->server, status, previous);
        add_status(client, description, status);
        status->is_announced = true;
        previous = status;
    }
}

static void announce_change(const Client *client, const BreakpointStatus *status) {
    if (!status->is_announced) {
        return;
    }
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", "changed");
    cJSON *description = cJSON_AddObjectToObject(body, "breakpoint");
    json_add_integer(description, "id", status->id);
    add_status(client, description, status);
    client_send_event(client, "breakpoint", body);
}

static SourcePosition in_document(Sources *sources, const BreakpointSetting *setting,
                                  Location location) {
    SourcePosition position =
        sources_in_document(sources, location.chunk, setting->document, location.position);
    position.column = setting->position.column > 0 ? position.column : 0;
    return position.line > 0 ? position : setting->position;
}

static void mark_verified(const Client *client, BreakpointStatus *status, Location location) {
    Sources *sources = client->server->sources;
    const BreakpointSetting *setting = &status->breakpoint->setting;
    bool has_moved = false;
    if (setting->kind == BREAKPOINT_SOURCE) {
        location = (Location){NULL, in_document(sources, setting, location)};
        has_moved = location.position.line != status->location.position.line ||
                    location.position.column != status->location.position.column;
    }
    if (!status->is_verified || has_moved) {
        status->is_verified = true;
        free(status->explanation);
        status->explanation = NULL;
        status->location = location;
        if (location.chunk) {
            sources_retain(sources, location.chunk);
        }
        announce_change(client, status);
    }
}

void breakpoints_report(Server *server, const Breakpoint *breakpoint, Placement placement) {
    server_lock(server);
    const Client *client = client_find(server, breakpoint->owner);
    BreakpointStatus *status = find_status(client, breakpoint->id);
    if (status && !placement.problem) {
        mark_verified(client, status, placement.location);
    } else if (status) {
        status->problem = placement.problem;
        status->is_verified &= !placement.has_ended;
        if (status->is_announced && update_explanation(server, status, NULL)) {
            announce_change(client, status);
        }
    }
    server_unlock(server);
}

static void review(Server *server, ClientId id) {
    Client *client = client_find(server, id);
    if (!client) {
        return;
    }
    client->has_breakpoint_review = false;
    for (size_t index = 0; index < client->breakpoints.count; index++) {
        BreakpointStatus *status = &client->breakpoints.items[index];
        if (update_explanation(server, status, index > 0 ? status - 1 : NULL)) {
            announce_change(client, status);
        }
    }
}

void breakpoints_review_later(Server *server) {
    Client *client = server->client;
    if (client && !client->has_breakpoint_review) {
        client->has_breakpoint_review =
            server_post(server, REVIEW_DELAY_MILLISECONDS, review, client->id);
    }
}
