/* Turning the history on and off. */
#include "moonstep_rewind.h"
#include "rewind/data_place.h"
#include "session/session.h"

bool rewind_is_past(lua_State *thread) {
    return probe_past_thread(thread) != NULL;
}

void rewind_apply_settings(Target *target, int history_megabytes, bool is_attached) {
    lua_State *thread = target->spare_thread;
    probe_keep_arguments(thread, is_attached);
    if (!is_attached) {
        data_places_forget(target);
    }
    /* A state that is showing its past needs its history until rewind_catch_up. */
    if (!rewind_is_past(thread) || !is_attached) {
        probe_record(thread, (size_t)history_megabytes << 20);
    }
}

void rewind_catch_up(Target *target) {
    session_lock();
    int history_megabytes = session.history_megabytes;
    session_unlock();
    if (!rewind_is_past(target->spare_thread)) {
        probe_record(target->spare_thread, (size_t)history_megabytes << 20);
    }
}

bool handle_record(Request *request) {
    Arguments arguments = request_arguments(request);
    bool enabled = argument_boolean(arguments, "enabled", true);
    int megabytes = rewind_read_limit(arguments);
    if (arguments_failed(arguments)) {
        return false;
    }
    session_lock();
    session.history_megabytes = enabled ? megabytes : 0;
    session_settings_changed();
    session_unlock();
    return true;
}
