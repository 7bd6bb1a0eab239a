#include "stacks/batch.h"

#include <string.h>
#include <uv.h>

#include "stacks/names.h"
#include "text/hash.h"

enum {
    NANOSECONDS_PER_MICROSECOND = 1000,
    KNOWN_FUNCTION_COUNT = 8192,
    PROBE_LIMIT = 8,
    /* A search for names takes milliseconds. All of them may take this, and a part of the time. */
    NAMING_NANOSECONDS = 100 * 1000 * 1000,
    NAMING_SHARE_DIVISOR = 100,
    /* A function without a name is searched for again once it has been seen this many times more.
     */
    RETRY_FACTOR = 8,
};

typedef struct KnownFunction {
    uint64_t key;
    char *name;
    uint64_t sighting_count;
    uint64_t next_search; /* At this many sightings. */
    uint64_t batch;       /* The last one that lists it, and where. */
    int index;
} KnownFunction;

struct BatchWriter {
    int pid;
    uint64_t start_time;
    uint64_t naming_time;
    uint64_t batch; /* From 1. */
    cJSON *functions;
    int function_count;
    cJSON *samples;
    KnownFunction known[KNOWN_FUNCTION_COUNT];
};

static void begin_batch(BatchWriter *writer) {
    writer->batch++;
    writer->functions = cJSON_CreateArray();
    writer->function_count = 0;
    writer->samples = cJSON_CreateArray();
}

BatchWriter *batch_writer_create(int pid) {
    BatchWriter *writer = calloc(1, sizeof *writer);
    if (writer) {
        writer->pid = pid == PROCESS_SELF ? uv_os_getpid() : pid;
        writer->start_time = uv_hrtime();
        begin_batch(writer);
    }
    return writer;
}

void batch_writer_destroy(BatchWriter *writer) {
    if (!writer) {
        return;
    }
    for (size_t index = 0; index < KNOWN_FUNCTION_COUNT; index++) {
        free(writer->known[index].name);
    }
    cJSON_Delete(writer->functions);
    cJSON_Delete(writer->samples);
    free(writer);
}

/* ---- Functions ---- */

/* LuaJIT has some of its library in bytecode, with no source. */
static bool has_source(const RemoteFrame *frame) {
    return frame->function.prototype && frame->function.first_line >= 0;
}

/* An address alone may come to be another function's. A C closure's code precedes its upvalues. */
static uint64_t key_of(const RemoteState *state, const RemoteFrame *frame) {
    const LuaLayout *layout = remote_layout(state);
    const RemoteFunction *function = &frame->function;
    uint64_t parts[] = {frame->value.payload, 0, (uint64_t)function->first_line,
                        (uint64_t)function->last_line};
    if (function->prototype) {
        parts[0] = function->prototype;
        parts[1] = remote_word(state, function->prototype, layout->prototype.source);
    } else if (frame->value.kind == KIND_C_CLOSURE) {
        parts[1] = remote_word(state, parts[0], layout->closure.c_upvalues - (int)sizeof(uint64_t));
    }
    return hash_bytes((const char *)parts, sizeof parts);
}

/* Where there is no room, the function that was listed longest ago is forgotten. */
static KnownFunction *find_known(BatchWriter *writer, uint64_t key) {
    KnownFunction *oldest = &writer->known[key % KNOWN_FUNCTION_COUNT];
    for (uint64_t probe = 0; probe < PROBE_LIMIT; probe++) {
        KnownFunction *known = &writer->known[(key + probe) % KNOWN_FUNCTION_COUNT];
        if (known->key == key) {
            return known;
        }
        oldest = known->batch < oldest->batch ? known : oldest;
    }
    free(oldest->name);
    *oldest = (KnownFunction){.key = key};
    return oldest;
}

/* Closures that are seen only once must not use up the time of those that are seen often. */
static bool wants_search(const BatchWriter *writer, const KnownFunction *known) {
    uint64_t allowed =
        NAMING_NANOSECONDS + (uv_hrtime() - writer->start_time) / NAMING_SHARE_DIVISOR;
    return !known->name && known->sighting_count >= known->next_search &&
           writer->naming_time < (known->sighting_count == 0 ? allowed / 2 : allowed);
}

static void search_names(BatchWriter *writer, const TimedReading *reading) {
    uint64_t start = uv_hrtime();
    size_t count = reading->frames.list.count;
    Text *names = calloc(count, sizeof *names);
    StackSample sample;
    if (sample_recall(&reading->state, &reading->frames, &sample) && names) {
        names_find(&reading->state, &sample, names);
    }
    for (size_t index = 0; names && index < count; index++) {
        KnownFunction *known =
            find_known(writer, key_of(&reading->state, &reading->frames.list.items[index]));
        known->next_search = (known->sighting_count + 1) * RETRY_FACTOR;
        if (!known->name && names[index].length > 0) {
            known->name = text_take(&names[index]);
            known->batch = 0;
        }
        text_free(&names[index]);
    }
    sample_free(&sample);
    free(names);
    writer->naming_time += uv_hrtime() - start;
}

static void describe(cJSON *object, const RemoteState *state, const RemoteFrame *frame) {
    cJSON_AddStringToObject(object, "kind", has_source(frame) ? "Lua" : "C");
    if (has_source(frame)) {
        Text chunk = {0};
        function_append_source(state, &frame->function, &chunk);
        json_add_bytes(object, "chunk", text_string(&chunk), chunk.length);
        cJSON_AddNumberToObject(object, "lineDefined", frame->function.first_line);
        cJSON_AddNumberToObject(object, "lastLineDefined", frame->function.last_line);
        text_free(&chunk);
    }
}

/* Gives its index in the batch. */
static int list_function(BatchWriter *writer, const TimedReading *reading,
                         const RemoteFrame *frame) {
    uint64_t key = key_of(&reading->state, frame);
    if (wants_search(writer, find_known(writer, key))) {
        search_names(writer, reading);
    }
    KnownFunction *known = find_known(writer, key);
    known->sighting_count++;
    if (known->batch != writer->batch) {
        cJSON *object = json_append_object(writer->functions);
        if (known->name) {
            json_add_bytes(object, "name", known->name, strlen(known->name));
        }
        describe(object, &reading->state, frame);
        known->batch = writer->batch;
        known->index = writer->function_count++;
    }
    return known->index;
}

static int list_placeholder(BatchWriter *writer, const char *name) {
    cJSON *object = json_append_object(writer->functions);
    cJSON_AddStringToObject(object, "name", name);
    cJSON_AddStringToObject(object, "kind", "none");
    return writer->function_count++;
}

/* ---- Samples ---- */

static void push_index(cJSON *stack, int index) {
    cJSON_AddItemToArray(stack, cJSON_CreateNumber(index));
}

static void add_microseconds(cJSON *object, uint64_t nanoseconds) {
    uint64_t microseconds = nanoseconds / NANOSECONDS_PER_MICROSECOND;
    cJSON_AddNumberToObject(object, "microseconds", (double)microseconds);
}

static void add_frames(BatchWriter *writer, const TimedReading *reading, cJSON *sample,
                       cJSON *stack) {
    const RemoteFrame *with_line = NULL;
    if (reading->frames.is_cut) {
        push_index(stack, list_placeholder(writer, "(older calls)"));
    }
    for (size_t index = reading->frames.list.count; index-- > 0;) {
        const RemoteFrame *frame = &reading->frames.list.items[index];
        push_index(stack, list_function(writer, reading, frame));
        with_line = has_source(frame) ? frame : with_line;
    }
    int line =
        with_line ? function_line(&reading->state, &with_line->function, with_line->position) : 0;
    if (line > 0) {
        cJSON_AddNumberToObject(sample, "line", line);
    }
    if (reading->frames.list.items[0].is_compiled) {
        cJSON_AddTrueToObject(sample, "compiled");
    }
    if (reading->is_uncertain || reading->frames.is_outdated) {
        cJSON_AddTrueToObject(sample, "uncertain");
    }
}

void batch_add(BatchWriter *writer, const TimedReading *reading) {
    cJSON *sample = json_append_object(writer->samples);
    cJSON *stack = cJSON_AddArrayToObject(sample, "stack");
    if (!stack) {
        return;
    }
    add_microseconds(sample, reading->nanoseconds);
    if (reading->is_unreadable) {
        push_index(stack, list_placeholder(writer, "(unreadable)"));
    } else if (reading->frames.list.count == 0) {
        push_index(stack, list_placeholder(writer, "(outside Lua)"));
    } else {
        add_frames(writer, reading, sample, stack);
    }
}

cJSON *batch_take(BatchWriter *writer, uint64_t nanoseconds) {
    cJSON *batch = cJSON_CreateObject();
    cJSON_AddNumberToObject(batch, "pid", writer->pid);
    add_microseconds(batch, nanoseconds);
    json_add(batch, "functions", writer->functions);
    json_add(batch, "samples", writer->samples);
    begin_batch(writer);
    return batch;
}
