#include "engine/stock/functions.h"

#include <string.h>

#include "engine/compat/outline.h"
#include "engine/heap.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/puc_survey.h"
#include "engine/stock/puc_traps.h"

enum {
    /* Chunks without a breakpoint are forgotten once this many have been added. A program that
     * loads strings all day must not grow. */
    UNIT_GROWTH_LIMIT = 8192,
    /* Stands for a function's entry among its armed lines. */
    ENTRY = 0,
};

/* A Code's body. */
typedef struct Function {
    uint64_t name_hash;
    uint64_t dump_hash; /* Of a main chunk: shows that a file has come back changed. */
    ARRAY(int) armed;   /* Lines, ENTRY, and minus each line whose first iterations are armed. */
} Function;

/* A word at a time: a chunk's name can be its whole text, and this runs in the call hook. */
static uint64_t hash_words(const char *bytes, size_t length) {
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = word_mix(hash ^ word);
    }
    for (word = 0; length > 0; length--) {
        word = word << 8 | (unsigned char)*bytes++;
    }
    return word_mix(hash ^ word) | 1;
}

static uint64_t hash_name(const lua_Debug *frame) {
    return hash_words(frame->source, compat_source_length(frame));
}

static uint64_t function_key(uint64_t name_hash, int first_line, int last_line) {
    uint64_t range = first_line == 0 ? 0 : (uint64_t)first_line << 32 | (unsigned)last_line;
    return word_mix(name_hash + word_mix(range + 1)) | 1;
}

static Code *find_code(const Engine *engine, const lua_Debug *frame) {
    return word_map_get(&engine->functions,
                        function_key(hash_name(frame), frame->linedefined, frame->lastlinedefined));
}

/* ---- Arming ---- */

void engine_list_lines(Code *code) {
    (void)code;
}

static void invalidate(Engine *engine) {
    if (engine->has_traps && engine->puc) {
        puc_traps_invalidate(engine);
    } else {
        engine->change = CHANGE_EVERYWHERE;
        engine->has_arming_changed = true;
    }
}

/* Counts from 1, and gives 0 if it is not armed. */
static size_t find_armed_line(const Function *function, int line) {
    size_t index = function->armed.count;
    while (index > 0 && function->armed.items[index - 1] != line) {
        index--;
    }
    return index;
}

bool functions_is_line_armed(const Code *code, int line) {
    return find_armed_line(code->body, line) > 0;
}

bool functions_is_entry_armed(const Code *code) {
    return functions_is_line_armed(code, ENTRY);
}

Code *functions_find_armed(const Engine *engine, const char *name, int first_line, int last_line) {
    if (!engine->armed_ranges[functions_range_slot(first_line, last_line)]) {
        return NULL;
    }
    Code *code = word_map_get(&engine->functions,
                              function_key(hash_words(name, strlen(name)), first_line, last_line));
    return code && ((const Function *)code->body)->armed.count > 0 ? code : NULL;
}

void engine_arm_line(Engine *engine, Code *code, int line, bool armed) {
    Function *function = code->body;
    size_t index = find_armed_line(function, line);
    if ((index > 0) == armed || (armed && !ARRAY_PUSH(&function->armed, line))) {
        return;
    }
    if (!armed) {
        ARRAY_REMOVE(&function->armed, index - 1);
    }
    engine->last_armed_name = NULL;
    int change = armed ? 1 : -1;
    *(line == ENTRY ? &engine->armed_entries : &engine->armed_lines[abs(line) % FILTER_SIZE]) +=
        change;
    engine->armed_ranges[functions_range_slot(code->first_line, code->last_line)] += change;
    assert(engine->armed_entries >= 0 && engine->armed_lines[abs(line) % FILTER_SIZE] >= 0);
    invalidate(engine);
}

void engine_arm_entry(Engine *engine, Code *code, bool armed) {
    engine_arm_line(engine, code, ENTRY, armed);
}

void engine_arm_first_iteration(Engine *engine, Code *code, const CodeLoop *loop, bool armed) {
    engine_arm_line(engine, code, -loop->shared_line, armed);
}

bool engine_reports_first_iterations(const Engine *engine) {
    return engine->has_traps;
}

bool functions_is_first_iteration_armed(const Code *code, int line) {
    return line > 0 && functions_is_line_armed(code, -line);
}

bool functions_is_armed_exactly(Engine *engine, const lua_Debug *frame) {
    const Code *code = find_code(engine, frame);
    if (!code || ((const Function *)code->body)->armed.count == 0) {
        return false;
    }
    engine->last_armed_name = frame->source;
    engine->last_armed_line = frame->linedefined;
    return true;
}

/* ---- Forgetting ---- */

static void forget_code(Engine *engine, Code *code) {
    Function *function = code->body;
    while (function->armed.count > 0) {
        engine_arm_line(engine, code, function->armed.items[function->armed.count - 1], false);
    }
    word_map_remove(&engine->functions,
                    function_key(function->name_hash, code->first_line, code->last_line));
    if (code->unit->codes.count == 1) {
        word_map_remove(&engine->functions, function->name_hash);
    }
    code_destroy(code);
    ARRAY_FREE(&function->armed);
    free(function);
}

static void forget_unit(Engine *engine, Unit *unit) {
    for (size_t count = unit->codes.count; count > 0; count--) {
        forget_code(engine, unit->codes.items[count - 1]);
    }
    memset(engine->seen_names, 0, sizeof engine->seen_names);
}

static bool has_traps(const Unit *unit) {
    for (size_t index = 0; index < unit->codes.count; index++) {
        if (unit->codes.items[index]->traps) {
            return true;
        }
    }
    return false;
}

static void prune(Engine *engine) {
    CodeIndex *units = &engine->base.units;
    for (size_t index = units->count; index-- > 0;) {
        if (!has_traps(units->items[index])) {
            forget_unit(engine, units->items[index]);
        }
    }
    engine->is_surveyed = false;
    engine->kept_units = units->count;
}

void functions_destroy(Engine *engine) {
    while (engine->base.units.count > 0) {
        forget_unit(engine, engine->base.units.items[0]);
    }
    assert(engine->armed_entries == 0);
    ARRAY_FREE(&engine->base.units);
    word_map_free(&engine->functions);
}

/* ---- Learning ---- */

/* A chunk whose functions are being added to the index. */
typedef struct Loading {
    Engine *engine;
    ChunkDescription description;
    uint64_t name_hash;
    uint64_t dump_hash;
    Unit *unit;
} Loading;

static Code *add_code(Loading *loading, const Outline *outline, uint64_t key) {
    WordMap *functions = &loading->engine->functions;
    Function *function = calloc(1, sizeof *function);
    Code *code = function
                     ? code_create(loading->unit, outline->first_line, outline->last_line, function)
                     : NULL;
    if (!code) {
        free(function);
        return NULL;
    }
    function->name_hash = loading->name_hash;
    word_map_set(functions, loading->name_hash, loading->unit);
    word_map_set(functions, key, code);
    return code;
}

/* Functions with the same range cannot be told apart, and share one Code. */
static void learn_outline(void *context, const Outline *outline) {
    Loading *loading = context;
    if (!loading->unit) {
        loading->description.stripped = outline->line_count == 0;
        loading->unit = unit_create(&loading->engine->base, &loading->description);
    }
    uint64_t key = function_key(loading->name_hash, outline->first_line, outline->last_line);
    Code *code = word_map_get(&loading->engine->functions, key);
    if (!code && (!loading->unit || !(code = add_code(loading, outline, key)))) {
        return;
    }
    Function *function = code->body;
    function->dump_hash = loading->dump_hash;
    code->runs.count = 0; /* It may have been loaded before. */
    for (size_t index = 0; index < outline->line_count; index++) {
        code_add_line(code, outline->lines[index]);
    }
}

Unit *functions_add_outline(Engine *engine, const char *name, const Outline *outline) {
    size_t length = strlen(name);
    Loading loading = {
        engine, {.name = name, .name_length = length}, .name_hash = hash_words(name, length)};
    loading.unit = word_map_get(&engine->functions, loading.name_hash);
    learn_outline(&loading, outline);
    return loading.unit && !unit_destroy_if_empty(loading.unit) ? loading.unit : NULL;
}

/* Adds the Lua function on top of the stack, and those inside it. A main chunk that has just been
 * loaded replaces what was known under its name, unless it is the same. */
static void learn(Engine *engine, lua_State *thread, const lua_Debug *frame, bool just_loaded) {
    /* LuaJIT has a few library functions that are written in Lua, with no lines. */
    if (strcmp(frame->source, "=" LAUNCHER_CHUNK_NAME) == 0 || frame->linedefined < 0) {
        return;
    }
    Text dump = {0};
    bool is_dumped = outline_dump(thread, &dump);
    Loading loading = {
        .engine = engine,
        .description = {frame->source, compat_source_length(frame), .just_loaded = just_loaded},
        .name_hash = hash_name(frame),
        .dump_hash = hash_words(dump.bytes, dump.length),
    };
    loading.unit = word_map_get(&engine->functions, loading.name_hash);
    const Code *known = find_code(engine, frame);
    if (is_dumped && (!known || ((const Function *)known->body)->dump_hash != loading.dump_hash)) {
        if (just_loaded && loading.unit) {
            forget_unit(engine, loading.unit);
            loading.unit = NULL;
        }
        outline_read(&dump, learn_outline, &loading);
        if (loading.unit && !unit_destroy_if_empty(loading.unit)) {
            unit_announce(loading.unit);
        }
    }
    text_free(&dump);
}

static Code *find_or_learn(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (frame->what[0] == 'C' || compat_is_lost_frame(frame)) {
        return NULL;
    }
    Code *code = find_code(engine, frame);
    lua_State *spare = engine->base.spare_thread;
    if (code || !lua_checkstack(thread, 1) || !lua_checkstack(spare, LUA_MINSTACK)) {
        return code;
    }
    lua_getinfo(thread, "f", frame);
    lua_xmove(thread, spare, 1);
    learn(engine, spare, frame, false);
    lua_pop(spare, 1);
    return find_code(engine, frame);
}

void functions_learn_call(Engine *engine, lua_State *thread, lua_Debug *frame) {
    const Code *known = find_code(engine, frame);
    bool is_main = frame->linedefined == 0;
    if (known && (!is_main || !known->unit->has_lines)) {
        return;
    }
    engine_mute(engine);
    if (engine->base.units.count > engine->kept_units + UNIT_GROWTH_LIMIT) {
        prune(engine);
    }
    lua_getinfo(thread, "f", frame);
    learn(engine, thread, frame, is_main);
    lua_pop(thread, 1);
    engine_unmute(engine, thread);
}

CodePlace engine_place(Engine *engine, lua_State *thread, int level) {
    const CodePlace *hit = engine->puc            ? puc_traps_hit_place(engine, thread, level)
                           : engine->luajit_traps ? luajit_traps_take_place(engine, thread, level)
                                                  : NULL;
    if (hit) {
        return *hit;
    }
    lua_Debug frame;
    if (!lua_getstack(thread, level, &frame) || !lua_getinfo(thread, "Sl", &frame)) {
        return (CodePlace){.position = -1};
    }
    return (CodePlace){find_or_learn(engine, thread, &frame),
                       frame.currentline > 0 ? frame.currentline : 0, .position = -1};
}

Code *engine_function_code(Engine *engine, lua_State *thread, int index) {
    if (!lua_isfunction(thread, index) || lua_iscfunction(thread, index)) {
        return NULL;
    }
    lua_Debug frame;
    lua_pushvalue(thread, index);
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">S", &frame);
    if (!find_code(engine, &frame)) {
        learn(engine, thread, &frame, false);
    }
    lua_pop(thread, 1);
    return find_code(engine, &frame);
}

int engine_load_unseen(Engine *engine, lua_State *thread, const char *text, size_t length,
                       const char *chunk_name) {
    engine->is_loading_unseen = true;
    int status = compat_load_text(thread, text, length, chunk_name);
    engine->is_loading_unseen = false;
    if (status == LUA_OK && engine->luajit_traps) {
        luajit_traps_notice_version(engine, thread, false);
    }
    return status;
}

/* It replaces what was known under its name. */
Unit *engine_adopt_code(Engine *engine, lua_State *thread, const ChunkDescription *description) {
    Loading loading = {engine, *description,
                       .name_hash = hash_words(description->name, description->name_length)};
    Unit *known = word_map_get(&engine->functions, loading.name_hash);
    if (known) {
        forget_unit(engine, known);
    }
    if (engine->luajit_traps) {
        luajit_traps_notice_version(engine, thread, true);
    }
    Text dump = {0};
    if (outline_dump(thread, &dump)) {
        loading.dump_hash = hash_words(dump.bytes, dump.length);
        outline_read(&dump, learn_outline, &loading);
    }
    text_free(&dump);
    return loading.unit && !unit_destroy_if_empty(loading.unit) ? loading.unit : NULL;
}

bool functions_is_own_name(const char *name) {
    return strcmp(name, "=" EVALUATE_CHUNK_NAME) == 0 || strcmp(name, "=moonstep") == 0 ||
           strcmp(name, "=" LAUNCHER_CHUNK_NAME) == 0;
}

static int survey(lua_State *thread) {
    Engine *engine = lua_touserdata(thread, 1);
    heap_push_all(thread, LUA_TFUNCTION);
    for (int index = (int)compat_raw_length(thread, -1); index > 0; index--) {
        lua_rawgeti(thread, -1, index);
        lua_Debug function;
        lua_pushvalue(thread, -1);
        lua_getinfo(thread, ">S", &function);
        if (!functions_is_own_name(function.source)) {
            engine_function_code(engine, thread, -1);
        }
        lua_pop(thread, 1);
    }
    return 0;
}

bool engine_survey_code(Engine *engine) {
    if (engine->is_surveyed) {
        return true;
    }
    prune(engine);
    lua_State *spare = engine->base.spare_thread;
    bool is_complete = (engine->has_traps && engine->puc && puc_survey_all(engine)) ||
                       (engine->luajit_traps && luajit_traps_survey(engine)) ||
                       compat_protect(spare, survey, engine) == LUA_OK;
    if (is_complete) {
        engine->is_surveyed = engine->is_watching;
    } else {
        lua_pop(spare, 1);
    }
    engine->kept_units = engine->base.units.count;
    return is_complete;
}

void engine_watch_code(Engine *engine, bool watching) {
    if (engine->is_watching != watching) {
        engine->is_watching = watching;
        engine->is_surveyed = false;
        hook_guard_redirect(engine);
        invalidate(engine);
    }
    if (watching) {
        engine_survey_code(engine);
    }
}
