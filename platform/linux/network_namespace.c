#include "platform/network_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "platform/linux/proc_files.h"

static bool find_namespace(int pid, const char *name, struct stat *status) {
    int descriptor = proc_open(pid, name, O_RDONLY);
    bool is_found = descriptor >= 0 && fstat(descriptor, status) == 0;
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_found;
}

static bool differs(int pid, const char *name) {
    struct stat ours;
    struct stat theirs;
    return find_namespace(0, name, &ours) && find_namespace(pid, name, &theirs) &&
           (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino);
}

bool network_namespace_differs(int pid) {
    return differs(pid, "ns/net");
}

typedef struct SocketOrder {
    int network;
    int users; /* -1 if they are ours. */
    long long owner;
    int family;
    int place; /* The descriptor that the socket replaces. */
} SocketOrder;

/* The owner of a rootless container may enter its network only from inside its users. And a server
 * there knows our root as nobody, so the socket is made as its own user. Gives an error number. */
static int make_socket(const SocketOrder *order) {
    if (order->users >= 0) {
        syscall(SYS_setfsuid, order->owner);
    }
    if (setns(order->network, CLONE_NEWNET) != 0 &&
        (order->users < 0 || setns(order->users, CLONE_NEWUSER) != 0 ||
         setns(order->network, CLONE_NEWNET) != 0)) {
        return errno;
    }
    long made = syscall(SYS_socket, order->family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int error = made < 0 || syscall(SYS_dup3, made, order->place, O_CLOEXEC) < 0 ? errno : 0;
    syscall(SYS_close, made);
    return error;
}

/* Only a process with one thread may enter a user namespace, and it cannot come back. So a child
 * does it, which shares our descriptors, and ends without a signal to us. */
static int make_in_child(const SocketOrder *order) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    long child = syscall(SYS_clone, CLONE_FILES, NULL, NULL, NULL, NULL);
    if (child == 0) {
        syscall(SYS_exit_group, make_socket(order));
    }
    int status = 0;
    bool has_ended = child > 0 && waitpid((pid_t)child, &status, __WALL) == child;
    int error = !has_ended ? errno : WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error == 0 ? 0 : uv_translate_sys_error(error);
}

int network_namespace_socket(int pid, int family) {
    int network = proc_open(pid, "ns/net", O_RDONLY);
    if (network < 0) {
        return uv_translate_sys_error(errno);
    }
    /* Once entered, the namespace's own descriptor is no longer needed. */
    SocketOrder order = {network,
                         differs(pid, "ns/user") ? proc_open(pid, "ns/user", O_RDONLY) : -1,
                         proc_status_number(pid, "\nUid:", 2), family, network};
    int status = make_in_child(&order);
    if (order.users >= 0) {
        close(order.users);
    }
    if (status < 0) {
        close(order.place);
    }
    return status < 0 ? status : order.place;
}

int network_namespace_open_socket(int pid, int family, uv_tcp_t *handle) {
    int descriptor = network_namespace_socket(pid, family);
    int status = descriptor < 0 ? descriptor : uv_tcp_open(handle, descriptor);
    if (descriptor >= 0 && status < 0) {
        close(descriptor);
    }
    return status;
}
