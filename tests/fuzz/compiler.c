/* Any bytes as a chunk, text or binary. How the input is split must not change the outcome, a dump
 * must read back as itself, and compiled code must stay inside its frame and its tables. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/compiler.h"

typedef struct Bytes {
    char *bytes;
    size_t size;
} Bytes;

typedef struct Pieces {
    Bytes rest;
    size_t size;
    char *current;
} Pieces;

static void *allocate(void *context, void *block, size_t old_size, size_t new_size) {
    (void)context;
    (void)old_size;
    if (new_size > 0) {
        return realloc(block, new_size);
    }
    free(block);
    return NULL;
}

/* Each piece is a copy of the exact size, so that the sanitizer sees any stray or late read. */
static const char *next_piece(void *context, size_t *size) {
    Pieces *pieces = context;
    *size = pieces->rest.size < pieces->size ? pieces->rest.size : pieces->size;
    free(pieces->current);
    pieces->current = *size ? memcpy(malloc(*size), pieces->rest.bytes, *size) : NULL;
    pieces->rest.bytes += *size;
    pieces->rest.size -= *size;
    return pieces->current;
}

static void check_operand(const FunctionImage *image, OperandKind kind, int value) {
    assert(kind != OPERAND_REGISTER || value < image->frame_size);
    assert(kind != OPERAND_CONSTANT || value < image->constant_count);
    assert(kind != OPERAND_UPVALUE || value < image->upvalue_count);
}

static void check_instruction(const FunctionImage *image, int position) {
    Instruction instruction = image->instructions[position];
    Opcode opcode = instruction_opcode(instruction);
    const OpcodeInfo *info = &opcode_info[opcode];
    OperandKind either = instruction_k(instruction) ? OPERAND_CONSTANT : OPERAND_REGISTER;
    if (opcode != OP_RETURN || instruction_b(instruction) != 1) {
        check_operand(image, info->a, instruction_a(instruction));
    }
    check_operand(image, info->b,
                  info->format == FORMAT_ABX ? instruction_bx(instruction)
                                             : instruction_b(instruction));
    check_operand(image, info->c == OPERAND_EITHER ? either : info->c, instruction_c(instruction));
    int target = instruction_target(instruction, position);
    assert(target < image->instruction_count && (opcode != OP_JMP || target >= 0));
    assert(!opcode_is_test(opcode) ||
           instruction_opcode(image->instructions[position + 1]) == OP_JMP);
    assert(image->lines[position] > 0);
}

static void check_code(const FunctionImage *image) {
    for (int position = 0; position < image->instruction_count; position++) {
        check_instruction(image, position);
    }
    for (const ImageLocal *local = image->locals;
         image->locals && local < image->locals + image->local_count; local++) {
        assert(local->start <= local->end && local->end <= image->instruction_count);
    }
    for (int index = 0; index < image->child_count; index++) {
        check_code(image->children[index]);
    }
}

static int write_to_stream(void *stream, const void *bytes, size_t size) {
    return fwrite(bytes, 1, size, stream) != size;
}

/* The dump of a chunk, or else its error message. */
static Bytes load(Bytes chunk, size_t piece_size) {
    Arena arena = {.allocate = allocate};
    Pieces pieces = {.rest = chunk, .size = piece_size};
    Input input = {.read = next_piece, .context = &pieces};
    bool is_binary = input_peek(&input) == IMAGE_FIRST_BYTE;
    LoadResult result =
        is_binary ? image_read(&arena, &input, "=s") : compile_chunk(&arena, &input, "=s", "s", 0);
    assert(result.status != LOAD_NO_MEMORY);
    if (result.status == LOAD_OK && !is_binary) {
        check_code(result.main);
    }

    Bytes outcome;
    FILE *stream = open_memstream(&outcome.bytes, &outcome.size);
    if (result.status == LOAD_OK) {
        image_write(result.main, false, write_to_stream, stream);
    } else {
        fputs(result.message, stream);
    }
    fclose(stream);
    free(pieces.current);
    arena_release(&arena);
    return outcome;
}

static void expect_outcome(Bytes chunk, size_t piece_size, Bytes expected) {
    Bytes actual = load(chunk, piece_size);
    assert(actual.size == expected.size && memcmp(actual.bytes, expected.bytes, actual.size) == 0);
    free(actual.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes chunk = {(char *)data, size};
    Bytes outcome = load(chunk, SIZE_MAX);
    expect_outcome(chunk, size % 16 + 1, outcome);
    if (outcome.bytes[0] == IMAGE_FIRST_BYTE) {
        expect_outcome(outcome, SIZE_MAX, outcome);
    }
    free(outcome.bytes);
    return 0;
}
