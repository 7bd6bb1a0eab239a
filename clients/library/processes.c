#include "library/processes.h"

#include <string.h>
#include <uv.h>

#include "library/unprepared.h"
#include "platform/attach.h"
#include "platform/processes.h"
#include "transport/token.h"

enum {
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    /* Enough to recognise a process by. Longer command lines are cut. */
    COMMAND_CAPACITY = 256,
    /* Milliseconds for a child to listen. One that is blocked must not hold up the session. */
    DESCENDANT_ANSWER_LIMIT = 1000,
    SIGNAL_ANSWER_LIMIT = 50,
};

/* A fork has its parent's title until it sets its own. So a worker of nginx that waits for a client
 * would pass for the master process. */
static void add_command(cJSON *description, int pid) {
    char command[COMMAND_CAPACITY];
    char inherited[COMMAND_CAPACITY];
    int parent = process_parent(pid);
    process_command(pid, command, sizeof command);
    process_command(parent, inherited, sizeof inherited);
    Text text = {0};
    if (command[0] && strcmp(command, inherited) == 0) {
        text_format(&text, "child of %d, ", parent);
    }
    text_append_string(&text, command);
    json_add_bytes(description, "command", text_string(&text), text.length);
    text_free(&text);
}

static bool has_master_title(int pid) {
    static const char title[] = "nginx: master process";
    char command[COMMAND_CAPACITY];
    process_command(pid, command, sizeof command);
    return strncmp(command, title, strlen(title)) == 0;
}

bool process_is_master(int pid) {
    return has_master_title(pid) && !has_master_title(process_parent(pid));
}

static cJSON *describe(const ServerRecord *record) {
    cJSON *description = cJSON_CreateObject();
    cJSON_AddNumberToObject(description, "pid", record->pid);
    add_command(description, record->pid);
    cJSON_AddBoolToObject(description, "needsToken", record->needs_token);
    if (record->address.port != 0) {
        Text address = {0};
        address_format(&address, &record->address);
        cJSON_AddStringToObject(description, "address", text_string(&address));
        text_free(&address);
    }
    return description;
}

typedef struct ProcessListing {
    ServerRecords servers;
    cJSON *descriptions;
} ProcessListing;

static void list_process(void *context, int pid) {
    ProcessListing *listing = context;
    const ServerRecord *server = records_find(&listing->servers, pid);
    Text lua = {0};
    if ((unprepared_find_lua(pid, &lua) || server || attach_is_accepted(pid)) &&
        !process_is_copy(pid)) {
        cJSON *description = describe(server ? server : &(ServerRecord){.pid = pid});
        if (lua.length > 0) {
            cJSON_AddStringToObject(description, "lua", lua.bytes);
        }
        cJSON_AddItemToArray(listing->descriptions, description);
    }
    text_free(&lua);
}

cJSON *processes_describe(Text *error) {
    ProcessListing listing = {.descriptions = cJSON_CreateArray()};
    int status =
        records_list(&listing.servers, error) ? processes_visit(list_process, &listing) : 0;
    if (status < 0) {
        text_format(error, "cannot list the processes: %s", uv_strerror(status));
    }
    ARRAY_FREE(&listing.servers);
    if (error->length > 0) {
        cJSON_Delete(listing.descriptions);
        return NULL;
    }
    return listing.descriptions;
}

typedef enum Scope {
    SCOPE_PROCESS,
    SCOPE_FAMILY, /* A runtime may be a script that starts the real interpreter. */
} Scope;

static bool find_record(int pid, Scope scope, ServerRecord *server, Text *error) {
    ServerRecords records = {0};
    records_list(&records, error);
    int ancestor = 0;
    for (size_t index = 0; index < records.count && ancestor != pid; index++) {
        *server = records.items[index];
        ancestor = server->pid;
        while (scope == SCOPE_FAMILY && ancestor > 0 && ancestor != pid) {
            ancestor = process_parent(ancestor);
        }
    }
    ARRAY_FREE(&records);
    return ancestor == pid;
}

static bool await_record(int pid, Scope scope, int64_t timeout, ServerRecord *server, Text *error) {
    PidDirectory directory;
    if (!records_directory(&directory, error)) {
        return false;
    }
    ProcessWatch watch;
    int status = process_watch_open(&watch, pid, directory.path);
    uint64_t deadline = uv_hrtime() / NANOSECONDS_PER_MILLISECOND + (uint64_t)timeout;
    bool is_found = false;
    /* It looks once more after the last wait, since the record may have come just before. */
    while (!(is_found = find_record(pid, scope, server, error)) && error->length == 0 &&
           status == 0) {
        status = process_watch_wait(&watch, deadline);
    }
    process_watch_close(&watch);
    if (is_found || error->length > 0) {
        return is_found;
    }
    if (status == UV_ESRCH) {
        text_format(error, "process %d ended before it listened", pid);
    } else if (status == UV_ETIMEDOUT) {
        text_format(error, "process %d has not started listening: it may not be running Lua", pid);
    } else {
        text_format(error, "cannot wait for process %d: %s", pid, uv_strerror(status));
    }
    return false;
}

/* A `moonstep` answers the signal at its next Lua instruction, with a record in its own /tmp. If
 * none shows soon, it is treated as any other process. That needs more permission. */
static bool await_own_program(int pid, int64_t timeout, ServerRecord *server, Text *error) {
    Text ignored = {0};
    bool is_found = await_record(pid, SCOPE_PROCESS, SIGNAL_ANSWER_LIMIT, server, &ignored) ||
                    unprepared_start_server(pid, timeout, server, &ignored);
    text_free(&ignored);
    return is_found || await_record(pid, SCOPE_PROCESS, timeout, server, error);
}

bool process_find_server(int pid, int64_t timeout, ServerRecord *server, Text *error) {
    if (find_record(pid, SCOPE_PROCESS, server, error) || error->length > 0) {
        return error->length == 0;
    }
    int status = uv_kill(pid, 0) == UV_ESRCH ? UV_ESRCH : attach_request(pid);
    if (status == UV_ENOTSUP) {
        return unprepared_start_server(pid, timeout, server, error);
    }
    if (status == UV_ENOSYS) {
        text_format(error,
                    "process %d is not listening, and Windows has no signal to make it: start it "
                    "with --listen, or call moonstep.listen in it",
                    pid);
    } else if (status < 0) {
        text_format(error, "cannot reach process %d: %s", pid, uv_strerror(status));
    }
    return status == 0 && await_own_program(pid, timeout, server, error);
}

bool process_is_descendant(int pid, int ancestor) {
    int parent = pid;
    while (parent > 0 && parent != ancestor && parent != uv_os_getpid()) {
        parent = process_parent(parent);
    }
    return pid != ancestor && parent == ancestor;
}

void process_list_listening_descendants(int pid, ServerRecords *servers) {
    ServerRecords all = {0};
    Text ignored = {0};
    records_list(&all, &ignored);
    for (size_t index = 0; index < all.count; index++) {
        const ServerRecord *server = &all.items[index];
        if (!records_find(servers, server->pid) && process_is_descendant(server->pid, pid)) {
            (void)ARRAY_PUSH(servers, *server);
        }
    }
    text_free(&ignored);
    ARRAY_FREE(&all);
}

static void ask_for_server(ServerSearch *search, int pid, int64_t timeout, Text *error) {
    ServerRecord server;
    if (!process_find_server(pid, timeout, &server, error)) {
        return;
    }
    if (!ARRAY_PUSH(&search->servers, server)) {
        text_append_string(error, "out of memory");
    } else if (server.omission) {
        text_format(&search->omissions,
                    "A Lua state of process %d may not be debugged: %s. `moonstep-cli stack --pid "
                    "%d` shows them all.\n",
                    pid, server.omission, pid);
    }
}

/* A process that has ended, or has not started its Lua, is no loss. */
static void add_omission(ServerSearch *search, int pid, const Text *error) {
    if (error->length > 0 && unprepared_has_state(pid)) {
        text_format(&search->omissions, "Process %d is not debugged: %s\n", pid, error->bytes);
        if (search->refusal.length == 0) {
            text_append_string(&search->refusal, error->bytes);
        }
    }
}

static void ask_descendant(void *context, int pid) {
    ServerSearch *search = context;
    Text lua = {0};
    Text error = {0};
    if (!records_find(&search->servers, pid) && process_is_descendant(pid, search->pid) &&
        !process_is_copy(pid) && unprepared_find_lua(pid, &lua)) {
        ask_for_server(search, pid, DESCENDANT_ANSWER_LIMIT, &error);
        add_omission(search, pid, &error);
    }
    text_free(&lua);
    text_free(&error);
}

bool process_find_servers(ServerSearch *search, Text *error) {
    Text own_error = {0};
    ask_for_server(search, search->pid, search->timeout, &own_error);
    if (search->includes_descendants) {
        process_list_listening_descendants(search->pid, &search->servers);
        processes_visit(ask_descendant, search);
    }
    if (search->servers.count == 0) {
        text_append_string(error, text_string(&own_error));
    } else {
        add_omission(search, search->pid, &own_error);
    }
    text_free(&own_error);
    return search->servers.count > 0;
}

bool process_await_server(int pid, int64_t timeout, ServerRecord *server, Text *error) {
    return await_record(pid, SCOPE_FAMILY, timeout, server, error);
}

bool process_choose_token(const ServerRecord *server, const char **token, Text *error) {
    if (!server->needs_token) {
        *token = NULL;
        return true;
    }
    if (!*token && token_from_environment(token, error) && !*token) {
        text_format(error, "process %d needs its token: set MOONSTEP_TOKEN or MOONSTEP_TOKEN_FILE",
                    server->pid);
    }
    return *token != NULL;
}
