/* What a debugger needs to save a state, and to rebuild a saved one.
 *
 * A rebuilt state holds values, frames and the descriptions of functions, and no code. Only the OS
 * thread that is running the state may call these.
 */
#ifndef MOONSTEP_SNAPSHOT_H
#define MOONSTEP_SNAPSHOT_H

#include "moonstep_probe.h"

/* ---- Saving. Sizes are in bytes, without the other objects that one refers to. ---- */

size_t probe_object_size(lua_State *thread, int index);
size_t probe_upvalue_size(void);
size_t probe_code_size(const ProbeCode *code);

/* ---- Saving the history. It is for a forked copy, since the state can never run again. These can
 * raise, need LUA_MINSTACK free slots, and allocate only as platform/process_copy.h allows. ---- */

typedef struct HistoryExport HistoryExport;

/* How a coroutine's stack differs from that of the next moment. The outermost frame is 1 deep. */
typedef struct HistoryStack {
    int kept;         /* Frames up to this depth are the same calls, and only the last has run. */
    int ended;        /* The lowest depth at which a call ends in between, or 0. */
    bool is_reshaped; /* More than that frame's line and variables may differ. */
} HistoryStack;

/* Each tells what a place holds at the moment shown, and pops the values that it is given. */
typedef struct HistoryVisitor {
    void (*moment)(void *context, lua_State *running, bool starts_line); /* It comes first. */
    void (*field)(void *context);                   /* A table, a key and a value. */
    void (*metatable)(void *context);               /* A table. */
    void (*upvalue)(void *context, const void *id); /* A value. */
    void (*stack)(void *context, lua_State *coroutine, HistoryStack stack);
    void (*frame)(void *context, lua_State *coroutine, int depth); /* Its variables. */
    void *context;
} HistoryVisitor;

/* Only during an event. NULL if nothing has been recorded. */
HistoryExport *history_export_begin(lua_State *thread, const HistoryVisitor *visitor,
                                    long moment_limit);

/* Asks for the earlier changes to an object. Those to upvalues are always told. */
void history_export_follow(HistoryExport *work, int index);

/* Goes back by one moment, and tells the visitor. False at the start, at the limit, and where an
 * upvalue was joined or a type was given a metatable. */
bool history_export_step(HistoryExport *work);

/* ---- Rebuilding. These can raise, and the collector must be stopped until the last. ---- */

typedef struct FrozenCode {
    int first_line;
    int last_line;
    int parameter_count;
    int upvalue_count;
    bool is_vararg;
} FrozenCode;

/* Pops a chunk name, and above it the names of the parameters and then of the upvalues. Pushes a
 * function so described, which raises an error when it is called. */
void frozen_push_function(lua_State *thread, const FrozenCode *code);

/* Replaces such a function by another closure of its code, with upvalues of its own. */
void frozen_copy_function(lua_State *thread);

/* Pushes a C closure whose upvalues are nil. Even with none, it equals no other value. */
void frozen_push_c_function(lua_State *thread, lua_CFunction function, int upvalue_count);

/* A frame is a table with these items. Each local then has two, its name and its value, and each
 * vararg one. The table itself stands for a value that is not known. */
enum {
    FROZEN_FUNCTION = 1,
    FROZEN_PLACE, /* The function whose text has the line, if that is another. */
    FROZEN_LINE,  /* -1 when unknown. */
    FROZEN_NAME,  /* This and the next are strings, or nil. */
    FROZEN_NAME_KIND,
    FROZEN_IS_TAIL_CALL,
    FROZEN_LOCAL_COUNT,
    FROZEN_VARARG_COUNT,
    FROZEN_FIRST_LOCAL,
};

/* Makes the table on top of the stack the innermost frame of a coroutine that has never run, and
 * never will. The caller keeps the table alive and unchanged. */
void frozen_add_frame(lua_State *thread, lua_State *coroutine);

/* Pushes the table of a frame. The outermost is 1 deep. */
void frozen_push_frame(lua_State *thread, const lua_State *coroutine, int depth);

/* For a coroutine that has never run. `status` is as lua_status gives it. */
void frozen_set_status(lua_State *coroutine, int status);
void frozen_set_resumer(lua_State *coroutine, lua_State *resumer);

/* A history is an array of changes, newest first, each of which takes these items. */
enum {
    FROZEN_KIND = 1,
    FROZEN_TARGET,
    FROZEN_KEY,
    FROZEN_VALUE,
    FROZEN_CHANGE_SIZE = FROZEN_VALUE,
    FROZEN_ENDED_SHIFT = 32,
};

typedef enum FrozenChange {
    FROZEN_MOMENT,    /* A coroutine, and whether a line starts. The changes after it lead there. */
    FROZEN_FIELD,     /* A table, a key and a value. The table may describe a frame or a stack. */
    FROZEN_METATABLE, /* A table, nil, and a table or nil. */
    FROZEN_UPVALUE,   /* A Lua function, the number of its upvalue, and a value. */
    FROZEN_LENGTH,    /* A table, nil, and what `#` gives. */
    FROZEN_STACK,     /* A coroutine, its description, and `kept | ended << FROZEN_ENDED_SHIFT`. */
} FrozenChange;

/* The description of a stack has each frame at its depth, and these items. */
enum {
    FROZEN_DEPTH = -1,
    FROZEN_STATUS = -2,
    FROZEN_RESUMER = -3,
    FROZEN_HAS_TOP = -4,
    FROZEN_TOP = -5, /* What lies above the frames: an error, or a body that has not started. */
};

/* Makes probe_travel use the history on top of the stack, which the caller keeps alive. */
void frozen_set_history(lua_State *thread);

/* From now on, a change to any object in the array on top of the stack raises an error. The
 * collector runs again, once the heap has doubled. */
void frozen_seal(lua_State *thread);

/* ---- In any state ---- */

/* Whether a local of a rebuilt frame has a value that is not known. It then reads as nil. */
bool frozen_is_unknown(const lua_State *coroutine, const lua_Debug *record, int number);

#endif
