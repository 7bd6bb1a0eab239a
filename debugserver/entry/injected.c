/* Where `moonstep-cli attach --pid` enters a process that nobody prepared: see
 * platform/injection.h. Any thread of the host's may come here, and several at once. */
#include <stdio.h>
#include <time.h>

#include "engine/compat/hooks.h"
#include "entry/first_call.h"
#include "entry/idle.h"
#include "entry/module.h"
#include "entry/process.h"
#include "platform/injection.h"
#include "platform/libraries.h"

/* Lua 5.1 and LuaJIT recognise their main coroutine only when they are given it. */
static void introduce_main_thread(lua_State *thread, const volatile AttachRequest *request) {
    if (LUA_VERSION_NUM == 501) {
        char *global = *(char **)((char *)thread + request->global_offset);
        lua_State *main_thread = (lua_State *)(global + request->main_distance);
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

/* A hook may fire long after its client has gone, and then nothing happens. */
void INJECTION_ENTRY(void *coroutine, const volatile AttachRequest *request,
                     volatile AttachAnswer *answer) {
    uint64_t number = time(NULL) <= request->deadline ? request->number : 0;
    if (number == 0 && !process_expects_states()) {
        return;
    }
    const char *obstacle = libraries_load();
    if (!obstacle && coroutine && !open_state(coroutine, request)) {
        obstacle = "not enough memory";
    }
    if (!obstacle) {
        first_call_await_later_states();
    }
    if (number != 0) {
        answer_once(number, obstacle, answer);
    }
    if (!obstacle && coroutine) {
        idle_prepare(coroutine);
        module_inject(coroutine, EVENT_JOIN);
    }
}
