/* Decides when a process is taken into the session, or whether it gets a session of its own. */
#include "library/processes.h"
#include "multiplexer/state.h"
#include "platform/network_namespace.h"
#include "transport/token.h"

static bool is_known(const Multiplexer *multiplexer, const ServerRecord *server) {
    for (size_t index = 0; index < multiplexer->known.count; index++) {
        KnownServer known = multiplexer->known.items[index];
        if (known.pid == server->pid && known.port == server->address.port) {
            return true;
        }
    }
    return false;
}

/* Its record can be found before its announcement arrives. */
static void release_known(Multiplexer *multiplexer, int pid) {
    for (size_t index = 0; index < multiplexer->workers.count; index++) {
        if (multiplexer->workers.items[index]->server.pid == pid) {
            worker_ask(multiplexer->workers.items[index], "configurationDone", NULL, NULL, NULL);
        }
    }
}

void candidates_add(Multiplexer *multiplexer, const ServerRecord *server, bool is_held) {
    if (is_known(multiplexer, server)) {
        if (is_held) {
            release_known(multiplexer, server->pid);
        }
    } else if (!ARRAY_PUSH(&multiplexer->known, (KnownServer){server->pid, server->address.port}) ||
               !ARRAY_PUSH(&multiplexer->candidates, (Candidate){*server, is_held, 0})) {
        arrivals_dismiss(&multiplexer->arrivals, server->pid);
    }
}

void candidates_add_missed(Multiplexer *multiplexer) {
    ServerRecords servers = {0};
    process_list_listening_descendants(multiplexer->parent, &servers);
    for (size_t index = 0; index < servers.count; index++) {
        candidates_add(multiplexer, &servers.items[index], false);
    }
    ARRAY_FREE(&servers);
    candidates_place(multiplexer);
}

static void adopt(Multiplexer *multiplexer, size_t index) {
    Candidate candidate = multiplexer->candidates.items[index];
    ARRAY_REMOVE(&multiplexer->candidates, index);
    Worker *worker = worker_open(multiplexer, &candidate.server);
    if (worker) {
        worker_catch_up(worker, candidate.is_held);
    }
}

/* A token is never written into a configuration, and the other adapter would offer any that it
 * finds in its environment. Nor can a configuration name a port in another network. */
static bool can_offer(const Multiplexer *multiplexer, const ServerRecord *server) {
    Text error = {0};
    const char *token = NULL;
    bool has_no_token = token_from_environment(&token, &error) && !token && !server->needs_token;
    text_free(&error);
    return has_no_token && !network_namespace_differs(server->pid) &&
           multiplexer->workers.count > 0 &&
           json_is_true(multiplexer->initialize_arguments, "supportsStartDebuggingRequest");
}

/* The specification wants only what an attach understands, and nothing of the editor's own. But
 * nvim-dap fails without the `type`. */
static cJSON *describe_session(const Multiplexer *multiplexer, const ServerRecord *server) {
    static const char *const inherited[] = {
        "cwd",          "pathMappings", "skipFiles",   "skipLibraries",   "rawValues", "encoding",
        "record",       "recordLimit",  "stopTimeout", "mirrorOutput",    "launched",  "unbuffered",
        "reloadOnSave", "invitation",   "stopOnEntry", "workspaceFolder", "type",
    };
    cJSON *arguments = worker_attach_arguments(multiplexer, false);
    cJSON *configuration = cJSON_CreateObject();
    for (size_t index = 0; index < COUNT_OF(inherited); index++) {
        json_add(configuration, inherited[index],
                 cJSON_DetachItemFromObjectCaseSensitive(arguments, inherited[index]));
    }
    cJSON_Delete(arguments);
    Text name = {0};
    worker_append_name(&name, server->pid);
    text_format(&name, " (%d)", server->pid);
    /* An editor would take "${...}" in a command line for one of its variables. */
    for (size_t index = 1; index < name.length; index++) {
        if (name.bytes[index - 1] == '$' && name.bytes[index] == '{') {
            name.bytes[index - 1] = '_';
        }
    }
    json_add_bytes(configuration, "name", text_string(&name), name.length);
    text_free(&name);
    if (server->address.host[0]) {
        cJSON_AddStringToObject(configuration, "host", server->address.host);
    }
    cJSON_AddNumberToObject(configuration, "port", server->address.port);
    return configuration;
}

static int64_t offer(Multiplexer *multiplexer, const ServerRecord *server) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddStringToObject(arguments, "request", "attach");
    json_add(arguments, "configuration", describe_session(multiplexer, server));
    multiplexer->entry = multiplexer->entry == ENTRY_AWAITED ? ENTRY_PASSED : multiplexer->entry;
    cJSON_AddStringToObject(arguments, "outputPresentation", "mergeWithParent");
    return multiplexer_send(multiplexer, message_request("startDebugging", arguments));
}

/* A command waits for the first breakpoints. A service that was running already does not. */
void candidates_place(Multiplexer *multiplexer) {
    if (!multiplexer->attach_arguments || multiplexer->is_leaving ||
        (multiplexer->parent == 0 && !multiplexer->is_configured)) {
        return;
    }
    for (size_t index = 0; index < multiplexer->candidates.count;) {
        Candidate *candidate = &multiplexer->candidates.items[index];
        if (candidate->sequence == 0 && can_offer(multiplexer, &candidate->server)) {
            candidate->sequence = offer(multiplexer, &candidate->server);
        }
        if (candidate->sequence == 0) {
            adopt(multiplexer, index);
        } else {
            index++;
        }
    }
}

void candidates_take_response(Multiplexer *multiplexer, cJSON *response) {
    int64_t sequence = json_integer(response, "request_seq", -1);
    for (size_t index = 0; index < multiplexer->candidates.count; index++) {
        if (multiplexer->candidates.items[index].sequence != sequence) {
            continue;
        }
        if (json_is_true(response, "success") || multiplexer->is_leaving) {
            ARRAY_REMOVE(&multiplexer->candidates, index);
        } else {
            adopt(multiplexer, index);
        }
        break;
    }
    cJSON_Delete(response);
}
