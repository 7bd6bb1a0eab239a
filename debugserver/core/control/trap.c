#include "core/control/trap.h"

#include "engine/compat/compat.h"

static void set_armed(Engine *engine, Code *code, const Trap *trap, bool armed) {
    switch (trap->kind) {
    case TRAP_LINE:
        engine_arm_line(engine, code, trap->where, armed);
        break;
    case TRAP_POSITION:
        engine_arm_position(code, trap->where, armed);
        break;
    case TRAP_ENTRY:
        /* The first line to run need not be the lowest, and a loop may come back to it. */
        engine_arm_entry(engine, code, armed);
        for (int line = code_next_line(code, 1); line; line = code_next_line(code, line + 1)) {
            engine_arm_line(engine, code, line, armed);
        }
        break;
    }
}

bool trap_add(Bindings *bindings, Code *code, Binding *binding, TrapKind kind, int where) {
    Trap **link = &code->traps;
    for (; *link; link = &(*link)->next) {
        if ((*link)->binding == binding && (*link)->kind == kind && (*link)->where == where) {
            return true;
        }
    }
    Trap *trap = malloc(sizeof *trap);
    if (!trap || (!code->traps && !ARRAY_PUSH(&bindings->trapped, code))) {
        free(trap);
        return false;
    }
    *trap = (Trap){.binding = binding, .kind = kind, .where = where};
    *link = trap;
    set_armed(bindings->debuggee->engine, code, trap, true);
    return true;
}

static void unlist(Bindings *bindings, const Code *code) {
    for (size_t index = bindings->trapped.count; index-- > 0;) {
        if (bindings->trapped.items[index] == code) {
            ARRAY_REMOVE(&bindings->trapped, index);
            return;
        }
    }
}

void traps_remove(Bindings *bindings, Code *code, bool (*is_chosen)(const Trap *trap)) {
    bool any_removed = false;
    for (Trap **link = &code->traps; *link;) {
        Trap *trap = *link;
        if (is_chosen(trap)) {
            *link = trap->next;
            set_armed(bindings->debuggee->engine, code, trap, false);
            free(trap);
            any_removed = true;
        } else {
            link = &trap->next;
        }
    }
    if (!any_removed) {
        return;
    }
    /* Those that stay may have shared a place with those that went. */
    for (const Trap *trap = code->traps; trap; trap = trap->next) {
        set_armed(bindings->debuggee->engine, code, trap, true);
    }
    if (!code->traps) {
        unlist(bindings, code);
    }
}

void traps_remove_everywhere(Bindings *bindings, bool (*is_chosen)(const Trap *trap)) {
    for (size_t index = bindings->trapped.count; index-- > 0;) {
        traps_remove(bindings, bindings->trapped.items[index], is_chosen);
    }
}

void traps_forget(Bindings *bindings, Code *code) {
    if (code->traps) {
        unlist(bindings, code);
    }
    while (code->traps) {
        Trap *trap = code->traps;
        code->traps = trap->next;
        free(trap);
    }
}

static bool is_reached(Trap *trap, unsigned kinds, CodePlace place) {
    switch (trap->kind) {
    case TRAP_LINE:
        return (kinds & EVENT_ARMED_LINE) && trap->where == place.line;
    case TRAP_POSITION:
        return (kinds & EVENT_ARMED_POSITION) && trap->where == place.position;
    case TRAP_ENTRY:
        trap->is_entered |= (kinds & EVENT_ENTRY) != 0;
        if (!trap->is_entered || !(kinds & EVENT_ARMED_LINE)) {
            return false;
        }
        trap->is_entered = false;
        return true;
    }
    return false;
}

bool traps_check(const Bindings *bindings, const Event *event, Stop *stop) {
    Frame frame = {event->thread, 0};
    CodePlace place = debuggee_place(bindings->debuggee, frame);
    if (!place.code) {
        return false;
    }
    /* Asking Lua for these would be a tenth of the cost of a condition. */
    event->frame->linedefined = place.code->first_line;
    event->frame->lastlinedefined = place.code->last_line;
    for (Trap *trap = place.code->traps; trap; trap = trap->next) {
        if (is_reached(trap, event->kinds, place) &&
            binding_fires(bindings, trap->binding, frame, event->frame, 0)) {
            stop_add_breakpoint(stop, trap->binding->breakpoint);
        }
    }
    return stop->reason != STOP_NONE;
}
