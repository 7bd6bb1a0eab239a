/* Makes the three reports, as JSON. */
#include <string.h>

#include "leaks/graph.h"

/* An amount of memory, and how many values of each kind it is. */
typedef struct HeapAmount {
    double bytes;
    double counts[RECORD_INTERNAL + 1];
} HeapAmount;

/* How a node stands to that of a row. */
enum {
    OUTSIDE,
    SHARED,
    RETAINED,
};

typedef struct HeapAnalysis {
    LeakWork work;
    HeapGraph graph;
    HeapGraph earlier;
    uint32_t *dominators; /* Without an earlier graph. */
    HeapMatching matching;
    double *weights; /* They choose the rows. */
    double *growths;
    uint8_t *kinds;
    uint8_t *relations;
} HeapAnalysis;

static cJSON *add_amount(cJSON *object, const HeapAmount *amount) {
    cJSON_AddNumberToObject(object, "bytes", amount->bytes);
    cJSON *counts = cJSON_AddObjectToObject(object, "counts");
    for (RecordKind kind = 0; kind < RECORD_INTERNAL; kind++) {
        cJSON_AddNumberToObject(counts, record_type_name(kind), amount->counts[kind]);
    }
    return object;
}

static cJSON *describe_path(HeapAnalysis *analysis, HeapStep step) {
    Text path = {0};
    graph_append_path(&analysis->graph, step, &path);
    cJSON *string = path.failed ? NULL : cJSON_CreateString(text_string(&path));
    if (!string) {
        analysis->work.failure = "there is not enough memory";
    }
    text_free(&path);
    return string;
}

static void measure_retained(const HeapAnalysis *analysis, uint32_t top, cJSON *row) {
    const HeapGraph *graph = &analysis->graph;
    uint8_t *relations = analysis->relations;
    HeapAmount amounts[RETAINED + 1] = {[RETAINED] = {.bytes = graph->nodes[top].size}};
    for (uint32_t node = top + 1; node < graph->count; node++) {
        if (relations[graph->nodes[node].step.parent] != OUTSIDE) {
            relations[node] = relations[analysis->dominators[node]] == RETAINED ? RETAINED : SHARED;
            amounts[relations[node]].bytes += graph->nodes[node].size;
            amounts[relations[node]].counts[analysis->kinds[node]]++;
        }
    }
    add_amount(row, &amounts[RETAINED]);
    if (top != 0) {
        add_amount(cJSON_AddObjectToObject(row, "shared"), &amounts[SHARED]);
    }
}

static void measure_growth(const HeapAnalysis *analysis, uint32_t top, cJSON *row) {
    const HeapGraph *graph = &analysis->graph;
    const HeapGraph *earlier = &analysis->earlier;
    uint8_t *relations = analysis->relations;
    HeapAmount amount = {.bytes = analysis->growths[top]};
    for (uint32_t node = top + 1; node < graph->count; node++) {
        relations[node] = relations[graph->nodes[node].step.parent];
        amount.counts[analysis->kinds[node]] += relations[node] != OUTSIDE;
    }
    for (uint32_t node = 1; node < earlier->count; node++) {
        if (relations[analysis->matching.later[node]] != OUTSIDE &&
            node != analysis->matching.earlier[top]) {
            amount.counts[record_kind(&earlier->records, earlier->nodes[node].record)]--;
        }
    }
    add_amount(row, &amount);
}

static void measure(const HeapAnalysis *analysis, uint32_t top, cJSON *row) {
    memset(analysis->relations, OUTSIDE, analysis->graph.count);
    analysis->relations[top] = RETAINED;
    (analysis->dominators ? measure_retained : measure_growth)(analysis, top, row);
}

static void add_rows(HeapAnalysis *analysis, cJSON *report) {
    const HeapGraph *graph = &analysis->graph;
    LeakWork *work = &analysis->work;
    analysis->kinds = work_allocate(work, graph->count, sizeof(uint8_t));
    analysis->relations = work_allocate(work, graph->count, sizeof(uint8_t));
    if (work->failure) {
        return;
    }
    for (uint32_t node = 0; node < graph->count; node++) {
        analysis->kinds[node] = (uint8_t)record_kind(&graph->records, graph->nodes[node].record);
    }
    measure(analysis, 0, report);
    uint32_t nodes[ROW_LIMIT];
    int count = graph_select(graph, analysis->weights, nodes, work);
    cJSON *rows = cJSON_AddArrayToObject(report, "rows");
    for (int index = 0; index < count && work_advance(work, 0, 1); index++) {
        if (analysis->growths && analysis->growths[nodes[index]] <= 0) {
            continue;
        }
        cJSON *row = json_append_object(rows);
        json_add(row, "path", describe_path(analysis, graph->nodes[nodes[index]].step));
        cJSON_AddStringToObject(row, "type", record_type_name(analysis->kinds[nodes[index]]));
        measure(analysis, nodes[index], row);
    }
}

static void report_retained(HeapAnalysis *analysis, const Snapshot *snapshot, cJSON *report) {
    analysis->work.stage_count = 3;
    analysis->graph.keeps_edges = true;
    if (graph_build(&analysis->graph, snapshot, &analysis->work)) {
        analysis->dominators = graph_dominators(&analysis->graph, &analysis->work);
        analysis->weights = graph_totals(&analysis->graph, &analysis->work);
        add_rows(analysis, report);
    }
}

static void report_growth(HeapAnalysis *analysis, const Snapshot *snapshot, const Snapshot *earlier,
                          cJSON *report) {
    LeakWork *work = &analysis->work;
    work->stage_count = 4;
    if (!graph_build(&analysis->earlier, earlier, work) ||
        !graph_build(&analysis->graph, snapshot, work) ||
        !graph_match(&analysis->earlier, &analysis->graph, &analysis->matching, work)) {
        return;
    }
    const HeapGraph *graph = &analysis->graph;
    double *growths = analysis->growths = work_allocate(work, graph->count, sizeof(double));
    double *weights = analysis->weights = work_allocate(work, graph->count, sizeof(double));
    if (!growths || !weights) {
        return;
    }
    for (uint32_t node = 0; node < graph->count; node++) {
        growths[node] = graph->nodes[node].size;
    }
    for (uint32_t node = 0; node < analysis->earlier.count; node++) {
        growths[analysis->matching.later[node]] -= analysis->earlier.nodes[node].size;
    }
    graph_accumulate(graph, growths);
    /* One field that shrinks must not hide another that grows. */
    memcpy(weights, growths, graph->count * sizeof *weights);
    for (uint32_t node = graph->count - 1; node > 0; node--) {
        double *above = &weights[graph->nodes[node].step.parent];
        *above = weights[node] > *above ? weights[node] : *above;
    }
    add_rows(analysis, report);
}

static void report_retainers(HeapAnalysis *analysis, const Snapshot *snapshot, cJSON *report) {
    const HeapGraph *graph = &analysis->graph;
    analysis->work.stage_count = 1;
    if (!graph_build(&analysis->graph, snapshot, &analysis->work)) {
        return;
    }
    cJSON *paths = cJSON_AddArrayToObject(report, "paths");
    for (uint32_t index = 0; index < graph->retainer_count && index < RETAINER_LIMIT; index++) {
        cJSON_AddItemToArray(paths, describe_path(analysis, graph->retainers[index]));
    }
    cJSON_AddNumberToObject(report, "references", graph->retainer_count);
    cJSON_AddNumberToObject(report, "weakReferences", graph->weak_count);
    cJSON_AddBoolToObject(report, "found", graph->has_subject);
}

static bool has_estimates(const Snapshot *snapshot) {
    return snapshot && saved_text_is(snapshot_text(snapshot, snapshot_find_fact(snapshot, "sizes")),
                                     "estimated");
}

static double counted_bytes(const Snapshot *snapshot) {
    SavedValue heap = snapshot_find_fact(snapshot, "heap");
    return heap.type == SAVED_INTEGER ? (double)heap.integer : 0;
}

/* The collector also counts what a snapshot lacks, and a leak may be just there. */
static void add_unattributed(cJSON *report, const Snapshot *snapshot, const Snapshot *earlier) {
    double counted = counted_bytes(snapshot);
    double chunks = snapshot_count(snapshot, SECTION_SOURCES);
    if (counted == 0 || (earlier && counted_bytes(earlier) == 0)) {
        return;
    }
    if (earlier) {
        counted -= counted_bytes(earlier);
        chunks -= snapshot_count(earlier, SECTION_SOURCES);
    }
    double bytes = counted - cJSON_GetNumberValue(json_member(report, "bytes"));
    cJSON_AddNumberToObject(report, "unattributed", earlier || bytes > 0 ? bytes : 0);
    cJSON_AddNumberToObject(report, "chunks", chunks);
}

cJSON *leaks_report(const Snapshot *snapshot, const Snapshot *earlier, const LeakQuery *query,
                    Text *error) {
    HeapAnalysis analysis = {.work = {.query = query}};
    cJSON *report = cJSON_CreateObject();
    cJSON_AddStringToObject(report, "report",
                            query->subject ? "retainers"
                            : earlier      ? "growth"
                                           : "heap");
    cJSON_AddBoolToObject(report, "estimated", has_estimates(snapshot) || has_estimates(earlier));
    if (query->subject) {
        report_retainers(&analysis, snapshot, report);
    } else if (earlier) {
        report_growth(&analysis, snapshot, earlier, report);
    } else {
        report_retained(&analysis, snapshot, report);
    }
    if (!query->subject && !analysis.work.failure) {
        add_unattributed(report, snapshot, earlier);
    }
    graph_free(&analysis.graph);
    graph_free(&analysis.earlier);
    free(analysis.dominators);
    free(analysis.matching.earlier);
    free(analysis.matching.later);
    free(analysis.weights);
    free(analysis.growths);
    free(analysis.kinds);
    free(analysis.relations);
    if (analysis.work.failure || !report) {
        text_append_string(error, report ? analysis.work.failure : "there is not enough memory");
        cJSON_Delete(report);
        return NULL;
    }
    return report;
}

cJSON *leaks_report_files(const char *path, const char *later_path, const LeakQuery *query,
                          Text *error) {
    Snapshot *first = snapshot_open(path, error);
    Snapshot *later = first && later_path ? snapshot_open(later_path, error) : NULL;
    cJSON *report = later                  ? leaks_report(later, first, query, error)
                    : first && !later_path ? leaks_report(first, NULL, query, error)
                                           : NULL;
    snapshot_close(first);
    snapshot_close(later);
    return report;
}
