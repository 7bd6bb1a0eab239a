/* Usage: relay.exe COMMAND...
 * Runs the command with Windows pipes for its input and output, as an editor does, and copies them
 * to and from its own. The pipes that wine inherits from Linux are not of that kind. */
#include <string.h>
#include <windows.h>

static DWORD WINAPI copy(void *argument) {
    HANDLE *ends = argument;
    char bytes[4096];
    for (DWORD length; ReadFile(ends[0], bytes, sizeof bytes, &length, NULL) && length > 0;) {
        WriteFile(ends[1], bytes, length, &length, NULL);
    }
    CloseHandle(ends[1]);
    return 0;
}

int main(void) {
    HANDLE input[2] = {GetStdHandle(STD_INPUT_HANDLE)};
    HANDLE output[2] = {NULL, GetStdHandle(STD_OUTPUT_HANDLE)};
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    CreatePipe(&start.hStdInput, &input[1], NULL, 0);
    CreatePipe(&output[0], &start.hStdOutput, NULL, 0);
    SetHandleInformation(start.hStdInput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SetHandleInformation(start.hStdOutput, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    wchar_t *command = wcschr(GetCommandLineW(), L' ') + 1;
    PROCESS_INFORMATION child;
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
        return 127;
    }
    CloseHandle(start.hStdInput);
    CloseHandle(start.hStdOutput);
    CreateThread(NULL, 0, copy, input, 0, NULL);
    copy(output);
    DWORD code = 0;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return (int)code;
}
