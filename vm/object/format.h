/* The formatting of lua_pushfstring. It uses two slots above the top, and never moves the stack. */
#ifndef MOONSTEP_OBJECT_FORMAT_H
#define MOONSTEP_OBJECT_FORMAT_H

#include <stdarg.h>

#include "object/state.h"

const char *format_push_list(lua_State *thread, const char *format, va_list arguments);
const char *format_push(lua_State *thread, const char *format, ...);

#endif
