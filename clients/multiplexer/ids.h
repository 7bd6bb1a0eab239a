/* Each process numbers its threads, frames, variables and sources from 1. This gives them numbers
 * that are unique in the session, and so tells which process a request is for. */
#ifndef MOONSTEP_MULTIPLEXER_IDS_H
#define MOONSTEP_MULTIPLEXER_IDS_H

#include "dap/json.h"
#include "text/array.h"

typedef enum IdKind {
    ID_THREAD,
    ID_SOURCE,
    ID_REFERENCE,
    ID_KIND_COUNT,
} IdKind;

/* A run of one process's numbers. Its place in the array gives the client's. */
typedef struct IdBlock {
    int owner;
    int64_t block;
} IdBlock;

/* It starts as {0}. An owner is a number above 0 that is never reused. */
typedef struct Ids {
    ARRAY(IdBlock) blocks[ID_KIND_COUNT];
} Ids;

enum {
    IDS_NO_OWNER = 0,
    IDS_BAD_OWNER = -1, /* An id was never given out, or two are of different owners. */
};

/* Rewrites the ids in a message from that owner, for the client. */
void ids_export(Ids *ids, int owner, cJSON *value);

/* Rewrites the ids in the client's arguments, which may be NULL, and gives whose they are. */
int ids_import(Ids *ids, cJSON *value);

void ids_free(Ids *ids);

#endif
