#include "platform/self.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static bool is_loader_option(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

/* Of the options with which glibc's or musl's loader goes on to run a program. */
static bool takes_value(const char *option) {
    return option[2] != '\0' && !strchr(option, '=') && strcmp(option, "--inhibit-cache") != 0;
}

void self_visit_arguments(void (*visit)(void *context, const char *word), void *context) {
    FILE *words = fopen("/proc/self/cmdline", "re");
    if (!words) {
        return;
    }
    char *word = NULL;
    size_t capacity = 0;
    /* The kernel gives no loader's address when the loader itself is the command. */
    bool is_loaders = getauxval(AT_BASE) == 0;
    bool skips = is_loaders;
    while (getdelim(&word, &capacity, '\0', words) > 0) {
        is_loaders = is_loaders && (skips || is_loader_option(word));
        skips = is_loaders && !skips && takes_value(word);
        if (!is_loaders) {
            visit(context, word);
        }
    }
    free(word);
    (void)fclose(words);
}

bool self_is_in_image(const void *address) {
    Dl_info unused;
    return dladdr(address, &unused) != 0;
}

typedef struct ProgramSearch {
    bool (*matches)(const char *segment, size_t size, const void *wanted);
    const void *wanted;
    unsigned unwanted_flags;
    bool is_found;
} ProgramSearch;

/* The first object is the program, even where AT_ENTRY is the loader's. */
static int search_program(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    ProgramSearch *search = context;
    for (int index = 0; index < object->dlpi_phnum && !search->is_found; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        search->is_found = segment->p_type == PT_LOAD && (segment->p_flags & PF_R) &&
                           !(segment->p_flags & search->unwanted_flags) &&
                           search->matches((const char *)(object->dlpi_addr + segment->p_vaddr),
                                           segment->p_memsz, search->wanted);
    }
    return 1;
}

static bool has_address(const char *segment, size_t size, const void *address) {
    return (uintptr_t)address - (uintptr_t)segment < size;
}

bool self_is_in_program(const void *address) {
    ProgramSearch search = {.matches = has_address, .wanted = address};
    dl_iterate_phdr(search_program, &search);
    return search.is_found;
}

/* It reads the gaps between constants too, which AddressSanitizer forbids, also to memmem. */
__attribute__((no_sanitize("address"))) static bool has_text(const char *segment, size_t size,
                                                             const void *wanted) {
    const char *text = wanted;
    size_t length = strlen(text);
    for (const char *start = segment; start + length <= segment + size; start++) {
        size_t same = 0;
        while (same < length && start[same] == text[same]) {
            same++;
        }
        if (same == length && start != text) {
            return true;
        }
    }
    return false;
}

bool self_program_has_text(const char *text) {
    ProgramSearch search = {.matches = has_text, .wanted = text, .unwanted_flags = PF_W};
    dl_iterate_phdr(search_program, &search);
    return search.is_found;
}
