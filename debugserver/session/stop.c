#include "session/stop.h"

#include <string.h>

#include "engine/compat/hooks.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/dispatch.h"
#include "session/session.h"

cJSON *stop_reason(const char *reason) {
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", reason);
    return body;
}

bool target_is_stopped_for(const Target *target, uint64_t client) {
    return target->stop_number != 0 && target->stop.client == client &&
           !target->stop_timer.has_expired;
}

static bool is_over(const Target *target) {
    return !target_is_stopped_for(target, session.client);
}

static void serve_stop(Target *target, Stop stop, cJSON *body) {
    target->stop = stop;
    target->stop.client = target->client;
    target->step = (Step){0};
    cJSON_AddNumberToObject(body, "threadId", target->id);
    cJSON_AddBoolToObject(body, "allThreadsStopped", false);
    if (rewind_is_past(target->spare_thread) && !cJSON_HasObjectItem(body, "description")) {
        cJSON_AddStringToObject(body, "description", "Paused in the past");
    }

    session_lock();
    target->stop_number = ++session.last_stop;
    if (!is_over(target)) {
        target->pause_wanted = target->entry_wanted = false;
        dispatch_stop_waiting();
        /* Under the lock, so that the timer's `continued` event cannot overtake it. */
        network_send(session.network, target->client, message_event("stopped", body));
    } else {
        cJSON_Delete(body);
    }
    session_unlock();

    target_serve(target, is_over);
    if (target_is_stopped(target)) {
        stop_resume(target);
        target_release_ids(target);
    }
    ARRAY_FREE(&target->stop.frame_ids);
    target->stop = (Stop){0};
}

/* While the client travels through the history, the program stays in its present stop. */
void stop_run(Target *target, Stop stop, cJSON *body) {
    stop.client = target->client;
    const Stop present = stop;
    cJSON *present_body = cJSON_Duplicate(body, true);
    stop_timer_start(target);
    do {
        serve_stop(target, stop, body);
        body = rewind_next_stop(target, &present, present_body, &stop);
    } while (body);
    cJSON_Delete(present_body);
    if (stop_timer_end(target)) {
        target->step = (Step){0};
    }
    step_choose_events(target);
}

void stop_resume(Target *target) {
    session_lock();
    target->stop_number = 0;
    if (target->pause_wanted) {
        target_wake(target);
    }
    session_unlock();
}

bool target_is_stopped(const Target *target) {
    return target->stop_number != 0;
}

bool target_top_frame(const Target *target, Frame *frame) {
    lua_Debug record;
    *frame = target->stop.top;
    return target_is_stopped(target) && lua_getstack(frame->thread, frame->level, &record);
}

void target_push_returned(const Target *target, lua_State *thread) {
    if (!target_is_stopped(target) || !target->stop.is_return ||
        !compat_push_results(target->stop.top.thread, thread)) {
        lua_pushnil(thread);
    }
}

bool target_push_error(const Target *target, lua_State *thread) {
    const Stop *stop = &target->stop;
    if (!target_is_stopped(target) || stop->error_index == 0) {
        return false;
    }
    lua_pushvalue(stop->top.thread, stop->error_index);
    lua_xmove(stop->top.thread, thread, 1);
    return true;
}

static bool is_launcher(const lua_Debug *frame) {
    return strcmp(frame->source, "=" LAUNCHER_CHUNK_NAME) == 0;
}

static bool is_program_code(lua_State *thread, lua_Debug *frame) {
    lua_getinfo(thread, "S", frame);
    return frame->what[0] != 'C' && !compat_is_lost_frame(frame) && !is_launcher(frame);
}

bool stop_is_program_frame(lua_State *thread, int level) {
    lua_Debug frame;
    return lua_getstack(thread, level, &frame) && is_program_code(thread, &frame);
}

bool stop_find_program_frame(lua_State *thread, int level, Frame *found) {
    for (lua_Debug frame; lua_getstack(thread, level, &frame); level++) {
        if (is_program_code(thread, &frame)) {
            *found = (Frame){thread, level};
            return true;
        }
    }
    return false;
}
