#include "platform/tty.h"

#include <io.h>
#include <signal.h>
#include <stdatomic.h>

#include "platform/windows/interrupt.h"

typedef void Handler(int signal);

static Handler *_Atomic next_handler;
static _Atomic DWORD handling_thread;

/* _isatty is true of the null device too. */
bool tty_is_terminal(FILE *stream) {
    return GetConsoleMode((HANDLE)_get_osfhandle(_fileno(stream)), &(DWORD){0});
}

/* Windows calls this on a new thread. FALSE lets it end the process. */
static BOOL WINAPI on_console_event(DWORD event) {
    Handler *handler = event == CTRL_C_EVENT ? atomic_exchange(&next_handler, NULL) : NULL;
    if (handler) {
        interrupt_thread(handling_thread, handler, SIGINT);
    }
    return handler != NULL;
}

void tty_handle_next_interrupt(void (*handler)(int signal)) {
    if (atomic_exchange(&handling_thread, GetCurrentThreadId()) == 0) {
        SetConsoleCtrlHandler(on_console_event, TRUE);
    }
    next_handler = handler;
}

static BOOL WINAPI ignore_keys(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void tty_ignore_signal_keys(void) {
    SetConsoleCtrlHandler(ignore_keys, TRUE);
}
