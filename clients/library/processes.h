/* Finds this user's debuggable processes, and the servers in them. Any thread may call these. */
#ifndef MOONSTEP_LIBRARY_PROCESSES_H
#define MOONSTEP_LIBRARY_PROCESSES_H

#include "dap/message.h"
#include "transport/records.h"

enum {
    /* Milliseconds for a person to wait on a process that has been asked to listen. */
    PROCESS_ANSWER_LIMIT = 10 * 1000,
};

/* An array of {pid, command, lua?, address?, needsToken}, by rising pid, for the caller to delete.
 * A process that could be made to listen has no address. */
cJSON *processes_describe(Text *error);

/* Finds the server of a process, and makes one that has a Lua but no server start one. No other
 * process is ever touched. `timeout` is in milliseconds. */
bool process_find_server(int pid, int64_t timeout, ServerRecord *server, Text *error);

typedef struct ServerSearch {
    int pid;
    bool includes_descendants;
    int64_t timeout;
    ServerRecords servers; /* The process's own comes first. */
    Text omissions;        /* A line for each process whose Lua states are not all reached. */
    Text refusal;          /* Why the first of them that has no server has none. */
} ServerSearch;

/* The same for a process and its descendants. It fails only if there is no server at all. The
 * caller frees the results in either case. */
bool process_find_servers(ServerSearch *search, Text *error);

/* Whether it only starts workers, and runs no Lua meanwhile, as nginx's master does. */
bool process_is_master(int pid);

/* We may be one ourselves, and are left out with all that we have started. */
bool process_is_descendant(int pid, int ancestor);

/* Appends the servers that its descendants have now, and asks none to listen. */
void process_list_listening_descendants(int pid, ServerRecords *servers);

/* Waits until a process that has just been started listens, or one that it has started does. */
bool process_await_server(int pid, int64_t timeout, ServerRecord *server, Text *error);

/* The token that `server` wants: NULL if it wants none, else `*token`, or if that is NULL the
 * environment's. False if it lacks one. */
bool process_choose_token(const ServerRecord *server, const char **token, Text *error);

#endif
