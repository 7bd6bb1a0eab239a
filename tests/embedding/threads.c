/* A Lua module that makes its interpreter a busy host with several threads.
 *
 * `run(source)` calls the chunk again and again, until standard input ends, and gives how many
 * results differed from the first. Two threads keep a state each, and one rests between calls. A
 * third makes a new state for each call, and a fourth keeps taking the locks of the allocator and
 * the loader.
 */
#include <dlfcn.h>
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    PAUSE_NANOSECONDS = 500 * 1000,
    LARGE_BLOCK = 100 * 1000,
};

static const char *source;
static lua_Number expected;
static atomic_bool is_over;
static atomic_int fault_count;
static pthread_barrier_t opened; /* For the two lasting states. */

static lua_State *open_state(void) {
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    fault_count += luaL_loadstring(state, source) != 0;
    return state;
}

static lua_Number call(lua_State *state) {
    lua_pushvalue(state, 1);
    fault_count += lua_pcall(state, 0, 1, 0) != 0;
    lua_Number result = lua_tonumber(state, -1);
    lua_settop(state, 1);
    return result;
}

static void pause_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
}

static void *keep_state(void *rests) {
    lua_State *state = open_state();
    pthread_barrier_wait(&opened);
    while (!is_over) {
        fault_count += call(state) != expected;
        if (rests) {
            pause_briefly();
        }
    }
    lua_close(state);
    return NULL;
}

static void *renew_states(void *unused) {
    for (; !is_over; pause_briefly()) {
        lua_State *state = open_state();
        fault_count += call(state) != expected;
        lua_close(state);
    }
    return unused;
}

static void *take_locks(void *unused) {
    for (; !is_over; pause_briefly()) {
        void *volatile block = malloc(LARGE_BLOCK);
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        fault_count += !library || dlclose(library) != 0;
        free(block);
    }
    return unused;
}

static int run(lua_State *state) {
    source = luaL_checkstring(state, 1);
    lua_State *first = open_state();
    expected = call(first);
    lua_close(first);
    pthread_t threads[4];
    pthread_barrier_init(&opened, NULL, 3);
    pthread_create(&threads[0], NULL, keep_state, NULL);
    pthread_create(&threads[1], NULL, keep_state, state);
    pthread_create(&threads[2], NULL, renew_states, NULL);
    pthread_create(&threads[3], NULL, take_locks, NULL);
    pthread_barrier_wait(&opened);
    puts("running");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    fault_count += ferror(stdin) != 0;
    is_over = true;
    for (size_t index = 0; index < sizeof threads / sizeof *threads; index++) {
        pthread_join(threads[index], NULL);
    }
    lua_pushinteger(state, fault_count);
    return 1;
}

int luaopen_threads(lua_State *state);

int luaopen_threads(lua_State *state) {
    lua_pushcfunction(state, run);
    return 1;
}
