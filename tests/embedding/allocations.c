/* A library to preload, which counts what is live on the C heap. Unlike resident memory, that does
 * not depend on the allocator's mood. The counters are in the file that ALLOCATIONS_FILE names, so
 * a test can read them at any moment. Through the same file it can make allocations fail. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* These are declared here, since the system's headers give their parameters reserved names. */
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *aligned_alloc(size_t alignment, size_t size);
int posix_memalign(void **block, size_t alignment, size_t size);
void *realloc(void *block, size_t size);
void free(void *block);
size_t malloc_usable_size(void *block);
char *getenv(const char *name);

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);

typedef struct Counters {
    _Atomic int64_t blocks;
    _Atomic int64_t bytes;
    _Atomic int64_t peak_bytes;
    _Atomic int64_t successes_left; /* After so many, */
    _Atomic int64_t failures_left;  /* so many fail. */
} Counters;

static Counters *counters = &(Counters){0};

__attribute__((constructor)) static void share_counters(void) {
    int file = open(getenv("ALLOCATIONS_FILE"), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (ftruncate(file, sizeof *counters) != 0) {
        _exit(1);
    }
    counters = mmap(NULL, sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static void *tally(void *block, int sign) {
    if (block) {
        counters->blocks += sign;
        counters->bytes += sign * (int64_t)malloc_usable_size(block);
        int64_t bytes = counters->bytes;
        if (bytes > counters->peak_bytes) {
            counters->peak_bytes = bytes;
        }
    }
    return block;
}

static bool must_fail(void) {
    if (counters->failures_left <= 0 || counters->successes_left-- > 0) {
        return false;
    }
    counters->failures_left--;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return must_fail() ? NULL : tally(__libc_malloc(size), 1);
}

void *calloc(size_t count, size_t size) {
    return must_fail() ? NULL : tally(__libc_calloc(count, size), 1);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return tally(__libc_memalign(alignment, size), 1);
}

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size) {
    if (size > 0 && must_fail()) {
        return NULL;
    }
    void *moved = __libc_realloc(tally(block, -1), size);
    tally(moved || size == 0 ? moved : block, 1);
    return moved;
}

void free(void *block) {
    __libc_free(tally(block, -1));
}
