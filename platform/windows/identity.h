/* Who a process runs as. Any thread may call these. */
#ifndef MOONSTEP_PLATFORM_WINDOWS_IDENTITY_H
#define MOONSTEP_PLATFORM_WINDOWS_IDENTITY_H

#include <stdbool.h>
#include <windows.h>

typedef struct Identity {
    _Alignas(SID) char user[SECURITY_MAX_SID_SIZE];
    DWORD integrity; /* A sandbox has a low level, and an elevated administrator a high one. */
    bool is_administrator;
} Identity;

/* False if Windows does not tell this process. */
bool identity_of(HANDLE process, Identity *identity);

/* The last part of a SID, which tells the accounts of one machine apart. */
DWORD identity_number(PSID sid);

#endif
