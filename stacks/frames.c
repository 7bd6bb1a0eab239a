#include "stacks/frames.h"

#include "stacks/luajit.h"

enum {
    /* Lua lets coroutines resume each other about this deep. */
    RUNNING_LIMIT = 256,
};

/* ---- One coroutine, on our VM and on PUC Lua ---- */

static bool read_frame(const RemoteState *state, uint64_t record, bool is_innermost,
                       RemoteFrame *frame) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t size = (uint64_t)layout->value_size;
    frame->slot = layout->frame.function == LAYOUT_NONE
                      ? remote_word(state, record, layout->frame.base) - size
                      : remote_word(state, record, layout->frame.function);
    frame->base = frame->slot + size;
    frame->value = remote_value(state, frame->slot);
    frame->position = NO_POSITION;
    if (!function_read(state, frame->value, &frame->function)) {
        return false;
    }
    if (!frame->function.prototype) {
        return true;
    }
    if (layout->frame.base != LAYOUT_NONE) {
        frame->base = remote_word(state, record, layout->frame.base);
    }
    uint64_t pointer = is_innermost && layout->thread.position
                           ? remote_word(state, frame->thread, layout->thread.position)
                           : remote_word(state, record, layout->frame.position);
    frame->position = function_position(state, &frame->function, pointer);
    frame->is_tail_called =
        (uint32_t)remote_int(state, record, layout->frame.flags) & layout->frame.tail_call_mask;
    return frame->position != NO_POSITION && frame->base > frame->slot;
}

/* Each frame lies lower in the stack than the one before, so the walk ends. The innermost may be
 * half made, for as long as the program is off its processor. And an interpreter saves the position
 * in it only when other code could ask for that. */
static bool read_thread(const RemoteState *state, uint64_t thread, RemoteFrames *frames) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t first = layout->thread.frames ? remote_word(state, thread, layout->thread.frames)
                                           : thread + (uint64_t)layout->thread.first_frame;
    uint64_t stack = remote_word(state, thread, layout->thread.stack);
    uint64_t record = state->unsaved_frame && thread == state->coroutines.items[0]
                          ? state->unsaved_frame
                          : remote_word(state, thread, layout->thread.frame);
    uint64_t above = UINT64_MAX;
    for (bool is_innermost = true; record != first && !frames->is_cut; is_innermost = false) {
        RemoteFrame frame = {.thread = thread};
        if (read_frame(state, record, is_innermost, &frame) && frame.slot > stack &&
            frame.slot < above) {
            frame.is_approximate = above == UINT64_MAX && frame.function.prototype;
            above = frame.slot;
            if (!frames_add(frames, frame)) {
                return false;
            }
        } else if (is_innermost && frames->list.count == 0) {
            frames->lacks_newer = true;
        } else {
            return false;
        }
        record = layout->thread.frames ? record - (uint64_t)layout->frame.size
                                       : remote_word(state, record, layout->frame.previous);
    }
    return true;
}

/* ---- The coroutines that are running ---- */

typedef struct RunningThreads {
    struct {
        uint64_t thread;
        uint64_t catch_point;
    } items[RUNNING_LIMIT];
    size_t count;
} RunningThreads;

/* A coroutine is resumed from deeper in the C stack than its resumer was, which orders them. */
static bool add_if_running(const RemoteState *state, RunningThreads *running, uint64_t thread) {
    const LuaLayout *layout = remote_layout(state);
    uint64_t catch_point = remote_word(state, thread, layout->thread.catch_point);
    if (running->count == RUNNING_LIMIT || remote_kind(state, thread) != KIND_THREAD ||
        remote_word(state, thread, layout->thread.global) != state->global ||
        remote_byte(state, thread, layout->thread.status) != 0 ||
        (!catch_point && thread != state->main_thread)) {
        return false;
    }
    for (size_t index = 0; index < running->count; index++) {
        if (running->items[index].thread == thread) {
            return false;
        }
    }
    catch_point = catch_point ? catch_point : UINT64_MAX;
    size_t place = running->count++;
    for (; place > 0 && running->items[place - 1].catch_point > catch_point; place--) {
        running->items[place] = running->items[place - 1];
    }
    running->items[place].thread = thread;
    running->items[place].catch_point = catch_point;
    return true;
}

/* `resume` has its coroutine as an argument, and a function from `wrap` has it as an upvalue. */
static bool add_resumed(const RemoteState *state, RunningThreads *running,
                        const RemoteFrame *frame) {
    if (frame->function.prototype) {
        return false;
    }
    const LuaLayout *layout = remote_layout(state);
    uint64_t closure = frame->value.payload;
    bool has_upvalue = frame->value.kind == KIND_C_CLOSURE &&
                       remote_byte(state, closure, layout->closure.upvalue_count) > 0;
    RemoteValue value = remote_value(
        state, has_upvalue ? closure + (uint64_t)layout->closure.c_upvalues : frame->base);
    return value.kind == KIND_THREAD && add_if_running(state, running, value.payload);
}

bool frames_read(const RemoteState *state, RemoteFrames *frames) {
    RunningThreads running;
    running.count = 0;
    add_if_running(state, &running, state->main_thread);
    if (state->running) {
        add_if_running(state, &running, reader_word(state->reader, state->running));
    }
    for (size_t index = 0; index < state->coroutines.count; index++) {
        add_if_running(state, &running, state->coroutines.items[index]);
    }
    bool is_luajit = remote_layout(state)->family == FAMILY_LUAJIT;
    for (bool has_found_more = true; has_found_more;) {
        *frames = (RemoteFrames){.list = frames->list};
        frames->list.count = 0;
        has_found_more = false;
        for (size_t index = 0; index < running.count && !has_found_more; index++) {
            size_t start = frames->list.count;
            uint64_t thread = running.items[index].thread;
            bool is_read = (is_luajit ? luajit_read_thread : read_thread)(state, thread, frames);
            if (!is_read && thread == state->main_thread) {
                return false;
            }
            /* It may have been freed, and only look as if it runs. */
            if (!is_read) {
                frames->list.count = start;
                frames->is_cut = false;
                frames->lacks_newer = true;
            }
            has_found_more = frames->list.count > start &&
                             add_resumed(state, &running, &frames->list.items[start]);
        }
    }
    return true;
}
