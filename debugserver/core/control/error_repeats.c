#include "core/control/error_repeats.h"

#include <ctype.h>

#include "core/control/error_hosts.h"
#include "engine/compat/compat.h"
#include "text/hash.h"

enum {
    /* This bounds the search for one message in another. */
    LINE_LIMIT = 200,
};

/* ---- Frames ---- */

static FrameMark mark_frame(Frame frame) {
    lua_Debug record;
    FrameMark mark = {frame.thread, frame_function(frame), engine_depth(frame.thread) - frame.level,
                      0};
    if (mark.function && lua_getstack(frame.thread, frame.level, &record) &&
        lua_getinfo(frame.thread, "l", &record)) {
        mark.line = record.currentline;
    }
    return mark;
}

static FrameMark mark_origin(lua_State *thread) {
    Frame origin = {thread, 0};
    frame_find_program(origin, &origin);
    return mark_frame(origin);
}

static bool is_same_line(FrameMark first, FrameMark second) {
    return first.function && first.function == second.function && first.line == second.line;
}

/* What is now in the place of that frame. */
static FrameMark mark_again(FrameMark mark, lua_State *thread) {
    return mark.thread == thread ? mark_frame((Frame){thread, engine_depth(thread) - mark.depth})
                                 : (FrameMark){0};
}

/* ---- Values ---- */

static uint64_t fingerprint(lua_State *thread) {
    if (lua_type(thread, -1) == LUA_TSTRING) {
        size_t length;
        const char *text = lua_tolstring(thread, -1, &length);
        return hash_bytes(text, length);
    }
    lua_Number number = lua_tonumber(thread, -1);
    return (uintptr_t)lua_topointer(thread, -1) ^ hash_bytes((const char *)&number, sizeof number);
}

/* Whoever raises a message again may have put a position in front, and a traceback after it. */
static bool carries(lua_State *thread, const CaughtError *caught) {
    if (lua_type(thread, -1) != LUA_TSTRING || caught->length == 0) {
        return fingerprint(thread) == caught->fingerprint;
    }
    size_t length;
    const char *text = lua_tolstring(thread, -1, &length);
    int line_count = 0;
    for (size_t end = caught->length; end <= length && line_count < LINE_LIMIT; end++) {
        if (end < length && text[end] != '\n') {
            continue;
        }
        line_count++;
        const char *start = text + end - caught->length;
        if ((start == text || !isalnum((unsigned char)start[-1])) &&
            hash_bytes(start, caught->length) == caught->fingerprint) {
            return true;
        }
    }
    return false;
}

/* ---- Repeats ---- */

/* The receiver may raise it by itself, or through a helper, even by a tail call. A helper's error
 * must leave the receiver, and come from another line than the first, or else it is a new one. */
static bool is_passed_on(const CaughtError *caught, lua_State *thread, Frame receiver) {
    if (!caught->receiver.function || caught->receiver.thread != thread ||
        frame_is_program((Frame){thread, 0}) || !carries(thread, caught)) {
        return false;
    }
    bool is_present = mark_again(caught->receiver, thread).function == caught->receiver.function;
    int level = engine_depth(thread) - caught->receiver.depth;
    if (is_present && level == (frame_is_program((Frame){thread, level}) ? 1 : 0)) {
        return true;
    }
    return (is_present ||
            is_same_line(mark_again(caught->receiver_caller, thread), caught->receiver_caller)) &&
           (receiver.thread != thread || receiver.level > level) &&
           !is_same_line(mark_origin(thread), caught->origin);
}

/* A message handler runs above the frame that raised, and pcall has none. The loop ends in an
 * overflow, which that same frame may raise. */
static int find_handler_depth(const CaughtError *caught, lua_State *thread, Frame receiver) {
    Frame catcher = {receiver.thread, receiver.level - 1};
    bool is_above = is_same_line(mark_again(caught->raiser, thread), caught->raiser) &&
                    mark_frame(receiver).depth == caught->receiver.depth &&
                    !error_hosts_is_running(thread, catcher, "_G", "pcall");
    return is_above ? engine_depth(thread) - caught->raiser.depth : -1;
}

static void mark_frames(CaughtError *caught, lua_State *thread, Frame receiver) {
    caught->handler_depth = find_handler_depth(caught, thread, receiver);
    caught->raiser = mark_frame((Frame){thread, 0});
    caught->receiver = mark_frame(receiver);
    caught->receiver_caller = mark_frame((Frame){receiver.thread, receiver.level + 1});
}

bool error_repeats_follow(CaughtError *caught, lua_State *thread, Frame receiver) {
    int depth = find_handler_depth(caught, thread, receiver);
    bool recurs = depth > 0 && depth == caught->handler_depth &&
                  is_same_line(mark_origin(thread), caught->origin);
    caught->is_handler_looping = recurs || (caught->is_handler_looping && depth >= 0);
    if (!caught->is_handler_looping && !is_passed_on(caught, thread, receiver)) {
        return false;
    }
    mark_frames(caught, thread, receiver);
    return true;
}

void error_repeats_remember(CaughtError *caught, lua_State *thread, Frame receiver) {
    caught->length = lua_type(thread, -1) == LUA_TSTRING ? compat_raw_length(thread, -1) : 0;
    caught->fingerprint = fingerprint(thread);
    caught->origin = mark_origin(thread);
    mark_frames(caught, thread, receiver);
}
