/* Where `moonstep-cli attach --pid` enters a process that nobody prepared: see
 * platform/injection.h. Any thread of the host's may come here, and several at once. */
#include <stdio.h>
#include <time.h>

#include "engine/compat/hooks.h"
#include "entry/first_call.h"
#include "entry/idle.h"
#include "entry/module.h"
#include "entry/process.h"
#include "platform/imports.h"
#include "platform/injection.h"
#include "platform/libraries.h"
#include "platform/loop_thread.h"

static lua_State *find_main_thread(lua_State *thread, const volatile AttachRequest *request) {
    char *global = *(char **)((char *)thread + request->global_offset);
    return (lua_State *)(global + request->main_distance);
}

/* ---- A host that only resumes coroutines ---- */

/* It fits lua_resume of every version, since no argument is a float. */
typedef int ResumeFunction(lua_State *thread, uintptr_t second, uintptr_t third, uintptr_t fourth);

static ResumeFunction *_Atomic original_resume;
static const volatile AttachRequest *_Atomic lasting_request;

static int do_nothing(lua_State *thread) {
    (void)thread;
    return 0;
}

/* HAProxy gives each coroutine its own hook before it resumes it, and calls nothing on the main
 * one. So that one's hook would never fire without this call. */
static int resume_after_joining(lua_State *thread, uintptr_t second, uintptr_t third,
                                uintptr_t fourth) {
    const volatile AttachRequest *request = lasting_request;
    lua_State *main_thread = find_main_thread(thread, request);
    if ((uintptr_t)lua_gethook(main_thread) == request->hook && lua_status(main_thread) == LUA_OK &&
        lua_checkstack(main_thread, LUA_MINSTACK) &&
        compat_protect(main_thread, do_nothing, NULL) != LUA_OK) {
        lua_pop(main_thread, 1);
    }
    return original_resume(thread, second, third, fourth);
}

static void watch_resumes(const volatile AttachRequest *request) {
    AnyFunction original = imports_original("lua_resume");
    if (original && request->main_distance != 0) {
        original_resume = (ResumeFunction *)original;
        lasting_request = request;
        imports_replace_bound("lua_resume", original, (AnyFunction)resume_after_joining);
    }
}

/* ---- Joining ---- */

/* Lua 5.1 and LuaJIT recognise their main coroutine only when they are given it. */
static void introduce_main_thread(lua_State *thread, const volatile AttachRequest *request) {
    if (LUA_VERSION_NUM == 501) {
        lua_State *main_thread = find_main_thread(thread, request);
        if (lua_checkstack(main_thread, LUA_MINSTACK)) {
            compat_main_thread(main_thread);
        }
    }
}

static bool open_state(lua_State *thread, const volatile AttachRequest *request) {
    if (!lua_checkstack(thread, LUA_MINSTACK)) {
        return false;
    }
    compat_protect_frame(thread);
    if (target_of(thread)) {
        return true;
    }
    introduce_main_thread(thread, request);
    engine_disregard_hook(request->hook);
    if (!process_open_target(thread)) {
        return false;
    }
    module_provide(thread);
    return true;
}

/* The client reads the texts from this process's memory, so they are kept. The first thread to come
 * answers, and the server is there for the others by the time that a client connects. */
static void answer_once(uint64_t number, const char *obstacle, volatile AttachAnswer *answer) {
    static _Atomic uint64_t answered;
    static ServerRecord server;
    static char reason[REFUSAL_CAPACITY];
    if (atomic_exchange(&answered, number) == number) {
        return;
    }
    Text error = {0};
    bool listens = !obstacle && process_listen_for_attach(&server, &error);
    snprintf(reason, sizeof reason, "%s", obstacle ? obstacle : text_string(&error));
    text_free(&error);
    answer->error = listens ? 0 : (uintptr_t)reason;
    answer->host = (uintptr_t)server.address.host;
    answer->port = server.address.port;
    answer->needs_token = server.needs_token;
    atomic_thread_fence(memory_order_release);
    answer->number = number;
}

__attribute__((visibility("default"))) InjectionEntry INJECTION_ENTRY;

/* A hook may fire long after its client has gone, or in a scratch state that has the address of a
 * closed one, and then nothing happens. */
void INJECTION_ENTRY(void *coroutine, const volatile AttachRequest *request,
                     volatile AttachAnswer *answer) {
    uint64_t number = time(NULL) <= request->deadline ? request->number : 0;
    if ((number == 0 && !process_expects_states()) || process_is_opening_target()) {
        return;
    }
    /* The client may choose the thread of a port that is closing, which would wait for itself. */
    if (loop_thread_is_caller()) {
        return;
    }
    const char *obstacle = libraries_load();
    if (!obstacle && coroutine && !open_state(coroutine, request)) {
        obstacle = "not enough memory";
    }
    if (!obstacle) {
        first_call_await_later_states();
    }
    if (!obstacle && !coroutine) {
        watch_resumes(request);
    }
    if (number != 0) {
        answer_once(number, obstacle, answer);
    }
    if (!obstacle && coroutine) {
        idle_prepare(coroutine);
        module_inject(coroutine, EVENT_JOIN);
    }
}
