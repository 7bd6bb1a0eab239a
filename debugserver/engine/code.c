#include "engine/code.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "engine/base.h"

Unit *unit_create_for(EngineBase *owner, Chunk *chunk, bool has_lines) {
    Unit *unit = chunk ? malloc(sizeof *unit) : NULL;
    if (unit && ARRAY_PUSH(&owner->units, unit)) {
        *unit = (Unit){owner, chunk, owner->units.count - 1, .has_lines = has_lines};
        return unit;
    }
    if (chunk) {
        owner->callbacks->release_chunk(owner->context, chunk);
    }
    free(unit);
    return NULL;
}

Unit *unit_create(EngineBase *owner, const ChunkDescription *description) {
    return unit_create_for(owner, owner->callbacks->acquire_chunk(owner->context, description),
                           !description->stripped);
}

void unit_announce(Unit *unit) {
    assert(unit->codes.count > 0);
    unit->owner->callbacks->code_added(unit->owner->context, unit);
}

bool unit_destroy_if_empty(Unit *unit) {
    if (unit->codes.count > 0) {
        return false;
    }
    EngineBase *owner = unit->owner;
    assert(unit->slot < owner->units.count && owner->units.items[unit->slot] == unit);
    Unit *last = owner->units.items[--owner->units.count];
    last->slot = unit->slot;
    owner->units.items[unit->slot] = last;
    owner->callbacks->release_chunk(owner->context, unit->chunk);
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

static void leave_unit(const Code *code) {
    Unit *unit = code->unit;
    assert(code->slot < unit->codes.count && unit->codes.items[code->slot] == code);
    Code *last = unit->codes.items[--unit->codes.count];
    last->slot = code->slot;
    unit->codes.items[code->slot] = last;
}

void code_move(Code *code, Unit *unit, int first_line, int last_line) {
    if (ARRAY_PUSH(&unit->codes, code)) {
        leave_unit(code);
        code->unit = unit;
        code->slot = unit->codes.count - 1;
    }
    code->first_line = first_line;
    code->last_line = first_line == 0 ? INT_MAX : last_line;
    code->lines.count = code->runs.count = 0;
    extents_free(&code->extents);
}

void code_destroy(Code *code) {
    Unit *unit = code->unit;
    unit->owner->callbacks->code_leaving(unit->owner->context, code);
    leave_unit(code);
    ARRAY_FREE(&code->lines);
    ARRAY_FREE(&code->runs);
    extents_free(&code->extents);
    free(code->name);
    free(code);
    unit_destroy_if_empty(unit);
}

/* The index of the first line from `line` on. */
static size_t search_lines(const Code *code, int line) {
    size_t low = 0;
    for (size_t high = code->lines.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (code->lines.items[middle] < line) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void code_add_line(Code *code, int line) {
    if (line > 0 && (code->runs.count == 0 || code->runs.items[code->runs.count - 1] != line)) {
        (void)ARRAY_PUSH(&code->runs, line);
    }
    size_t index = search_lines(code, line);
    size_t later = code->lines.count - index;
    bool is_new = line > 0 && (later == 0 || code->lines.items[index] != line);
    if (is_new && ARRAY_PUSH(&code->lines, line)) {
        memmove(&code->lines.items[index + 1], &code->lines.items[index], later * sizeof line);
        code->lines.items[index] = line;
        assert(index == 0 || code->lines.items[index - 1] < line);
    }
}

int code_next_line(Code *code, int line) {
    if (code->lines.count == 0) {
        engine_list_lines(code);
    }
    size_t index = search_lines(code, line);
    return index < code->lines.count ? code->lines.items[index] : 0;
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

uint64_t code_issue_sites(int count) {
    static _Atomic uint64_t next_site = 1;
    return atomic_fetch_add(&next_site, (uint64_t)count);
}
