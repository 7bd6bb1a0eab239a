/* The addresses of instructions, and their disassembly.
 *
 * An address is no memory address: it packs a state, a function and a position, so that those of
 * one function are consecutive.
 */
#ifndef MOONSTEP_CONTROL_INSTRUCTIONS_H
#define MOONSTEP_CONTROL_INSTRUCTIONS_H

#include "session/request.h"

/* Any OS thread may ask. */
bool instruction_address_is_of(const Target *target, uint64_t address);

/* The rest is for the OS thread that is running the state. */

void instruction_add_address(cJSON *object, const char *name, const Target *target,
                             CodePlace place);

/* The position may lie outside the code, which is NULL if it is unknown or was collected. */
CodePlace instruction_find(const Target *target, uint64_t address);

bool handle_disassemble(Request *request);

#endif
