/* A portable build links its own libuv and cJSON, and exports none of their symbols. */
#include "platform/libraries.h"

#include <link.h>
#include <stddef.h>
#include <stdint.h>

const char *libraries_load(void) {
    return NULL;
}

const char *libraries_why_shared(void) {
    return NULL;
}

/* ---- It also links gcc's unwinder, which calls a function that came with glibc 2.35 ---- */

/* The start of glibc's struct dl_find_object. The unwinder reads only the last member. */
typedef struct FoundObject {
    uint64_t flags;
    void *unused[3];
    void *unwind_table;
} FoundObject;

typedef struct Search {
    uintptr_t address;
    FoundObject *found;
} Search;

static int search_object(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    Search *search = argument;
    int is_inside = 0;
    search->found->unwind_table = NULL;
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        is_inside |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
        if (segment->p_type == PT_GNU_EH_FRAME) {
            search->found->unwind_table = (void *)start;
        }
    }
    return is_inside;
}

int _dl_find_object(void *address, FoundObject *found);

int _dl_find_object(void *address, FoundObject *found) {
    return dl_iterate_phdr(search_object, &(Search){(uintptr_t)address, found}) ? 0 : -1;
}
