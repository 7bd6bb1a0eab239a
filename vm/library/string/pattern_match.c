/* Runs a compiled pattern. Backtracking uses a list of choices, never the C stack. */
#include <string.h>

#include "debug/tracer.h"
#include "lauxlib.h"
#include "library/string/pattern.h"

/* Repetitions that may have to be retried at one time. Lua 5.4 allows no more. */
enum {
    MAXIMUM_CHOICES = 200
};

typedef const uint8_t *Cursor;

/* A repetition that could also end elsewhere. */
typedef struct Choice {
    const PatternStep *step;
    Cursor shortest;
    Cursor tried;
} Choice;

ALWAYS_INLINE bool accepts(const PatternStep *step, uint8_t byte) {
    uint8_t verdict = step->set[byte];
    return verdict == SET_IN ||
           (luai_unlikely(verdict == SET_ASK_LOCALE) && pattern_locale_accepts(step, byte));
}

ALWAYS_INLINE bool can_consume(const PatternStep *step, Cursor at, Cursor end) {
    return at < end && accepts(step, *at);
}

/* False if the steps after this one are sure to fail. A Lua string's terminator may be read. */
ALWAYS_INLINE bool can_follow(const PatternStep *step, Cursor at) {
    return step->follow == NULL || step->follow[*at] != SET_OUT;
}

ALWAYS_INLINE Cursor longest_run(const PatternStep *step, Cursor at, Cursor end) {
    while (can_consume(step, at, end)) {
        at++;
    }
    return at;
}

/* Each of these gives the nearest promising end for a repetition from `at` on, or NULL. */

ALWAYS_INLINE Cursor shrink(const PatternStep *step, Cursor at, Cursor shortest) {
    for (; !can_follow(step, at); at--) {
        if (at == shortest) {
            return NULL;
        }
    }
    return at;
}

ALWAYS_INLINE Cursor stretch(const PatternStep *step, Cursor at, Cursor end) {
    for (; !can_follow(step, at); at++) {
        if (!can_consume(step, at, end)) {
            return NULL;
        }
    }
    return at;
}

/* Whether a repetition that ends at `at` could also end elsewhere. */
ALWAYS_INLINE bool has_alternative(const Choice *choice, Cursor end) {
    if (choice->step->kind == STEP_LAZY) {
        return can_consume(choice->step, choice->tried, end);
    }
    return choice->tried > choice->shortest;
}

ALWAYS_INLINE Cursor first_end(const PatternStep *step, Cursor at, Cursor end) {
    if (step->kind == STEP_LAZY) {
        return stretch(step, at, end);
    }
    return shrink(step,
                  step->kind == STEP_GREEDY ? longest_run(step, at, end)
                                            : at + can_consume(step, at, end),
                  at);
}

ALWAYS_INLINE Cursor next_end(const Choice *choice, Cursor end) {
    if (choice->step->kind == STEP_LAZY) {
        return stretch(choice->step, choice->tried + 1, end);
    }
    return shrink(choice->step, choice->tried - 1, choice->shortest);
}

ALWAYS_INLINE Cursor skip_balanced(const PatternStep *step, Cursor at, Cursor end) {
    if (!can_consume(step, at, end)) {
        return NULL;
    }
    uint8_t opener = *at++;
    for (size_t depth = 1; at < end; at++) {
        if (*at != step->operand) {
            depth += *at == opener;
        } else if (--depth == 0) {
            return at + 1;
        }
    }
    return NULL;
}

ALWAYS_INLINE Cursor skip_captured(const Match *match, int index, Cursor at, Cursor end) {
    if (match->pattern->position_captures & 1U << index) {
        return NULL;
    }
    const Capture *capture = &match->captures[index];
    ptrdiff_t length = capture->end - capture->start;
    return length <= end - at && memcmp(at, capture->start, (size_t)length) == 0 ? at + length
                                                                                 : NULL;
}

ALWAYS_INLINE bool is_frontier(const Match *match, const PatternStep *step, Cursor at) {
    return accepts(step, *at) && !accepts(step, at == (Cursor)match->subject ? '\0' : at[-1]);
}

/* Runs a step that has only one way to match. Returns where it ends, or NULL. */
ALWAYS_INLINE Cursor advance(Match *match, const PatternStep *step, Cursor at, Cursor end) {
    switch (step->kind) {
    case STEP_POSSESSIVE:
        return longest_run(step, at, end);
    case STEP_OPEN:
        match->captures[step->operand].start = (const char *)at;
        return at;
    case STEP_CLOSE:
        match->captures[step->operand].end = (const char *)at;
        return at;
    case STEP_BACK_REFERENCE:
        return skip_captured(match, step->operand, at, end);
    case STEP_BALANCED:
        return skip_balanced(step, at, end);
    case STEP_FRONTIER:
        return is_frontier(match, step, at) ? at : NULL;
    case STEP_END:
        return at == end ? at : NULL;
    default:
        luaL_error(match->state, step->problem, step->operand);
    }
}

/* Returns the end of the match that starts at `at`, or NULL. Captures need no undoing: a retry runs
 * all later steps again. */
ALWAYS_INLINE Cursor run(Match *match, Cursor at, Cursor end, bool is_interruptible) {
    Choice choices[MAXIMUM_CHOICES + 1];
    Choice *choice = choices; /* The first one that is not pending. */
    for (const PatternStep *step = match->pattern->steps; step->kind != STEP_ACCEPT; step++) {
        if (step->kind == STEP_ONE) {
            if (can_consume(step, at, end)) {
                at++;
                continue;
            }
            at = NULL;
        } else if (step->kind >= STEP_POSSESSIVE) {
            at = advance(match, step, at, end);
            if (at != NULL) {
                continue;
            }
        } else {
            *choice = (Choice){step, at, NULL};
            at = first_end(step, at, end);
        }

        while (at == NULL) {
            if (is_interruptible) {
                tracer_take_nested_interrupt(match->state);
            }
            if (choice == choices) {
                return NULL;
            }
            at = next_end(--choice, end);
        }
        step = choice->step;
        choice->tried = at;
        if (has_alternative(choice, end) && choice++ == choices + MAXIMUM_CHOICES) {
            luaL_error(match->state, "pattern too complex");
        }
    }
    return at;
}

ALWAYS_INLINE bool search(Match *match, const char *from, const char *previous_end,
                          bool is_interruptible) {
    const Pattern *pattern = match->pattern;
    Cursor end = (Cursor)match->subject_end;
    Cursor last_start = pattern->is_anchored ? (Cursor)from : end;
    for (Cursor start = (Cursor)from;; start++) {
        if (pattern->first != NULL) {
            while (start < last_start && pattern->first[*start] == SET_OUT) {
                start++;
            }
        }
        const char *stop = (const char *)run(match, start, end, is_interruptible);
        if (stop != NULL && stop != previous_end) {
            match->whole = (Capture){(const char *)start, stop};
            return true;
        }
        if (start == last_start) {
            return false;
        }
    }
}

/* A debugger's code gets a copy of its own, so that the program's loops have no check. */
__attribute__((noinline, cold)) static bool search_for_debugger(Match *match, const char *from,
                                                                const char *previous_end) {
    return search(match, from, previous_end, true);
}

bool pattern_search(Match *match, const char *from, const char *previous_end) {
    return luai_unlikely(match->state->global->probe.busy)
               ? search_for_debugger(match, from, previous_end)
               : search(match, from, previous_end, false);
}
