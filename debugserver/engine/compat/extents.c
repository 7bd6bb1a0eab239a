#include "engine/compat/extents.h"

#include <limits.h>
#include <string.h>

#include "engine/compat/flow.h"
#include "engine/compat/outline.h"

typedef struct ExtentPlace {
    Effect effect;
    int line;
    int local_count;   /* With those whose scope has just ended. */
    bool starts_scope; /* A local that lasts starts here. */
    bool goes_on;      /* The next instruction is of the same statement. */
    size_t loop_end;   /* The last jump back to here, plus 1. */
    bool is_reached;
} ExtentPlace;

typedef struct ExtentReading {
    CodeExtents *extents;
    const Outline *outline;
    int luajit_version;  /* Of the dump, or 0. */
    ExtentPlace *places; /* One more than there are instructions. */
    size_t count;
    bool has_failed;
} ExtentReading;

/* ---- Instructions ---- */

static void read_places(ExtentReading *reading, const uint32_t *words) {
    const Outline *outline = reading->outline;
    ExtentPlace *places = reading->places;
    size_t count = reading->count;
    for (size_t position = 0; position < count; position++) {
        Effect effect =
            reading->luajit_version
                ? effect_of_luajit(words[position], position, (unsigned)reading->luajit_version)
                : flow_effect((Bytecode){words, count}, position,
                              position > 0 ? places[position - 1].effect.kind : EFFECT_FINAL);
        if (effect.kind == EFFECT_SUFFIX && position > 0) {
            effect = places[position - 1].effect;
        }
        bool is_jump = effect.kind == EFFECT_JUMP || effect.kind == EFFECT_NUMERIC_LOOP;
        if (is_jump && effect.target <= position) {
            places[effect.target].loop_end = position + 1;
        } else if (is_jump && effect.target >= count) {
            effect.kind = EFFECT_FINAL;
        }
        places[position].effect = effect;
        places[position].line = outline_line(outline, position);
    }
    for (size_t index = 0; index < outline->local_count; index++) {
        const OutlineLocal *local = &outline->locals[index];
        for (size_t position = local->start; position <= local->end && position <= count;
             position++) {
            places[position].local_count++;
            places[position].starts_scope |= position == local->start && position < local->end;
        }
    }
}

static bool is_conditional(const ExtentPlace *places, size_t position) {
    EffectKind before = position > 0 ? places[position - 1].effect.kind : EFFECT_FINAL;
    return places[position].effect.kind == EFFECT_JUMP &&
           (before == EFFECT_TEST || before == EFFECT_COPYING_TEST);
}

static bool jumps_back(const ExtentPlace *places, size_t position) {
    const Effect *effect = &places[position].effect;
    return (effect->kind == EFFECT_JUMP || effect->kind == EFFECT_NUMERIC_LOOP) &&
           effect->target <= position;
}

/* ---- Statements ---- */

static void follow_values(ExtentPlace *places, size_t count) {
    bool is_constructor[UINT8_MAX + 1] = {0};
    for (size_t position = 0; position < count; position++) {
        ExtentPlace *place = &places[position];
        const Effect *effect = &place->effect;
        bool is_temporary = effect->slot >= place[1].local_count;
        switch (effect->kind) {
        case EFFECT_VALUE:
        case EFFECT_CLOSURE:
        case EFFECT_CONSTRUCTOR:
            is_constructor[(uint8_t)effect->slot] = effect->kind == EFFECT_CONSTRUCTOR;
            place->goes_on = is_temporary;
            break;
        case EFFECT_FIELD:
            place->goes_on = is_temporary && is_constructor[(uint8_t)effect->slot];
            break;
        case EFFECT_JUMP:
        case EFFECT_NEUTRAL:
            place->goes_on =
                position > 0 && place[-1].goes_on &&
                (effect->kind == EFFECT_NEUTRAL ||
                 (effect->target == position + 1 && !is_conditional(places, position)));
            break;
        default:
            place->goes_on = effect->kind == EFFECT_PREFIX || effect->kind == EFFECT_TEST ||
                             effect->kind == EFFECT_COPYING_TEST;
        }
    }
}

/* From Lua 5.2 on, `if a then if b then break end end` has the code of an `or`. */
static bool may_leave_loop(const ExtentPlace *places, size_t jump) {
    size_t target = places[jump].effect.target;
    return LUA_VERSION_NUM >= 502 &&
           (target <= jump || jumps_back(places, target) || jumps_back(places, target - 1));
}

/* The jump of an `or` passes only the rest of its condition. */
static bool skips_condition(const ExtentPlace *places, size_t jump) {
    size_t last = places[jump].effect.target - 1;
    if (!is_conditional(places, last) || may_leave_loop(places, last)) {
        return false;
    }
    size_t position = jump + 1;
    while (position < last && (places[position].goes_on || is_conditional(places, position))) {
        position++;
    }
    return position == last;
}

/* A jump is inside a statement if it leads to a later part of one. */
static void follow_jumps(ExtentPlace *places, size_t count) {
    for (size_t position = count; position-- > 1;) {
        ExtentPlace *place = &places[position];
        size_t target = place->effect.target;
        if (place->effect.kind == EFFECT_JUMP && target > position + 1) {
            place->goes_on =
                place[-1].effect.kind == EFFECT_COPYING_TEST || places[target - 1].goes_on ||
                places[target].starts_scope ||
                (is_conditional(places, position) && skips_condition(places, position));
        }
    }
}

static CodeLines find_lines(const ExtentPlace *places, size_t first, size_t last) {
    CodeLines lines = {INT_MAX, 0};
    for (size_t position = first; position <= last; position++) {
        int line = places[position].line;
        lines.first = line > 0 && line < lines.first ? line : lines.first;
        lines.last = line > lines.last ? line : lines.last;
    }
    return lines;
}

static int compare_lines(const void *one, const void *other) {
    return ((const CodeLines *)one)->first - ((const CodeLines *)other)->first;
}

static void add_statements(ExtentReading *reading) {
    CodeExtents *extents = reading->extents;
    for (size_t first = 0, last = 0; last < reading->count; last++) {
        if (!reading->places[last].goes_on) {
            CodeLines lines = find_lines(reading->places, first, last);
            reading->has_failed |=
                lines.first < lines.last && !ARRAY_PUSH(&extents->statements, lines);
            first = last + 1;
        }
    }
    if (extents->statements.count == 0) {
        return;
    }
    CodeLines *items = extents->statements.items;
    qsort(items, extents->statements.count, sizeof *items, compare_lines);
    size_t kept = 0;
    for (size_t index = 1; index < extents->statements.count; index++) {
        if (items[index].first > items[kept].last) {
            items[++kept] = items[index];
        } else if (items[index].last > items[kept].last) {
            items[kept].last = items[index].last;
        }
    }
    extents->statements.count = kept + 1;
}

/* ---- Loops ---- */

/* A `for` has hidden locals that start before its body, and named ones that start with it. */
static void add_variables(ExtentReading *reading, CodeLoop *loop) {
    for (size_t index = 0; index < reading->outline->local_count; index++) {
        const OutlineLocal *local = &reading->outline->locals[index];
        size_t body = (size_t)loop->body;
        if (local->start < body && body < local->end) {
            loop->hidden_local++;
        } else if (local->start == body && body < local->end) {
            LoopVariable variable = {local->name_hash, reading->extents->loops.count};
            reading->has_failed |= !ARRAY_PUSH(&reading->extents->variables, variable);
        }
    }
}

/* From Lua 5.4 on, a generic `for` is followed by an instruction on the line of its `end`. */
static int find_closing_line(const ExtentReading *reading, size_t last) {
    const ExtentPlace *next = &reading->places[last + 1];
    bool closes = LUA_VERSION_NUM >= 504 && next[-2].effect.kind == EFFECT_ITERATOR_CALL &&
                  last + 2 < reading->count && next->effect.kind == EFFECT_NEUTRAL;
    return closes && next->line != next[-1].line && next->line != next[1].line ? next->line : 0;
}

static void add_loop(ExtentReading *reading, size_t first, size_t last) {
    ExtentPlace *places = reading->places;
    CodeLoop loop = {find_lines(places, first, last), LOOP_ENDLESS, .body = (int)first};
    if (first >= 2 && (places[last].effect.kind == EFFECT_NUMERIC_LOOP ||
                       places[last - 1].effect.kind == EFFECT_ITERATOR_CALL)) {
        loop.kind = places[last].effect.kind == EFFECT_NUMERIC_LOOP ? LOOP_NUMERIC : LOOP_GENERIC;
        /* The instruction before the body starts the loop, and ends its header. */
        places[first - 2].goes_on = true;
        places[first - 1].goes_on = false;
        int line = places[first].line;
        loop.shared_line =
            places[first - 1].line == line || places[first - 2].line == line ? line : 0;
        loop.closing_line = find_closing_line(reading, last);
        add_variables(reading, &loop);
    }
    for (size_t position = first; loop.kind == LOOP_ENDLESS && position <= last; position++) {
        loop.kind = is_conditional(places, position) ? LOOP_TESTED : LOOP_ENDLESS;
    }
    reading->has_failed |= !ARRAY_PUSH(&reading->extents->loops, loop);
}

/* ---- Exits ---- */

/* The body of a generic `for` is reached only by a jump back, so that goes round again. */
static void find_reached(ExtentPlace *places, size_t count) {
    places[0].is_reached = true;
    for (size_t position = 0, next; position < count; position = next) {
        const Effect *effect = &places[position].effect;
        next = position + 1;
        if (!places[position].is_reached || effect->kind == EFFECT_RETURN) {
            continue;
        }
        places[next].is_reached |=
            effect->kind != EFFECT_JUMP || is_conditional(places, position) ||
            (position > 0 && places[position - 1].effect.kind == EFFECT_ITERATOR_CALL);
        if (effect->kind == EFFECT_JUMP && !places[effect->target].is_reached) {
            places[effect->target].is_reached = true;
            next = effect->target < next ? effect->target : next;
        }
    }
}

static void add_exits(ExtentReading *reading) {
    const ExtentPlace *places = reading->places;
    find_reached(reading->places, reading->count);
    for (size_t first = 0, last = 0; last < reading->count; last++) {
        if (places[last].is_reached && places[last].line == reading->outline->last_line) {
            ARRAY_FREE(&reading->extents->exits);
            return;
        }
        if (places[last].is_reached && places[last].effect.kind == EFFECT_RETURN) {
            int line = find_lines(places, first, last).first;
            reading->has_failed |= !ARRAY_PUSH(&reading->extents->exits, line);
        }
        first = places[last].goes_on ? first : last + 1;
    }
}

/* ---- Functions ---- */

static void read_function(ExtentReading *reading) {
    size_t count = reading->count = reading->outline->instruction_count;
    uint32_t *words = calloc(count + 1, sizeof *words);
    ExtentPlace *places = reading->places = calloc(count + 1, sizeof *places);
    reading->has_failed = !words || !places;
    if (words && places) {
        memcpy(words, reading->outline->instructions, count * sizeof *words);
        read_places(reading, words);
        follow_values(places, count);
        follow_jumps(places, count);
        for (size_t position = 0; position < count; position++) {
            if (places[position].loop_end > 0) {
                add_loop(reading, position, places[position].loop_end - 1);
            }
        }
        add_statements(reading);
        add_exits(reading);
    }
    free(words);
    free(places);
}

void extents_free(CodeExtents *extents) {
    ARRAY_FREE(&extents->statements);
    ARRAY_FREE(&extents->loops);
    ARRAY_FREE(&extents->variables);
    ARRAY_FREE(&extents->exits);
    extents->is_known = false;
}

/* Inner functions are visited first, so each visit replaces what the one before it found. */
static void visit(void *context, const Outline *outline) {
    ExtentReading *reading = context;
    extents_free(reading->extents);
    reading->outline = outline;
    read_function(reading);
}

void extents_learn(CodeExtents *extents, lua_State *spare, lua_State *thread, int level) {
    lua_Debug frame;
    if (extents->is_known || !lua_getstack(thread, level, &frame) || !lua_checkstack(thread, 1) ||
        !lua_checkstack(spare, LUA_MINSTACK)) {
        return;
    }
    lua_getinfo(thread, "f", &frame);
    lua_xmove(thread, spare, 1);
    Text dump = {0};
    bool is_dumped = outline_dump(spare, &dump);
    lua_pop(spare, 1);
    ExtentReading reading = {extents, .luajit_version = outline_luajit_version(&dump)};
    if (!is_dumped || !outline_read(&dump, visit, &reading) || reading.has_failed) {
        extents_free(extents);
    }
    extents->is_known = true;
    text_free(&dump);
}
