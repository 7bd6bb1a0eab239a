#include "stacks/outside_sampler.h"

#include <uv.h>

#include "stacks/batch.h"
#include "stacks/states.h"

enum {
    READING_ATTEMPTS = 4,
};

typedef struct WatchedThread {
    ThreadActivity activity;
    uint64_t unsampled; /* The nanoseconds that it has used since the last look. */
} WatchedThread;

typedef ARRAY(WatchedThread) WatchedThreads;

struct OutsideSampler {
    int pid;
    RemoteProcess process;
    BatchWriter *writer;
    WatchedThreads threads;
    WatchedThreads earlier;
    RemoteFrames frames;
    RemoteFrames again;
};

static void watch(void *context, const ThreadActivity *activity) {
    OutsideSampler *sampler = context;
    WatchedThread thread = {*activity, 0};
    for (size_t index = 0; index < sampler->earlier.count; index++) {
        const ThreadActivity *earlier = &sampler->earlier.items[index].activity;
        if (earlier->id == activity->id && earlier->nanoseconds < activity->nanoseconds) {
            thread.unsampled = activity->nanoseconds - earlier->nanoseconds;
        }
    }
    (void)ARRAY_PUSH(&sampler->threads, thread);
}

static int look_at_threads(OutsideSampler *sampler) {
    WatchedThreads spare = sampler->earlier;
    sampler->earlier = sampler->threads;
    sampler->threads = spare;
    sampler->threads.count = 0;
    return threads_visit(sampler->pid, watch, sampler);
}

static bool wants_sample(const WatchedThread *thread) {
    return thread->activity.is_running && thread->unsampled > 0;
}

/* The thread on whose C stack the innermost coroutine has its catch point. */
static WatchedThread *find_owner(const OutsideSampler *sampler, const RemoteState *state,
                                 uint64_t coroutine) {
    uint64_t catch_point = remote_word(state, coroutine, remote_layout(state)->thread.catch_point);
    catch_point = catch_point ? catch_point : UINT64_MAX; /* That stands for the first thread. */
    WatchedThread *owner = NULL;
    for (size_t index = 0; index < sampler->threads.count; index++) {
        WatchedThread *thread = &sampler->threads.items[index];
        uint64_t limit = thread->activity.stack_limit;
        if (limit >= catch_point && (!owner || limit < owner->activity.stack_limit)) {
            owner = thread;
        }
    }
    return owner;
}

static bool read_afresh(const RemoteState *state, RemoteFrames *frames) {
    for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
        reader_refresh(state->reader);
        if (frames_read(state, frames)) {
            return true;
        }
    }
    return false;
}

/* Our VM keeps its innermost frame in a register, so no reading of it is certain. */
static bool is_confirmed(const RemoteState *state, const RemoteFrames *first,
                         RemoteFrames *second) {
    return remote_layout(state)->family != FAMILY_MOONSTEP && read_afresh(state, second) &&
           !first->lacks_newer && first->list.count == second->list.count &&
           first->list.items[0].value.payload == second->list.items[0].value.payload;
}

static void sample_state(OutsideSampler *sampler, const RemoteState *state) {
    TimedReading reading = {.state = *state};
    reading.is_unreadable = !read_afresh(state, &sampler->frames);
    if (!reading.is_unreadable && sampler->frames.list.count == 0) {
        return;
    }
    uint64_t innermost =
        reading.is_unreadable ? state->main_thread : sampler->frames.list.items[0].thread;
    WatchedThread *owner = find_owner(sampler, state, innermost);
    if (!owner || !wants_sample(owner)) {
        return;
    }
    reading.frames = sampler->frames;
    reading.is_uncertain =
        !reading.is_unreadable && !is_confirmed(state, &sampler->frames, &sampler->again);
    reading.nanoseconds = owner->unsampled;
    owner->unsampled = 0;
    batch_add(sampler->writer, &reading);
}

/* The time of a thread that now waits gets no sample, since its stack shows only where it waits. */
cJSON *outside_sampler_sample(OutsideSampler *sampler) {
    if (look_at_threads(sampler) < 0) {
        return NULL;
    }
    uint64_t used = 0;
    bool is_busy = false;
    for (size_t index = 0; index < sampler->threads.count; index++) {
        used += sampler->threads.items[index].unsampled;
        is_busy |= wants_sample(&sampler->threads.items[index]);
    }
    for (size_t index = 0; is_busy && index < sampler->process.states.count; index++) {
        sample_state(sampler, &sampler->process.states.items[index]);
    }
    for (size_t index = 0; index < sampler->threads.count; index++) {
        const WatchedThread *thread = &sampler->threads.items[index];
        if (wants_sample(thread)) {
            batch_add(sampler->writer, &(TimedReading){.nanoseconds = thread->unsampled});
        }
    }
    cJSON *batch = batch_take(sampler->writer, used);
    cJSON_AddTrueToObject(batch, "outside");
    return batch;
}

OutsideSampler *outside_sampler_start(int pid, Text *error) {
    OutsideSampler *sampler = calloc(1, sizeof *sampler);
    int status = UV_ENOMEM;
    if (sampler && (sampler->writer = batch_writer_create(pid))) {
        sampler->pid = pid;
        status = remote_process_open(&sampler->process, pid);
    }
    if (status == 0) {
        remote_process_review(&sampler->process);
        status = look_at_threads(sampler);
    }
    if (status == 0 && sampler->process.states.count > 0) {
        return sampler;
    }
    if (status == 0) {
        remote_process_explain_absence(&sampler->process, pid, error);
    } else {
        char reason[REFUSAL_CAPACITY];
        process_explain_refusal(pid, status, reason);
        text_format(error, "cannot read process %d: %s", pid, reason);
    }
    outside_sampler_stop(sampler);
    return NULL;
}

void outside_sampler_stop(OutsideSampler *sampler) {
    if (sampler) {
        remote_process_close(&sampler->process);
        batch_writer_destroy(sampler->writer);
        ARRAY_FREE(&sampler->threads);
        ARRAY_FREE(&sampler->earlier);
        ARRAY_FREE(&sampler->frames.list);
        ARRAY_FREE(&sampler->again.list);
        free(sampler);
    }
}
