#include "engine/stock/layout/luajit_traces.h"

#include "engine/compat/hooks.h"
#include "engine/stock/layout/luajit_protection.h"
#include "engine/word_map.h"
#include "text/array.h"

enum {
    TRACE_SIZE_LIMIT = 256,
    THREAD_SIZE = 96,
    FRAME_SEARCH_SIZE = 4096,
    /* Instructions count up from here, and constants down. */
    FIRST_INSTRUCTION = 0x8000,
    CARRIED_LIMIT = 64,
    EXITS_PER_GROUP = 32,
    EXIT_SIZE = 4,
    SPILL_SLOT_SIZE = 4,
    REGISTER_LIMIT = 32,
    POSTPONED_STORE = 0xfe, /* In the place of a register. */
    EXIT_COUNT_FROZEN = UINT8_MAX,
};

/* The opcodes and the types of a trace's instructions, as far as they matter here. */
enum {
    IR_LAST_COMPARISON = 9,
    IR_NOTHING = 12,
    IR_LOOP = 17,
    IR_CARRY = 19,  /* For the next round, the left operand gets the value of the right. */
    IR_RENAME = 20, /* From the snapshot that is its right operand on, the left has a new place. */

    TYPE_BITS = 0x1f,
    TYPE_NUMBER = 14,
    NARROW_TYPES = 1 << 5 | 1 << 13 | 0x3f << 15, /* They take one spill slot, and others two. */
};

/* A value is in its spill slot if it has one, or else in its register if it has one. */
typedef struct TracePlace {
    uint8_t register_number;
    uint8_t spill_slot;
} TracePlace;

typedef struct TraceInstruction {
    uint16_t left;
    uint16_t right;
    uint8_t type;
    uint8_t opcode;
    TracePlace place;
} TraceInstruction;

/* What an exit writes to Lua's stack. Its entries each name a value in their low half, and are
 * followed by the position at which the interpreter goes on. */
typedef struct TraceSnapshot {
    uint32_t first_entry;
    uint16_t first_instruction;
    uint8_t unread[4];
    uint8_t entry_count;
    uint8_t exit_count; /* An exit that is often taken gets a trace of its own. */
} TraceSnapshot;

/* Its constants and its instructions follow it. An object's address takes a constant's place. */
struct Trace {
    void *older;
    uint8_t color_and_tag[2];
    uint16_t snapshot_count;
    uint32_t instruction_end;
    const void *unread[2];
    const TraceInstruction *instructions;
    uint32_t first_constant;
    TraceSnapshot *snapshots;
    const uint32_t *entries;
    const ObjectHeader *start_prototype;
    const uint32_t *start;
    uint32_t start_instruction; /* As it was before the trace replaced it. */
    uint32_t code_size;
    unsigned char *code;
    uint32_t loop_offset; /* 0 if it has no loop of its own. */
    uint16_t unread_counts[2];
    uint16_t number;
    uint16_t link; /* The trace that its end leads to, or 0. */
    uint16_t root; /* 0 unless it starts at another's exit. */
};

static struct {
    size_t frame_offset;    /* In a coroutine. */
    ptrdiff_t exits_offset; /* Of the array of groups of exits, from the hook's word. */
} layout;

static const TraceList *list_of(HookWords words) {
    return (const TraceList *)layout_table_at(words, luajit_layout.traces_offset);
}

/* One that is being recorded has its instructions elsewhere, and does not count. */
static const Trace *find_trace(HookWords words, size_t number) {
    const Trace *trace = number < list_of(words)->capacity ? list_of(words)->traces[number] : NULL;
    return trace && (uintptr_t)(trace->instructions + trace->first_constant) - (uintptr_t)trace <
                        TRACE_SIZE_LIMIT
               ? trace
               : NULL;
}

/* A trace names the prototype that it starts in. Its constants have the closure or the prototype of
 * each function that it calls or returns to. */
static bool includes(const Trace *trace, ObjectHeader *closure) {
    uintptr_t prototype = (uintptr_t)layout_prototype(*layout_closure_bytecode(closure));
    const uintptr_t *end = (const uintptr_t *)(trace->instructions + FIRST_INSTRUCTION);
    for (const uintptr_t *word = (const uintptr_t *)&trace->snapshots; word < end; word++) {
        if (*word == prototype || *word == (uintptr_t)closure) {
            return true;
        }
    }
    return false;
}

bool traces_include(HookWords words, ObjectHeader *closure) {
    for (size_t number = 1; number < list_of(words)->capacity; number++) {
        const Trace *trace = find_trace(words, number);
        if (trace && (!closure || includes(trace, closure))) {
            return true;
        }
    }
    return false;
}

uint64_t traces_hash(HookWords words) {
    uint64_t hash = 0;
    for (size_t number = 1; number < list_of(words)->capacity; number++) {
        const Trace *trace = find_trace(words, number);
        hash = trace ? word_mix(hash + (uintptr_t)trace->code) : hash;
    }
    return hash;
}

bool traces_have_existed(HookWords words) {
    return list_of(words)->capacity > 0;
}

size_t traces_count_entries(HookWords words) {
    size_t count = 0;
    for (size_t number = 1; number < list_of(words)->capacity; number++) {
        const Trace *trace = find_trace(words, number);
        count += trace && trace->root == 0 && *trace->start != trace->start_instruction;
    }
    return count;
}

const char *traces_entry_frame(const lua_State *thread) {
    return *(const char *const *)((const char *)thread + layout.frame_offset);
}

/* ---- The way out of a loop ---- */

typedef struct Move {
    uint8_t from; /* A register. */
    TracePlace to;
    uint8_t size;
} Move;

/* How the jumps at the end of a trace can go to the interpreter, and not to `target`. */
typedef struct LoopExit {
    const unsigned char *target;
    Jump jumps[CLOSING_JUMP_LIMIT];
    size_t jump_count;
    const Trace *trace; /* Whose snapshot holds at the target, once the moves have been made. */
    unsigned snapshot;
    Move moves[CARRIED_LIMIT];
    size_t move_count;
} LoopExit;

static bool has_place(TracePlace place) {
    return place.spill_slot != 0 || place.register_number < REGISTER_LIMIT;
}

/* Where the exit looks for a value, and whether that has changed just at its snapshot. Renames end
 * the instructions, in the reverse order of the code. */
static TracePlace find_place(const LoopExit *exit, unsigned value, bool *is_just_renamed) {
    const TraceInstruction *instructions = exit->trace->instructions;
    TracePlace place = instructions[value].place;
    *is_just_renamed = false;
    for (const TraceInstruction *rename = instructions + exit->trace->instruction_end - 1;
         rename->opcode == IR_RENAME; rename--) {
        if (rename->left == value && rename->right <= exit->snapshot) {
            place = rename->place;
            *is_just_renamed = rename->right == exit->snapshot;
        }
    }
    return place;
}

typedef enum Need {
    NEED_NONE,
    NEED_UNKNOWN,
    NEED_CERTAIN,
} Need;

/* A store names a field, which names the object or its array. */
static bool is_store_into(const Trace *trace, const TraceInstruction *store, unsigned object) {
    unsigned target = store->left;
    for (int step = 0; step < 2 && target > object; step++) {
        target = trace->instructions[target].left;
    }
    return target == object;
}

/* Whether the exit surely stores the value in an object that it makes. */
static bool is_stored_at_exit(const LoopExit *exit, unsigned object, unsigned value) {
    const Trace *trace = exit->trace;
    for (unsigned index = object + 1; index < trace->snapshots[exit->snapshot].first_instruction;
         index++) {
        const TraceInstruction *store = &trace->instructions[index];
        if (store->place.register_number == POSTPONED_STORE && store->right == value &&
            is_store_into(trace, store, object)) {
            return true;
        }
    }
    return false;
}

/* What has no place is made at the exit, from its operands or from what was stored in it. */
static Need find_need(const LoopExit *exit, unsigned value) {
    const TraceSnapshot *snapshot = &exit->trace->snapshots[exit->snapshot];
    Need need = NEED_NONE;
    for (size_t index = 0; index < snapshot->entry_count; index++) {
        unsigned entry = (uint16_t)exit->trace->entries[snapshot->first_entry + index];
        const TraceInstruction *source = &exit->trace->instructions[entry];
        bool is_made = entry >= FIRST_INSTRUCTION && !has_place(source->place);
        if (entry == value || (is_made && (source->left == value || source->right == value ||
                                           is_stored_at_exit(exit, entry, value)))) {
            return NEED_CERTAIN;
        }
        need = is_made ? NEED_UNKNOWN : need;
    }
    return need;
}

/* A round ends with each carried value in a register of its own, and the next begins by moving it
 * to where the snapshot has it. A spill slot is the value's alone, but another register may be in
 * use unless the snapshot needs this value. A loop that has run out of registers is left alone. */
static bool plan_move(LoopExit *exit, const TraceInstruction *carry) {
    bool is_just_renamed;
    Move move = {carry->place.register_number, find_place(exit, carry->left, &is_just_renamed),
                 NARROW_TYPES >> (carry->type & TYPE_BITS) & 1 ? sizeof(int32_t) : sizeof(int64_t)};
    if (!has_place(carry->place) || !has_place(move.to)) {
        return true;
    }
    if (carry->place.spill_slot != 0) {
        return false;
    }
    if (move.to.spill_slot == 0) {
        if (move.to.register_number == move.from) {
            return true;
        }
        Need need = find_need(exit, carry->left);
        if (!is_just_renamed) {
            return need !=
                   NEED_CERTAIN; /* The loop makes no move, so it has no use for the value. */
        }
        if (need != NEED_CERTAIN) {
            return need == NEED_NONE;
        }
    }
    if (exit->move_count == CARRIED_LIMIT) {
        return false;
    }
    exit->moves[exit->move_count++] = move;
    return true;
}

static const uint32_t *position_of(const Trace *trace, unsigned number) {
    const TraceSnapshot *snapshot = &trace->snapshots[number];
    return trace->entries + snapshot->first_entry + snapshot->entry_count;
}

/* The snapshot at the loop's start must lead to where the trace began. */
static bool plan_loop_exit(LoopExit *exit) {
    const Trace *trace = exit->trace;
    unsigned loop = FIRST_INSTRUCTION;
    while (loop < trace->instruction_end && trace->instructions[loop].opcode != IR_LOOP) {
        loop++;
    }
    while (exit->snapshot + 1 < trace->snapshot_count &&
           trace->snapshots[exit->snapshot + 1].first_instruction <= loop) {
        exit->snapshot++;
    }
    bool is_possible =
        trace->snapshots[exit->snapshot].first_instruction == loop &&
        memcmp(position_of(trace, exit->snapshot), position_of(trace, 0), sizeof(void *)) == 0;
    for (unsigned index = loop; is_possible && index < trace->instruction_end; index++) {
        const TraceInstruction *instruction = &trace->instructions[index];
        is_possible = instruction->opcode != IR_CARRY || plan_move(exit, instruction);
    }
    return is_possible;
}

static bool ends_comparing_numbers(const Trace *trace) {
    const TraceInstruction *last = trace->instructions + trace->instruction_end - 1;
    while (last->opcode == IR_RENAME || last->opcode == IR_CARRY || last->opcode == IR_NOTHING) {
        last--;
    }
    return last->opcode <= IR_LAST_COMPARISON && (last->type & TYPE_BITS) == TYPE_NUMBER;
}

/* Any endless run passes the end of a trace. That leads to its own loop, or else to the start of a
 * root trace, where all is in Lua's stack and the first snapshot has nothing to write. */
static bool plan_exit(HookWords words, size_t number, LoopExit *exit) {
    const Trace *trace = find_trace(words, number);
    if (!trace) {
        return false;
    }
    bool has_loop = trace->loop_offset != 0;
    exit->trace = has_loop ? trace : find_trace(words, trace->link);
    exit->snapshot = exit->move_count = 0;
    if (!exit->trace || (has_loop ? !plan_loop_exit(exit)
                                  : exit->trace->root || exit->trace->snapshots[0].entry_count)) {
        return false;
    }
    exit->target = exit->trace->code + trace->loop_offset;
    exit->jump_count =
        running_code_find_jumps(trace->code, trace->code_size, exit->target,
                                has_loop ? 1 + ends_comparing_numbers(trace) : 0, exit->jumps);
    return exit->jump_count > 0;
}

void traces_hold_loops(HookWords words, bool are_held) {
    LoopExit exit;
    for (size_t number = 1; number < list_of(words)->capacity; number++) {
        size_t count = plan_exit(words, number, &exit) ? exit.jump_count : 0;
        for (size_t index = 0; index < count; index++) {
            running_code_aim(exit.jumps[index], are_held ? exit.jumps[index].start : exit.target);
        }
    }
}

static const unsigned char *exit_code(HookWords words, unsigned snapshot) {
    const unsigned char *group =
        layout_table_at(words, layout.exits_offset)[snapshot / EXITS_PER_GROUP];
    return group + (size_t)(snapshot % EXITS_PER_GROUP) * EXIT_SIZE;
}

/* One value may be on its way to the register that another leaves. */
static void make_moves(const LoopExit *exit, void *registers) {
    uint64_t values[CARRIED_LIMIT];
    for (size_t index = 0; index < exit->move_count; index++) {
        memcpy(&values[index], registers_find(registers, exit->moves[index].from), sizeof *values);
    }
    for (size_t index = 0; index < exit->move_count; index++) {
        TracePlace to = exit->moves[index].to;
        if (to.spill_slot != 0) {
            memcpy(registers_stack(registers) + (size_t)to.spill_slot * SPILL_SLOT_SIZE,
                   &values[index], exit->moves[index].size);
        } else {
            memcpy(registers_find(registers, to.register_number), &values[index], sizeof *values);
        }
    }
}

bool traces_exit_held_loop(lua_State *thread, void *registers) {
    HookWords words = tripwire_words(thread);
    LoopExit exit;
    const void *position = registers_position(registers);
    if (!plan_exit(words, luajit_running_trace(thread), &exit) ||
        (position != exit.jumps[0].start && position != exit.jumps[exit.jump_count - 1].start) ||
        !running_code_will_jump(registers)) {
        return false;
    }
    make_moves(&exit, registers);
    /* The program has not taken this exit, so it must not get hot. */
    uint8_t *exit_count = &exit.trace->snapshots[exit.snapshot].exit_count;
    *exit_count -= *exit_count > 0 && *exit_count != EXIT_COUNT_FROZEN;
    luajit_set_running_trace(thread, exit.trace->number);
    registers_set_position(registers, exit_code(words, exit.snapshot));
    return true;
}

/* ---- The proof ---- */

/* The loop is too long for a short jump. It gives its function, the right result for 6 rounds, and
 * what LuaJIT itself says of the trace. */
static const char sample[] =
    "local util = require('jit.util') "
    "local loop = load('local sum = 0.5 for index = 1, ... do ' .. "
    "    ('sum = sum * 0.75 + index '):rep(20) .. 'end return sum') "
    "jit.flush() local expected = loop(6) loop(300) "
    "local info, code, address, loop_offset = util.traceinfo(1), util.tracemc(1) "
    "return loop, expected, util.traceexitstub(0), util.traceexitstub(1), address, #code, "
    "    loop_offset, info.nins, info.nexit, info.link";

enum {
    SAMPLE_ROUNDS = 6,
    SAMPLE_LOOP = 1,
    SAMPLE_RESULT,
    SAMPLE_FIRST_EXIT,
    SAMPLE_FIELDS,
};

/* The offset of the first word that is at most `distance` above `lowest`, or else `size`. */
static size_t find_word_from(const void *block, size_t size, uintptr_t lowest, size_t distance) {
    const uintptr_t *words = block;
    size_t index = 0;
    while (index < size / sizeof *words && words[index] - lowest > distance) {
        index++;
    }
    return index < size / sizeof *words ? index * sizeof *words : size;
}

static int find_entry_frame(lua_State *thread) {
    layout.frame_offset = find_word_from(thread, THREAD_SIZE, (uintptr_t)__builtin_frame_address(0),
                                         FRAME_SEARCH_SIZE);
    return 0;
}

static bool matches_sample(lua_State *scratch, HookWords words, const Trace *trace) {
    const uintptr_t fields[] = {
        (uintptr_t)exit_code(words, 1),
        (uintptr_t)trace->code,
        trace->code_size,
        trace->loop_offset,
        trace->instruction_end - FIRST_INSTRUCTION - 1,
        trace->snapshot_count,
        trace->link,
    };
    bool is_same = trace->number == 1 && traces_count_entries(words) == 1;
    for (size_t index = 0; index < COUNT_OF(fields); index++) {
        is_same &= (lua_Number)fields[index] == lua_tonumber(scratch, SAMPLE_FIELDS + (int)index);
    }
    return is_same;
}

/* The sample's jump goes straight to the exit, so no signal is needed. */
bool traces_learn_exits(lua_State *scratch, const char *block, size_t size) {
    HookWords words = tripwire_words(scratch);
    if (compat_protect(scratch, find_entry_frame, NULL) != LUA_OK ||
        compat_load_text(scratch, sample, strlen(sample), "=sample") != LUA_OK ||
        lua_pcall(scratch, 0, LUA_MULTRET, 0) != LUA_OK) {
        return false;
    }
    size_t offset =
        find_word_from(block, size, (uintptr_t)lua_tonumber(scratch, SAMPLE_FIRST_EXIT), 0);
    layout.exits_offset = block + offset - (const char *)words.hook;
    const Trace *trace = find_trace(words, 1);
    LoopExit exit;
    if (layout.frame_offset == THREAD_SIZE || offset == size || !trace ||
        !matches_sample(scratch, words, trace) || !plan_exit(words, 1, &exit) ||
        exit.move_count > 0 || exit.jumps[0].is_short ||
        !running_code_aim(exit.jumps[0], exit_code(words, exit.snapshot))) {
        return false;
    }
    lua_pushvalue(scratch, SAMPLE_LOOP);
    lua_pushinteger(scratch, SAMPLE_ROUNDS);
    return lua_pcall(scratch, 1, 1, 0) == LUA_OK && lua_rawequal(scratch, -1, SAMPLE_RESULT) &&
           trace->snapshots[exit.snapshot].exit_count > 0;
}
