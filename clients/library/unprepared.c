#include "library/unprepared.h"

#include <time.h>

#include "library/parts.h"
#include "platform/injection.h"
#include "stacks/frames.h"
#include "stacks/states.h"

enum {
    NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
    MILLISECONDS_PER_SECOND = 1000,
    /* Milliseconds: the wait after the first visit, which doubles with each. */
    FIRST_WAIT = 10,
    /* A program that has reached no safe point by then is stuck. Loading may take longer. */
    SAFE_POINT_LIMIT = 3000,
    /* The first visits rely on one search of the heap. Later ones look for new coroutines. */
    VISITS_WITH_FIRST_SEARCH = 2,
};

typedef struct AttachAttempt {
    int pid;
    RemoteProcess process;
    Injection *injection;
    int visit_count;
    bool is_answered;
    bool is_crowded;         /* The last visit had no room for every state. */
    ARRAY(uint64_t) reached; /* The main coroutines of the states that have been told to join. */
    char reason[REFUSAL_CAPACITY];
} AttachAttempt;

/* Our VM, if it is there, has taken the place of any other. */
static const KnownLua *choose_lua(const KnownLuas *luas) {
    for (size_t index = 0; index < luas->count; index++) {
        if (luas->items[index].layout.family == FAMILY_MOONSTEP && luas->items[index].has_layout) {
            return &luas->items[index];
        }
    }
    return luas->count == 1 ? &luas->items[0] : NULL;
}

bool unprepared_find_lua(int pid, Text *name) {
    KnownLuas luas = {0};
    luas_find_exported(pid, &luas);
    const KnownLua *lua = choose_lua(&luas);
    bool is_found = lua && lua->has_layout;
    text_append_string(name, is_found ? lua->name : "");
    ARRAY_FREE(&luas);
    return is_found;
}

/* ---- What to do while every thread is stopped ---- */

static bool has_function(const RemoteState *state, const char *table, const char *name) {
    RemoteValue globals = remote_field(state, remote_modules(state), "_G");
    return remote_is_function(remote_field(state, remote_field(state, globals, table), name));
}

/* The hosts of entry/idle.h have their state at rest while they wait for events, so it can join at
 * once. nginx and Neovim run it on their main thread. Gives that thread, or NULL. */
static StoppedThread *find_idle_thread(Injection *injection, const RemoteState *state,
                                       const RemoteFrame *innermost, StoppedThread *owner) {
    StoppedThread *thread = innermost ? owner : injection_main_thread(injection);
    if ((innermost && innermost->function.prototype) ||
        injection_place(injection, thread) != PLACE_WAITING_FOR_EVENTS) {
        return NULL;
    }
    bool is_known = has_function(state, "vim", "schedule");
    if (innermost) {
        RemoteValue luv = remote_field(state, remote_modules(state), "luv");
        is_known |= remote_field(state, luv, "run").payload == innermost->value.payload;
    } else {
        is_known |= has_function(state, "ngx", "sleep");
    }
    return is_known ? thread : NULL;
}

static bool is_reached(const AttachAttempt *attempt, const RemoteState *state) {
    for (size_t index = 0; index < attempt->reached.count; index++) {
        if (attempt->reached.items[index] == state->main_thread) {
            return true;
        }
    }
    return false;
}

/* Until one state has answered, each visit sets the hooks again, for the newer coroutines. */
static bool needs_visit(const AttachAttempt *attempt, const RemoteState *state) {
    bool sets_again = !attempt->is_answered && !attempt->is_crowded;
    return state->lua == choose_lua(&attempt->process.luas) &&
           (sets_again || !is_reached(attempt, state)) && remote_state_is_open(state);
}

/* Each running coroutine gets the hook, since any of them may be the next to go on. New ones
 * inherit it from the main one. On LuaJIT that has the only hook. */
static bool set_hooks(Injection *injection, const RemoteState *state, const RemoteFrames *frames,
                      StoppedThread *owner) {
    bool has_room = injection_set_hook(injection, owner, state->main_thread);
    bool has_one_hook = remote_layout(state)->family == FAMILY_LUAJIT;
    for (size_t index = 0; index < frames->list.count && !has_one_hook; index++) {
        const RemoteFrame *frame = &frames->list.items[index];
        if (frame->thread != state->main_thread &&
            (index == 0 || frame->thread != frame[-1].thread)) {
            has_room &= injection_set_hook(injection, owner, frame->thread);
        }
    }
    return has_room;
}

/* Gives whether the visit has room for it. `compiled` gets its thread if that is in LuaJIT's
 * compiled code, where no hook fires. */
static bool plan_for_state(Injection *injection, const RemoteState *state,
                           const RemoteFrames *frames, StoppedThread **compiled) {
    const RemoteFrame *innermost = frames->list.count > 0 ? &frames->list.items[0] : NULL;
    uint64_t coroutine = innermost ? innermost->thread : state->main_thread;
    uint64_t catch_point = remote_word(state, coroutine, remote_layout(state)->thread.catch_point);
    StoppedThread *owner = injection_stack_owner(injection, catch_point);
    StoppedThread *idle = find_idle_thread(injection, state, innermost, owner);
    if (idle) {
        return injection_load(injection, idle, coroutine);
    }
    if (innermost && innermost->is_compiled &&
        injection_place(injection, owner) == PLACE_GENERATED_CODE) {
        *compiled = owner;
    }
    return set_hooks(injection, state, frames, owner);
}

/* If no hook has fired since the first visit, the server starts without a state. */
static void plan(void *context) {
    AttachAttempt *attempt = context;
    remote_process_review(&attempt->process);
    RemoteFrames frames = {0};
    StoppedThread *compiled = NULL;
    bool is_crowded = false;
    for (size_t index = 0; index < attempt->process.states.count; index++) {
        const RemoteState *state = &attempt->process.states.items[index];
        if (!needs_visit(attempt, state)) {
            continue;
        }
        bool is_read = frames_read(state, &frames);
        frames.list.count = is_read ? frames.list.count : 0;
        /* In the middle of a call or a return, it is not known which thread is running it. */
        bool is_planned = is_read && !frames.lacks_newer
                              ? plan_for_state(attempt->injection, state, &frames, &compiled)
                              : set_hooks(attempt->injection, state, &frames, NULL);
        is_crowded |= !is_planned;
        if (is_planned && !is_reached(attempt, state)) {
            (void)ARRAY_PUSH(&attempt->reached, state->main_thread);
        }
    }
    ARRAY_FREE(&frames.list);
    attempt->is_crowded = is_crowded;
    if (attempt->visit_count > 0 && !attempt->is_answered) {
        StoppedThread *loader = compiled ? compiled : injection_waiting_thread(attempt->injection);
        if (loader) {
            injection_load(attempt->injection, loader, 0);
        }
    }
}

/* ---- The attempt ---- */

static bool fail(AttachAttempt *attempt, const char *reason) {
    snprintf(attempt->reason, sizeof attempt->reason, "%s", reason);
    return false;
}

static bool provide_module(AttachAttempt *attempt, const RemoteState *state) {
    if (injection_has_module(attempt->injection)) {
        return true;
    }
    if (remote_field(state, remote_modules(state), "moonstep").kind != KIND_NIL) {
        return fail(attempt, "it has a moonstep of its own that is older or is linked in, and "
                             "that listens only when the program calls listen");
    }
    Text path = {0};
    bool is_provided = parts_find_module(remote_layout(state)->minor_version, &path);
    if (is_provided) {
        is_provided = injection_provide_module(attempt->injection, path.bytes, attempt->reason);
    } else {
        snprintf(attempt->reason, sizeof attempt->reason,
                 "the module for %s is not installed at %s", state->lua->name, text_string(&path));
    }
    text_free(&path);
    return is_provided;
}

static uint64_t now(void) {
    return uv_hrtime() / NANOSECONDS_PER_MILLISECOND;
}

/* Once the module runs, a search would also find its scratch states. */
static bool visit(AttachAttempt *attempt, AttachRequest request) {
    if (attempt->visit_count >= VISITS_WITH_FIRST_SEARCH && !attempt->is_answered) {
        remote_process_close(&attempt->process);
        remote_process_open(&attempt->process, attempt->pid);
    }
    size_t reached_count = attempt->reached.count;
    VisitOutcome outcome =
        attempt->process.states.count == 0
            ? VISIT_INCOMPLETE
            : injection_visit(attempt->injection, request, plan, attempt, attempt->reason);
    if (outcome != VISIT_COMPLETE) {
        attempt->reached.count = reached_count;
    }
    attempt->visit_count++;
    return outcome != VISIT_FAILED;
}

static bool await_answer(AttachAttempt *attempt, AttachRequest request, int64_t timeout,
                         AttachAnswer *answer) {
    uint64_t start = now();
    for (uint64_t next_visit = start;; uv_sleep(1)) {
        InjectionState state = injection_poll(attempt->injection, answer, attempt->reason);
        int64_t waited = (int64_t)(now() - start);
        if (state == INJECTION_ANSWERED || state == INJECTION_FAILED) {
            return state == INJECTION_ANSWERED;
        }
        if (state == INJECTION_LOADING && waited > timeout) {
            return fail(attempt, "it has not finished loading the debugger");
        }
        if (state == INJECTION_WAITING && (waited > timeout || waited > SAFE_POINT_LIMIT)) {
            return fail(attempt,
                        "it has reached no safe point, since it neither runs Lua nor waits");
        }
        if (state == INJECTION_WAITING && now() >= next_visit) {
            if (!visit(attempt, request)) {
                return false;
            }
            next_visit = now() + ((uint64_t)FIRST_WAIT << (attempt->visit_count - 1));
        }
    }
}

static bool has_unreached_state(AttachAttempt *attempt) {
    remote_process_review(&attempt->process);
    for (size_t index = 0; index < attempt->process.states.count; index++) {
        if (needs_visit(attempt, &attempt->process.states.items[index])) {
            return true;
        }
    }
    return false;
}

/* The first state to join has answered for the process. Gives NULL, or why another will not join.
 */
static const char *reach_other_states(AttachAttempt *attempt, AttachRequest request) {
    attempt->is_answered = true;
    uint64_t deadline = now() + SAFE_POINT_LIMIT;
    for (uint64_t wait = 1; now() < deadline; wait += wait < FIRST_WAIT) {
        if (has_unreached_state(attempt)) {
            if (!visit(attempt, request)) {
                break;
            }
        } else if (injection_hook_progress(attempt->injection) != HOOKS_PENDING) {
            return injection_hook_progress(attempt->injection) == HOOKS_DECLINED
                       ? "the program has hooks of two kinds, and only one can be shared"
                       : NULL;
        }
        uv_sleep((unsigned)wait);
    }
    return "its threads could not be made to set every hook";
}

static const RemoteState *find_state(AttachAttempt *attempt) {
    const RemoteProcess *process = &attempt->process;
    if (process->exported_count == 0) {
        snprintf(attempt->reason, sizeof attempt->reason,
                 "it has %s, but does not export the API that the debugger needs",
                 process->states.items[0].lua->name);
        return NULL;
    }
    const KnownLua *lua = choose_lua(&process->luas);
    for (size_t index = 0; index < process->states.count; index++) {
        if (process->states.items[index].lua == lua) {
            return &process->states.items[index];
        }
    }
    fail(attempt, "it has more than one Lua, and the debugger could be bound to the wrong one");
    return NULL;
}

static bool inject(AttachAttempt *attempt, int64_t timeout, ServerRecord *server) {
    const RemoteState *state = find_state(attempt);
    if (!state || !(attempt->injection = injection_open(attempt->pid, attempt->reason))) {
        return false;
    }
    AttachRequest request = {
        .number = uv_hrtime(),
        .deadline = time(NULL) + timeout / MILLISECONDS_PER_SECOND + 2,
        .global_offset = remote_layout(state)->thread.global,
        .main_distance = remote_layout(state)->global.main_pointer
                             ? 0
                             : (int32_t)(state->main_thread - state->global),
    };
    AttachAnswer answer;
    bool is_answered =
        provide_module(attempt, state) && await_answer(attempt, request, timeout, &answer);
    if (is_answered) {
        *server = (ServerRecord){.pid = attempt->pid,
                                 .address = {.port = answer.port, .pid = attempt->pid},
                                 .needs_token = answer.needs_token != 0};
        process_read_string(attempt->pid, answer.host, server->address.host, ADDRESS_HOST_CAPACITY);
        server->omission = reach_other_states(attempt, request);
    }
    injection_close(attempt->injection);
    return is_answered;
}

bool unprepared_start_server(int pid, int64_t timeout, ServerRecord *server, Text *error) {
    AttachAttempt attempt = {.pid = pid};
    int status = remote_process_open(&attempt.process, pid);
    bool is_started = false;
    if (status < 0) {
        process_explain_refusal(pid, status, attempt.reason);
        text_format(error, "cannot attach to process %d: %s", pid, attempt.reason);
    } else if (attempt.process.states.count == 0) {
        remote_process_explain_absence(&attempt.process, pid, error);
    } else if (!(is_started = inject(&attempt, timeout, server))) {
        text_format(error,
                    "cannot attach to process %d: %s. `moonstep-cli stack --pid %d` shows "
                    "where it is",
                    pid, attempt.reason, pid);
    }
    ARRAY_FREE(&attempt.reached);
    remote_process_close(&attempt.process);
    return is_started;
}

bool unprepared_has_state(int pid) {
    RemoteProcess process;
    bool has_one = remote_process_open(&process, pid) == 0 && process.states.count > 0;
    remote_process_close(&process);
    return has_one;
}
