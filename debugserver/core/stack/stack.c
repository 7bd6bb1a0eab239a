#include "core/stack/stack.h"

#include <assert.h>
#include <string.h>

#include "core/stack/function_name.h"
#include "engine/compat/hooks.h"

enum {
    /* A host has at most this many frames of its own under the program. */
    START_DEPTH_LIMIT = 6,
};

/* The levels of one coroutine that are shown. */
typedef struct Segment {
    lua_State *thread;
    int first_level;
    int count;
} Segment;

/* What started the program is no part of it: the interpreter's own C functions. */
static int depth_without_start(lua_State *thread) {
    int depth = engine_depth(thread);
    lua_Debug frame;
    for (int hidden = 0; hidden < START_DEPTH_LIMIT && depth > 1; hidden++, depth--) {
        lua_getstack(thread, depth - 1, &frame);
        lua_getinfo(thread, "Sn", &frame);
        if (frame.what[0] != 'C' || frame.name) {
            break;
        }
    }
    return depth;
}

static Segment segment_from(Frame top) {
    int count = top.thread ? depth_without_start(top.thread) - top.level : 0;
    return (Segment){top.thread, top.level, count > 0 ? count : 0};
}

static Segment next_segment(const Stack *stack, Segment segment) {
    return segment_from((Frame){engine_resumer(stack->debuggee->engine, segment.thread), 0});
}

void stack_begin_stop(Stack *stack, const Stop *stop) {
    assert(!stack->stop && stack->frame_ids.count == 0);
    stack->stop = stop;
    stack->stop_count++;
}

void stack_end_stop(Stack *stack) {
    stack->stop = NULL;
    ARRAY_FREE(&stack->frame_ids);
}

bool stack_top_frame(const Stack *stack, Frame *frame) {
    lua_Debug record;
    *frame = stack->stop ? stack->stop->top : (Frame){0};
    return stack->stop && lua_getstack(frame->thread, frame->level, &record);
}

bool stack_is_top(const Stack *stack, Frame frame) {
    Frame top;
    return stack_top_frame(stack, &top) && top.thread == frame.thread && top.level == frame.level;
}

static bool find_position(const Stack *stack, int position, Frame *frame) {
    Segment segment = segment_from(stack->stop->top);
    for (; segment.thread; segment = next_segment(stack, segment)) {
        if (position < segment.count) {
            *frame = (Frame){segment.thread, segment.first_level + position};
            return true;
        }
        position -= segment.count;
    }
    return false;
}

Frame stack_find_frame(const Stack *stack, int id) {
    lua_State *thread = stack->debuggee->spare_thread;
    Frame frame = {0};
    if (id == NO_FRAME || (id == TOP_FRAME && stack_top_frame(stack, &frame))) {
        return frame;
    }
    if (id == TOP_FRAME) {
        luaL_error(thread, stack->stop ? "no Lua function is running"
                                       : "the program is running: pause it first");
    }
    for (size_t index = 0; index < stack->frame_ids.count; index++) {
        if (stack->frame_ids.items[index] == id && find_position(stack, (int)index, &frame)) {
            return frame;
        }
    }
    luaL_error(thread, "frame %d is stale or unknown", id);
    return frame;
}

void stack_push_returned(const Stack *stack) {
    lua_State *thread = stack->debuggee->spare_thread;
    const Stop *stop = stack->stop;
    if (!stop || !stop->is_return || !compat_push_results(stop->top.thread, thread)) {
        lua_pushnil(thread);
    }
}

bool stack_push_error(const Stack *stack) {
    const Stop *stop = stack->stop;
    if (!stop || stop->error_index == 0) {
        return false;
    }
    lua_pushvalue(stop->top.thread, stop->error_index);
    lua_xmove(stop->top.thread, stack->debuggee->spare_thread, 1);
    return true;
}

static int frame_id(Stack *stack, size_t position) {
    const Debuggee *debuggee = stack->debuggee;
    while (stack->frame_ids.count <= position) {
        if (!ARRAY_PUSH(&stack->frame_ids, 0)) {
            luaL_error(debuggee->spare_thread, "not enough memory");
        }
    }
    int *id = &stack->frame_ids.items[position];
    if (*id == 0 && (*id = debuggee->frontend->new_id(debuggee->context)) == 0) {
        luaL_error(debuggee->spare_thread, "no frame id is left");
    }
    return *id;
}

static const char *find_name(const Debuggee *debuggee, const lua_Debug *record, Code *code) {
    if (compat_is_lost_frame(record)) {
        return "(tail call)";
    }
    if (code && code->first_line == 0 && code->unit->has_lines) {
        return "main chunk";
    }
    if (record->name && strcmp(record->name, "?") != 0) {
        return record->name;
    }
    return code ? function_name(debuggee->sources, code) : "C function";
}

static void visit_frame(Stack *stack, Frame frame, int position,
                        void (*visit)(void *context, const FrameView *frame), void *context) {
    lua_Debug record;
    lua_getstack(frame.thread, frame.level, &record);
    lua_getinfo(frame.thread, "Sn", &record);
    FrameView view = {.id = frame_id(stack, (size_t)position),
                      .place = debuggee_place(stack->debuggee, frame),
                      .is_lost = compat_is_lost_frame(&record)};
    Text name = {0};
    text_append_string(&name, find_name(stack->debuggee, &record, view.place.code));
    text_append_string(&name, compat_is_tail_call(frame.thread, &record) ? " (tail call)" : "");
    view.name = text_string(&name);
    visit(context, &view);
    text_free(&name);
}

int stack_trace(Stack *stack, int start, int count,
                void (*visit)(void *context, const FrameView *frame), void *context) {
    int total = 0;
    Segment segment = segment_from(stack->stop->top);
    for (; segment.thread; total += segment.count, segment = next_segment(stack, segment)) {
        int offset = start > total ? start - total : 0;
        for (; offset < segment.count && count > 0; offset++, count--) {
            Frame frame = {segment.thread, segment.first_level + offset};
            visit_frame(stack, frame, total + offset, visit, context);
        }
    }
    return total;
}
