/* An import is a slot of the object's global offset table, which its relocations name. */
#include "platform/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __SIZEOF_POINTER__ == 8
#define RELOCATION_SYMBOL ELF64_R_SYM
#else
#define RELOCATION_SYMBOL ELF32_R_SYM
#endif

typedef struct Search {
    uintptr_t inside;
    const char *name;
    AnyFunction replacement;
    bool is_found;
    AnyFunction original; /* What the slot must hold, or NULL for anything. */
} Search;

AnyFunction imports_original(const char *name) {
    return (AnyFunction)dlsym(RTLD_DEFAULT, name);
}

/* The segment of this type that holds the address, or with 0 the first of this type. */
static const ElfW(Phdr) *
    find_segment(const struct dl_phdr_info *object, unsigned type, uintptr_t address) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        if (segment->p_type == type &&
            (address == 0 || address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)) {
            return segment;
        }
    }
    return NULL;
}

/* An entry of the dynamic section, or 0. */
static uintptr_t dynamic_value(const struct dl_phdr_info *object, int tag) {
    const ElfW(Phdr) *segment = find_segment(object, PT_DYNAMIC, 0);
    const ElfW(Dyn) *entry = segment ? (const void *)(object->dlpi_addr + segment->p_vaddr) : NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

/* glibc relocates these in place, and musl does not. */
static const char *dynamic_table(const struct dl_phdr_info *object, int tag) {
    uintptr_t value = dynamic_value(object, tag);
    return (const char *)(value && value < object->dlpi_addr ? value + object->dlpi_addr : value);
}

/* The loader protects only the whole pages of the part that is read-only after relocation. */
static bool write_slot(const struct dl_phdr_info *object, uintptr_t slot, AnyFunction function) {
    const ElfW(Phdr) *loaded = find_segment(object, PT_LOAD, slot);
    const ElfW(Phdr) *sealed = find_segment(object, PT_GNU_RELRO, slot);
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = slot - slot % page_size;
    bool is_sealed =
        sealed && page + page_size <= object->dlpi_addr + sealed->p_vaddr + sealed->p_memsz;
    if (!loaded || !(loaded->p_flags & PF_W) ||
        (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)) {
        return false;
    }
    atomic_store((_Atomic AnyFunction *)slot, function);
    if (is_sealed) {
        mprotect((void *)page, page_size, PROT_READ);
    }
    return true;
}

/* Both kinds of relocation start with the same two members. */
static void search_table(const struct dl_phdr_info *object, Search *search, int tag, int size_tag,
                         size_t entry_size) {
    const char *table = dynamic_table(object, tag);
    const ElfW(Sym) *symbols = (const void *)dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    size_t size = table && symbols && names ? dynamic_value(object, size_tag) : 0;
    for (size_t offset = 0; offset < size; offset += entry_size) {
        const ElfW(Rel) *relocation = (const void *)(table + offset);
        const ElfW(Sym) *symbol = &symbols[RELOCATION_SYMBOL(relocation->r_info)];
        uintptr_t slot = object->dlpi_addr + relocation->r_offset;
        if (symbol->st_name != 0 && strcmp(names + symbol->st_name, search->name) == 0 &&
            (!search->original || atomic_load((_Atomic AnyFunction *)slot) == search->original)) {
            search->is_found |= write_slot(object, slot, search->replacement);
        }
    }
}

/* The loader's lock is held meanwhile, so two callers never change a page's protection at once. */
static int search_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    Search *search = context;
    bool is_own = search->original && find_segment(object, PT_LOAD, (uintptr_t)search->replacement);
    if (!is_own && find_segment(object, PT_LOAD, search->inside)) {
        bool has_addends = dynamic_value(object, DT_PLTREL) == DT_RELA;
        search_table(object, search, DT_JMPREL, DT_PLTRELSZ,
                     has_addends ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel)));
        search_table(object, search, DT_RELA, DT_RELASZ, sizeof(ElfW(Rela)));
        search_table(object, search, DT_REL, DT_RELSZ, sizeof(ElfW(Rel)));
    }
    return 0;
}

bool imports_replace(const void *inside, const char *name, AnyFunction replacement) {
    Search search = {(uintptr_t)inside, name, replacement, .is_found = false};
    dl_iterate_phdr(search_object, &search);
    return search.is_found;
}

void imports_replace_bound(const char *name, AnyFunction original, AnyFunction replacement) {
    dl_iterate_phdr(search_object, &(Search){0, name, replacement, .original = original});
}
