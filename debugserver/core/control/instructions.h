/* Addresses of instructions. One holds its state, its function and its position, so neighbouring
 * instructions have neighbouring addresses.
 */
#ifndef MOONSTEP_CORE_CONTROL_INSTRUCTIONS_H
#define MOONSTEP_CORE_CONTROL_INSTRUCTIONS_H

#include "core/common/debuggee.h"

/* Any OS thread may ask. */
bool instruction_address_is_of(int state_id, uint64_t address);

/* ---- For the OS thread that is running the state ---- */

uint64_t instruction_address(const Debuggee *debuggee, CodePlace place);

/* The code is NULL if it is not loaded, and the position may be outside it. */
CodePlace instruction_find(const Debuggee *debuggee, uint64_t address);

#endif
