/* Marks as the collector does, but breadth first. */
#include "leaks/graph.h"

#include "text/hash.h"

enum {
    WATCH_INTERVAL = 1 << 14,
    LABEL_BYTES = 256,
    /* Clearing a weak entry may let another be cleared by the next collection, and so on. */
    COLLECTION_LIMIT = 3,
};

typedef enum RecordState {
    STATE_ORDINARY,
    STATE_SUBJECT,
    STATE_COLLECTED,
} RecordState;

/* A reference that is followed later. */
typedef struct PendingStep {
    HeapStep step;
    RecordId target;
    uint32_t next; /* One more than the index of another that waits for the same key, or 0. */
    uint64_t label;
} PendingStep;

typedef struct Marking {
    HeapGraph *graph;
    LeakWork *work;
    HeapStep step; /* That of the next reference. */

    /* By record. */
    uint32_t *nodes;   /* 0 until it is reached. */
    uint32_t *waiting; /* One more than an index of `ephemerons`, or 0. */
    uint8_t *states;

    ARRAY(PendingStep) ephemerons;
    ARRAY(PendingStep) temporaries;
    ARRAY(RecordId) conditions;
} Marking;

static bool require_memory(LeakWork *work, bool has_memory) {
    if (!has_memory && !work->failure) {
        work->failure = "there is not enough memory";
    }
    return !work->failure;
}

bool work_advance(LeakWork *work, size_t done, size_t total) {
    const LeakQuery *query = work->query;
    if (done % WATCH_INTERVAL == 0 && query->watch && !work->failure) {
        int percentage =
            (int)((work->stage + (double)done / (double)total) * 100 / work->stage_count);
        work->percentage = percentage > work->percentage ? percentage : work->percentage;
        work->failure = query->watch(query->context, work->percentage) ? NULL : "cancelled";
    }
    return !work->failure;
}

void *work_allocate(LeakWork *work, size_t count, size_t size) {
    void *block = calloc(count + 1, size);
    require_memory(work, block != NULL);
    return block;
}

/* ---- Following references ---- */

static uint64_t hash_text(SavedText text) {
    size_t part = text.length < LABEL_BYTES ? text.length : LABEL_BYTES;
    return hash_bytes(text.bytes, part) + text.length;
}

static uint64_t label_of(const Snapshot *snapshot, const HeapReference *reference) {
    SavedValue key = reference->key;
    uint64_t label = reference->kind == REFERENCE_ROOT ? hash_text(reference->root)
                     : key.type == SAVED_STRING        ? hash_text(snapshot_text(snapshot, key))
                     : key.type == SAVED_OBJECT  ? snapshot_object(snapshot, key.index).address
                     : key.type == SAVED_BOOLEAN ? key.boolean
                     : key.type == SAVED_NIL     ? 0
                                                 : key.pointer;
    if (reference->frame) {
        label += hash_text(snapshot_text(snapshot, reference->frame->name));
    }
    return hash_add(hash_add(label, (char)reference->kind), (char)key.type);
}

static void follow(Marking *marking, HeapStep step, RecordId target, uint64_t label) {
    HeapGraph *graph = marking->graph;
    if (marking->states[target] == STATE_SUBJECT) {
        if (graph->retainer_count < RETAINER_LIMIT) {
            graph->retainers[graph->retainer_count] = step;
        }
        graph->retainer_count++;
        return;
    }
    if (marking->nodes[target] == 0) {
        marking->nodes[target] = graph->count;
        graph->nodes[graph->count++] = (HeapNode){target, step, label, 0};
    } else if (graph->keeps_edges && graph->nodes[marking->nodes[target]].step.parent != 0) {
        /* The tree has the other edges, and none can change the dominator of a root. */
        HeapEdge edge = {step.parent, marking->nodes[target]};
        require_memory(marking->work, graph->edges.count < NO_NODE - graph->records.count &&
                                          ARRAY_PUSH(&graph->edges, edge));
    }
}

/* Any path with names is more use than one through "(temporary)" or "(for state)". */
static bool is_temporary(const Snapshot *snapshot, const HeapReference *reference) {
    if (reference->kind != REFERENCE_LOCAL) {
        return reference->kind == REFERENCE_STACK;
    }
    SavedText name = snapshot_text(snapshot, reference->key);
    return name.length == 0 || name.bytes[0] == '(';
}

/* The value of an ephemeron needs both its table and its key. A tree can give it only one parent,
 * and that is the key. */
static bool take_reference(void *context, const HeapReference *reference) {
    Marking *marking = context;
    const Snapshot *snapshot = marking->graph->records.snapshot;
    RecordId target = reference->target;
    RecordId condition = reference->condition;
    HeapStep step = marking->step;
    marking->step.ordinal++;
    if (reference->is_weak || marking->states[condition] == STATE_COLLECTED) {
        marking->graph->weak_count += marking->states[target] == STATE_SUBJECT;
        return true;
    }
    uint64_t label = marking->nodes[target] == 0 ? label_of(snapshot, reference) : 0;
    PendingStep pending = {step, target, 0, label};
    if (reference->is_ephemeral) {
        pending.step.parent = marking->nodes[condition];
        pending.label = marking->graph->nodes[step.holder].label;
        if (pending.step.parent == 0) {
            pending.next = marking->waiting[condition];
            marking->waiting[condition] = (uint32_t)marking->ephemerons.count + 1;
            return require_memory(marking->work, ARRAY_PUSH(&marking->ephemerons, pending));
        }
    } else if (condition != ROOT_RECORD) {
        require_memory(marking->work, ARRAY_PUSH(&marking->conditions, condition));
    } else if (is_temporary(snapshot, reference)) {
        return require_memory(marking->work, ARRAY_PUSH(&marking->temporaries, pending));
    }
    follow(marking, pending.step, target, pending.label);
    return !marking->work->failure;
}

static void expand(Marking *marking, uint32_t number) {
    HeapNode *node = &marking->graph->nodes[number];
    marking->step = (HeapStep){number, number, 0};
    node->size =
        (double)record_visit(&marking->graph->records, node->record, take_reference, marking);
    uint32_t next = marking->ephemerons.count > 0 ? marking->waiting[node->record] : 0;
    while (next != 0 && !marking->work->failure) {
        PendingStep *pending = &marking->ephemerons.items[next - 1];
        pending->step.parent = number;
        follow(marking, pending->step, pending->target, pending->label);
        next = pending->next;
    }
}

static void mark(Marking *marking) {
    HeapGraph *graph = marking->graph;
    size_t followed = 0;
    graph->count = 1;
    for (uint32_t number = 0;
         number < graph->count && work_advance(marking->work, number, graph->records.count);) {
        expand(marking, number++);
        while (number == graph->count && followed < marking->temporaries.count) {
            const PendingStep *pending = &marking->temporaries.items[followed++];
            if (marking->states[pending->target] != STATE_SUBJECT || graph->retainer_count == 0) {
                follow(marking, pending->step, pending->target, pending->label);
            }
        }
    }
}

/* Gives whether anything was kept by an entry that a collection would clear. */
static bool clear_entries(Marking *marking) {
    bool has_cleared = false;
    for (size_t index = 0; index < marking->conditions.count; index++) {
        RecordId condition = marking->conditions.items[index];
        if (marking->nodes[condition] == 0 && marking->states[condition] == STATE_ORDINARY) {
            marking->states[condition] = STATE_COLLECTED;
            has_cleared = true;
        }
    }
    return has_cleared;
}

static void start_again(Marking *marking) {
    HeapGraph *graph = marking->graph;
    memset(marking->nodes, 0, graph->records.count * sizeof *marking->nodes);
    memset(marking->waiting, 0, graph->records.count * sizeof *marking->waiting);
    marking->ephemerons.count = marking->temporaries.count = marking->conditions.count = 0;
    graph->edges.count = graph->retainer_count = graph->weak_count = 0;
}

/* Long strings with the same bytes are one value to Lua, so there may be several records. */
static void find_subject(Marking *marking, const char *subject) {
    const HeapRecords *records = &marking->graph->records;
    size_t type_length = strcspn(subject, ":");
    char *end = NULL;
    uint64_t identity = subject[type_length] ? strtoull(subject + type_length + 1, &end, 16) : 0;
    if (!end || *end != '\0' || end == subject + type_length + 1) {
        marking->work->failure = "name the value as tostring does, as in 'table: 0x55d0c8'";
    }
    for (RecordId record = 1; record < records->first_upvalue && !marking->work->failure;
         record++) {
        if (saved_text_is((SavedText){subject, type_length},
                          record_type_name(record_kind(records, record))) &&
            record_identity(records, record) == identity) {
            marking->states[record] = STATE_SUBJECT;
            marking->graph->has_subject = true;
        }
    }
}

bool graph_build(HeapGraph *graph, const Snapshot *snapshot, LeakWork *work) {
    graph->records = records_of(snapshot);
    size_t count = graph->records.count;
    graph->nodes = work_allocate(work, count, sizeof *graph->nodes);
    Marking marking = {.graph = graph, .work = work};
    marking.nodes = work_allocate(work, count, sizeof *marking.nodes);
    marking.waiting = work_allocate(work, count, sizeof *marking.waiting);
    marking.states = work_allocate(work, count, sizeof *marking.states);
    if (!work->failure && work->query->subject) {
        find_subject(&marking, work->query->subject);
    }
    for (int collection = 1; !work->failure; collection++) {
        mark(&marking);
        if (collection == COLLECTION_LIMIT || !clear_entries(&marking)) {
            break;
        }
        start_again(&marking);
    }
    free(marking.nodes);
    free(marking.waiting);
    free(marking.states);
    ARRAY_FREE(&marking.ephemerons);
    ARRAY_FREE(&marking.temporaries);
    ARRAY_FREE(&marking.conditions);
    work->stage++;
    return !work->failure;
}

void graph_free(HeapGraph *graph) {
    free(graph->nodes);
    ARRAY_FREE(&graph->edges);
}

void graph_accumulate(const HeapGraph *graph, double *weights) {
    for (uint32_t node = graph->count - 1; node > 0; node--) {
        weights[graph->nodes[node].step.parent] += weights[node];
    }
}

double *graph_totals(const HeapGraph *graph, LeakWork *work) {
    double *totals = work_allocate(work, graph->count, sizeof *totals);
    if (totals) {
        for (uint32_t node = 0; node < graph->count; node++) {
            totals[node] = graph->nodes[node].size;
        }
        graph_accumulate(graph, totals);
    }
    return totals;
}
