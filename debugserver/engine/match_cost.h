/* Tells how long a stock Lua would take over a pattern match, which nothing can interrupt there.
 * Any thread may call these. */
#ifndef MOONSTEP_ENGINE_MATCH_COST_H
#define MOONSTEP_ENGINE_MATCH_COST_H

#include <stdbool.h>
#include <stddef.h>

typedef struct MatchRequest {
    const char *subject; /* From where the search starts. */
    size_t length;
    const char *pattern;
    size_t pattern_length;
    bool can_anchor;
    double match_limit; /* It ends after so many matches. */
} MatchRequest;

/* Whether the match is short for any subject of this length. It is quick, and errs towards no. */
bool match_is_surely_short(const char *pattern, size_t pattern_length, size_t subject_length);

/* Whether this very match is short. It may take some tenths of a second. */
bool match_is_short(const MatchRequest *request);

#endif
