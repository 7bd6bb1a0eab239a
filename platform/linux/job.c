#include "platform/job.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#include "platform/pty.h"

static volatile sig_atomic_t job_group;
static volatile sig_atomic_t is_held;

static void signal_group(int number) {
    if (job_group != 0) {
        kill(-job_group, number);
    }
}

static void end_together(int number) {
    signal_group(SIGKILL);
    pty_restore_modes(); /* NOLINT(bugprone-signal-handler): it only calls tcsetattr. */
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_suspension(void);

/* The group gets SIGSTOP, since the kernel drops SIGTSTP for one in another session. */
static void suspend_together(int number) {
    int saved = errno;
    signal_group(SIGSTOP);
    raise(number);
    /* If the shell resumes us in the background, this stops us until we have the terminal again.
     * Otherwise the program would run on, and read the keys that are meant for the shell. */
    tcdrain(STDIN_FILENO);
    catch_suspension();
    if (!is_held) {
        signal_group(SIGCONT);
    }
    errno = saved;
}

static void catch_suspension(void) {
    struct sigaction action = {
        .sa_handler = suspend_together,
        .sa_flags = SA_RESTART | SA_RESETHAND | SA_NODEFER,
    };
    sigaction(SIGTSTP, &action, NULL);
}

void job_begin(int group) {
    job_group = group;
    signal(SIGHUP, end_together);
    signal(SIGTERM, end_together);
    signal(SIGPIPE, end_together);
    signal(SIGQUIT, end_together);
    catch_suspension();
}

void job_end_on_interrupt(void) {
    signal(SIGINT, end_together);
}

void job_hold(bool holds) {
    if (holds == is_held || !isatty(STDIN_FILENO)) {
        return;
    }
    is_held = holds;
    signal_group(holds ? SIGSTOP : SIGCONT);
}

void job_end(void) {
    job_group = 0;
}
