#include "platform/private_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include <sddl.h>

#include "platform/files.h"
#include "platform/system.h"
#include "platform/windows/wide.h"

static int last_error(void) {
    return uv_translate_sys_error((int)GetLastError());
}

/* The list of access names only the file's owner, and inherits nothing from the folder. */
static int create(PrivateFile *file, const wchar_t *path) {
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(
            L"D:P(A;;FA;;;OW)", SDDL_REVISION_1, &security.lpSecurityDescriptor, NULL)) {
        return last_error();
    }
    HANDLE handle =
        CreateFileW(path, GENERIC_WRITE, 0, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    int status = handle == INVALID_HANDLE_VALUE ? last_error() : 0;
    LocalFree(security.lpSecurityDescriptor);
    file->handle = (intptr_t)handle;
    return status;
}

int private_file_open(PrivateFile *file, const char *path) {
    if (strlen(path) + sizeof ".moonstep-0123456789abcdef" > PRIVATE_PATH_CAPACITY) {
        return UV_ENAMETOOLONG;
    }
    snprintf(file->path, sizeof file->path, "%s", path);
    snprintf(file->unfinished, sizeof file->unfinished, "%.*s.moonstep-%016llx",
             (int)(files_base_name(path) - path), path, (unsigned long long)system_random_seed());
    file->has_name = true;
    wchar_t *final = wide_from(CP_UTF8, path);
    wchar_t *unfinished = wide_from(CP_UTF8, file->unfinished);
    DWORD attributes = final ? GetFileAttributesW(final) : INVALID_FILE_ATTRIBUTES;
    bool is_folder =
        attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
    int status = !final || !unfinished ? UV_EINVAL
                 : is_folder           ? UV_EISDIR
                                       : create(file, unfinished);
    free(final);
    free(unfinished);
    return status;
}

int private_file_write(PrivateFile *file, const void *bytes, size_t length) {
    for (DWORD count; length > 0; length -= count, bytes = (const char *)bytes + count) {
        DWORD wanted = length < MAXLONG ? (DWORD)length : MAXLONG;
        if (!WriteFile((HANDLE)file->handle, bytes, wanted, &count, NULL)) {
            return last_error();
        }
    }
    return 0;
}

static void remove_unfinished(const PrivateFile *file) {
    uv_fs_t request;
    uv_fs_unlink(NULL, &request, file->unfinished, NULL);
    uv_fs_req_cleanup(&request);
}

int private_file_finish(PrivateFile *file) {
    int status = FlushFileBuffers((HANDLE)file->handle) ? 0 : last_error();
    CloseHandle((HANDLE)file->handle);
    if (status == 0) {
        uv_fs_t request;
        status = uv_fs_rename(NULL, &request, file->unfinished, file->path, NULL);
        uv_fs_req_cleanup(&request);
    }
    if (status != 0) {
        remove_unfinished(file);
    }
    return status;
}

void private_file_discard(PrivateFile *file) {
    CloseHandle((HANDLE)file->handle);
    remove_unfinished(file);
}
