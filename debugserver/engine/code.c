#include "engine/code.h"

#include "session/session.h"

Unit *unit_create(Target *target, const ChunkDescription *description) {
    Unit *unit = calloc(1, sizeof *unit);
    if (!unit) {
        return NULL;
    }
    unit->has_lines = !description->stripped;
    unit->slot = target->units.count;
    unit->chunk = sources_register(session.sources, description);
    if (unit->chunk && ARRAY_PUSH(&target->units, unit)) {
        return unit;
    }
    if (unit->chunk) {
        sources_release(session.sources, unit->chunk);
    }
    free(unit);
    return NULL;
}

bool unit_destroy_if_empty(Target *target, Unit *unit) {
    if (unit->codes.count > 0) {
        return false;
    }
    Unit *last = target->units.items[--target->units.count];
    last->slot = unit->slot;
    target->units.items[unit->slot] = last;
    sources_release(session.sources, unit->chunk);
    ARRAY_FREE(&unit->codes);
    free(unit);
    return true;
}

Code *code_create(Unit *unit, int first_line, int last_line, void *body) {
    static _Atomic uint32_t last_serial;
    Code *code = malloc(sizeof *code);
    if (!code || !ARRAY_PUSH(&unit->codes, code)) {
        free(code);
        return NULL;
    }
    *code = (Code){
        .unit = unit,
        .slot = unit->codes.count - 1,
        .serial = atomic_fetch_add(&last_serial, 1) % (1U << CODE_SERIAL_BITS),
        .first_line = first_line,
        .last_line = first_line == 0 ? INT_MAX : last_line,
        .body = body,
    };
    return code;
}

void code_destroy(Target *target, Code *code) {
    event_code_leaving(target, code);
    Unit *unit = code->unit;
    Code *last = unit->codes.items[--unit->codes.count];
    last->slot = code->slot;
    unit->codes.items[code->slot] = last;
    free(code->name);
    free(code);
    unit_destroy_if_empty(target, unit);
}

Code *code_find(const CodeIndex *index, uint32_t serial) {
    for (size_t slot = 0; slot < index->count; slot++) {
        const Unit *unit = index->items[slot];
        for (size_t member = 0; member < unit->codes.count; member++) {
            if (unit->codes.items[member]->serial == serial) {
                return unit->codes.items[member];
            }
        }
    }
    return NULL;
}
