/* The private per-user directory in which each listening server leaves a record of itself.
 * Any thread may call these. */
#ifndef MOONSTEP_TRANSPORT_RECORDS_H
#define MOONSTEP_TRANSPORT_RECORDS_H

#include <sys/types.h>

#include "text/array.h"
#include "transport/address.h"

enum {
    /* Enough to recognise a process by. Longer command lines are cut. */
    RECORD_COMMAND_CAPACITY = 256,
};

typedef struct ServerRecord {
    pid_t pid;
    Address address; /* Where a client on this machine connects. */
    bool needs_token;
    char command[RECORD_COMMAND_CAPACITY]; /* Raw bytes: escape them for a terminal. */
} ServerRecord;

typedef ARRAY(ServerRecord) ServerRecords;

/* Appends the directory's path, having made it if need be, and checked that it is ours alone.
 * A record appears in it by one rename, for those who watch it. */
bool records_directory(Text *path, Text *error);

/* Writes or removes the record of the calling process. One thread at a time may call these. */
bool record_publish(const Address *address, bool needs_token, Text *error);
void record_withdraw(void);

/* In a forked child: lets go of the parent's record, and leaves it in place. */
void record_forget(void);

/* The live servers, by rising pid. Records of processes that have ended are removed. */
bool records_list(ServerRecords *records, Text *error);

/* False with no error when that process is not listening. */
bool record_find(pid_t pid, ServerRecord *record, Text *error);

#endif
