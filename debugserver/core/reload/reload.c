#include "core/reload/reload.h"

#include <assert.h>

#include "core/reload/swap.h"
#include "core/reload/undo.h"
#include "syntax/tokens.h"
#include "text/hash.h"

enum {
    /* What a Plan's steps may push, apart from those that recurse. */
    WORKING_SLOTS = 3 * LUA_MINSTACK,
    /* The least memory that a reload leaves free, if collecting its garbage can free that much. */
    SPARE_KILOBYTES = 64,
};

/* The stack of reload_file. All is pushed beforehand, so that nothing can raise outside the plan.
 */
enum {
    COLLECT_INDEX = 1,
    LOG_INDEX,
    UNDO_INDEX,
    CARRY_OUT_INDEX,
};

static const char not_loaded[] = "the file is not loaded";

/* ---- The steps ---- */

static void list_names(Plan *plan) {
    for (size_t index = 0; index < plan->chunks.count; index++) {
        size_t length;
        const char *name = sources_chunk_name(plan->chunks.chunks[index], &length);
        lua_pushlstring(plan->thread, name, length);
        lua_pushboolean(plan->thread, true);
        lua_rawset(plan->thread, NAMES_SLOT);
    }
}

static bool has_unit(const Plan *plan, const Chunk *chunk) {
    const CodeIndex *units = engine_units(plan->engine);
    for (size_t index = 0; index < units->count; index++) {
        if (units->items[index]->chunk == chunk) {
            return true;
        }
    }
    return false;
}

/* A file without functions leaves no code behind, and another state may be the one that ran it. */
static bool is_in_state(Plan *plan) {
    Place *result = places_find_variable(&plan->old.top, RESULT_VARIABLE);
    return plan->closures.count > 0 || plan->has_memory || plan->has_globals ||
           has_unit(plan, plan->chunk) || variables_locate(plan, &plan->old, RESULT_VARIABLE) ||
           (result && variables_locate(plan, &plan->old, places_follow(result)->variable));
}

static uint64_t fingerprint_of(const Text *text) {
    return hash_code(text_string(text), text->length);
}

/* A text that was seen as it was compiled lacks the file's `#` line, which is taken to be unedited.
 */
static uint64_t fingerprint_running_file(Plan *plan) {
    const Text *old = &plan->old.text;
    const Text *new = &plan->new.text;
    Text file = {0};
    if (text_string(old)[0] == '\n') {
        text_append(&file, text_string(new), tokens_preamble_length(text_string(new), new->length));
    }
    text_append(&file, text_string(old), old->length);
    uint64_t fingerprint = fingerprint_of(&file);
    bool has_failed = file.failed;
    text_free(&file);
    plan_check_memory(plan, !has_failed);
    return fingerprint;
}

/* From any other text, the reload would apply more than the edit. */
static void check_base(Plan *plan) {
    const ReloadEdit *edit = &plan->reload->edit;
    if (!edit->bases) {
        return;
    }
    if (!plan->knows_old_text) {
        plan_refuse(plan, "the program may run other text than the one that was edited");
    }
    uint64_t running = fingerprint_running_file(plan);
    bool is_base = running == fingerprint_of(&plan->new.text);
    for (size_t index = 0; index < edit->base_count; index++) {
        is_base |= edit->bases[index] == running;
    }
    if (!is_base) {
        plan_refuse(plan, "the program runs other text than the one that was edited");
    }
}

static void mark_dropped_functions(Plan *plan) {
    for (size_t index = 0; index < plan->old.functions.count; index++) {
        Identity *old = &plan->old.identities.functions[index];
        old->is_dropped = plan->old.functions.items[index].closure_count == 0;
        if (old->match != NONE) {
            plan->new.identities.functions[old->match].is_dropped = old->is_dropped;
        }
    }
}

static int carry_out(lua_State *thread) {
    Plan *plan = lua_touserdata(thread, PLAN_SLOT);
    luaL_checkstack(thread, NEW_MAIN_SLOT + WORKING_SLOTS, NULL);
    while (lua_gettop(thread) < NEW_MAIN_SLOT) {
        lua_newtable(thread);
    }
    list_names(plan);
    survey_state(plan);
    memory_open(plan);
    origins_find(plan);
    mark_dropped_functions(plan);
    plan->keeps_top_level = survey_keeps_top_level(plan);
    plan_check_memory(
        plan, top_level_read(&plan->old.top, &plan->old.identities, COMPAT_HAS_ENV_VARIABLE) &&
                  top_level_read(&plan->new.top, &plan->new.identities, COMPAT_HAS_ENV_VARIABLE));
    exits_judge(plan);
    variables_find(plan);
    origins_settle(plan);
    if (!is_in_state(plan)) {
        return 0;
    }
    check_base(plan);
    exits_judge(plan);
    exits_compare(plan);
    changes_apply(plan);
    statements_compare(plan);
    needs_meet(plan);
    functions_report(plan);
    plan_check_memory(plan, !plan->has_run_short);
    swap_prepare(plan);
    memory_save(plan);
    stores_finish(plan);
    assert(lua_gettop(thread) == NEW_MAIN_SLOT);

    plan->is_done = true;
    variables_commit(plan);
    swap_commit(plan, &(ChunkDescription){plan->name.bytes, plan->name.length,
                                          text_string(&plan->new.text), plan->new.text.length,
                                          .just_loaded = true, .is_reloaded = true});
    return 0;
}

static void version_free(Version *version) {
    top_level_free(&version->top);
    identities_free(&version->identities);
    syntax_free(&version->syntax);
    ARRAY_FREE(&version->functions);
    text_free(&version->text);
}

static void plan_free(Plan *plan) {
    sources_release_all(plan->reload->sources, plan->chunks);
    version_free(&plan->old);
    version_free(&plan->new);
    text_free(&plan->name);
    text_free(&plan->obstacle);
    text_free(&plan->scratch);
    shapes_free(&plan->shapes);
    ARRAY_FREE(&plan->closures);
    ARRAY_FREE(&plan->top_levels);
    ARRAY_FREE(&plan->added);
    word_map_free(&plan->missing);
    word_map_free(&plan->incomplete);
    word_map_free(&plan->assigned_elsewhere);
    word_map_free(&plan->unmatched_statements);
    free(plan->variables);
}

/* ---- Around them ---- */

static ReloadOutcome give_up(Plan *plan, ReloadOutcome outcome, const char *reason) {
    text_append_string(&plan->report->refusal, reason);
    return outcome;
}

static ReloadOutcome run_plan(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_pushlightuserdata(thread, plan);
    lua_pushvalue(thread, LOG_INDEX);
    if (lua_pcall(thread, 2, 0, 0) == LUA_OK || plan->is_done) {
        return plan->is_done ? RELOAD_DONE : give_up(plan, RELOAD_NOT_LOADED, not_loaded);
    }
    lua_pushvalue(thread, UNDO_INDEX);
    lua_pushvalue(thread, LOG_INDEX);
    lua_pcall(thread, 1, 0, 0);
    bool is_text = lua_type(thread, CARRY_OUT_INDEX) == LUA_TSTRING;
    return give_up(plan, RELOAD_REFUSED,
                   is_text ? lua_tostring(thread, CARRY_OUT_INDEX) : "the reload failed");
}

/* The newest chunk that the program has loaded, and best one whose code this state has. The text of
 * a reload may be another state's, and this state's own is in its memory. */
static Chunk *find_chunk(const Plan *plan) {
    Chunk *found = NULL;
    for (int best = -1, index = 0; index < (int)plan->chunks.count; index++) {
        Chunk *chunk = plan->chunks.chunks[index];
        int rank = sources_chunk_is_reloaded(chunk) ? 0 : 1 + has_unit(plan, chunk);
        if (rank >= best) {
            best = rank;
            found = chunk;
        }
    }
    return found;
}

static ReloadOutcome reload_document(Plan *plan) {
    const Reload *reload = plan->reload;
    if (!engine_survey_code(plan->engine)) {
        return give_up(plan, RELOAD_REFUSED, "not enough memory");
    }
    plan->chunks = sources_find(reload->sources, reload->document);
    Chunk *chunk = plan->chunk = find_chunk(plan);
    if (!chunk) {
        return give_up(plan, RELOAD_NOT_LOADED, not_loaded);
    }
    const char *problem = reload->is_past
                              ? "the past cannot be changed: continue to the present first"
                              : sources_read_again(reload->sources, chunk, reload->document,
                                                   reload->edit.text, &plan->new.text);
    if (!problem && reload->edit.text) {
        problem = recode_new_text(plan);
    }
    size_t length;
    const char *name = sources_chunk_name(chunk, &length);
    text_append(&plan->name, name, length);
    if (problem || plan->name.failed) {
        return give_up(plan, RELOAD_REFUSED, problem ? problem : "not enough memory");
    }
    return run_plan(plan);
}

static int collect_garbage(lua_State *thread) {
    lua_gc(thread, LUA_GCCOLLECT, 0);
    return 0;
}

/* Lua 5.1 and LuaJIT do not collect when an allocation fails. Under a host's limit on memory, the
 * garbage of a reload would make the program and the debugger fail. */
static bool is_short_of_memory(lua_State *thread, int kilobytes_before) {
    int growth = lua_gc(thread, LUA_GCCOUNT, 0) - kilobytes_before;
    size_t size = (size_t)(SPARE_KILOBYTES + (growth > 0 ? growth : 0)) << 10;
    void *data;
    lua_Alloc allocate = lua_getallocf(thread, &data);
    void *block = allocate(data, NULL, 0, size);
    if (block) {
        allocate(data, block, size, 0);
    }
    return !block;
}

ReloadOutcome reload_file(const Reload *reload, ReloadReport *report) {
    lua_State *thread = reload->thread;
    int kilobytes_before = lua_gc(thread, LUA_GCCOUNT, 0);
    lua_pushcfunction(thread, collect_garbage);
    lua_newtable(thread);
    lua_pushcfunction(thread, undo_all);
    lua_pushcfunction(thread, carry_out);
    Plan plan = {.reload = reload, .engine = reload->engine, .thread = thread, .report = report};
    ReloadOutcome outcome = reload_document(&plan);
    plan_free(&plan);
    lua_settop(thread, COLLECT_INDEX);
    if (is_short_of_memory(thread, kilobytes_before)) {
        lua_pcall(thread, 0, 0, 0);
    }
    return outcome;
}

void reload_report_free(ReloadReport *report) {
    for (size_t index = 0; index < report->changes.count; index++) {
        free(report->changes.items[index].name);
        free(report->changes.items[index].reason);
    }
    ARRAY_FREE(&report->changes);
    text_free(&report->refusal);
}
