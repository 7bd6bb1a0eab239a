#include <unistd.h>

#include "platform/sigpipe.h"
#include "test.h"
#include "text/array.h"
#include "transport/connection.h"

static const char token[] = "0123456789abcdef0123456789abcdef";
static const char other_token[] = "0123456789abcdef0123456789abcdeF";

typedef struct End {
    Connection *connection;
    int opened_count;
    int message_count;
    size_t received_length;
    Text reason;
} End;

static uv_loop_t loop;
static End client;
static End server;
static SigpipeGuard guard;

static void on_opened(void *context) {
    ((End *)context)->opened_count++;
}

/* The server echoes a request's arguments. */
static void on_message(void *context, cJSON *message) {
    End *end = context;
    ck_assert_int_eq(json_integer(message, "seq", 0), ++end->message_count);
    end->received_length += strlen(json_string(message, "body", ""));
    if (end == &server) {
        cJSON *arguments = cJSON_DetachItemFromObject(message, "arguments");
        connection_send(end->connection, message_response(message, arguments));
    }
    cJSON_Delete(message);
}

static void on_closed(void *context, const char *reason) {
    End *end = context;
    ck_assert_ptr_nonnull(end->connection);
    end->connection = NULL;
    text_append_string(&end->reason, reason ? reason : "in good order");
}

static const ConnectionHandlers handlers = {
    .opened = on_opened, .message = on_message, .closed = on_closed};

void test_set_up(void) {
    guard = sigpipe_block();
    uv_loop_init(&loop);
}

void test_tear_down(void) {
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    sigpipe_restore(guard);
}

static int bind_loopback(Address *address) {
    struct sockaddr_storage endpoint = {0};
    uv_ip4_addr("127.0.0.1", 0, (struct sockaddr_in *)&endpoint);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&endpoint, sizeof endpoint), 0);
    getsockname(listener, (struct sockaddr *)&endpoint, &(socklen_t){sizeof endpoint});
    *address = endpoint_address(&endpoint);
    return listener;
}

static const char *accepted_token;

static void on_connection(uv_stream_t *listener, int status) {
    ck_assert_int_eq(status, 0);
    server.connection = connection_accept(listener, accepted_token, &handlers, &server);
    uv_close((uv_handle_t *)listener, NULL);
    uv_stop(&loop);
}

static void connect_ends(const char *client_token, const char *server_token) {
    static uv_tcp_t listener;
    Address address;
    uv_tcp_init(&loop, &listener);
    uv_tcp_open(&listener, bind_loopback(&address));
    ck_assert_int_eq(uv_listen((uv_stream_t *)&listener, 1, on_connection), 0);
    client.connection = connection_dial(&loop, &address, client_token, &handlers, &client);
    accepted_token = server_token;
    uv_run(&loop, UV_RUN_DEFAULT);
}

static int64_t send_string(size_t length) {
    Text string = {0};
    memset(text_extend(&string, length), 'x', length);
    cJSON *request = message_request("echo", cJSON_CreateString(string.bytes));
    text_free(&string);
    return connection_send(client.connection, request);
}

static void expect_echoes(void) {
    enum {
        LARGE = 3 << 20
    };
    ck_assert_int_eq(send_string(1), 1);
    ck_assert_int_eq(send_string(LARGE), 2);
    ck_assert_int_eq(send_string(2), 3);
    while (client.connection && client.message_count < 3) {
        uv_run(&loop, UV_RUN_ONCE);
    }
    ck_assert_str_eq(text_string(&client.reason), "");
    ck_assert_uint_eq(client.received_length, LARGE + 3);
    ck_assert(client.opened_count == 1 && server.opened_count == 1);
    connection_close(client.connection);
    ck_assert_int_eq(send_string(1), 0);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_str_eq(client.reason.bytes, "in good order");
    ck_assert_str_eq(server.reason.bytes, "in good order");
}

TEST(messages_cross_tcp) {
    connect_ends(NULL, NULL);
    expect_echoes();
}

TEST(messages_cross_tls) {
    connect_ends(token, token);
    expect_echoes();
}

TEST(messages_cross_pipes) {
    int there[2];
    int back[2];
    ck_assert(pipe(there) == 0 && pipe(back) == 0);
    client.connection = connection_open_pipes(&loop, back[0], there[1], &handlers, &client);
    server.connection = connection_open_pipes(&loop, there[0], back[1], &handlers, &server);
    expect_echoes();
}

static const struct {
    const char *client_token, *server_token, *reason;
} mismatches[] = {
    {other_token, token, "wrong token"},
    {NULL, token, "the server needs its token"},
    {token, NULL, "the server has no token"},
};

TEST_EACH(both_ends_learn_of_a_mismatched_token, COUNT_OF(mismatches)) {
    connect_ends(mismatches[iteration].client_token, mismatches[iteration].server_token);
    send_string(1);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_contains(client.reason.bytes, mismatches[iteration].reason);
    ck_assert_contains(server.reason.bytes, mismatches[iteration].reason);
    ck_assert(server.message_count == 0 && client.message_count == 0);
}

TEST_EACH(a_sender_in_mid_write_learns_of_the_size_limit, 2) {
    connect_ends(iteration ? token : NULL, iteration ? token : NULL);
    send_string(1);
    send_string(REQUEST_SIZE_LIMIT);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_contains(client.reason.bytes, "larger than the limit of 16777216 bytes");
    ck_assert_int_eq(server.message_count, 1);
}

TEST(the_first_request_must_be_small) {
    connect_ends(NULL, NULL);
    send_string(FIRST_REQUEST_SIZE_LIMIT);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_contains(client.reason.bytes, "larger than the limit of 262144 bytes");
}

TEST(a_peer_that_does_not_read_is_dropped) {
    enum {
        PIECE = 1 << 20
    };
    int there[2];
    int back[2];
    ck_assert(pipe(there) == 0 && pipe(back) == 0);
    client.connection = connection_open_pipes(&loop, back[0], there[1], &handlers, &client);
    int sent = 0;
    while (send_string(PIECE) != 0) {
        ck_assert_int_le(++sent, BACKLOG_LIMIT / PIECE + 1);
    }
    ck_assert_int_ge(sent, BACKLOG_LIMIT / PIECE);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_str_eq(client.reason.bytes, "the peer stopped reading");
}

TEST(writing_to_a_closed_pipe_raises_no_signal) {
    int there[2];
    int back[2];
    ck_assert(pipe(there) == 0 && pipe(back) == 0 && close(there[0]) == 0);
    client.connection = connection_open_pipes(&loop, back[0], there[1], &handlers, &client);
    send_string(1);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_str_eq(client.reason.bytes, "broken pipe");
}

TEST(a_refused_dial_names_the_address) {
    Address address;
    int unheard = bind_loopback(&address);
    client.connection = connection_dial(&loop, &address, NULL, &handlers, &client);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_contains(client.reason.bytes, "cannot connect to 127.0.0.1:");
    ck_assert_contains(client.reason.bytes, "connection refused");
    close(unheard);
}
