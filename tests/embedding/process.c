/* A module that does to its process what daemons do. It uses only those functions of the API that
 * are the same in every Lua, so one build serves all. See e2e/scenarios/security/daemon.lua. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lauxlib.h>

static int integer_at(lua_State *state, int index) {
    return (int)luaL_checkinteger(state, index);
}

static int give(lua_State *state, int result) {
    lua_pushinteger(state, result);
    return 1;
}

/* close_from(first) */
static int close_from(lua_State *state) {
    for (int descriptor = integer_at(state, 1); descriptor < 256; descriptor++) {
        close(descriptor);
    }
    return 0;
}

static int fork_process(lua_State *state) {
    fflush(NULL);
    return give(state, fork());
}

static int wait_for_child(lua_State *state) {
    int status = -1;
    wait(&status);
    return give(state, status);
}

static int exit_at_once(lua_State *state) {
    _exit(integer_at(state, 1));
}

/* set_users(real, effective, saved) */
static int set_users(lua_State *state) {
    return give(state, setresuid(integer_at(state, 1), integer_at(state, 2), integer_at(state, 3)));
}

static int clear_environment(lua_State *state) {
    return give(state, clearenv());
}

/* await_input(milliseconds): gives what `poll` does, which is -1 if it was interrupted. */
static int await_input(lua_State *state) {
    return give(state, poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, integer_at(state, 1)));
}

static int forbid(lua_State *state, unsigned call) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return give(state, prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

/* These make a system call fail from now on, as an old kernel or a container's profile does. */
static int forbid_close_range(lua_State *state) {
    return forbid(state, SYS_close_range);
}

static int forbid_unshare(lua_State *state) {
    return forbid(state, SYS_unshare);
}

/* It needs no privilege and changes nothing, but fails like CLONE_NEWUSER with a second thread. */
static int unshare_threads(lua_State *state) {
    lua_pushinteger(state, unshare(CLONE_THREAD) == 0 ? 0 : errno);
    return 1;
}

static void *allocate_once(void *unused) {
    void *volatile block = malloc(1);
    free(block);
    return unused;
}

static int allocate_on_new_thread(lua_State *state) {
    pthread_t thread;
    return give(state,
                pthread_create(&thread, NULL, allocate_once, NULL) || pthread_join(thread, NULL));
}

static atomic_int hook_count;

static void *hooked_malloc(size_t size) {
    hook_count++;
    return malloc(size);
}

static void *hooked_realloc(void *block, size_t size) {
    hook_count++;
    return realloc(block, size);
}

static void *hooked_calloc(size_t count, size_t size) {
    hook_count++;
    return calloc(count, size);
}

/* Loads cJSON and libuv as a host's own, installs an allocator in each, and uses each once. */
static int hook_libraries(lua_State *state) {
    void *cjson = dlopen("libcjson.so.1", RTLD_NOW | RTLD_GLOBAL);
    void *libuv = dlopen("libuv.so.1", RTLD_NOW | RTLD_GLOBAL);
    void (*init_hooks)(void *) = dlsym(cjson, "cJSON_InitHooks");
    void *(*json_malloc)(size_t) = dlsym(cjson, "cJSON_malloc");
    int (*replace_allocator)(void *, void *, void *, void *) = dlsym(libuv, "uv_replace_allocator");
    void *(*loop_new)(void) = dlsym(libuv, "uv_loop_new");
    void (*loop_delete)(void *) = dlsym(libuv, "uv_loop_delete");
    init_hooks((void *[]){hooked_malloc, free});
    replace_allocator(hooked_malloc, hooked_realloc, hooked_calloc, free);
    free(json_malloc(1));
    loop_delete(loop_new());
    return give(state, atomic_exchange(&hook_count, 0));
}

static int count_hook_calls(lua_State *state) {
    return give(state, hook_count);
}

/* Gives 1 if a plug-in's own cJSON or libuv would be replaced by one that is already there. */
static int sees_libraries(lua_State *state) {
    return give(state, dlsym(RTLD_DEFAULT, "cJSON_Parse") || dlsym(RTLD_DEFAULT, "uv_run") ||
                           dlopen("libcjson.so.1", RTLD_NOW | RTLD_NOLOAD) ||
                           dlopen("libuv.so.1", RTLD_NOW | RTLD_NOLOAD));
}

int luaopen_process(lua_State *state);

int luaopen_process(lua_State *state) {
    static const luaL_Reg functions[] = {
        {"close_from", close_from},
        {"allocate_on_new_thread", allocate_on_new_thread},
        {"fork", fork_process},
        {"wait", wait_for_child},
        {"exit_at_once", exit_at_once},
        {"set_users", set_users},
        {"clear_environment", clear_environment},
        {"await_input", await_input},
        {"forbid_close_range", forbid_close_range},
        {"forbid_unshare", forbid_unshare},
        {"unshare_threads", unshare_threads},
        {"hook_libraries", hook_libraries},
        {"count_hook_calls", count_hook_calls},
        {"sees_libraries", sees_libraries},
        {NULL, NULL},
    };
    lua_newtable(state);
    for (const luaL_Reg *function = functions; function->name; function++) {
        lua_pushcfunction(state, function->func);
        lua_setfield(state, -2, function->name);
    }
    return 1;
}
