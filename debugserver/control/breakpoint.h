/* Breakpoints as the client set them, shared by all states. binding.h arms them in each.
 *
 * What the client said never changes, and any thread that holds a reference may read it. The
 * session's lock guards the list and each breakpoint's status.
 */
#ifndef MOONSTEP_CONTROL_BREAKPOINT_H
#define MOONSTEP_CONTROL_BREAKPOINT_H

#include <cJSON.h>
#include <stdatomic.h>
#include <stdint.h>

#include "sources/sources.h"
#include "text/array.h"

typedef enum BreakpointKind {
    BREAKPOINT_SOURCE,
    BREAKPOINT_FUNCTION,
    BREAKPOINT_INSTRUCTION,
    BREAKPOINT_EXCEPTION,
    BREAKPOINT_DATA,
} BreakpointKind;

/* The hits that count: every `stride`-th one from `first` to `last`. */
typedef struct HitRule {
    uint64_t first;
    uint64_t last;
    uint64_t stride;
} HitRule;

typedef struct BreakpointSetting {
    BreakpointKind kind;
    DocumentId document;
    SourcePosition position;
    uint64_t address;
    const char *name; /* Of the function, filter or data. Strings are empty, never NULL. */
    const char *condition;
    const char *hit_condition;
    const char *log_message;
} BreakpointSetting;

typedef struct Breakpoint {
    int id;
    BreakpointSetting setting;
    HitRule hit_rule;
    const char *refusal; /* Why it can never be armed, or NULL. */
    atomic_int references;
    _Atomic uint64_t hits;

    /* Its status. */
    bool is_announced; /* The client has had its response, so changes go by events. */
    bool is_verified;
    SourcePosition position;
    Chunk *chunk;        /* Where a function breakpoint was found, with the position there. */
    const char *problem; /* Why a chunk that matches cannot hold it. */
    char *explanation;   /* What the client was last told of why it is not verified. */

    char strings[];
} Breakpoint;

typedef ARRAY(Breakpoint *) BreakpointList;

static inline Breakpoint *breakpoint_retain(Breakpoint *breakpoint) {
    atomic_fetch_add(&breakpoint->references, 1);
    return breakpoint;
}

void breakpoint_release(Breakpoint *breakpoint);
void breakpoints_release_all(BreakpointList *list);

/* Counts a hit, and says whether the hit condition lets it through. */
bool breakpoint_count_hit(Breakpoint *breakpoint);

/* Whether any of them waits for code to be loaded. */
bool breakpoints_need_code(const BreakpointList *list);

/* Soon brings the explanations of unverified breakpoints up to date, on the network thread. */
void breakpoints_review_later(void);

/* ---- These take the lock ---- */

/* A state has armed it, at this position of the chunk if there is one. */
void breakpoint_report_bound(Breakpoint *breakpoint, Chunk *chunk, SourcePosition generated);

/* A state cannot arm it. `problem` must last. */
void breakpoint_report_problem(Breakpoint *breakpoint, const char *problem);

/* The same for one that was armed, and can never fire again. */
void breakpoint_report_ended(Breakpoint *breakpoint, const char *problem);

/* ---- Under the lock ---- */

/* Replaces the breakpoints of one kind and document. One that is set again as it was keeps its id
 * and hit count. Appends {"id": N} for each to `described`. False when memory is short. */
bool breakpoints_replace(BreakpointKind kind, DocumentId document,
                         const BreakpointSetting *settings, size_t count, cJSON *described);

/* Fills in the status of each item that breakpoints_replace appended. */
void breakpoints_describe(cJSON *described);

/* References to all of them, by rising id. */
BreakpointList breakpoints_retain_all(void);

void breakpoints_clear(void);

#endif
