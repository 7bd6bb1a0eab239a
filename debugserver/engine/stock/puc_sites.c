#include "engine/stock/puc_sites.h"

#include "engine/stock/functions.h"
#include "engine/stock/layout/interpreter.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/prototypes.h"
#include "engine/stock/puc_traps.h"
#include "engine/stock/tracker.h"

enum {
    ROLE_STARTS_LINE = 1 << 0,    /* By some way here, an armed line starts, */
    ROLE_CONTINUES_LINE = 1 << 1, /* and by some way it goes on. */
    ROLE_ENTRY = 1 << 2,          /* The function's entry is armed, and is here. */
    ROLE_LEAVES_WORD = 1 << 3,    /* It leads to a site that must know how it was reached. */
    ROLE_PLAIN = 1 << 4,
    ROLE_ARMED = 1 << 5, /* Its line is. Alone or with CONTINUES_LINE, that makes no site. */
    SITE_ROLES = ROLE_STARTS_LINE | ROLE_ENTRY | ROLE_LEAVES_WORD | ROLE_PLAIN,
    AMBIGUOUS = ROLE_STARTS_LINE | ROLE_CONTINUES_LINE,
    /* Added to an instruction's address in `last_sites`. */
    REPORTED = 1,
};

/* ---- Choosing instructions ---- */

typedef struct SitePlan {
    Bytecode code;
    Code *armed;
    int *lines;
    unsigned char *roles;
} SitePlan;

static void classify_way(void *context, size_t position, size_t target) {
    const SitePlan *plan = context;
    size_t origin = flow_origin(plan->code, position);
    if (plan->roles[target] & ROLE_ARMED) {
        bool starts = target <= origin || plan->lines[target] != plan->lines[origin] ||
                      (plan->armed && flow_enters_numeric_loop(plan->code, origin, target) &&
                       functions_is_first_iteration_armed(plan->armed, plan->lines[target]));
        plan->roles[target] |= starts ? ROLE_STARTS_LINE : ROLE_CONTINUES_LINE;
    }
}

static void make_plain_site(void *context, size_t position, size_t target) {
    (void)position;
    const SitePlan *plan = context;
    plan->roles[target] |= ROLE_PLAIN;
}

/* An entry is told from a loop by there being no word, so any way out of the loop must clear it. */
static void ask_for_word(void *context, size_t position, size_t target) {
    const SitePlan *plan = context;
    if ((plan->roles[target] & AMBIGUOUS) == AMBIGUOUS || (plan->roles[target] & ROLE_ENTRY)) {
        plan->roles[position] |= ROLE_LEAVES_WORD;
    }
    if (plan->roles[target] & ROLE_ENTRY) {
        flow_visit_successors(plan->code, position, make_plain_site, context);
    }
}

static void plan_lines(SitePlan *plan, bool is_followed) {
    const Code *armed = plan->armed;
    size_t start = flow_start(plan->code);
    for (size_t position = start; position < plan->code.count; position++) {
        int line = plan->lines[position];
        bool is_armed = position > start && line == plan->lines[position - 1]
                            ? plan->roles[position - 1] & ROLE_ARMED
                            : is_followed || (line > 0 && functions_is_line_armed(armed, line));
        plan->roles[position] |= is_armed ? ROLE_ARMED : 0;
    }
    plan->roles[start] |= (plan->roles[start] & ROLE_ARMED ? ROLE_STARTS_LINE : 0) |
                          (armed && functions_is_entry_armed(armed) ? ROLE_ENTRY : 0);
    for (size_t position = start; position < plan->code.count; position++) {
        flow_visit_successors(plan->code, position, classify_way, plan);
    }
    for (size_t position = start; position < plan->code.count; position++) {
        flow_visit_successors(plan->code, position, ask_for_word, plan);
    }
}

/* ---- Adding and removing ---- */

static void watch(const PucSite *site, bool watched) {
    tracker_lock();
    interpreter_watch(site->instruction, site->word, watched);
    tracker_unlock();
}

static void remove_sites(PucPrototype *prototype) {
    PucTraps *puc = prototype->engine->puc;
    for (size_t index = 0; index < prototype->site_count; index++) {
        const PucSite *site = &prototype->sites[index];
        watch(site, false);
        if (puc_sites_at(puc, site->instruction) == site) {
            word_map_remove(&puc->sites, (uintptr_t)site->instruction);
        }
    }
    free(prototype->sites);
    prototype->sites = NULL;
    prototype->site_count = 0;
}

/* A word of data can look like anything. */
static bool is_site(const SitePlan *plan, size_t position) {
    return (plan->roles[position] & SITE_ROLES) &&
           flow_opcode(plan->code.instructions[position]) < FLOW_OPCODE_COUNT;
}

static bool add_sites(PucPrototype *prototype, const SitePlan *plan) {
    PucTraps *puc = prototype->engine->puc;
    size_t count = 0;
    for (size_t position = 0; position < plan->code.count; position++) {
        count += is_site(plan, position);
    }
    if (count > 0 && !(prototype->sites = malloc(count * sizeof(PucSite)))) {
        return false;
    }
    const uint32_t *code = plan->code.instructions;
    for (size_t position = 0; prototype->site_count < count; position++) {
        if (!is_site(plan, position)) {
            continue;
        }
        size_t origin = flow_origin(plan->code, position);
        PucSite *site = &prototype->sites[prototype->site_count++];
        *site = (PucSite){&code[position],
                          code[position],
                          plan->roles[position],
                          plan->lines[position],
                          plan->lines[origin],
                          &code[origin],
                          prototype,
                          plan->armed,
                          code_issue_sites(1),
                          .was_passed = false};
        watch(site, true);
        puc->shares_code |= puc_sites_at(puc, site->instruction) != NULL;
        if (!word_map_set(&puc->sites, (uintptr_t)site->instruction, site)) {
            return false;
        }
    }
    return true;
}

void puc_sites_find(PucPrototype *prototype) {
    Engine *engine = prototype->engine;
    remove_sites(prototype);
    prototype->is_new &= engine->is_watching;
    if (!(engine->is_watching || prototype->is_followed) || !engine->has_traps ||
        !prototypes_is_whole(prototype)) {
        return;
    }
    BodyView view = objects_view_body(prototype->body);
    Code *armed = view.has_lines && view.name
                      ? functions_find_armed(engine, view.name, view.first_line, view.last_line)
                      : NULL;
    bool needs_lines = armed || (prototype->is_followed && view.has_lines);
    if (view.code.count <= flow_start(view.code) || (!needs_lines && !prototype->is_new)) {
        return;
    }
    SitePlan plan = {view.code, armed, calloc(view.code.count, sizeof(int)),
                     calloc(view.code.count, 1)};
    bool has_memory = plan.lines && plan.roles;
    if (has_memory && needs_lines) {
        objects_read_lines(prototype->body, plan.lines);
        plan_lines(&plan, prototype->is_followed);
    }
    if (has_memory && prototype->is_new) {
        plan.roles[flow_start(view.code)] |= ROLE_PLAIN;
    }
    if (!has_memory || !add_sites(prototype, &plan)) {
        puc_traps_give_up(engine);
    }
    free(plan.lines);
    free(plan.roles);
}

void puc_sites_commit(Engine *engine) {
    if (!puc_traps_commit()) {
        puc_traps_give_up(engine);
    }
}

void puc_sites_renew(Engine *engine) {
    PucTraps *puc = engine->puc;
    puc->is_stale = false;
    puc->hit_thread = NULL;
    word_map_free(&puc->last_sites);
    PucPrototype *prototype;
    TAILQ_FOREACH(prototype, &puc->prototypes, link) {
        puc_sites_find(prototype);
    }
    puc_sites_commit(engine);
}

void puc_sites_forget(PucPrototype *prototype) {
    if (prototype->site_count == 0) {
        return;
    }
    remove_sites(prototype);
    if (prototype->engine->puc->shares_code) {
        puc_sites_renew(prototype->engine);
    } else {
        puc_traps_commit(); /* If that is refused, an opcode only stays diverted. */
    }
}

/* ---- Arriving ---- */

unsigned puc_sites_events(const PucTraps *puc, const PucSite *site, uint64_t frame) {
    unsigned kinds = site->roles & ROLE_STARTS_LINE ? EVENT_ARMED_LINE : 0;
    if ((site->roles & AMBIGUOUS) != AMBIGUOUS && !(site->roles & ROLE_ENTRY)) {
        return kinds;
    }
    const PucSite *last = puc_sites_at(puc, word_map_get(&puc->last_sites, frame));
    if (site->roles & ROLE_ENTRY) {
        return kinds | (last && last->prototype == site->prototype ? 0 : EVENT_ENTRY);
    }
    /* A frame that has left no word was in a call when the line was armed. */
    last = last ? last : puc_sites_at(puc, site->instruction - 1);
    return last && last->origin < site->instruction && last->origin_line == site->line ? 0 : kinds;
}

void puc_sites_set_reported(PucTraps *puc, const PucSite *site, uint64_t frame) {
    word_map_set(&puc->last_sites, frame, (char *)site->instruction + REPORTED);
}

bool puc_sites_is_reported(const PucTraps *puc, const PucSite *site, uint64_t frame) {
    return word_map_get(&puc->last_sites, frame) == (const char *)site->instruction + REPORTED;
}

void puc_sites_pass(PucTraps *puc, const PucSite *site, uint64_t frame) {
    if (!(site->roles & ROLE_LEAVES_WORD)) {
        word_map_remove(&puc->last_sites, frame);
    } else if (!word_map_set(&puc->last_sites, frame, (void *)site->instruction)) {
        puc_traps_give_up(site->prototype->engine);
    }
}
