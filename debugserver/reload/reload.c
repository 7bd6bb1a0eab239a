#include "reload/reload.h"

#include <string.h>

#include "reload/swap.h"
#include "reload/undo.h"

enum {
    /* What a Plan's steps may push, apart from those that recurse. */
    WORKING_SLOTS = 2 * LUA_MINSTACK,
    /* The least memory that a reload leaves free, if collecting its garbage can free that much. */
    SPARE_KILOBYTES = 64,
};

static const char not_loaded[] = "the file is not loaded, or none of its functions is in use";

/* ---- The new text ---- */

static void list_names(Plan *plan) {
    for (size_t index = 0; index < plan->chunks.count; index++) {
        size_t length;
        const char *name = sources_chunk_name(plan->chunks.chunks[index], &length);
        lua_pushlstring(plan->thread, name, length);
        lua_pushboolean(plan->thread, true);
        lua_rawset(plan->thread, NAMES_SLOT);
    }
}

static void list_shapes(Plan *plan, Shape *shape) {
    plan_check_memory(plan, shape && ARRAY_PUSH(&plan->shapes, shape));
    for (size_t child = 0; child < shape->children.count; child++) {
        list_shapes(plan, shape->children.items[child]);
    }
}

static void compile(Plan *plan) {
    size_t preamble = tokens_preamble_length(text_string(&plan->file), plan->file.length);
    plan->text = text_string(&plan->file) + preamble;
    plan->length = plan->file.length - preamble;
    if (engine_load_unseen(plan->engine, plan->thread, plan->text, plan->length,
                           plan->name.bytes) != LUA_OK) {
        lua_error(plan->thread);
    }
    list_shapes(plan, shapes_read(&plan->new_shapes, plan->thread));
    lua_replace(plan->thread, NEW_MAIN_SLOT);
    const char *problem = top_level_read(&plan->top, plan->text, plan->length);
    if (problem) {
        plan_refuse(plan, "%s", problem);
    }
    size_t count = plan->top.syntax.functions.count;
    if (count != plan->shapes.count) {
        plan_refuse(plan, "the file uses syntax that the debugger does not know");
    }
    plan->findings = calloc(plan->top.syntax.variables.count, sizeof *plan->findings);
    plan->has_rivals = calloc(plan->top.syntax.variables.count, sizeof *plan->has_rivals);
    plan->has_new_name = calloc(count, sizeof *plan->has_new_name);
    plan->origins = calloc(count, sizeof(const Shape *));
    plan_check_memory(plan,
                      plan->findings && plan->has_rivals && plan->has_new_name && plan->origins);
}

/* ---- The report ---- */

/* On Lua 5.1 a reloaded closure differs from its text, but not from a successor of that text. */
static bool is_edited(Plan *plan, const Shape *shape) {
    lua_State *thread = plan->thread;
    bool differs = shape->hash != plan->shapes.items[shape->match]->hash;
    if (differs && shape->closure_count > 0 && !compat_can_join_upvalues(thread)) {
        survey_push_closure(plan, shape->first_closure);
        swap_push_outcome(plan, -1);
        const Shape *successor = shapes_read(&plan->new_shapes, thread);
        plan_check_memory(plan, successor);
        differs = shape->hash != successor->hash;
        lua_pop(thread, 2);
    }
    return differs;
}

static void report_shape(Plan *plan, const Shape *shape) {
    bool is_ahead = survey_is_ahead(plan, shape);
    if (shape_is_main(shape) || (shape->closure_count == 0 && !is_ahead)) {
        return;
    }
    if (shape->match == NONE) {
        if (shape->lost_name) {
            lua_pushstring(plan->thread, shape->lost_name);
        } else {
            lua_pushfstring(plan->thread, "the function that was at line %d", shape->first_line);
        }
        plan_leave_out(plan, "it is no longer in the file, and keeps its old code");
    } else if (is_edited(plan, shape)) {
        plan_push_function_name(plan, shape->match);
        if (is_ahead && !swap_reaches_future_closures) {
            plan_leave_out(plan, "the running top level will define it from the old text: "
                                 "reload again once it has");
        } else {
            plan_report(plan, RELOAD_REPLACED);
        }
    }
}

/* ---- The steps ---- */

static int carry_out(lua_State *thread) {
    Plan *plan = lua_touserdata(thread, PLAN_SLOT);
    luaL_checkstack(thread, NEW_MAIN_SLOT + WORKING_SLOTS, NULL);
    while (lua_gettop(thread) < NEW_MAIN_SLOT) {
        lua_newtable(thread);
    }
    list_names(plan);
    survey_state(plan);
    if (plan->closures.count == 0) {
        return 0;
    }
    compile(plan);
    variables_find(plan, false);
    match_functions(plan);
    variables_find(plan, true);
    additions_make(plan);
    swap_prepare(plan);
    for (size_t index = 0; index < plan->old_shapes.all.count; index++) {
        report_shape(plan, plan->old_shapes.all.items[index]);
    }
    swap_commit(plan,
                &(ChunkDescription){plan->name.bytes, plan->name.length, text_string(&plan->file),
                                    plan->file.length, .just_loaded = true, .is_reloaded = true});
    plan->is_done = true;
    variables_remember(plan);
    return 0;
}

static void plan_free(Plan *plan) {
    sources_release_all(plan->reload->sources, plan->chunks);
    text_free(&plan->name);
    text_free(&plan->file);
    text_free(&plan->scratch);
    top_level_free(&plan->top);
    shapes_free(&plan->new_shapes);
    shapes_free(&plan->old_shapes);
    ARRAY_FREE(&plan->shapes);
    ARRAY_FREE(&plan->closures);
    ARRAY_FREE(&plan->top_levels);
    ARRAY_FREE(&plan->added);
    free(plan->findings);
    free(plan->has_rivals);
    free(plan->has_new_name);
    free(plan->origins);
}

static ReloadOutcome give_up(Plan *plan, ReloadOutcome outcome, const char *reason) {
    text_append_string(&plan->report->refusal, reason);
    return outcome;
}

/* carry_out is on the stack already, so that nothing here can raise. */
static ReloadOutcome run_plan(Plan *plan) {
    lua_State *thread = plan->thread;
    lua_pushlightuserdata(thread, plan);
    lua_pushvalue(thread, UNDO_SLOT);
    if (lua_pcall(thread, 2, 0, 0) == LUA_OK || plan->is_done) {
        return plan->is_done ? RELOAD_DONE : give_up(plan, RELOAD_NOT_LOADED, not_loaded);
    }
    undo_all(thread, UNDO_SLOT);
    bool is_text = lua_type(thread, -1) == LUA_TSTRING;
    return give_up(plan, RELOAD_REFUSED, is_text ? lua_tostring(thread, -1) : "the reload failed");
}

/* The newest chunk of the document that this state has, or NULL. */
static Chunk *find_chunk(const Plan *plan) {
    const CodeIndex *units = engine_units(plan->engine);
    for (size_t index = plan->chunks.count; index-- > 0;) {
        for (size_t unit = 0; unit < units->count; unit++) {
            if (units->items[unit]->chunk == plan->chunks.chunks[index]) {
                return plan->chunks.chunks[index];
            }
        }
    }
    return NULL;
}

static ReloadOutcome reload_document(Plan *plan) {
    const Reload *reload = plan->reload;
    if (!engine_survey_code(plan->engine)) {
        return give_up(plan, RELOAD_REFUSED, "not enough memory");
    }
    plan->chunks = sources_find(reload->sources, reload->document);
    Chunk *chunk = find_chunk(plan);
    if (!chunk) {
        return give_up(plan, RELOAD_NOT_LOADED, not_loaded);
    }
    const char *problem = reload->is_past
                              ? "the past cannot be changed: continue to the present first"
                              : sources_read_again(reload->sources, chunk, reload->document,
                                                   reload->text, &plan->file);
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
    lua_pushcfunction(thread, carry_out);
    Plan plan = {.reload = reload, .engine = reload->engine, .thread = thread, .report = report};
    ReloadOutcome outcome = reload_document(&plan);
    plan_free(&plan);
    lua_settop(thread, 1);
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
