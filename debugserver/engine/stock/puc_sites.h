/* The instructions at which a line hook would report an armed line. See puc_state.h.
 *
 * Most are reached only from other lines, or by jumping back, and always count. Some can also be
 * reached from their own line, as where the branches of `a or b` meet. Then each instruction that
 * leads there is a site as well, and leaves word of which way the frame has come.
 */
#ifndef MOONSTEP_ENGINE_STOCK_PUC_SITES_H
#define MOONSTEP_ENGINE_STOCK_PUC_SITES_H

#include "engine/stock/puc_state.h"

struct PucSite {
    const uint32_t *instruction;
    uint32_t word; /* What that held, since Lua frees it first. */
    unsigned roles;
    int line;
    int origin_line; /* See flow_origin. */
    const uint32_t *origin;
    PucPrototype *prototype;
    Code *code;      /* NULL unless it is armed. It may be gone while the sites are stale. */
    uint64_t serial; /* For CodePlace.site. */
    bool was_passed; /* The console has said that there was no room for a hook here. */
};

/* Replaces a prototype's sites with those that it needs now. The second puts that into effect. */
void puc_sites_find(PucPrototype *prototype);
void puc_sites_commit(Engine *engine);

/* Does both for the whole state. */
void puc_sites_renew(Engine *engine);

/* For a prototype that has left its list. */
void puc_sites_forget(PucPrototype *prototype);

static inline PucSite *puc_sites_at(const PucTraps *puc, const uint32_t *instruction) {
    return word_map_get(&puc->sites, (uintptr_t)instruction);
}

/* `frame` is a key that tells a frame from all others of the state. */

/* What it means that the frame has arrived: any of EVENT_ENTRY and EVENT_ARMED_LINE. */
unsigned puc_sites_events(const PucTraps *puc, const PucSite *site, uint64_t frame);

/* An ordinary line hook has reported this arrival, and the frame has yet to pass. */
void puc_sites_set_reported(PucTraps *puc, const PucSite *site, uint64_t frame);
bool puc_sites_is_reported(const PucTraps *puc, const PucSite *site, uint64_t frame);

/* The frame goes on to run the instruction. */
void puc_sites_pass(PucTraps *puc, const PucSite *site, uint64_t frame);

#endif
