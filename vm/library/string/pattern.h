/* Lua patterns, compiled to a flat list of steps.
 *
 * Patterns have no alternatives, so much is known at compile time: which bytes each step accepts,
 * which capture each parenthesis belongs to, and which repetitions can never gain by giving bytes
 * back. A state caches its compiled patterns weakly. Only the OS thread that is running the state
 * may call these functions.
 */
#ifndef MOONSTEP_LIBRARY_STRING_PATTERN_H
#define MOONSTEP_LIBRARY_STRING_PATTERN_H

#include <stdbool.h>
#include <stdint.h>

#include "lua.h"

/* Captures in one pattern, as in Lua 5.4. */
enum {
    PATTERN_MAXIMUM_CAPTURES = 32
};

/* A set is an array that gives one of these for each byte. They combine with `|`. */
enum {
    SET_OUT = 0,
    SET_ASK_LOCALE = 1, /* Beyond ASCII, a class depends on the locale at the time of the match. */
    SET_IN = 3,
    SET_SIZE = 256,
};

typedef enum PatternStepKind {
    STEP_ONE,      /* A byte of the set. `x+` is compiled as `xx*`. */
    STEP_OPTIONAL, /* `x?` */
    STEP_GREEDY,   /* `x*` */
    STEP_LAZY,     /* `x-` */
    /* The kinds from here on can match in one way only. */
    STEP_POSSESSIVE, /* `x*`, where nothing shorter than the longest run could match. */
    STEP_OPEN,
    STEP_CLOSE,
    STEP_BACK_REFERENCE,
    STEP_BALANCED, /* `%bxy`. Its set is x. */
    STEP_FRONTIER,
    STEP_END, /* `$` */
    STEP_ACCEPT,
    STEP_MALFORMED, /* As in Lua 5.4, a mistake is an error only once a match reaches it. */
} PatternStepKind;

typedef struct PatternStep {
    uint8_t kind;
    uint8_t operand;    /* A capture's index, the y of `%bxy`, or what `problem` formats. */
    bool is_complement; /* Whether the set is `[^...]`. */
    uint32_t classes;   /* Which classes the set holds, for pattern_locale_accepts. */
    union {
        const uint8_t *set;
        const char *problem;
    };
    const uint8_t *follow; /* The steps after this one need a byte of this set next, unless NULL. */
} PatternStep;

typedef struct Pattern {
    bool is_anchored;
    int capture_count;
    uint32_t position_captures;   /* A bit for each `()`. */
    uint32_t unfinished_captures; /* A bit for each `(` that has no `)`. */
    const uint8_t *first;         /* A match starts with a byte of this set, unless NULL. */
    PatternStep steps[];
} Pattern;

typedef struct Capture {
    const char *start;
    const char *end;
} Capture;

typedef struct Match {
    lua_State *state;
    const Pattern *pattern;
    const char *subject;
    const char *subject_end;
    Capture whole;
    Capture captures[PATTERN_MAXIMUM_CAPTURES];
} Match;

/* Compiles the string at `argument`, or finds it in the cache. Pushes two values, of which the
 * upper keeps the result alive. To gmatch, a leading '^' is not an anchor. */
const Pattern *pattern_push(lua_State *state, int argument, bool allows_anchor);

/* Decides for a byte that the step's set marks SET_ASK_LOCALE. */
bool pattern_locale_accepts(const PatternStep *step, uint8_t byte);

/* Finds the first match at or after `from`, other than an empty one at `previous_end`. */
bool pattern_search(Match *match, const char *from, const char *previous_end);

#endif
