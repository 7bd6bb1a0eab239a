/* The native engine: the debugger's events on our own VM, from its probe. */
#include <stdatomic.h>
#include <string.h>

#include "engine/base.h"
#include "engine/callbacks.h"
#include "engine/fingerprints.h"
#include "engine/loaded_files.h"
#include "engine/output.h"
#include "moonstep_probe.h"
#include "moonstep_rewind.h"

/* It is muted exactly while an event is being delivered, and follows at most one coroutine. */
struct Engine {
    EngineBase base;
    bool is_muted;         /* The debugger is at work, and its events are not the program's. */
    bool missed_interrupt; /* One came meanwhile. */
    bool is_watching;      /* Each load is added to the index. It never goes back to false. */
    bool ignores_loads;    /* During engine_load_unseen. */
    unsigned selected;     /* As given to engine_select. */
    unsigned injected;     /* The kinds of the event that PROBE_INJECTED stands for. */
    lua_State *followed;
    int followed_depth;
    lua_State *calling;      /* The coroutine of engine_call, or NULL. */
    bool has_callbacks;      /* The host has a loop that its code could turn. */
    CallbackWatch callbacks; /* During engine_call. */
};

bool engine_may_have(EngineFeature feature) {
    (void)feature;
    return true;
}

/* ---- The index of code ---- */

static int collect_dump(lua_State *thread, const void *bytes, size_t length, void *dump) {
    (void)thread;
    text_append(dump, bytes, length);
    return ((Text *)dump)->failed;
}

static void add_fingerprint(const Engine *engine, Fingerprints *prints, const ProbeCode *body,
                            bool with_inner) {
    Text dump = {0};
    if (probe_code_dump(engine->base.main_thread, body, collect_dump, &dump) == 0) {
        Fingerprints tree = fingerprints_of_dump(&dump);
        for (size_t index = 0; index < tree.count; index++) {
            if (with_inner || index == tree.count - 1) {
                (void)ARRAY_PUSH(prints, tree.items[index]);
            }
        }
        ARRAY_FREE(&tree);
    }
    text_free(&dump);
}

static Unit *create_unit(Engine *engine, ProbeCode **bodies, size_t count, bool just_loaded) {
    ProbeCodeInfo info = probe_code_info(bodies[0]);
    size_t length = 0;
    const char *text = just_loaded ? probe_loaded_text(engine->base.main_thread, &length) : NULL;
    /* Bytecode has no text, and the name of a file that may have changed since it was compiled. */
    bool is_compared = !just_loaded || (!text && info.has_lines);
    Fingerprints prints = {0};
    for (size_t index = 0; is_compared && index < count; index++) {
        add_fingerprint(engine, &prints, bodies[index], just_loaded);
    }
    ChunkDescription description = {
        .name = info.source,
        .name_length = info.source_length,
        .text = text,
        .text_length = length,
        .just_loaded = just_loaded,
        .is_tracked = just_loaded,
        .stripped = !info.has_lines,
        .fingerprints = prints.items,
        .fingerprint_count = prints.count,
    };
    Unit *unit = unit_create(&engine->base, &description);
    ARRAY_FREE(&prints);
    return unit;
}

static void label_tree(Unit *unit, ProbeCode *body) {
    ProbeCodeInfo info = probe_code_info(body);
    if (!probe_label(body)) {
        Code *code = code_create(unit, info.first_line, info.last_line, body);
        if (code) {
            code->first_site = code_issue_sites(info.instruction_count);
        }
        probe_set_label(body, code);
    }
    for (int index = 0; index < info.child_count; index++) {
        label_tree(unit, probe_code_child(body, index));
    }
}

/* `bodies` are functions of one chunk. */
static void learn(Engine *engine, ProbeCode **bodies, size_t count, bool just_loaded) {
    Unit *unit = create_unit(engine, bodies, count, just_loaded);
    for (size_t index = 0; unit && index < count; index++) {
        label_tree(unit, bodies[index]);
    }
    if (unit && !unit_destroy_if_empty(unit)) {
        unit_announce(unit);
    }
}

static Code *find_or_learn(Engine *engine, ProbeCode *body) {
    if (body && !probe_label(body)) {
        learn(engine, &body, 1, false);
    }
    return body ? probe_label(body) : NULL;
}

/* What the debugger loads for its own use is not the program's, unless it is a file. */
static void on_load(Engine *engine, lua_State *thread) {
    ProbeCode *body = probe_function_code(thread, -1);
    if (body && !engine->ignores_loads &&
        (!engine->is_muted || probe_code_info(body).source[0] == '@')) {
        learn(engine, &body, 1, true);
    }
}

static void on_release(void *context, ProbeCode *body, void *label) {
    (void)context;
    (void)body;
    code_destroy(label);
}

typedef ARRAY(ProbeCode *) Bodies;

static void gather_body(void *bodies, ProbeCode *body) {
    if (!probe_label(body)) {
        (void)ARRAY_PUSH((Bodies *)bodies, body);
    }
}

static int compare_chunks(const void *first, const void *second) {
    unsigned long one = probe_code_info(*(ProbeCode *const *)first).chunk;
    unsigned long other = probe_code_info(*(ProbeCode *const *)second).chunk;
    return (one > other) - (one < other);
}

/* Once begun, watching never ends: it costs nothing, and the index cannot go out of date. */
bool engine_survey_code(Engine *engine) {
    if (engine->is_watching) {
        return true;
    }
    engine->is_watching = true;
    engine_select(engine, engine->selected);
    Bodies bodies = {0};
    probe_each_code(engine->base.main_thread, gather_body, &bodies);
    if (bodies.count > 0) {
        qsort(bodies.items, bodies.count, sizeof(ProbeCode *), compare_chunks);
    }
    for (size_t first = 0, end = 1; first < bodies.count; end++) {
        if (end == bodies.count || compare_chunks(&bodies.items[first], &bodies.items[end]) != 0) {
            learn(engine, &bodies.items[first], end - first, false);
            first = end;
        }
    }
    ARRAY_FREE(&bodies);
    loaded_files_add_modules(&engine->base, engine->base.spare_thread);
    return true;
}

void engine_watch_code(Engine *engine, bool watching) {
    if (watching) {
        engine_survey_code(engine);
    }
}

Code *engine_function_code(Engine *engine, lua_State *thread, int index) {
    return find_or_learn(engine, probe_function_code(thread, index));
}

const Chunk *engine_known_chunk(const Engine *engine, lua_State *thread, int level) {
    (void)engine;
    int position;
    int line;
    const ProbeCode *body = level < 0 ? probe_function_code(thread, -1)
                                      : probe_frame_code(thread, level, &position, &line);
    const Code *code = body ? probe_label(body) : NULL;
    return code ? code->unit->chunk : NULL;
}

const void *engine_code_address(const Engine *engine, lua_State *thread) {
    (void)engine;
    return probe_function_code(thread, -1);
}

int engine_load_unseen(Engine *engine, lua_State *thread, const char *text, size_t length,
                       const char *chunk_name) {
    engine->ignores_loads = true;
    int status = compat_load_text(thread, text, length, chunk_name);
    engine->ignores_loads = false;
    return status;
}

Unit *engine_adopt_code(Engine *engine, lua_State *thread, const ChunkDescription *description) {
    Unit *unit = unit_create(&engine->base, description);
    if (unit) {
        label_tree(unit, probe_function_code(thread, -1));
    }
    return unit && !unit_destroy_if_empty(unit) ? unit : NULL;
}

CodePlace engine_place(Engine *engine, lua_State *thread, int level) {
    CodePlace place = {.position = -1};
    place.code =
        find_or_learn(engine, probe_frame_code(thread, level, &place.position, &place.line));
    place.line = place.code && place.line > 0 ? place.line : 0;
    place.site = place.code ? place.code->first_site + (uint64_t)place.position : 0;
    return place;
}

int engine_instruction_count(const Code *code) {
    return probe_code_info(code->body).instruction_count;
}

Instruction engine_instruction(const Code *code, int position) {
    ProbeInstruction instruction = probe_instruction(code->body, position);
    return (Instruction){instruction.line, instruction.column, instruction.starts_statement,
                         instruction.is_call};
}

const char *engine_callee(const Code *code, int position) {
    return probe_callee(code->body, position);
}

void engine_disassemble(const Code *code, int position, char *text, size_t capacity) {
    probe_disassemble(code->body, position, text, capacity);
}

void engine_list_lines(Code *code) {
    for (int position = 0; position < engine_instruction_count(code); position++) {
        code_add_line(code, probe_instruction(code->body, position).line);
    }
}

void engine_arm_line(Engine *engine, Code *code, int line, bool armed) {
    (void)engine;
    probe_arm_line(code->body, line, armed);
}

void engine_arm_entry(Engine *engine, Code *code, bool armed) {
    (void)engine;
    probe_arm_entry(code->body, armed);
}

void engine_arm_first_iteration(Engine *engine, Code *code, const CodeLoop *loop, bool armed) {
    (void)engine;
    probe_arm_position(code->body, loop->body, armed);
}

bool engine_reports_first_iterations(const Engine *engine) {
    (void)engine;
    return true;
}

void engine_arm_position(Code *code, int position, bool armed) {
    probe_arm_position(code->body, position, armed);
}

/* ---- Events ---- */

/* Moves one bit of a set of events to where the other side has it. */
static inline unsigned convert(unsigned events, unsigned from, unsigned to) {
    return events & from ? to : 0;
}

static unsigned to_probe(unsigned kinds) {
    return convert(kinds, EVENT_TAIL_CALL, PROBE_TAIL_CALL) |
           convert(kinds, EVENT_RETURN, PROBE_RETURN) | convert(kinds, EVENT_LINE, PROBE_LINE) |
           convert(kinds, EVENT_INSTRUCTION, PROBE_INSTRUCTION) |
           convert(kinds, EVENT_ERROR, PROBE_ERROR);
}

static unsigned from_probe(unsigned events) {
    return convert(events, PROBE_CALL | PROBE_TAIL_CALL, EVENT_ENTRY) |
           convert(events, PROBE_RETURN, EVENT_RETURN) | convert(events, PROBE_LINE, EVENT_LINE) |
           convert(events, PROBE_INSTRUCTION, EVENT_INSTRUCTION) |
           convert(events, PROBE_ARMED_LINE, EVENT_ARMED_LINE) |
           convert(events, PROBE_ARMED_POSITION, EVENT_ARMED_POSITION) |
           convert(events, PROBE_INTERRUPT, EVENT_INTERRUPT) |
           convert(events, PROBE_ERROR, EVENT_ERROR) | convert(events, PROBE_WATCH, EVENT_WATCH) |
           convert(events, PROBE_REDIRECTED, EVENT_REDIRECTED);
}

void engine_select(Engine *engine, unsigned kinds) {
    engine->selected = kinds;
    probe_select(engine->base.main_thread,
                 to_probe(kinds) | (engine->is_watching ? PROBE_LOAD : 0));
}

void engine_follow(Engine *engine, lua_State *thread, unsigned kinds, int depth) {
    engine->followed = kinds ? thread : NULL;
    engine->followed_depth = depth;
    probe_follow(kinds ? thread : engine->base.main_thread,
                 kinds ? to_probe(kinds) | PROBE_SUSPEND : 0, depth);
}

static void deliver(Engine *engine, const Event *event) {
    assert(!engine->is_muted);
    engine->is_muted = true;
    engine->base.callbacks->event(engine->base.context, event);
    engine->is_muted = false;
    if (engine->missed_interrupt) {
        engine->missed_interrupt = false;
        engine_interrupt(engine);
    }
}

void engine_inject(Engine *engine, lua_State *thread, unsigned kinds) {
    if (!engine->is_muted) {
        engine->injected = kinds;
        probe_inject(thread, kinds & EVENT_BREAK);
    }
}

/* The VM itself keeps a debugger's allocations apart. */
void engine_begin_request(Engine *engine) {
    (void)engine;
}

/* The VM collects when an allocation fails. */
void engine_reclaim(Engine *engine, bool has_run_out) {
    (void)engine;
    (void)has_run_out;
}

static void on_nested_interrupt(void *context, lua_State *thread) {
    Engine *engine = context;
    engine->missed_interrupt = true;
    const char *reason = engine->base.callbacks->interruption(engine->base.context);
    if (reason) {
        engine_interrupt(engine); /* In case the code catches this, or it must wait. */
    }
    if (reason && !callbacks_must_wait(&engine->callbacks, thread)) {
        lua_pushstring(thread, reason);
        lua_error(thread);
    }
}

static void on_output(void *context, lua_State *thread, FILE *stream, const char *bytes,
                      size_t length) {
    const Engine *engine = context;
    output_mirror(&engine->base, thread, stream, bytes, length);
}

static void on_event(void *context, lua_State *thread, unsigned events) {
    Engine *engine = context;
    if (events & PROBE_LOAD) {
        on_load(engine, thread);
        return;
    }
    if (events & PROBE_INJECTED) {
        deliver(engine, &(Event){engine->injected, thread, NULL});
        return;
    }
    /* A false condition takes the first way, and pays for each instruction of the other. */
    unsigned kinds = events == PROBE_ARMED_LINE ? EVENT_ARMED_LINE : from_probe(events);
    if (kinds & EVENT_INTERRUPT) {
        /* It may arm the very instruction at which it has come. */
        kinds |= EVENT_ARMED_POSITION | convert(events, PROBE_LINE, EVENT_ARMED_LINE);
    }
    if (thread == engine->followed) {
        bool is_shallow = probe_depth(thread) <= engine->followed_depth;
        kinds |= convert(is_shallow ? events : 0, PROBE_TAIL_CALL, EVENT_TAIL_CALL);
        kinds |=
            convert(lua_status(thread) == LUA_YIELD ? 0 : events, PROBE_SUSPEND, EVENT_FINISHED);
    }
    lua_Debug frame;
    if (kinds) {
        deliver(engine, &(Event){kinds, thread, lua_getstack(thread, 0, &frame) ? &frame : NULL});
    }
}

void engine_interrupt(Engine *engine) {
    probe_interrupt(engine->base.main_thread);
}

/* The probe is apart from the hook. */
void engine_disregard_hook(uintptr_t hook) {
    (void)hook;
}

const char *engine_interrupt_obstacle(const Engine *engine) {
    (void)engine;
    return NULL;
}

/* The probe is apart from the program's hook. */
bool engine_needs_hook_checks(const Engine *engine) {
    (void)engine;
    return false;
}

bool engine_check_hooks(Engine *engine) {
    return engine_needs_hook_checks(engine);
}

bool engine_take_hook_loss(Engine *engine) {
    return engine_needs_hook_checks(engine);
}

/* ---- Running code ---- */

bool engine_can_call_on(const Engine *engine, lua_State *thread) {
    (void)engine;
    return lua_status(thread) == LUA_OK && !probe_past_thread(thread);
}

int engine_call(Engine *engine, lua_State *thread, int argument_count, CallKind kind) {
    if (kind == CALL_CHUNK) {
        engine->has_callbacks = callbacks_prepare(engine->base.spare_thread);
    }
    if (engine->has_callbacks) {
        engine->callbacks = callbacks_watch(thread, engine->base.main_thread);
    }
    engine->calling = thread;
    int status = lua_pcall(thread, argument_count, kind == CALL_CHUNK ? LUA_MULTRET : 1, 0);
    engine->calling = NULL;
    callbacks_end_watch(&engine->callbacks);
    return status;
}

CallbackWatch *engine_callback_watch(Engine *engine) {
    return engine->callbacks.thread ? &engine->callbacks : NULL;
}

/* No older frame can be luv's, so the watch may cover them all. */
void engine_notice_luv(Engine *engine) {
    engine->has_callbacks = true;
    if (!engine->callbacks.thread) {
        engine->callbacks =
            (CallbackWatch){engine->calling, .main_thread = engine->base.main_thread};
    }
}

static bool is_called_by_hook(lua_State *thread) {
    lua_Debug frame;
    return lua_gethook(thread) && lua_getstack(thread, 1, &frame) &&
           lua_getinfo(thread, "n", &frame) && strcmp(frame.namewhat, "hook") == 0;
}

/* No finalizer runs during an event, and lua_gc refuses every request from one. */
bool engine_is_out_of_reach(Engine *engine, lua_State *thread) {
    return !engine->is_muted && (lua_gc(thread, LUA_GCISRUNNING) < 0 || is_called_by_hook(thread));
}

bool engine_is_in_callback(const Engine *engine) {
    (void)engine;
    return false;
}

/* A hook has no argument of its own. */
static _Thread_local Observer current_observer;

static void hook_observed(lua_State *thread, lua_Debug *event) {
    const char *reason = current_observer.observe(current_observer.context, thread, event);
    if (reason) {
        lua_pushstring(thread, reason);
        lua_error(thread);
    }
}

int engine_call_observed(Engine *engine, lua_State *thread, int argument_count, Observer observer) {
    (void)engine;
    current_observer = observer;
    lua_sethook(thread, hook_observed, LUA_MASKCALL | LUA_MASKCOUNT, 1);
    probe_mark_new_objects(thread, true);
    int status = observer.is_outside_allowance ? probe_call_uncollected(thread, argument_count)
                                               : lua_pcall(thread, argument_count, LUA_MULTRET, 0);
    probe_mark_new_objects(thread, false);
    lua_sethook(thread, NULL, 0, 0);
    return status;
}

int engine_observed_position(const Engine *engine, lua_State *thread, const lua_Debug *event) {
    (void)engine;
    (void)event;
    int position = -1;
    int line;
    /* A running frame may keep older code than a dump of its function shows. */
    bool is_current =
        probe_frame_code(thread, 0, &position, &line) == probe_function_code(thread, -1);
    return is_current ? position : -1;
}

bool engine_is_new(const Engine *engine, const void *object) {
    (void)engine;
    return probe_is_marked_new(object);
}

/* ---- Lifetime ---- */

static void on_close(void *context, lua_State *main_thread) {
    Engine *engine = context;
    CodeIndex *units = &engine->base.units;
    probe_install(main_thread, &(Probe){0});
    while (units->count > 0) {
        code_destroy(units->items[0]->codes.items[0]);
    }
    engine->base.callbacks->closing(engine->base.context, main_thread);
    ARRAY_FREE(units);
    free(engine);
}

Engine *engine_open(const EngineSetup *setup, lua_State *thread) {
    Engine *engine = calloc(1, sizeof *engine);
    if (engine) {
        engine->base = engine_base_create(setup, FEATURE_ERRORS | FEATURE_INSTRUCTIONS |
                                                     FEATURE_FREE_LOADS | FEATURE_REWIND);
        compat_push_thread(thread, setup->spare_thread);
        probe_exempt(thread, -1);
        lua_pop(thread, 1);
        probe_install(thread, &(Probe){
                                  .event = on_event,
                                  .nested_interrupt = on_nested_interrupt,
                                  .release = on_release,
                                  .output = on_output,
                                  .close = on_close,
                                  .context = engine,
                              });
    }
    return engine;
}

bool engine_push_wrapped(lua_State *thread) {
    (void)thread;
    return false;
}

void engine_before_fork(void) {
}

void engine_after_fork(bool is_child) {
    (void)is_child;
}

/* ---- Coroutines ---- */

int engine_depth(lua_State *thread) {
    return probe_depth(thread);
}

lua_State *engine_resumer(Engine *engine, lua_State *thread) {
    (void)engine;
    return probe_resumer(thread);
}

bool engine_is_past(lua_State *thread) {
    return probe_past_thread(thread) != NULL;
}

Protection engine_protection(const Engine *engine, lua_State *thread) {
    (void)engine;
    int depth = engine_depth(thread);
    for (int level = 0; level < depth; level++) {
        ProbeCatcher catcher = probe_catcher(thread, level);
        if (catcher == PROBE_LUA_PCALL) {
            return (Protection){CATCHER_PCALL, level};
        }
        if (catcher == PROBE_C_PCALL || catcher == PROBE_FINALIZING) {
            return (Protection){CATCHER_HOST, level};
        }
    }
    return (Protection){probe_is_protected(thread) ? CATCHER_NONE : CATCHER_EXIT, 0};
}

Catcher engine_resumption(lua_State *thread) {
    ProbeCatcher catcher = probe_catcher(thread, 0);
    if (catcher == PROBE_LUA_WRAP) {
        return CATCHER_WRAP;
    }
    return catcher == PROBE_LUA_RESUME ? CATCHER_RESUME : CATCHER_NONE;
}

lua_State *engine_suspended_resumer(lua_State *thread) {
    (void)thread;
    return NULL;
}

typedef struct Gathering {
    const EngineBase *base;
    lua_State *thread;
    int count;
    int capacity;
} Gathering;

/* The table has its size before it is filled, since a visitor must not allocate. */
static void gather_coroutine(void *context, lua_State *coroutine) {
    Gathering *gathering = context;
    if (coroutine == gathering->thread || coroutine == gathering->base->main_thread ||
        coroutine == compat_main_thread(gathering->thread) || /* Another, in a snapshot. */
        coroutine == gathering->base->spare_thread) {
        return;
    }
    if (++gathering->count <= gathering->capacity) {
        compat_push_thread(gathering->thread, coroutine);
        lua_rawseti(gathering->thread, -2, gathering->count);
    }
}

void engine_push_coroutines(Engine *engine, lua_State *thread) {
    Gathering counting = {&engine->base, thread, 0, 0};
    probe_each_thread(thread, gather_coroutine, &counting);
    lua_createtable(thread, counting.count, 0);
    probe_each_thread(thread, gather_coroutine,
                      &(Gathering){&engine->base, thread, 0, counting.count});
}
