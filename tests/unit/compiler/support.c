#include "support.h"

#include <stdio.h>

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    Memory *counts = context;
    if (new_size > 0 && counts->allowed-- == 0) {
        return NULL;
    }
    counts->in_use += new_size - old_size;
    counts->peak = counts->in_use > counts->peak ? counts->in_use : counts->peak;
    if (new_size > 0) {
        return realloc(block, new_size);
    }
    free(block);
    return NULL;
}

Memory memory = {.allowed = -1};
Arena arena = {.allocate = allocate, .context = &memory};

static Memory result_memory = {.allowed = -1};
static Arena results = {.allocate = allocate, .context = &result_memory};

const char sample[] =
    "local limit <const>, name = 0x10, 'a\\z\r\n b\\u{20AC}\\065\\x41' --[==[ ]] \n\r ]==]\n"
    "local function walk(node, ...) -- to the end of the line\n"
    "  local guard <close> = nil\n"
    "  for key, value in pairs(node) do\n"
    "    if value ~= nil and not (key >= 1.5e3 or key <= .5) then break\n"
    "    elseif key == true then goto next else name = name .. [[\nlong]] end\n"
    "    ::next::\n"
    "  end\n"
    "  for index = 1, #node, 2 do node[index] = -index // limit >> 1 << 2 end\n"
    "  repeat local seen = function() return node end until seen() == false\n"
    "  while ... do node:visit { 1, [2] = 3; four = 123456789, ... } end\n"
    "  return walk(\"a string that is too long to count as a short one\")\n"
    "end";

void test_tear_down(void) {
    arena_release(&arena);
    arena_release(&results);
    ck_assert_uint_eq(memory.in_use, 0);
}

typedef struct Pieces {
    Bytes rest;
    size_t size;
} Pieces;

static const char *next_piece(void *context, size_t *size) {
    Pieces *pieces = context;
    *size = pieces->rest.size < pieces->size ? pieces->rest.size : pieces->size;
    pieces->rest.bytes += *size;
    pieces->rest.size -= *size;
    return pieces->rest.bytes - *size;
}

LoadResult load_pieces(Bytes chunk, size_t piece_size) {
    Input input = {.read = next_piece, .context = &(Pieces){chunk, piece_size}};
    if (input_peek(&input) == IMAGE_FIRST_BYTE) {
        return image_read(&arena, &input, "=s");
    }
    return compile_chunk(&arena, &input, "=s", "s", 0);
}

LoadResult load_text(const char *text) {
    return load_pieces((Bytes){(char *)text, strlen(text)}, SIZE_MAX);
}

FunctionImage *compile(const char *text) {
    LoadResult result = load_text(text);
    ck_assert_msg(result.status == LOAD_OK, "%s", result.message);
    return result.main;
}

/* Closes a memory stream, and moves what it holds to where the test need not free it. */
static Bytes keep(FILE *stream, const Bytes *written) {
    fclose(stream);
    Bytes kept = {arena_allocate(&results, written->size + 1), written->size};
    memcpy(kept.bytes, written->bytes, written->size + 1);
    free(written->bytes);
    return kept;
}

static int write_to_stream(void *stream, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) != size;
}

Bytes dump(const FunctionImage *image, bool strip) {
    Bytes written;
    FILE *stream = open_memstream(&written.bytes, &written.size);
    ck_assert_int_eq(image_write(image, strip, write_to_stream, stream), 0);
    return keep(stream, &written);
}

static bool find_constant(const void *context, int index, ImageConstant *constant,
                          ImageString *string) {
    (void)string;
    *constant = ((const FunctionImage *)context)->constants[index];
    return true;
}

static const char *find_upvalue(const void *context, int index) {
    return ((const FunctionImage *)context)->upvalues[index].name->bytes;
}

const char *disassembly(const FunctionImage *image) {
    Bytes written;
    FILE *stream = open_memstream(&written.bytes, &written.size);
    ImageNames names = {find_constant, find_upvalue, image};
    for (int position = 0; position < image->instruction_count; position++) {
        char text[64];
        image_disassemble(image->instructions, position, &names, text, sizeof text);
        fprintf(stream, "%s%s", position ? " | " : "", text);
    }
    return keep(stream, &written).bytes;
}

const char *repeat(const char *head, const char *item, int count, const char *tail) {
    Bytes written;
    FILE *stream = open_memstream(&written.bytes, &written.size);
    fputs(head, stream);
    for (int number = 1; number <= count; number++) {
        fprintf(stream, item, number);
    }
    fputs(tail, stream);
    return keep(stream, &written).bytes;
}
