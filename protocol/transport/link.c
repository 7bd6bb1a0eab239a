#include "transport/link.h"

#include <assert.h>
#include <stdlib.h>

#include "platform/network_namespace.h"
#include "platform/socket.h"

enum {
    KEEP_ALIVE_SECONDS = 5,
};

static bool is_socket(const Link *link) {
    return uv_handle_get_type(&link->input.handle) == UV_TCP;
}

static void keep_first_reason(Link *link, const char *reason) {
    if (reason && link->reason.length == 0) {
        text_append_string(&link->reason, reason);
    }
}

/* Closing */

static void on_handle_closed(uv_handle_t *handle) {
    Link *link = handle->data;
    assert(link->state == LINK_CLOSED && link->handle_count > 0);
    if (--link->handle_count > 0) {
        return;
    }
    text_free(&link->writing);
    text_free(&link->queued);
    Text reason = link->reason;
    link->reason = (Text){0};
    link->handlers->closed(link, reason.failed       ? uv_strerror(UV_ENOMEM)
                                 : reason.length > 0 ? reason.bytes
                                                     : NULL);
    text_free(&reason);
}

static void close_handle(uv_handle_t *handle) {
    if (handle->data && !uv_is_closing(handle)) {
        uv_close(handle, on_handle_closed);
    }
}

void link_abort(Link *link, const char *reason) {
    if (link->state == LINK_CLOSED) {
        return;
    }
    keep_first_reason(link, reason);
    link->state = LINK_CLOSED;
    close_handle(&link->input.handle);
    close_handle(&link->second.handle);
    close_handle((uv_handle_t *)&link->timer);
}

static void fail(Link *link, int status) {
    link_abort(link, status == UV_ETIMEDOUT ? "the link went silent" : uv_strerror(status));
}

/* A socket that is closed while its peer still writes answers with a reset. That discards what the
 * kernel has not sent, and a peer in mid-write never reads why it was refused. */
static bool must_linger(const Link *link) {
    return is_socket(link) && !link->input_ended &&
           (link->reason.length > 0 || socket_has_unsent_bytes(&link->input.tcp));
}

static void finish_draining(Link *link) {
    assert(link->state == LINK_DRAINING && link->writing.length == 0);
    if (must_linger(link) && uv_shutdown(&link->shutdown, link->output, NULL) == 0) {
        link->state = LINK_LINGERING;
    } else {
        link_abort(link, NULL);
    }
}

static void on_close_limit(uv_timer_t *timer) {
    Link *link = timer->data;
    link_abort(link, link->state == LINK_DRAINING ? "the peer stopped reading" : NULL);
}

void link_close(Link *link, const char *reason) {
    if (link->state == LINK_OPENING) {
        link_abort(link, reason);
    }
    if (link->state != LINK_OPEN) {
        return;
    }
    keep_first_reason(link, reason);
    link_pause(link, false);
    link->state = LINK_DRAINING;
    uv_update_time(link->timer.loop);
    uv_timer_start(&link->timer, on_close_limit, CLOSE_LIMIT_MILLISECONDS, 0);
    if (link->writing.length == 0) {
        finish_draining(link);
    }
}

bool link_is_ending(const Link *link) {
    return link->state > LINK_OPEN || (link->state == LINK_OPEN && is_socket(link) &&
                                       socket_peer_has_closed(&link->input.tcp));
}

/* Writing */

static void write_queued(Link *link);

/* A peer that closed its socket may have sent the reason first. So the link goes on reading, and
 * ends when the input does. */
static void fail_write(Link *link, int status) {
    text_free(&link->writing);
    text_free(&link->queued);
    if (link->state == LINK_OPEN && is_socket(link) &&
        (status == UV_EPIPE || status == UV_ECONNRESET)) {
        link_pause(link, false);
    } else {
        fail(link, status);
    }
}

static void on_written(uv_write_t *request, int status) {
    Link *link = request->handle->data;
    if (status < 0) {
        fail_write(link, status);
        return;
    }
    text_free(&link->writing);
    write_queued(link);
    if (link->writing.length > 0) {
        return;
    }
    if (link->state == LINK_DRAINING) {
        finish_draining(link);
    } else if (link->state == LINK_OPEN) {
        link->handlers->drained(link);
    }
}

/* Most writes finish at once, and then cost no turn of the loop. */
static void write_queued(Link *link) {
    bool can_write = link->state == LINK_OPEN || link->state == LINK_DRAINING;
    if (!can_write || link->writing.length > 0 || link->queued.length == 0) {
        return;
    }
    link->writing = link->queued;
    link->queued = (Text){0};
    uv_buf_t buffer = {.base = link->writing.bytes, .len = link->writing.length};
    int status = uv_try_write(link->output, &buffer, 1);
    if (status > 0) {
        buffer.base += status;
        buffer.len -= (size_t)status;
    }
    if (buffer.len == 0) {
        text_free(&link->writing);
        return;
    }
    if (status >= 0 || status == UV_EAGAIN) {
        status = uv_write(&link->write, link->output, &buffer, 1, on_written);
    }
    if (status < 0) {
        fail_write(link, status);
    }
}

size_t link_backlog(const Link *link) {
    return link->queued.length + uv_stream_get_write_queue_size(link->output);
}

static void enqueue(Link *link, Text *bytes) {
    size_t backlog = link_backlog(link);
    if (backlog == 0 || bytes->length > link->largest_write) {
        link->largest_write = bytes->length;
    }
    if (backlog + bytes->length > BACKLOG_LIMIT + link->largest_write) {
        link_abort(link, "the peer stopped reading");
    } else if (link->queued.bytes) {
        text_append(&link->queued, bytes->bytes, bytes->length);
    } else {
        link->queued = *bytes;
        *bytes = (Text){0};
    }
}

void link_write(Link *link, Text *bytes) {
    if (link->state <= LINK_OPEN) {
        enqueue(link, bytes);
    }
    if (bytes->failed || link->queued.failed) {
        fail(link, UV_ENOMEM);
    }
    text_free(bytes);
    write_queued(link);
}

/* Reading */

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    Link *link = handle->data;
    *buffer = uv_buf_init(link->read_buffer, sizeof link->read_buffer);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer) {
    Link *link = stream->data;
    if (length > 0 && link->state == LINK_OPEN) {
        link->handlers->received(link, buffer->base, (size_t)length);
    } else if (length == UV_EOF && link->state == LINK_LINGERING) {
        link_abort(link, NULL);
    } else if (length == UV_EOF) {
        link->input_ended = true;
        link_close(link, NULL);
    } else if (length < 0) {
        fail(link, (int)length);
    }
}

void link_pause(Link *link, bool paused) {
    link->is_paused = paused;
    if (link->state != LINK_OPEN || link->input_ended) {
        return;
    }
    int status = paused ? uv_read_stop(&link->input.stream)
                        : uv_read_start(&link->input.stream, on_allocate, on_read);
    if (status < 0 && status != UV_EALREADY) {
        fail(link, status);
    }
}

/* Opening */

static void own_handle(Link *link, uv_handle_t *handle) {
    handle->data = link;
    link->handle_count++;
}

void link_initialize(Link *link, uv_loop_t *loop, const LinkHandlers *handlers) {
    link->handlers = handlers;
    link->output = &link->input.stream;
    uv_timer_init(loop, &link->timer);
    own_handle(link, (uv_handle_t *)&link->timer);
}

static void tune_socket(Link *link) {
    uv_tcp_nodelay(&link->input.tcp, true);
    socket_limit_silence(&link->input.tcp, KEEP_ALIVE_SECONDS, SILENCE_LIMIT_SECONDS);
}

static void on_ready(uv_timer_t *timer) {
    Link *link = timer->data;
    link->handlers->opened(link);
    link_pause(link, link->is_paused);
}

/* Writes go out from now on, but handlers wait for the loop. */
static void become_open(Link *link, int status) {
    if (status < 0) {
        fail(link, status);
        return;
    }
    link->state = LINK_OPEN;
    uv_timer_start(&link->timer, on_ready, 0, 0);
    write_queued(link);
}

static void initialize_socket(Link *link) {
    uv_tcp_init(link->timer.loop, &link->input.tcp);
    own_handle(link, &link->input.handle);
}

void link_accept(Link *link, uv_stream_t *listener) {
    initialize_socket(link);
    int status = uv_accept(listener, &link->input.stream);
    if (status == 0) {
        tune_socket(link);
    }
    become_open(link, status);
}

static int adopt_pipe(Link *link, LinkStream *stream, int descriptor) {
    uv_pipe_init(link->timer.loop, &stream->pipe, false);
    own_handle(link, &stream->handle);
    return uv_pipe_open(&stream->pipe, descriptor);
}

void link_adopt_pipes(Link *link, int input, int output) {
    link->output = &link->second.stream;
    int input_status = adopt_pipe(link, &link->input, input);
    int output_status = adopt_pipe(link, &link->second, output);
    if (uv_guess_handle(input) == UV_FILE) {
        link_abort(link, "the input is a file, and must be a pipe, a socket or a terminal");
    } else {
        become_open(link, input_status < 0 ? input_status : output_status);
    }
}

/* Dialling */

static void dial_next(Link *link);

static void on_attempt_closed(uv_handle_t *handle) {
    Link *link = handle->data;
    if (link->state == LINK_CLOSED) {
        on_handle_closed(handle);
        return;
    }
    link->handle_count--;
    dial_next(link);
}

static void finish_attempt(Link *link, int status) {
    if (link->state == LINK_CLOSED) {
        return;
    }
    uv_timer_stop(&link->timer);
    if (status == 0) {
        tune_socket(link);
        become_open(link, status);
        return;
    }
    /* The first address is the preferred one, and its failure says most. */
    if (link->dial_status == 0) {
        link->dial_status = status;
    }
    if (!uv_is_closing(&link->input.handle)) {
        uv_close(&link->input.handle, on_attempt_closed);
    }
}

static void on_connected(uv_connect_t *request, int status) {
    finish_attempt(request->handle->data, status);
}

static void on_dial_limit(uv_timer_t *timer) {
    finish_attempt(timer->data, UV_ETIMEDOUT);
}

static void dial_next(Link *link) {
    if (link->next_endpoint == link->endpoints.count) {
        text_append_string(&link->reason, "cannot connect to ");
        address_format(&link->reason, &link->address);
        text_format(&link->reason, ": %s", uv_strerror(link->dial_status));
        link_abort(link, NULL);
        return;
    }
    initialize_socket(link);
    uv_update_time(link->timer.loop);
    uv_timer_start(&link->timer, on_dial_limit, (uint64_t)SILENCE_LIMIT_SECONDS * 1000, 0);
    const struct sockaddr *endpoint =
        (struct sockaddr *)&link->endpoints.items[link->next_endpoint++];
    int pid = link->address.pid;
    int status = pid != 0 && network_namespace_differs(pid)
                     ? network_namespace_open_socket(pid, endpoint->sa_family, &link->input.tcp)
                     : 0;
    if (status == 0) {
        status = uv_tcp_connect(&link->connect, &link->input.tcp, endpoint, on_connected);
    }
    if (status < 0) {
        finish_attempt(link, status);
    }
}

void link_dial(Link *link, const Address *address) {
    link->address = *address;
    if (address_resolve(address, &link->endpoints, &link->reason)) {
        dial_next(link);
    } else {
        link_abort(link, NULL);
    }
}
