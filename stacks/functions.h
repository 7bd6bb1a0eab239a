/* What the prototype of a Lua function says: its code, its lines, and the names of its variables.
 * For the thread that has the reader. */
#ifndef MOONSTEP_STACKS_FUNCTIONS_H
#define MOONSTEP_STACKS_FUNCTIONS_H

#include "stacks/values.h"

enum {
    NO_POSITION = -1,
    /* A longer name is cut. */
    VARIABLE_NAME_LIMIT = 200,
};

typedef struct RemoteFunction {
    uint64_t prototype; /* 0 for a C function. */
    uint64_t code;
    int code_count;
    int first_line; /* 0 for a main chunk. */
    int last_line;
} RemoteFunction;

/* False if the value is no function, or a check fails. */
bool function_read(const RemoteState *state, RemoteValue value, RemoteFunction *function);

/* The position that a saved pointer into the code stands for. NO_POSITION if it points elsewhere.
 */
int function_position(const RemoteState *state, const RemoteFunction *function, uint64_t pointer);

/* 0 if it was stripped, or a check fails. */
int function_line(const RemoteState *state, const RemoteFunction *function, int position);

/* Appends the name of its chunk as Lua's messages show it, but with a path at its full length. */
void function_append_source(const RemoteState *state, const RemoteFunction *function, Text *text);

typedef struct RemoteSlot {
    const char *name;
    uint64_t address;
    bool is_upvalue;
    bool lasts; /* It stays in scope until the function returns. */
} RemoteSlot;

/* Calls `visit` for each named local at the position, and then for each named upvalue. */
typedef void SlotVisitor(void *context, RemoteSlot slot);
void function_visit_variables(const RemoteState *state, RemoteValue closure, int position,
                              uint64_t base, SlotVisitor *visit, void *context);

#endif
