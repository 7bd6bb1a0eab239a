#include "network/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "network/admission.h"

enum {
    /* Every peer, as many again that are being closed, the listeners, and the loop's own. */
    LISTED_LIMIT = 2 * PEER_LIMIT + 2 * ENDPOINT_LIMIT,
};

/* libuv closes a socket a moment before it tells us, and by then the number can be the program's.
 * So a child closes a descriptor only if it is still the same file. */
typedef struct Listed {
    atomic_bool is_used;
    int descriptor;
    dev_t device;
    ino_t inode;
} Listed;

static Listed listed[LISTED_LIMIT];
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

StandIns stand_ins_open(void) {
    StandIns stand_ins = {0};
    while (stand_ins.count <= STDERR_FILENO) {
        int descriptor = open("/", O_PATH | O_CLOEXEC);
        if (descriptor > STDERR_FILENO) {
            close(descriptor);
        }
        if (descriptor < 0 || descriptor > STDERR_FILENO) {
            break;
        }
        stand_ins.descriptors[stand_ins.count++] = descriptor;
    }
    return stand_ins;
}

void stand_ins_close(const StandIns *stand_ins) {
    for (int index = 0; index < stand_ins->count; index++) {
        /* The program may have put a file of its own there meanwhile, with dup2. */
        if (fcntl(stand_ins->descriptors[index], F_GETFL) & O_PATH) {
            close(stand_ins->descriptors[index]);
        }
    }
}

int descriptors_list(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) {
        return -1;
    }
    for (int ticket = 0; ticket < LISTED_LIMIT; ticket++) {
        Listed *entry = &listed[ticket];
        if (!entry->is_used) {
            entry->descriptor = descriptor;
            entry->device = status.st_dev;
            entry->inode = status.st_ino;
            entry->is_used = true;
            return ticket;
        }
    }
    return -1;
}

void descriptors_unlist(int ticket) {
    if (ticket >= 0) {
        listed[ticket].is_used = false;
    }
}

void descriptors_unlist_all(void) {
    for (int ticket = 0; ticket < LISTED_LIMIT; ticket++) {
        descriptors_unlist(ticket);
    }
}

void descriptors_lock(void) {
    pthread_mutex_lock(&fork_lock);
}

void descriptors_unlock(void) {
    pthread_mutex_unlock(&fork_lock);
}

void descriptors_close_inherited(void) {
    for (const Listed *entry = listed; entry < listed + LISTED_LIMIT; entry++) {
        struct stat status;
        if (entry->is_used && fstat(entry->descriptor, &status) == 0 &&
            status.st_dev == entry->device && status.st_ino == entry->inode) {
            close(entry->descriptor);
        }
    }
    descriptors_unlist_all();
}
