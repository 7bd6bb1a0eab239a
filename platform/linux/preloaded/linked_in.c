/* Hears of the states of a Lua that is linked into the program, whose calls do not pass the loader.
 *
 * Every Lua opens its standard libraries from a table of names and functions, so the string
 * library's entry is pointed to a wrapper. That works on any processor. But a compiler may unroll
 * that table, and a host may open libraries one by one. So where direct calls can be redirected,
 * those that make a state are too. It does no harm to hear of a state twice.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/call_sites.h"
#include "platform/linux/preloaded/modules.h"

enum {
    /* No call instruction is longer. */
    LONGEST_CALL = 16,
};

static int (*open_string)(void *state);
static void *(*new_state)(void *allocate, void *data, unsigned seed);
static void *(*new_default_state)(void);

static void *offer(void *state) {
    if (state) {
        modules_offer_state(state, (const void *)open_string);
    }
    return state;
}

static int wrap_open_string(void *state) {
    return open_string(offer(state));
}

static void *wrap_new_state(void *allocate, void *data, unsigned seed) {
    return offer(new_state(allocate, data, seed));
}

static void *wrap_new_default_state(void) {
    return offer(new_default_state());
}

static const ElfW(Phdr) *
    find_segment(const struct dl_phdr_info *object, unsigned type, uintptr_t address) {
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        if (segment->p_type == type &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
}

/* ---- The table of libraries ---- */

/* The loader protects only the whole pages of the part that is read-only after relocation. */
static void replace_word(const struct dl_phdr_info *object, const ElfW(Phdr) * segment,
                         uintptr_t *word) {
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t page = (uintptr_t)word - (uintptr_t)word % page_size;
    bool is_writable =
        (segment->p_flags & PF_W) && !find_segment(object, PT_GNU_RELRO, page + page_size - 1);
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (is_writable || mprotect((void *)page, page_size, protection | PROT_WRITE) == 0) {
        *word = (uintptr_t)wrap_open_string;
    }
    if (!is_writable) {
        mprotect((void *)page, page_size, protection);
    }
}

static bool is_library_name(const struct dl_phdr_info *object, uintptr_t address) {
    static const char name[] = "string";
    return find_segment(object, PT_LOAD, address) &&
           find_segment(object, PT_LOAD, address + sizeof name - 1) &&
           memcmp((const void *)address, name, sizeof name) == 0;
}

static void wrap_entries(const struct dl_phdr_info *object, const ElfW(Phdr) * segment) {
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    uintptr_t *words = (uintptr_t *)(start + -start % sizeof *words);
    for (size_t index = 1; (uintptr_t)(words + index + 1) <= start + segment->p_filesz; index++) {
        if (words[index] == (uintptr_t)open_string && is_library_name(object, words[index - 1])) {
            replace_word(object, segment, &words[index]);
        }
    }
}

/* ---- Direct calls ---- */

/* Other bytes would have to match a whole call, with its exact distance, to be taken for one. */
static void wrap_calls(const struct dl_phdr_info *object, const ElfW(Phdr) * segment) {
    const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
    for (size_t offset = LONGEST_CALL; offset < segment->p_filesz; offset++) {
        const void *site = start + offset;
        AnyFunction target = call_site_target(site);
        if (target && target == (AnyFunction)new_state) {
            call_sites_redirect(&site, 1, (AnyFunction)wrap_new_state);
        } else if (target && target == (AnyFunction)new_default_state) {
            call_sites_redirect(&site, 1, (AnyFunction)wrap_new_default_state);
        }
    }
}

/* In an object that can be loaded anywhere, only the writable segments hold addresses. */
static int search_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size;
    (void)unused;
    if (!find_segment(object, PT_LOAD, (uintptr_t)open_string)) {
        return 0;
    }
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        unsigned flags =
            segment->p_type == PT_LOAD && (segment->p_flags & PF_R) ? segment->p_flags : 0;
        if ((flags & PF_W) || (flags && object->dlpi_addr == 0)) {
            wrap_entries(object, segment);
        }
        if (flags & PF_X) {
            wrap_calls(object, segment);
        }
    }
    return 1;
}

/* This is all that runs in a process that has no Lua. */
__attribute__((constructor)) static void wrap_linked_lua(void) {
    int saved = errno;
    void *found = modules_prepare() ? dlsym(RTLD_DEFAULT, "luaopen_string") : NULL;
    if (found && !modules_is_own_vm(found)) {
        open_string = (__typeof__(open_string))found;
        new_state = (__typeof__(new_state))modules_find_beside(found, "lua_newstate");
        new_default_state =
            (__typeof__(new_default_state))modules_find_beside(found, "luaL_newstate");
        dl_iterate_phdr(search_object, NULL);
    }
    dlerror();
    errno = saved;
}
