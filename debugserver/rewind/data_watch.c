/* Data breakpoints, as watches of the VM. */
#include <string.h>

#include "control/trap.h"
#include "inspect/preview.h"
#include "moonstep_rewind.h"
#include "rewind/data_place.h"
#include "session/client.h"
#include "session/session.h"

/* An editor changes a condition by replacing the breakpoint, long after the stop at which its local
 * could be found. So a binding that is leaving hands its watch to the one that replaces it. */
static ProbeWatch *inherit_watch(Target *target, const Binding *heir) {
    for (size_t index = 0; index < target->bindings.leaving.count; index++) {
        Binding *old = target->bindings.leaving.items[index];
        if (old->watch &&
            strcmp(old->breakpoint->setting.name, heir->breakpoint->setting.name) == 0) {
            ProbeWatch *watch = old->watch;
            old->watch = NULL;
            return watch;
        }
    }
    return NULL;
}

static ProbeWatch *create_watch(const Target *target, const DataPlace *named) {
    const Place *place = &named->place;
    if (place->kind == PLACE_LOCAL) {
        return named->stop_number == target->stop_number
                   ? probe_watch_local(place->frame.thread, place->frame.level, place->number)
                   : NULL;
    }
    lua_State *thread = target->spare_thread;
    data_place_push(target, named, thread);
    ProbeWatch *watch = place->kind == PLACE_FIELD ? probe_watch_field(thread, -2, -1)
                                                   : probe_watch_upvalue(thread, -2, place->number);
    lua_pop(thread, 2);
    return watch;
}

void watch_place(Target *target, Binding *binding) {
    const DataPlace *place = data_place_find(target, binding->breakpoint->setting.name);
    if (!place || binding->watch) {
        return;
    }
    binding->watch = inherit_watch(target, binding);
    binding->watch = binding->watch ? binding->watch : create_watch(target, place);
    if (binding->watch) {
        breakpoint_report_bound(binding->breakpoint, NULL, (SourcePosition){0});
    } else {
        breakpoint_report_problem(binding->breakpoint, "What it watched is gone.");
    }
}

void watch_remove(Binding *binding, lua_State *thread) {
    if (binding->watch && thread) {
        probe_unwatch(thread, binding->watch);
    }
    binding->watch = NULL;
}

typedef struct WatchedChange {
    const Target *target;
    const Binding *binding;
    Text text;
} WatchedChange;

static int describe_change(lua_State *thread) {
    WatchedChange *change = lua_touserdata(thread, 1);
    const char *id = change->binding->breakpoint->setting.name;
    Preview preview = preview_create(change->target);
    probe_watch_push_change(thread, change->binding->watch);
    text_format(&change->text, "%s%s changed from ", change->text.length ? "; " : "",
                data_place_find(change->target, id)->name);
    preview_value(&preview, &change->text, thread, 2);
    text_append_string(&change->text, " to ");
    preview_value(&preview, &change->text, thread, 3);
    return 0;
}

static bool fires(Target *target, Binding *binding, Frame frame) {
    lua_Debug record;
    if (!lua_getstack(frame.thread, frame.level, &record) ||
        !lua_getinfo(frame.thread, "S", &record) ||
        !lua_checkstack(frame.thread, 2 + LUA_MINSTACK)) {
        return false;
    }
    probe_watch_push_change(frame.thread, binding->watch);
    bool fired = binding_fires(target, binding, frame, &record, lua_gettop(frame.thread));
    lua_pop(frame.thread, 2);
    return fired;
}

static void end(Target *target, Binding *binding) {
    const DataPlace *place = data_place_find(target, binding->breakpoint->setting.name);
    watch_remove(binding, target->spare_thread);
    breakpoint_report_ended(binding->breakpoint,
                            place->place.kind == PLACE_LOCAL
                                ? "It has ended with the scope of its local."
                                : "It has ended, since what it watched has been collected.");
}

cJSON *watches_check(Target *target, Frame frame) {
    cJSON *body = NULL;
    WatchedChange change = {.target = target};
    for (size_t index = 0; index < target->bindings.all.count; index++) {
        Binding *binding = target->bindings.all.items[index];
        ProbeWatchState state =
            binding->watch ? probe_watch_state(binding->watch) : PROBE_WATCH_UNCHANGED;
        if (state == PROBE_WATCH_ENDED) {
            end(target, binding);
        } else if (state == PROBE_WATCH_CHANGED && fires(target, binding, frame)) {
            body = traps_add_hit(body, binding->breakpoint);
            change.binding = binding;
            if (compat_protect(target->spare_thread, describe_change, &change) != LUA_OK) {
                lua_pop(target->spare_thread, 1);
            }
        }
    }
    if (body) {
        /* Editors show the description in a narrow heading, if at all. */
        client_notify("%s", text_string(&change.text));
        cJSON_AddStringToObject(body, "description", text_string(&change.text));
        cJSON_AddStringToObject(body, "text", text_string(&change.text));
    }
    text_free(&change.text);
    return body;
}
