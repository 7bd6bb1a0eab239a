#include "stacks/inside_sampler.h"

#include <stdatomic.h>
#include <uv.h>

#include "stacks/batch.h"
#include "stacks/interrupted.h"

enum {
    RECORDER_LIMIT = 32,
    /* Of one recorder, between two collections. A sample that finds no room is put off. */
    READING_CAPACITY = 64,
    FRAME_CAPACITY = 4 * FRAME_LIMIT,
};

/* All that a handler needs, since it can neither allocate nor wait. Whoever sets `is_taken` may use
 * the rest. */
typedef struct Recorder {
    atomic_bool is_taken;
    RemoteState state;
    size_t reading_count;
    size_t frame_count;
    TimedReading readings[READING_CAPACITY];
    RemoteFrame frames[FRAME_CAPACITY];
} Recorder;

struct InsideSampler {
    KnownLuas luas;
    BatchWriter *writer;
    size_t recorder_count;
    Recorder recorders[];
};

static bool record(const InsideSampler *sampler, Recorder *recorder,
                   const InterruptedThread *thread, uint64_t nanoseconds) {
    if (recorder->reading_count == READING_CAPACITY ||
        recorder->frame_count + FRAME_LIMIT > FRAME_CAPACITY) {
        return false;
    }
    TimedReading *reading = &recorder->readings[recorder->reading_count++];
    *reading = (TimedReading){
        .frames.list = {.items = recorder->frames + recorder->frame_count, .capacity = FRAME_LIMIT},
        .nanoseconds = nanoseconds,
    };
    reading->is_unreadable =
        !interrupted_read(&sampler->luas, thread, &recorder->state, &reading->frames);
    reading->state = recorder->state;
    recorder->frame_count += reading->frames.list.count;
    return true;
}

static bool on_sample(void *context, const InterruptedThread *thread, uint64_t nanoseconds) {
    InsideSampler *sampler = context;
    bool is_recorded = false;
    for (size_t index = 0; index < sampler->recorder_count && !is_recorded; index++) {
        Recorder *recorder = &sampler->recorders[index];
        if (!atomic_exchange(&recorder->is_taken, true)) {
            is_recorded = record(sampler, recorder, thread, nanoseconds);
            recorder->is_taken = false;
        }
    }
    return is_recorded;
}

cJSON *inside_sampler_collect(InsideSampler *sampler) {
    uint64_t nanoseconds = thread_sampling_update();
    for (size_t index = 0; index < sampler->recorder_count; index++) {
        Recorder *recorder = &sampler->recorders[index];
        if (atomic_exchange(&recorder->is_taken, true)) {
            continue;
        }
        reader_refresh(recorder->state.reader);
        for (size_t each = 0; each < recorder->reading_count; each++) {
            batch_add(sampler->writer, &recorder->readings[each]);
        }
        recorder->reading_count = recorder->frame_count = 0;
        recorder->is_taken = false;
    }
    return batch_take(sampler->writer, nanoseconds);
}

static void destroy(InsideSampler *sampler) {
    for (size_t index = 0; index < sampler->recorder_count; index++) {
        reader_destroy(sampler->recorders[index].state.reader);
    }
    batch_writer_destroy(sampler->writer);
    ARRAY_FREE(&sampler->luas);
    free(sampler);
}

static int prepare(InsideSampler *sampler) {
    int status = process_check_access(PROCESS_SELF);
    if (status < 0 || (status = luas_find_exported(PROCESS_SELF, &sampler->luas)) < 0) {
        return status;
    }
    if (sampler->luas.count == 0) {
        luas_add_stock(&sampler->luas);
    }
    for (size_t index = 0; index < sampler->recorder_count; index++) {
        if (!(sampler->recorders[index].state.reader = reader_create(PROCESS_SELF))) {
            return UV_ENOMEM;
        }
    }
    sampler->writer = batch_writer_create(PROCESS_SELF);
    return sampler->writer ? thread_sampling_start(on_sample, sampler) : UV_ENOMEM;
}

/* Processors tick together, so each needs a recorder, and one more may be being collected. */
InsideSampler *inside_sampler_start(Text *error) {
    size_t count = uv_available_parallelism() + 1;
    count = count < RECORDER_LIMIT ? count : RECORDER_LIMIT;
    InsideSampler *sampler = calloc(1, sizeof *sampler + count * sizeof(Recorder));
    int status = UV_ENOMEM;
    if (sampler) {
        sampler->recorder_count = count;
        if ((status = prepare(sampler)) == 0) {
            return sampler;
        }
        destroy(sampler);
    }
    text_format(error, "the program cannot be sampled: %s",
                status == UV_ENOSYS || status == UV_EPERM
                    ? "that needs Linux, with no emulator or filter that forbids process_vm_readv"
                    : uv_strerror(status));
    return NULL;
}

void inside_sampler_stop(InsideSampler *sampler) {
    if (thread_sampling_stop()) {
        destroy(sampler);
    }
}
