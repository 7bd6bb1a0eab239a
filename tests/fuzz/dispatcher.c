/* Requests against a live, stopped program on our VM, through a real connection. Every request must
 * be answered, and the program must be able to finish once the client has gone. Each input gets a
 * new state, which has no library that reaches outside the process. */
#include "fuzz.h"

#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>

#include "entry/module.h"
#include "include/moonstep.h"
#include "library/client.h"
#include "requests.h"

enum {
    REQUEST_LIMIT = 32,
    /* Ends a program that a request has sent into an endless loop. */
    INSTRUCTION_LIMIT = 100 * 1000,
    /* An evaluation that takes longer is cancelled. */
    PATIENCE_MILLISECONDS = 20,
    TIMEOUT_MILLISECONDS = 30 * 1000,
};

static atomic_bool has_ended;

static void end_program(lua_State *thread, lua_Debug *activation) {
    (void)activation;
    luaL_error(thread, "the program ran for too long");
}

/* Leaves the program and its argument on the stack. */
static lua_State *load_program(void) {
    static const char *const removed[] = {"dofile", "loadfile", "load", "print", "warn"};
    lua_State *state = luaL_newstate();
    luaL_requiref(state, LUA_GNAME, luaopen_base, true);
    luaL_requiref(state, LUA_COLIBNAME, luaopen_coroutine, true);
    for (size_t index = 0; index < sizeof removed / sizeof *removed; index++) {
        lua_pushnil(state);
        lua_setglobal(state, removed[index]);
    }
    assert(luaL_loadfile(state, PROGRAM_PATH) == LUA_OK);
    lua_pushcfunction(state, module_open);
    lua_call(state, 0, 1);
    lua_getfield(state, -1, "breakpoint");
    lua_remove(state, -2);
    lua_sethook(state, end_program, LUA_MASKCOUNT, INSTRUCTION_LIMIT);
    return state;
}

static void *run_program(void *state) {
    lua_pcall(state, 1, 0, 0);
    lua_close(state);
    has_ended = true;
    return NULL;
}

typedef struct Driver {
    DapClient *client;
    Requests requests;
    bool is_stopped;
} Driver;

static cJSON *receive(Driver *driver, int64_t timeout) {
    cJSON *message = client_receive(driver->client, timeout);
    requests_learn(&driver->requests, message);
    driver->is_stopped |= message_is(message, "event", "stopped");
    return message;
}

static void cancel(Driver *driver, int64_t sequence) {
    cJSON *arguments = cJSON_CreateObject();
    cJSON_AddNumberToObject(arguments, "requestId", (double)sequence);
    client_send(driver->client, message_request("cancel", arguments));
}

/* Gives whether it succeeded. */
static bool ask(Driver *driver, cJSON *request) {
    int64_t sequence = client_send(driver->client, request);
    int64_t timeout = PATIENCE_MILLISECONDS;
    for (;;) {
        cJSON *message = receive(driver, timeout);
        if (!message) {
            assert(timeout == PATIENCE_MILLISECONDS && !client_failure(driver->client));
            cancel(driver, sequence);
            timeout = TIMEOUT_MILLISECONDS;
        }
        bool is_answer = json_integer(message, "request_seq", -1) == sequence;
        bool succeeded = json_is_true(message, "success");
        assert(!is_answer || succeeded || json_string(message, "message", "")[0] != '\0');
        cJSON_Delete(message);
        if (is_answer) {
            return succeeded;
        }
    }
}

static void await_stop(Driver *driver) {
    while (!driver->is_stopped && !has_ended) {
        cJSON_Delete(receive(driver, 1));
    }
    if (driver->is_stopped) {
        driver->is_stopped = false;
        ask(driver, requests_usual(&driver->requests, "stackTrace"));
        ask(driver, requests_usual(&driver->requests, "scopes"));
    }
}

static void send_requests(Driver *driver) {
    bool is_attached = true;
    for (int count = 0; count < REQUEST_LIMIT && driver->requests.remaining > 0 && is_attached;
         count++) {
        bool resumes = false;
        cJSON *request = requests_next(&driver->requests, &resumes);
        is_attached = !message_is(request, "request", "disconnect");
        if (ask(driver, request) && resumes) {
            await_stop(driver);
        }
    }
}

/* The port outlives the state that opened it. */
static int open_port(void) {
    lua_State *state = luaL_newstate();
    int port = moonstep_listen(state, "0", false);
    lua_close(state);
    return port;
}

static DapClient *attach(void) {
    static Address address;
    Text error = {0};
    if (address.port == 0) {
        address.port = open_port();
    }
    DapClient *client = client_connect(&address, NULL, TIMEOUT_MILLISECONDS, &error);
    assert(client);
    client_send(client, message_request("initialize", NULL));
    int64_t sequence = client_send(client, message_request("attach", NULL));
    client_send(client, message_request("configurationDone", NULL));
    cJSON_Delete(client_result(client, sequence, TIMEOUT_MILLISECONDS, &error));
    assert(error.length == 0);
    return client;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Driver driver = {attach(), requests_open(data, size, PROGRAM_PATH), false};
    pthread_t program;
    has_ended = false;
    assert(pthread_create(&program, NULL, run_program, load_program()) == 0);
    await_stop(&driver);
    assert(!has_ended);
    send_requests(&driver);
    client_close(driver.client);
    pthread_join(program, NULL);
    requests_close(&driver.requests);
    return 0;
}
