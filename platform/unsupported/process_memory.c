#include "platform/process_memory.h"

#include <stdio.h>
#include <uv.h>

#include "platform/process_objects.h"

int process_read(int pid, uint64_t address, void *bytes, size_t size) {
    (void)address;
    (void)bytes;
    (void)size;
    return process_check_access(pid);
}

int process_check_access(int pid) {
    (void)pid;
    return UV_ENOSYS;
}

void process_explain_refusal(int pid, int status, char reason[REFUSAL_CAPACITY]) {
    (void)pid;
    (void)status;
    (void)snprintf(reason, REFUSAL_CAPACITY,
                   "only on Linux can Moonstep read another process: start the program with "
                   "--listen, or call moonstep.listen in it, and attach");
}

int process_visit_regions(int pid, void (*visit)(void *context, const MemoryRegion *region),
                          void *context) {
    (void)visit;
    (void)context;
    return process_check_access(pid);
}

int process_visit_heap(int pid, const HeapVisit *heap) {
    (void)heap;
    return process_check_access(pid);
}

int process_visit_objects(int pid, void (*visit)(void *context, const LoadedObject *object),
                          void *context) {
    (void)visit;
    (void)context;
    return process_check_access(pid);
}

uint64_t object_find_symbol(const LoadedObject *object, const char *name) {
    (void)object;
    (void)name;
    return 0;
}

bool object_read(const LoadedObject *object, uint64_t address, void *bytes, size_t size) {
    (void)object;
    (void)address;
    (void)bytes;
    (void)size;
    return false;
}

ObjectExtent object_extent(const LoadedObject *object) {
    (void)object;
    return (ObjectExtent){0};
}
