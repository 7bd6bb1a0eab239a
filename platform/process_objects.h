/* The program and the libraries that a process has loaded, and the symbols that they export. It
 * reads their files where those are still on the disk, and else the process's memory. Any thread
 * may call these. */
#ifndef MOONSTEP_PLATFORM_PROCESS_OBJECTS_H
#define MOONSTEP_PLATFORM_PROCESS_OBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It lasts only during its visit. */
typedef struct LoadedObject LoadedObject;

/* Passes over those for another word size. Gives 0 or a libuv error. */
int process_visit_objects(int pid, void (*visit)(void *context, const LoadedObject *object),
                          void *context);

/* Its address in the process, or 0 if this object does not define it. */
uint64_t object_find_symbol(const LoadedObject *object, const char *name);

/* Reads constant data, by its address in the process. */
bool object_read(const LoadedObject *object, uint64_t address, void *bytes, size_t size);

typedef struct ObjectExtent {
    uint64_t code_start;
    uint64_t code_end;
    uint64_t data_end; /* Of what stays writable, or 0. */
} ObjectExtent;

ObjectExtent object_extent(const LoadedObject *object);

#endif
