#include "control/instructions.h"

#include <inttypes.h>
#include <stdio.h>

#include "session/client.h"

enum {
    POSITION_BITS = 24,
    STATE_SHIFT = POSITION_BITS + CODE_SERIAL_BITS,
    STATE_COUNT = 1 << (64 - STATE_SHIFT),
    /* Editors ask for instructions before a function's first, which need addresses too. */
    POSITION_BIAS = 1 << 20,
    /* An editor asks for 400. */
    DISASSEMBLY_LIMIT = 100 * 1000,
    INSTRUCTION_TEXT_CAPACITY = 256,
};

/* Never 0, so that no address is mistaken for an id. */
static uint64_t state_part(const Target *target) {
    return (uint64_t)(target->id - 1) % (STATE_COUNT - 1) + 1;
}

bool instruction_address_is_of(const Target *target, uint64_t address) {
    return address >> STATE_SHIFT == state_part(target);
}

static void add_address(cJSON *object, const char *name, uint64_t address) {
    char text[sizeof "0x0123456789abcdef"];
    snprintf(text, sizeof text, "0x%016" PRIx64, address);
    cJSON_AddStringToObject(object, name, text);
}

void instruction_add_address(cJSON *object, const char *name, const Target *target,
                             CodePlace place) {
    uint64_t function = state_part(target) << CODE_SERIAL_BITS | place.code->serial;
    add_address(object, name,
                (function << POSITION_BITS) + POSITION_BIAS + (uint64_t)place.position);
}

CodePlace instruction_find(const Target *target, uint64_t address) {
    if (!instruction_address_is_of(target, address)) {
        return (CodePlace){0};
    }
    uint32_t serial = (address >> POSITION_BITS) % (1U << CODE_SERIAL_BITS);
    return (CodePlace){
        .code = code_find(engine_units(target->engine), serial),
        .position = (int)(address % (1U << POSITION_BITS)) - POSITION_BIAS,
    };
}

static void describe_instruction(cJSON *description, const Code *code, int64_t position) {
    if (position < 0 || position >= engine_instruction_count(code)) {
        cJSON_AddStringToObject(description, "instruction", "");
        cJSON_AddStringToObject(description, "presentationHint", "invalid");
        return;
    }
    char text[INSTRUCTION_TEXT_CAPACITY];
    engine_disassemble(code, (int)position, text, sizeof text);
    cJSON_AddStringToObject(description, "instruction", text);
    Instruction instruction = engine_instruction(code, (int)position);
    if (instruction.line > 0) {
        client_add_location(description, "location", code->unit->chunk,
                            (SourcePosition){instruction.line, instruction.column});
    }
}

bool handle_disassemble(Request *request) {
    Arguments arguments = request_arguments(request);
    uint64_t address = strtoull(argument_required_string(arguments, "memoryReference"), NULL, 0);
    int64_t offset = (int64_t)argument_integer(arguments, "offset", 0) +
                     argument_integer(arguments, "instructionOffset", 0);
    argument_require(arguments, "instructionCount");
    int count = argument_count(arguments, "instructionCount", 0);
    if (arguments_failed(arguments)) {
        return false;
    }
    if (count > DISASSEMBLY_LIMIT) {
        return request_fail(request, "at most %d instructions fit in one response",
                            DISASSEMBLY_LIMIT);
    }
    CodePlace place = instruction_find(request->target, address);
    if (!place.code) {
        return request_fail(request, "no loaded function has that address");
    }
    cJSON *instructions = cJSON_AddArrayToObject(request->body, "instructions");
    for (int64_t index = offset; index < offset + count; index++) {
        cJSON *description = json_append_object(instructions);
        add_address(description, "address", address + (uint64_t)index);
        describe_instruction(description, place.code, place.position + index);
    }
    return true;
}
