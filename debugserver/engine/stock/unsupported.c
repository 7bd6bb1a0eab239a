/* What a stock Lua does not show: instructions. */
#include "engine/engine.h"

bool engine_is_past(lua_State *thread) {
    (void)thread;
    return false;
}

int engine_instruction_count(const Code *code) {
    (void)code;
    return 0;
}

Instruction engine_instruction(const Code *code, int position) {
    (void)code;
    (void)position;
    return (Instruction){0};
}

const char *engine_callee(const Code *code, int position) {
    (void)code;
    (void)position;
    return NULL;
}

void engine_disassemble(const Code *code, int position, char *text, size_t capacity) {
    (void)code;
    (void)position;
    (void)capacity;
    text[0] = '\0';
}

void engine_arm_position(Code *code, int position, bool armed) {
    (void)code;
    (void)position;
    (void)armed;
}
