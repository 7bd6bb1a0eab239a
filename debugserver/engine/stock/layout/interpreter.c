#include "engine/stock/layout/interpreter.h"

#include <stdatomic.h>
#include <string.h>

#include "engine/stock/layout/objects.h"
#include "engine/stock/layout/tripwire.h"
#include "text/array.h"

enum {
    /* The least that the record of a call has, and where Lua 5.1 has a coroutine's position. */
    FRAME_WORDS = 8,
    STACK_WORDS = 24,
    PLACE_COUNT = 2 * MACHINE_REGISTER_COUNT + STACK_WORDS,
    STEP_LIMIT = 1024,
    /* From then on, each frame has a flag without which it does not look at the hook. */
    HAS_FRAME_FLAG = LUA_VERSION_NUM >= 504,
};

/* A compiler may decode these before it dispatches: (instruction >> shift & mask) * scale. */
typedef struct DecodedField {
    int shift;
    uint32_t mask;
    uint32_t scale;
} DecodedField;

static const DecodedField fields[] = {
    {0, UINT32_MAX, 1},
    {0, (1U << FLOW_OPCODE_BITS) - 1, 1},
    {FLOW_OPCODE_BITS, UINT32_MAX, 1},
    {FLOW_OPCODE_BITS, UINT8_MAX, 1},
    {FLOW_OPCODE_BITS, UINT8_MAX, 8},
    {FLOW_OPCODE_BITS, UINT8_MAX, 16},
};

typedef struct Replacement {
    int number;
    uint32_t value;
} Replacement;

static struct {
    size_t saved_position_offset; /* In the record of a call, or on Lua 5.1 in the coroutine. */
    size_t flag_offset;
    size_t previous_offset; /* In the coroutine, of where the line hook last looked, or 0. */
    MachinePlace thread;
    MachinePlace position;
    uintptr_t position_bias; /* What its place holds, less the instruction's address. */
    int instruction_register;
    Replacement replacements[MACHINE_REGISTER_COUNT]; /* They turn it into a jump to itself. */
    size_t replacement_count;
} layout;

static uintptr_t word_at(uintptr_t address) {
    uintptr_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

static uintptr_t read_place(const MachineRegisters *registers, MachinePlace place) {
    uintptr_t base = registers->values[place.base];
    return place.is_indirect ? word_at(base + (uintptr_t)place.offset) : base;
}

void interpreter_watch(const uint32_t *instruction, uint32_t word, bool watched) {
    jump_table_watch(flow_opcode(word), word, (uintptr_t)instruction + layout.position_bias,
                     watched);
}

lua_State *interpreter_thread(const MachineRegisters *registers) {
    return (lua_State *)read_place(registers, layout.thread);
}

const uint32_t *interpreter_dispatched(const MachineRegisters *registers) {
    return (const uint32_t *)(read_place(registers, layout.position) - layout.position_bias);
}

unsigned interpreter_fetch_again(MachineRegisters *registers, const lua_Debug *frame) {
    /* Lua would take an address in some other function for one in this. */
    if (layout.previous_offset > 0) {
        const uint32_t *next = interpreter_dispatched(registers) + 1;
        memcpy((char *)interpreter_thread(registers) + layout.previous_offset, &next, sizeof next);
    }
    if (HAS_FRAME_FLAG) {
        ((volatile char *)(uintptr_t)frame->i_ci)[layout.flag_offset] = 1;
    }
    for (size_t index = 0; index < layout.replacement_count; index++) {
        registers->values[layout.replacements[index].number] = layout.replacements[index].value;
    }
    return FLOW_JUMP;
}

static uintptr_t position_holder(lua_State *thread, const lua_Debug *frame) {
    return LUA_VERSION_NUM == 501 ? (uintptr_t)thread : (uintptr_t)frame->i_ci;
}

const uint32_t *interpreter_hooked(lua_State *thread, const lua_Debug *frame) {
    return (const uint32_t *)word_at(position_holder(thread, frame) +
                                     layout.saved_position_offset) -
           1;
}

/* ---- Running the sample ---- */

/* It has nearly every opcode, since each handler may dispatch the next by code of its own. Its
 * result depends on upvalues staying open. */
static const char sample[] =
    "return function(look, object)\n"
    "  local total, list, none, yes = 0, { 1, 2, look() }, nil, true\n"
    "  local function add(...) local amount = ... total = total + amount return total end\n"
    "  local function twice(number) if number then return add(number * 2) end end\n"
    "  local function step(limit, last) if last < limit then return last + 1, last end end\n"
    "  for index = 1, 3 do\n"
    "    local half = index / 2 + 0.5 - total % 3 + (index ^ 2 - 1) * index\n"
    "    local function get() return half end\n"
    "    if index < 2 or half <= index then half = -half elseif index == 2 then half = 1.0 end\n"
    "    if index > 2 and half >= 0 and half ~= 'x' and list ~= none then twice(index) end\n"
    "    list[index], list.name, list[1] = index == half, #list .. 'x', not none\n"
    "    global = list[index] or list[1] and none or false\n"
    "    add(get() % index / index ^ index + #list.name + (global and 1 or 0))\n"
#if LUA_VERSION_NUM >= 503
    "    add((index // 2 | 1) & 7 ~ 2 | index << 1 | 1 << index | index >> 1 | ~index & index)\n"
    "    add(index // index ~ index << index >> index)\n"
#endif
    "  end\n"
    "  for key, value in step, 2, 0 do yes = value and key add(key) end\n"
    "  for _ = 1, 0 do twice() end\n"
    "  while yes do yes = false twice() end\n"
    "  repeat list.add = step until list\n"
    "  list.twice = function(self) return 1, self end\n"
    "  add(list:twice())\n"
    "  add((object + 1) + (object + object) + (object * 0.5) + object.field)\n"
    "  if object < object then add(1) end\n"
    "  return total\n"
    "end";

typedef struct SampleRun SampleRun;

/* Gives the opcode to go on with. */
typedef unsigned (*Inspector)(SampleRun *trial, MachineRegisters *registers, unsigned opcode);

struct SampleRun {
    lua_State *thread;
    Bytecode code; /* Of the sample's outer function. */
    lua_Number result;
    const uint32_t *steps[STEP_LIMIT]; /* Each instruction that the sample runs, as hooks see it. */
    size_t step_count;
    bool has_table;
    bool has_flag;
    bool has_failed;

    /* During one run. */
    Inspector inspect;
    size_t step;
    int repeats;
    bool is_hook_due;
    bool has_hook_come;
    SavedHook saved;

    /* What has held at every step so far. */
    bool is_not_thread[PLACE_COUNT];
    bool is_not_position[PLACE_COUNT][2]; /* Before it is advanced, and after. */
    bool is_not_field[MACHINE_REGISTER_COUNT][COUNT_OF(fields)];
};

static _Thread_local SampleRun *current_trial;
static JumpTableHandler final_handler;
static atomic_bool is_learned;

/* Other threads may be running Lua while the table is diverted for a trial. */
static unsigned on_dispatch(MachineRegisters *registers, unsigned opcode) {
    if (atomic_load_explicit(&is_learned, memory_order_acquire)) {
        return final_handler(registers, opcode);
    }
    SampleRun *trial = current_trial;
    uint32_t word = opcode;
    if (!trial || !trial->inspect || trial->has_failed || flow_start((Bytecode){&word, 1}) > 0) {
        return opcode;
    }
    return trial->inspect(trial, registers, opcode);
}

static void ignore_event(lua_State *thread, lua_Debug *frame) {
    (void)thread;
    (void)frame;
}

/* The sample calls it. The flag is the one byte of its caller's record that lua_sethook sets. */
static int find_flag(lua_State *thread) {
    SampleRun *trial = current_trial;
    lua_Debug caller;
    if (HAS_FRAME_FLAG && !trial->has_flag && !lua_gethook(thread) &&
        lua_getstack(thread, 1, &caller)) {
        const unsigned char *record = (const unsigned char *)(uintptr_t)caller.i_ci;
        unsigned char before[FRAME_WORDS * sizeof(void *)];
        memcpy(before, record, sizeof before);
        lua_sethook(thread, ignore_event, LUA_MASKLINE, 0);
        lua_sethook(thread, NULL, 0, 0);
        size_t changed = 0;
        for (size_t offset = 0; offset < sizeof before; offset++) {
            if (before[offset] != record[offset]) {
                layout.flag_offset = offset;
                changed++;
            }
        }
        trial->has_flag = changed == 1 && record[layout.flag_offset] == 1;
    }
    return 0;
}

static int give_one(lua_State *thread) {
    lua_pushinteger(thread, 1);
    return 1;
}

static void push_object(lua_State *thread) {
    static const char *const events[] = {"__add", "__mul", "__index", "__lt"};
    lua_newtable(thread);
    lua_newtable(thread);
    for (size_t index = 0; index < COUNT_OF(events); index++) {
        lua_pushcfunction(thread, give_one);
        lua_setfield(thread, -2, events[index]);
    }
    lua_setmetatable(thread, -2);
}

/* The sample is on top of the stack. Gives whether it ran as it always has. */
static bool run_sample(SampleRun *trial, lua_Hook hook, Inspector inspect) {
    lua_State *thread = trial->thread;
    lua_pushvalue(thread, -1);
    lua_pushcfunction(thread, find_flag);
    push_object(thread);
    trial->step = 0;
    trial->inspect = inspect;
    lua_sethook(thread, hook, LUA_MASKCOUNT | LUA_MASKLINE, 1);
    lua_call(thread, 2, 1);
    lua_sethook(thread, NULL, 0, 0);
    trial->inspect = NULL;
    lua_Number result = lua_tonumber(thread, -1);
    lua_pop(thread, 1);
    trial->result = trial->result == 0 ? result : trial->result;
    return !trial->has_failed && result == trial->result;
}

static bool inspect_every_step(SampleRun *trial, lua_Hook hook, Inspector inspect) {
    return run_sample(trial, hook, inspect) && trial->step == trial->step_count;
}

/* ---- What hooks see ---- */

/* The offset of the one word that points after the sample's first instruction, or 0. */
static size_t find_position(const SampleRun *trial, uintptr_t holder) {
    size_t found = 0;
    size_t count = 0;
    for (size_t offset = 0; offset < FRAME_WORDS * sizeof(void *); offset += sizeof(void *)) {
        if (word_at(holder + offset) == (uintptr_t)(trial->code.instructions + 1)) {
            found = offset;
            count++;
        }
    }
    return count == 1 ? found : 0;
}

static void record_step(lua_State *thread, lua_Debug *frame) {
    SampleRun *trial = current_trial;
    if (frame->event != LUA_HOOKCOUNT) {
        return;
    }
    if (trial->step_count == 0) {
        layout.saved_position_offset = find_position(trial, position_holder(thread, frame));
        trial->has_table =
            layout.saved_position_offset > 0 && jump_table_open(FLOW_OPCODE_COUNT, on_dispatch);
    } else if (trial->step_count == 1) {
        /* Lua 5.1 has one word for both. From Lua 5.4.1 on it is an index, which Lua checks. */
        layout.previous_offset = LUA_VERSION_NUM == 501 ? layout.saved_position_offset
                                                        : find_position(trial, (uintptr_t)thread);
        trial->has_failed |= LUA_VERSION_NUM < 504 && layout.previous_offset == 0;
    }
    trial->has_failed |= !trial->has_table || trial->step_count == STEP_LIMIT;
    if (trial->has_failed) {
        lua_sethook(thread, NULL, 0, 0);
        return;
    }
    const uint32_t *instruction = interpreter_hooked(thread, frame);
    if (flow_start((Bytecode){instruction, 1}) == 0) {
        trial->steps[trial->step_count++] = instruction;
    }
}

static void strike_target(void *context, size_t position, size_t target) {
    (void)position;
    size_t *wanted = context;
    *wanted = *wanted == target ? SIZE_MAX : *wanted;
}

static bool follows_flow(const SampleRun *trial) {
    size_t last = SIZE_MAX;
    for (size_t step = 0; step < trial->step_count; step++) {
        size_t position = ((uintptr_t)trial->steps[step] - (uintptr_t)trial->code.instructions) /
                          sizeof(uint32_t);
        if (position >= trial->code.count) {
            continue;
        }
        size_t wanted = position;
        if (last != SIZE_MAX) {
            flow_visit_successors(trial->code, last, strike_target, &wanted);
        }
        if (wanted != (last == SIZE_MAX ? flow_start(trial->code) : SIZE_MAX)) {
            return false;
        }
        last = position;
    }
    return true;
}

/* ---- What the registers hold ---- */

/* The registers, then the saved position of a record that each may point to, then the stack. */
static MachinePlace place_numbered(int number) {
    if (number < 2 * MACHINE_REGISTER_COUNT) {
        return (MachinePlace){number % MACHINE_REGISTER_COUNT, number >= MACHINE_REGISTER_COUNT,
                              (int)layout.saved_position_offset};
    }
    return (MachinePlace){machine_stack_register(), true,
                          (number - 2 * MACHINE_REGISTER_COUNT) * (int)sizeof(void *)};
}

static uint32_t field_of(uint32_t instruction, DecodedField field) {
    return (instruction >> field.shift & field.mask) * field.scale;
}

/* It reads the interpreter's stack, and a little of its callers'. */
static unsigned narrow_places(SampleRun *trial, MachineRegisters *registers, unsigned opcode) {
    lua_Debug frame;
    const uint32_t *instruction =
        trial->step < trial->step_count ? trial->steps[trial->step++] : NULL;
    if (!instruction || flow_opcode(*instruction) != opcode ||
        !lua_getstack(trial->thread, 0, &frame)) {
        trial->has_failed = true;
        return opcode;
    }
    for (int number = 0; number < PLACE_COUNT; number++) {
        MachinePlace place = place_numbered(number);
        bool is_readable = !place.is_indirect || place.base == machine_stack_register() ||
                           registers->values[place.base] == position_holder(trial->thread, &frame);
        uintptr_t value = is_readable ? read_place(registers, place) : 0;
        trial->is_not_thread[number] |= value != (uintptr_t)trial->thread;
        trial->is_not_position[number][0] |= value != (uintptr_t)instruction;
        trial->is_not_position[number][1] |= value != (uintptr_t)(instruction + 1);
    }
    for (int number = 0; number < MACHINE_REGISTER_COUNT; number++) {
        for (size_t index = 0; index < COUNT_OF(fields); index++) {
            trial->is_not_field[number][index] |=
                (uint32_t)registers->values[number] != field_of(*instruction, fields[index]);
        }
    }
    return opcode;
}

/* A register that calls overwrite may hold only a stale copy, after a path that the sample has not
 * taken. So those come last. */
static bool choose_places(const SampleRun *trial) {
    bool has_thread = false;
    bool has_position = false;
    layout.instruction_register = -1;
    for (int turn = 0; turn < 2 * PLACE_COUNT; turn++) {
        int number = turn % PLACE_COUNT;
        MachinePlace place = place_numbered(number);
        bool is_lasting =
            place.base == machine_stack_register() || machine_register_is_preserved(place.base);
        if (is_lasting != (turn < PLACE_COUNT)) {
            continue;
        }
        if (!has_thread && !trial->is_not_thread[number]) {
            layout.thread = place;
            has_thread = true;
        }
        if (!has_position &&
            !(trial->is_not_position[number][0] && trial->is_not_position[number][1])) {
            layout.position = place;
            layout.position_bias = trial->is_not_position[number][0] ? sizeof(uint32_t) : 0;
            has_position = true;
        }
        for (size_t index = 0; !place.is_indirect && index < COUNT_OF(fields); index++) {
            if (!trial->is_not_field[number][index]) {
                layout.replacements[layout.replacement_count++] =
                    (Replacement){number, field_of(flow_endless_jump(), fields[index])};
                bool is_first = index == 0 && layout.instruction_register < 0;
                layout.instruction_register = is_first ? number : layout.instruction_register;
                break;
            }
        }
    }
    return has_thread && has_position && layout.instruction_register >= 0;
}

/* ---- Proving ---- */

static bool is_at_step(SampleRun *trial, const MachineRegisters *registers, lua_Debug *frame) {
    trial->has_failed |= trial->step >= trial->step_count ||
                         interpreter_thread(registers) != trial->thread ||
                         interpreter_dispatched(registers) != trial->steps[trial->step] ||
                         !lua_getstack(trial->thread, 0, frame);
    return !trial->has_failed;
}

/* If the registers are not the ones that count, a real jump just goes where it would have gone. */
static unsigned repeat_jumps(SampleRun *trial, MachineRegisters *registers, unsigned opcode) {
    lua_Debug frame;
    if (is_at_step(trial, registers, &frame) && opcode == FLOW_JUMP && trial->repeats++ == 0) {
        return interpreter_fetch_again(registers, &frame);
    }
    trial->repeats = 0;
    trial->step++;
    return opcode;
}

static void check_forced_hook(lua_State *thread, lua_Debug *frame) {
    SampleRun *trial = current_trial;
    tripwire_restore_hook(thread, &trial->saved);
    trial->has_hook_come = true;
    trial->has_failed |= interpreter_hooked(thread, frame) != trial->steps[trial->step];
    /* The interpreter must cope with a stack that has moved. */
    trial->has_failed |= !lua_checkstack(thread, (int)trial->step * 4);
}

static unsigned force_hooks(SampleRun *trial, MachineRegisters *registers, unsigned opcode) {
    lua_Debug frame;
    if (!is_at_step(trial, registers, &frame) || trial->has_hook_come) {
        trial->has_hook_come = false;
        trial->repeats = 0;
        trial->step++;
        return opcode;
    }
    if (trial->repeats++ == 0) {
        tripwire_force_line_hook(trial->thread, check_forced_hook, &trial->saved);
    }
    trial->has_failed |= trial->repeats > 2;
    return interpreter_fetch_again(registers, &frame);
}

static unsigned count_arrivals(SampleRun *trial, MachineRegisters *registers, unsigned opcode) {
    uintptr_t offset =
        (uintptr_t)interpreter_dispatched(registers) - (uintptr_t)trial->code.instructions;
    trial->step += offset < trial->code.count * sizeof(uint32_t);
    return opcode;
}

static void watch_sample(const SampleRun *trial, bool watched) {
    for (size_t position = 0; position < trial->code.count; position++) {
        const uint32_t *instruction = &trial->code.instructions[position];
        if (flow_opcode(*instruction) < FLOW_OPCODE_COUNT) {
            interpreter_watch(instruction, *instruction, watched);
        }
    }
}

static bool prove_filter(SampleRun *trial) {
    size_t expected = 0;
    for (size_t step = 0; step < trial->step_count; step++) {
        expected += (uintptr_t)trial->steps[step] - (uintptr_t)trial->code.instructions <
                    trial->code.count * sizeof(uint32_t);
    }
    watch_sample(trial, true);
    bool is_proved = jump_table_commit(false) && run_sample(trial, NULL, count_arrivals) &&
                     trial->step == expected;
    watch_sample(trial, false);
    return is_proved;
}

static int learn(lua_State *thread) {
    SampleRun *trial = lua_touserdata(thread, 1);
    if (compat_load_text(thread, sample, sizeof sample - 1, "=sample") != LUA_OK) {
        return lua_error(thread);
    }
    lua_call(thread, 0, 1);
    trial->code = objects_view_body(objects_body_of(thread, -1)).code;
    trial->has_failed = !(
        run_sample(trial, NULL, NULL) && (trial->has_flag || !HAS_FRAME_FLAG) &&
        run_sample(trial, record_step, NULL) && follows_flow(trial) && jump_table_commit(true) &&
        inspect_every_step(trial, NULL, narrow_places) &&
        inspect_every_step(trial, ignore_event, narrow_places) && choose_places(trial) &&
        inspect_every_step(trial, NULL, repeat_jumps) &&
        inspect_every_step(trial, NULL, force_hooks) &&
        jump_table_set_filter(layout.instruction_register, layout.position) && prove_filter(trial));
    return 0;
}

bool interpreter_learn(JumpTableHandler handler) {
    SampleRun *trial = calloc(1, sizeof *trial);
    if (!trial || !(trial->thread = luaL_newstate())) {
        free(trial);
        return false;
    }
    current_trial = trial;
    bool is_proved = compat_protect(trial->thread, learn, trial) == LUA_OK && !trial->has_failed;
    current_trial = NULL;
    is_proved &= trial->has_table && jump_table_commit(false);
    lua_close(trial->thread);
    free(trial);
    final_handler = handler;
    is_learned = is_proved;
    return is_proved;
}
