/* The programs and DLLs that are loaded in this process. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_IMAGE_H
#define MOONSTEP_PLATFORM_WINDOWS_IMAGE_H

#include <windows.h>

/* The one that holds the host's Lua, once a module has been bound to it. */
extern _Atomic HMODULE image_of_lua;

/* The one that holds this address, or NULL. */
HMODULE image_at(const void *address);

/* The one that holds this code. */
HMODULE image_of_self(void);

/* From now on FreeLibrary does not unload it. */
void image_keep_loaded(HMODULE image);

/* The place through which an image calls a function of another's, or NULL. */
void **image_find_import(HMODULE image, const char *name);

/* A function of the C library that the host's Lua uses. NULL if there is no such host, or if its C
 * library is linked into it. */
void *image_find_in_c_library(const char *name);

#endif
