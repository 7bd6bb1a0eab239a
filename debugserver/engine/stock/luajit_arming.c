/* Keeps the sites of a LuaJIT state in step with its armed lines and its loaded code. */
#include "engine/stock/functions.h"
#include "engine/stock/luajit_state.h"

/* ---- Sites ---- */

void traps_visit_sites(LuaJitTraps *traps, lua_State *thread,
                       void (*visit)(LuajitPrototype *prototype, LuajitSite *site)) {
    prototypes_push_table(thread);
    for (size_t index = 0; index < traps->armed.count; index++) {
        LuajitPrototype *prototype = traps->armed.items[index];
        size_t count = prototype_is_alive(prototype, thread) ? prototype->sites.count : 0;
        for (size_t number = 0; number < count; number++) {
            visit(prototype, &prototype->sites.items[number]);
        }
    }
    lua_pop(thread, 1);
}

static void remove_sites(LuaJitTraps *traps, LuajitPrototype *prototype, bool is_alive) {
    for (size_t index = 0; index < prototype->sites.count; index++) {
        const LuajitSite *site = &prototype->sites.items[index];
        word_map_remove(&traps->sites, (uintptr_t)site->instruction);
        opcode_gates_watch(site->instruction, false);
        if (is_alive && site->was_compilable) {
            layout_set_opcode(site->instruction, site->opcode);
        }
    }
    ARRAY_FREE(&prototype->sites);
    prototype->armed_hash = 0;
}

static bool install_sites(LuaJitTraps *traps, LuajitPrototype *prototype) {
    bool succeeded = true;
    for (size_t index = 0; index < prototype->sites.count; index++) {
        LuajitSite *site = &prototype->sites.items[index];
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
static void gate_opcodes(LuaJitTraps *traps, const LuajitSite *site) {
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

static void choose_sites(LuajitPrototype *prototype, lua_State *thread, void *context) {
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
    return functions_hash_armed(request->code) << 1 | request->wants_first_call;
}

/* `has_run` is false for code that was loaded just now, of which nothing can have been compiled. */
static void review_prototype(Review *review, lua_State *thread, LuajitPrototype *prototype,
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
        LuajitPrototype *prototype = traps->armed.items[index];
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
        const LuajitPrototype *prototype = traps->armed.items[index];
        bool is_running = !frame || (prototype->name == frame->source &&
                                     prototype->first_line == frame->linedefined);
        for (size_t number = 0; is_running && number < prototype->sites.count; number++) {
            const LuajitSite *site = &prototype->sites.items[number];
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
        LuajitPrototype *prototype = prototypes->all.items[index];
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
        traps_attach(traps, thread);
    }
    traps->is_review_due = traps->must_review_all = false;
    depth_review(traps, thread);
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
        traps_detach(traps, thread);
    }
    return 0;
}

/* A finalizer cannot drop compiled code, so hooks serve until the next instruction after it. */
void traps_review(LuaJitTraps *traps) {
    if (traps_is_state_busy(traps)) {
        traps->is_review_due = true;
        traps->needs_hooks |= traps->must_review_all;
    } else if (!traps_protect(traps, review_protected)) {
        traps->is_review_due = false;
        traps->needs_hooks = true;
    }
    choose_gates(traps);
}

void traps_notice_first_call(LuaJitTraps *traps, const uint32_t *instruction) {
    LuajitPrototype *prototype =
        word_map_get(&traps->prototypes.by_bytecode, (uintptr_t)(instruction - 1));
    prototype->awaits_first_call = false;
    traps->is_review_due = true;
}

void traps_remove_all_sites(LuaJitTraps *traps) {
    for (size_t index = 0; index < traps->armed.count; index++) {
        remove_sites(traps, traps->armed.items[index], false);
    }
    ARRAY_FREE(&traps->armed);
    traps->is_review_due = false;
    traps->forced_opcode = -1;
    choose_gates(traps);
}
