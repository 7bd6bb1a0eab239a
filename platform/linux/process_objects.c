/* It trusts nothing that it reads: a file or a process may hold anything. */
#include "platform/process_objects.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/linux/proc_files.h"
#include "platform/process_memory.h"

enum {
    SEGMENT_LIMIT = 32,
    DYNAMIC_ENTRY_LIMIT = 256,
    CHAIN_LIMIT = 1024,
    NAME_CAPACITY = 64,
};

struct LoadedObject {
    int pid;
    int file;      /* -1 if the process's memory is read in its place. */
    uint64_t bias; /* From the addresses in the file to those in the process. */
    Elf64_Phdr segments[SEGMENT_LIMIT];
    size_t segment_count;
    uint64_t symbols;
    uint64_t names;
    uint64_t gnu_hash;
    uint64_t hash;
};

static bool read_at(const LoadedObject *object, uint64_t address, uint64_t offset, void *bytes,
                    size_t size) {
    return object->file < 0 ? process_read(object->pid, address, bytes, size) == 0
                            : pread(object->file, bytes, size, (off_t)offset) == (ssize_t)size;
}

bool object_read(const LoadedObject *object, uint64_t address, void *bytes, size_t size) {
    for (size_t index = 0; index < object->segment_count; index++) {
        const Elf64_Phdr *segment = &object->segments[index];
        uint64_t distance = address - object->bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && distance < segment->p_filesz) {
            return read_at(object, address, segment->p_offset + distance, bytes, size);
        }
    }
    return false;
}

ObjectExtent object_extent(const LoadedObject *object) {
    ObjectExtent extent = {0};
    uint64_t sealed_end = 0;
    for (size_t index = 0; index < object->segment_count; index++) {
        const Elf64_Phdr *segment = &object->segments[index];
        uint64_t start = object->bias + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            sealed_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            extent.code_start = extent.code_start ? extent.code_start : start;
            extent.code_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            extent.data_end = start + segment->p_memsz;
        }
    }
    extent.data_end = extent.data_end > sealed_end ? extent.data_end : 0;
    return extent;
}

/* ---- Symbols ---- */

static uint32_t read_word(const LoadedObject *object, uint64_t table, uint64_t index) {
    uint32_t word = 0;
    return object_read(object, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static uint64_t address_if_named(const LoadedObject *object, uint32_t index, const char *name) {
    Elf64_Sym symbol;
    char actual[NAME_CAPACITY];
    size_t size = strlen(name) + 1;
    bool matches =
        size <= sizeof actual &&
        object_read(object, object->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
        symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC &&
        object_read(object, object->names + symbol.st_name, actual, size) &&
        memcmp(actual, name, size) == 0;
    return matches ? object->bias + symbol.st_value : 0;
}

static uint64_t find_by_gnu_hash(const LoadedObject *object, const char *name) {
    struct {
        uint32_t bucket_count;
        uint32_t first_symbol;
        uint32_t filter_words;
        uint32_t filter_shift;
    } header;
    if (!object_read(object, object->gnu_hash, &header, sizeof header) || !header.bucket_count) {
        return 0;
    }
    uint32_t hash = 5381;
    for (const char *byte = name; *byte; byte++) {
        hash = hash * 33 + (unsigned char)*byte;
    }
    uint64_t buckets = object->gnu_hash + sizeof header + header.filter_words * sizeof(uint64_t);
    uint32_t index = read_word(object, buckets, hash % header.bucket_count);
    for (int step = 0; index != 0 && step < CHAIN_LIMIT; step++, index++) {
        uint32_t entry =
            read_word(object, buckets, (uint64_t)header.bucket_count + index - header.first_symbol);
        uint64_t address = (entry | 1) == (hash | 1) ? address_if_named(object, index, name) : 0;
        if (address || (entry & 1)) {
            return address;
        }
    }
    return 0;
}

static uint64_t find_by_hash(const LoadedObject *object, const char *name) {
    uint32_t hash = 0;
    for (const char *byte = name; *byte; byte++) {
        hash = (hash << 4) + (unsigned char)*byte;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    uint64_t bucket_count = read_word(object, object->hash, 0);
    uint32_t index = bucket_count ? read_word(object, object->hash, 2 + hash % bucket_count) : 0;
    uint64_t address = 0;
    for (int step = 0; index != 0 && !address && step < CHAIN_LIMIT; step++) {
        address = address_if_named(object, index, name);
        index = read_word(object, object->hash, 2 + bucket_count + index);
    }
    return address;
}

uint64_t object_find_symbol(const LoadedObject *object, const char *name) {
    if (object->gnu_hash) {
        return find_by_gnu_hash(object, name);
    }
    return object->hash ? find_by_hash(object, name) : 0;
}

/* ---- Opening ---- */

/* glibc relocates these entries in place, and musl does not. */
static void read_dynamic_section(LoadedObject *object, const Elf64_Phdr *segment) {
    Elf64_Dyn entries[DYNAMIC_ENTRY_LIMIT];
    size_t size = segment->p_filesz < sizeof entries ? segment->p_filesz : sizeof entries;
    if (!object_read(object, object->bias + segment->p_vaddr, entries, size)) {
        return;
    }
    for (size_t index = 0; index < size / sizeof *entries && entries[index].d_tag; index++) {
        uint64_t value = entries[index].d_un.d_ptr;
        uint64_t address = value < object->bias ? value + object->bias : value;
        if (entries[index].d_tag == DT_SYMTAB) {
            object->symbols = address;
        } else if (entries[index].d_tag == DT_STRTAB) {
            object->names = address;
        } else if (entries[index].d_tag == DT_GNU_HASH) {
            object->gnu_hash = address;
        } else if (entries[index].d_tag == DT_HASH) {
            object->hash = address;
        }
    }
}

static bool read_headers(LoadedObject *object, uint64_t start) {
    Elf64_Ehdr header;
    if (!read_at(object, start, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > SEGMENT_LIMIT ||
        !read_at(object, start + header.e_phoff, header.e_phoff, object->segments,
                 header.e_phnum * sizeof(Elf64_Phdr))) {
        return false;
    }
    object->segment_count = header.e_phnum;
    for (size_t index = object->segment_count; index-- > 0;) {
        const Elf64_Phdr *segment = &object->segments[index];
        if (segment->p_type == PT_LOAD) {
            object->bias = start - (segment->p_vaddr - segment->p_offset);
        }
    }
    for (size_t index = 0; index < object->segment_count; index++) {
        if (object->segments[index].p_type == PT_DYNAMIC) {
            read_dynamic_section(object, &object->segments[index]);
        }
    }
    return true;
}

/* The path may lead to a newer file by now, or to a device, which must not be opened. */
static int open_file(int pid, const MemoryRegion *region) {
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "root%s", region->path);
    int place = proc_open(pid, name, O_PATH);
    if (place < 0) {
        return -1;
    }
    struct stat status;
    (void)snprintf(name, sizeof name, "/proc/thread-self/fd/%d", place);
    int file =
        fstat(place, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == region->inode
            ? open(name, O_RDONLY | O_CLOEXEC)
            : -1;
    close(place);
    return file;
}

typedef struct ObjectWalk {
    int pid;
    void (*visit)(void *context, const LoadedObject *object);
    void *context;
    uint64_t inode; /* Of the last file whose start is mapped, until its code has been seen. */
    uint64_t start;
} ObjectWalk;

static void look_at_region(void *context, const MemoryRegion *region) {
    ObjectWalk *walk = context;
    if (region->inode == 0 || region->is_shared) {
        return;
    }
    /* A linker may put several segments in the first page of the file. */
    if (region->file_offset == 0 && region->inode != walk->inode) {
        walk->inode = region->inode;
        walk->start = region->start;
    }
    if (region->inode != walk->inode || !region->is_executable) {
        return;
    }
    walk->inode = 0;
    LoadedObject object = {.pid = walk->pid, .file = open_file(walk->pid, region)};
    if (read_headers(&object, walk->start)) {
        walk->visit(walk->context, &object);
    }
    if (object.file >= 0) {
        close(object.file);
    }
}

int process_visit_objects(int pid, void (*visit)(void *context, const LoadedObject *object),
                          void *context) {
    return process_visit_regions(pid, look_at_region,
                                 &(ObjectWalk){.pid = pid, .visit = visit, .context = context});
}
