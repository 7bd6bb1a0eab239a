/* The hidden state of `for` loops. */
#ifndef MOONSTEP_EXECUTE_LOOP_H
#define MOONSTEP_EXECUTE_LOOP_H

#include "object/state.h"

/* The registers of a numeric loop. One over integers counts down its remaining rounds in the place
 * of its limit, so it cannot overflow. */
enum {
    LOOP_INDEX,
    LOOP_LIMIT,
    LOOP_STEP,
    LOOP_VARIABLE
};

/* Those of a generic loop. */
enum {
    ITERATION_FUNCTION,
    ITERATION_STATE,
    ITERATION_CONTROL,
    ITERATION_CLOSING,
    ITERATION_VALUES
};

/* Both say whether there is a first round. The second wants an integer index and step. */
bool loop_prepare(lua_State *thread, Value *loop);

ALWAYS_INLINE bool loop_prepare_integers(Value *loop, int64_t limit) {
    int64_t first = loop[LOOP_INDEX].as.integer;
    int64_t step = loop[LOOP_STEP].as.integer;
    if (step > 0 ? first > limit : first < limit) {
        return false;
    }
    uint64_t rounds =
        step > 0 ? (uint64_t)limit - (uint64_t)first : (uint64_t)first - (uint64_t)limit;
    if (UNLIKELY(step != 1 && step != -1)) {
        rounds /= step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
    }
    value_set_integer(&loop[LOOP_LIMIT], (int64_t)rounds);
    value_set_integer(&loop[LOOP_VARIABLE], first);
    return true;
}

/* A loop over `next` keeps its place in the table in the payload of its nil closing value, so that
 * it need not look each key up again. 0 means that the place is not known. */
ALWAYS_INLINE void iteration_forget_position(Value *loop) {
    if (value_is_nil(&loop[ITERATION_CLOSING])) {
        loop[ITERATION_CLOSING].as.integer = 0;
    }
}

/* Copies the function and its two arguments to where its results belong. */
ALWAYS_INLINE Value *iteration_push_call(Value *loop) {
    for (int index = ITERATION_FUNCTION; index <= ITERATION_CONTROL; index++) {
        value_copy(&loop[ITERATION_VALUES + index], &loop[index]);
    }
    return &loop[ITERATION_VALUES];
}

#endif
