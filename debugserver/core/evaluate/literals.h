/* Gives the strings in typed Lua text the program's encoding. Any thread may call it. */
#ifndef MOONSTEP_CORE_EVALUATE_LITERALS_H
#define MOONSTEP_CORE_EVALUATE_LITERALS_H

#include "text/legacy.h"

/* Appends the text. Gives false if the encoding lacks a character, which then stays as it is. */
bool literals_encode(Text *code, const Encoding *encoding, const char *text, size_t length);

#endif
