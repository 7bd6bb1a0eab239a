/* Keeps every local of compiled code alive, since any frame may turn out to be below a breakpoint.
 *
 * At each instruction that it records, LuaJIT reads ahead, and drops the locals that it finds no
 * use for. Their slots then hold something stale. It keeps them all if it comes to a closure's
 * creation, so that is what the next instruction reads as, for just that step.
 */
#include "engine/stock/luajit_state.h"

static void disguise(Disguise *record, uint32_t *instruction) {
    if (layout_kind(*instruction) != OP_CLOSURE) {
        *record = (Disguise){instruction, (unsigned char)layout_opcode(*instruction)};
        layout_set_opcode(instruction, luajit_layout.opcodes[OP_CLOSURE]);
    }
}

/* The interpreter must see the true opcode of what takes any number of values. After a call it
 * does, since the callee's start is the next step. */
static void disguise_after_varargs(Disguise *record, uint32_t *next) {
    OpcodeKind kind = layout_kind(*next);
    if (kind != OP_OPEN_RETURN && kind != OP_CLOSE_AND_JUMP && kind != OP_OPEN) {
        disguise(record, next);
    } else if (kind == OP_OPEN) {
        disguise(record, next + 1);
    }
}

/* Reading ahead ends at a jump or a return, and at those the locals that go are out of scope. */
void locals_keep(LuaJitTraps *traps, uint32_t *instruction) {
    Disguise *records = traps->disguises;
    assert(!records[0].instruction && !records[1].instruction);
    switch (layout_kind(*instruction)) {
    case OP_TEST:
        disguise(&records[0], instruction + 2);
        disguise(&records[1], instruction + 1 + layout_jump_distance(instruction[1]));
        break;
    case OP_VARARGS:
        disguise_after_varargs(&records[0], instruction + 1);
        break;
    case OP_OTHER:
    case OP_NUMBER:
    case OP_OPEN:
        if (!layout_is_loop_form(*instruction)) {
            disguise(&records[0], instruction + 1);
        }
        break;
    default:
        break;
    }
}

/* If the step ended the recording, LuaJIT may have given the trace's loop another form. It works
 * out the form that is never compiled from what it finds there, which is the disguise. */
void locals_remove_disguises(LuaJitTraps *traps) {
    for (size_t index = 0; index < COUNT_OF(traps->disguises); index++) {
        Disguise record = traps->disguises[index];
        traps->disguises[index].instruction = NULL;
        unsigned closure = luajit_layout.opcodes[OP_CLOSURE];
        unsigned found = record.instruction ? layout_opcode(*record.instruction) : OPCODE_LIMIT;
        if (found == closure || found == closure + 1) {
            bool is_given_up = found != closure && layout_is_loop(record.opcode);
            layout_set_opcode(record.instruction, record.opcode + is_given_up);
        }
    }
}
