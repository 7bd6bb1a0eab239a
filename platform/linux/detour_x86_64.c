/* A jump over a function's first bytes would cover several instructions, and a thread could be
 * between two of them. So the jump replaces the first one that is long enough. It leads to code
 * that undoes the short ones before it, which only save registers and make a frame.
 */
#include "platform/detour.h"

#include <string.h>

#include "platform/linux/code_pages.h"

enum {
    SHORT_LIMIT = 16,
    CODE_SIZE = 256,
    JUMP_SIZE = 5,

    RSP = 4,
    RDI = 7, /* It holds the argument. */

    /* A prefix, and its bits: 64-bit operands, and the fourth bit of each register's number. */
    REX = 0x40,
    REX_WIDE = 0x08,
    REX_FIRST = 0x04,
    REX_SECOND = 0x01,

    XOR = 0x31,
    PUSH = 0x50, /* These three have a register in their low bits. */
    POP = 0x58,
    MOVE_NUMBER = 0xb8,
    MOVE = 0x89,
    LOAD_ADDRESS = 0x8d,
    CALL = 0xe8,
    JUMP = 0xe9,
};

typedef struct MachineCode {
    unsigned char bytes[CODE_SIZE];
    size_t size;
} MachineCode;

static void emit(MachineCode *code, const void *bytes, size_t size) {
    memcpy(code->bytes + code->size, bytes, size);
    code->size += size;
}

#define EMIT(code, ...) \
    emit(code, (unsigned char[]){__VA_ARGS__}, sizeof((unsigned char[]){__VA_ARGS__}))

static void emit_word(MachineCode *code, uintptr_t word) {
    emit(code, &word, sizeof word);
}

static void emit_jump(MachineCode *code, uintptr_t target) {
    EMIT(code, 0xff, 0x25, 0, 0, 0, 0); /* jmp through the next word */
    emit_word(code, target);
}

static void emit_first(MachineCode *code, const unsigned char *bytes, size_t size) {
    memmove(code->bytes + size, code->bytes, code->size);
    memcpy(code->bytes, bytes, size);
    code->size += size;
}

static unsigned prefix_of(const unsigned char *instruction) {
    return (instruction[0] & 0xf0) == REX ? instruction[0] : 0;
}

/* Gives the size of a short instruction, or 0 for any other. What undoes it goes before `undoing`.
 * A register that it overwrites either has been pushed, or is one that no caller expects back. */
static size_t read_short(const unsigned char *instruction, MachineCode *undoing) {
    unsigned prefix = prefix_of(instruction);
    const unsigned char *body = instruction + (prefix != 0);
    if (memcmp(instruction, "\xf3\x0f\x1e\xfa", 4) == 0) { /* endbr64 */
        return 4;
    }
    if (memcmp(instruction, "\x48\x83\xec", 3) == 0) { /* sub rsp, undone by add rsp */
        emit_first(undoing, (unsigned char[]){0x48, 0x83, 0xc4, instruction[3]}, 4);
        return 4;
    }
    if ((body[0] & ~7) == PUSH) {
        emit_first(undoing, (unsigned char[]){REX | prefix, POP | (body[0] & 7)}, 2);
        return (size_t)(body + 1 - instruction);
    }
    unsigned target = (body[1] & 7U) | (prefix & REX_SECOND ? 8 : 0);
    bool is_between_registers = (body[0] == MOVE || body[0] == XOR) && body[1] >> 6 == 3;
    return is_between_registers && target != RSP && target != RDI ? (size_t)(body + 2 - instruction)
                                                                  : 0;
}

/* The address that the last four bytes of an instruction lead to. */
static uintptr_t target_of(const unsigned char *end) {
    int32_t distance;
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return (uintptr_t)end + (uintptr_t)distance;
}

/* Emits what does the work of a long instruction from anywhere, and goes on after it. */
static bool move_long(const unsigned char *instruction, MachineCode *code) {
    unsigned prefix = prefix_of(instruction);
    const unsigned char *body = instruction + (prefix != 0);
    const unsigned char *end;
    if (instruction[0] == CALL) {
        /* The callee returns to the function itself, where an unwinder knows the frame. */
        end = instruction + JUMP_SIZE;
        EMIT(code, 0xff, 0x35, 14, 0, 0, 0); /* push the word after the jump */
        emit_jump(code, target_of(end));
        emit_word(code, (uintptr_t)end);
        return true;
    }
    if (body[0] == LOAD_ADDRESS && (prefix & REX_WIDE) && (body[1] & 0xc7) == 0x05) {
        end = body + 6;
        EMIT(code, REX | REX_WIDE | (prefix & REX_FIRST ? REX_SECOND : 0),
             MOVE_NUMBER | (body[1] >> 3 & 7));
        emit_word(code, target_of(end));
    } else if ((body[0] & ~7) == MOVE_NUMBER && !(prefix & REX_WIDE)) {
        end = body + 5;
        emit(code, instruction, (size_t)(end - instruction));
    } else if (memcmp(instruction, "\x48\x81\xec", 3) == 0) { /* sub rsp, for a large frame */
        end = instruction + 7;
        emit(code, instruction, (size_t)(end - instruction));
    } else if (memcmp(instruction, "\x64\x48\x8b\x04\x25", 5) == 0) { /* the stack's canary */
        end = instruction + 9;
        emit(code, instruction, (size_t)(end - instruction));
    } else {
        return false;
    }
    emit_jump(code, (uintptr_t)end);
    return true;
}

/* A shadow stack refuses a return that no call has led to. Without one, rdssp does nothing. */
static bool has_shadow_stack(void) {
    uintptr_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

bool detour_install(AnyFunction function, AnyFunction replacement, void *context,
                    _Atomic AnyFunction *original) {
    const unsigned char *start = (const unsigned char *)function;
    const unsigned char *site = start;
    MachineCode code = {0};
    for (size_t count = 0, size = 1; count < SHORT_LIMIT && size > 0; count++) {
        size = read_short(site, &code);
        site += size;
    }
    EMIT(&code, 0x48, 0xbe); /* mov rsi */
    emit_word(&code, (uintptr_t)context);
    emit_jump(&code, (uintptr_t)replacement);

    size_t original_offset = code.size;
    emit(&code, start, (size_t)(site - start));
    uintptr_t added = !has_shadow_stack() && move_long(site, &code)
                          ? code_pages_add((uintptr_t)site, code.bytes, code.size)
                          : 0;
    if (!added) {
        return false;
    }
    *original = (AnyFunction)(added + original_offset);
    unsigned char jump[JUMP_SIZE] = {JUMP};
    int32_t distance = (int32_t)(added - (uintptr_t)site - JUMP_SIZE);
    memcpy(jump + 1, &distance, sizeof distance);
    return code_pages_change((uintptr_t)site, jump, sizeof jump);
}
