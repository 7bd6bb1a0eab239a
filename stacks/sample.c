#include "stacks/sample.h"

#include <string.h>
#include <uv.h>

enum {
    /* A mixture of two moments is seen at most about every other time, so this many readings in a
     * row all but never agree on one. */
    AGREEING_READINGS = 16,
    FAILED_READING_LIMIT = 10 * 1000,
    /* The program may be waiting for this very processor, in the middle of a change. */
    FAILURES_BETWEEN_SLEEPS = 20,
    /* Further samples are taken for this long, in the hope of one with more frames. */
    PATIENCE_NANOSECONDS = 5 * 1000 * 1000,
    /* A stack that is moved between two readings leaves no frame. That is tried again this often,
     * even if we have spent all of that time waiting for a processor. */
    EMPTY_SAMPLE_LIMIT = 16,
};

static bool is_same_call(const RemoteFrame *left, const RemoteFrame *right) {
    return left->thread == right->thread && left->slot == right->slot &&
           left->function.prototype == right->function.prototype &&
           (left->function.prototype || left->value.payload == right->value.payload);
}

/* How many of the oldest frames of `frames` lie below the oldest of `other`, which has been cut. */
static size_t count_missing(const RemoteFrames *frames, const RemoteFrames *other) {
    const RemoteFrame *oldest = other->is_cut ? &other->list.items[other->list.count - 1] : NULL;
    for (size_t index = frames->list.count; oldest && index-- > 0;) {
        if (frames->list.items[index].slot == oldest->slot) {
            return frames->list.count - 1 - index;
        }
    }
    return 0;
}

/* Drops the frames that the reading does not confirm. One that has moved on is the last to stay. */
static void narrow(StackSample *sample, const RemoteFrames *reading) {
    RemoteFrames *kept = &sample->frames;
    size_t theirs = reading->list.count - count_missing(reading, kept);
    kept->list.count -= count_missing(kept, reading);
    kept->is_cut |= reading->is_cut;
    kept->is_outdated |= reading->is_outdated;
    size_t ours = kept->list.count;
    for (bool has_moved = false; ours > 0 && theirs > 0 && !has_moved; ours--, theirs--) {
        RemoteFrame *frame = &kept->list.items[ours - 1];
        const RemoteFrame *other = &reading->list.items[theirs - 1];
        if (!is_same_call(frame, other)) {
            break;
        }
        has_moved = frame->position != other->position;
        frame->is_approximate |= has_moved || other->is_approximate;
        frame->is_compiled |= other->is_compiled;
        frame->is_tail_called &= other->is_tail_called;
    }
    kept->lacks_newer |= reading->lacks_newer || ours > 0 || theirs > 0;
    if (ours > 0) {
        kept->list.count -= ours;
        memmove(kept->list.items, kept->list.items + ours, kept->list.count * sizeof(RemoteFrame));
    }
}

typedef struct VariableCapture {
    const RemoteState *state;
    StackSample *sample;
    uint64_t frame_slot;
    bool wants_values;
} VariableCapture;

static void capture_variable(void *context, RemoteSlot slot) {
    const VariableCapture *capture = context;
    Text *texts = &capture->sample->texts;
    SampledVariable variable = {.frame_slot = capture->frame_slot,
                                .name = texts->length,
                                .value = remote_value(capture->state, slot.address),
                                .is_upvalue = slot.is_upvalue,
                                .lasts = slot.lasts};
    text_append(texts, slot.name, strlen(slot.name) + 1);
    variable.shown = texts->length;
    if (capture->wants_values && !slot.is_upvalue) {
        variable.type = remote_describe(capture->state, variable.value, texts);
    }
    text_append(texts, "", 1);
    texts->failed |= !ARRAY_PUSH(&capture->sample->variables, variable);
}

static void capture_variables(const RemoteState *state, bool wants_values, StackSample *sample) {
    for (size_t index = 0; index < sample->frames.list.count; index++) {
        const RemoteFrame *frame = &sample->frames.list.items[index];
        VariableCapture capture = {state, sample, frame->slot, wants_values};
        function_visit_variables(state, frame->value, frame->position, frame->base,
                                 capture_variable, &capture);
    }
}

static bool read_until_whole(const RemoteState *state, RemoteFrames *frames, int *failures) {
    for (; *failures < FAILED_READING_LIMIT; ++*failures) {
        reader_refresh(state->reader);
        if (frames_read(state, frames)) {
            return true;
        }
        if (*failures % FAILURES_BETWEEN_SLEEPS == FAILURES_BETWEEN_SLEEPS - 1) {
            uv_sleep(1);
        }
    }
    return false;
}

/* The variables are read halfway, so that their frames are seen to be there before and after. */
static bool take_once(const RemoteState *state, bool wants_values, StackSample *sample) {
    int failures = 0;
    RemoteFrames reading = {0};
    bool is_read = read_until_whole(state, &sample->frames, &failures);
    for (int count = 1; is_read && count < AGREEING_READINGS; count++) {
        if (count == AGREEING_READINGS / 2) {
            capture_variables(state, wants_values, sample);
        }
        if ((is_read = read_until_whole(state, &reading, &failures))) {
            narrow(sample, &reading);
        }
    }
    ARRAY_FREE(&reading.list);
    return is_read && !sample->texts.failed;
}

static size_t worth(const StackSample *sample) {
    return 4 * sample->frames.list.count + (sample->frames.lacks_newer ? 0 : 2) +
           (sample->frames.is_outdated ? 0 : 1);
}

bool sample_take(const RemoteState *state, bool wants_values, StackSample *sample) {
    *sample = (StackSample){0};
    uint64_t deadline = uv_hrtime() + PATIENCE_NANOSECONDS;
    if (!take_once(state, wants_values, sample)) {
        return false;
    }
    for (int count = 1; sample->frames.lacks_newer || sample->frames.is_outdated; count++) {
        bool is_empty = sample->frames.list.count == 0 && count < EMPTY_SAMPLE_LIMIT;
        if (!is_empty && uv_hrtime() >= deadline) {
            break;
        }
        StackSample other = {0};
        if (take_once(state, wants_values, &other) && worth(&other) > worth(sample)) {
            StackSample worse = *sample;
            *sample = other;
            other = worse;
        }
        sample_free(&other);
    }
    return true;
}

/* A frame that has ended keeps only its upvalues, as a compiled one does. */
bool sample_recall(const RemoteState *state, const RemoteFrames *frames, StackSample *sample) {
    *sample = (StackSample){0};
    for (size_t index = 0; index < frames->list.count; index++) {
        RemoteFrame frame = frames->list.items[index];
        frame.is_approximate = true;
        frame.is_compiled |= remote_value(state, frame.slot).payload != frame.value.payload;
        if (!ARRAY_PUSH(&sample->frames.list, frame)) {
            return false;
        }
    }
    capture_variables(state, false, sample);
    return !sample->texts.failed;
}

void sample_free(StackSample *sample) {
    ARRAY_FREE(&sample->frames.list);
    ARRAY_FREE(&sample->variables);
    text_free(&sample->texts);
}

/* A frame that has run on may have left a block, and given its slots to other variables. */
bool sample_frame_has(const RemoteFrame *frame, const SampledVariable *variable) {
    return variable->frame_slot == frame->slot &&
           (variable->is_upvalue ||
            (!frame->is_compiled && (variable->lasts || !frame->is_approximate)));
}
