/* Writing and reading binary chunks. tests/generator exchanges them with the real Lua. */
#include "support.h"

/* What luac 5.4.8 makes of `return 1.5, "hi"` in a chunk named "=s". */
static const char from_luac[] =
    "\x1B\x4C\x75\x61\x54\x00\x19\x93\x0D\x0A\x1A\x0A\x04\x08\x08\x78\x56\x00\x00\x00\x00\x00"
    "\x00\x00\x00\x00\x00\x00\x28\x77\x40\x01\x83\x3D\x73\x80\x80\x00\x01\x02\x85\x51\x00\x00"
    "\x00\x03\x00\x00\x00\x83\x80\x00\x00\x46\x00\x03\x01\x46\x00\x01\x01\x82\x13\x00\x00\x00"
    "\x00\x00\x00\xF8\x3F\x04\x83\x68\x69\x81\x01\x00\x00\x80\x85\x01\x00\x00\x00\x00\x80\x80"
    "\x81\x85\x5F\x45\x4E\x56";

static Bytes luac_chunk(void) {
    static char copy[sizeof from_luac];
    return (Bytes){memcpy(copy, from_luac, sizeof copy), sizeof copy - 1};
}

static void assert_same(Bytes actual, Bytes expected) {
    ck_assert_uint_eq(actual.size, expected.size);
    ck_assert_mem_eq(actual.bytes, expected.bytes, expected.size);
}

TEST(a_dump_has_the_bytes_that_luac_writes) {
    assert_same(dump(compile("return 1.5, \"hi\""), false), luac_chunk());
}

TEST_EACH(reading_undoes_writing, 4) {
    bool strip = iteration & 1;
    /* Far jumps in lines, and long runs on one, both need absolute line entries. */
    Bytes chunk = dump(compile(repeat(repeat(sample, "\n", 300, ""), "x = %d.5 ", 300, "")), strip);
    LoadResult result = load_pieces(chunk, iteration & 2 ? 1 : SIZE_MAX);
    ck_assert_int_eq(result.status, LOAD_OK);
    assert_same(dump(result.main, strip), chunk);
    const FunctionImage *child = result.main->children[0];
    ck_assert_ptr_eq(child->source, result.main->source);
    ck_assert(strip ? !child->source && !child->lines && !child->upvalues[0].name
                    : result.main->lines[result.main->instruction_count - 1] == 316);
}

TEST(every_prefix_of_a_chunk_is_truncated) {
    Bytes chunk = dump(compile(sample), false);
    while (--chunk.size > 0) {
        ck_assert_str_eq(load_pieces(chunk, 7).message, "s: bad binary format (truncated chunk)");
    }
}

static const struct {
    int offset;
    char byte;
    const char *reason;
} faults[] = {
    {1, 'J', "(not a binary chunk)"},
    {4, 0x53, "(version mismatch)"},
    {5, 1, "(format mismatch)"},
    {8, '\n', "(corrupted chunk)"},
    {12, 8, "(Instruction size mismatch)"},
    {13, 4, "(lua_Integer size mismatch)"},
    {14, 4, "(lua_Number size mismatch)"},
    {15, 0, "(integer format mismatch)"},
    {30, 0, "(float format mismatch)"},
    {40, '\x80', "(function without instructions)"},
    {41, 0x7F, "(unknown instruction)"},
    {62, 9, "(unknown type of constant)"},
    {72, '\x80', "(bad format for constant string)"},
    {80, '\x84', "(bad line information)"},
    {81, '\x80', "(bad line information)"},
};

TEST(a_foreign_or_damaged_chunk_is_refused_with_the_reason) {
    for (int index = 0; index < COUNT(faults); index++) {
        Bytes chunk = luac_chunk();
        chunk.bytes[faults[index].offset] = faults[index].byte;
        LoadResult result = load_pieces(chunk, SIZE_MAX);
        ck_assert_int_eq(result.status, LOAD_BAD_SYNTAX);
        ck_assert_contains(result.message, faults[index].reason);
    }
}

TEST(a_wrong_count_costs_no_memory) {
    Bytes chunk = dump(compile(sample), false);
    for (size_t offset = 1; offset + 5 <= chunk.size; offset++) {
        char saved[5];
        memcpy(saved, chunk.bytes + offset, sizeof saved);
        memcpy(chunk.bytes + offset, (const char[]){3, 0x7F, 0x7F, 0x7F, '\xFF'}, sizeof saved);
        arena_release(&arena);
        load_pieces(chunk, SIZE_MAX);
        memcpy(chunk.bytes + offset, saved, sizeof saved);
    }
    ck_assert_uint_lt(memory.peak, 100000);
}

TEST(functions_cannot_nest_without_end) {
    FunctionImage functions[IMAGE_MAX_NESTING];
    FunctionImage *links[IMAGE_MAX_NESTING];
    for (int depth = 0; depth < IMAGE_MAX_NESTING; depth++) {
        links[depth] = &functions[depth];
        functions[depth] = *compile("");
        functions[depth].children = depth ? &links[depth - 1] : NULL;
        functions[depth].child_count = depth > 0;
    }
    ck_assert_int_eq(load_pieces(dump(links[IMAGE_MAX_NESTING - 2], true), SIZE_MAX).status,
                     LOAD_OK);
    ck_assert_contains(load_pieces(dump(links[IMAGE_MAX_NESTING - 1], true), SIZE_MAX).message,
                       "nested too deeply");
}

static int refuse(void *calls, const void *bytes, size_t size) {
    (void)bytes;
    (void)size;
    ++*(int *)calls;
    return 7;
}

TEST(a_failing_writer_is_not_called_again) {
    int calls = 0;
    ck_assert_int_eq(image_write(compile(repeat("", "x = %d ", 1000, "")), false, refuse, &calls),
                     7);
    ck_assert_int_eq(calls, 1);
}
