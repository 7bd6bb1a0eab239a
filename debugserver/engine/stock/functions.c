#include "engine/stock/functions.h"

#include <string.h>

#include "engine/compat/outline.h"
#include "engine/fingerprints.h"
#include "engine/heap.h"
#include "engine/stock/hook_guard.h"
#include "engine/stock/layout/luajit_layout.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/luajit_traps.h"
#include "engine/stock/puc_survey.h"
#include "engine/stock/puc_traps.h"
#include "engine/stock/twins.h"

enum {
    /* Chunks without a breakpoint are forgotten once this many have been added. A program that
     * loads strings all day must not grow. */
    UNIT_GROWTH_LIMIT = 8192,
    /* Past so many texts with one name, an old one is forgotten until it is seen again. */
    NAMESAKE_LIMIT = 16,
    /* Stands for a function's entry among its armed lines. */
    ENTRY = 0,
};

/* A Code's body. */
typedef struct Function {
    uint64_t name_hash;
    uint64_t digest;      /* Its SAME_CODE, or 0 if that is not known yet, */
    WordMap twin_digests; /* and the set of those of others that share it. */
    Code *older;          /* The next with its name and range, which is of another text. */
    bool has_namesake;    /* There is or was such another. */
    ARRAY(int) armed;     /* Lines, ENTRY, and minus each line whose first iterations are armed. */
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

static uint64_t unit_key(const Chunk *chunk) {
    return word_mix((uintptr_t)chunk) | 1;
}

static Function *function_of(const Code *code) {
    return code->body;
}

/* The newest with the frame's name and range. */
static Code *find_code(const Engine *engine, const lua_Debug *frame) {
    return word_map_get(&engine->functions,
                        function_key(hash_name(frame), frame->linedefined, frame->lastlinedefined));
}

static bool has_digest(const Function *function, uint64_t digest) {
    return function->digest == digest || word_map_get(&function->twin_digests, digest);
}

/* What the closures of one function share, where its layout is known. */
static const void *find_address(const Engine *engine, lua_State *thread) {
    return engine->puc            ? objects_body_of(thread, -1)
           : engine->luajit_traps ? *layout_closure_bytecode(layout_top_object(thread))
                                  : lua_topointer(thread, -1);
}

/* For the Lua function on top of the stack. Two texts may have the very same function. If nothing
 * tells them apart, the one with breakpoints is chosen. */
static Code *find_digest(const Engine *engine, lua_State *thread, Code *code, uint64_t digest) {
    const Chunk *own =
        code ? twins_find(engine, function_of(code)->name_hash, find_address(engine, thread))
             : NULL;
    Code *found = NULL;
    for (; code; code = function_of(code)->older) {
        if (!has_digest(code->body, digest)) {
            continue;
        }
        if (code->unit->chunk == own) {
            return code;
        }
        found = !found || (code->traps && !found->traps) ? code : found;
    }
    return found;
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
    while (code && find_armed_line(code->body, line) == 0) {
        code = function_of(code)->older;
    }
    return code != NULL;
}

uint64_t functions_hash_armed(const Code *code) {
    uint64_t hash = 0;
    for (; code; code = function_of(code)->older) {
        for (size_t index = 0; index < function_of(code)->armed.count; index++) {
            hash += word_mix((uint64_t)(unsigned)function_of(code)->armed.items[index] + 1);
        }
    }
    return hash;
}

static bool is_armed(const Code *code) {
    while (code && function_of(code)->armed.count == 0) {
        code = function_of(code)->older;
    }
    return code != NULL;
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
    return is_armed(code) ? code : NULL;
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
    if (!is_armed(find_code(engine, frame))) {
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
    uint64_t key = function_key(function->name_hash, code->first_line, code->last_line);
    Code *newer = word_map_get(&engine->functions, key);
    if (is_armed(newer)) {
        invalidate(engine); /* The sites name the newest. */
    }
    if (newer == code && function->older) {
        word_map_set(&engine->functions, key, function->older);
    } else if (newer == code) {
        word_map_remove(&engine->functions, key);
    }
    for (; newer && newer != code; newer = function_of(newer)->older) {
        if (function_of(newer)->older == code) {
            function_of(newer)->older = function->older;
        }
    }
    if (code->unit->codes.count == 1) {
        word_map_remove(&engine->functions, unit_key(code->unit->chunk));
    }
    word_map_free(&function->twin_digests);
    code_destroy(code);
    ARRAY_FREE(&function->armed);
    free(function);
}

static void forget_unit(Engine *engine, Unit *unit) {
    for (size_t count = unit->codes.count; count > 0; count--) {
        forget_code(engine, unit->codes.items[count - 1]);
    }
    functions_expect_load(engine);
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

static void forget_expected(Engine *engine) {
    if (engine->expected.chunk) {
        engine->base.callbacks->release_chunk(engine->base.context, engine->expected.chunk);
    }
    engine->expected = (ExpectedChunk){0};
}

void functions_destroy(Engine *engine) {
    forget_expected(engine);
    twins_forget(engine);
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
    uint64_t name_hash;
    Unit *unit;
    const Fingerprint *next; /* That of the next outline. */
    Code *last;
    bool has_grown;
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
    function->older = word_map_get(functions, key);
    if (function->older) {
        function->has_namesake = function_of(function->older)->has_namesake = true;
    }
    if (is_armed(function->older)) {
        invalidate(loading->engine);
    }
    word_map_set(functions, unit_key(loading->unit->chunk), loading->unit);
    word_map_set(functions, key, code);
    loading->has_grown = true;
    return code;
}

/* Functions of one text with the same range share one Code. */
static void learn_outline(void *context, const Outline *outline) {
    Loading *loading = context;
    uint64_t digest = loading->next++->digests[SAME_CODE];
    uint64_t key = function_key(loading->name_hash, outline->first_line, outline->last_line);
    Code *code = word_map_get(&loading->engine->functions, key);
    while (code && code->unit != loading->unit) {
        code = function_of(code)->older;
    }
    loading->last = code = code ? code : add_code(loading, outline, key);
    if (!code) {
        return;
    }
    Function *function = code->body;
    function->digest = function->digest ? function->digest : digest;
    if (digest != 0 && function->digest != digest) {
        word_map_set(&function->twin_digests, digest, code);
    }
    size_t line_count = code->lines.count;
    code->runs.count = 0; /* It may have been loaded before. */
    for (size_t index = 0; index < outline->line_count; index++) {
        code_add_line(code, outline->lines[index]);
    }
    loading->has_grown |= code->lines.count > line_count;
}

/* Where nothing tells the texts of a name apart, one that was just loaded replaces the last. */
static Loading begin_loading(Engine *engine, const ChunkDescription *description,
                             const Fingerprint *first) {
    EngineBase *base = &engine->base;
    Chunk *chunk = description->is_exact
                       ? engine->expected.chunk
                       : base->callbacks->acquire_chunk(base->context, description);
    engine->expected.chunk = description->is_exact ? NULL : engine->expected.chunk;
    Loading loading = {engine, hash_words(description->name, description->name_length),
                       word_map_get(&engine->functions, unit_key(chunk)), .next = first};
    if (loading.unit && description->just_loaded) {
        forget_unit(engine, loading.unit);
        loading.unit = NULL;
    }
    if (loading.unit) {
        base->callbacks->release_chunk(base->context, chunk);
    } else {
        loading.unit = unit_create_for(base, chunk, !description->stripped);
    }
    return loading;
}

static Unit *end_loading(const Loading *loading) {
    return loading->unit && !unit_destroy_if_empty(loading->unit) ? loading->unit : NULL;
}

Unit *functions_add_outline(Engine *engine, const char *name, const Outline *outline) {
    Fingerprint print = fingerprint_of_lines(outline);
    ChunkDescription description = {name, strlen(name), .stripped = outline->line_count == 0,
                                    .fingerprints = &print, .fingerprint_count = 1};
    Loading loading = begin_loading(engine, &description, &print);
    if (loading.unit) {
        learn_outline(&loading, outline);
    }
    return end_loading(&loading);
}

/* The first text stays, since its top level may be running for good. */
static void limit_namesakes(Engine *engine, const Code *newest) {
    Unit *spare = NULL;
    int count = 0;
    for (const Code *code = function_of(newest)->older; code && function_of(code)->older;
         code = function_of(code)->older) {
        spare = code->unit->is_replaced || !has_traps(code->unit) ? code->unit : spare;
        count++;
    }
    if (count > NAMESAKE_LIMIT && spare) {
        engine->is_surveyed &= spare->is_replaced;
        forget_unit(engine, spare);
    }
}

/* Adds a dump's functions, and gives the outermost. */
static Code *learn_dump(Engine *engine, const Text *dump, const Fingerprints *prints,
                        const ChunkDescription *description) {
    Loading loading = begin_loading(engine, description, prints->items);
    if (loading.unit) {
        outline_read(dump, learn_outline, &loading);
    }
    if (!end_loading(&loading)) {
        return NULL;
    }
    if (loading.last && description->just_loaded) {
        limit_namesakes(engine, loading.last);
    }
    if (loading.has_grown && !description->is_reloaded) {
        unit_announce(loading.unit);
    }
    return loading.last;
}

static void find_whether_stripped(void *is_stripped, const Outline *outline) {
    *(bool *)is_stripped = outline->line_count == 0;
}

/* For the main function on top of the stack. */
static void record_bodies(Engine *engine, lua_State *thread, const Code *code) {
    const Code *older = function_of(code)->older;
    twins_record(engine, thread, function_of(code)->name_hash, code->unit->chunk,
                 older && !function_of(older)->older ? older->unit->chunk : NULL);
}

/* Gives the Lua function on top of the stack by its code, and adds it if that is new. */
static Code *learn(Engine *engine, lua_State *thread, const lua_Debug *frame, bool just_loaded) {
    /* LuaJIT has a few library functions that are written in Lua, with no lines. */
    if (strcmp(frame->source, "=" LAUNCHER_CHUNK_NAME) == 0 || frame->linedefined < 0) {
        return NULL;
    }
    Text dump = {0};
    Fingerprints prints = {0};
    if (outline_dump(thread, &dump)) {
        prints = fingerprints_of_dump(&dump);
    }
    Code *code = find_code(engine, frame);
    if (prints.count > 0) {
        ChunkDescription description = {frame->source, compat_source_length(frame),
                                        .just_loaded = just_loaded, .fingerprints = prints.items,
                                        .fingerprint_count = prints.count};
        Code *known =
            find_digest(engine, thread, code, prints.items[prints.count - 1].digests[SAME_CODE]);
        /* The file may have gone back to an earlier text, or be another with the same code. */
        const Chunk *expected = engine->expected.chunk;
        if (!known ||
            (just_loaded && (known != code || (expected && expected != known->unit->chunk)))) {
            outline_read(&dump, find_whether_stripped, &description.stripped);
            description.is_exact = just_loaded && engine->expected.chunk && !description.stripped;
            known = learn_dump(engine, &dump, &prints, &description);
        }
        code = known;
        if (code && just_loaded) {
            record_bodies(engine, thread, code);
        }
    }
    ARRAY_FREE(&prints);
    text_free(&dump);
    return code;
}

/* A survey may have read only its lines. */
static bool is_unrivalled(const Code *code) {
    return function_of(code)->digest != 0 && !function_of(code)->has_namesake;
}

/* While all code is known, a name and a range that only one text has are enough. */
static bool is_certain(const Engine *engine, const Code *code) {
    return code && (!code->unit->has_lines || (engine->is_surveyed && is_unrivalled(code)));
}

/* For the Lua function on top of the stack. */
static Code *identify(Engine *engine, lua_State *thread, const lua_Debug *frame) {
    const void *address = find_address(engine, thread);
    RecentFunction *recent =
        &engine
             ->recent_functions[word_mix((uintptr_t)address) % COUNT_OF(engine->recent_functions)];
    if (recent->address != address || recent->name != frame->source ||
        recent->load_count != engine->load_count ||
        recent->code->first_line != frame->linedefined) {
        Code *code = learn(engine, thread, frame, false);
        *recent = (RecentFunction){code ? address : NULL, frame->source, engine->load_count, code};
    }
    return recent->code;
}

static Code *find_or_learn(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (frame->what[0] == 'C' || compat_is_lost_frame(frame)) {
        return NULL;
    }
    Code *code = find_code(engine, frame);
    lua_State *spare = engine->base.spare_thread;
    if (is_certain(engine, code) || !lua_checkstack(thread, 1) ||
        !lua_checkstack(spare, LUA_MINSTACK)) {
        return code;
    }
    lua_getinfo(thread, "f", frame);
    lua_xmove(thread, spare, 1);
    code = identify(engine, spare, frame);
    lua_pop(spare, 1);
    return code;
}

void functions_add_load(Engine *engine, lua_State *thread, int index,
                        ChunkDescription description) {
    functions_expect_load(engine);
    forget_expected(engine);
    if (description.name[0] != '@') {
        return;
    }
    if (description.text_length == 0 || description.text[0] == LUA_SIGNATURE[0]) {
        description.text = NULL;
        description.text_length = 0;
    }
    description.name_length = strlen(description.name);
    description.just_loaded = true;
    description.is_exact |= description.text != NULL;
    description.is_tracked =
        description.is_exact && engine->is_watching && twins_can_be_told(engine);
    if (!engine->is_watching) {
        twins_forget(engine);
    }
    engine->expected = (ExpectedChunk){
        .chunk = engine->base.callbacks->acquire_chunk(engine->base.context, &description),
        .name_hash = hash_words(description.name, description.name_length)};
    if (!description.is_exact || !engine->is_watching || !lua_checkstack(thread, 1)) {
        forget_expected(engine);
    } else if (index != 0) {
        lua_pushvalue(thread, index);
        engine->expected.address = find_address(engine, thread);
        lua_pop(thread, 1);
    }
}

void functions_learn_call(Engine *engine, lua_State *thread, lua_Debug *frame) {
    const Code *known = find_code(engine, frame);
    bool is_main = frame->linedefined == 0;
    if (known && (!is_main || !known->unit->has_lines)) {
        return;
    }
    engine_mute(engine);
    functions_expect_load(engine);
    if (engine->base.units.count > engine->kept_units + UNIT_GROWTH_LIMIT) {
        prune(engine);
    }
    lua_getinfo(thread, "f", frame);
    const ExpectedChunk *expected = &engine->expected;
    if (expected->name_hash != hash_name(frame) ||
        (expected->address && expected->address != find_address(engine, thread))) {
        forget_expected(engine);
    }
    learn(engine, thread, frame, is_main);
    forget_expected(engine);
    lua_pop(thread, 1);
    engine_unmute(engine, thread);
}

CodePlace engine_place(Engine *engine, lua_State *thread, int level) {
    const CodePlace *hit = engine->puc            ? puc_traps_hit_place(engine, thread, level)
                           : engine->luajit_traps ? luajit_traps_take_place(engine, thread, level)
                                                  : NULL;
    if (hit && is_unrivalled(hit->code)) {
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
    Code *code = find_code(engine, &frame);
    code = is_certain(engine, code) ? code : identify(engine, thread, &frame);
    lua_pop(thread, 1);
    return code;
}

/* Here a frame runs the very code of its function, so it has no chunk of its own to tell. */
const Chunk *engine_known_chunk(const Engine *engine, lua_State *thread, int level) {
    if (level >= 0) {
        return NULL;
    }
    lua_Debug frame;
    lua_pushvalue(thread, -1);
    lua_getinfo(thread, ">S", &frame);
    Code *code = find_code(engine, &frame);
    if (code && !is_certain(engine, code)) {
        Text dump = {0};
        Fingerprints prints =
            outline_dump(thread, &dump) ? fingerprints_of_dump(&dump) : (Fingerprints){0};
        code = prints.count > 0 ? find_digest(engine, thread, code,
                                              prints.items[prints.count - 1].digests[SAME_CODE])
                                : NULL;
        ARRAY_FREE(&prints);
        text_free(&dump);
    }
    return code ? code->unit->chunk : NULL;
}

const void *engine_code_address(const Engine *engine, lua_State *thread) {
    return engine->puc || engine->luajit_traps ? find_address(engine, thread) : NULL;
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

Unit *engine_adopt_code(Engine *engine, lua_State *thread, const ChunkDescription *description) {
    if (engine->luajit_traps) {
        luajit_traps_notice_version(engine, thread, true);
    }
    functions_expect_load(engine);
    Text dump = {0};
    Fingerprints prints = {0};
    if (outline_dump(thread, &dump)) {
        prints = fingerprints_of_dump(&dump);
    }
    const Code *code = prints.count > 0 ? learn_dump(engine, &dump, &prints, description) : NULL;
    if (code) {
        twins_record(engine, thread, function_of(code)->name_hash, code->unit->chunk, NULL);
    }
    ARRAY_FREE(&prints);
    text_free(&dump);
    return code ? code->unit : NULL;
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
    functions_expect_load(engine);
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
