#include "platform/processes.h"

#include <stdlib.h>
#include <uv.h>

#include "platform/windows/wide.h"

#include <psapi.h>
#include <winternl.h>

enum {
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    PROCESS_LIMIT = 1 << 16,
    /* ProcessCommandLineInformation, which these headers lack. */
    COMMAND_LINE_INFORMATION = 60,
    LONGEST_COMMAND_LINE = 1 << 15,
};

static int compare_pids(const void *first, const void *second) {
    return (*(const DWORD *)first > *(const DWORD *)second) -
           (*(const DWORD *)first < *(const DWORD *)second);
}

int processes_visit(void (*visit)(void *context, int pid), void *context) {
    DWORD *pids = calloc(PROCESS_LIMIT, sizeof *pids);
    DWORD size = 0;
    if (!pids || !EnumProcesses(pids, PROCESS_LIMIT * sizeof *pids, &size)) {
        free(pids);
        return UV_ENOMEM;
    }
    qsort(pids, size / sizeof *pids, sizeof *pids, compare_pids);
    for (size_t index = 0; index < size / sizeof *pids; index++) {
        visit(context, (int)pids[index]);
    }
    free(pids);
    return 0;
}

static HANDLE open_process(int pid) {
    return OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, (DWORD)pid);
}

/* 0 if there is no such process. */
static uint64_t start_time(int pid) {
    FILETIME created = {0};
    FILETIME unused;
    HANDLE process = open_process(pid);
    if (process) {
        GetProcessTimes(process, &created, &unused, &unused, &unused);
        CloseHandle(process);
    }
    return (uint64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
}

bool process_is_copy(int pid) {
    (void)pid;
    return false;
}

/* An orphan keeps the pid of its parent, which a younger process may have taken. */
int process_parent(int pid) {
    PROCESS_BASIC_INFORMATION basics = {0};
    HANDLE process = open_process(pid);
    if (process) {
        NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL);
        CloseHandle(process);
    }
    int parent = (int)basics.InheritedFromUniqueProcessId;
    uint64_t parent_time = start_time(parent);
    return parent_time != 0 && parent_time <= start_time(pid) ? parent : 0;
}

/* Where the command line is withheld, the path of the program stands for it. */
void process_command(int pid, char *command, size_t capacity) {
    struct {
        UNICODE_STRING head;
        wchar_t text[LONGEST_COMMAND_LINE];
    } *answer = calloc(1, sizeof *answer + sizeof(wchar_t));
    HANDLE process = answer ? open_process(pid) : NULL;
    char *text = NULL;
    if (process) {
        if (NtQueryInformationProcess(process, (PROCESSINFOCLASS)COMMAND_LINE_INFORMATION, answer,
                                      sizeof *answer, NULL) != 0) {
            QueryFullProcessImageNameW(process, 0, answer->text, &(DWORD){LONGEST_COMMAND_LINE});
        }
        text = wide_to(CP_UTF8, answer->text);
        CloseHandle(process);
    }
    (void)snprintf(command, capacity, "%s", text ? text : "");
    free(text);
    free(answer);
}

/* A handle fits in an int. This one names this very process, even if another gets its pid. */
int process_watch_open(ProcessWatch *watch, int pid, const char *directory) {
    *watch = (ProcessWatch){pid, HandleToLong(open_process(pid)), .directory = -1};
    if (!watch->process) {
        return GetLastError() == ERROR_INVALID_PARAMETER ? UV_ESRCH : UV_EACCES;
    }
    wchar_t *path = wide_from(CP_UTF8, directory);
    if (path) {
        watch->directory =
            HandleToLong(FindFirstChangeNotificationW(path, FALSE, FILE_NOTIFY_CHANGE_FILE_NAME));
    }
    int status = watch->directory == -1 ? uv_translate_sys_error((int)GetLastError()) : 0;
    free(path);
    return status;
}

int process_watch_wait(const ProcessWatch *watch, uint64_t deadline) {
    uint64_t now = uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
    if (now >= deadline) {
        return UV_ETIMEDOUT;
    }
    HANDLE watched[] = {LongToHandle(watch->process), LongToHandle(watch->directory)};
    DWORD result = WaitForMultipleObjects(
        2, watched, FALSE, (DWORD)(deadline - now < INT_MAX ? deadline - now : INT_MAX));
    if (result == WAIT_OBJECT_0 + 1) {
        FindNextChangeNotification(watched[1]);
    }
    return result == WAIT_OBJECT_0 ? UV_ESRCH : 0;
}

void process_watch_close(const ProcessWatch *watch) {
    if (watch->process) {
        CloseHandle(LongToHandle(watch->process));
    }
    if (watch->directory != -1) {
        FindCloseChangeNotification(LongToHandle(watch->directory));
    }
}
