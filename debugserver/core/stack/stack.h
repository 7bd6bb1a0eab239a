/* The stack that a stop shows: the running coroutine's frames, and then those of its resumers.
 *
 * Only the OS thread that is running the state may call these.
 */
#ifndef MOONSTEP_CORE_STACK_STACK_H
#define MOONSTEP_CORE_STACK_STACK_H

#include "core/common/debuggee.h"

enum {
    /* In place of a frame's id. */
    NO_FRAME = -1,
    TOP_FRAME = 0,
};

/* Invariant: there are no frame ids while `stop` is NULL. */
typedef struct Stack {
    const Debuggee *debuggee;
    const Stop *stop;     /* NULL while the state runs, and while it serves at a safe point. */
    uint64_t stop_count;  /* Tells one stop from the next. */
    ARRAY(int) frame_ids; /* By position in the stack trace; 0 until one is asked for. */
} Stack;

/* The stop must last until stack_end_stop, which may be called more than once. */
void stack_begin_stop(Stack *stack, const Stop *stop);
void stack_end_stop(Stack *stack);

/* The innermost frame. False when the state runs, or its host is idle and it has none. */
bool stack_top_frame(const Stack *stack, Frame *frame);

/* Whether the frame is that one. */
bool stack_is_top(const Stack *stack, Frame frame);

/* ---- These work on the spare coroutine, in protected mode ---- */

/* Raises if the id is stale. NO_FRAME gives a frame with no coroutine. */
Frame stack_find_frame(const Stack *stack, int id);

/* Pushes the values that a step saw returned, as a table with their count in field `n`, or nil. */
void stack_push_returned(const Stack *stack);

/* Pushes the error that the state is stopped at. False, with nothing pushed, at other stops. */
bool stack_push_error(const Stack *stack);

typedef struct FrameView {
    int id;
    const char *name;
    CodePlace place;
    bool is_lost; /* It stands for frames that tail calls have replaced. */
} FrameView;

/* Visits `count` frames from position `start` on, and gives the number of all. */
int stack_trace(Stack *stack, int start, int count,
                void (*visit)(void *context, const FrameView *frame), void *context);

#endif
