#include "execute/lower.h"

#include "execute/fuse.h"
#include "execute/instrument.h"
#include "execute/shape.h"
#include "object/table_size.h"

/* One instruction, on its way to becoming an operation. */
typedef struct Lowering {
    const Prototype *prototype;
    const Instruction *instruction;
    int position;
    Operation *operation;
} Lowering;

enum {
    OPERAND_FORM_COUNT = 3
};

static uint16_t register_offset(int index) {
    return (uint16_t)((unsigned)index * sizeof(Value));
}

size_t new_table_array_size(const Instruction *instruction) {
    size_t high = instruction_k(instruction[0]) ? (size_t)instruction_ax(instruction[1]) : 0;
    return high * (OPERAND_MAX + 1) + (size_t)instruction_c(instruction[0]);
}

size_t new_table_entry_count(const Instruction *instruction) {
    return ((size_t)1 << (instruction_b(*instruction) % 64)) >> 1;
}

static Handler lower_load(Operation *operation, Handler handler, Value value) {
    operation->b = value.tag;
    operation->constant = value.as;
    return handler;
}

static Handler lower_get_name(const Lowering *lowering, Handler handler) {
    const Value *name = &lowering->prototype->constants[instruction_c(*lowering->instruction)];
    lowering->operation->node = 0;
    lowering->operation->constant = name->as;
    return name->tag == TAG_SHORT_STRING ? handler : HANDLER_general;
}

/* The name fills the operation's constant, so a constant value is given by its offset. */
static Handler lower_set_name(const Lowering *lowering, Handler handler) {
    Instruction instruction = *lowering->instruction;
    lowering->operation->constant = lowering->prototype->constants[instruction_b(instruction)].as;
    lowering->operation->b = register_offset(instruction_c(instruction));
    lowering->operation->node = 0;
    return handler + instruction_k(instruction);
}

static Handler lower_set_element(const Lowering *lowering, Handler handler) {
    Instruction instruction = *lowering->instruction;
    if (instruction_k(instruction)) {
        const Value *value = &lowering->prototype->constants[instruction_c(instruction)];
        lowering->operation->c = value->tag;
        lowering->operation->constant = value->as;
    }
    return handler + instruction_k(instruction);
}

static Handler lower_new_table(const Lowering *lowering) {
    size_t array_size = new_table_array_size(lowering->instruction);
    size_t entry_count = new_table_entry_count(lowering->instruction);
    if (array_size > UINT16_MAX || entry_count > SHAPE_LIMIT) {
        return HANDLER_general;
    }
    lowering->operation->b = (uint16_t)array_size;
    lowering->operation->c = 0;
    return entry_count > 0 || array_size == 0 ? HANDLER_new_record : HANDLER_new_table;
}

/* `arithmetic` counts from addition, as the opcodes and the handlers both do. */
static Handler lower_with_constant(Operation *operation, int arithmetic, Value constant) {
    operation->constant = constant.as;
    return HANDLER_add + arithmetic * OPERAND_FORM_COUNT + (constant.tag == TAG_INTEGER ? 1 : 2);
}

/* A jump that is backward or too far goes by way of the JMP that follows the test. */
static Handler lower_test(const Lowering *lowering, Handler handler) {
    int distance = instruction_sj(lowering->instruction[1]) + 2;
    bool direct = distance > 0 && distance <= INT16_MAX / (int)sizeof(Operation);
    lowering->operation->jump = (int16_t)((direct ? distance : 1) * (int)sizeof(Operation));
    return handler + !instruction_k(*lowering->instruction);
}

static Handler lower_integer_test(const Lowering *lowering, Handler handler) {
    lowering->operation->constant.integer = instruction_sb(*lowering->instruction);
    return lower_test(lowering, handler);
}

static Handler lower_constant_test(const Lowering *lowering) {
    const Value *value = &lowering->prototype->constants[instruction_b(*lowering->instruction)];
    lowering->operation->b = value->tag;
    lowering->operation->constant = value->as;
    switch (value->tag) {
    case TAG_SHORT_STRING:
        return lower_test(lowering, HANDLER_if_equal_name);
    case TAG_INTEGER:
        return lower_test(lowering, HANDLER_if_equal_integer);
    case TAG_FLOAT:
        return lower_test(lowering, HANDLER_if_equal_float);
    default:
        return value->tag <= TAG_TRUE ? lower_test(lowering, HANDLER_if_equal_tag)
                                      : HANDLER_general;
    }
}

static Handler lower_jump(const Lowering *lowering, Handler handler) {
    int target = instruction_target(*lowering->instruction, lowering->position);
    lowering->operation->distance = (target - lowering->position) * (ptrdiff_t)sizeof(Operation);
    return handler;
}

static Handler lower_call(Operation *operation, Handler handler, int arguments, int wanted) {
    operation->b = (uint16_t)arguments;
    operation->shortcut = 0;
    operation->kind = frame_kind_wanting(wanted);
    return handler;
}

/* For the handlers that want B and C as numbers, and k. */
static Handler lower_counted(const Lowering *lowering, Handler handler) {
    Instruction instruction = *lowering->instruction;
    lowering->operation->b = (uint16_t)instruction_b(instruction);
    lowering->operation->c = (uint16_t)instruction_c(instruction);
    lowering->operation->constant.integer = instruction_k(instruction);
    return handler;
}

/* The operands start as registers; this corrects those that are not, and picks the handler. */
static Handler lower_instruction(const Lowering *lowering) {
    Instruction instruction = *lowering->instruction;
    Operation *operation = lowering->operation;
    const Value *constants = lowering->prototype->constants;
    Opcode opcode = instruction_opcode(instruction);
    int b = instruction_b(instruction);
    int c = instruction_c(instruction);
    switch (opcode) {
    case OP_MOVE:
        return HANDLER_move;
    case OP_LOADI:
        return lower_load(operation, HANDLER_load, value_of_integer(instruction_sbx(instruction)));
    case OP_LOADF:
        return lower_load(operation, HANDLER_load,
                          (Value){.as.number = instruction_sbx(instruction), .tag = TAG_FLOAT});
    case OP_LOADK:
        return lower_load(operation, HANDLER_load, constants[instruction_bx(instruction)]);
    case OP_LOADKX:
        return lower_load(operation, HANDLER_load_and_skip,
                          constants[instruction_ax(lowering->instruction[1])]);
    case OP_LOADFALSE:
        return lower_load(operation, HANDLER_load, (Value){.tag = TAG_FALSE});
    case OP_LFALSESKIP:
        return lower_load(operation, HANDLER_load_and_skip, (Value){.tag = TAG_FALSE});
    case OP_LOADTRUE:
        return lower_load(operation, HANDLER_load, (Value){.tag = TAG_TRUE});
    case OP_LOADNIL:
        return b == 0 ? lower_load(operation, HANDLER_load, (Value){.tag = TAG_NIL})
                      : lower_counted(lowering, HANDLER_load_nils);
    case OP_GETUPVAL:
        return lower_counted(lowering, HANDLER_get_upvalue);
    case OP_SETUPVAL:
        return lower_counted(lowering, HANDLER_set_upvalue);
    case OP_GETTABUP:
        operation->b = (uint16_t)b;
        return lower_get_name(lowering, HANDLER_get_global);
    case OP_GETTABLE:
        return HANDLER_get_table;
    case OP_GETI:
        operation->constant.integer = c;
        return HANDLER_get_index;
    case OP_GETFIELD:
        return lower_get_name(lowering, HANDLER_get_field);
    case OP_SETTABUP:
        return lower_set_name(lowering, HANDLER_set_global);
    case OP_SETTABLE:
        return lower_set_element(lowering, HANDLER_set_table);
    case OP_SETI:
        operation->b = (uint16_t)b;
        return lower_set_element(lowering, HANDLER_set_index);
    case OP_SETFIELD:
        return lower_set_name(lowering, HANDLER_set_field);
    case OP_NEWTABLE:
        return lower_new_table(lowering);
    case OP_SELF:
        return instruction_k(instruction) ? lower_get_name(lowering, HANDLER_get_method)
                                          : HANDLER_general;
    case OP_ADDI:
        operation->constant.integer = instruction_sc(instruction);
        return HANDLER_add_integer;
    case OP_ADDK ... OP_BXORK:
        return lower_with_constant(operation, (int)opcode - OP_ADDK, constants[c]);
    case OP_SHRI:
        operation->constant.integer = instruction_sc(instruction);
        return HANDLER_shift_right_integer;
    case OP_SHLI:
        operation->constant.integer = instruction_sc(instruction);
        return HANDLER_shift_constant;
    case OP_ADD ... OP_SHR:
        return HANDLER_add + (opcode - OP_ADD) * OPERAND_FORM_COUNT;
    case OP_MMBIN ... OP_MMBINK:
        operation->a = operation[-1].a;
        return HANDLER_general;
    case OP_UNM:
        return HANDLER_negate;
    case OP_BNOT:
        return HANDLER_bit_not;
    case OP_NOT:
        return HANDLER_logical_not;
    case OP_LEN:
        return HANDLER_length;
    case OP_CONCAT:
        return lower_counted(lowering, HANDLER_concatenate);
    case OP_CLOSE:
        return HANDLER_close;
    case OP_JMP:
        return lower_jump(lowering,
                          instruction_sj(instruction) < 0 ? HANDLER_jump_back : HANDLER_jump);
    case OP_EQ:
        return lower_test(lowering, HANDLER_if_equal);
    case OP_LT:
        return lower_test(lowering, HANDLER_if_less);
    case OP_LE:
        return lower_test(lowering, HANDLER_if_at_most);
    case OP_EQK:
        return lower_constant_test(lowering);
    case OP_EQI:
        return lower_integer_test(lowering, HANDLER_if_equal_integer);
    case OP_LTI:
        return lower_integer_test(lowering, HANDLER_if_less_integer);
    case OP_LEI:
        return lower_integer_test(lowering, HANDLER_if_at_most_integer);
    case OP_GTI:
        return lower_integer_test(lowering, HANDLER_if_greater_integer);
    case OP_GEI:
        return lower_integer_test(lowering, HANDLER_if_at_least_integer);
    case OP_TEST:
        return lower_test(lowering, HANDLER_if_truthy);
    case OP_TESTSET:
        return lower_test(lowering, HANDLER_if_truthy_keep);
    case OP_CALL:
        return lower_call(operation, b ? HANDLER_call : HANDLER_call_open, b - 1, c - 1);
    case OP_TAILCALL:
        return lower_call(operation, HANDLER_tail_call, b, LUA_MULTRET);
    case OP_RETURN:
        return lower_counted(lowering, HANDLER_return_many);
    case OP_RETURN0:
        return HANDLER_return_none;
    case OP_RETURN1:
        return HANDLER_return_one;
    case OP_FORLOOP:
        return lower_jump(lowering, HANDLER_for_loop);
    case OP_FORPREP:
        return lower_jump(lowering, HANDLER_for_prepare);
    case OP_TFORPREP:
        return lower_jump(lowering, HANDLER_iterate_prepare);
    case OP_TFORCALL:
        return lower_call(operation, HANDLER_iterate, 2, c);
    case OP_TFORLOOP:
        return lower_jump(lowering, HANDLER_iterate_loop);
    case OP_SETLIST:
        return instruction_k(instruction) ? HANDLER_general
                                          : lower_counted(lowering, HANDLER_set_list);
    case OP_CLOSURE:
        operation->prototype = lowering->prototype->children[instruction_bx(instruction)];
        return HANDLER_closure;
    case OP_VARARG:
        return lower_counted(lowering, HANDLER_varargs);
    default:
        return HANDLER_general;
    }
}

void lower_apply_traps(Prototype *prototype) {
    if (!prototype->operations) {
        return;
    }
    fuse_choose_handlers(prototype);
    bool takes_general_path = prototype->entry_armed || prototype->substitutes;
    prototype->stack_bytes =
        takes_general_path ? UINT32_MAX : register_offset(prototype->frame_size);
}

static size_t block_size(const Prototype *prototype) {
    return (size_t)prototype->instruction_count * (sizeof(Operation) + sizeof(RecordPlan));
}

void lower_prototype(lua_State *thread, Prototype *prototype) {
    assert(!prototype->operations && prototype->instruction_count > 0);
    int count = prototype->instruction_count;
    Operation *operations = heap_new_block(thread, block_size(prototype));
    for (int position = 0; position < count; position++) {
        const Instruction *instruction = &prototype->instructions[position];
        Operation *operation = &operations[position];
        *operation = (Operation){
            .a = (uint8_t)instruction_a(*instruction),
            .b = register_offset(instruction_b(*instruction)),
            .c = register_offset(instruction_c(*instruction)),
        };
        operation->plain =
            lower_instruction(&(Lowering){prototype, instruction, position, operation});
    }
    prototype->operations = operations;
    /* The call itself does the work of VARARGPREP. */
    prototype->entry = operations + prototype->is_vararg;
    prototype->plans = (RecordPlan *)(operations + count);
    instrument_prototype(thread->global, prototype);
}

void lower_release(Heap *heap, Prototype *prototype) {
    Operation *operations = prototype->operations;
    for (int position = 0; operations && position < prototype->instruction_count; position++) {
        if (operations[position].plain == HANDLER_new_record && operations[position].shape) {
            table_shape_free(heap, operations[position].shape);
        }
    }
    heap_free_block(heap, operations, block_size(prototype));
}
