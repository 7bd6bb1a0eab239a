/* The needs that Windows does not have, or cannot meet. */
#include <stdlib.h>
#include <uv.h>

#include "platform/attach.h"
#include "platform/blocking.h"
#include "platform/command_pipes.h"
#include "platform/exceptions.h"
#include "platform/host_loop.h"
#include "platform/imports.h"
#include "platform/job.h"
#include "platform/network_namespace.h"
#include "platform/preload.h"
#include "platform/pty.h"
#include "platform/rendezvous.h"
#include "platform/sigpipe.h"

/* ---- A program listens only if it was started so ---- */

void attach_accept_requests(void (*callback)(void)) {
    (void)callback;
}

bool attach_is_accepted(int pid) {
    (void)pid;
    return false;
}

int attach_request(int pid) {
    (void)pid;
    return UV_ENOSYS;
}

/* ---- No command can be started under the debugger, and no process forks ---- */

const char *preload_obstacle(void) {
    return "Windows cannot load the debugger into a program as it starts: call "
           "require(\"moonstep\").listen in the host, and attach to it";
}

const char *preload_execute(char *const *words) {
    (void)words;
    return preload_obstacle();
}

const char *preload_arrange(const char *library, const PreloadEnvironment *environment) {
    (void)library;
    (void)environment;
    return preload_obstacle();
}

int rendezvous_bind(const char *name, int pid, unsigned *user) {
    (void)pid;
    (void)name;
    *user = 0;
    return UV_ENOSYS;
}

int rendezvous_connect(const char *name, unsigned user) {
    (void)name;
    (void)user;
    return -1;
}

bool rendezvous_is_open(const char *name, unsigned user) {
    return rendezvous_connect(name, user) >= 0;
}

int rendezvous_peer(const uv_pipe_t *connection) {
    (void)connection;
    return 0;
}

int pty_open(void) {
    return UV_ENOSYS;
}

int pty_stream(int descriptor) {
    return descriptor;
}

void pty_lend_keys(bool lends) {
    (void)lends;
}

void pty_flush(void) {
}

void pty_restore_modes(void) {
}

void pty_close(void) {
}

/* ---- A blocked call runs to its end ---- */

void blocking_begin(BlockingWork *work, bool lists_children) {
    (void)work;
    (void)lists_children;
}

void blocking_interrupt(BlockingWork *work) {
    (void)work;
}

void blocking_kill_piped_children(const BlockingWork *work) {
    (void)work;
}

void blocking_end(BlockingWork *work) {
    (void)work;
}

void command_pipes_watch(bool (*is_own)(void *context), void *context) {
    (void)is_own;
    (void)context;
}

/* ---- Every process has the same network ---- */

bool network_namespace_differs(int pid) {
    (void)pid;
    return false;
}

int network_namespace_socket(int pid, int family) {
    (void)pid;
    (void)family;
    return UV_ENOSYS;
}

int network_namespace_open_socket(int pid, int family, uv_tcp_t *handle) {
    (void)handle;
    return network_namespace_socket(pid, family);
}

/* ---- No library can be preloaded over a Lua that was compiled as C++ ---- */

bool exceptions_are_expected(void) {
    return false;
}

void exceptions_catch(void (*work)(void *context), void *context, void (*caught)(void)) {
    (void)caught;
    work(context);
}

void exceptions_throw(void) {
    abort();
}

/* ---- Hooks serve in place of redirected calls ---- */

AnyFunction imports_original(const char *name) {
    (void)name;
    return NULL;
}

void imports_replace_bound(const char *name, AnyFunction original, AnyFunction replacement) {
    (void)name;
    (void)original;
    (void)replacement;
}

bool imports_replace(const void *inside, const char *name, AnyFunction replacement) {
    (void)inside;
    (void)name;
    (void)replacement;
    return false;
}

/* ---- An idle host answers when it next runs Lua ---- */

LoopGuest *host_loop_join(int loop, const GuestCallbacks *callbacks, void *context) {
    (void)loop;
    (void)callbacks;
    (void)context;
    return NULL;
}

void host_loop_leave(LoopGuest *guest) {
    (void)guest;
}

/* ---- A shell cannot suspend a job, and child.c ends the program with this process ---- */

void job_begin(int group) {
    (void)group;
}

void job_end_on_interrupt(void) {
}

void job_hold(bool holds) {
    (void)holds;
}

void job_end(void) {
}

/* ---- A write to a closed pipe just fails ---- */

SigpipeGuard sigpipe_block(void) {
    return (SigpipeGuard){0};
}

void sigpipe_restore(SigpipeGuard guard) {
    (void)guard;
}

void sigpipe_ignore(void) {
}
