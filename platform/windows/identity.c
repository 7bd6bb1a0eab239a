#include "platform/windows/identity.h"

DWORD identity_number(PSID sid) {
    return *GetSidSubAuthority(sid, *GetSidSubAuthorityCount(sid) - 1);
}

/* Both kinds of answer begin with a pointer to a SID that follows. */
static bool read_sid(HANDLE token, TOKEN_INFORMATION_CLASS kind, PSID sid) {
    struct {
        SID_AND_ATTRIBUTES head;
        char room[SECURITY_MAX_SID_SIZE];
    } answer;
    return GetTokenInformation(token, kind, &answer, sizeof answer, &(DWORD){0}) &&
           CopySid(SECURITY_MAX_SID_SIZE, sid, answer.head.Sid);
}

/* Membership can be asked only of a token for impersonation. It counts only while it is enabled,
 * which for an administrator means elevated. */
static bool is_administrator(HANDLE token) {
    _Alignas(SID) char group[SECURITY_MAX_SID_SIZE];
    HANDLE copy = NULL;
    BOOL is_member = FALSE;
    if (CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, group, &(DWORD){sizeof group}) &&
        DuplicateToken(token, SecurityIdentification, &copy)) {
        is_member = CheckTokenMembership(copy, group, &is_member) && is_member;
        CloseHandle(copy);
    }
    return is_member;
}

bool identity_of(HANDLE process, Identity *identity) {
    HANDLE token = NULL;
    if (!OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &token) &&
        !OpenProcessToken(process, TOKEN_QUERY, &token)) {
        return false;
    }
    _Alignas(SID) char level[SECURITY_MAX_SID_SIZE];
    bool is_known =
        read_sid(token, TokenUser, identity->user) && read_sid(token, TokenIntegrityLevel, level);
    identity->integrity = is_known ? identity_number(level) : 0;
    identity->is_administrator = is_administrator(token);
    CloseHandle(token);
    return is_known;
}
