#include "platform/host_loop.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "platform/imports.h"
#include "platform/self.h"

/* No pointer has this value, and libuv reads it as the descriptor -1, whose events it ignores. */
static const uint64_t guest_tag = UINT64_MAX;

struct LoopGuest {
    const GuestCallbacks *callbacks;
    void *context;
    int wanted_loop;
    int loop; /* The one that it has been added to, or -1. */
    bool is_due;
    atomic_bool has_left;
    LoopGuest *next;
};

static _Thread_local LoopGuest *guests;

/* Threads that are already running reach these through a plain load of the import's slot. */
static __typeof__(epoll_wait) *_Atomic original_wait;
static __typeof__(epoll_pwait) *_Atomic original_masked_wait;

/* It is edge-triggered, so the loop cannot spin on work that has been put off. */
static void add_to_loop(LoopGuest *guest, int loop) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = guest_tag};
    epoll_ctl(loop, EPOLL_CTL_ADD, guest->callbacks->descriptor(guest->context), &event);
    guest->loop = loop;
}

/* Serves at most one, since that may change the list. Gives whether it did. */
static bool serve_next_guest(int loop, const void *caller) {
    for (LoopGuest *guest = guests; guest; guest = guest->next) {
        if (guest->has_left) {
            continue;
        }
        if (guest->loop < 0 && (guest->wanted_loop == PROGRAM_LOOP ? self_is_in_program(caller)
                                                                   : guest->wanted_loop == loop)) {
            add_to_loop(guest, loop);
        }
        if (guest->is_due && guest->loop == loop) {
            guest->is_due = false;
            guest->callbacks->serve(guest->context);
            return true;
        }
    }
    return false;
}

/* A real signal may have come meanwhile, and the host must look for that. */
static int interrupted(void) {
    errno = EINTR;
    return -1;
}

/* Gives the host's timeout, or a shorter one of a guest's. */
static int limit_wait(int loop, int timeout) {
    for (LoopGuest *guest = guests; guest; guest = guest->next) {
        if (!guest->has_left && guest->loop == loop && guest->callbacks->before_wait) {
            int limit = guest->callbacks->before_wait(guest->context);
            timeout = limit >= 0 && (timeout < 0 || limit < timeout) ? limit : timeout;
        }
    }
    return timeout;
}

/* The host's events come first, since a guest could close what they are about. */
static int take_guest_events(int loop, struct epoll_event *events, int count) {
    int kept = 0;
    for (int index = 0; index < count; index++) {
        if (events[index].data.u64 != guest_tag) {
            events[kept++] = events[index];
        }
    }
    for (LoopGuest *guest = guests; guest && kept < count; guest = guest->next) {
        guest->is_due |= guest->loop == loop;
    }
    if (count <= 0) {
        return count;
    }
    return kept > 0 ? kept : interrupted();
}

static int wait_with_guests(int loop, struct epoll_event *events, int capacity, int timeout) {
    if (serve_next_guest(loop, __builtin_return_address(0))) {
        return interrupted();
    }
    int limit = limit_wait(loop, timeout);
    int count = atomic_load(&original_wait)(loop, events, capacity, limit);
    return count == 0 && limit != timeout ? interrupted() : take_guest_events(loop, events, count);
}

static int masked_wait_with_guests(int loop, struct epoll_event *events, int capacity, int timeout,
                                   const sigset_t *mask) {
    if (serve_next_guest(loop, __builtin_return_address(0))) {
        return interrupted();
    }
    int limit = limit_wait(loop, timeout);
    int count = atomic_load(&original_masked_wait)(loop, events, capacity, limit, mask);
    return count == 0 && limit != timeout ? interrupted() : take_guest_events(loop, events, count);
}

/* A child has descriptors of its own. */
static void leave_parents_loops(void) {
    for (LoopGuest *guest = guests; guest; guest = guest->next) {
        guest->loop = -1;
        guest->is_due = false;
    }
}

static void prepare(void) {
    original_wait = (__typeof__(epoll_wait) *)imports_original("epoll_wait");
    original_masked_wait = (__typeof__(epoll_pwait) *)imports_original("epoll_pwait");
    pthread_atfork(NULL, NULL, leave_parents_loops);
}

static bool redirect_waits(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    if (!original_wait || !original_masked_wait) {
        return false;
    }
    bool has_plain = imports_replace(NULL, "epoll_wait", (AnyFunction)wait_with_guests);
    return imports_replace(NULL, "epoll_pwait", (AnyFunction)masked_wait_with_guests) || has_plain;
}

LoopGuest *host_loop_join(int loop, const GuestCallbacks *callbacks, void *context) {
    LoopGuest *guest = redirect_waits() ? malloc(sizeof *guest) : NULL;
    if (guest) {
        *guest = (LoopGuest){callbacks, context, loop, .loop = -1, .next = guests};
        guests = guest;
    }
    return guest;
}

/* Another thread's list cannot be changed, so there the record only goes out of use. */
void host_loop_leave(LoopGuest *guest) {
    LoopGuest **link = &guests;
    while (*link && *link != guest) {
        link = &(*link)->next;
    }
    if (*link) {
        *link = guest->next;
        free(guest);
    } else if (guest) {
        guest->has_left = true;
    }
}
