/* A process keeps its file open for writing. Windows closes it when the process ends, so a file
 * that can be opened with writers shut out is stale, even if the pid is in use again. */
#include "platform/pid_file.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "platform/windows/identity.h"
#include "platform/windows/wide.h"

#include <aclapi.h>
#include <sddl.h>

enum {
    FILE_PATH_CAPACITY = PID_FILE_PATH_CAPACITY + sizeof "\\draft-4294967295",
    DESCRIPTOR_CAPACITY = 512,
};

static bool name_file(wchar_t path[FILE_PATH_CAPACITY], const PidDirectory *directory,
                      const wchar_t *name) {
    int count = MultiByteToWideChar(CP_UTF8, 0, directory->path, -1, path, PID_FILE_PATH_CAPACITY);
    return count > 0 && wcscat_s(path, FILE_PATH_CAPACITY, L"\\") == 0 &&
           wcslen(name) < FILE_PATH_CAPACITY - (size_t)count && wcscat(path, name);
}

/* ---- The directory ---- */

static bool is_trusted(PSID sid, PSID user) {
    return EqualSid(sid, user) || IsWellKnownSid(sid, WinLocalSystemSid) ||
           IsWellKnownSid(sid, WinBuiltinAdministratorsSid);
}

static bool is_private(const wchar_t *path, PSID user) {
    PSID owner = NULL;
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    DWORD kind =
        GetFileAttributesW(path) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT);
    bool is_ours = kind == FILE_ATTRIBUTE_DIRECTORY &&
                   GetNamedSecurityInfoW(path, SE_FILE_OBJECT,
                                         OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                         &owner, NULL, &list, NULL, &descriptor) == ERROR_SUCCESS &&
                   owner && list && is_trusted(owner, user);
    for (DWORD index = 0; is_ours && index < list->AceCount; index++) {
        ACCESS_ALLOWED_ACE *entry = NULL;
        is_ours = GetAce(list, index, (void **)&entry) &&
                  (entry->Header.AceType == ACCESS_DENIED_ACE_TYPE ||
                   (entry->Header.AceType == ACCESS_ALLOWED_ACE_TYPE &&
                    is_trusted(&entry->SidStart, user)));
    }
    LocalFree(descriptor);
    return is_ours;
}

/* Gives whether it is there now. */
static bool make_private(const wchar_t *path, PSID user) {
    char *name = NULL;
    char rules[DESCRIPTOR_CAPACITY];
    SECURITY_ATTRIBUTES attributes = {.nLength = sizeof attributes};
    bool exists = ConvertSidToStringSidA(user, &name) &&
                  snprintf(rules, sizeof rules, "O:%sD:P(A;OICI;FA;;;%s)", name, name) > 0 &&
                  ConvertStringSecurityDescriptorToSecurityDescriptorA(
                      rules, SDDL_REVISION_1, &attributes.lpSecurityDescriptor, NULL) &&
                  (CreateDirectoryW(path, &attributes) || GetLastError() == ERROR_ALREADY_EXISTS);
    DWORD error = GetLastError();
    LocalFree(attributes.lpSecurityDescriptor);
    LocalFree(name);
    SetLastError(error);
    return exists;
}

static void choose_path(PidDirectory *directory) {
    const wchar_t *chosen = _wgetenv(L"MOONSTEP_RUNTIME_DIR");
    bool is_chosen = chosen && chosen[0];
    char *path = wide_to(CP_UTF8, is_chosen ? chosen : _wgetenv(L"LOCALAPPDATA"));
    (void)snprintf(directory->path, sizeof directory->path, "%s%s", path ? path : "",
                   path && !is_chosen ? "\\moonstep-servers" : "");
    free(path);
}

const char *pid_directory_prepare(PidDirectory *directory) {
    choose_path(directory);
    if (!directory->path[0]) {
        return "neither LOCALAPPDATA nor MOONSTEP_RUNTIME_DIR is set";
    }
    Identity own;
    wchar_t *path = wide_from(CP_UTF8, directory->path);
    const char *cause = NULL;
    if (!path || !identity_of(GetCurrentProcess(), &own) || !make_private(path, own.user)) {
        cause = wide_error_text(GetLastError());
    } else if (!is_private(path, own.user)) {
        cause = "it is not a private directory of this user";
    }
    free(path);
    return cause;
}

/* ---- Reading ---- */

static HANDLE open_to_read(const wchar_t *path, DWORD sharing) {
    return CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE | sharing, NULL,
                       OPEN_EXISTING, 0, NULL);
}

static void scan_file(const wchar_t *path, int pid, PidFileVisitor *visit, void *context) {
    HANDLE file = open_to_read(path, 0);
    if (file != INVALID_HANDLE_VALUE) {
        /* By its handle, since the name may be a newer file's by now. */
        HANDLE doomed = ReOpenFile(file, DELETE, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                   FILE_FLAG_DELETE_ON_CLOSE);
        CloseHandle(file);
        file = doomed;
    } else if (visit && (file = open_to_read(path, FILE_SHARE_WRITE)) != INVALID_HANDLE_VALUE) {
        char bytes[PID_FILE_SIZE_LIMIT];
        DWORD length = 0;
        if (ReadFile(file, bytes, sizeof bytes, &length, NULL) && length > 0) {
            visit(context, pid, bytes, length);
        }
    }
    if (file != INVALID_HANDLE_VALUE) {
        CloseHandle(file);
    }
}

/* With no visitor, it only removes the stale files. */
void pid_files_visit(const PidDirectory *directory, PidFileVisitor *visit, void *context) {
    wchar_t path[FILE_PATH_CAPACITY];
    WIN32_FIND_DATAW entry;
    HANDLE listing =
        name_file(path, directory, L"*") ? FindFirstFileW(path, &entry) : INVALID_HANDLE_VALUE;
    if (listing == INVALID_HANDLE_VALUE) {
        return;
    }
    do {
        const wchar_t *name = entry.cFileName;
        if (name[wcsspn(name, L"0123456789")] == L'\0' && name_file(path, directory, name)) {
            scan_file(path, (int)wcstol(name, NULL, 10), visit, context);
        }
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

/* ---- Writing ---- */

static bool name_own_file(wchar_t path[FILE_PATH_CAPACITY], const PidDirectory *directory,
                          const wchar_t *prefix) {
    wchar_t name[sizeof "draft-4294967295"];
    _ultow(GetCurrentProcessId(), wcscpy(name, prefix) + wcslen(prefix), 10);
    return name_file(path, directory, name);
}

/* Closing the file makes it stale, and the scan then removes it. */
void pid_file_withdraw(PidFile *file) {
    if (file->directory) {
        CloseHandle(LongToHandle(file->descriptor));
        pid_files_visit(file->directory, NULL, NULL);
    }
    free(file->directory);
    *file = (PidFile){0};
}

/* An open file cannot be replaced, so the old one goes first. */
const char *pid_file_publish(PidFile *file, const PidDirectory *directory, const char *bytes,
                             size_t length) {
    wchar_t draft[FILE_PATH_CAPACITY];
    wchar_t path[FILE_PATH_CAPACITY];
    PidDirectory *kept = malloc(sizeof *kept);
    if (!kept || !name_own_file(draft, directory, L"draft-") ||
        !name_own_file(path, directory, L"")) {
        free(kept);
        return "its name is too long";
    }
    *kept = *directory;
    pid_file_withdraw(file);
    pid_files_visit(kept, NULL, NULL);
    HANDLE handle = CreateFileW(draft, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                                CREATE_ALWAYS, FILE_ATTRIBUTE_TEMPORARY, NULL);
    if (handle != INVALID_HANDLE_VALUE &&
        WriteFile(handle, bytes, (DWORD)length, &(DWORD){0}, NULL) &&
        MoveFileExW(draft, path, MOVEFILE_REPLACE_EXISTING)) {
        *file = (PidFile){kept, HandleToLong(handle)};
        return NULL;
    }
    const char *cause = wide_error_text(GetLastError());
    if (handle != INVALID_HANDLE_VALUE) {
        CloseHandle(handle);
        DeleteFileW(draft);
    }
    free(kept);
    return cause;
}
