#include "bytecode/opcodes.h"

const OpcodeInfo opcode_info[OPCODE_COUNT] = {
#define X(name, format, a, b, c, flags) \
    {#name, FORMAT_##format, OPERAND_##a, OPERAND_##b, OPERAND_##c, flags},
    OPCODES(X)
#undef X
};
