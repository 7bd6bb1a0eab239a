/* The stock engine's index of code. For the OS thread that is running the state.
 *
 * A stock Lua gives a function's code no identity, so it is known by the name of its chunk and its
 * range of lines. Where several texts may have those, its dump decides, and all of them report
 * the lines that are armed in any. Nothing says when code is collected: the index is pruned when it
 * has grown.
 */
#ifndef MOONSTEP_ENGINE_STOCK_FUNCTIONS_H
#define MOONSTEP_ENGINE_STOCK_FUNCTIONS_H

#include "engine/compat/outline.h"
#include "engine/stock/state.h"

/* The records that these take are filled with "S". */

static inline size_t functions_range_slot(int first_line, int last_line) {
    return first_line == 0 ? 0 : ((unsigned)first_line * 31 + (unsigned)last_line) % FILTER_SIZE;
}

bool functions_is_armed_exactly(Engine *engine, const lua_Debug *frame);

/* It may be wrong in saying yes, which costs only time. */
static inline bool functions_is_armed(Engine *engine, const lua_Debug *frame) {
    if (!engine->armed_ranges[functions_range_slot(frame->linedefined, frame->lastlinedefined)]) {
        return false;
    }
    return (frame->source == engine->last_armed_name &&
            frame->linedefined == engine->last_armed_line) ||
           functions_is_armed_exactly(engine, frame);
}

void functions_learn_call(Engine *engine, lua_State *thread, lua_Debug *frame);

static inline const char **functions_seen_name(Engine *engine, const lua_Debug *frame) {
    return &engine->seen_names[word_mix((uintptr_t)frame->source) % COUNT_OF(engine->seen_names)];
}

/* New code shows as a call of its main chunk. A function that was dumped alone has none, and shows
 * as a chunk name that was not seen lately. */
static inline bool functions_may_be_new(Engine *engine, const lua_Debug *frame) {
    return frame->linedefined == 0 || *functions_seen_name(engine, frame) != frame->source;
}

static inline void functions_notice_call(Engine *engine, lua_State *thread, lua_Debug *frame) {
    if (functions_may_be_new(engine, frame)) {
        *functions_seen_name(engine, frame) = frame->source;
        functions_learn_call(engine, thread, frame);
    }
}

/* New code may come to have the address of old code that has been collected. */
static inline void functions_expect_load(Engine *engine) {
    engine->load_count++;
}

/* Tells the debugger of a load, by its name and any text. The chunk is at `index`, which is 0 if it
 * is about to be loaded and run. `is_exact` need be set only for a file. */
void functions_add_load(Engine *engine, lua_State *thread, int index, ChunkDescription description);

/* For traps: the newest function with this name and range, if anything in it is armed. */
Code *functions_find_armed(const Engine *engine, const char *name, int first_line, int last_line);
bool functions_is_line_armed(const Code *code, int line);
uint64_t functions_hash_armed(const Code *code); /* 0 if nothing is. */
bool functions_is_entry_armed(const Code *code);
bool functions_is_first_iteration_armed(const Code *code, int line);

/* Whether a chunk of this name is the debugger's, and not the program's. */
bool functions_is_own_name(const char *name);

/* Adds one function's lines. Gives its unit, to be announced, or NULL. It does not use Lua. */
Unit *functions_add_outline(Engine *engine, const char *name, const Outline *outline);

void functions_destroy(Engine *engine);

#endif
