#include "core/control/binding.h"

#include <assert.h>
#include <string.h>

#include "core/control/locations.h"
#include "core/control/placement.h"
#include "core/control/trap.h"

static void binding_destroy(Binding *binding, lua_State *thread) {
    condition_destroy(binding->condition, thread);
    condition_destroy(binding->log_message, thread);
    breakpoint_release(binding->breakpoint);
    free(binding);
}

static Binding *binding_create(Evaluator *evaluator, Breakpoint *breakpoint) {
    const BreakpointSetting *setting = &breakpoint->setting;
    Binding *binding = calloc(1, sizeof *binding);
    if (!binding) {
        return NULL;
    }
    binding->breakpoint = breakpoint_retain(breakpoint);
    bool is_conditional = setting->condition[strspn(setting->condition, " \t\r\n")] != '\0';
    if ((is_conditional && !(binding->condition = condition_create(
                                 evaluator, setting->condition,
                                 setting->kind == BREAKPOINT_DATA ? "new" : "error"))) ||
        (setting->log_message[0] &&
         !(binding->log_message = condition_create_message(evaluator, setting->log_message)))) {
        binding_destroy(binding, NULL);
        return NULL;
    }
    return binding;
}

/* Places the bindings from `first` on. Those of one document are neighbours, and share a search. */
static void place_bindings(Bindings *bindings, size_t first) {
    CodeIndex units = {0};
    DocumentId searched = 0;
    for (size_t index = first; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        const BreakpointSetting *setting = &binding->breakpoint->setting;
        if (setting->kind != BREAKPOINT_SOURCE) {
            placement_in_state(bindings, binding);
            continue;
        }
        if (setting->document != searched) {
            ARRAY_FREE(&units);
            searched = setting->document;
            units = locations_find_units(bindings->debuggee, searched);
        }
        for (size_t match = 0; match < units.count; match++) {
            placement_in_unit(bindings, binding, units.items[match]);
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

void bindings_lift(Bindings *bindings) {
    traps_remove_everywhere(bindings, is_any_trap);
}

void bindings_place(Bindings *bindings) {
    place_bindings(bindings, 0);
    bindings->debuggee->frontend->code_changed(bindings->debuggee->context);
}

/* Both lists are in order of id, and ids only rise: what follows the last kept binding is new.
 * Returns where that starts in `wanted`. */
static size_t drop_unwanted(Bindings *bindings, const BreakpointList *wanted) {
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
        traps_remove_everywhere(bindings, is_of_leaving_binding);
    }
    size_t kept = 0;
    for (size_t index = 0; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        if (binding->is_leaving) {
            binding_destroy(binding, bindings->debuggee->spare_thread);
        } else {
            bindings->all.items[kept++] = binding;
        }
    }
    bindings->all.count = kept;
    return next;
}

static void add_binding(Bindings *bindings, Breakpoint *breakpoint) {
    assert(bindings->all.count == 0 ||
           bindings->all.items[bindings->all.count - 1]->breakpoint->id < breakpoint->id);
    Binding *binding = binding_create(bindings->evaluator, breakpoint);
    if (binding && ARRAY_PUSH(&bindings->all, binding)) {
        return;
    }
    if (binding) {
        binding_destroy(binding, NULL);
    }
    binding_report(bindings, &(Binding){.breakpoint = breakpoint},
                   (Placement){.problem = "There is not enough memory to set it."});
}

void bindings_update(Bindings *bindings, const BreakpointList *wanted, bool rebinding) {
    size_t first_new = drop_unwanted(bindings, wanted);
    size_t first_unplaced = rebinding ? 0 : bindings->all.count;
    bindings->filters = 0;
    for (size_t index = 0; index < wanted->count; index++) {
        Breakpoint *breakpoint = wanted->items[index];
        if (breakpoint->refusal) {
            continue;
        }
        if (breakpoint->setting.kind == BREAKPOINT_ERROR) {
            bindings->filters |= 1U << breakpoint->filter;
        }
        if (index >= first_new) {
            add_binding(bindings, breakpoint);
        }
    }
    if (rebinding) {
        bindings_lift(bindings);
    }
    place_bindings(bindings, first_unplaced);
}

void bindings_destroy(Bindings *bindings) {
    assert(bindings->trapped.count == 0);
    for (size_t index = 0; index < bindings->all.count; index++) {
        binding_destroy(bindings->all.items[index], NULL);
    }
    ARRAY_FREE(&bindings->all);
    ARRAY_FREE(&bindings->trapped);
}

static bool is_in_source(const Trap *trap) {
    return trap->binding->breakpoint->setting.kind == BREAKPOINT_SOURCE;
}

/* Gives whether any breakpoint is in the unit's source. */
static bool place_again(Bindings *bindings, Unit *unit) {
    for (size_t index = 0; index < unit->codes.count; index++) {
        traps_remove(bindings, unit->codes.items[index], is_in_source);
    }
    DocumentId compared = 0;
    bool matches = false;
    bool has_matched = false;
    for (size_t index = 0; index < bindings->all.count; index++) {
        Binding *binding = bindings->all.items[index];
        const BreakpointSetting *setting = &binding->breakpoint->setting;
        if (setting->kind == BREAKPOINT_SOURCE && setting->document != compared) {
            compared = setting->document;
            matches = sources_matches(bindings->debuggee->sources, unit->chunk, compared);
            has_matched |= matches;
        }
        if (setting->kind == BREAKPOINT_SOURCE ? matches : setting->kind == BREAKPOINT_FUNCTION) {
            placement_in_unit(bindings, binding, unit);
        }
    }
    if (compared != 0) {
        bindings->debuggee->frontend->code_changed(bindings->debuggee->context);
    }
    return has_matched;
}

void bindings_follow_lines(Bindings *bindings) {
    if (!bindings->has_old_lines || bindings->is_checking) {
        return;
    }
    bindings->has_old_lines = false;
    const CodeIndex *units = engine_units(bindings->debuggee->engine);
    for (size_t index = 0; index < units->count; index++) {
        if (sources_is_superseded(bindings->debuggee->sources, units->items[index]->chunk)) {
            place_again(bindings, units->items[index]);
        }
    }
}

/* A unit can be announced again with more of its functions, which may offer a better line. */
void bindings_place_in_unit(Bindings *bindings, Unit *unit) {
    locations_report_lines(bindings->debuggee, unit);
    if (place_again(bindings, unit)) {
        unsigned long replacements = sources_count_replacements(bindings->debuggee->sources);
        bindings->has_old_lines |= replacements != bindings->replacements;
        bindings->replacements = replacements;
        bindings_follow_lines(bindings);
    }
}

/* ---- Reporting ---- */

#define HOOK_LOSS "the host or a C module has replaced the debugger's hook, and may do so again."

void binding_report(const Bindings *bindings, const Binding *binding, Placement placement) {
    if (bindings->has_lost_hook && !placement.problem) {
        placement = (Placement){.problem = "It can be missed, since " HOOK_LOSS, .has_ended = true};
    }
    const Debuggee *debuggee = bindings->debuggee;
    debuggee->frontend->placed(debuggee->context, binding->breakpoint, placement);
}

void bindings_report_hook_loss(Bindings *bindings) {
    if (!engine_take_hook_loss(bindings->debuggee->engine) || bindings->has_lost_hook) {
        return;
    }
    bindings->has_lost_hook = true;
    debuggee_notify(bindings->debuggee, (Location){0},
                    "Breakpoints may have been missed, since " HOOK_LOSS);
    for (size_t index = 0; index < bindings->all.count; index++) {
        const Binding *binding = bindings->all.items[index];
        if (binding->breakpoint->setting.kind != BREAKPOINT_ERROR) {
            binding_report(bindings, binding, (Placement){0});
        }
    }
}

/* ---- Firing ---- */

static bool passes_condition(const Debuggee *debuggee, Binding *binding, const Hit *hit) {
    ConditionResult result = condition_test(binding->condition, hit);
    const char *text = binding->breakpoint->setting.condition;
    if (result == CONDITION_FAILED && !binding->has_failed) {
        binding->has_failed = true;
        debuggee_notify(debuggee, (Location){0},
                        "The condition '%s' failed, and counts as false whenever it does: %s", text,
                        condition_failure(binding->condition));
    } else if (result == CONDITION_GIVEN_UP) {
        debuggee_notify(debuggee, (Location){0},
                        "The condition '%s' keeps running too long, and is no longer evaluated.",
                        text);
    }
    return result == CONDITION_TRUE;
}

bool binding_passes(const Bindings *bindings, Binding *binding, const Hit *hit) {
    return !breakpoint_is_spent(binding->breakpoint) &&
           (!binding->condition || passes_condition(bindings->debuggee, binding, hit));
}

bool binding_takes_hit(const Bindings *bindings, Binding *binding, const Hit *hit) {
    const Debuggee *debuggee = bindings->debuggee;
    if (binding->breakpoint->setting.is_capture) {
        if (!bindings->is_travelling) {
            debuggee->frontend->capture(debuggee->context, binding->breakpoint, hit->frame);
        }
        return false;
    }
    /* A hit in the history has been counted and logged already, if it was set by then. */
    if (bindings->is_travelling) {
        return !binding->log_message;
    }
    if (!breakpoint_count_hit(binding->breakpoint)) {
        return false;
    }
    if (binding->log_message) {
        const char *line = condition_format(binding->log_message, hit);
        debuggee_notify(debuggee, location_of_place(debuggee_place(debuggee, hit->frame)), "%s",
                        line);
    }
    return !binding->log_message;
}
