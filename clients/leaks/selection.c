/* Chooses the lines of a report. A node whose weight lies in a few of its children gives way to
 * them, and one with many parts, or with a list below it, stands for them all. */
#include "leaks/graph.h"

enum {
    FEW_CHILDREN = 4,
    DEPTH_LIMIT = 48,
    /* A step that is taken again so often, within so many, is a link of a list or a tree. */
    LINK_REPEATS = 2,
    LINK_DISTANCE = 12,
    LEAST_BYTES = 1024,
};

static const double SHARE_OF_ALL = 0.01;    /* A line has at least this. */
static const double SHARE_OF_PARENT = 0.05; /* And this. */
static const double SHARE_AMONG_MANY = 0.1;
static const double EXPLAINED_SHARE = 0.9;

typedef struct RowSelection {
    const HeapGraph *graph;
    const double *weights;
    double threshold;
    uint32_t *first_children; /* By node, with the heaviest first. 0 is none. */
    uint32_t *siblings;
    uint32_t *rows;
    int count;
} RowSelection;

static bool is_value(const RowSelection *selection, uint32_t node) {
    const HeapGraph *graph = selection->graph;
    return record_kind(&graph->records, graph->nodes[node].record) != RECORD_INTERNAL;
}

/* All the values of upvalues have one label, so the upvalues' own are compared instead. */
static bool is_link(const RowSelection *selection, uint32_t node) {
    const HeapNode *nodes = selection->graph->nodes;
    if (!is_value(selection, nodes[node].step.parent)) {
        return false;
    }
    int repeats = 0;
    uint32_t below = selection->first_children[node];
    for (int step = 0; step < LINK_DISTANCE && below != 0; step++) {
        repeats += nodes[below].label == nodes[node].label;
        below = selection->first_children[below];
    }
    return repeats >= LINK_REPEATS;
}

static void add_row(RowSelection *selection, uint32_t node) {
    int place = selection->count;
    selection->count += selection->count < ROW_LIMIT;
    for (; place > 0 && selection->weights[selection->rows[place - 1]] < selection->weights[node];
         place--) {
        if (place < ROW_LIMIT) {
            selection->rows[place] = selection->rows[place - 1];
        }
    }
    if (place < ROW_LIMIT) {
        selection->rows[place] = node;
    }
}

static bool stands_out(const RowSelection *selection, uint32_t child, double least) {
    double weight = selection->weights[child];
    return weight >= selection->threshold && weight >= least &&
           (is_value(selection, child) || selection->first_children[child] != 0) &&
           !is_link(selection, child);
}

/* A root such as _G says little, so whatever is large in it gets a line of its own. Gives the
 * number of lines that no other here stands for. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static int explain(RowSelection *selection, uint32_t node, int depth) {
    double weight = selection->weights[node];
    double least = depth <= 1 ? 0 : weight * SHARE_OF_PARENT;
    uint32_t first = depth < DEPTH_LIMIT ? selection->first_children[node] : 0;
    int count = 0;
    double explained = 0;
    for (uint32_t child = first; child != 0; child = selection->siblings[child]) {
        if (stands_out(selection, child, least)) {
            count++;
            explained += selection->weights[child];
        }
    }
    bool has_many = depth > 1 && count > FEW_CHILDREN;
    int lines = 0;
    for (uint32_t child = first; child != 0; child = selection->siblings[child]) {
        if (depth == 0 ||
            stands_out(selection, child, has_many ? weight * SHARE_AMONG_MANY : least)) {
            lines += explain(selection, child, depth + 1);
        }
    }
    bool sums_up = (has_many || (depth > 1 && lines > FEW_CHILDREN)) &&
                   selection->weights[first] < weight * EXPLAINED_SHARE;
    bool is_explained = count > 0 && (explained >= weight * EXPLAINED_SHARE ||
                                      weight - explained < selection->threshold);
    if (!is_value(selection, node) || weight < selection->threshold || (is_explained && !sums_up)) {
        return lines;
    }
    add_row(selection, node);
    return 1;
}

static void link_children(RowSelection *selection) {
    for (uint32_t node = 1; node < selection->graph->count; node++) {
        uint32_t *place = &selection->first_children[selection->graph->nodes[node].step.parent];
        if (*place != 0 && selection->weights[*place] >= selection->weights[node]) {
            place = &selection->siblings[*place];
        }
        selection->siblings[node] = *place;
        *place = node;
    }
}

int graph_select(const HeapGraph *graph, const double *weights, uint32_t rows[ROW_LIMIT],
                 LeakWork *work) {
    double threshold = weights[0] * SHARE_OF_ALL;
    RowSelection selection = {graph, weights,
                              .threshold = threshold > LEAST_BYTES ? threshold : LEAST_BYTES};
    selection.rows = rows;
    selection.first_children = work_allocate(work, graph->count, sizeof(uint32_t));
    selection.siblings = work_allocate(work, graph->count, sizeof(uint32_t));
    if (!work->failure) {
        link_children(&selection);
        explain(&selection, 0, 0);
    }
    free(selection.first_children);
    free(selection.siblings);
    return selection.count;
}
