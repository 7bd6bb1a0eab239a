/* Tells the debugger that has invited this process of its port, and hears if that debugger goes. */
#include "network/state.h"

typedef struct Announcing {
    Network *network;
    Invitation invitation;
} Announcing;

static void give_up(Network *network) {
    NetworkRun *run = &network->run;
    if (run->clients[DEBUGGING_CLIENT] || run->is_exiting) {
        return;
    }
    run->may_close = true;
    uv_mutex_lock(&network->lock);
    network_wake(network);
    uv_mutex_unlock(&network->lock);
    network->handlers->abandoned(network->context);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)handle;
    (void)suggested;
    static char ignored;
    *buffer = uv_buf_init(&ignored, sizeof ignored);
}

/* The debugger sends nothing, so this is the end of the connection. */
static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer) {
    (void)buffer;
    if (length != 0) {
        uv_close((uv_handle_t *)stream, NULL);
        give_up(stream->data);
    }
}

static void on_limit(uv_timer_t *timer) {
    give_up(timer->data);
}

static bool send_announcement(Network *network, const Invitation *invitation) {
    NetworkRun *run = &network->run;
    uv_stream_t *stream = (uv_stream_t *)&run->inviter;
    uv_pipe_init(run->limit_timer.loop, &run->inviter, false);
    uv_unref((uv_handle_t *)stream);
    stream->data = network;
    ServerRecord own = {.address = network_local_address(network),
                        .needs_token = run->recorded_token_version != 0};
    Text text = {0};
    announcement_format(&text, invitation, &own);
    uv_buf_t buffer = uv_buf_init(text.bytes, (unsigned)text.length);
    int descriptor = invitation_connect(invitation);
    bool is_sent = descriptor >= 0 && uv_pipe_open(&run->inviter, descriptor) == 0 &&
                   uv_try_write(stream, &buffer, 1) > 0 &&
                   uv_read_start(stream, on_allocate, on_read) == 0;
    text_free(&text);
    return is_sent;
}

static void announce(void *argument) {
    Announcing *announcing = argument;
    Network *network = announcing->network;
    if (network_port(network) != 0 && send_announcement(network, &announcing->invitation)) {
        uv_timer_start(&network->run.limit_timer, on_limit, TEMPORARY_LIMIT_MILLISECONDS, 0);
    } else {
        give_up(network);
    }
    free(announcing);
}

bool network_announce(Network *network, const Invitation *invitation) {
    Announcing *announcing = malloc(sizeof *announcing);
    if (announcing) {
        *announcing = (Announcing){network, *invitation};
    }
    if (announcing && network_post(network, 0, announce, announcing)) {
        return true;
    }
    free(announcing);
    return false;
}
