#include "engine/stock/layout/luajit_layout.h"

#include <stdlib.h>

#include "engine/compat/hooks.h"
#include "engine/compat/outline.h"
#include "engine/stock/layout/luajit_protection.h"
#include "engine/stock/layout/luajit_traces.h"
#include "text/array.h"

enum {
    /* No object that is searched has its field further in than this. */
    CLOSURE_SEARCH_SIZE = 48,
    THREAD_SEARCH_SIZE = 64,
    PROTOTYPE_SIZE_LIMIT = 256,
    EVENT_MASK_DISTANCE = 3,
    SAMPLE_SLOT_COUNT = 7000,
    FEWEST_OPCODES = 64,
    PENALTY_COUNT = 64,
    NEARLY_FINAL_PENALTY = 50000,
    FIRST_TRACE_CAPACITY = 8,
};

/* How often the compiler has failed at one place. */
typedef struct Penalty {
    const uint32_t *start;
    uint16_t value;
    uint16_t reason;
    bool mark; /* To LuaJIT it is padding, which only a flush clears. */
} Penalty;

LuaJitLayout luajit_layout;
const char *const compiler_event_names[COMPILER_EVENT_COUNT] = {"bc", "trace", "record"};

/* A state's first block holds its main coroutine, its compiler and its dispatch tables. */
static struct {
    lua_State *thread;
    HookWords words;
    char *block;
    size_t size;
    unsigned empty_frees;
    bool knows_activity;
    const char *subject; /* What is being proved. */
    const uint32_t *watched;
    const uint64_t *base;
    unsigned gate_visits;
    unsigned hook_calls;
} scratch;

void layout_limit_penalty(HookWords words, const uint32_t *start, uint16_t limit) {
    Penalty *penalties = (Penalty *)layout_table_at(words, luajit_layout.penalties_offset);
    for (size_t index = 0; index < PENALTY_COUNT; index++) {
        if (penalties[index].start == start && penalties[index].value > limit) {
            penalties[index].value = limit;
        }
    }
}

bool *layout_flush_mark(HookWords words) {
    return &((Penalty *)layout_table_at(words, luajit_layout.penalties_offset))->mark;
}

/* Below a frame's base are its link and its function. A link is the address to which a Lua caller
 * returns, or else the distance to the frame below, with a kind in its lowest bits. */
bool layout_has_lua_caller(const uint64_t *base) {
    const uint64_t function_type = ~(uint64_t)luajit_layout.function_tag << OBJECT_ADDRESS_BITS;
    while (base[-1] % sizeof(uint32_t) != 0) {
        base -= base[-1] / sizeof *base;
        uint64_t address = base[-2] ^ function_type;
        if (address >> OBJECT_ADDRESS_BITS != 0) {
            return false;
        }
        if (((const ObjectHeader *)(uintptr_t)address)->builtin_number == 0) {
            break;
        }
    }
    return true;
}

static void *allocate_scratch(void *data, void *block, size_t old_size, size_t new_size) {
    (void)data;
    (void)old_size;
    if (new_size == 0) {
        scratch.empty_frees += !block;
        free(block);
        return NULL;
    }
    if (!scratch.block) {
        scratch.size = new_size;
        return scratch.block = calloc(1, new_size);
    }
    return block ? realloc(block, new_size) : calloc(1, new_size + PROTOTYPE_SIZE_LIMIT);
}

static void require(bool is_true) {
    if (!is_true) {
        luaL_error(scratch.thread, "%s", scratch.subject);
    }
}

static void load(const char *text) {
    require(compat_load_text(scratch.thread, text, strlen(text), "=sample") == LUA_OK);
}

static uint32_t *load_bytecode(const char *text) {
    load(text);
    return *layout_closure_bytecode(layout_top_object(scratch.thread));
}

static void run_top(void) {
    lua_pushvalue(scratch.thread, -1);
    lua_call(scratch.thread, 0, 0);
}

/* The offset of the first word that holds `wanted`. */
static size_t find_word(const void *start, size_t size, uintptr_t wanted) {
    const uintptr_t *words = start;
    size_t index = 0;
    while (index < size / sizeof *words && words[index] != wanted) {
        index++;
    }
    require(index < size / sizeof *words);
    return index * sizeof *words;
}

/* ---- The dispatch tables ---- */

static void count_hook_call(lua_State *thread, lua_Debug *frame) {
    (void)thread;
    scratch.hook_calls += frame->event == LUA_HOOKCOUNT;
}

/* A line hook fills the start of the active table with one address. The plain table comes later,
 * and starts as the active one did. */
static void learn_tables(void) {
    scratch.subject = "its dispatch table";
    void **before = lua_newuserdata(scratch.thread, scratch.size);
    void **block = (void **)scratch.block;
    size_t size = scratch.size / sizeof *block;
    memcpy(before, block, scratch.size);
    lua_sethook(scratch.thread, count_hook_call, LUA_MASKLINE, 0);
    size_t active = 0;
    size_t count = 0;
    while (count < FEWEST_OPCODES && (active += count ? count : 1) < size) {
        for (count = 0; active + count < size && block[active + count] == block[active] &&
                        block[active + count] != before[active + count];) {
            count++;
        }
    }
    require(count >= FEWEST_OPCODES);
    luajit_layout.hook_entry = block[active];
    lua_sethook(scratch.thread, NULL, 0, 0);

    size_t plain = active + count;
    while (plain + count <= size &&
           memcmp(&block[plain], &block[active], count * sizeof *block) != 0) {
        plain++;
    }
    require(plain + count <= size && plain >= active + count + ENTRY_OPCODE_COUNT);
    require(plain - active <= OPCODE_LIMIT);

    /* A call hook does the same to the rest of the active table. */
    lua_sethook(scratch.thread, count_hook_call, LUA_MASKCALL, 0);
    for (size_t entry = active + count; entry < plain; entry++) {
        require(block[entry] == block[active + count] && block[entry] != before[entry]);
    }
    lua_sethook(scratch.thread, NULL, 0, 0);
    memcpy(luajit_layout.handlers, &before[active], (plain - active) * sizeof *block);
    luajit_layout.opcode_count = (unsigned)(plain - active);
    luajit_layout.instruction_opcode_count = (unsigned)count;
    luajit_layout.active_offset = (char *)&block[active] - (char *)scratch.words.hook;
    luajit_layout.plain_offset = (char *)&block[plain] - (char *)scratch.words.hook;
}

/* ---- The library ---- */

static lua_CFunction find_function(const char *chunk) {
    load(chunk);
    lua_call(scratch.thread, 0, 1);
    require(lua_tocfunction(scratch.thread, -1) != NULL);
    return lua_tocfunction(scratch.thread, -1);
}

static int ignore_event(lua_State *thread) {
    (void)thread;
    return 0;
}

static void learn_event_key(CompilerEvent event) {
    lua_State *thread = scratch.thread;
    lua_pushcfunction(thread, luajit_layout.attach);
    lua_pushcfunction(thread, ignore_event);
    lua_pushstring(thread, compiler_event_names[event]);
    lua_call(thread, 2, 0);
    require(compat_raw_get_field(thread, LUA_REGISTRYINDEX, LUAJIT_HANDLERS_NAME) == LUA_TTABLE);
    lua_pushnil(thread);
    require(lua_next(thread, -2) && lua_type(thread, -2) == LUA_TNUMBER);
    luajit_layout.event_keys[event] = (int)lua_tointeger(thread, -2);
    lua_pushnil(thread);
    lua_rawseti(thread, -4, luajit_layout.event_keys[event]);
    lua_pushnil(thread);
    require(!lua_next(thread, -4));
}

/* It is the byte beside the hook's that jit.attach fills, and from which a load then takes a bit.
 */
static void learn_event_mask(void) {
    const unsigned char *nearby = (unsigned char *)scratch.words.mask - EVENT_MASK_DISTANCE;
    unsigned char before[2 * EVENT_MASK_DISTANCE];
    memcpy(before, nearby, sizeof before);
    load("");
    size_t found = 0;
    for (size_t index = 0; index < sizeof before; index++) {
        if (before[index] == ALL_COMPILER_EVENTS && nearby[index] != ALL_COMPILER_EVENTS) {
            luajit_layout.event_mask_offset = nearby + index - (unsigned char *)scratch.words.hook;
            found++;
        }
    }
    require(found == 1);
}

static void learn_library(void) {
    scratch.subject = "its compiler";
    luaL_openlibs(scratch.thread);
    luajit_layout.attach = find_function("assert(jit.status()) return jit.attach");
    luajit_layout.flush = find_function("return jit.flush");
    luajit_layout.turn_on = find_function("return jit.on");
    luajit_layout.turn_off = find_function("return jit.off");
    luajit_layout.get_constant = find_function("return require('jit.util').funck");
    for (CompilerEvent event = 0; event < COMPILER_EVENT_COUNT; event++) {
        learn_event_key(event);
    }
    learn_event_mask();

    /* The end of a binary load is seen as a call of the allocator that frees nothing. */
    load("local load = loadstring(string.dump(function() end))");
    scratch.empty_frees = 0;
    lua_call(scratch.thread, 0, 0);
    require(scratch.empty_frees > 0);
}

/* ---- Objects ---- */

static void learn_stack(void) {
    lua_State *thread = scratch.thread;
    uintptr_t before[THREAD_SEARCH_SIZE / sizeof(uintptr_t)];
    memcpy(before, thread, sizeof before);
    lua_pushnil(thread);
    size_t found = 0;
    for (size_t index = 0; index < COUNT_OF(before); index++) {
        if (((uintptr_t *)thread)[index] == before[index] + sizeof(uint64_t)) {
            luajit_layout.top_offset = index * sizeof *before;
            found++;
        }
    }
    require(found == 1);

    /* The stack's first slot holds the coroutine itself. */
    uintptr_t top = (uintptr_t)layout_top_slot(thread);
    for (size_t index = 0; index < COUNT_OF(before); index++) {
        uint64_t *slot = ((uint64_t **)thread)[index];
        if (top - (uintptr_t)slot < LUA_MINSTACK * sizeof *slot &&
            *slot << (64 - OBJECT_ADDRESS_BITS) == (uint64_t)(uintptr_t)thread
                                                       << (64 - OBJECT_ADDRESS_BITS)) {
            luajit_layout.stack_offset = index * sizeof *before;
        }
    }
    require(luajit_layout.stack_offset > 0);

    /* The limit comes just before it, and follows the room that is asked for. */
    luajit_layout.limit_offset = luajit_layout.stack_offset - sizeof(void *);
    luaL_checkstack(thread, SAMPLE_SLOT_COUNT, NULL);
    require(layout_stack_size(thread) / sizeof(uint64_t) / SAMPLE_SLOT_COUNT == 1);
}

static ObjectHeader *prove_top_object(void) {
    ObjectHeader *object = layout_top_object(scratch.thread);
    require(object == lua_topointer(scratch.thread, -1));
    layout_push_object(scratch.thread, object);
    require(layout_top_slot(scratch.thread)[0] == layout_top_slot(scratch.thread)[-1]);
    lua_pop(scratch.thread, 1);
    return object;
}

/* The collector changes the color of new objects with each cycle. */
static void prove_colors(void) {
    lua_State *thread = scratch.thread;
    lua_newtable(thread);
    const ObjectHeader *survivor = prove_top_object();
    ObjectHeader unmarked = *survivor;
    lua_gc(thread, LUA_GCCOLLECT, 0);
    lua_gc(thread, LUA_GCSTOP, 0);
    lua_newtable(thread);
    const ObjectHeader *newborn = prove_top_object();
    require(layout_is_dead(&unmarked, newborn) && !layout_is_dead(survivor, newborn));
}

static void learn_closures(void) {
    lua_State *thread = scratch.thread;
    lua_newthread(thread);
    const ObjectHeader *coroutine = prove_top_object();
    lua_pushcfunction(thread, ignore_event);
    ObjectHeader *native = prove_top_object();
    require(native->older == coroutine && native->builtin_number != 0);
    luajit_layout.thread_tag = coroutine->tag;
    require(layout_is_stack(layout_stack(thread)));
    luajit_layout.function_tag = native->tag;
    luajit_layout.function_offset = find_word(native, CLOSURE_SEARCH_SIZE, (uintptr_t)ignore_event);

    /* A closure is made just after its prototype, and points into that. */
    load("return function() end");
    ObjectHeader *closure = prove_top_object();
    require(closure->tag == native->tag && closure->builtin_number == 0);
    for (size_t offset = sizeof *closure; offset < CLOSURE_SEARCH_SIZE; offset += sizeof(void *)) {
        uintptr_t distance = *(uintptr_t *)((char *)closure + offset) - (uintptr_t)closure->older;
        if (distance > 0 && distance < PROTOTYPE_SIZE_LIMIT) {
            luajit_layout.bytecode_offset = offset;
            luajit_layout.prototype_size = distance;
        }
    }
    require(luajit_layout.prototype_size > 0);
    require(layout_opcode(**layout_closure_bytecode(native)) ==
            luajit_layout.instruction_opcode_count + LUA_ENTRY_COUNT);

    lua_pushcfunction(thread, luajit_layout.get_constant);
    layout_push_object(thread, closure->older);
    lua_pushinteger(thread, -1);
    lua_call(thread, 2, 1);
    require(lua_type(thread, -1) > LUA_TTHREAD &&
            layout_top_object(thread) == closure->older->older);
}

static int check_callers(lua_State *thread) {
    lua_Debug caller;
    bool has_lua_caller = lua_getstack(thread, 2, &caller);
    lua_settop(thread, 0);
    require(layout_has_lua_caller(layout_top_slot(thread) + 1) == has_lua_caller);
    return 0;
}

static void prove_frames(void) {
    lua_pushcfunction(scratch.thread, check_callers);
    run_top();
    load("assert(pcall(...))");
    lua_insert(scratch.thread, -2);
    lua_call(scratch.thread, 1, 0);
}

static void learn_objects(void) {
    scratch.subject = "its objects";
    learn_stack();
    prove_colors();
    learn_closures();
    prove_frames();
}

/* ---- Opcodes ---- */

static void compare_outline(void *bytecode, const Outline *outline) {
    size_t size = outline->instruction_count * sizeof(uint32_t);
    scratch.watched = memcmp((uint32_t *)bytecode + 1, outline->instructions, size) == 0
                          ? (uint32_t *)bytecode + outline->instruction_count
                          : NULL;
}

/* The last instruction of the function on top of the stack, which must be as its dump has it. */
static const uint32_t *find_last(uint32_t *bytecode) {
    Text dump = {0};
    bool is_read =
        outline_dump(scratch.thread, &dump) && outline_read(&dump, compare_outline, bytecode);
    text_free(&dump);
    require(is_read && scratch.watched);
    return scratch.watched;
}

static void learn_opcodes(void) {
    static const struct {
        const char *text;
        int from_end;
        OpcodeKind kind;
    } samples[] = {
        {"", 0, OP_RETURN},
        {"return 1", 0, OP_RETURN},
        {"return 1, 2", 0, OP_RETURN},
        {"return f()", 0, OP_RETURN},
        {"return ...", 0, OP_OPEN_RETURN},
        {"return f(...)", 0, OP_OPEN_RETURN},
        {"f(...)", 1, OP_OPEN},
        {"return {...}", 1, OP_OPEN},
        {"return ...", 1, OP_VARARGS},
        {"return 1", 1, OP_NUMBER},
        {"return 0.5", 1, OP_NUMBER},
        {"return function() end", 2, OP_CLOSURE},
        {"return function() end", 1, OP_CLOSE_AND_JUMP},
        {"for i = 1, 2 do end", 2, OP_FOR_START},
        {"for i = 1, 2 do end", 1, OP_FOR_LOOP},
        {"for key in next, t do end", 3, OP_PAIRS_START},
        {"for key in next, t do end", 2, OP_PAIRS_STEP},
        {"for key in next, t do end", 1, OP_ITERATOR_LOOP},
        {"local a = ... repeat until a", 3, OP_LOOP},
        {"local a = ... repeat until a", 2, OP_TEST},
        {"local a = ... repeat until a", 1, OP_JUMP},
    };
    scratch.subject = "its bytecode";
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        uint32_t *bytecode = load_bytecode(samples[index].text);
        unsigned opcode = layout_opcode(find_last(bytecode)[-samples[index].from_end]);
        require(opcode < luajit_layout.instruction_opcode_count && !luajit_layout.kinds[opcode]);
        require(layout_opcode(*bytecode) ==
                luajit_layout.instruction_opcode_count + ENTRY_FORM_COUNT);
        luajit_layout.kinds[opcode] = (unsigned char)samples[index].kind;
        luajit_layout.opcodes[samples[index].kind] = (unsigned char)opcode;
        lua_pop(scratch.thread, 1);
    }
    /* The tests come first, and that one is the last of them. */
    for (unsigned opcode = 0; opcode < luajit_layout.opcodes[OP_TEST]; opcode++) {
        require(!luajit_layout.kinds[opcode]);
        luajit_layout.kinds[opcode] = OP_TEST;
    }
}

/* ---- The compiler ---- */

/* LuaJIT changes each hot loop of a function that it may not compile, and sets one flag. */
static void learn_loop_flag(void) {
    uint32_t *bytecode = load_bytecode("for _ = 1, 300 do end "
                                       "local n = 0 repeat n = n + 1 until n > 300 "
                                       "for _ in ('x'):rep(300):gmatch('.') do end");
    size_t count = (size_t)(find_last(bytecode) - bytecode) + 1;
    load("jit.off((...))");
    lua_pushvalue(scratch.thread, -2);
    lua_call(scratch.thread, 1, 0);

    size_t size = luajit_layout.prototype_size;
    const unsigned char *after = (unsigned char *)layout_prototype(bytecode);
    unsigned char *before = lua_newuserdata(scratch.thread, size + count * sizeof *bytecode);
    memcpy(before, after, size + count * sizeof *bytecode);
    lua_insert(scratch.thread, -2);
    run_top();
    size_t found = 0;
    for (size_t offset = 0; offset < size; offset++) {
        if (before[offset] != after[offset]) {
            luajit_layout.loop_flag_offset = offset;
            luajit_layout.loop_flag = before[offset] ^ after[offset];
            found++;
        }
    }
    require(found == 1);
    const uint32_t *original = (const uint32_t *)(before + size);
    for (size_t position = 1; position < count; position++) {
        require(bytecode[position] == original[position] + layout_is_loop(original[position]));
    }
}

static uint32_t *fail_to_compile_loop(void) {
    uint32_t *loop = load_bytecode("for _ = 1, 300 do local _ = function() end end");
    run_top();
    while (layout_kind(*loop) != OP_FOR_LOOP) {
        require(layout_kind(*loop++) != OP_RETURN);
    }
    return loop;
}

/* No loop with a closure in it is compiled. The penalties of two such are neighbours, and one that
 * is high enough makes the next failure final. */
static void learn_penalties(void) {
    const uint32_t *first = fail_to_compile_loop();
    const uint32_t *second = fail_to_compile_loop();
    Penalty *penalties = NULL;
    for (size_t offset = 0; offset + PENALTY_COUNT * sizeof(Penalty) <= scratch.size;
         offset += sizeof(void *)) {
        Penalty *candidate = (Penalty *)(scratch.block + offset);
        if (candidate[0].start == first && candidate[1].start == second) {
            penalties = candidate;
        }
    }
    require(penalties && penalties[1].value > 0);
    for (size_t index = 2; index < PENALTY_COUNT; index++) {
        require(!penalties[index].start);
    }
    luajit_layout.penalties_offset = (char *)penalties - (char *)scratch.words.hook;
    penalties[1].value = NEARLY_FINAL_PENALTY;
    run_top();
    run_top();
    require(layout_opcode(*second) == layout_opcode(*first) + 1);
}

/* The sample's one trace starts in the first of its results, and calls the second. */
static void learn_traces(void) {
    load("local function called() end local function other() end "
         "local function loop() for _ = 1, 300 do called() end end "
         "jit.flush() loop() return loop, called, other");
    *layout_flush_mark(scratch.words) = true;
    lua_call(scratch.thread, 0, 3);
    require(!*layout_flush_mark(scratch.words));
    ObjectHeader *closures[3];
    for (size_t index = COUNT_OF(closures); index-- > 0; lua_pop(scratch.thread, 1)) {
        closures[index] = layout_top_object(scratch.thread);
    }
    lua_newtable(scratch.thread);
    const ObjectHeader *object = layout_top_object(scratch.thread);
    while (object && object->tag != luajit_layout.function_tag + 1) {
        object = object->older;
    }
    const char *end = (char *)layout_table_at(scratch.words, luajit_layout.penalties_offset);
    for (const char *place = scratch.block; object && place < end; place += sizeof(void *)) {
        const TraceList *list = (const TraceList *)place;
        if (list->capacity == FIRST_TRACE_CAPACITY && list->next_free - 1 < 2 &&
            (uintptr_t)list->traces > UINT16_MAX &&
            (uintptr_t)list->traces >> OBJECT_ADDRESS_BITS == 0 &&
            list->traces[1] == (const Trace *)object) {
            luajit_layout.traces_offset = place - (char *)scratch.words.hook;
        }
    }
    if (luajit_layout.traces_offset != 0 && (!traces_include(scratch.words, closures[0]) ||
                                             !traces_include(scratch.words, closures[1]) ||
                                             traces_include(scratch.words, closures[2]))) {
        luajit_layout.traces_offset = 0;
    }
}

static void learn_activity(void) {
    scratch.knows_activity = luajit_protection_learn(scratch.thread);
}

static void learn_exits(void) {
    luajit_layout.can_force_exits = scratch.knows_activity && luajit_layout.traces_offset != 0 &&
                                    traces_learn_exits(scratch.thread, scratch.block, scratch.size);
}

/* ---- The gates ---- */

/* It goes to the hook at the first visit, and to the handler at the second. */
static void *keep_sample_gate(void *table, uint32_t *next, unsigned opcode, const uint64_t *base,
                              void *thread) {
    bool is_right = table == layout_table_at(scratch.words, luajit_layout.active_offset) &&
                    next == scratch.watched + 1 && opcode == layout_opcode(*scratch.watched) &&
                    base == scratch.base && thread == scratch.thread;
    if (is_right && ++scratch.gate_visits % 2 == 1) {
        *scratch.words.hook = count_hook_call;
        *scratch.words.mask |= LUA_MASKCOUNT;
        *scratch.words.counts[0] = *scratch.words.counts[1] = 1;
        return luajit_layout.hook_entry;
    }
    *scratch.words.mask &= (unsigned char)~LUA_MASKCOUNT;
    return luajit_layout.handlers[layout_opcode(*scratch.watched)];
}

static void pass_gate(void *gate, unsigned expected_hook_calls) {
    unsigned opcode = layout_opcode(*scratch.watched);
    layout_table_at(scratch.words, luajit_layout.active_offset)[opcode] = gate;
    layout_table_at(scratch.words, luajit_layout.plain_offset)[opcode] = gate;
    lua_pushvalue(scratch.thread, -1);
    scratch.base = layout_top_slot(scratch.thread) + 4; /* A vararg function has two frames. */
    bool is_right =
        lua_pcall(scratch.thread, 0, 1, 0) == LUA_OK && lua_tonumber(scratch.thread, -1) == 0.5 &&
        scratch.hook_calls == expected_hook_calls && scratch.gate_visits == 2 * expected_hook_calls;
    lua_pop(scratch.thread, 1);
    require(is_right);
}

static void prove_gates(void) {
    scratch.subject = "its interpreter's registers";
    scratch.watched = load_bytecode("return 0.5") + 1;
    scratch.hook_calls = 0;
    OpcodeGates gates = opcode_gates_prepare(keep_sample_gate, luajit_layout.handlers);
    pass_gate(gates.closed, 1);
    pass_gate(gates.filtered, 1);
    opcode_gates_watch(scratch.watched, true);
    pass_gate(gates.filtered, 2);
    opcode_gates_watch(scratch.watched, false);
}

static void add_guarded_opcode(unsigned opcode) {
    require(opcode < luajit_layout.opcode_count);
    if (!memchr(luajit_layout.guarded_opcodes, (int)opcode, luajit_layout.guarded_opcode_count)) {
        luajit_layout.guarded_opcodes[luajit_layout.guarded_opcode_count++] = (unsigned char)opcode;
    }
}

static void guard_top_function(void) {
    if (lua_iscfunction(scratch.thread, -1)) {
        add_guarded_opcode(layout_opcode(**layout_closure_bytecode(prove_top_object())));
    }
    lua_pop(scratch.thread, 1);
}

static void learn_guarded_opcodes(void) {
    lua_State *thread = scratch.thread;
    for (unsigned index = 0; index < ENTRY_OPCODE_COUNT; index++) {
        add_guarded_opcode(luajit_layout.instruction_opcode_count + index);
    }
    lua_getglobal(thread, "tonumber");
    guard_top_function();
    lua_getglobal(thread, "bit");
    for (lua_pushnil(thread); lua_istable(thread, 1) && lua_next(thread, 1);) {
        guard_top_function();
    }
}

static int learn_all(lua_State *thread) {
    static void (*const steps[])(void) = {
        learn_tables,  learn_library,   learn_activity,        learn_objects,
        learn_opcodes, learn_loop_flag, learn_penalties,       learn_traces,
        learn_exits,   prove_gates,     learn_guarded_opcodes,
    };
    lua_gc(thread, LUA_GCSTOP, 0);
    luaL_checkstack(thread, 2 * LUA_MINSTACK, NULL);
    for (size_t index = 0; index < COUNT_OF(steps); index++) {
        steps[index]();
        lua_settop(thread, 0);
    }
    return 0;
}

const char *luajit_layout_learn(GateKeeper keeper) {
    if (!opcode_gates_prepare(keeper, luajit_layout.handlers).closed) {
        return "its interpreter on this system";
    }
    scratch.subject = "a scratch state";
    scratch.thread = compat_new_state(allocate_scratch, NULL);
    if (!scratch.thread) {
        return scratch.subject;
    }
    scratch.words = tripwire_words(scratch.thread);
    bool is_learned = compat_protect(scratch.thread, learn_all, NULL) == LUA_OK;
    lua_close(scratch.thread);
    luajit_layout.gates = opcode_gates_prepare(keeper, luajit_layout.handlers);
    return is_learned ? NULL : scratch.subject;
}
