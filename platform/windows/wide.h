/* Conversions to and from Windows's UTF-16. Results are the caller's to free, and NULL on failure.
 * `page` is CP_UTF8 for libuv's text, and CP_ACP for the C library's. In our own programs the
 * manifest makes those the same. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_WIDE_H
#define MOONSTEP_PLATFORM_WINDOWS_WIDE_H

#include <windows.h>

/* Text that is not valid in that page fails. */
wchar_t *wide_from(UINT page, const char *text);

char *wide_to(UINT page, const wchar_t *wide);

/* Windows's words for an error, valid until this thread's next call. */
const char *wide_error_text(DWORD error);

#endif
