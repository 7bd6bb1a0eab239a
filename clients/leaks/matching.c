/* Two nodes are the same thing if they have the same path. A large one is also known by its
 * address, since a local that comes or goes can change its shortest path. */
#include "leaks/graph.h"

enum {
    /* The address of anything smaller is too soon used again. */
    LARGE_SIZE = 4096,
};

typedef struct MatchEntry {
    uint32_t node; /* 0 for an empty entry. */
    uint32_t check;
} MatchEntry;

typedef struct MatchIndex {
    MatchEntry *entries;
    uint64_t mask;
} MatchIndex;

/* A key that is there already is not added again, so no run of entries gets long. */
static MatchEntry *find_entry(const MatchIndex *index, uint64_t key, uint32_t scope) {
    static const uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;
    uint64_t hash = key + scope * GOLDEN_RATIO;
    for (int round = 0; round < 2; round++) {
        hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
    }
    uint32_t check = (uint32_t)hash;
    for (uint64_t slot = hash >> 32;; slot++) {
        MatchEntry *entry = &index->entries[slot & index->mask];
        if (entry->node == 0 || entry->check == check) {
            entry->check = check;
            return entry;
        }
    }
}

static MatchEntry *find_by_identity(const MatchIndex *index, const HeapGraph *graph,
                                    uint32_t node) {
    RecordId record = graph->nodes[node].record;
    RecordKind kind = record_kind(&graph->records, record);
    return kind == RECORD_INTERNAL
               ? NULL
               : find_entry(index, record_identity(&graph->records, record), NO_NODE - kind);
}

static bool is_same_process(const Snapshot *left, const Snapshot *right) {
    SavedValue pids[] = {snapshot_find_fact(left, "pid"), snapshot_find_fact(right, "pid")};
    return pids[0].type == SAVED_INTEGER && pids[1].type == SAVED_INTEGER &&
           pids[0].integer == pids[1].integer;
}

static void fill_index(MatchIndex *index, const HeapGraph *graph, const double *totals,
                       bool has_identities, LeakWork *work) {
    for (uint32_t node = 1; node < graph->count && !work->failure; node++) {
        MatchEntry *entry =
            find_entry(index, graph->nodes[node].label, graph->nodes[node].step.parent);
        entry->node = entry->node == 0 || totals[node] > totals[entry->node] ? node : entry->node;
        if (has_identities && totals[node] >= LARGE_SIZE) {
            entry = find_by_identity(index, graph, node);
            if (entry) {
                entry->node = node;
            }
        }
    }
}

static bool pair(HeapMatching *matching, const MatchEntry *entry, uint32_t node) {
    if (!entry || entry->node == 0 || matching->later[entry->node] != 0) {
        return false;
    }
    matching->earlier[node] = entry->node;
    matching->later[entry->node] = node;
    return true;
}

bool graph_match(const HeapGraph *earlier, const HeapGraph *later, HeapMatching *matching,
                 LeakWork *work) {
    bool has_identities = is_same_process(earlier->records.snapshot, later->records.snapshot);
    double *totals[] = {graph_totals(earlier, work), graph_totals(later, work)};
    uint64_t needed = earlier->count;
    for (uint32_t node = 0; node < earlier->count && !work->failure; node++) {
        needed += totals[0][node] >= LARGE_SIZE;
    }
    MatchIndex index = {.mask = 1};
    while (index.mask < needed + needed / 2) {
        index.mask = index.mask * 2 + 1;
    }
    index.entries = work_allocate(work, index.mask, sizeof *index.entries);
    matching->earlier = work_allocate(work, later->count, sizeof(uint32_t));
    matching->later = work_allocate(work, earlier->count, sizeof(uint32_t));
    fill_index(&index, earlier, totals[0], has_identities, work);
    for (uint32_t node = 1; node < later->count && work_advance(work, node, later->count); node++) {
        const HeapNode *own = &later->nodes[node];
        uint32_t parent = matching->earlier[own->step.parent];
        matching->earlier[node] = NO_NODE;
        bool is_paired =
            parent != NO_NODE && pair(matching, find_entry(&index, own->label, parent), node);
        if (!is_paired && has_identities && totals[1][node] >= LARGE_SIZE) {
            pair(matching, find_by_identity(&index, later, node), node);
        }
    }
    for (uint32_t node = 1; node < earlier->count && !work->failure; node++) {
        if (matching->later[node] == 0) {
            matching->later[node] = matching->later[earlier->nodes[node].step.parent];
        }
    }
    free(index.entries);
    free(totals[0]);
    free(totals[1]);
    work->stage++;
    return !work->failure;
}
