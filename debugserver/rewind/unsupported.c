/* A stock Lua has no past, and no watches. */
#include "rewind/rewind.h"

void rewind_apply_settings(Target *target, int history_megabytes, bool is_attached) {
    (void)target;
    (void)history_megabytes;
    (void)is_attached;
}

bool rewind_is_past(lua_State *thread) {
    (void)thread;
    return false;
}

cJSON *rewind_next_stop(Target *target, const Stop *present, const cJSON *present_body,
                        Stop *stop) {
    (void)target;
    (void)present;
    (void)present_body;
    (void)stop;
    return NULL;
}

void watch_place(Target *target, Binding *binding) {
    (void)target;
    (void)binding;
}

void watch_remove(Binding *binding, lua_State *thread) {
    (void)binding;
    (void)thread;
}

cJSON *watches_check(Target *target, Frame frame) {
    (void)target;
    (void)frame;
    return NULL;
}
