#include "engine/compat/final_locals.h"

#include <string.h>

#include "engine/compat/outline.h"

enum {
    /* Lua 5.1's instructions: the opcode is lowest, and a jump's biased distance highest. */
    OPCODE_MASK = 0x3f,
    OPCODE_JUMP = 22,
    DISTANCE_SHIFT = 14,
    DISTANCE_BIAS = 131071,
};

typedef struct Lookup {
    int number;
    const char *name; /* In the dump. */
} Lookup;

/* The locals of a last `if` end with those of the function, but a jump may have passed them. */
static size_t find_first_jump_to_end(const Outline *outline) {
    size_t last = outline->instruction_count - 1;
    for (size_t position = 0; position < last; position++) {
        uint32_t instruction;
        memcpy(&instruction, outline->instructions + position * sizeof instruction,
               sizeof instruction);
        if ((instruction & OPCODE_MASK) == OPCODE_JUMP &&
            position + 1 + (instruction >> DISTANCE_SHIFT) == last + DISTANCE_BIAS) {
            return position;
        }
    }
    return last;
}

/* The function itself is visited last, so its answer stands. */
static void look_up(void *context, const Outline *outline) {
    Lookup *lookup = context;
    lookup->name = NULL;
    size_t last = outline->instruction_count - 1;
    size_t jump = find_first_jump_to_end(outline);
    int number = 0;
    for (size_t index = 0; index < outline->local_count && outline->locals->name; index++) {
        const OutlineLocal *local = &outline->locals[index];
        if (local->end != last) {
            continue;
        }
        /* No local is in scope. That is also so before the first, which may be on this line. */
        bool is_unsure = number == 0 && local->start > 0 &&
                         outline->lines[local->start - 1] == outline->last_line;
        if (is_unsure || local->start > jump || local->name[0] == '(') {
            return;
        }
        if (++number == lookup->number) {
            lookup->name = local->name;
            return;
        }
    }
}

static bool is_on_end_without_locals(lua_State *thread, lua_Debug *frame) {
    const char *first = lua_getlocal(thread, frame, 1);
    lua_pop(thread, first ? 1 : 0);
    return first && strcmp(first, "(*temporary)") == 0 && lua_getinfo(thread, "Sl", frame) &&
           frame->linedefined > 0 && frame->currentline == frame->lastlinedefined;
}

const char *final_local_name(lua_State *thread, const lua_Debug *frame, int number) {
    lua_Debug record = *frame;
    if (!lua_checkstack(thread, LUA_MINSTACK) || !is_on_end_without_locals(thread, &record)) {
        return NULL;
    }
    int top = lua_gettop(thread);
    lua_getinfo(thread, "f", &record);
    Text dump = {0};
    Lookup lookup = {number, NULL};
    const char *name = NULL;
    if (outline_dump(thread, &dump) && outline_read(&dump, look_up, &lookup) && lookup.name) {
        /* The function holds this very string, so it is not allocated, and it lasts. */
        lua_pushstring(thread, lookup.name);
        name = lua_tostring(thread, -1);
    }
    lua_settop(thread, top);
    text_free(&dump);
    return name;
}
