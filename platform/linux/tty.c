#include "platform/tty.h"

#include <signal.h>
#include <unistd.h>

bool tty_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

void tty_handle_next_interrupt(void (*handler)(int signal)) {
    struct sigaction action = {.sa_handler = handler ? handler : SIG_DFL, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
}

void tty_ignore_signal_keys(void) {
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
}
