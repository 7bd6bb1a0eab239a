#include "platform/call_sites.h"

#include <stdint.h>
#include <string.h>
#include <unwind.h>

#include "platform/linux/code_pages.h"

enum {
    CALL_OPCODE = 0xe8, /* The distance from the next instruction follows it, in four bytes. */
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

/* A jump to the function, where the call can reach it. Gives 0 if there is no room. */
static uintptr_t create_relay(const void *site, AnyFunction function) {
    unsigned char code[6 + sizeof function] = {0xff, 0x25}; /* jmp through the next word */
    memcpy(code + 6, (const void *)&function, sizeof function);
    return code_pages_add((uintptr_t)site, code, sizeof code);
}

static bool redirect(const void *site, uintptr_t target) {
    int32_t distance = (int32_t)(target - (uintptr_t)site);
    return code_pages_change((uintptr_t)site - sizeof distance, &distance, sizeof distance);
}

bool call_sites_redirect(const void *const *sites, size_t count, AnyFunction function) {
    uintptr_t target = (uintptr_t)function;
    if (!code_pages_is_in_reach((uintptr_t)sites[0], target)) {
        target = create_relay(sites[0], function);
    }
    size_t done = 0;
    while (target && done < count && redirect(sites[done], target)) {
        done++;
    }
    return done == count;
}
