/* A breakpoint as a client has set it. All states share it, and each arms it for itself.
 *
 * Only its counts ever change, so any thread that holds a reference may use it.
 */
#ifndef MOONSTEP_CORE_COMMON_BREAKPOINT_H
#define MOONSTEP_CORE_COMMON_BREAKPOINT_H

#include <stdatomic.h>
#include <stdint.h>

#include "core/common/filter.h"
#include "sources/sources.h"
#include "text/array.h"

typedef enum BreakpointKind {
    BREAKPOINT_SOURCE,
    BREAKPOINT_FUNCTION,
    BREAKPOINT_INSTRUCTION,
    BREAKPOINT_DATA,
    BREAKPOINT_ERROR, /* An error filter that is turned on. */
} BreakpointKind;

/* The hits that count: every `stride`-th one from `first` to `last`. */
typedef struct HitRule {
    uint64_t first;
    uint64_t last;
    uint64_t stride;
} HitRule;

/* A string that is not given may be NULL here. In a Breakpoint it is empty. */
typedef struct BreakpointSetting {
    BreakpointKind kind;
    DocumentId document;
    SourcePosition position;
    uint64_t address;
    const char *name; /* Of the function, filter or data. */
    const char *condition;
    const char *hit_condition;
    const char *log_message;
    bool is_capture; /* It takes a snapshot, and does not stop. */
} BreakpointSetting;

/* Invariant: unless it has a refusal, `filter` is below FILTER_COUNT just when the kind is
 * BREAKPOINT_ERROR. */
typedef struct Breakpoint {
    int id;         /* Later breakpoints have larger ones. */
    uint64_t owner; /* The client that set it. */
    BreakpointSetting setting;
    HitRule hit_rule;
    FilterId filter;
    const char *refusal; /* Why it can never be armed, or NULL. */
    atomic_int references;
    _Atomic uint64_t hits;
    _Atomic uint64_t next_capture_time; /* By uv_hrtime. */
    char strings[];
} Breakpoint;

typedef ARRAY(Breakpoint *) BreakpointList;

/* Copies the setting, and gives one reference. NULL when memory is short. */
Breakpoint *breakpoint_create(int id, uint64_t owner, BreakpointSetting setting);

static inline Breakpoint *breakpoint_retain(Breakpoint *breakpoint) {
    atomic_fetch_add(&breakpoint->references, 1);
    return breakpoint;
}

void breakpoint_release(Breakpoint *breakpoint);
void breakpoints_release_all(BreakpointList *list);

/* Whether it was created from such a setting, of its own kind and document. */
bool breakpoint_has_setting(const Breakpoint *breakpoint, const BreakpointSetting *setting);

/* Counts a hit, and says whether the hit condition lets it through. */
bool breakpoint_count_hit(Breakpoint *breakpoint);

/* Whether it is a capture that no later hit can fire. */
static inline bool breakpoint_is_spent(const Breakpoint *breakpoint) {
    return breakpoint->setting.is_capture && breakpoint->hits >= breakpoint->hit_rule.last;
}

#endif
