#include "core/control/instructions.h"

enum {
    POSITION_BITS = 24,
    STATE_SHIFT = POSITION_BITS + CODE_SERIAL_BITS,
    STATE_COUNT = 1 << (64 - STATE_SHIFT),
    /* Editors ask for instructions before a function's first, which need addresses too. */
    POSITION_BIAS = 1 << 20,
};

/* Never 0, so that no address is mistaken for an id. */
static uint64_t state_part(int state_id) {
    return (uint64_t)(state_id - 1) % (STATE_COUNT - 1) + 1;
}

bool instruction_address_is_of(int state_id, uint64_t address) {
    return address >> STATE_SHIFT == state_part(state_id);
}

uint64_t instruction_address(const Debuggee *debuggee, CodePlace place) {
    uint64_t function = state_part(debuggee->id) << CODE_SERIAL_BITS | place.code->serial;
    return (function << POSITION_BITS) + POSITION_BIAS + (uint64_t)place.position;
}

CodePlace instruction_find(const Debuggee *debuggee, uint64_t address) {
    if (!instruction_address_is_of(debuggee->id, address)) {
        return (CodePlace){0};
    }
    uint32_t serial = (address >> POSITION_BITS) % (1U << CODE_SERIAL_BITS);
    return (CodePlace){
        .code = code_find(engine_units(debuggee->engine), serial),
        .position = (int)(address % (1U << POSITION_BITS)) - POSITION_BIAS,
    };
}
