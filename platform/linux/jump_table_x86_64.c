#include "platform/jump_table.h"

#include <assert.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

enum {
    PAGE_BYTES = 4096,
    CALLER_LIMIT = 8,
    REFERENCE_LIMIT = 256,
    FILTER_SLOTS = 1 << 16,
    ENTRY_BYTES = 16,
    FILTER_BYTES = 64,
    RAX = 0,
    RBX = 3,
    RSP = 4,
    RBP = 5,
    R12 = 12,
};

/* The instructions that are watched for one opcode lie between these. */
typedef struct Range {
    _Atomic uint32_t low;
    _Atomic uint32_t high;
} Range;

/* It lies within reach of a 32-bit offset from the interpreter, and is never unmapped. No page of
 * it is both writable and executable. */
typedef struct Stubs {
    _Alignas(PAGE_BYTES) unsigned char entries[JUMP_TABLE_LIMIT][ENTRY_BYTES];
    _Alignas(PAGE_BYTES) unsigned char filters[JUMP_TABLE_LIMIT][FILTER_BYTES];
    _Alignas(PAGE_BYTES) Range ranges[JUMP_TABLE_LIMIT];
    void (*save_registers)(void);
    atomic_uchar *slots_address;
    atomic_uchar slots[FILTER_SLOTS]; /* Watches by position. A count that fills up stays so. */
} Stubs;

/* Its entries are offsets from its start if they have 4 bytes, and addresses if they have 8. */
typedef struct Table {
    char *start;
    size_t width;
    size_t count;
} Table;

static Table table;
static int table_protection;
static Stubs *stubs;
static JumpTableHandler arrival_handler;
static uintptr_t originals[JUMP_TABLE_LIMIT];
static size_t watch_counts[JUMP_TABLE_LIMIT];

int machine_stack_register(void) {
    return RSP;
}

bool machine_register_is_preserved(int number) {
    return number == RBX || number == RBP || number >= R12;
}

/* ---- Finding the table ---- */

typedef struct Segment {
    uintptr_t start;
    size_t size;
    int protection; /* 0 unless one segment of an image holds all of it. */
} Segment;

static int find_segment(struct dl_phdr_info *image, size_t size, void *context) {
    (void)size;
    Segment *wanted = context;
    bool is_sealed = false;
    for (size_t index = 0; index < image->dlpi_phnum; index++) {
        const ElfW(Phdr) *header = &image->dlpi_phdr[index];
        size_t offset = wanted->start - image->dlpi_addr - header->p_vaddr;
        if (offset >= header->p_memsz || wanted->size > header->p_memsz - offset) {
            continue;
        }
        if (header->p_type == PT_LOAD) {
            wanted->protection = (header->p_flags & PF_R ? PROT_READ : 0) |
                                 (header->p_flags & PF_W ? PROT_WRITE : 0) |
                                 (header->p_flags & PF_X ? PROT_EXEC : 0);
        } else if (header->p_type == PT_GNU_RELRO) {
            /* The loader leaves its last page writable if that is not full. */
            uintptr_t end = image->dlpi_addr + header->p_vaddr + header->p_memsz;
            is_sealed = wanted->start + wanted->size <= end - end % PAGE_BYTES;
        }
    }
    wanted->protection &= is_sealed ? ~PROT_WRITE : ~0;
    return wanted->protection != 0;
}

static int protection_of(uintptr_t start, size_t size) {
    Segment segment = {start, size, 0};
    dl_iterate_phdr(find_segment, &segment);
    return segment.protection;
}

static uintptr_t read_entry(const Table *subject, size_t index) {
    if (subject->width == sizeof(int32_t)) {
        return (uintptr_t)subject->start + (uintptr_t)((const int32_t *)subject->start)[index];
    }
    return ((const uintptr_t *)subject->start)[index];
}

/* The unwinder takes it for a return address, and looks at the byte before. */
static bool is_in_function(uintptr_t address, uintptr_t function) {
    return (uintptr_t)_Unwind_FindEnclosingFunction((void *)(address + 1)) == function;
}

/* The compiler may have moved a few cold handlers out of the function. */
static bool is_table_of(const Table *candidate, uintptr_t function, size_t function_size) {
    if ((uintptr_t)candidate->start % candidate->width != 0 ||
        !(protection_of((uintptr_t)candidate->start, candidate->width * candidate->count) &
          PROT_READ)) {
        return false;
    }
    size_t inside = 0;
    for (size_t index = 0; index < candidate->count; index++) {
        uintptr_t target = read_entry(candidate, index);
        if (target - function < function_size) {
            inside++;
        } else if (!(protection_of(target, 1) & PROT_EXEC)) {
            return false;
        }
    }
    return inside >= candidate->count - candidate->count / 8;
}

/* What `lea reg, [rip + offset]` names, or `jmp` or `mov` with `[address + reg * 8]`. Else 0. */
static uintptr_t reference_at(const unsigned char *code) {
    int32_t operand;
    memcpy(&operand, code + 3, sizeof operand);
    if ((code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 0x05) {
        return (uintptr_t)code + 3 + sizeof operand + (uintptr_t)operand;
    }
    bool is_indexed = (code[0] == 0xff || code[0] == 0x8b) && (code[1] & 0xc7) == 0x04 &&
                      (code[2] & 0xc7) == 0xc5;
    return is_indexed ? (uintptr_t)operand : 0;
}

/* Gives their number, which is REFERENCE_LIMIT if there may be more. */
static size_t list_references(uintptr_t function, size_t size, uintptr_t *references) {
    size_t count = 0;
    for (size_t offset = 0; offset + sizeof(uintptr_t) <= size && count < REFERENCE_LIMIT;
         offset++) {
        uintptr_t reference = reference_at((const unsigned char *)function + offset);
        for (size_t index = 0; reference && index < count; index++) {
            reference = references[index] == reference ? 0 : reference;
        }
        if (reference) {
            references[count++] = reference;
        }
    }
    return count;
}

/* Gives how many such tables the function has. One that runs into the start of something else is a
 * smaller table, whose entries would be misread. */
static size_t find_tables(uintptr_t function, size_t opcode_count, Table *found) {
    size_t size = 0;
    while (is_in_function(function + size + ENTRY_BYTES, function)) {
        size += ENTRY_BYTES;
    }
    uintptr_t references[REFERENCE_LIMIT];
    size_t count = list_references(function, size, references);
    size_t table_count = 0;
    for (size_t index = 0; index < count && count < REFERENCE_LIMIT; index++) {
        for (size_t width = sizeof(int32_t); width <= sizeof(uintptr_t); width *= 2) {
            Table candidate = {(char *)references[index], width, opcode_count};
            bool is_whole = true;
            for (size_t other = 0; other < count; other++) {
                is_whole &=
                    other == index || references[other] - references[index] >= width * opcode_count;
            }
            if (is_whole && is_table_of(&candidate, function, size + ENTRY_BYTES)) {
                *found = candidate;
                table_count++;
            }
        }
    }
    return table_count;
}

typedef struct Callers {
    uintptr_t functions[CALLER_LIMIT];
    size_t count;
} Callers;

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *frame, void *context) {
    Callers *callers = context;
    callers->functions[callers->count++] = _Unwind_GetRegionStart(frame);
    return callers->count < CALLER_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool find_table(size_t opcode_count) {
    Callers callers = {0};
    _Unwind_Backtrace(add_caller, &callers);
    for (size_t index = 0; index < callers.count && callers.functions[index]; index++) {
        size_t count = find_tables(callers.functions[index], opcode_count, &table);
        if (count > 0) {
            return count == 1;
        }
    }
    return false;
}

/* ---- The way to the handler ---- */

/* What jump_table_save_registers leaves on the stack. */
typedef struct Arrival {
    MachineRegisters registers;
    uintptr_t destination; /* It comes as an opcode, and goes as the address of a handler. */
} Arrival;

__attribute__((visibility("hidden"))) void jump_table_save_registers(void);
__attribute__((visibility("hidden"))) void jump_table_arrive(Arrival *arrival);

__attribute__((used)) void jump_table_arrive(Arrival *arrival) {
    unsigned opcode = arrival_handler(&arrival->registers, (unsigned)arrival->destination);
    assert(opcode < table.count);
    arrival->destination = originals[opcode];
}

/* The interpreter calls other functions, so it keeps nothing below its stack pointer. The last jump
 * reads from there, which a signal leaves alone. */
__asm__(".pushsection .text\n"
        ".globl jump_table_save_registers\n"
        ".hidden jump_table_save_registers\n"
        ".type jump_table_save_registers, @function\n"
        "jump_table_save_registers:\n"
        ".irp name, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rsp, rbx, rdx, rcx, rax\n"
        "    push %\\name\n"
        ".endr\n"
        "    lea 136(%rsp), %rax\n"
        "    mov %rax, 32(%rsp)\n"
        "    mov %rsp, %rbx\n"
        "    and $-16, %rsp\n"
        "    sub $256, %rsp\n"
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps %xmm\\number, \\number * 16(%rsp)\n"
        ".endr\n"
        "    mov %rbx, %rdi\n"
        "    call jump_table_arrive\n"
        ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
        "    movaps \\number * 16(%rsp), %xmm\\number\n"
        ".endr\n"
        "    mov %rbx, %rsp\n"
        ".irp name, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "    pop %\\name\n"
        ".endr\n"
        "    add $8, %rsp\n"
        "    jmp *-8(%rsp)\n"
        ".size jump_table_save_registers, . - jump_table_save_registers\n"
        ".popsection\n");

static unsigned char *emit(unsigned char *code, const void *bytes, size_t size) {
    return (unsigned char *)memcpy(code, bytes, size) + size;
}

#define EMIT(code, ...) \
    emit(code, (unsigned char[]){__VA_ARGS__}, sizeof((unsigned char[]){__VA_ARGS__}))

/* The last four bytes of an instruction, which count from its end. */
static unsigned char *emit_distance(unsigned char *code, uintptr_t target) {
    int32_t distance = (int32_t)(target - (uintptr_t)code - sizeof distance);
    return emit(code, &distance, sizeof distance);
}

static void emit_entry(size_t opcode) {
    unsigned char *code = EMIT(stubs->entries[opcode], 0x6a, (unsigned char)opcode); /* push */
    emit_distance(EMIT(code, 0xff, 0x25), (uintptr_t)&stubs->save_registers);        /* jmp */
}

static unsigned char *emit_compare(unsigned char *code, int number, const void *limit) {
    code = EMIT(code, 0x40 | (number >> 3) << 2, 0x3b, 0x05 | (number & 7) << 3);
    return emit_distance(code, (uintptr_t)limit);
}

/* Loads rax, which has just been pushed. */
static unsigned char *emit_load(unsigned char *code, MachinePlace place) {
    code = EMIT(code, 0x48 | place.base >> 3, 0x8b);
    if (!place.is_indirect) {
        return EMIT(code, 0xc0 | (place.base & 7));
    }
    int32_t offset = place.offset + (place.base == RSP ? (int)sizeof(uintptr_t) : 0);
    return emit(EMIT(code, 0x84, 0x20 | (place.base & 7)), &offset, sizeof offset);
}

/* Nearly every instruction leaves at one of the first two tests, which need no register. */
static void emit_filter(size_t opcode, int instruction_register, MachinePlace position) {
    unsigned char *code = stubs->filters[opcode];
    code = emit_compare(code, instruction_register, &stubs->ranges[opcode].low);
    code = emit_distance(EMIT(code, 0x0f, 0x82), originals[opcode]); /* jb */
    code = emit_compare(code, instruction_register, &stubs->ranges[opcode].high);
    code = emit_distance(EMIT(code, 0x0f, 0x87), originals[opcode]); /* ja */
    code = emit_load(EMIT(code, 0x50 | RAX), position);              /* push rax */
    code = EMIT(code, 0x0f, 0xb7, 0xc0);                             /* movzx eax, ax */
    code = emit_distance(EMIT(code, 0x48, 0x03, 0x05), (uintptr_t)&stubs->slots_address); /* add */
    code = EMIT(code, 0x80, 0x38, 0x00, 0x58 | RAX);                 /* cmp byte [rax], 0; pop */
    code = emit_distance(EMIT(code, 0x0f, 0x84), originals[opcode]); /* je */
    code = emit_distance(EMIT(code, 0xe9), (uintptr_t)stubs->entries[opcode]); /* jmp */
    assert(code <= stubs->filters[opcode] + FILTER_BYTES);
    (void)code;
}

/* Below the image comes first, since the heap grows above a program. */
static Stubs *map_near(uintptr_t address) {
    const intptr_t step = 64 << 20;
    const intptr_t steps = 16;
    for (intptr_t attempt = 1; attempt <= 2 * steps; attempt++) {
        intptr_t distance = attempt <= steps ? -attempt * step : (2 * steps + 1 - attempt) * step;
        void *hint = (void *)((address + (uintptr_t)distance) / PAGE_BYTES * PAGE_BYTES);
        void *pages =
            mmap(hint, sizeof(Stubs), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED) {
            continue;
        }
        if (labs((intptr_t)pages - (intptr_t)address) <= (steps + 1) * step) {
            return pages;
        }
        munmap(pages, sizeof(Stubs));
    }
    return NULL;
}

bool jump_table_open(size_t opcode_count, JumpTableHandler handler) {
    assert(!stubs && opcode_count <= JUMP_TABLE_LIMIT);
    if (!find_table(opcode_count) || !(stubs = map_near((uintptr_t)table.start))) {
        return false;
    }
    table_protection = protection_of((uintptr_t)table.start, table.width * table.count);
    arrival_handler = handler;
    stubs->save_registers = jump_table_save_registers;
    stubs->slots_address = stubs->slots;
    for (size_t opcode = 0; opcode < table.count; opcode++) {
        originals[opcode] = read_entry(&table, opcode);
        emit_entry(opcode);
    }
    return mprotect(stubs->entries, sizeof stubs->entries, PROT_READ | PROT_EXEC) == 0;
}

bool jump_table_set_filter(int instruction_register, MachinePlace position) {
    for (size_t opcode = 0; opcode < table.count; opcode++) {
        emit_filter(opcode, instruction_register, position);
    }
    return mprotect(stubs->filters, sizeof stubs->filters, PROT_READ | PROT_EXEC) == 0;
}

/* ---- Diverting ---- */

void jump_table_watch(unsigned opcode, uint32_t instruction, uintptr_t position, bool watched) {
    assert(opcode < table.count && (watched || watch_counts[opcode] > 0));
    Range *range = &stubs->ranges[opcode];
    if (watched && (watch_counts[opcode] == 0 || instruction < range->low)) {
        range->low = instruction;
    }
    if (watched && (watch_counts[opcode] == 0 || instruction > range->high)) {
        range->high = instruction;
    }
    watch_counts[opcode] += watched ? 1 : SIZE_MAX;
    atomic_uchar *slot = &stubs->slots[position % FILTER_SLOTS];
    if (*slot < UINT8_MAX) {
        *slot = (unsigned char)(*slot + (watched ? 1 : -1));
    }
}

static uintptr_t wanted_entry(size_t opcode, bool diverts_all) {
    if (diverts_all) {
        return (uintptr_t)stubs->entries[opcode];
    }
    return watch_counts[opcode] > 0 ? (uintptr_t)stubs->filters[opcode] : originals[opcode];
}

static void write_entry(size_t index, uintptr_t target) {
    if (table.width == sizeof(int32_t)) {
        ((_Atomic int32_t *)table.start)[index] = (int32_t)(target - (uintptr_t)table.start);
    } else {
        ((_Atomic uintptr_t *)table.start)[index] = target;
    }
}

static bool protect_table(int protection) {
    size_t before = (uintptr_t)table.start % PAGE_BYTES;
    return (table_protection & PROT_WRITE) ||
           mprotect(table.start - before, before + table.width * table.count, protection) == 0;
}

bool jump_table_commit(bool diverts_all) {
    bool is_open = false;
    for (size_t opcode = 0; opcode < table.count; opcode++) {
        uintptr_t wanted = wanted_entry(opcode, diverts_all);
        if (read_entry(&table, opcode) == wanted) {
            continue;
        }
        if (!is_open && !protect_table(table_protection | PROT_WRITE)) {
            return false;
        }
        is_open = true;
        write_entry(opcode, wanted);
    }
    if (is_open) {
        protect_table(table_protection);
    }
    return true;
}
