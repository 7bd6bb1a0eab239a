/* The engine: how the debugger hears from one Lua state, beyond the public Lua API.
 *
 * An engine delivers events and holds no rule of debugging. A build links one of two: native/ for
 * our VM, or stock/ for a stock Lua. It knows the debugger only as callbacks and their context.
 * Only the OS thread that is running the state may call these,
 * unless a comment says otherwise, and those that change what is armed only during an event.
 */
#ifndef MOONSTEP_ENGINE_ENGINE_H
#define MOONSTEP_ENGINE_ENGINE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "engine/code.h"

/* Lua's own headers stay out, so that what includes this need not be built for each Lua. */
typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;

typedef struct Engine Engine;

typedef enum EngineFeature {
    FEATURE_NONE = 0,
    FEATURE_ERRORS = 1 << 0,       /* It sees every error as it is raised. */
    FEATURE_INSTRUCTIONS = 1 << 1, /* It can show, arm and step single instructions. */
    FEATURE_FREE_LOADS = 1 << 2,   /* Watching for new code does not slow the program. */
    FEATURE_REWIND = 1 << 3,       /* It can watch values, record, travel and jump. */
} EngineFeature;

/* What the engine can do in this state, as found when it was opened. Any OS thread may ask. */
bool engine_has(const Engine *engine, EngineFeature feature);

/* Whether any state of this process could have the feature, for questions that name no state. */
bool engine_may_have(EngineFeature feature);

/* ---- Events ---- */

/* Those that happen before one instruction arrive together. */
enum {
    EVENT_ENTRY = 1 << 0,          /* A function is entered, and its entry may be armed. */
    EVENT_TAIL_CALL = 1 << 1,      /* A followed frame has made a tail call. */
    EVENT_RETURN = 1 << 2,         /* Level 0 is returning to level 1. */
    EVENT_RETURNED = 1 << 3,       /* Level 0 goes on after a call whose return was not seen. */
    EVENT_LINE = 1 << 4,           /* Selected or followed. */
    EVENT_INSTRUCTION = 1 << 5,    /* Selected or followed. */
    EVENT_ARMED_LINE = 1 << 6,     /* A line starts, and may be armed. */
    EVENT_ARMED_POSITION = 1 << 7, /* An instruction comes next, and may be armed. */
    EVENT_INTERRUPT = 1 << 8,      /* A safe point after engine_interrupt. */
    EVENT_ERROR = 1 << 9,          /* The error on top of the stack is about to unwind it. */
    EVENT_FINISHED = 1 << 10,      /* The followed coroutine has ended. No Lua may run. */

    /* The program or its host has called the debugger: see engine_inject. */
    EVENT_JOIN = 1 << 11,      /* The state comes under the debugger. */
    EVENT_WAIT = 1 << 12,      /* It waits for a client. */
    EVENT_POLL = 1 << 13,      /* It offers a safe point. */
    EVENT_BREAK = 1 << 14,     /* It asks to stop. */
    EVENT_UNHANDLED = 1 << 15, /* A message handler has passed on the error on top of the stack. */
    EVENT_FINALIZER = 1 << 16, /* It has called typed code where no event comes. */

    /* With FEATURE_REWIND. */
    EVENT_WATCH = 1 << 20,      /* A watched value has changed, or gone. */
    EVENT_REDIRECTED = 1 << 21, /* A restart or a jump has arrived. */

    /* At these the debugger serves its queue and applies new settings. */
    SAFE_POINT_EVENTS =
        EVENT_INTERRUPT | EVENT_JOIN | EVENT_WAIT | EVENT_POLL | EVENT_BREAK | EVENT_UNHANDLED,
};

typedef struct Event {
    unsigned kinds;
    lua_State *thread;
    lua_Debug *frame; /* Level 0, with no field filled. NULL for an injected event. */
} Event;

/* Delivers an event of the debugger's own, unless one is being delivered. */
void engine_inject(Engine *engine, lua_State *thread, unsigned kinds);

/* What is allocated during an event does not drive the program's collector, up to a limit. Call
 * this in one before each piece of work that may allocate much, or run the collector. */
void engine_begin_request(Engine *engine);

/* Before the program resumes, if the debugger has left much garbage or has run out of memory. Where
 * a failed allocation would not collect that garbage, and memory is scarce, this does. */
void engine_reclaim(Engine *engine, bool has_run_out);

/* ---- Lifetime ---- */

/* All run on the OS thread that is running the state. None may be NULL, and none may raise. */
typedef struct EngineCallbacks {
    /* No event arrives during another. */
    void (*event)(void *context, const Event *event);

    /* The state is closing and its code has gone. No callback follows. */
    void (*closing)(void *context, lua_State *thread);

    /* A unit holds its chunk from its creation to its end. NULL when memory is short. */
    Chunk *(*acquire_chunk)(void *context, const ChunkDescription *description);
    void (*release_chunk)(void *context, Chunk *chunk);

    /* A unit is new, or has more functions than before; a function is about to be forgotten. */
    void (*code_added)(void *context, Unit *unit);
    void (*code_leaving)(void *context, Code *code);

    /* An armed line has been reached, but its event cannot be delivered. Lua must not be used. */
    void (*passed)(void *context, const Code *code, int line, const char *reason);

    /* The program has written to stdout or stderr. Level 0 of `thread` is the writing function. */
    bool (*wants_output)(void *context);
    void (*output)(void *context, lua_State *thread, FILE *stream, const char *bytes,
                   size_t length);

    /* Why the code under engine_call must end, or NULL. A signal handler may ask. */
    const char *(*interruption)(void *context);
} EngineCallbacks;

/* All that it points to must last until the state closes. */
typedef struct EngineSetup {
    const EngineCallbacks *callbacks;
    void *context;
    lua_State *main_thread;
    lua_State *spare_thread; /* A coroutine for the debugger's own work, which gives no events. */
} EngineSetup;

/* Gives NULL when memory is short, and can raise. The engine frees itself as the state closes. */
Engine *engine_open(const EngineSetup *setup, lua_State *thread);

/* Once, after that: pushes a table from library functions to the wrappers that must replace them
 * wherever the program has kept them. False, with nothing pushed, if there are none. */
bool engine_push_wrapped(lua_State *thread);

/* Asks for EVENT_INTERRUPT in whichever coroutine runs next. Any OS thread may call it until
 * the `closing` callback returns. On our VM, so may a signal handler. */
void engine_interrupt(Engine *engine);

/* Why an interrupt may be slow to arrive though Lua is running, or NULL. For any OS thread. */
const char *engine_interrupt_obstacle(const Engine *engine);

/* This hook has only brought the debugger in. A coroutine that still has it counts as having none.
 */
void engine_disregard_hook(uintptr_t hook);

/* Around a fork, for every state of the process. */
void engine_before_fork(void);
void engine_after_fork(bool is_child);

/* ---- Choosing events ---- */

/* The events that every coroutine reports: any of LINE, INSTRUCTION, RETURN and ERROR. */
void engine_select(Engine *engine, unsigned kinds);

/* Adds LINE, INSTRUCTION, RETURN or TAIL_CALL for the frames of one coroutine that are at most
 * `depth` deep, and EVENT_FINISHED. It keeps the coroutine alive; no kinds ends that. */
void engine_follow(Engine *engine, lua_State *thread, unsigned kinds, int depth);

/* Brings the index of code up to date, which costs nothing while the engine is watching. False
 * when memory is short. */
bool engine_survey_code(Engine *engine);

/* Turning this on makes a survey, and then keeps the index up to date. */
void engine_watch_code(Engine *engine, bool watching);

/* Why breakpoints slow this state down, if they were not meant to. It gives each reason once in the
 * process, and otherwise NULL. */
const char *engine_take_notice(const Engine *engine);

/* Whether breakpoints depend on a hook that the host could replace unseen. Then the second must be
 * called now and then, from any OS thread, until it gives false. After a loss it brings about a
 * safe point, at which the third gives true and the hook is set again. So it may as the state
 * closes. */
bool engine_needs_hook_checks(const Engine *engine);
bool engine_check_hooks(Engine *engine);
bool engine_take_hook_loss(Engine *engine);

/* Places in one function, not in those inside it. They hold in every coroutine. */
void engine_arm_line(Engine *engine, Code *code, int line, bool armed);
void engine_arm_entry(Engine *engine, Code *code, bool armed);

/* From Lua 5.4 on and in LuaJIT, no line starts as a numeric `for` on one line enters its body. On
 * an armed line this asks for an event there too, which comes unless the engine has only hooks. */
void engine_arm_first_iteration(Engine *engine, Code *code, const CodeLoop *loop, bool armed);
bool engine_reports_first_iterations(const Engine *engine);

/* ---- Running code ---- */

typedef enum CallKind {
    CALL_CHUNK,      /* Any function, for all its results. */
    CALL_EXPRESSION, /* A function with no loop of its own, for one result. */
} CallKind;

/* Whether engine_call works on a coroutine at which an event has come. It always does on the spare
 * one. */
bool engine_can_call_on(const Engine *engine, lua_State *thread);

/* lua_pcall, unseen by that coroutine's own hook. After engine_interrupt the code raises whatever
 * the callback `interruption` gives, again and again until it has ended. */
int engine_call(Engine *engine, lua_State *thread, int argument_count, CallKind kind);

/* For a C function that typed code has called: whether that code is in a finalizer or a hook, where
 * nothing could end it. Under engine_call it is brought within reach instead. */
bool engine_is_out_of_reach(Engine *engine, lua_State *thread);

/* Whether a callback of the program's may be running inside engine_call: see callbacks.h. Any OS
 * thread may ask. */
bool engine_is_in_callback(const Engine *engine);

/* What watches the code that is running under engine_call, or NULL. */
struct CallbackWatch *engine_callback_watch(Engine *engine);

/* The state has just loaded luv, and callbacks.h knows of it. */
void engine_notice_luv(Engine *engine);

/* `observe` runs like a hook at each call and before each instruction. It gives an error for the
 * code to raise, or NULL. */
typedef struct Observer {
    const char *(*observe)(void *context, lua_State *thread, lua_Debug *event);
    void *context;
    bool is_outside_allowance;
} Observer;

/* lua_pcall for all results, on the spare coroutine. Only the observer can end it. If it
 * `is_outside_allowance`, nothing that it allocates drives the collector or counts against the
 * limit of an event, unless memory is scarce. The caller must then bound that garbage. */
int engine_call_observed(Engine *engine, lua_State *thread, int argument_count, Observer observer);

/* For an observer, with the running function on top of the stack: the position in its dump of the
 * instruction that comes next, or -1 if only its line is known. */
int engine_observed_position(const Engine *engine, lua_State *thread, const lua_Debug *event);

/* For an observer: whether the code has made this table, closure or upvalue itself. */
bool engine_is_new(const Engine *engine, const void *object);

/* ---- Code ---- */

/* The index of the state's code, as far as the engine knows it. */
const CodeIndex *engine_units(const Engine *engine);

/* Gives code_add_line each line of the function, unless that was done as it was created. */
void engine_list_lines(Code *code);

/* The code of the value at `index`. NULL for anything but a Lua function. */
Code *engine_function_code(Engine *engine, lua_State *thread, int index);

/* The chunk of the frame at `level`, or for -1 of the function on top of the stack, if the index
 * has it already. NULL otherwise. It adds nothing, so a forked copy may ask. */
const Chunk *engine_known_chunk(const Engine *engine, lua_State *thread, int level);

/* What the closures of the Lua function on top of the stack share, or NULL if that is not known. */
const void *engine_code_address(const Engine *engine, lua_State *thread);

/* compat_load_text for code that may be thrown away: it does not enter the index. */
int engine_load_unseen(Engine *engine, lua_State *thread, const char *text, size_t length,
                       const char *chunk_name);

/* Enters such a chunk, which is on top of the stack. NULL when memory is short. */
Unit *engine_adopt_code(Engine *engine, lua_State *thread, const ChunkDescription *description);

typedef struct CodePlace {
    Code *code;   /* NULL in a C function, and where there is no such level. */
    int line;     /* 0 when unknown. */
    int position; /* Of the instruction, or -1 without FEATURE_INSTRUCTIONS. */
    /* Stands for one instruction, and never for another. 0 when unknown. */
    uint64_t site;
} CodePlace;

CodePlace engine_place(Engine *engine, lua_State *thread, int level);

/* ---- Coroutines ---- */

/* The number of levels on a coroutine's stack. */
int engine_depth(lua_State *thread);

/* The coroutine that resumed this one and is waiting for it, or NULL. */
lua_State *engine_resumer(Engine *engine, lua_State *thread);

/* Pushes an array of the program's coroutines, without the main one or `thread`. It can raise. */
void engine_push_coroutines(Engine *engine, lua_State *thread);

/* Whether the state is showing its past, which needs FEATURE_REWIND. */
bool engine_is_past(lua_State *thread);

/* Whether compiled code may have left something else in the slot of this local, in a frame of
 * `owner`. Only LuaJIT does that. It works on `thread`, and can raise. */
bool engine_is_local_dropped(lua_State *thread, lua_State *owner, const lua_Debug *record,
                             int number);

/* At a breakpoint, that need be asked only after this, which is quick and does not raise. */
bool engine_is_local_in_doubt(const Engine *engine, const lua_State *owner, const lua_Debug *record,
                              int number);

/* ---- With FEATURE_ERRORS ---- */

typedef enum Catcher {
    CATCHER_NONE,
    CATCHER_EXIT,   /* The usual panic function, or a stock Lua's interpreter: both then exit. */
    CATCHER_HOST,   /* C code inside lua_pcall, or the collector around a finalizer. */
    CATCHER_PCALL,  /* pcall or xpcall. */
    CATCHER_RESUME, /* coroutine.resume. */
    CATCHER_WRAP,   /* A function made by coroutine.wrap, which raises the error again. */
} Catcher;

typedef struct Protection {
    Catcher catcher; /* NONE if the error ends the coroutine, and never RESUME or WRAP. */
    int level;       /* Of the catcher. For a host's on PUC Lua it is 0, unless known to be 1. */
} Protection;

/* What will end the way down this coroutine's own stack, for an error that is raised now. */
Protection engine_protection(const Engine *engine, lua_State *thread);

/* RESUME or WRAP if level 0 is that function, for a coroutine that has resumed another. */
Catcher engine_resumption(lua_State *thread);

/* In nginx, coroutine.resume yields, and the host runs the coroutine. Gives the one that waits so
 * for the error of `thread`, or NULL. */
lua_State *engine_suspended_resumer(lua_State *thread);

/* ---- With FEATURE_INSTRUCTIONS; without it, code has no instructions ---- */

typedef struct Instruction {
    int line;   /* 0 when unknown. */
    int column; /* In bytes from 1; 0 when unknown. */
    bool starts_statement;
    bool is_call;
} Instruction;

int engine_instruction_count(const Code *code);
Instruction engine_instruction(const Code *code, int position);
const char *engine_callee(const Code *code, int position); /* Of a call. May be NULL. */
void engine_disassemble(const Code *code, int position, char *text, size_t capacity);
void engine_arm_position(Code *code, int position, bool armed);

#endif
