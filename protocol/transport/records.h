/* The record that each listening server leaves of itself, for clients on the same machine.
 * Any thread may call these. */
#ifndef MOONSTEP_TRANSPORT_RECORDS_H
#define MOONSTEP_TRANSPORT_RECORDS_H

#include "platform/pid_file.h"
#include "text/array.h"
#include "transport/address.h"

typedef struct ServerRecord {
    int pid;
    Address address; /* Where a client on this machine connects. */
    bool needs_token;
    const char *omission; /* Why the attach that has started it left a state out, or NULL. */
} ServerRecord;

typedef ARRAY(ServerRecord) ServerRecords;

/* Finds this user's directory of records, and makes it if need be. */
bool records_directory(PidDirectory *directory, Text *error);

/* The text of a record, which leaves out the pid. */
void record_format(Text *text, const Address *address, bool needs_token);
bool record_parse(ServerRecord *record, const char *bytes, size_t length);

/* Writes or replaces the record of the calling process. pid_file_withdraw removes it. */
bool record_publish(PidFile *file, const Address *address, bool needs_token, Text *error);

/* Appends the live servers of this user, or for root of every user, in no order. */
bool records_list(ServerRecords *records, Text *error);

/* The record of that process, or NULL. */
const ServerRecord *records_find(const ServerRecords *records, int pid);

#endif
