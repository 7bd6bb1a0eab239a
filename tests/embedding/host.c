/* A module that does what C hosts do: more states, OS threads, forks and blocking calls. It is
 * built for each Lua, and the scenarios in e2e/scenarios/control/embedding.lua drive it. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <lauxlib.h>
#include <lualib.h>

#ifdef HOST_ON_MOONSTEP
#include "moonstep.h"
#endif

enum {
    STATE_LIMIT = 8,
};

static void call_or_abort(lua_State *state) {
    if (lua_pcall(state, 0, 0, 0) != 0) {
        fprintf(stderr, "%s\n", lua_tostring(state, -1));
        abort();
    }
}

static void *run_file_in_new_state(void *path) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    luaL_loadfile(state, path);
    call_or_abort(state);
    lua_close(state);
    return NULL;
}

/* run_states(path, count): runs the file in that many new states at once, each on an OS thread. */
static int run_states(lua_State *state) {
    pthread_t threads[STATE_LIMIT];
    void *path = (void *)luaL_checkstring(state, 1);
    int count = (int)luaL_checkinteger(state, 2);
    luaL_argcheck(state, count <= STATE_LIMIT, 2, "too many");
    for (int index = 0; index < count; index++) {
        pthread_create(&threads[index], NULL, run_file_in_new_state, path);
    }
    for (int index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
    }
    return 0;
}

static void *call_top(void *state) {
    call_or_abort(state);
    return NULL;
}

/* on_another_thread(function): moves this state to a new OS thread for one call. */
static int on_another_thread(lua_State *state) {
    pthread_t thread;
    pthread_create(&thread, NULL, call_top, state);
    pthread_join(thread, NULL);
    return 0;
}

/* protect(function): the host's own lua_pcall. Gives whether it succeeded. */
static int protect(lua_State *state) {
    lua_pushboolean(state, lua_pcall(state, 0, 0, 0) == 0);
    return 1;
}

static void exit_on_abort(int number) {
    (void)number;
    _exit(EXIT_FAILURE);
}

/* run_unprotected(path): runs the file in a new state, where an error ends the process with 1. */
static int run_unprotected(lua_State *state) {
    lua_State *other = luaL_newstate();
    signal(SIGABRT, exit_on_abort);
    luaL_openlibs(other);
    luaL_loadfile(other, luaL_checkstring(state, 1));
    lua_call(other, 0, 0);
    lua_close(other);
    return 0;
}

static int resume_once(lua_State *coroutine, lua_State *from) {
#if LUA_VERSION_NUM >= 504
    int result_count;
    return lua_resume(coroutine, from, 0, &result_count);
#elif LUA_VERSION_NUM >= 502
    return lua_resume(coroutine, from, 0);
#else
    (void)from;
    return lua_resume(coroutine, 0);
#endif
}

/* schedule(function): runs it as the host's own coroutine. Gives how often it yielded. */
static int schedule(lua_State *state) {
    lua_State *coroutine = lua_newthread(state);
    lua_pushvalue(state, 1);
    lua_xmove(state, coroutine, 1);
    int yield_count = 0;
    while (resume_once(coroutine, state) == LUA_YIELD) {
        yield_count++;
    }
    lua_pushinteger(state, yield_count);
    return 1;
}

/* each_byte(function): an event loop that calls it for each byte of input, and allocates nothing.
 * Gives how often poll was interrupted. */
static int each_byte(lua_State *state) {
    int interruption_count = 0;
    for (char byte;;) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) < 0) {
            interruption_count += errno == EINTR;
        } else if (read(STDIN_FILENO, &byte, 1) == 1) {
            lua_pushvalue(state, 1);
            lua_pcall(state, 0, 0, 0);
        } else {
            lua_pushinteger(state, interruption_count);
            return 1;
        }
    }
}

/* Like a host that shares out its time. */
static void share_time(lua_State *coroutine, lua_Debug *event) {
    (void)event;
    lua_yield(coroutine, 0);
}

/* serve_with_count_hook(function): for each byte of input, runs it in a new coroutine, which is
 * given a count hook before each resume. */
static int serve_with_count_hook(lua_State *state) {
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1; lua_pop(state, 1)) {
        lua_State *coroutine = lua_newthread(state);
        lua_pushvalue(state, 1);
        lua_xmove(state, coroutine, 1);
        do {
            lua_sethook(coroutine, share_time, LUA_MASKCOUNT, 7);
        } while (resume_once(coroutine, state) == LUA_YIELD);
    }
    return 0;
}

static int outer_count, inner_count;

static void count_outer(lua_State *state, lua_Debug *event) {
    (void)state;
    outer_count += event->event == LUA_HOOKLINE;
}

static void count_inner(lua_State *state, lua_Debug *event) {
    (void)state;
    inner_count += event->event == LUA_HOOKLINE;
}

/* count_lines(function, is_inner): calls it under one of two line hooks, and puts back the hook
 * that was there. Gives how many lines each of the two has ever seen. */
static int count_lines(lua_State *state) {
    lua_Hook hook = lua_gethook(state);
    int mask = lua_gethookmask(state);
    lua_sethook(state, lua_toboolean(state, 2) ? count_inner : count_outer, LUA_MASKLINE, 0);
    lua_settop(state, 1);
    lua_call(state, 0, 0);
    lua_sethook(state, hook, mask, 0);
    lua_pushinteger(state, outer_count);
    lua_pushinteger(state, inner_count);
    return 2;
}

/* The debugger cannot redirect a call through this, nor one inside a host that has Lua built in. */
static __typeof__(lua_sethook) *volatile own_sethook;
static __typeof__(lua_gethook) *volatile own_gethook;
static __typeof__(lua_gethookmask) *volatile own_gethookmask;

__attribute__((constructor)) static void find_sethook(void) {
    own_sethook = lua_sethook;
    own_gethook = lua_gethook;
    own_gethookmask = lua_gethookmask;
}

/* replace_hook_unseen(): gives the running coroutine the outer of those hooks. */
static int replace_hook_unseen(lua_State *state) {
    own_sethook(state, count_outer, LUA_MASKLINE, 0);
    return 0;
}

/* borrow_hook_unseen(action, saves_count): likewise, only while it calls `action`. */
static int borrow_hook_unseen(lua_State *state) {
    lua_Hook hook = own_gethook(state);
    int mask = own_gethookmask(state);
    int count = lua_toboolean(state, 2) ? lua_gethookcount(state) : 0;
    own_sethook(state, count_outer, LUA_MASKLINE, 0);
    lua_settop(state, 1);
    lua_call(state, 0, 0);
    own_sethook(state, hook, mask, count);
    return 0;
}

static int hook_mask(lua_State *state) {
    lua_pushinteger(state, lua_gethookmask(state));
    return 1;
}

static int write_piece(lua_State *state, const void *bytes, size_t length, void *stream) {
    (void)state;
    return length > 0 && fwrite(bytes, length, 1, stream) != 1;
}

/* dump(function): the host's own lua_dump. */
static int dump(lua_State *state) {
    char *bytes;
    size_t length;
    FILE *stream = open_memstream(&bytes, &length);
#if LUA_VERSION_NUM >= 503
    lua_dump(state, write_piece, stream, 0);
#else
    lua_dump(state, write_piece, stream);
#endif
    fclose(stream);
    lua_pushlstring(state, bytes, length);
    free(bytes);
    return 1;
}

/* Like some hosts, it takes a request that is past its cap for fatal. */
static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
    if (new_size > 8 << 20) {
        abort();
    }
    *(size_t *)data += new_size - (block ? old_size : 0);
    if (new_size > 0) {
        return realloc(block, new_size);
    }
    free(block);
    return NULL;
}

static lua_State *run_with_allocator(const char *path, lua_Alloc function, void *data) {
#if LUA_VERSION_NUM >= 505
    lua_State *state = lua_newstate(function, data, 0);
#else
    lua_State *state = lua_newstate(function, data);
#endif
    luaL_openlibs(state);
    luaL_loadfile(state, path);
    call_or_abort(state);
    return state;
}

/* with_own_allocator(path): runs the file in a state whose `ud` counts its bytes. Gives whether the
 * state still had that `ud` afterwards, and the bytes that were left once it had closed. */
static int with_own_allocator(lua_State *state) {
    size_t byte_count = 0;
    lua_State *other = run_with_allocator(luaL_checkstring(state, 1), allocate, &byte_count);
    void *data;
    lua_getallocf(other, &data);
    lua_close(other);
    lua_pushboolean(state, data == &byte_count);
    lua_pushinteger(state, (lua_Integer)byte_count);
    return 2;
}

static size_t counted_bytes;

static void *allocate_without_data(void *data, void *block, size_t old_size, size_t new_size) {
    (void)data;
    return allocate(&counted_bytes, block, old_size, new_size);
}

/* miscount(path): runs the file in a state whose allocator counts its bytes and has no `ud`. Gives
 * by how much that count then differs from Lua's own. */
static int miscount(lua_State *state) {
    lua_State *other = run_with_allocator(luaL_checkstring(state, 1), allocate_without_data, NULL);
    lua_gc(other, LUA_GCCOLLECT, 0);
    lua_pushinteger(state, (lua_Integer)counted_bytes -
                               (lua_Integer)lua_gc(other, LUA_GCCOUNT, 0) * 1024 -
                               lua_gc(other, LUA_GCCOUNTB, 0));
    lua_close(other);
    return 1;
}

typedef struct Borrower {
    const char *path;
    lua_Alloc allocate;
    void *data;
} Borrower;

static void *run_borrower(void *context) {
    const Borrower *borrower = context;
    lua_close(run_with_allocator(borrower->path, borrower->allocate, borrower->data));
    return NULL;
}

/* share_allocator(path): runs the file in two new states at once, one of them on another OS thread.
 * Both have this state's allocator and `ud`, as with Lua Lanes. */
static int share_allocator(lua_State *state) {
    Borrower borrower = {.path = luaL_checkstring(state, 1)};
    borrower.allocate = lua_getallocf(state, &borrower.data);
    pthread_t thread;
    pthread_create(&thread, NULL, run_borrower, &borrower);
    run_borrower(&borrower);
    pthread_join(thread, NULL);
    return 0;
}

static struct {
    lua_Alloc allocate;
    void *data;
    long spare;
} ration;

static void *allocate_from_ration(void *data, void *block, size_t old_size, size_t new_size) {
    long growth = (long)new_size - (long)(block ? old_size : 0);
    if (growth > 0 && growth > ration.spare) {
        return NULL;
    }
    ration.spare -= growth;
    return ration.allocate(data, block, old_size, new_size);
}

/* leave_spare([bytes]): lets this state grow by only so much. Without bytes, it lifts the limit. */
static int leave_spare(lua_State *state) {
    if (lua_isnone(state, 1)) {
        lua_setallocf(state, ration.allocate, ration.data);
        return 0;
    }
    ration.spare = (long)luaL_checkinteger(state, 1);
    ration.allocate = lua_getallocf(state, &ration.data);
    lua_setallocf(state, allocate_from_ration, ration.data);
    return 0;
}

#ifdef HOST_ON_MOONSTEP
/* idle(): an event loop that runs no Lua, until there is input. */
static int idle(lua_State *state) {
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {moonstep_fd(state), POLLIN, 0}};
    int round_count = 0;
    for (; poll(watched, 2, -1) > 0 && !watched[0].revents; round_count++) {
        moonstep_poll(state);
    }
    lua_pushinteger(state, round_count);
    return 1;
}
#endif

int luaopen_host(lua_State *state);

int luaopen_host(lua_State *state) {
    static const luaL_Reg functions[] = {
        {"run_states", run_states},
        {"on_another_thread", on_another_thread},
        {"protect", protect},
        {"run_unprotected", run_unprotected},
        {"schedule", schedule},
        {"each_byte", each_byte},
        {"serve_with_count_hook", serve_with_count_hook},
        {"count_lines", count_lines},
        {"borrow_hook_unseen", borrow_hook_unseen},
        {"replace_hook_unseen", replace_hook_unseen},
        {"hook_mask", hook_mask},
        {"dump", dump},
        {"leave_spare", leave_spare},
        {"miscount", miscount},
        {"share_allocator", share_allocator},
        {"with_own_allocator", with_own_allocator},
#ifdef HOST_ON_MOONSTEP
        {"idle", idle},
#endif
        {NULL, NULL},
    };
    lua_newtable(state);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushcfunction(state, function->func);
        lua_setfield(state, -2, function->name);
    }
    return 1;
}
