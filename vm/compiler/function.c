#include "compiler/function.h"

#include <string.h>

enum {
    /* Every Lua 5.4 function has at least this many registers. */
    MIN_FRAME_SIZE = 2,
    /* Jumps may form a cycle, so shortening a chain of them gives up after this many. */
    MAX_JUMP_HOPS = 100,
};

static OpenFunction *make_function(Lexer *lexer, OpenFunction *parent) {
    OpenFunction *function = loader_allocate(lexer->loader, sizeof *function);
    *function = (OpenFunction){.lexer = lexer, .loader = lexer->loader, .parent = parent};
    if (parent) {
        parent->spare = function;
    }
    return function;
}

OpenFunction *function_open(Lexer *lexer, OpenFunction *parent, int first_line) {
    OpenFunction *function = parent && parent->spare ? parent->spare : make_function(lexer, parent);
    function->code.newest_label = 0;
    function->code.frame_size = MIN_FRAME_SIZE;
    function->captured.count = 0;
    function->first_line = first_line;
    function->parameter_count = function->local_top = function->top = 0;
    function->is_vararg = function->needs_closing = false;
    return function;
}

void function_check_limit(OpenFunction *function, int count, int limit, const char *what) {
    if (count <= limit) {
        return;
    }
    const char *where = "main function";
    if (function->parent) {
        where = loader_format(function->loader, "function at line %d", function->first_line);
    }
    lexer_fail_near(function->lexer, "too many %s (limit is %d) in %s", what, limit, where);
}

void function_check_capacity(OpenFunction *function, int count, int limit, const char *what) {
    if (count > limit) {
        loader_fail(function->loader, LOAD_OVER_LIMIT, "too many %s (limit is %d)", what, limit);
    }
}

void function_make_room(OpenFunction *function, int count) {
    int size = function->top + count;
    if (size >= MAX_REGISTERS) {
        lexer_fail_near(function->lexer, "function or expression needs too many registers");
    }
    if (size > function->code.frame_size) {
        function->code.frame_size = size;
    }
}

/* Constants of one kind are the same if these bits are. */
static uint64_t constant_bits(ImageConstant constant) {
    if (constant.kind == CONSTANT_STRING) {
        return (uint64_t)constant.string->index;
    }
    return constant.kind >= CONSTANT_INTEGER ? (uint64_t)constant.integer : 0;
}

int function_constant(OpenFunction *function, ImageConstant constant, int limit) {
    HashIndex *index = &function->constant_index;
    int count = function->constants.count;
    uint64_t bits = constant_bits(constant);
    uint32_t hash = (uint32_t)loader_hash(function->loader, (uint64_t)constant.kind << 32, bits);
    HashSlot *slot = hash_index_first(function->loader, index, count, hash);
    for (; slot->item; slot = hash_index_next(index, slot)) {
        const ImageConstant *known = &function->constants.items[slot->item - 1];
        if (slot->hash == hash && known->kind == constant.kind && constant_bits(*known) == bits) {
            return slot->item - 1 <= limit ? slot->item - 1 : NO_CONSTANT;
        }
    }
    if (count > limit) {
        return NO_CONSTANT;
    }
    *VECTOR_ADD(function->loader, function->constants) = constant;
    *slot = (HashSlot){.hash = hash, .item = count + 1};
    return count;
}

/* A small index is wiped for the next function. A large one would make that slow for all. */
static void clear_constant_index(OpenFunction *function) {
    HashIndex *index = &function->constant_index;
    size_t size = index->size * sizeof(HashSlot);
    if (size > ARENA_SMALL_PIECE) {
        arena_free(function->loader->arena, index->slots, size);
        *index = (HashIndex){0};
    } else if (size > 0) {
        memset(index->slots, 0, size);
    }
}

static Instruction shorten_jump(const Instruction *instructions, int position) {
    int target = position;
    for (int hop = 0; hop < MAX_JUMP_HOPS && instruction_opcode(instructions[target]) == OP_JMP;
         hop++) {
        target = instruction_target(instructions[target], target);
    }
    int offset = target - position - 1;
    bool fits = offset >= -OPERAND_BIAS_J && offset <= OPERAND_MAX_AX - OPERAND_BIAS_J;
    return fits ? encode_sj(OP_JMP, offset) : instructions[position];
}

/* A return must say whether there is anything to close, and where a vararg frame really starts. */
static Instruction complete_return(const OpenFunction *function, Instruction instruction) {
    if (!function->needs_closing && !function->is_vararg) {
        return instruction;
    }
    Opcode opcode = instruction_opcode(instruction) == OP_TAILCALL ? OP_TAILCALL : OP_RETURN;
    return encode_abck(opcode, instruction_a(instruction), instruction_b(instruction),
                       function->is_vararg ? function->parameter_count + 1 : 0,
                       function->needs_closing);
}

static void complete_instructions(OpenFunction *function) {
    Instruction *instructions = function->code.instructions.items;
    for (int position = 0; position < code_position(function); position++) {
        Opcode opcode = instruction_opcode(instructions[position]);
        assert(instruction_target(instructions[position], position) < code_position(function));
        if (opcode == OP_JMP) {
            instructions[position] = shorten_jump(instructions, position);
        } else if (opcode >= OP_TAILCALL && opcode <= OP_RETURN1) {
            instructions[position] = complete_return(function, instructions[position]);
        }
    }
}

FunctionImage *function_finish(OpenFunction *function, const ImageString *source, int last_line) {
    assert(function->parameter_count <= function->code.frame_size);
    Loader *loader = function->loader;
    complete_instructions(function);
    clear_constant_index(function);
    /* One block can be freed as soon as its function has been copied out of the arena. */
    size_t room = VECTOR_ROOM(function->code.instructions) + VECTOR_ROOM(function->code.lines) +
                  VECTOR_ROOM(function->code.marks) + VECTOR_ROOM(function->constants) +
                  VECTOR_ROOM(function->upvalues) + VECTOR_ROOM(function->locals) +
                  VECTOR_ROOM(function->children);
    FunctionImage *image = loader_allocate_block(loader, sizeof *image + room);
    loader->room = (char *)(image + 1);
    *image = (FunctionImage){
        .source = source,
        .instruction_count = code_position(function),
        .constant_count = function->constants.count,
        .upvalue_count = function->upvalues.count,
        .local_count = function->locals.count,
        .child_count = function->children.count,
        .first_line = function->first_line,
        .last_line = last_line,
        .parameter_count = (uint8_t)function->parameter_count,
        .frame_size = (uint8_t)function->code.frame_size,
        .is_vararg = function->is_vararg,
        .is_block = true,
    };
    image->instructions = VECTOR_DETACH(loader, function->code.instructions);
    image->lines = VECTOR_DETACH(loader, function->code.lines);
    image->marks = VECTOR_DETACH(loader, function->code.marks);
    image->constants = VECTOR_DETACH(loader, function->constants);
    image->upvalues = VECTOR_DETACH(loader, function->upvalues);
    image->locals = VECTOR_DETACH(loader, function->locals);
    image->children = VECTOR_DETACH(loader, function->children);
    assert(loader->room == (char *)(image + 1) + room);
    loader->room = NULL;
    return image;
}
