#include "platform/windows/console.h"

#include <stdbool.h>
#include <stdlib.h>
#include <wchar.h>

#include "platform/windows/wide.h"

enum {
    LINE_CAPACITY = 8192,
    CONTROL_D = 4,
    CONTROL_Z = 26,
};

static BOOL WINAPI ignore_interrupt(DWORD event) {
    return event == CTRL_C_EVENT;
}

static void show(const char *text) {
    (void)fputs(text, stdout);
    (void)fflush(stdout);
}

/* Gives the new length. */
static DWORD extend(wchar_t *line, const char *prompt, ConsoleCompleter *complete) {
    char *text = wide_to(CP_UTF8, line);
    char *more = text ? complete(prompt, text) : NULL;
    wchar_t *wide = more ? wide_from(CP_UTF8, more) : NULL;
    if (wide && wcslen(line) + wcslen(wide) < LINE_CAPACITY / 2) {
        wcscat(line, wide);
        show(more);
    }
    free(wide);
    free(more);
    free(text);
    return (DWORD)wcslen(line);
}

/* The console returns early at the keys in the mask, and can go on from text that is already shown.
 * Gives false at the end of the input. */
static bool edit(wchar_t *line, const char *prompt, ConsoleCompleter *complete) {
    CONSOLE_READCONSOLE_CONTROL control = {
        .nLength = sizeof control,
        .dwCtrlWakeupMask = 1 << CONTROL_D | (complete ? 1 << '\t' : 0),
    };
    show(prompt);
    for (;;) {
        DWORD count = 0;
        SetLastError(NO_ERROR);
        bool is_read =
            ReadConsoleW(GetStdHandle(STD_INPUT_HANDLE), line, LINE_CAPACITY - 2, &count, &control);
        if (count == 0 && (is_read || GetLastError() == ERROR_OPERATION_ABORTED)) {
            control.nInitialChars = 0;
            show("\n");
            show(prompt);
            continue;
        }
        line[count] = L'\0';
        if (!is_read || line[0] == CONTROL_D || line[0] == CONTROL_Z) {
            return false;
        }
        wchar_t *end = line + wcscspn(line, complete ? L"\r\n\4\t" : L"\r\n\4");
        wchar_t key = *end;
        *end = L'\0';
        if (key != L'\t' && key != CONTROL_D) {
            wcscpy(end, L"\n");
            return true;
        }
        control.nInitialChars = key == L'\t' ? extend(line, prompt, complete) : (ULONG)(end - line);
    }
}

char *console_read_line(const char *prompt, ConsoleCompleter *complete) {
    wchar_t line[LINE_CAPACITY];
    SetConsoleCtrlHandler(ignore_interrupt, TRUE);
    bool has_line = edit(line, prompt, complete);
    SetConsoleCtrlHandler(ignore_interrupt, FALSE);
    return has_line ? wide_to(CP_UTF8, line) : NULL;
}
