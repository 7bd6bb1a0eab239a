/* The cheapest setjmp: it saves no signal mask, and its longjmp does not walk the stack. */
#ifndef MOONSTEP_PLATFORM_JUMP_H
#define MOONSTEP_PLATFORM_JUMP_H

#include <setjmp.h>

#ifdef _WIN32
#define JUMP_SET(buffer) _setjmp(buffer, NULL)
#else
#define JUMP_SET(buffer) _setjmp(buffer)
#endif

#endif
