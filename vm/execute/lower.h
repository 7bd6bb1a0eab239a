/* Turns a prototype's portable form into its executable form. */
#ifndef MOONSTEP_EXECUTE_LOWER_H
#define MOONSTEP_EXECUTE_LOWER_H

#include "object/prototype.h"

void lower_prototype(lua_State *thread, Prototype *prototype);

/* Chooses the handlers again after `traps` or `plans` have changed. Operations stay where they are,
 * so running frames are not disturbed. */
void lower_apply_traps(Prototype *prototype);

void lower_release(Heap *heap, Prototype *prototype);

/* The sizes that the NEWTABLE at `instruction` asks for. */
size_t new_table_array_size(const Instruction *instruction);
size_t new_table_entry_count(const Instruction *instruction);

ALWAYS_INLINE FrameKind frame_kind_wanting(int wanted) {
    FrameExit exit = wanted == 0   ? EXIT_NO_RESULT
                     : wanted == 1 ? EXIT_ONE_RESULT
                                   : EXIT_ANY_RESULTS;
    return (FrameKind){.exit = exit, .wanted = (int16_t)wanted};
}

#endif
