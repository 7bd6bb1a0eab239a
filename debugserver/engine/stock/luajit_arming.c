/* Keeps the sites of a LuaJIT state in step with its armed lines and its loaded code. */
#include <stdio.h>
#include <uv.h>

#include "engine/stock/functions.h"
#include "engine/stock/luajit_state.h"
#include "engine/stock/tracker.h"

enum {
    /* Below this, a walk of the heap takes no time that anyone would notice. */
    SMALL_HEAP_KILOBYTES = 4 << 10,
    /* Hooks that serve for a loop look this seldom for whether it has ended. */
    LINES_PER_CHECK = 1 << 16,
    PAUSE_PER_CHECK_TIME = 20,
};

/* ---- The states ---- */

/* Under the tracker's lock. */
static LuaJitTraps *all_traps;
static lua_Alloc original_allocator;

/* A new state can get the addresses of one that has closed. */
static atomic_uint closed_count;

LuaJitTraps *traps_find(const void *table) {
    Engine *alone = atomic_load_explicit(&engine_alone, memory_order_relaxed);
    if (alone) {
        return alone->luajit_traps;
    }
    static _Thread_local struct {
        const void *table;
        unsigned closed_count;
        LuaJitTraps *traps;
    } last;

    unsigned count = atomic_load_explicit(&closed_count, memory_order_relaxed);
    if (last.table != table || last.closed_count != count) {
        tracker_lock();
        for (last.traps = all_traps; last.traps->active != table;) {
            last.traps = last.traps->next;
        }
        tracker_unlock();
        last.table = table;
        last.closed_count = count;
    }
    return last.traps;
}

static LuaJitTraps *find_by_allocator_data(const void *data) {
    LuaJitTraps *traps = all_traps;
    while (traps && traps->allocator_data != data) {
        traps = traps->next;
    }
    return traps;
}

/* ---- Hearing of loads ---- */

void traps_notice_load(LuaJitTraps *traps) {
    if (traps->is_attached && !traps->is_review_due) {
        traps->is_review_due = true;
        gates_refresh(traps);
    }
}

__attribute__((noinline)) static void *notice_empty_free(void *data) {
    tracker_lock();
    LuaJitTraps *traps = find_by_allocator_data(data);
    tracker_unlock();
    if (traps) {
        traps_notice_load(traps);
    }
    return original_allocator(data, NULL, 0, 0);
}

/* LuaJIT has no event for a binary chunk, but its loader ends by freeing buffers that it never had.
 */
static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    if (__builtin_expect(((uintptr_t)block | new_size) == 0, false)) {
        return notice_empty_free(data);
    }
    return original_allocator(data, block, old_size, new_size);
}

/* The host may have put an allocator of its own in front, which then leads here for good. */
static void unwrap_allocator(LuaJitTraps *traps, lua_State *thread) {
    if (lua_getallocf(thread, NULL) == allocate) {
        lua_setallocf(thread, original_allocator, traps->allocator_data);
        traps->is_allocator_wrapped = false;
    }
}

static void attach(LuaJitTraps *traps, lua_State *thread) {
    void *data;
    if (!traps->is_allocator_wrapped) {
        if (lua_getallocf(thread, &data) != original_allocator || data != traps->allocator_data) {
            traps->engine->base.notice = HOOKS_NOTICE("the host has changed LuaJIT's allocator");
            luaL_error(thread, "%s", traps->engine->base.notice);
        }
        lua_setallocf(thread, allocate, data);
        traps->is_allocator_wrapped = true;
    }
    compiler_attach(traps, thread);
    traps->is_attached = true;
}

static void detach(LuaJitTraps *traps, lua_State *thread) {
    if (traps->has_compiled_code) {
        compiler_flush(traps, thread); /* It has kept locals that nobody needs now. */
    }
    compiler_detach(traps, thread);
    unwrap_allocator(traps, thread);
    word_map_free(&traps->origins);
    traps->is_attached = traps->is_review_due = false;
}

/* ---- Sites ---- */

void traps_visit_sites(LuaJitTraps *traps, lua_State *thread,
                       void (*visit)(Prototype *prototype, Site *site)) {
    prototypes_push_table(thread);
    for (size_t index = 0; index < traps->armed.count; index++) {
        Prototype *prototype = traps->armed.items[index];
        size_t count = prototype_is_alive(prototype, thread) ? prototype->sites.count : 0;
        for (size_t number = 0; number < count; number++) {
            visit(prototype, &prototype->sites.items[number]);
        }
    }
    lua_pop(thread, 1);
}

static void remove_sites(LuaJitTraps *traps, Prototype *prototype, bool is_alive) {
    for (size_t index = 0; index < prototype->sites.count; index++) {
        const Site *site = &prototype->sites.items[index];
        word_map_remove(&traps->sites, (uintptr_t)site->instruction);
        opcode_gates_watch(site->instruction, false);
        if (is_alive && site->was_compilable) {
            layout_set_opcode(site->instruction, site->opcode);
        }
    }
    ARRAY_FREE(&prototype->sites);
    prototype->armed_hash = 0;
}

static bool install_sites(LuaJitTraps *traps, Prototype *prototype) {
    bool succeeded = true;
    for (size_t index = 0; index < prototype->sites.count; index++) {
        Site *site = &prototype->sites.items[index];
        succeeded &= word_map_set(&traps->sites, (uintptr_t)site->instruction, site);
        opcode_gates_watch(site->instruction, true);
        if (site->roles & ROLE_LOOP) {
            site->was_compilable = layout_is_loop(*site->instruction);
            layout_interpret_loop(prototype->bytecode, site->instruction);
        }
    }
    return succeeded;
}

/* LuaJIT changes the start of a loop as it compiles the loop, or finds that `next` is not its own.
 */
static void gate_opcodes(LuaJitTraps *traps, const Site *site) {
    traps->is_gated[luajit_layout.opcodes[OP_CLOSURE]] |= (site->roles & ROLE_BARRIER) != 0;
    if (site->roles != ROLE_BARRIER) {
        OpcodeKind kind = layout_kind(site->opcode);
        traps->is_gated[site->opcode + ((site->roles & ROLE_LOOP) != 0)] = true;
        traps->is_gated[site->opcode + 1] |= kind == OP_FOR_START;
        traps->is_gated[luajit_layout.opcodes[OP_JUMP]] |= kind == OP_PAIRS_START;
    }
}

static void choose_gates(LuaJitTraps *traps) {
    memset(traps->is_gated, 0, sizeof traps->is_gated);
    for (size_t index = 0; index < traps->armed.count; index++) {
        const Sites *sites = &traps->armed.items[index]->sites;
        for (size_t number = 0; number < sites->count; number++) {
            gate_opcodes(traps, &sites->items[number]);
        }
    }
    gates_refresh(traps);
}

/* ---- Reviews ---- */

typedef struct Review {
    LuaJitTraps *traps;
    bool is_first; /* Code was not watched until now. */
    SiteRequest request;
    size_t unread_count;
    Sites sites;
    bool has_sites;
} Review;

static void count_outline(void *context, const Outline *outline) {
    (void)outline;
    ((Review *)context)->unread_count++;
}

static void choose_from_outline(void *context, const Outline *outline) {
    Review *review = context;
    if (--review->unread_count == 0) {
        review->has_sites = sites_choose(&review->sites, &review->request, outline);
    }
}

static void choose_sites(Prototype *prototype, lua_State *thread, void *context) {
    (void)prototype;
    Review *review = context;
    Text dump = {0};
    review->unread_count = 0;
    review->has_sites = false;
    if (outline_dump(thread, &dump) && outline_read(&dump, count_outline, review)) {
        outline_read(&dump, choose_from_outline, review);
    }
    text_free(&dump);
}

/* Its lowest bit stands for the first call. */
static uint64_t hash_request(const SiteRequest *request) {
    const Code *code = request->code;
    uint64_t hash = code && functions_is_entry_armed(code);
    for (size_t index = 0; code && index < code->lines.count; index++) {
        if (functions_is_line_armed(code, code->lines.items[index])) {
            hash = word_mix(hash + ((uint64_t)code->lines.items[index] << 2)) | 2;
        }
    }
    return hash << 1 | request->wants_first_call;
}

/* `has_run` is false for code that was loaded just now, of which nothing can have been compiled. */
static void review_prototype(Review *review, lua_State *thread, Prototype *prototype,
                             bool has_run) {
    LuaJitTraps *traps = review->traps;
    Engine *engine = traps->engine;
    bool may_be_armed =
        engine->armed_ranges[functions_range_slot(prototype->first_line, prototype->last_line)];
    prototype->awaits_first_call &= engine->is_watching;
    if ((!may_be_armed && !prototype->awaits_first_call && !prototype->armed_hash) ||
        !prototype_is_alive(prototype, thread)) {
        return;
    }
    review->request = (SiteRequest){
        prototype->bytecode,
        engine->is_watching ? functions_find_armed(engine, prototype->name, prototype->first_line,
                                                   prototype->last_line)
                            : NULL,
        prototype->awaits_first_call,
    };
    uint64_t hash = hash_request(&review->request);
    if (hash == prototype->armed_hash) {
        for (size_t index = 0; index < prototype->sites.count; index++) {
            prototype->sites.items[index].code = review->request.code;
        }
        return;
    }
    /* A trace can include any function, so all must go. So must what failed for a site's sake. */
    bool has_lines_changed = (hash | 1) != (prototype->armed_hash | 1);
    if (has_lines_changed && has_run &&
        (traps->has_interfered || (review->request.code && traps->has_compiled_code))) {
        compiler_flush(traps, thread);
    }
    traps->quick_flush_count = has_lines_changed ? 0 : traps->quick_flush_count;

    review->sites = (Sites){0};
    review->has_sites = true;
    if (hash != 0) {
        prototype_borrow_closure(prototype, thread, choose_sites, review);
    }
    if (!review->has_sites || (!prototype->armed_hash && !ARRAY_PUSH(&traps->armed, prototype))) {
        ARRAY_FREE(&review->sites);
        luaL_error(thread, "not enough memory");
    }
    bool is_alive = prototype_is_alive(prototype, thread);
    remove_sites(traps, prototype, is_alive);
    prototype->sites = review->sites;
    prototype->armed_hash = hash;
    if (!install_sites(traps, prototype)) {
        luaL_error(thread, "not enough memory");
    }
}

/* Leaves in `armed` only those that are alive and have been given sites. */
static void prune_armed(LuaJitTraps *traps, lua_State *thread) {
    size_t kept = 0;
    for (size_t index = 0; index < traps->armed.count; index++) {
        Prototype *prototype = traps->armed.items[index];
        if (!prototype_is_alive(prototype, thread)) {
            remove_sites(traps, prototype, false);
        }
        if (prototype->armed_hash) {
            traps->armed.items[kept++] = prototype;
        }
    }
    traps->armed.count = kept;
}

static bool is_in_loop_for_hooks(void *context, const lua_Debug *frame) {
    const LuaJitTraps *traps = context;
    for (size_t index = 0; index < traps->armed.count; index++) {
        const Prototype *prototype = traps->armed.items[index];
        bool is_running = !frame || (prototype->name == frame->source &&
                                     prototype->first_line == frame->linedefined);
        for (size_t number = 0; is_running && number < prototype->sites.count; number++) {
            const Site *site = &prototype->sites.items[number];
            if ((site->roles & ROLE_NEEDS_HOOKS) &&
                (!frame || (site->first_loop_line <= frame->currentline &&
                            frame->currentline <= site->last_loop_line))) {
                return true;
            }
        }
    }
    return false;
}

static void review_prototypes(Review *review, lua_State *thread, bool reviews_all) {
    Prototypes *prototypes = &review->traps->prototypes;
    for (size_t index = reviews_all ? 0 : prototypes->reviewed_count; index < prototypes->all.count;
         index++) {
        Prototype *prototype = prototypes->all.items[index];
        bool is_new = index >= prototypes->reviewed_count && !review->is_first;
        prototype->awaits_first_call |=
            is_new && prototype->had_closure && prototype->first_line >= 0 &&
            prototype_is_alive(prototype, thread) && !functions_is_own_name(prototype->name);
        review_prototype(review, thread, prototype,
                         !is_new || review->traps->has_compiled_unreviewed);
    }
}

static int review_protected(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    Review review = {traps, .is_first = !traps->is_attached};
    bool reviews_all = traps->must_review_all;
    if (review.is_first) {
        attach(traps, thread);
    }
    traps->is_review_due = traps->must_review_all = false;
    if (traps->engine->is_watching) {
        prototypes_scan(&traps->prototypes, thread, compiler_wrap_function);
    }
    gates_set_hook_again(traps, 0);
    compiler_lower_barriers(traps, thread);
    prototypes_push_table(thread);
    prune_armed(traps, thread);
    for (size_t index = 0; !reviews_all && index < traps->armed.count; index++) {
        if (traps->armed.items[index]->armed_hash & 1) {
            review_prototype(&review, thread, traps->armed.items[index], true);
        }
    }
    review_prototypes(&review, thread, reviews_all);
    prune_armed(traps, thread);
    prototypes_sweep(&traps->prototypes, thread);
    traps->has_compiled_unreviewed = false;
    if (reviews_all) {
        traps->needs_hooks = is_in_loop_for_hooks(traps, NULL) &&
                             prototypes_find_frame(thread, is_in_loop_for_hooks, traps);
    }
    if (!traps->engine->is_watching) {
        detach(traps, thread);
    }
    return 0;
}

static bool protect(LuaJitTraps *traps, lua_CFunction function) {
    lua_State *spare = traps->engine->base.spare_thread;
    bool succeeded = compat_protect(spare, function, traps) == LUA_OK;
    if (!succeeded) {
        lua_pop(spare, 1);
    }
    return succeeded;
}

/* A finalizer cannot drop compiled code, so hooks serve until the next instruction after it. */
static void review(LuaJitTraps *traps) {
    if (traps_is_state_busy(traps)) {
        traps->is_review_due = true;
        traps->needs_hooks |= traps->must_review_all;
    } else if (!protect(traps, review_protected)) {
        traps->is_review_due = false;
        traps->needs_hooks = true;
    }
    choose_gates(traps);
}

void traps_notice_first_call(LuaJitTraps *traps, const uint32_t *instruction) {
    Prototype *prototype =
        word_map_get(&traps->prototypes.by_bytecode, (uintptr_t)(instruction - 1));
    prototype->awaits_first_call = false;
    traps->is_review_due = true;
}

/* ---- The engine's side ---- */

bool luajit_traps_can_serve(const Engine *engine) {
    const LuaJitTraps *traps = engine->luajit_traps;
    return traps->is_attached && !traps->needs_hooks && !engine->selected && !engine->followed;
}

/* Hooks hand over only at the start of a line, so that none is reported twice. */
void luajit_traps_apply(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (engine->is_watching || traps->is_attached || traps->is_review_due) {
        traps->must_review_all |= engine->has_arming_changed;
        engine->has_arming_changed = false;
        if (traps->must_review_all || traps->is_review_due) {
            bool could_serve = luajit_traps_can_serve(engine);
            review(traps);
            if (could_serve != luajit_traps_can_serve(engine)) {
                engine->change = CHANGE_EVERYWHERE;
            }
        }
    }
    if (engine->has_traps && !luajit_traps_can_serve(engine)) {
        engine->has_traps = false;
        engine->change = CHANGE_EVERYWHERE;
        traps->is_line_unreported &= !engine->selected && !engine->followed;
    }
}

void luajit_traps_notice_hook(Engine *engine) {
    gates_watch_native_calls(engine->luajit_traps);
    compiler_lower_barriers(engine->luajit_traps, engine->base.spare_thread);
}

/* A check reads the whole heap, so the time between two grows with that. */
static void check_need_for_hooks(LuaJitTraps *traps) {
    uint64_t started = uv_hrtime();
    if (started >= traps->next_check_time) {
        traps->must_review_all = true;
        engine_mute(traps->engine);
        engine_unmute(traps->engine, traps->engine->base.spare_thread);
        traps->next_check_time = started + (uv_hrtime() - started) * PAUSE_PER_CHECK_TIME;
    }
}

bool luajit_traps_take_line(Engine *engine) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (traps->needs_hooks && ++traps->hooked_line_count % LINES_PER_CHECK == 0) {
        check_need_for_hooks(traps);
    }
    engine->has_traps = luajit_traps_can_serve(engine);
    return traps->is_line_unreported = engine->has_traps;
}

static void index_closure(Prototype *prototype, lua_State *thread, void *engine) {
    if (!functions_is_own_name(prototype->name)) {
        engine_function_code(engine, thread, -1);
    }
}

static int survey_protected(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    prototypes_scan(&traps->prototypes, thread, compiler_wrap_function);
    prototypes_push_table(thread);
    for (size_t index = 0; index < traps->prototypes.all.count; index++) {
        Prototype *prototype = traps->prototypes.all.items[index];
        if (!prototype->is_unlisted) {
            prototype_borrow_closure(prototype, thread, index_closure, traps->engine);
        }
    }
    return 0;
}

bool luajit_traps_survey(Engine *engine) {
    return lua_gc(engine->base.spare_thread, LUA_GCCOUNT, 0) > SMALL_HEAP_KILOBYTES &&
           protect(engine->luajit_traps, survey_protected);
}

static int choose_version_protected(lua_State *thread) {
    LuaJitTraps *traps = lua_touserdata(thread, 1);
    prototypes_scan(&traps->prototypes, thread, compiler_wrap_function);
    prototypes_choose_version(&traps->prototypes, thread, lua_toboolean(thread, 2));
    return 0;
}

void luajit_traps_notice_version(Engine *engine, lua_State *thread, bool is_adopted) {
    int top = lua_gettop(thread);
    lua_pushcfunction(thread, choose_version_protected);
    lua_pushlightuserdata(thread, engine->luajit_traps);
    lua_pushboolean(thread, is_adopted);
    lua_pushvalue(thread, top);
    lua_pcall(thread, 3, 0, 0);
    lua_settop(thread, top);
}

/* ---- Lifetime ---- */

static char layout_notice[200];

static void learn_layout(void) {
    const char *unproved = luajit_layout_learn(gates_keep);
    if (unproved) {
        snprintf(layout_notice, sizeof layout_notice,
                 HOOKS_NOTICE("this LuaJIT is not as expected in %s"), unproved);
    }
}

/* The allocator knows a state only by its `ud`. */
static bool enlist(LuaJitTraps *traps, lua_State *thread) {
    lua_Alloc function = lua_getallocf(thread, &traps->allocator_data);
    tracker_lock();
    if (!original_allocator) {
        original_allocator = function;
    }
    bool is_usable =
        function == original_allocator && !find_by_allocator_data(traps->allocator_data);
    if (is_usable) {
        traps->next = all_traps;
        all_traps = traps;
    }
    tracker_unlock();
    return is_usable;
}

void luajit_traps_open(Engine *engine) {
    static uv_once_t once = UV_ONCE_INIT;
    if (!engine->has_tripwires) {
        engine->base.notice = HOOKS_NOTICE("this LuaJIT does not have 64-bit references");
        return;
    }
    uv_once(&once, learn_layout);
    LuaJitTraps *traps = layout_notice[0] ? NULL : calloc(1, sizeof *traps);
    if (!traps) {
        engine->base.notice = layout_notice[0] ? layout_notice : HOOKS_NOTICE("memory is short");
        return;
    }
    traps->engine = engine;
    traps->words = tripwire_words(engine->base.spare_thread);
    traps->active = layout_table_at(traps->words, luajit_layout.active_offset);
    traps->plain = layout_table_at(traps->words, luajit_layout.plain_offset);
    traps->forced_opcode = -1;
    if (enlist(traps, engine->base.spare_thread)) {
        engine->luajit_traps = traps;
    } else {
        engine->base.notice = HOOKS_NOTICE("the host's allocators do not tell its states apart");
        free(traps);
    }
}

/* Finalizers that are still to run find no gate. */
void luajit_traps_close(Engine *engine, lua_State *thread) {
    LuaJitTraps *traps = engine->luajit_traps;
    if (traps->is_attached) {
        compiler_lower_barriers(traps, thread);
        compiler_detach(traps, thread);
    }
    for (size_t index = 0; index < traps->armed.count; index++) {
        remove_sites(traps, traps->armed.items[index], false);
    }
    ARRAY_FREE(&traps->armed);
    traps->is_review_due = false;
    traps->forced_opcode = -1;
    choose_gates(traps);
    unwrap_allocator(traps, thread);

    tracker_lock();
    LuaJitTraps **link = &all_traps;
    while (*link != traps) {
        link = &(*link)->next;
    }
    *link = traps->next;
    closed_count++;
    tracker_unlock();
    prototypes_free(&traps->prototypes);
    word_map_free(&traps->sites);
    word_map_free(&traps->origins);
    free(traps);
    engine->luajit_traps = NULL;
}
