#include "platform/call_sites.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

enum {
    CALL_OPCODE = 0xe8, /* The distance from the next instruction follows it, in four bytes. */
    NEAREST_RELAY = 1 << 20,
    FARTHEST_RELAY = 1 << 30,
};

typedef struct Trace {
    const void **sites;
    size_t count;
    size_t capacity;
} Trace;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    Trace *trace = context;
    if (trace->count == trace->capacity || _Unwind_GetIP(frame) == 0) {
        return _URC_END_OF_STACK;
    }
    trace->sites[trace->count++] = (const void *)_Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

size_t call_sites_trace(const void **sites, size_t capacity) {
    Trace trace = {sites, 0, capacity};
    _Unwind_Backtrace(add_frame, &trace);
    return trace.count;
}

AnyFunction call_site_target(const void *site) {
    int32_t distance;
    const unsigned char *operand = (const unsigned char *)site - sizeof distance;
    memcpy(&distance, operand, sizeof distance);
    return operand[-1] == CALL_OPCODE ? (AnyFunction)((intptr_t)site + distance) : NULL;
}

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static unsigned char *map_writable(uintptr_t hint, size_t size) {
    void *pages =
        mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static bool is_in_reach(const void *site, uintptr_t address) {
    intptr_t distance = (intptr_t)(address - (uintptr_t)site);
    return distance >= -FARTHEST_RELAY && distance <= FARTHEST_RELAY;
}

/* A jump to the function, where the call can reach it. It goes below the object, since a program's
 * heap grows above it. Gives 0 if there is no room. */
static uintptr_t create_relay(const void *site, AnyFunction function) {
    static const unsigned char jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    for (uintptr_t gap = NEAREST_RELAY; gap < FARTHEST_RELAY && gap < (uintptr_t)site; gap *= 2) {
        unsigned char *relay = map_writable((uintptr_t)site - gap, page_size());
        if (!relay) {
            return 0;
        }
        memcpy(relay, jump_through_next_word, sizeof jump_through_next_word);
        memcpy(relay + sizeof jump_through_next_word, (const void *)&function, sizeof function);
        if (is_in_reach(site, (uintptr_t)relay) &&
            mprotect(relay, page_size(), PROT_READ | PROT_EXEC) == 0) {
            return (uintptr_t)relay;
        }
        munmap(relay, page_size());
    }
    return 0;
}

/* A changed copy takes the page's place in one step. So no thread can fetch half of the change, and
 * no page is ever both writable and executable. */
static bool redirect(const void *site, uintptr_t target) {
    int32_t distance = (int32_t)(target - (uintptr_t)site);
    uintptr_t operand = (uintptr_t)site - sizeof distance;
    uintptr_t start = operand - operand % page_size();
    size_t size = (uintptr_t)site - start > page_size() ? 2 * page_size() : page_size();
    unsigned char *copy = map_writable(0, size);
    if (!copy) {
        return false;
    }
    memcpy(copy, (const void *)start, size);
    memcpy(copy + (operand - start), &distance, sizeof distance);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) == 0 &&
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (void *)start) != MAP_FAILED) {
        return true;
    }
    munmap(copy, size);
    return false;
}

bool call_sites_redirect(const void *const *sites, size_t count, AnyFunction function) {
    uintptr_t target = (uintptr_t)function;
    if (!is_in_reach(sites[0], target)) {
        target = create_relay(sites[0], function);
    }
    size_t done = 0;
    while (target && done < count && redirect(sites[done], target)) {
        done++;
    }
    return done == count;
}
