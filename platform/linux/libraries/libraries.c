#include "platform/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "library_list.h"

enum {
    MESSAGE_CAPACITY = 512,
    COPY_PATH_CAPACITY = 256,
    /* What the dynamic loader exits with when a library is missing. */
    EXIT_MISSING_LIBRARY = 127,
};

typedef struct Library {
    const char *path; /* Where the build found it. */
    const char *soname;
    size_t end; /* The index after its last function. */
} Library;

static const Library libraries[] = {LIBRARY_ROWS};
static const char *const names[] = {LIBRARY_FUNCTION_NAMES};

enum {
    LIBRARY_COUNT = sizeof libraries / sizeof *libraries,
    FUNCTION_COUNT = sizeof names / sizeof *names,
};

/* Each entry is written once, by load_first or load_second. */
static struct {
    void *handle;
    char why_missing[MESSAGE_CAPACITY];
    char why_shared[MESSAGE_CAPACITY];
} loaded[LIBRARY_COUNT];

/* A script that is never debugged needs only a few functions, so each is found at its first use. */
static void *_Atomic functions[FUNCTION_COUNT];

/* libuv keeps a pipe for signals, and closes its two numbers in every forked child and at exit. By
 * then they may be the host's. So the copy gets no fork handlers and no destructors. */
static int ignore_fork_handlers(void) {
    return 0;
}

static void edit_symbols(ElfW(Sym) * symbols, size_t count, const char *strings) {
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++) {
        const char *name = strings + symbol->st_name;
        if (strcmp(name, "__register_atfork") == 0 || strcmp(name, "pthread_atfork") == 0) {
            symbol->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
            symbol->st_shndx = SHN_ABS;
            symbol->st_value = (ElfW(Addr))ignore_fork_handlers;
        }
    }
}

/* Without a name, the copy is never given to a host that asks for the library. The tag that takes
 * the name's place keeps the copy's calls to its own functions inside it. */
static void edit_dynamic_section(ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SONAME) {
            entry->d_tag = DT_SYMBOLIC;
        } else if (entry->d_tag == DT_FINI_ARRAYSZ) {
            entry->d_un.d_val = 0;
        }
    }
}

static void edit_image(char *image) {
    const ElfW(Ehdr) *header = (ElfW(Ehdr) *)image;
    const ElfW(Shdr) *sections = (ElfW(Shdr) *)(image + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        void *content = image + section->sh_offset;
        if (section->sh_type == SHT_DYNAMIC) {
            edit_dynamic_section(content);
        } else if (section->sh_type == SHT_DYNSYM) {
            edit_symbols(content, section->sh_size / sizeof(ElfW(Sym)),
                         image + sections[section->sh_link].sh_offset);
        }
    }
}

static bool write_edited(int original, int copy) {
    struct stat status;
    if (fstat(original, &status) != 0) {
        return false;
    }
    size_t size = (size_t)status.st_size;
    char *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, original, 0);
    if (image == MAP_FAILED) {
        return false;
    }
    edit_image(image);
    bool is_written = write(copy, image, size) == status.st_size;
    munmap(image, size);
    return is_written;
}

/* The loader takes a path that it has seen before to mean the same library, and descriptors are
 * reused. So this pads the path with slashes until it is new. */
static void *open_copy(int copy) {
    char folder[COPY_PATH_CAPACITY / 2] = "/proc/self/fd//";
    char path[COPY_PATH_CAPACITY];
    for (size_t length = strlen(folder); length < sizeof folder - 1; folder[length++] = '/') {
        (void)snprintf(path, sizeof path, "%s%d", folder, copy);
        void *earlier = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
        if (!earlier) {
            break;
        }
        dlclose(earlier);
    }
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    struct link_map *map = NULL;
    /* A native debugger would open that path, and could hang on a pipe of its own. */
    if (library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0) {
        memcpy(map->l_name, "moonstep-copy", sizeof "moonstep-copy");
    }
    return library;
}

static void *load_copy(const char *path, char why_shared[MESSAGE_CAPACITY]) {
    int original = open(path, O_RDONLY | O_CLOEXEC);
    int copy = original < 0 ? -1 : memfd_create("moonstep-library", MFD_CLOEXEC);
    bool is_written = copy >= 0 && write_edited(original, copy);
    void *library = is_written ? open_copy(copy) : NULL;
    if (!library) {
        (void)snprintf(why_shared, MESSAGE_CAPACITY, "cannot load a private copy of %s: %s", path,
                       is_written ? dlerror() : strerror(errno));
    }
    close(original);
    close(copy);
    return library;
}

static void load(int number) {
    int saved_errno = errno;
    const Library *library = &libraries[number];
    bool is_where_built = access(library->path, R_OK) == 0;
    void *copy = is_where_built ? load_copy(library->path, loaded[number].why_shared) : NULL;
    void *shared = copy ? NULL : dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
    struct link_map *map = NULL;
    if (!copy && !shared) {
        (void)snprintf(loaded[number].why_missing, MESSAGE_CAPACITY, "%s", dlerror());
    } else if (!is_where_built && dlinfo(shared, RTLD_DI_LINKMAP, (void *)&map) == 0 &&
               (copy = load_copy(map->l_name, loaded[number].why_shared))) {
        dlclose(shared);
    }
    loaded[number].handle = copy ? copy : shared;
    errno = saved_errno;
}

static void load_first(void) {
    load(0);
}

static void load_second(void) {
    load(1);
}

static int library_of(int index) {
    _Static_assert(LIBRARY_COUNT == 2, "pthread_once needs a function for each library");
    return (size_t)index >= libraries[0].end;
}

static void *find_function(int index) {
    static pthread_once_t onces[] = {PTHREAD_ONCE_INIT, PTHREAD_ONCE_INIT};
    int number = library_of(index);
    pthread_once(&onces[number], number == 0 ? load_first : load_second);
    void *handle = loaded[number].handle;
    void *function = handle ? dlsym(handle, names[index]) : NULL;
    functions[index] = function;
    return function;
}

/* Afterwards no call takes the loader's lock, which a thread that waits for ours may hold. */
static void find_all_functions(void) {
    for (int index = 0; index < FUNCTION_COUNT; index++) {
        find_function(index);
    }
}

const char *libraries_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_all_functions);
    const char *why = loaded[loaded[0].why_missing[0] ? 0 : 1].why_missing;
    return why[0] ? why : NULL;
}

const char *libraries_why_shared(void) {
    libraries_load();
    const char *why = loaded[loaded[0].why_shared[0] ? 0 : 1].why_shared;
    return why[0] ? why : NULL;
}

void *libraries_function(int index) {
    void *function = functions[index];
    if (!function && !(function = find_function(index))) {
        const char *why = loaded[library_of(index)].why_missing;
        (void)fprintf(stderr, "moonstep: cannot find %s: %s\n", names[index],
                      why[0] ? why : "its library is too old");
        _exit(EXIT_MISSING_LIBRARY);
    }
    return function;
}
