/* How PUC Lua lays out its list of objects, and the prototypes of its functions.
 *
 * All of it is learned on a scratch state, by matching memory against what the API and lua_dump
 * say. Only the OS thread that is running a state may pass it here, unless a
 * comment says otherwise.
 */
#ifndef MOONSTEP_ENGINE_STOCK_LAYOUT_OBJECTS_H
#define MOONSTEP_ENGINE_STOCK_LAYOUT_OBJECTS_H

#include "engine/compat/flow.h"

/* For one thread, once. Gives whether the rest may be used. */
bool objects_learn(void);

/* ---- The list ---- */

/* Any OS thread may ask for the newest, but only compare it. */
const void *objects_newest(lua_State *main_thread);

/* Visits the prototypes and coroutines that the collector has not condemned, newest first. The
 * visitors must not allocate in the state. The main coroutine may be missing. */
void objects_visit(lua_State *main_thread, void (*visit_prototype)(void *context, const void *body),
                   void (*visit_coroutine)(lua_State *thread), void *context);

/* Visits the prototype of a chunk that has just been loaded, and all that are newer. */
void objects_visit_chunk(lua_State *main_thread, const void *outermost,
                         void (*visit)(void *context, const void *body), void *context);

/* Whether it only waits to be swept. What it refers to may have been freed. */
bool objects_is_dead(lua_State *main_thread, const void *object);

/* Pushes a coroutine though nothing may refer to it, unless it is dead or never got its stack. It
 * allocates nothing, since that could let the collector free it first. */
bool objects_push_coroutine(lua_State *main_thread, lua_State *thread, lua_State *coroutine);

/* ---- Prototypes, each of which is the body of one Lua function ---- */

size_t objects_body_size(void);

/* Whether a block of that size has a prototype's tag. */
bool objects_is_body(const void *block);

/* Whether the compiler's or the loader's call that allocated a prototype has returned, judged by
 * the addresses of the allocator's frames then and now. Every load ends with such a call of the
 * allocator. */
bool objects_has_loader_returned(uintptr_t frame_then, uintptr_t frame_now);

/* Of the Lua function at `index`. */
const void *objects_body_of(lua_State *thread, int index);

typedef struct BodyView {
    const char *name; /* Of its chunk. NULL in what a failed load has left. */
    int first_line;
    int last_line;
    Bytecode code; /* Empty unless it is complete. */
    bool has_lines;
} BodyView;

/* These take one that is neither dead nor in the middle of a load, */
BodyView objects_view_body(const void *body);

/* and fill in the line of each of its instructions. */
void objects_read_lines(const void *body, int *lines);

/* This takes one that is being loaded too. */
int objects_first_line(const void *body);

#endif
