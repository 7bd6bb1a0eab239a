#include "reload/reload.h"

#include <string.h>

#include "control/breakpoint_requests.h"
#include "reload/swap.h"
#include "reload/undo.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/session.h"
#include "sources/disk.h"
#include "text/encoding.h"

enum {
    /* What a Plan's steps may push, apart from those that recurse. */
    WORKING_SLOTS = 2 * LUA_MINSTACK,
    /* The least memory that a reload leaves free, if collecting its garbage can free that much. */
    SPARE_KILOBYTES = 64,
};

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

/* As luaL_loadfile does, it passes over a byte order mark and a first line that starts with '#'. */
static void skip_preamble(Plan *plan) {
    const char *end = text_string(&plan->file) + plan->file.length;
    plan->text = text_string(&plan->file);
    plan->text += byte_order_mark_length(plan->text, plan->file.length);
    if (plan->text[0] == '#') {
        plan->text += strcspn(plan->text, "\n");
    }
    plan->length = (size_t)(end - plan->text);
}

static void list_shapes(Plan *plan, Shape *shape) {
    plan_check_memory(plan, shape && ARRAY_PUSH(&plan->shapes, shape));
    for (size_t child = 0; child < shape->children.count; child++) {
        list_shapes(plan, shape->children.items[child]);
    }
}

static void compile(Plan *plan) {
    skip_preamble(plan);
    if (engine_load_unseen(plan->target->engine, plan->thread, plan->text, plan->length,
                           plan->name.bytes) != LUA_OK) {
        lua_error(plan->thread);
    }
    list_shapes(plan, shapes_read(&plan->new_shapes, plan->thread));
    lua_replace(plan->thread, NEW_MAIN_SLOT);
    plan_check_memory(plan, syntax_read(&plan->syntax, plan->text, plan->length));
    size_t count = plan->syntax.functions.count;
    if (count != plan->shapes.count) {
        plan_refuse(plan, "the file uses syntax that the debugger does not know");
    }
    plan->findings = calloc(plan->syntax.variables.count, sizeof *plan->findings);
    plan->has_rivals = calloc(plan->syntax.variables.count, sizeof *plan->has_rivals);
    plan->has_new_name = calloc(count, sizeof *plan->has_new_name);
    plan->origins = calloc(count, sizeof(const Shape *));
    plan_check_memory(plan,
                      plan->findings && plan->has_rivals && plan->has_new_name && plan->origins);
}

/* ---- The response ---- */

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
            plan_report(plan, "replaced");
        }
    }
}

static void announce(const Target *target) {
    if (target_is_stopped(target) && client_flag("supportsInvalidatedEvent", false)) {
        cJSON *body = cJSON_CreateObject();
        cJSON_AddNumberToObject(body, "threadId", target->id);
        client_send_event("invalidated", body);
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
    cJSON_Delete(plan->report);
    sources_release_all(session.sources, plan->chunks);
    text_free(&plan->name);
    text_free(&plan->file);
    text_free(&plan->scratch);
    syntax_free(&plan->syntax);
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

/* carry_out is on the stack already, so that nothing here can raise. */
static bool run_plan(Plan *plan, Request *request) {
    lua_State *thread = plan->thread;
    lua_pushlightuserdata(thread, plan);
    lua_pushvalue(thread, UNDO_SLOT);
    if (lua_pcall(thread, 2, 0, 0) != LUA_OK && !plan->is_done) {
        bool is_text = lua_type(thread, -1) == LUA_TSTRING;
        request_fail(request, "%s", is_text ? lua_tostring(thread, -1) : "the reload failed");
        undo_all(thread, UNDO_SLOT);
        request->is_irrelevant = false;
    }
    return plan->is_done;
}

/* The newest chunk of the document that this state has, or NULL. */
static Chunk *find_chunk(const Plan *plan) {
    const CodeIndex *units = engine_units(plan->target->engine);
    for (size_t index = plan->chunks.count; index-- > 0;) {
        for (size_t unit = 0; unit < units->count; unit++) {
            if (units->items[unit]->chunk == plan->chunks.chunks[index]) {
                return plan->chunks.chunks[index];
            }
        }
    }
    return NULL;
}

static bool reload_document(Plan *plan, Request *request, DocumentId document, const char *text) {
    Chunk *chunk = find_chunk(plan);
    request->is_irrelevant = !chunk;
    request_fail(request, "the file is not loaded, or none of its functions is in use");
    if (!chunk) {
        return false;
    }
    if (rewind_is_past(plan->thread)) {
        return request_fail(request, "the past cannot be changed: continue to the present first");
    }
    const char *problem = sources_read_again(session.sources, chunk, document, text, &plan->file);
    if (problem) {
        return request_fail(request, "%s", problem);
    }
    size_t length;
    const char *name = sources_chunk_name(chunk, &length);
    text_append(&plan->name, name, length);
    if (!plan->report || plan->name.failed) {
        return request_fail(request, "not enough memory");
    }
    request->is_irrelevant = true;
    return run_plan(plan, request);
}

static cJSON *continue_report(const cJSON *body) {
    static const char *const lists[] = {"replaced", "added", "leftOut", "threadIds"};
    cJSON *report = cJSON_Duplicate(body, true);
    for (size_t index = 0; index < COUNT_OF(lists); index++) {
        if (!cJSON_HasObjectItem(report, lists[index])) {
            cJSON_AddArrayToObject(report, lists[index]);
        }
    }
    return report;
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

bool handle_reload(Request *request) {
    Arguments arguments = request_arguments(request);
    const char *text = argument_string(arguments, "text", NULL);
    DocumentId document = arguments_failed(arguments) ? 0 : request_document(request);
    if (!document) {
        return false;
    }
    Target *target = request->target;
    int kilobytes_before = lua_gc(request->thread, LUA_GCCOUNT, 0);
    lua_pushcfunction(request->thread, collect_garbage);
    lua_newtable(request->thread);
    lua_pushcfunction(request->thread, carry_out);
    bool is_surveyed = engine_survey_code(target->engine);
    Plan plan = {
        .target = target,
        .thread = request->thread,
        .report = continue_report(request->body),
        .chunks = sources_find(session.sources, document),
    };
    bool is_done = is_surveyed ? reload_document(&plan, request, document, text)
                               : request_fail(request, "not enough memory");
    if (is_done) {
        cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(plan.report, "threadIds"),
                             cJSON_CreateNumber(target->id));
        cJSON_Delete(request->body);
        request->body = plan.report;
        plan.report = NULL;
        announce(target);
    }
    plan_free(&plan);
    lua_settop(request->thread, 1);
    if (is_short_of_memory(request->thread, kilobytes_before)) {
        lua_pcall(request->thread, 0, 0, 0);
    }
    return is_done;
}
