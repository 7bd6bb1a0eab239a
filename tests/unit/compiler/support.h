/* Loads chunks into an arena whose memory is counted, and must all be back when a test ends. */
#ifndef MOONSTEP_TESTS_COMPILER_SUPPORT_H
#define MOONSTEP_TESTS_COMPILER_SUPPORT_H

#include "compiler/compiler.h"
#include "test.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Bytes {
    char *bytes;
    size_t size;
} Bytes;

typedef struct Memory {
    size_t in_use;
    size_t peak;
    long allowed; /* Allocations left before one fails; negative for no limit. */
} Memory;

extern Memory memory;
extern Arena arena;

/* A program that uses every kind of statement and token. */
extern const char sample[];

/* Loads text or a binary chunk named "=s", from pieces of at most `piece_size` bytes. */
LoadResult load_pieces(Bytes chunk, size_t piece_size);
LoadResult load_text(const char *text);
FunctionImage *compile(const char *text);

/* The results of these live until the test ends. */
Bytes dump(const FunctionImage *image, bool strip);
const char *disassembly(const FunctionImage *image);

/* `head`, `count` times `item` with any %d replaced by its number, and `tail`. */
const char *repeat(const char *head, const char *item, int count, const char *tail);

#endif
