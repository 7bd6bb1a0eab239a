/* Foresees the fields of a new table by reading the instructions that follow its creation. */
#ifndef MOONSTEP_EXECUTE_SHAPE_H
#define MOONSTEP_EXECUTE_SHAPE_H

#include "object/prototype.h"

/* The most fields that a shape holds. */
enum {
    SHAPE_LIMIT = 32
};

/* Gives a new_record operation its shape. A main chunk, which may be a huge run of constructors
 * that each run once, gets one only on the second visit. */
void shape_learn(lua_State *thread, const Prototype *prototype, Operation *operation);

#endif
