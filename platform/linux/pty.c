/* A thread copies between the two terminals, since ours may be waiting at its prompt meanwhile. */
#include "platform/pty.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <uv.h>

enum {
    /* What is typed during a run as short as a step is the next command, and stays ours. */
    LENDING_DELAY_MILLISECONDS = 100,
    COPY_SIZE = 4096,
    /* More than the kernel holds for one terminal, so only a child that never pauses is cut short.
     */
    FLUSH_LIMIT = 64,
};

static struct {
    bool is_open;
    int master;
    int slave; /* Held, so that the master does not hang up between children. */
    int screen;
    int wake;
    pthread_t thread;

    pthread_mutex_t lock; /* It guards the rest, and orders the copying. */
    bool lends_keys;
    bool is_closing;
    volatile sig_atomic_t is_raw;
    struct termios own_modes; /* While `is_raw`. */
} pty = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void copy_size(int unused) {
    (void)unused;
    int saved = errno;
    struct winsize size;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) {
        ioctl(pty.master, TIOCSWINSZ, &size);
    }
    errno = saved;
}

void pty_restore_modes(void) {
    if (pty.is_raw) {
        pty.is_raw = false;
        tcsetattr(STDIN_FILENO, TCSANOW, &pty.own_modes);
    }
}

/* Our own lines need their carriage returns, but a child that draws the screen must get none. */
static void apply_raw_modes(void) {
    struct termios childs = {0};
    tcgetattr(pty.slave, &childs);
    struct termios modes = pty.own_modes;
    cfmakeraw(&modes);
    modes.c_oflag = childs.c_oflag;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

/* Both terminals may put a carriage return before each newline. Gives the new length. */
static ssize_t drop_doubled_returns(char *bytes, ssize_t length) {
    struct termios modes;
    if (tcgetattr(pty.screen, &modes) != 0 || (~modes.c_oflag & (OPOST | ONLCR))) {
        return length;
    }
    ssize_t kept = 0;
    for (ssize_t index = 0; index < length; index++) {
        if (bytes[index] != '\r' || index + 1 == length || bytes[index + 1] != '\n') {
            bytes[kept++] = bytes[index];
        }
    }
    return kept;
}

static bool copy_output(void) {
    char bytes[COPY_SIZE];
    ssize_t length = read(pty.master, bytes, sizeof bytes);
    if (length > 0 && pty.is_raw) {
        apply_raw_modes();
    }
    length = length > 0 ? drop_doubled_returns(bytes, length) : 0;
    for (ssize_t done = 0, step = 0; done < length && step >= 0; done += step) {
        step = write(pty.screen, bytes + done, (size_t)(length - done));
    }
    return length > 0;
}

/* Keys that the child has no room for are dropped, as by any terminal. */
static void pass_key(unsigned char key, const struct termios *childs) {
    bool signals = (childs->c_lflag & ISIG) && key != _POSIX_VDISABLE;
    if (signals && (key == childs->c_cc[VINTR] || key == childs->c_cc[VSUSP])) {
        pty_restore_modes();
        kill(getpid(), key == childs->c_cc[VINTR] ? SIGINT : SIGTSTP);
    } else {
        (void)!write(pty.master, &key, 1);
    }
}

static void copy_keys(void) {
    unsigned char keys[COPY_SIZE];
    struct termios childs = {0};
    tcgetattr(pty.slave, &childs);
    /* The prompt may have taken them since the wait. */
    bool is_ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
    ssize_t count = is_ready ? read(STDIN_FILENO, keys, sizeof keys) : 0;
    for (ssize_t index = 0; index < count; index++) {
        pass_key(keys[index], &childs);
    }
    if (is_ready && count <= 0) {
        pty.lends_keys = false;
        pty_restore_modes();
    }
}

static void *copy_until_closed(void *unused) {
    (void)unused;
    const uint64_t delay = LENDING_DELAY_MILLISECONDS * 1000ULL * 1000;
    uint64_t lent_at = 0;
    pthread_mutex_lock(&pty.lock);
    while (!pty.is_closing) {
        struct pollfd watched[] = {
            {pty.wake, POLLIN, 0}, {pty.master, POLLIN, 0}, {pty.is_raw ? 0 : -1, POLLIN, 0}};
        int timeout = pty.lends_keys && !pty.is_raw ? LENDING_DELAY_MILLISECONDS : -1;
        pthread_mutex_unlock(&pty.lock);
        poll(watched, sizeof watched / sizeof watched[0], timeout);
        pthread_mutex_lock(&pty.lock);
        if (eventfd_read(pty.wake, &(eventfd_t){0}) == 0 || pty.is_raw) {
            lent_at = uv_hrtime();
        }
        copy_output();
        if (pty.is_raw && watched[2].revents) {
            copy_keys();
        } else if (pty.lends_keys && !pty.is_raw && uv_hrtime() - lent_at >= delay &&
                   tcgetattr(STDIN_FILENO, &pty.own_modes) == 0) {
            pty.is_raw = true;
            apply_raw_modes();
        }
    }
    pthread_mutex_unlock(&pty.lock);
    return NULL;
}

/* A fork handler is the only code of ours that libuv runs in a child. */
static void take_control(void) {
    if (pty.is_open && setsid() > 0) {
        ioctl(pty.slave, TIOCSCTTY, 0);
    }
}

static bool open_descriptors(void) {
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    struct termios modes;
    /* Another user's terminal, as after `su`, cannot be opened by its name. */
    pty.screen = isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDIN_FILENO;
    return (pty.master = posix_openpt(flags | O_NONBLOCK)) >= 0 && unlockpt(pty.master) == 0 &&
           (pty.slave = open(ptsname(pty.master), flags)) >= 0 &&
           tcgetattr(STDIN_FILENO, &modes) == 0 && tcsetattr(pty.slave, TCSANOW, &modes) == 0 &&
           (pty.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) >= 0;
}

int pty_open(void) {
    if (!open_descriptors()) {
        return uv_translate_sys_error(errno);
    }
    /* Signals are for the prompt, whose read they must interrupt. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    sigdelset(&all, SIGTTOU);
    sigdelset(&all, SIGTTIN);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int failure = pthread_create(&pty.thread, NULL, copy_until_closed, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (failure) {
        return uv_translate_sys_error(failure);
    }
    pty.is_open = true;
    copy_size(0);
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = copy_size, .sa_flags = SA_RESTART}, NULL);
    pthread_atfork(NULL, NULL, take_control);
    return 0;
}

int pty_stream(int descriptor) {
    return pty.is_open && isatty(descriptor) ? pty.slave : descriptor;
}

void pty_flush(void) {
    pthread_mutex_lock(&pty.lock);
    for (int count = 0; pty.is_open && count < FLUSH_LIMIT && copy_output(); count++) {
    }
    pthread_mutex_unlock(&pty.lock);
}

void pty_lend_keys(bool lends) {
    if (!pty.is_open) {
        return;
    }
    pty_flush();
    copy_size(0);
    pthread_mutex_lock(&pty.lock);
    pty.lends_keys = lends;
    if (!lends) {
        pty_restore_modes();
    }
    eventfd_write(pty.wake, 1);
    pthread_mutex_unlock(&pty.lock);
}

void pty_close(void) {
    if (!pty.is_open) {
        return;
    }
    pty_lend_keys(false);
    pthread_mutex_lock(&pty.lock);
    pty.is_closing = true;
    eventfd_write(pty.wake, 1);
    pthread_mutex_unlock(&pty.lock);
    pthread_join(pty.thread, NULL);
    pty.is_open = false;
    signal(SIGWINCH, SIG_DFL);
    close(pty.wake);
    close(pty.slave);
    close(pty.master);
}
