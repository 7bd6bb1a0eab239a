/* What a snapshot's roots keep alive, as a tree of shortest paths, and what is worked out from it.
 *
 * Nodes are numbered breadth first from the root, 0, so a parent always comes before its children.
 * Sizes are doubles, which no file can overflow. Any thread may use a graph that it owns.
 */
#ifndef MOONSTEP_LEAKS_GRAPH_H
#define MOONSTEP_LEAKS_GRAPH_H

#include "leaks/leaks.h"
#include "leaks/references.h"
#include "text/array.h"

#define NO_NODE UINT32_MAX

enum {
    RETAINER_LIMIT = 10,
};

/* The progress and the failure of one report. */
typedef struct LeakWork {
    const LeakQuery *query;
    const char *failure;
    int stage; /* Of `stage_count`, from 0. */
    int stage_count;
    int percentage;
} LeakWork;

/* A reference, by where it is found. */
typedef struct HeapStep {
    uint32_t parent;  /* The holder, or the key for the value of an ephemeron. */
    uint32_t holder;  /* The node that has the reference. */
    uint32_t ordinal; /* Among the holder's. */
} HeapStep;

typedef struct HeapNode {
    RecordId record;
    HeapStep step;
    uint64_t label; /* A hash of the step, which is the same in another snapshot. */
    double size;    /* Its own. */
} HeapNode;

typedef struct HeapEdge {
    uint32_t from;
    uint32_t to;
} HeapEdge;

typedef struct HeapGraph {
    HeapRecords records;
    HeapNode *nodes;
    uint32_t count;

    bool keeps_edges; /* The caller sets this for graph_dominators. */
    ARRAY(HeapEdge) edges;

    /* The query's subject is no node, so no path leads through it. */
    bool has_subject;
    HeapStep retainers[RETAINER_LIMIT];
    uint32_t retainer_count; /* It may be over the limit. */
    uint32_t weak_count;
} HeapGraph;

/* Call it at each turn of a long loop. Gives false once the work has failed or is cancelled. */
bool work_advance(LeakWork *work, size_t done, size_t total);

/* Gives cleared memory for `free`, or fails the work. */
void *work_allocate(LeakWork *work, size_t count, size_t size);

/* Each of the three long calls takes one stage. graph_free must follow in either case. */
bool graph_build(HeapGraph *graph, const Snapshot *snapshot, LeakWork *work);
void graph_free(HeapGraph *graph);

/* Adds each node's weight to those of its ancestors. */
void graph_accumulate(const HeapGraph *graph, double *weights);

/* Gives each node's size with its descendants', for the caller to free. */
double *graph_totals(const HeapGraph *graph, LeakWork *work);

/* dominators.c: gives each node's immediate dominator for the caller to free, also after a failure.
 */
uint32_t *graph_dominators(HeapGraph *graph, LeakWork *work);

/* matching.c: which nodes of two graphs are the same thing. The caller frees both arrays. */
typedef struct HeapMatching {
    uint32_t *earlier; /* By later node. NO_NODE for a new one. */
    uint32_t *later;   /* By earlier node. For one that is gone, that of its nearest ancestor. */
} HeapMatching;

bool graph_match(const HeapGraph *earlier, const HeapGraph *later, HeapMatching *matching,
                 LeakWork *work);

/* selection.c: the nodes that explain the weights, heaviest first. No node weighs less than a
 * child of its own. Gives their number. */
enum {
    ROW_LIMIT = 20,
};

int graph_select(const HeapGraph *graph, const double *weights, uint32_t rows[ROW_LIMIT],
                 LeakWork *work);

/* paths.c: appends the path that ends with this step. */
void graph_append_path(const HeapGraph *graph, HeapStep step, Text *path);

#endif
