#include "platform/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <uv.h>

#include "platform/linux/proc_files.h"

enum {
    PAGE_MAP_BATCH = 512,
    /* A region that is this many times the machine's memory is only a reservation. */
    RESERVATION_FACTOR = 4,
    /* Values of kernel.yama.ptrace_scope. */
    YAMA_CHILDREN_ONLY = 1,
    YAMA_ADMINISTRATORS_ONLY = 2,
    YAMA_NOBODY = 3,
};

/* In an entry of the page map: the page is in memory, or in the swap. */
#define PAGE_IS_USED (UINT64_C(3) << 62)
/* A server answers nothing else while it searches its own process. */
#define OWN_SEARCH_NANOSECONDS UINT64_C(3000000000)

int process_read(int pid, uint64_t address, void *bytes, size_t size) {
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(pid == PROCESS_SELF ? getpid() : pid, &here, 1, &there, 1, 0);
    if (count < 0) {
        return uv_translate_sys_error(errno);
    }
    return (size_t)count == size ? 0 : UV_EFAULT;
}

/* The kernel checks the permission before the address. */
int process_check_access(int pid) {
    char byte;
    int status = process_read(pid, 0, &byte, 1);
    return status == UV_EFAULT ? 0 : status;
}

/* ---- Refusals ---- */

static int read_yama_scope(void) {
    char digits[sizeof "0\n"] = "";
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    bool is_read = file && fgets(digits, sizeof digits, file);
    if (file) {
        (void)fclose(file);
    }
    return is_read ? (int)strtol(digits, NULL, 10) : 0;
}

static const char *explain_denial(int pid) {
    int scope = read_yama_scope();
    if (scope == YAMA_NOBODY) {
        return "Yama forbids all tracing until the machine restarts (kernel.yama.ptrace_scope is "
               "3): start the program under the debugger instead";
    }
    if (geteuid() != 0 && proc_status_number(pid, "\nUid:", 2) != geteuid()) {
        return "it belongs to another user: run this as that user, or with sudo";
    }
    if (scope == YAMA_CHILDREN_ONLY) {
        return "Yama lets a user trace only their own children (kernel.yama.ptrace_scope is 1): "
               "run this with sudo, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`";
    }
    if (scope == YAMA_ADMINISTRATORS_ONLY) {
        return "Yama lets only root trace a process (kernel.yama.ptrace_scope is 2): run this with "
               "sudo, or allow it with `sudo sysctl kernel.yama.ptrace_scope=0`";
    }
    return geteuid() == 0
               ? "that needs the capability SYS_PTRACE, which a container gets from `--cap-add "
                 "SYS_PTRACE`, and no security policy may forbid it"
               : "it has changed its user or holds privileges, or a security policy forbids "
                 "tracing it: run this with sudo";
}

void process_explain_refusal(int pid, int status, char reason[REFUSAL_CAPACITY]) {
    const char *cause = uv_strerror(status);
    if (status == UV_EPERM || status == UV_EACCES) {
        cause = explain_denial(pid);
    } else if (status == UV_ESRCH || status == UV_ENOENT) {
        cause = "it has ended, or there is no such process";
    } else if (status == UV_ENOSYS) {
        cause = "this kernel or emulator cannot read another process's memory";
    }
    (void)snprintf(reason, REFUSAL_CAPACITY, "%s", cause);
}

/* ---- Regions ---- */

/* A line is: START-END rwxp OFFSET DEVICE INODE PATH */
static bool parse_region(char *line, MemoryRegion *region) {
    line[strcspn(line, "\n")] = '\0';
    region->start = strtoull(line, &line, 16);
    region->end = strtoull(line + 1, &line, 16);
    const char *access = line + 1;
    region->is_writable = access[1] == 'w';
    region->is_executable = access[2] == 'x';
    region->is_shared = access[3] == 's';
    region->file_offset = strtoull(access + strlen("rwxp"), &line, 16);
    region->inode = strtoull(line + 1 + strcspn(line + 1, " "), &line, 10);
    region->path = line + strspn(line, " ");
    return access[0] == 'r';
}

int process_visit_regions(int pid, void (*visit)(void *context, const MemoryRegion *region),
                          void *context) {
    int descriptor = proc_open(pid, "maps", O_RDONLY);
    if (descriptor < 0) {
        return uv_translate_sys_error(errno);
    }
    FILE *maps = fdopen(descriptor, "r");
    if (!maps) {
        close(descriptor);
        return UV_ENOMEM;
    }
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        MemoryRegion region;
        if (parse_region(line, &region)) {
            visit(context, &region);
        }
    }
    free(line);
    (void)fclose(maps);
    return 0;
}

/* ---- The heap ---- */

typedef struct HeapWalk {
    int pid;
    const HeapVisit *heap;
    int page_map; /* Without it, every page is taken to be in use. */
    uint64_t page_size;
    uint64_t largest_region; /* Even the page map of a larger one would take minutes to read. */
    uint64_t deadline;       /* In the units of uv_hrtime. */
} HeapWalk;

static bool is_late(const HeapWalk *walk) {
    return uv_hrtime() > walk->deadline;
}

/* A read ends at a page that has been given back meanwhile. Those after it may still be in use. */
static void copy_range(const HeapWalk *walk, uint64_t start, uint64_t end) {
    const HeapVisit *heap = walk->heap;
    while (start < end && !is_late(walk)) {
        size_t size = end - start < heap->buffer_size ? end - start : heap->buffer_size;
        struct iovec here = {heap->buffer, size};
        struct iovec there = {(void *)(uintptr_t)start, size};
        ssize_t count = process_vm_readv(walk->pid == PROCESS_SELF ? getpid() : walk->pid, &here, 1,
                                         &there, 1, 0);
        if (count > 0) {
            heap->visit(heap->context, start, heap->buffer, (size_t)count);
        }
        if (count != (ssize_t)size) {
            uint64_t missing = start + (count > 0 ? (uint64_t)count : 0);
            start = (missing / walk->page_size + 1) * walk->page_size;
        } else {
            start += start + size == end ? size : size - heap->overlap;
        }
    }
}

static void copy_around_buffer(const HeapWalk *walk, uint64_t start, uint64_t end) {
    uint64_t first = (uintptr_t)walk->heap->buffer;
    uint64_t last = first + walk->heap->buffer_size;
    if (walk->pid == PROCESS_SELF) {
        copy_range(walk, start, end < first ? end : first);
        start = start > last ? start : last;
    }
    copy_range(walk, start, end);
}

/* Reading a page that was never used would make the kernel build page tables for it. */
static void walk_region(void *context, const MemoryRegion *region) {
    const HeapWalk *walk = context;
    if (!region->is_writable || region->is_shared || region->inode != 0 ||
        strcmp(region->path, "[stack]") == 0 ||
        region->end - region->start > walk->largest_region) {
        return;
    }
    uint64_t entries[PAGE_MAP_BATCH];
    uint64_t used_from = region->start;
    size_t index = 0;
    for (uint64_t page = region->start; page < region->end; page += walk->page_size) {
        off_t offset = (off_t)(page / walk->page_size * sizeof *entries);
        if (index == 0 && is_late(walk)) {
            return;
        }
        if (index == 0 &&
            pread(walk->page_map, entries, sizeof entries, offset) != sizeof entries) {
            memset(entries, UINT8_MAX, sizeof entries);
        }
        if (!(entries[index] & PAGE_IS_USED)) {
            copy_around_buffer(walk, used_from, page);
            used_from = page + walk->page_size;
        }
        index = (index + 1) % PAGE_MAP_BATCH;
    }
    copy_around_buffer(walk, used_from, region->end);
}

int process_visit_heap(int pid, const HeapVisit *heap) {
    HeapWalk walk = {pid,
                     heap,
                     proc_open(pid, "pagemap", O_RDONLY),
                     (uint64_t)sysconf(_SC_PAGESIZE),
                     RESERVATION_FACTOR * uv_get_total_memory(),
                     pid == PROCESS_SELF ? uv_hrtime() + OWN_SEARCH_NANOSECONDS : UINT64_MAX};
    int status = process_visit_regions(pid, walk_region, &walk);
    if (walk.page_map >= 0) {
        close(walk.page_map);
    }
    return is_late(&walk) ? UV_ETIMEDOUT : status;
}
