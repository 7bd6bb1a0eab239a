#include "control/binding.h"

#include <string.h>

#include "control/exception.h"
#include "control/placement.h"
#include "control/trap.h"
#include "rewind/rewind.h"
#include "session/client.h"
#include "session/session.h"

static void binding_destroy(Binding *binding, lua_State *thread) {
    watch_remove(binding, thread);
    condition_destroy(binding->condition, thread);
    condition_destroy(binding->log_message, thread);
    breakpoint_release(binding->breakpoint);
    free(binding);
}

static Binding *binding_create(Target *target, Breakpoint *breakpoint) {
    const BreakpointSetting *setting = &breakpoint->setting;
    Binding *binding = calloc(1, sizeof *binding);
    if (!binding) {
        return NULL;
    }
    binding->breakpoint = breakpoint_retain(breakpoint);
    bool is_conditional = setting->condition[strspn(setting->condition, " \t\r\n")] != '\0';
    if ((is_conditional &&
         !(binding->condition = condition_create(
               target, setting->condition, setting->kind == BREAKPOINT_DATA ? "new" : "error"))) ||
        (setting->log_message[0] &&
         !(binding->log_message = condition_create_message(target, setting->log_message)))) {
        binding_destroy(binding, NULL);
        return NULL;
    }
    return binding;
}

CodeIndex bindings_find_units(const Target *target, DocumentId document) {
    CodeIndex found = {0};
    const CodeIndex *units = engine_units(target->engine);
    ChunkList list = sources_find(session.sources, document);
    for (size_t match = 0; match < list.count; match++) {
        for (size_t index = 0; index < units->count; index++) {
            if (units->items[index]->chunk == list.chunks[match]) {
                (void)ARRAY_PUSH(&found, units->items[index]);
            }
        }
    }
    sources_release_all(session.sources, list);
    return found;
}

/* Places the bindings from `first` on. Those of one document are neighbours, and share a search. */
static void place_bindings(Target *target, size_t first) {
    CodeIndex units = {0};
    DocumentId searched = 0;
    for (size_t index = first; index < target->bindings.all.count; index++) {
        Binding *binding = target->bindings.all.items[index];
        const BreakpointSetting *setting = &binding->breakpoint->setting;
        if (setting->kind != BREAKPOINT_SOURCE) {
            placement_in_state(target, binding);
            continue;
        }
        if (setting->document != searched) {
            ARRAY_FREE(&units);
            searched = setting->document;
            units = bindings_find_units(target, searched);
        }
        for (size_t match = 0; match < units.count; match++) {
            placement_in_unit(target, binding, units.items[match]);
        }
    }
    ARRAY_FREE(&units);
}

static bool is_of_leaving_binding(const Trap *trap) {
    return trap->binding->is_leaving;
}

static bool is_any_trap(const Trap *trap) {
    (void)trap;
    return true;
}

void bindings_lift(Target *target) {
    traps_remove_everywhere(target, is_any_trap);
}

void bindings_place(Target *target) {
    place_bindings(target, 0);
    breakpoints_review_later();
}

/* Both lists are in order of id, and ids only rise: what follows the last kept binding is new.
 * Returns where that starts in `wanted`. */
static size_t drop_unwanted(Target *target, const BreakpointList *wanted) {
    Bindings *bindings = &target->bindings;
    size_t next = 0;
    bool any_leaving = false;
    for (size_t index = 0; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        while (next < wanted->count && wanted->items[next]->id <= binding->breakpoint->id) {
            next++;
        }
        binding->is_leaving = next == 0 || wanted->items[next - 1] != binding->breakpoint;
        any_leaving |= binding->is_leaving;
    }
    if (any_leaving) {
        traps_remove_everywhere(target, is_of_leaving_binding);
    }
    size_t kept = 0;
    for (size_t index = 0; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        if (!binding->is_leaving) {
            bindings->all.items[kept++] = binding;
        } else if (!ARRAY_PUSH(&bindings->leaving, binding)) {
            binding_destroy(binding, target->spare_thread);
        }
    }
    bindings->all.count = kept;
    return next;
}

static void add_binding(Target *target, Breakpoint *breakpoint) {
    Binding *binding = binding_create(target, breakpoint);
    if (binding && ARRAY_PUSH(&target->bindings.all, binding)) {
        return;
    }
    if (binding) {
        binding_destroy(binding, NULL);
    }
    breakpoint_report_problem(breakpoint, "There is not enough memory to set it.");
}

void bindings_update(Target *target, const BreakpointList *wanted, bool rebinding) {
    Bindings *bindings = &target->bindings;
    size_t first_new = drop_unwanted(target, wanted);
    size_t first_unplaced = rebinding ? 0 : bindings->all.count;
    bindings->filters = 0;
    for (size_t index = 0; index < wanted->count; index++) {
        Breakpoint *breakpoint = wanted->items[index];
        if (breakpoint->refusal) {
            continue;
        }
        bindings->filters |= exception_filter_bit(&breakpoint->setting);
        if (index >= first_new) {
            add_binding(target, breakpoint);
        }
    }
    if (rebinding) {
        bindings_lift(target);
    }
    place_bindings(target, first_unplaced);
    for (size_t index = 0; index < bindings->leaving.count; index++) {
        binding_destroy(bindings->leaving.items[index], target->spare_thread);
    }
    ARRAY_FREE(&bindings->leaving);
}

void bindings_destroy(Target *target) {
    for (size_t index = 0; index < target->bindings.all.count; index++) {
        binding_destroy(target->bindings.all.items[index], NULL);
    }
    ARRAY_FREE(&target->bindings.all);
    ARRAY_FREE(&target->bindings.trapped);
}

static bool is_in_source(const Trap *trap) {
    return trap->binding->breakpoint->setting.kind == BREAKPOINT_SOURCE;
}

/* A unit can be announced again with more of its functions, which may offer a better line. */
void bindings_place_in_unit(Target *target, Unit *unit) {
    for (size_t index = 0; index < unit->codes.count; index++) {
        traps_remove(target, unit->codes.items[index], is_in_source);
    }
    DocumentId compared = 0;
    bool matches = false;
    for (size_t index = 0; index < target->bindings.all.count; index++) {
        Binding *binding = target->bindings.all.items[index];
        const BreakpointSetting *setting = &binding->breakpoint->setting;
        if (setting->kind == BREAKPOINT_SOURCE && setting->document != compared) {
            compared = setting->document;
            matches = sources_matches(session.sources, unit->chunk, compared);
        }
        if (setting->kind == BREAKPOINT_SOURCE ? matches : setting->kind == BREAKPOINT_FUNCTION) {
            placement_in_unit(target, binding, unit);
        }
    }
    if (compared != 0) {
        breakpoints_review_later();
    }
}

/* ---- Firing ---- */

static void report_failure(Binding *binding) {
    if (!binding->has_failed) {
        binding->has_failed = true;
        client_notify("The condition '%s' failed, and counts as false whenever it does: %s",
                      binding->breakpoint->setting.condition,
                      condition_failure(binding->condition));
    }
}

static void write_log(Target *target, Binding *binding, Frame frame, lua_Debug *record) {
    const char *line = condition_format(binding->log_message, frame.thread, record);
    client_notify_at(engine_place(target->engine, frame.thread, frame.level), line);
}

bool binding_fires(Target *target, Binding *binding, Frame frame, lua_Debug *record,
                   int subject_index) {
    if (binding->condition) {
        ConditionResult result =
            condition_test(binding->condition, frame.thread, record, subject_index);
        if (result == CONDITION_FAILED) {
            report_failure(binding);
        } else if (result == CONDITION_GIVEN_UP) {
            client_notify("The condition '%s' keeps running too long, and is no longer evaluated.",
                          binding->breakpoint->setting.condition);
        }
        if (result != CONDITION_TRUE) {
            return false;
        }
    }
    /* A hit in the history has been counted and logged already, if it was set by then. */
    if (target->is_travelling) {
        return !binding->log_message;
    }
    if (!breakpoint_count_hit(binding->breakpoint)) {
        return false;
    }
    if (binding->log_message) {
        write_log(target, binding, frame, record);
    }
    return !binding->log_message;
}
