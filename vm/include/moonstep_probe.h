/* The probe: the VM's second hook slot, which belongs to a debugger.
 *
 * It works beside lua_sethook and is invisible to the program. A debugger narrows its events to
 * chosen lines, instructions and frames, and a place that is not armed costs nothing.
 *
 * Only the OS thread that is running the state may call these functions, except probe_interrupt.
 * None of them runs Lua code, collects garbage or raises an error.
 */
#ifndef MOONSTEP_PROBE_H
#define MOONSTEP_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "lua.h"

/* The compiled body of a Lua function, shared by all its closures. A position is the zero-based
 * index of one of its Lua 5.4 instructions. */
typedef struct Prototype ProbeCode;

/* Events are bits. Those that happen before one instruction arrive together, in one call. */
enum {
    PROBE_CALL = 1 << 0,           /* Level 0 has just been entered. */
    PROBE_TAIL_CALL = 1 << 1,      /* The same, and it replaced its caller. */
    PROBE_RETURN = 1 << 2,         /* Level 0 is returning; lua_getinfo "r" finds the values. */
    PROBE_LINE = 1 << 3,           /* Exactly when a line hook would run. */
    PROBE_INSTRUCTION = 1 << 4,    /* Before every instruction. */
    PROBE_ARMED_LINE = 1 << 5,     /* A line event on a line given to probe_arm_line. */
    PROBE_ARMED_POSITION = 1 << 6, /* Before an instruction given to probe_arm_position. */
    PROBE_INTERRUPT = 1 << 7,      /* Soon after probe_interrupt; with PROBE_LINE if one starts. */
    PROBE_ERROR = 1 << 8,          /* The error on top of the stack is about to unwind it. */
    PROBE_LOAD = 1 << 9,           /* lua_load has left a new chunk on top of the stack. */
    PROBE_SUSPEND = 1 << 10,       /* This coroutine has yielded, returned or failed. */
    PROBE_INJECTED = 1 << 11,      /* From probe_inject. */
    PROBE_WATCH = 1 << 12,         /* This and the next two belong to moonstep_rewind.h. */
    PROBE_REDIRECTED = 1 << 13,
    PROBE_HISTORY_END = 1 << 14,
};

typedef struct Probe {
    /* Runs like a hook: level 0 is the function that the event is about, and LUA_MINSTACK slots are
     * free. It may use the whole C API in protected mode, and must not raise or yield. Lua code
     * that it runs causes no events but PROBE_LOAD, and the program's hook on `thread` is off
     * meanwhile. For PROBE_SUSPEND, `thread` cannot run Lua code. */
    void (*event)(void *context, lua_State *thread, unsigned events);

    /* probe_interrupt arrived while `event` was running Lua code. It may raise an error there. */
    void (*nested_interrupt)(void *context, lua_State *thread);

    /* The C function at level 0 has written these bytes, as print, io.write and file:write report
     * them. NULL bytes end its call. It may read the stack, and must not change it. */
    void (*output)(void *context, lua_State *thread, FILE *stream, const char *bytes,
                   size_t length);

    /* Code with a label is being collected. It must not use the state. */
    void (*release)(void *context, ProbeCode *code, void *label);

    /* lua_close has run the finalizers and is about to free the state. It must not run Lua code. */
    void (*close)(void *context, lua_State *main_thread);

    void *context;
} Probe;

/* Copies `probe` into the state. NULL removes it, with every event, armed place and label. */
void probe_install(lua_State *thread, const Probe *probe);

/* Asks for PROBE_INTERRUPT in whichever coroutine is running. Safe from any OS thread and from a
 * signal handler, for as long as the state is open. */
void probe_interrupt(lua_State *main_thread);

/* Runs the event handler now, for a debugger that C code has called. `returns_next` says that the C
 * function at level 0 will then return at once. */
void probe_inject(lua_State *thread, bool returns_next);

/* During an event: lua_pcall for all results. However much it allocates, that brings no collection
 * nearer, now or later. */
int probe_call_uncollected(lua_State *thread, int argument_count);

/* Chooses the events that every coroutine of the state reports. Armed places and interrupts are
 * always reported. PROBE_ERROR, PROBE_LOAD and PROBE_SUSPEND do not slow it down. */
void probe_select(lua_State *thread, unsigned events);

/* Adds call, return, line or instruction events for the frames of one coroutine that are at most
 * `depth` deep. Deeper frames run at full speed. It may also add that coroutine's PROBE_SUSPEND. A
 * state follows one coroutine at a time, and keeps it alive; no events ends that. */
void probe_follow(lua_State *thread, unsigned events, int depth);

/* The number of frames on the coroutine's stack, in constant time, as lua_getstack is. */
int probe_depth(lua_State *thread);

/* The coroutine that resumed this one, or NULL. */
lua_State *probe_resumer(lua_State *thread);

typedef enum ProbeCatcher {
    PROBE_NOT_CATCHING,
    PROBE_C_PCALL,   /* Any other C function that is inside lua_pcall or lua_pcallk. */
    PROBE_LUA_PCALL, /* pcall or xpcall. */
    PROBE_LUA_RESUME,
    PROBE_LUA_WRAP,
    PROBE_FINALIZING, /* The collector has called a finalizer, whose error becomes a warning. */
} ProbeCatcher;

/* What the function at `level` would do with an error from above it. */
ProbeCatcher probe_catcher(lua_State *thread, int level);

/* False if an error raised now would end the process. A panic function other than that of
 * luaL_newstate, which follows, may jump to safety. */
bool probe_is_protected(lua_State *thread);
int probe_default_panic(lua_State *state);

/* During PROBE_LOAD: the text of the chunk, or NULL if it was binary. */
const char *probe_loaded_text(lua_State *thread, size_t *length);

/* For the libraries: passes what they write to the probe's `output`. */
void probe_report_output(lua_State *thread, FILE *stream, const char *bytes, size_t length);

/* Visit every coroutine, or every function's code, that the collector has not found dead. The
 * visitor must not allocate in the state. */
void probe_each_thread(lua_State *thread, void (*visit)(void *, lua_State *), void *context);
void probe_each_code(lua_State *thread, void (*visit)(void *, ProbeCode *), void *context);

/* The code of the value at `index`, or of the frame at `level` with its current position. NULL for
 * anything but a Lua function. The line is -1 when stripped. */
ProbeCode *probe_function_code(lua_State *thread, int index);
ProbeCode *probe_frame_code(lua_State *thread, int level, int *position, int *line);

typedef struct ProbeCodeInfo {
    const char *source; /* The chunk name, as lua_getinfo gives it. */
    size_t source_length;
    unsigned long chunk; /* The same for all functions of one lua_load, and never reused. */
    int first_line;      /* 0 for a main chunk. */
    int last_line;
    int instruction_count;
    int child_count;
    bool has_lines; /* False when stripped. */
} ProbeCodeInfo;

ProbeCodeInfo probe_code_info(const ProbeCode *code);
ProbeCode *probe_code_child(const ProbeCode *code, int index);

/* As lua_dump, for a code of that state. The writer must not raise, and nor does this. */
int probe_code_dump(lua_State *state, const ProbeCode *code, lua_Writer writer, void *context);

typedef struct ProbeInstruction {
    int line;   /* 0 when unknown, and for instructions that cause no line event. */
    int column; /* In bytes from 1; 0 when unknown. */
    bool starts_statement;
    bool is_call;
} ProbeInstruction;

ProbeInstruction probe_instruction(const ProbeCode *code, int position);

/* For a call, the name that an error message would use, or NULL. It reads the code before it. */
const char *probe_callee(const ProbeCode *code, int position);

/* Writes one instruction as text, with its constants and names. */
void probe_disassemble(const ProbeCode *code, int position, char *text, size_t capacity);

/* One pointer of the debugger's own on each code. It does not keep the code alive. */
void probe_set_label(ProbeCode *code, void *label);
void *probe_label(const ProbeCode *code);

/* Arm or disarm a place in this code, not in its children. It holds in every coroutine, and in
 * frames that are already running. probe_arm_line says whether the line has code here. */
bool probe_arm_line(ProbeCode *code, int line, bool armed);
void probe_arm_position(ProbeCode *code, int position, bool armed);

/* Asks for PROBE_CALL or PROBE_TAIL_CALL whenever this code is entered. */
void probe_arm_entry(ProbeCode *code, bool armed);

/* Disarms every place in this code. */
void probe_disarm(ProbeCode *code);

/* Process-wide, for LD_PRELOAD and linked hosts: the program that links the VM defines this, and
 * lua_newstate calls it with each new state. */
void probe_state_created(lua_State *main_thread);

#endif
