/* The network thread's promises to the session, against a plain blocking socket. What a user can
 * see from outside is tested end to end. */
#include <dirent.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dap/framing.h"
#include "network/network.h"
#include "test.h"
#include "transport/connection.h"
#include "transport/records.h"

static _Atomic ClientId current;
static atomic_int gone_count;
static Network *network;
static sem_t happened;
static int port;
static Text error;

static void on_connected(void *context, ClientId client, bool is_observer) {
    (void)context;
    (void)is_observer;
    current = client;
}

/* "hold" is never answered. */
static void on_request(void *context, ClientId client, cJSON *request) {
    (void)context;
    if (!message_is(request, "request", "hold")) {
        network_send(network, client, message_response(request, NULL));
    }
    cJSON_Delete(request);
}

static void on_gone(void *context, ClientId client) {
    (void)context;
    gone_count += client == current;
    sem_post(&happened);
}

static void on_stopped(void *context) {
    (void)context;
    sem_post(&happened);
}

static void before_fork(void) {
    network_before_fork(network);
}

static void after_fork_in_parent(void) {
    network_after_fork(network, false);
}

static void after_fork_in_child(void) {
    network_after_fork(network, true);
}

static bool has_record(void) {
    ServerRecords records = {0};
    bool is_found = records_list(&records, &error) && records_find(&records, getpid());
    ARRAY_FREE(&records);
    return is_found;
}

static int peer = -1;
static Framer framer = {.body_limit = SIZE_MAX};

/* Valid until the next call. NULL at the end of the stream. */
static const cJSON *receive(void) {
    static cJSON *message;
    cJSON_Delete(message);
    message = NULL;
    MessageFrame frame;
    while (framer_next(&framer, &frame, &error) != FRAME_READY) {
        char bytes[4096];
        ssize_t length = read(peer, bytes, sizeof bytes);
        if (length <= 0) {
            return NULL;
        }
        framer_feed(&framer, bytes, (size_t)length);
    }
    message = message_parse(frame.body, frame.length, SIZE_MAX, &error);
    return message;
}

static void send_request(const char *command, int padding) {
    static int sequence;
    Text json = {0};
    Text frame = {0};
    text_format(&json, "{\"type\":\"request\",\"command\":\"%s\",\"padding\":\"%*s\"}", command,
                padding, "");
    frame_append(&frame, &json, ++sequence);
    ck_assert_int_eq(write(peer, frame.bytes, frame.length), frame.length);
    text_free(&json);
    text_free(&frame);
}

static void attach(void) {
    Endpoints endpoints;
    ck_assert(address_resolve(&(Address){.port = port}, &endpoints, &error));
    peer = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(connect(peer, (struct sockaddr *)endpoints.items, sizeof *endpoints.items), 0);
    framer_free(&framer);
    send_request("initialize", 0);
    const cJSON *response = receive();
    ck_assert(json_is_true(response, "success") && json_integer(response, "seq", 0) == 1);
}

void test_set_up(void) {
    static const NetworkHandlers handlers = {on_connected, on_request, on_gone, on_stopped, NULL};
    if (!network) {
        network = network_create(&handlers, NULL);
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    }
    sem_init(&happened, 0, 0);
    port = network_start(network, &(Address){0}, PORT_PERMANENT, &error);
    ck_assert_int_gt(port, 0);
    attach();
}

void test_tear_down(void) {
    close(peer);
    network_stop(network);
}

static void send_event(ClientId client, const char *name, double body) {
    network_send(network, client, message_event(name, cJSON_CreateNumber(body)));
}

enum {
    EVENTS_PER_THREAD = 2000
};

static void *send_events(void *name) {
    for (int index = 0; index < EVENTS_PER_THREAD; index++) {
        send_event(current, name, index);
    }
    return NULL;
}

TEST(messages_from_many_threads_keep_their_order) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, send_events, "a");
    pthread_create(&threads[1], NULL, send_events, "b");
    int counts[2] = {0};
    for (int sequence = 2; sequence < 2 + 2 * EVENTS_PER_THREAD; sequence++) {
        const cJSON *event = receive();
        ck_assert_int_eq(json_integer(event, "seq", 0), sequence);
        ck_assert_int_eq(json_integer(event, "body", -1),
                         counts[message_is(event, "event", "b")]++);
    }
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

TEST(a_late_message_does_not_reach_the_next_client) {
    ClientId first = current;
    send_event(first, "last", 0);
    network_disconnect(network, first);
    ck_assert(message_is(receive(), "event", "last"));
    ck_assert_ptr_null(receive());
    close(peer);
    attach();
    ck_assert_int_eq(gone_count, 1);
    send_event(first, "late", 0);
    network_disconnect(network, first);
    send_event(current, "fresh", 0);
    ck_assert(message_is(receive(), "event", "fresh"));
}

TEST_EACH(pending_requests_are_limited_by_count_and_size, 2) {
    int padding = iteration ? PENDING_MEMORY_LIMIT / 8 - 1024 : 0;
    for (int index = 0; index < (iteration ? 8 : PENDING_REQUEST_LIMIT); index++) {
        send_request("hold", padding);
    }
    send_request("threads", padding);
    const cJSON *refusal = receive();
    ck_assert(message_is(refusal, "response", "threads"));
    ck_assert_contains(json_string(refusal, "message", ""), "too many pending requests");
    send_request("cancel", 0);
    ck_assert(json_is_true(receive(), "success"));
}

TEST(a_response_past_the_limit_becomes_an_error) {
    static char piece[1 << 20];
    memset(piece, 'x', sizeof piece - 1);
    cJSON *body = cJSON_CreateArray();
    for (size_t size = 0; size < RESPONSE_SIZE_LIMIT; size += sizeof piece) {
        cJSON *item = cJSON_CreateStringReference(piece);
        item->type = cJSON_Raw | cJSON_IsReference;
        cJSON_AddItemToArray(body, item);
    }
    cJSON *request = cJSON_Parse("{\"seq\":7,\"command\":\"source\"}");
    network_send(network, current, message_response(request, body));
    cJSON_Delete(request);
    const cJSON *response = receive();
    ck_assert_int_eq(json_integer(response, "request_seq", 0), 7);
    ck_assert_contains(json_string(response, "message", ""), "too large");
}

TEST(every_write_of_output_is_sent_or_counted) {
    enum {
        LENGTH = 4000,
        DROPS = 100
    };
    char line[LENGTH + 1] = {0};
    memset(line, 'x', LENGTH);
    int64_t unseen = 0;
    for (int dropped = 0; dropped < DROPS; unseen++) {
        if (network_admit_output(network, current, LENGTH)) {
            network_send(network, current, message_event("line", cJSON_CreateString(line)));
        } else {
            dropped++;
        }
    }
    while (unseen > 0) {
        const cJSON *data = json_member(json_member(receive(), "body"), "data");
        int64_t writes = json_integer(data, "droppedWrites", 1);
        ck_assert_int_eq(json_integer(data, "droppedBytes", LENGTH), writes * LENGTH);
        unseen -= writes;
    }
    ck_assert_int_eq(unseen, 0);
}

static Text task_log;

static void log_task(void *name) {
    text_append_string(&task_log, name);
    sem_post(&happened);
}

TEST(tasks_run_when_due_or_at_the_stop) {
    ck_assert(network_post(network, 3600 * 1000, log_task, "d"));
    ck_assert(network_post(network, 0, log_task, "a"));
    ck_assert(network_post(network, 0, log_task, "b"));
    ck_assert(network_post(network, 5, log_task, "c"));
    for (int index = 0; index < 3; index++) {
        sem_wait(&happened);
    }
    ck_assert_str_eq(task_log.bytes, "abc");
    network_stop(network);
    ck_assert_str_eq(task_log.bytes, "abcd");
    ck_assert(!network_post(network, 0, log_task, "e"));
}

static int count_descriptors(void) {
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    while (readdir(directory)) {
        count++;
    }
    closedir(directory);
    return count;
}

TEST(stopping_delivers_and_releases_everything) {
    send_event(current, "last", 0);
    network_stop(network);
    ck_assert_int_eq(gone_count, 1);
    ck_assert(message_is(receive(), "event", "last"));
    ck_assert(!has_record());
    int count = count_descriptors();
    ck_assert_int_eq(network_start(network, &(Address){.port = port}, PORT_PERMANENT, &error),
                     port);
    network_stop(network);
    ck_assert_int_eq(count_descriptors(), count);
}

TEST_EACH(a_temporary_port_closes_after_its_client_unless_it_is_kept, 2) {
    test_tear_down();
    port = network_start(network, &(Address){0}, PORT_TEMPORARY, &error);
    attach();
    bool is_kept = iteration == 1;
    if (is_kept) {
        ck_assert_int_eq(network_keep_port(network), port);
    }
    network_disconnect(network, current);
    ck_assert_ptr_null(receive());
    ck_assert_int_eq(network_port(network), is_kept ? port : 0);
    ck_assert_int_eq(has_record(), is_kept);
}

/* It stands for a lock inside a library or an allocator. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_using_library(void *unused) {
    pthread_mutex_lock(&library_lock);
    sched_yield();
    network_post(network, 0, keep_using_library, unused);
    pthread_mutex_unlock(&library_lock);
}

TEST(a_forked_child_inherits_no_lock_that_the_thread_takes) {
    ck_assert(network_post(network, 0, keep_using_library, NULL));
    for (int round = 0; round < 50; round++) {
        pid_t child = fork();
        if (child == 0) {
            _exit(pthread_mutex_trylock(&library_lock));
        }
        int status = -1;
        ck_assert(waitpid(child, &status, 0) == child && status == 0);
    }
}

TEST(a_forked_child_keeps_nothing_and_gets_its_own_port) {
    test_tear_down();
    int count = count_descriptors();
    test_set_up();
    pid_t child = fork();
    if (child == 0) {
        close(peer);
        send_event(current, "from the child", 0);
        bool is_clean = network_port(network) == 0 && count_descriptors() == count;
        int own_port = network_start(network, &(Address){0}, PORT_PERMANENT, &error);
        network_stop(network);
        _exit(is_clean && own_port > 0 && own_port != port ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = -1;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    send_request("threads", 0);
    ck_assert(message_is(receive(), "response", "threads"));
    ck_assert(has_record());
    close(peer);
    attach();
}
