/* A profile: the batches of samples that servers have sent, as one tree of calls. One thread at a
 * time may use it. */
#ifndef MOONSTEP_PROFILE_PROFILE_H
#define MOONSTEP_PROFILE_PROFILE_H

#include "dap/json.h"
#include "text/array.h"

enum {
    PROFILE_DEFAULT_SECONDS = 10,
    PROFILE_LONGEST_SECONDS = 3600,
    PROFILE_ROOT = 0,
    PROFILE_NONE = -1,
};

typedef struct ProfiledFunction {
    uint64_t key; /* A hash of its place, or if it has no chunk, of its name. */
    char *name;   /* NULL until one is known. */
    char *chunk;  /* NULL unless it is a Lua function. */
    int first_line;
    bool is_c;
} ProfiledFunction;

/* One function, reached by one path. Invariant: it comes after its parent. */
typedef struct CallNode {
    int function; /* These four are indices, or PROFILE_NONE. */
    int parent;
    int first_child;
    int next_sibling;
    uint64_t microseconds; /* Without its children's. */
} CallNode;

typedef struct ProfileSample {
    int node;
    int line; /* In the innermost Lua function, or 0. */
    uint64_t microseconds;
} ProfileSample;

/* It starts as {0}. Times are microseconds of CPU time. */
typedef struct Profile {
    ARRAY(ProfiledFunction) functions;
    ARRAY(CallNode) nodes;
    ARRAY(ProfileSample) samples;
    uint64_t used; /* By the processes, whether it was sampled or not. */
    uint64_t sampled;
    uint64_t compiled;
    uint64_t uncertain;
    bool is_from_outside; /* Some of it was read from there. */
    bool lacks_memory;
    cJSON *notes;
} Profile;

/* Takes the body of a `moonstep/samples` event. What is malformed in it is left out. */
void profile_add(Profile *profile, const cJSON *batch);
void profile_free(Profile *profile);

/* Appends a name such as "handle server.lua:12" or "string.rep [C]", on one line. */
void profile_append_label(const ProfiledFunction *function, Text *text);

/* ---- summary.c ---- */

/* The hottest functions and lines, as docs/profiling.md describes them. */
cJSON *profile_summarize(const Profile *profile);

/* Appends the top of a summary as lines for a person. The program's own texts are escaped. */
void profile_format_summary(const cJSON *summary, Text *text);

/* ---- files.c ---- */

/* Whether a profile could be saved there, so that none is taken in vain. */
bool profile_check_path(const char *path, Text *error);

/* The file is private to its user, and appears whole or not at all. */
bool profile_save(const Profile *profile, const char *path, Text *error);

#endif
