/* For our own programs, whose text is UTF-8 and whose colours are escape sequences. A console has
 * to be told both. It outlives the program, so it gets its code page back. */
#include <stdlib.h>
#include <windows.h>

static UINT earlier_page;

static void restore_console(void) {
    (void)fflush(NULL);
    SetConsoleOutputCP(earlier_page);
}

__attribute__((constructor)) static void prepare_console(void) {
    /* Some C libraries buffer it once it is redirected. */
    (void)setvbuf(stderr, NULL, _IONBF, 0);
    earlier_page = GetConsoleOutputCP();
    if (earlier_page != 0 && earlier_page != CP_UTF8 && SetConsoleOutputCP(CP_UTF8)) {
        (void)atexit(restore_console);
    }
    HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
    DWORD mode = 0;
    if (GetConsoleMode(output, &mode)) {
        SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
}
