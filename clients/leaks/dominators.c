/* Lengauer and Tarjan's algorithm, with no recursion. A node's dominators are those that every path
 * to it passes, so it is freed with any of them. */
#include <assert.h>

#include "leaks/graph.h"

/* The neighbours of node N are the items from starts[N] up to starts[N + 1]. */
typedef struct Adjacency {
    uint32_t *starts;
    uint32_t *items;
} Adjacency;

/* Vertices are numbered depth first from 1, and 0 is none. */
typedef struct Vertex {
    uint32_t node;
    uint32_t parent;
    uint32_t semidominator;
    uint32_t dominator;
    uint32_t ancestor; /* In the forest of those that are done. */
    uint32_t best;     /* The one with the least semidominator on the way to `ancestor`. */
    uint32_t bucket;   /* The first of those whose semidominator this is. */
    uint32_t next;     /* In such a bucket. During the search, the next neighbour's place. */
} Vertex;

typedef struct DominatorSearch {
    const HeapGraph *graph;
    LeakWork *work;
    Vertex *vertices;
    uint32_t *numbers; /* Each node's vertex. */
    uint32_t *stack;
} DominatorSearch;

/* The edges of the tree come first, and then the others. */
static HeapEdge edge_at(const HeapGraph *graph, size_t index, bool is_reversed) {
    HeapEdge edge = index < graph->count
                        ? (HeapEdge){graph->nodes[index].step.parent, (uint32_t)index}
                        : graph->edges.items[index - graph->count];
    return is_reversed ? (HeapEdge){edge.to, edge.from} : edge;
}

static Adjacency list_neighbours(const DominatorSearch *search, bool is_reversed) {
    const HeapGraph *graph = search->graph;
    size_t total = graph->count + graph->edges.count;
    Adjacency lists = {work_allocate(search->work, graph->count + 1, sizeof(uint32_t)),
                       work_allocate(search->work, total, sizeof(uint32_t))};
    if (search->work->failure) {
        return lists;
    }
    for (size_t index = 1; index < total; index++) {
        lists.starts[edge_at(graph, index, is_reversed).from]++;
    }
    for (uint32_t node = 1; node <= graph->count; node++) {
        lists.starts[node] += lists.starts[node - 1];
    }
    for (size_t index = total - 1; index > 0; index--) {
        HeapEdge edge = edge_at(graph, index, is_reversed);
        lists.items[--lists.starts[edge.from]] = edge.to;
    }
    return lists;
}

static void number_depth_first(const DominatorSearch *search) {
    Adjacency successors = list_neighbours(search, false);
    Vertex *vertices = search->vertices;
    uint32_t count = 0;
    if (!search->work->failure) {
        search->numbers[0] = count = 1;
        vertices[1] = (Vertex){.semidominator = 1, .best = 1};
    }
    for (uint32_t current = count; current != 0;) {
        Vertex *vertex = &vertices[current];
        if (vertex->next == successors.starts[vertex->node + 1]) {
            current = vertex->parent;
            continue;
        }
        uint32_t node = successors.items[vertex->next++];
        if (search->numbers[node] == 0) {
            search->numbers[node] = ++count;
            vertices[count] =
                (Vertex){node, current, count, .best = count, .next = successors.starts[node]};
            current = count;
        }
    }
    assert(search->work->failure || count == search->graph->count);
    free(successors.starts);
    free(successors.items);
}

/* Gives the vertex with the least semidominator above this one in the forest, and shortens the way
 * there. */
static uint32_t find_best(const DominatorSearch *search, uint32_t start) {
    Vertex *vertices = search->vertices;
    size_t depth = 0;
    for (uint32_t number = start; vertices[vertices[number].ancestor].ancestor != 0;
         number = vertices[number].ancestor) {
        search->stack[depth++] = number;
    }
    while (depth > 0) {
        Vertex *vertex = &vertices[search->stack[--depth]];
        const Vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semidominator < vertices[vertex->best].semidominator) {
            vertex->best = above->best;
        }
        vertex->ancestor = above->ancestor;
    }
    return vertices[start].best;
}

static void settle(const DominatorSearch *search, const Adjacency *predecessors, uint32_t number) {
    Vertex *vertices = search->vertices;
    Vertex *vertex = &vertices[number];
    for (uint32_t index = predecessors->starts[vertex->node];
         index < predecessors->starts[vertex->node + 1]; index++) {
        uint32_t best = find_best(search, search->numbers[predecessors->items[index]]);
        if (vertices[best].semidominator < vertex->semidominator) {
            vertex->semidominator = vertices[best].semidominator;
        }
    }
    vertex->next = vertices[vertex->semidominator].bucket;
    vertices[vertex->semidominator].bucket = number;
    vertex->ancestor = vertex->parent;
    Vertex *parent = &vertices[vertex->parent];
    for (; parent->bucket != 0; parent->bucket = vertices[parent->bucket].next) {
        Vertex *member = &vertices[parent->bucket];
        uint32_t best = find_best(search, parent->bucket);
        member->dominator =
            vertices[best].semidominator < member->semidominator ? best : vertex->parent;
    }
}

uint32_t *graph_dominators(HeapGraph *graph, LeakWork *work) {
    assert(graph->keeps_edges);
    uint32_t count = graph->count;
    Vertex *vertices = work_allocate(work, count, sizeof *vertices);
    DominatorSearch search = {graph, work, vertices, work_allocate(work, count, sizeof(uint32_t)),
                              work_allocate(work, count, sizeof(uint32_t))};
    number_depth_first(&search);
    Adjacency predecessors = list_neighbours(&search, true);
    ARRAY_FREE(&graph->edges);
    for (uint32_t number = count; number > 1 && work_advance(work, count - number, count);
         number--) {
        settle(&search, &predecessors, number);
    }
    uint32_t *dominators = work_allocate(work, count, sizeof *dominators);
    for (uint32_t number = 2; number <= count && !work->failure; number++) {
        Vertex *vertex = &vertices[number];
        if (vertex->dominator != vertex->semidominator) {
            vertex->dominator = vertices[vertex->dominator].dominator;
        }
        dominators[vertex->node] = vertices[vertex->dominator].node;
    }
    free(predecessors.starts);
    free(predecessors.items);
    free(search.numbers);
    free(search.stack);
    free(vertices);
    work->stage++;
    return dominators;
}
