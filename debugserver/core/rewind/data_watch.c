#include "core/rewind/data_watch.h"

#include "core/common/rebuilt.h"
#include "core/evaluate/preview.h"
#include "core/rewind/data_place.h"

static DataPlace *place_of(const Rewind *rewind, const Binding *binding) {
    const BreakpointSetting *setting = &binding->breakpoint->setting;
    return setting->kind == BREAKPOINT_DATA ? data_place_find(rewind, setting->name) : NULL;
}

static ProbeWatch *create_watch(const Rewind *rewind, const DataPlace *named) {
    const ValuePlace *place = &named->place;
    const Stack *stack = rewind->stepper->stack;
    if (place->kind == PLACE_LOCAL) {
        return stack->stop && named->stop_count == stack->stop_count
                   ? probe_watch_local(place->frame.thread, place->frame.level, place->number)
                   : NULL;
    }
    lua_State *thread = rewind->debuggee->spare_thread;
    data_place_push(rewind, named);
    ProbeWatch *watch = place->kind == PLACE_FIELD ? probe_watch_field(thread, -2, -1)
                                                   : probe_watch_upvalue(thread, -2, place->number);
    lua_pop(thread, 2);
    return watch;
}

static void remove_unwanted_watches(Rewind *rewind) {
    for (DataPlace *place = rewind->places; place; place = place->next) {
        if (place->watch && !place->is_wanted) {
            probe_unwatch(rewind->debuggee->spare_thread, place->watch);
            place->watch = NULL;
        }
    }
}

/* An editor changes a condition by replacing the breakpoint, long after the stop at which its local
 * could be found. So a watch belongs to its place, and passes from one binding to the next. */
void data_watches_update(Rewind *rewind) {
    for (DataPlace *place = rewind->places; place; place = place->next) {
        place->is_wanted = false;
    }
    for (size_t index = 0; index < rewind->bindings->all.count; index++) {
        Binding *binding = rewind->bindings->all.items[index];
        DataPlace *place = place_of(rewind, binding);
        if (!place) {
            continue;
        }
        place->is_wanted = true;
        if (!binding->is_watching) {
            binding->is_watching = true;
            place->watch = place->watch ? place->watch : create_watch(rewind, place);
            binding_report(
                rewind->bindings, binding,
                (Placement){.problem = place->watch ? NULL : "What it watched is gone."});
        }
    }
    remove_unwanted_watches(rewind);
}

typedef struct WatchedChange {
    const Evaluator *evaluator;
    const DataPlace *place;
    Text *text;
} WatchedChange;

static int describe_change(lua_State *thread) {
    const WatchedChange *change = lua_touserdata(thread, 1);
    Preview preview = preview_create(change->evaluator);
    probe_watch_push_change(thread, change->place->watch);
    text_format(change->text, "%s%s changed from ", change->text->length ? "; " : "",
                change->place->name);
    preview_value(&preview, change->text, thread, 2);
    text_append_string(change->text, " to ");
    preview_value(&preview, change->text, thread, 3);
    return 0;
}

static bool fires(const Rewind *rewind, Binding *binding, ProbeWatch *watch, Frame frame) {
    lua_Debug record;
    /* A damaged snapshot may say that a suspended coroutine runs. */
    if ((lua_status(frame.thread) != LUA_OK && rebuilt_of(rewind->debuggee->spare_thread)) ||
        !lua_getstack(frame.thread, frame.level, &record) ||
        !lua_getinfo(frame.thread, "S", &record) ||
        !lua_checkstack(frame.thread, 2 + LUA_MINSTACK)) {
        return false;
    }
    probe_watch_push_change(frame.thread, watch);
    bool fired = binding_fires(rewind->bindings, binding,
                               &(Hit){frame, &record, lua_gettop(frame.thread), 0});
    lua_pop(frame.thread, 2);
    return fired;
}

static void report_end(const Rewind *rewind, const Binding *binding, DataPlace *place) {
    const char *problem = place->place.kind == PLACE_LOCAL
                              ? "It has ended with the scope of its local."
                              : "It has ended, since what it watched has been collected.";
    place->is_wanted = false;
    binding_report(rewind->bindings, binding, (Placement){.problem = problem, .has_ended = true});
}

bool rewind_check_watches(Rewind *rewind, Frame frame, Stop *stop) {
    lua_State *spare = rewind->debuggee->spare_thread;
    for (size_t index = 0; index < rewind->bindings->all.count; index++) {
        Binding *binding = rewind->bindings->all.items[index];
        DataPlace *place = place_of(rewind, binding);
        ProbeWatchState state =
            place && place->watch ? probe_watch_state(place->watch) : PROBE_WATCH_UNCHANGED;
        if (state == PROBE_WATCH_ENDED) {
            report_end(rewind, binding, place);
        } else if (state == PROBE_WATCH_CHANGED && fires(rewind, binding, place->watch, frame)) {
            stop_add_breakpoint(stop, binding->breakpoint);
            WatchedChange change = {rewind->bindings->evaluator, place, &stop->text};
            if (compat_protect(spare, describe_change, &change) != LUA_OK) {
                lua_pop(spare, 1);
            }
        }
    }
    remove_unwanted_watches(rewind);
    return stop->reason != STOP_NONE;
}
