#include "session/stack.h"

#include <string.h>

#include "control/function_name.h"
#include "control/instructions.h"
#include "session/client.h"

enum {
    /* Frames in one response; `totalFrames` tells a client to ask for more. A stock Lua takes time
     * in proportion to the level to find each one. */
    FRAME_PAGE_LIMIT = 10000,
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

static Segment next_segment(const Target *target, Segment segment) {
    return segment_from((Frame){engine_resumer(target->engine, segment.thread), 0});
}

static bool find_frame(const Target *target, int index, Frame *frame) {
    Segment segment = segment_from(target->stop.top);
    for (; segment.thread; segment = next_segment(target, segment)) {
        if (index < segment.count) {
            *frame = (Frame){segment.thread, segment.first_level + index};
            return true;
        }
        index -= segment.count;
    }
    return false;
}

bool request_frame(Request *request, Frame *frame) {
    const Target *target = request->target;
    int id = argument_integer(request_arguments(request), "frameId", 0);
    if (id == 0) {
        return target_top_frame(target, frame) ||
               request_fail(request, target_is_stopped(target)
                                         ? "no Lua function is running"
                                         : "the program is running: pause it first");
    }
    for (size_t index = 0; target_is_stopped(target) && index < target->stop.frame_ids.count;
         index++) {
        if (target->stop.frame_ids.items[index] == id && find_frame(target, (int)index, frame)) {
            return true;
        }
    }
    return request_fail(request, "frame %d is stale or unknown", id);
}

static int frame_id(Target *target, size_t index) {
    Stop *stop = &target->stop;
    while (stop->frame_ids.count <= index) {
        if (!ARRAY_PUSH(&stop->frame_ids, 0)) {
            return 0;
        }
    }
    if (stop->frame_ids.items[index] == 0) {
        stop->frame_ids.items[index] = target_new_id(target);
    }
    return stop->frame_ids.items[index];
}

static void append_name(Text *name, const lua_Debug *record, Code *code) {
    bool is_called_by_name = record->name && strcmp(record->name, "?") != 0;
    if (compat_is_lost_frame(record)) {
        text_append_string(name, "(tail call)");
    } else if (code && code->first_line == 0 && code->unit->has_lines) {
        text_append_string(name, "main chunk");
    } else if (is_called_by_name) {
        text_append_string(name, record->name);
    } else if (!code) {
        text_append_string(name, "C function");
    } else {
        text_append_string(name, function_name(code));
    }
}

static void describe_place(cJSON *description, const Target *target, CodePlace place) {
    if (place.code && place.line > 0) {
        int column = engine_instruction(place.code, place.position).column;
        client_add_location(description, "source", place.code->unit->chunk,
                            (SourcePosition){place.line, column});
    } else {
        cJSON_AddNumberToObject(description, "line", 0);
    }
    if (!cJSON_HasObjectItem(description, "column")) {
        cJSON_AddNumberToObject(description, "column",
                                place.line > 0 ? 1 + client_column_offset() : 0);
    }
    if (place.code && place.position >= 0) {
        instruction_add_address(description, "instructionPointerReference", target, place);
    }
}

static bool describe_frame(cJSON *description, Target *target, Frame frame, int index) {
    lua_Debug record;
    lua_getstack(frame.thread, frame.level, &record);
    lua_getinfo(frame.thread, "Sn", &record);
    CodePlace place = engine_place(target->engine, frame.thread, frame.level);

    Text name = {0};
    append_name(&name, &record, place.code);
    if (compat_is_tail_call(frame.thread, &record)) {
        text_append_string(&name, " (tail call)");
    }
    int id = frame_id(target, (size_t)index);
    cJSON_AddNumberToObject(description, "id", id);
    cJSON_AddStringToObject(description, "name", text_string(&name));
    text_free(&name);

    describe_place(description, target, place);
    if (!place.code) {
        cJSON_AddStringToObject(description, "presentationHint",
                                compat_is_lost_frame(&record) ? "label" : "subtle");
    }
    return id != 0;
}

bool handle_stack_trace(Request *request) {
    Arguments arguments = request_arguments(request);
    int start = argument_count(arguments, "startFrame", 0);
    int wanted = argument_count(arguments, "levels", 0);
    if (arguments_failed(arguments)) {
        return false;
    }
    if (wanted == 0 || wanted > FRAME_PAGE_LIMIT) {
        wanted = FRAME_PAGE_LIMIT;
    }
    Target *target = request->target;
    cJSON *frames = cJSON_AddArrayToObject(request->body, "stackFrames");
    int total = 0;
    Segment segment = segment_from(target->stop.top);
    for (; segment.thread; total += segment.count, segment = next_segment(target, segment)) {
        int offset = start > total ? start - total : 0;
        for (; offset < segment.count && wanted > 0; offset++, wanted--) {
            Frame frame = {segment.thread, segment.first_level + offset};
            if (!describe_frame(json_append_object(frames), target, frame, total + offset)) {
                return request_fail(request, "no frame id is left");
            }
        }
    }
    cJSON_AddNumberToObject(request->body, "totalFrames", total);
    return true;
}
