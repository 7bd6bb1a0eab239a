#include "dap/framing.h"
#include "test.h"
#include "text/array.h"

/* The bodies in brackets, and then the reason if the stream is invalid. */
static const char *read_stream(const char *stream, size_t piece) {
    static Text result;
    text_free(&result);
    Framer framer = {.body_limit = 100};
    FrameStatus status = FRAME_INCOMPLETE;
    for (; *stream && status != FRAME_INVALID; stream += strnlen(stream, piece)) {
        framer_feed(&framer, stream, strnlen(stream, piece));
        MessageFrame frame;
        while ((status = framer_next(&framer, &frame, &result)) == FRAME_READY) {
            text_format(&result, "[%.*s]", (int)frame.length, frame.body);
        }
    }
    framer_free(&framer);
    return text_string(&result);
}

TEST(frames_may_be_split_or_joined_anywhere) {
    const char *stream = "Content-Length: 2\r\n\r\nab"
                         "content-length:4 \r\nOther: 1\r\n\r\n\r\n\r\n"
                         "Content-Type: x\r\nContent-Length: 0\r\n\r\n"
                         "Content-Length: 9\r\n\r\nshort";
    for (size_t piece = 1; piece <= strlen(stream); piece++) {
        ck_assert_str_eq(read_stream(stream, piece), "[ab][\r\n\r\n][]");
    }
}

static const struct {
    const char *stream, *reason;
} refusals[] = {
    {"POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", "an HTTP request"},
    {"CONNECT a:1 HTTP/1.1\r\n", "an HTTP request"},
    {"{", "expected a DAP header"},
    {"Content-Length: 101\r\n\r\n", "larger than the limit of 100 bytes"},
    {"Content-Length: 18446744073709551617\r\n\r\n", "larger than the limit"},
    {"Content-Length: -1\r\n\r\n", "not a number"},
    {"Content-Length: 1x\r\n\r\n", "not a number"},
    {"Content-Length:\r\n\r\n", "not a number"},
    {"Content-Length: 1\r\nContent-Length: 1\r\n\r\n", "exactly one"},
    {"Content-Type: x\r\n\r\n", "exactly one"},
    {"Content-Length: 2\n\n{}", "CR LF"},
    {"Content-Length: 2\r\n\n\r\n\r\n{}", "CR LF"},
};

TEST_EACH(a_bad_header_is_refused_with_its_cause, COUNT_OF(refusals)) {
    const char *result = read_stream(refusals[iteration].stream, SIZE_MAX);
    ck_assert_contains(result, refusals[iteration].reason);
    ck_assert_ptr_null(strchr(read_stream(refusals[iteration].stream, 1), '['));
}

TEST(the_header_is_limited) {
    Text stream = {0};
    int width = FRAME_HEADER_LIMIT - (int)strlen("Content-Length:\r\n\r\n");
    text_format(&stream, "Content-Length:%*d\r\n\r\naContent-Length:%*d\r\n\r\nb", width, 1,
                width + 1, 1);
    ck_assert_str_eq(read_stream(stream.bytes, 7),
                     "[a]the header is longer than the limit of 1024 bytes");
    text_free(&stream);
}

TEST(a_frame_is_numbered_as_it_is_made) {
    Text stream = {0};
    frame_append(&stream, &(Text){.bytes = "{\"a\":1}", .length = 7}, 12);
    frame_append(&stream, &(Text){.bytes = "{}", .length = 2}, 13);
    ck_assert_str_eq(read_stream(stream.bytes, SIZE_MAX), "[{\"seq\":12,\"a\":1}][{\"seq\":13}]");
    text_free(&stream);
}
